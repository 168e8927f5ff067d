//! The config file, and which place wins.

use std::net::TcpListener;
use std::path::Path;

use lagbook::internals::config::ConnectionRequest;
use lagbook::internals::host::secret::Secret;
use serde_json::{Value, json};

use crate::assert_check;
use crate::cli::{Desk, Ran};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/config");
const CONFIG: &str = ".config/lagbook/config.yaml";

fn remembered_sample() -> Value {
    serde_json::from_slice(&std::fs::read(format!("{FIXTURES}/remembered-v1.json")).unwrap())
        .unwrap()
}

#[test]
fn the_sample_config_file_is_read_with_paths_from_its_own_folder() {
    let mut remembered = json!({ "version": 1, "profile": "prod", "settings": [], "withheld": [] });
    remembered["config_file"] = json!(format!("{FIXTURES}/config-v1.yaml"));
    let setup = ConnectionRequest::default()
        .or_remembered(&remembered)
        .unwrap()
        .resolve()
        .unwrap();
    let connection = setup.connection.unwrap();
    assert_eq!(
        connection.bootstrap(),
        "kafka-1.prod.example:9093,kafka-2.prod.example:9093"
    );
    assert_eq!(
        (connection.principal().as_deref(), connection.mechanism()),
        (Some("User:on-call"), Some("SCRAM-SHA-512"))
    );
    assert_eq!(
        setup.expected_cluster_id.as_deref(),
        Some("MkU3OEVBNTcwNTJENDM2Qg")
    );
    assert_eq!(
        (setup.runbooks_dir, setup.limits.max_skipped),
        (Some(Path::new(FIXTURES).join("runbooks")), Some(1000))
    );
}

#[test]
fn a_password_given_as_a_flag_is_not_remembered_and_must_be_given_again() {
    let earlier = ConnectionRequest::default()
        .or_remembered(&remembered_sample())
        .unwrap();
    assert!(
        earlier
            .resolve()
            .unwrap_err()
            .to_string()
            .contains("give `-X sasl.password=…` again")
    );
    assert!(earlier.resolve_without_connection().is_ok());

    let overrides = vec![("sasl.password".to_owned(), Secret::new("marker-password"))];
    let again = ConnectionRequest {
        overrides,
        ..Default::default()
    }
    .or_remembered(&remembered_sample())
    .unwrap();
    assert_eq!(
        again
            .resolve()
            .unwrap()
            .connection
            .unwrap()
            .principal()
            .as_deref(),
        Some("User:on-call")
    );
    assert_eq!(again.remembered(), remembered_sample());
}

#[test]
fn flags_beat_the_environment_and_that_beats_the_profile() {
    let (desk, closed) = (
        Desk::new(),
        [(); 6].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()),
    );
    let [default, named, file, variable, setting, flag] =
        closed.map(|port| port.local_addr().unwrap().to_string());
    let profiles =
        format!("{{a: {{bootstrap_server: '{default}'}}, b: {{bootstrap_server: '{named}'}}}}");
    desk.write(
        CONFIG,
        format!("version: 1\ndefault_profile: a\nprofiles: {profiles}"),
    );
    desk.write("client.properties", format!("bootstrap.servers={file}"));
    let by_x = format!("-Xbootstrap.servers={setting}");
    let cases: [(&[_], &[_], _); 7] = [
        (&[], &[], &default),
        (&[("LAGBOOK_PROFILE", "b")], &[], &named),
        (&[("LAGBOOK_PROFILE", "b")], &["--profile", "a"], &default),
        (
            &[("LAGBOOK_COMMAND_CONFIG", "client.properties")],
            &[],
            &file,
        ),
        (
            &[("LAGBOOK_BOOTSTRAP_SERVER", &variable)],
            &["--profile", "b"],
            &variable,
        ),
        (
            &[("LAGBOOK_BOOTSTRAP_SERVER", &variable)],
            &[by_x.as_str()],
            &setting,
        ),
        (
            &[("LAGBOOK_X_BOOTSTRAP_SERVERS", &variable)],
            &["--bootstrap-server", &flag],
            &flag,
        ),
    ];
    for (environment, flags, winner) in cases {
        let mut doctor = desk.command(&["doctor", "--format", "json"]);
        let ran = Ran::from(
            doctor
                .args(flags)
                .envs(environment.iter().copied())
                .output()
                .unwrap(),
        );
        assert_check(
            ran.exits(1),
            "TCP",
            "failed",
            &format!("`{winner}` refused the connection"),
        );
        assert_check(&ran, "login", "skipped", "");
    }
}

#[test]
fn a_faulty_config_file_gets_its_cause_and_never_shows_a_value() {
    let prod = |body: &str| {
        format!("version: 1\nprofiles:\n  prod:\n    bootstrap_server: kafka.example\n    {body}\n")
    };
    let aliases = (1..30)
        .map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1))
        .collect::<String>();
    for (config, expected) in [
        ("profiles: {}".to_owned(), "starts with `version: 1`"),
        ("version: 2\nnews: true".to_owned(), "it has version 2"),
        (
            "version: 1\nprofiles: {prod-eu: {}}".to_owned(),
            "did you mean `prod-eu`?",
        ),
        (prod("bootstrap: a"), "unknown key `bootstrap`"),
        (
            prod("properties: marker-password"),
            "wrong kind of value, expected a map at line 5",
        ),
        (
            prod("properties: {sasl.password: marker-password}"),
            "a secret is given as `{ env: NAME }`",
        ),
        (
            prod("properties: {sasl.password: {env: UNSET}}"),
            "the environment variable `UNSET` is not set",
        ),
        (
            prod("properties: {sasl.pasword: marker-password}"),
            "did you mean `sasl.password`",
        ),
        (
            format!("version: 1\na0: &a0 x\n{aliases}"),
            "its aliases expand",
        ),
    ] {
        let desk = Desk::new();
        desk.write(CONFIG, config);
        let ran = desk.json("doctor --profile prod");
        assert_check(ran.exits(1), "settings", "failed", expected);
        assert!(!ran.stdout.contains("marker"), "{}", ran.stdout);
    }
}

