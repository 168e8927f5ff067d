//! No runbook reaches past its author's rights, and no text from the web names a program, a file or
//! a URL.

use serde_json::{Value, json};

use super::{Office, ok, path_of, refused, rewind};
use crate::site::{Site, assert_has};

/// Each runbook takes `group` and `other`.
fn with_runbooks(runbooks: Value) -> Office {
    let site = Site::new();
    let inputs =
        json!({ "group": { "type": "string" }, "other": { "type": "string", "optional": true } });
    for (name, steps) in runbooks.as_object().unwrap() {
        let runbook = json!({ "version": 1, "name": name, "inputs": inputs, "steps": steps });
        site.write(&format!("runbooks/{name}.yaml"), runbook.to_string());
    }
    let posts = json!({ "version": 1, "name": "posts", "inputs": inputs, "tickets": ["{{ other }}"], "steps": [{ "note": "a" }] });
    site.write("runbooks/posts.yaml", posts.to_string());
    Office::open_with(site, json!({}), "")
}

#[test]
fn a_runbook_cannot_reach_past_its_author_s_rights() {
    let office = with_runbooks(json!({
        "moves": [{ "include": { "file": "reset-offsets", "inputs": rewind("{{ other }}") } }],
        "keeps": [{ "extend_retention": { "topic": "{{ other }}", "retention": "400d" } }, "confirm", "execute"],
        "looks": [{ "describe": { "group": "{{ group }}" } }, { "peek": { "topic": "{{ other }}", "partition": 0, "offset": 0 } }],
        "sends": [{ "redrive": { "dlq": "{{ other }}", "group": "{{ group }}" } }],
        "keeps-its-source": [{ "describe": { "group": "{{ group }}" } }, { "extend_retention": { "topic": "{{ other }}", "retention": "400d" } }, "confirm", "execute"],
        "surveys": ["cluster_health"],
        "peeks": [{ "describe": { "group": "{{ group }}" } }, { "peek": { "topic": "{{ other }}", "partition": 0, "show_value": true } }],
        "runs": [{ "command": { "run": ["touch", "ran"], "read_only": true } }],
    }));
    let ((own, own_topic), (other, other_topic)) = (
        office.stopped_group("payments"),
        office.stopped_group("search"),
    );
    let owner = office.person("owner");
    refused(
        403,
        owner.start("reset-offsets", rewind(&format!("{own},{other}"))),
        &other,
    );
    refused(
        403,
        owner.start("cluster-health", json!({})),
        "the whole cluster",
    );
    for (runbook, name, words) in [
        ("moves", &other, "the right `view` on group"),
        ("keeps", &other_topic, "the right `view` on topic"),
        ("looks", &other_topic, "the right `view` on topic"),
        ("sends", &other_topic, "the right `view` on topic"),
        ("surveys", &other, "the right `view` on the whole cluster"),
        ("peeks", &own_topic, "the right `read_records` on topic"),
        ("runs", &other, "the right `run_commands`"),
    ] {
        let run = owner.run(runbook, json!({ "group": own, "other": name }));
        assert_has(run["reason"].as_str().unwrap_or_default(), &[words]);
        assert_eq!(run["change"], "none");
    }
    assert!(!office.site.path("ran").exists());
    assert_eq!(office.kafka.committed(&other, &other_topic), [Some(4)]);

    // A group may look at the topic that it reads, and that is all.
    office.kafka.commit(&own, &other_topic, &[(0, 1)]);
    let inputs = json!({ "group": own, "other": other_topic });
    assert_eq!(owner.run("looks", inputs.clone())["status"], "finished");
    let reason = &owner.run("keeps-its-source", inputs)["reason"];
    assert_has(reason.as_str().unwrap(), &["the right `propose` on topic"]);

    // Nor can an approver lend a plan rights that they lack.
    let run = office
        .person("admin")
        .run("keeps", json!({ "group": own, "other": other_topic }));
    assert_eq!(
        (&run["status"], owner.approve(&run).status),
        (&json!("waiting"), 403)
    );
}

#[test]
fn no_input_or_answer_names_a_program_a_file_or_a_url() {
    let asks = json!({ "manual": { "instructions": "Which?" } });
    let command = |run: Value| json!({ "command": { "run": run, "read_only": true } });
    let office = with_runbooks(json!({
        "program": [command(json!(["{{ other }}"]))],
        "wrapped": [command(json!(["sudo", "-u", "kafka", "timeout", "10", "{{ other }}"]))],
        "remote": [command(json!(["kubectl", "exec", "pod", "--", "env", "A=1", "{{ other }}"]))],
        "wrapped-argument": [command(json!(["timeout", "10", "env", "A=1", "echo", "{{ other }}"]))],
        "url": [{ "http": { "url": "{{ other }}" } }],
        "argument": [command(json!(["echo", "{{ other }}"]))],
        "asks-program": [asks, command(json!(["{{ steps.manual.answer }}"]))],
        "asks-argument": [asks, command(json!(["echo", "{{ steps.manual.answer }}"]))],
    }));
    let admin = office.person("admin");
    let start =
        |runbook: &str, other: &str| admin.start(runbook, json!({ "group": "a", "other": other }));
    for runbook in ["program", "wrapped", "remote"] {
        refused(403, start(runbook, "true"), "can become a program");
    }
    refused(403, start("posts", "gitlab:1"), "can become a URL");
    assert_eq!(
        admin.follow(start("wrapped-argument", "plain"))["status"],
        "finished"
    );
    refused(403, start("url", &office.url), "can become a URL");
    refused(
        403,
        admin.start("reset-offsets", json!({ "from_file": "auth.yaml" })),
        "the name of a file",
    );
    refused(400, start("argument", "--help"), "only letters");
    assert_eq!(
        admin.follow(start("argument", "plain"))["steps"]["command"]["stdout"],
        "plain"
    );
    for outside in [
        "./rewind.yaml",
        "rewind",
        "paste-triage",
        "restore-offsets",
        "audit-consumer-config",
    ] {
        refused(
            400,
            admin.start(outside, json!({})),
            "the catalogue has no runbook",
        );
    }
    assert!(
        !ok(200, admin.get("/runbooks"))
            .to_string()
            .contains("from_file")
    );

    let answer = |runbook: &str, text: &str| {
        let run = admin.follow(start(runbook, "a"));
        admin.post(&path_of(&run, "/answer"), json!({ "answer": text }))
    };
    refused(403, answer("asks-program", "true"), "can become a program");
    refused(400, answer("asks-argument", "-n"), "only letters");
    assert_eq!(
        admin.follow(answer("asks-argument", "plain"))["status"],
        "finished"
    );
}
