//! An alert gets the verdict of the cluster that it names, or none.

use serde_json::{Value, json};

use crate::site::{Site, assert_has};
use crate::{STUCK, Serving, alert};

const NO_VERDICT: &str = "No diagnosis of `billing`";

fn about(cluster: &str, ticket: &str) -> Value {
    alert(
        "firing",
        json!({ "consumergroup": "billing", "cluster": cluster, "ticket": ticket }),
    )
}

/// The line that a note says to add.
fn line_in(note: &str) -> String {
    regex::Regex::new("add `([^`]+)`")
        .unwrap()
        .captures(note)
        .unwrap_or_else(|| panic!("{note}"))[1]
        .to_owned()
}

#[test]
fn an_unknown_label_gets_no_verdict_and_the_line_that_mends_it() {
    for label in ["us-east", "a: b, \"c\" #{d}", "007"] {
        let site = Site::new();
        let serving = Serving::start(&site, STUCK);
        for _ in 0..2 {
            serving.hear(&[about("production", "gitlab:1"), about(label, "gitlab:2")]);
        }
        assert_has(&site.desk.notes("gitlab:1")[0], &["`orders:3`"]);
        let [note] = &site.desk.notes("gitlab:2")[..] else {
            panic!("expected one note")
        };
        assert!(
            note.contains(NO_VERDICT) && !note.contains("orders"),
            "{note}"
        );
        drop(serving);

        site.write("rules.yaml", format!("version: 1\n{}", line_in(note)));
        Serving::start(&site, &format!("{STUCK} --rules rules.yaml"))
            .hear(&[about(label, "gitlab:2")]);
        assert_has(
            &site.desk.notes("gitlab:2")[1],
            &["**Update.**", "is now `stuck_partition`"],
        );
    }
}

#[test]
fn with_clusters_set_an_unknown_label_gets_a_note_too() {
    let site = Site::new();
    site.write("rules.yaml", "version: 1\nclusters: { eu: production }");
    let serving = Serving::start(&site, &format!("{STUCK} --rules rules.yaml"));
    serving.hear(&[about("eu", "gitlab:1"), about("us", "gitlab:2")]);
    assert_has(&site.desk.notes("gitlab:1")[0], &["`orders:3`"]);
    assert_has(
        &site.desk.notes("gitlab:2")[0],
        &[NO_VERDICT, "add `us: production` under `clusters`"],
    );
}

#[test]
fn a_label_that_is_turned_off_is_not_read() {
    let site = Site::new();
    site.write("rules.yaml", "version: 1\nlabels: { cluster: [] }");
    Serving::start(&site, &format!("{STUCK} --rules rules.yaml"))
        .hear(&[about("kubernetes", "gitlab:1")]);
    assert_has(&site.desk.notes("gitlab:1")[0], &["`orders:3`"]);
}

#[cfg(feature = "broker-tests")]
#[test]
fn a_real_cluster_is_known_by_its_id_and_by_the_profile_that_has_its_address() {
    let kafka = crate::kafka::Kafka::builder().start();
    let topic = kafka.topic(1);
    kafka.produce(&topic, 0, 77);
    kafka.commit("billing", &topic, &[(0, 0)]);
    let site = Site::new();
    let nobody = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let profile = |address: &str| json!({ "bootstrap_server": address, "destinations": site.desk.destinations() });
    let profiles = json!({ "eu": profile(&kafka.bootstrap()), "us": profile(&nobody.local_addr().unwrap().to_string()) });
    let config = json!({ "version": 1, "default_profile": "us", "profiles": profiles });
    site.write(".config/lagbook/config.yaml", config.to_string());
    let triage = site
        .shell
        .json("triage --profile eu --group billing --window 0s");
    let journal = std::fs::read_to_string(triage.text("/journal")).unwrap();
    let id = regex::Regex::new(r#""id":"(\w{22})""#)
        .unwrap()
        .captures(&journal)
        .unwrap()[1]
        .to_owned();

    let mut tickets = (1..).map(|number| format!("gitlab:{number}"));
    let mut note = |serving: &Serving, label: &str| {
        let ticket = tickets.next().unwrap();
        serving.hear(&[about(label, &ticket)]);
        site.desk.notes(&ticket).remove(0)
    };
    let serving = Serving::start(&site, "--profile eu --window 0s");
    assert_has(&note(&serving, "eu"), &[&topic]);
    assert_has(&note(&serving, &id), &[&topic]);
    assert_has(&note(&serving, "us"), &[NO_VERDICT, &id]);
    drop(serving);

    // The default profile is in use here, and its name is that of another cluster.
    let flags = format!("--bootstrap-server {} --window 0s", kafka.bootstrap());
    let serving = Serving::start(&site, &flags);
    assert_has(&note(&serving, "us"), &[NO_VERDICT]);
    let line = line_in(&note(&serving, "kubernetes"));
    assert_eq!(line, "clusters: { kubernetes: command-line }");
    drop(serving);
    site.write("rules.yaml", format!("version: 1\n{line}"));
    assert_has(
        &note(
            &Serving::start(&site, &format!("{flags} --rules rules.yaml")),
            "kubernetes",
        ),
        &[&topic],
    );
}