#[test]
fn a_properties_file_reads_the_same_however_it_was_saved() {
    let (desk, clean) = (
        Desk::new(),
        std::fs::read_to_string(format!("{FIXTURES}/client.properties")).unwrap(),
    );
    let settings = |bytes: Vec<u8>| {
        let command_config = Some(desk.write("client.properties", bytes));
        let connection = ConnectionRequest {
            command_config,
            ..Default::default()
        }
        .resolve()
        .unwrap()
        .connection
        .unwrap();
        connection
            .settings()
            .map(|(key, value)| format!("{key}={}", value.expose()))
            .collect::<Vec<_>>()
    };
    let expected = settings(clean.clone().into());
    assert!(
        expected.contains(&"sasl.password=sample-password".to_owned()),
        "{expected:?}"
    );
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    assert_eq!(
        settings(windows.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        expected
    );
    assert_eq!(settings(windows.into()), expected);
    assert_eq!(settings(clean.replace('\n', "  \n").into()), expected);
    // Java would take these for part of a name or a password, so lagbook does not guess.
    desk.write("client.properties", clean.replace(' ', "\u{a0}"));
    desk.line("doctor --command-config client.properties")
        .exits(1)
        .says("has a non-breaking space");
}

#[test]
fn the_default_profiles_login_goes_only_to_its_own_address() {
    let (desk, closed) = (
        Desk::new(),
        [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()),
    );
    let [own, other] = closed.map(|port| port.local_addr().unwrap().to_string());
    let login = "security.protocol: SASL_PLAINTEXT, sasl.mechanism: PLAIN, sasl.username: \
                 prod-user, sasl.password: { env: PW }";
    desk.write("other.properties", format!("bootstrap.servers={other}"));
    desk.write(
        ".config/lagbook/own.properties",
        format!("bootstrap.servers={own}"),
    );
    // Its report names the Kafka principal.
    desk.write("note.yaml", "version: 1\nsteps: [note: Hello.]");
    let logs_in = |address: &str, variable: (&str, &str), flags: &str| {
        desk.write(
            CONFIG,
            format!(
                "version: 1\ndefault_profile: prod\nprofiles: {{ prod: {{ {address} properties: \
                 {{ {login} }} }} }}"
            ),
        );
        let mut run = desk.command(&["run", "note.yaml", "--format", "markdown"]);
        let ran = Ran::from(
            run.args(flags.split_whitespace())
                .envs([("PW", "x"), variable])
                .output()
                .unwrap(),
        );
        assert_ne!(
            ran.stdout.contains("prod-user"),
            ran.stderr.contains("--profile prod"),
            "{ran:?}"
        );
        ran.stdout.contains("prod-user")
    };
    let (none, elsewhere) = (("UNUSED", ""), format!("--bootstrap-server {other}"));
    for address in [
        format!("bootstrap_server: '{own}',"),
        "command_config: own.properties,".into(),
    ] {
        assert!(
            logs_in(&address, none, "")
                && logs_in(
                    &address,
                    none,
                    &format!("--bootstrap-server SASL_SSL://{own}")
                )
        );
        assert!(logs_in(
            &address,
            none,
            &format!("{elsewhere} --profile prod")
        ));
        for (variable, flags) in [
            (none, elsewhere.clone()),
            (none, format!("--bootstrap-server {own},{other}")),
            (none, format!("-X metadata.broker.list={other}")),
            (none, "--command-config other.properties".into()),
            (("LAGBOOK_BOOTSTRAP_SERVER", &other), String::new()),
            (("LAGBOOK_X_BOOTSTRAP_SERVERS", &other), String::new()),
            (("LAGBOOK_PROFILE", "prod"), elsewhere.clone()),
        ] {
            assert!(!logs_in(&address, variable, &flags), "{variable:?} {flags}");
        }
    }
    assert!(logs_in("", none, &elsewhere));
}

#[test]
fn a_resumed_run_takes_its_login_to_no_new_address() {
    let mut remembered = json!({ "version": 1, "profile": "prod", "settings": [], "withheld": [] });
    remembered["config_file"] = json!(format!("{FIXTURES}/config-v1.yaml"));
    let principal = |remembered: &Value, bootstrap: Option<&str>| {
        let request = ConnectionRequest {
            bootstrap: bootstrap.map(Into::into),
            ..Default::default()
        };
        let request = request.or_remembered(remembered).unwrap();
        (
            request.resolve().unwrap().connection.unwrap().principal(),
            request.remembered(),
        )
    };
    let (moved, remembered_again) = principal(&remembered, Some("other.example:9092"));
    assert_eq!((moved, principal(&remembered_again, None).0), (None, None));
    remembered["bootstrap"] = json!("named.example:9092");
    assert_eq!(
        principal(&remembered, None).0.as_deref(),
        Some("User:on-call")
    );
}
