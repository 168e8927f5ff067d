//! A secret given in any way is in no output, log, stored file or webhook body, whether it is right or wrong.

use std::sync::{Arc, Mutex};

use super::*;
use crate::cli::{Desk, Ran};

/// Given a desk and the secret, prepares files and gives the connection flags.
type Way = fn(&Desk, &str) -> String;

fn scram_without_password() -> String {
    let properties = format!(
        "{TRUST_PEM}security.protocol=SASL_SSL\nsasl.mechanism=SCRAM-SHA-256\nsasl.username=on-call"
    );
    secured().flags("SECURE", &properties)
}

fn in_profile(desk: &Desk, source: &str) -> String {
    let config =
        format!("version: 1\nprofiles: {{prod: {{properties: {{sasl.password: {source}}}}}}}");
    desk.write(".config/lagbook/config.yaml", config);
    format!("--profile prod {}", scram_without_password())
}

const PASSWORD_WAYS: [Way; 9] = [
    |_, secret| secured().flags("SECURE", &password_login("PLAIN", secret)),
    |_, secret| format!("{} -X sasl.password={secret}", scram_without_password()),
    |_, secret| {
        format!(
            "{} -X 'sasl.jaas.config=ScramLoginModule required password={secret};'",
            scram_without_password()
        )
    },
    |_, secret| {
        let kcat = "security.protocol=sasl_ssl\nssl.ca.location=@ca.pem\nsasl.mechanisms=PLAIN\nsasl.username=on-call";
        secured().flags("SECURE", &format!("{kcat}\nsasl.password={secret}"))
    },
    |_, _| {
        let provider = "config.providers=env\nconfig.providers.env.class=EnvVarConfigProvider\n";
        secured().flags(
            "SECURE",
            &(password_login("PLAIN", "${env:SECRET}") + provider),
        )
    },
    |desk, _| in_profile(desk, "{env: SECRET}"),
    |desk, secret| {
        in_profile(
            desk,
            &format!("{{file: {}}}", desk.write("password", secret).display()),
        )
    },
    |desk, secret| {
        in_profile(
            desk,
            &format!("{{command: [sh, -c, 'echo {secret}; echo {secret} >&2']}}"),
        )
    },
    // The variable is set for this way alone; see `Trial::run`.
    |_, _| scram_without_password(),
];

struct Trial {
    desk: Desk,
    secret: String,
    seen: String,
}

impl Trial {
    fn run(&mut self, line: &str, by_variable: bool) -> Ran {
        let mut command = self.desk.command(&[]);
        command
            .args(shlex::split(line).unwrap())
            .env("SECRET", &self.secret)
            .env("LAGBOOK_LOG", "trace");
        command.envs(by_variable.then_some(("LAGBOOK_X_SASL_PASSWORD", &self.secret)));
        let ran = Ran::from(command.output().unwrap());
        self.seen += &format!("{}{}", ran.stdout, ran.stderr);
        ran
    }
}

fn stored_text(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries
            .map(|entry| stored_text(&entry.unwrap().path()))
            .collect(),
        Err(_) => String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned(),
    }
}

fn webhook() -> (String, Arc<Mutex<String>>) {
    let (server, bodies) = (
        tiny_http::Server::http("127.0.0.1:0").unwrap(),
        Arc::new(Mutex::new(String::new())),
    );
    let (url, received) = (
        format!("http://{}/hook", server.server_addr()),
        Arc::clone(&bodies),
    );
    std::thread::spawn(move || {
        for mut request in server.incoming_requests() {
            request
                .as_reader()
                .read_to_string(&mut received.lock().unwrap())
                .unwrap();
            request.respond(tiny_http::Response::empty(200)).unwrap();
        }
    });
    (url, bodies)
}

#[track_caller]
fn assert_never_shown(way: Way, right: &str, wrong: &str, by_variable: bool) {
    for secret in [right, wrong] {
        let ((group, _), (url, bodies)) = (secured().lagging_group(), webhook());
        let mut trial = Trial {
            desk: Desk::new(),
            secret: secret.to_owned(),
            seen: String::new(),
        };
        let flags = way(&trial.desk, secret);
        let triage = trial.run(
            &format!("triage --group {group} --window 0s --since 1m --webhook {url} {flags}"),
            by_variable,
        );
        assert_eq!(triage.code == 0, secret == right, "{flags}\n{triage:?}");
        if secret == right {
            let reset = format!(
                "reset --group {group} --all-topics --to-earliest --execute --format json {flags}"
            );
            let waiting = trial.run(&reset, by_variable);
            let resume = format!(
                "resume {} --approve {}",
                waiting.exits(3).run(),
                waiting.text("/pending/plan_id")
            );
            if let Some((_, setting)) = flags.split_once(" -X ") {
                trial.run(&resume, by_variable).exits(2).says("again");
                trial
                    .run(&format!("{resume} -X {setting}"), by_variable)
                    .exits(0);
            } else {
                trial.run(&resume, by_variable).exits(0);
            }
            assert!(bodies.lock().unwrap().contains(&group));
        } else {
            trial.run(&format!("doctor {flags}"), by_variable).exits(1);
        }
        let all = [
            trial.seen,
            stored_text(&trial.desk.state_dir()),
            bodies.lock().unwrap().clone(),
        ]
        .concat();
        // A long secret would be caught by any stretch of it.
        let sample = secret.get(40..70).unwrap_or("marker-");
        assert!(
            !all.contains("marker-") && !all.contains(sample),
            "{flags} showed a secret:\n{all}"
        );
    }
}

#[test]
fn a_password_is_never_shown() {
    for (index, way) in PASSWORD_WAYS.into_iter().enumerate() {
        assert_never_shown(
            way,
            PASSWORD,
            "marker-wrong",
            index == PASSWORD_WAYS.len() - 1,
        );
    }
}

#[test]
fn keys_and_their_passwords_are_never_shown() {
    let store: Way = |_, secret| secured().flags("MUTUAL", &jks_login(secret, KEY_PASSWORD));
    assert_never_shown(store, STORE_PASSWORD, "marker-wrong", false);
    let key: Way = |_, secret| {
        format!(
            "{} -X ssl.key.password={secret}",
            secured().flags("MUTUAL", &jks_login(STORE_PASSWORD, ""))
        )
    };
    assert_never_shown(key, KEY_PASSWORD, "marker-wrong", false);
    let pem: Way = |_, secret| {
        let properties =
            format!("{TRUST_PEM}security.protocol=SSL\nssl.certificate.location=@client.pem");
        format!(
            "{} -X 'ssl.key.pem={secret}'",
            secured().flags("MUTUAL", &properties)
        )
    };
    let one_line = |identity: &Identity| identity.key_pem(None).replace('\n', "");
    assert_never_shown(
        pem,
        &one_line(&secured().client),
        &one_line(&Identity::new("stranger", None)),
        false,
    );
}

#[test]
fn client_secrets_and_tokens_are_never_shown() {
    assert_never_shown(
        |_, secret| secured().flags("SECURE", &oauth_login(secret)),
        PASSWORD,
        "marker-wrong",
        false,
    );
    assert_never_shown(
        |_, secret| secured().flags("SECURE", &strimzi_login(secret)),
        PASSWORD,
        "marker-wrong",
        false,
    );
    let command: Way = |_, token| {
        format!(
            "{} -X 'sasl.oauthbearer.token.command=echo {token}'",
            secured().flags("SECURE", &oauth_login("unused"))
        )
    };
    assert_never_shown(
        command,
        &secured().tokens.token("kafka"),
        &secured().tokens.token("elsewhere"),
        false,
    );
}

#[test]
fn a_secret_in_a_malformed_place_is_not_quoted_back() {
    let desk = Desk::new();
    let bootstrap = format!("--bootstrap-server {}", secured().kafka.bootstrap());
    let file = |text: &str| {
        format!(
            "{bootstrap} --command-config {}",
            secured().properties(text)
        )
    };
    for flags in [
        format!("{bootstrap} -X marker-password"),
        format!("{bootstrap} -X sasl.pasword=marker-password"),
        format!("{bootstrap} -X socket.keepalive.enable=marker-password"),
        bootstrap.replace("127.", "on-call:marker-password@127."),
        file("sasl.jaas.config=PlainLoginModule required\n password=\"marker-password\";"),
        file("sasl.username=on-call\nmarker-password"),
    ] {
        let ran = desk.line(&format!("triage --group billing {flags}"));
        let all = [ran.stdout, ran.stderr, stored_text(&desk.state_dir())].concat();
        assert!(ran.code != 0 && !all.contains("marker-"), "{flags}:\n{all}");
    }
}
