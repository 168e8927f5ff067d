//! The README's promises, by number. The first is also held against real Kafka, in `kafka_changes`.

use std::sync::Arc;
use std::time::Duration;

use lagbook::internals::app::{self, Exit, Target, library};
use lagbook::internals::host::interrupt::{Interrupt, Interrupted};
use lagbook::internals::host::person::{Person, Question};
use lagbook::internals::journal::Change;
use lagbook::internals::rehearsal::{Rehearsal, Scenario};
use serde_json::{Value, json};

use crate::cli::Desk;
use crate::rig::{Expect, REWIND, Rig, shifted};

const PLAN: &str = "- dry_run: { all_topics: true, shift_by: -100 }\n";

#[test]
fn p1_looking_changes_nothing() {
    let rig = Rig::new().approving();
    let before = rig.commits();
    let reset = library::built_in_text("reset-offsets").unwrap();
    rig.run(
        library::built_in_text("lag-triage").unwrap(),
        json!({"group": "billing"}),
    )
    .ends(Exit::Finished);
    rig.run(
        reset,
        json!({"group": "billing", "all_topics": true, "to_latest": true}),
    )
    .ends(Exit::Finished);
    assert_eq!(rig.commits(), before);

    let typo = json!({"group": "biling", "topics": "orders", "to_latest": true, "execute": true});
    rig.run(reset, typo).ends(Exit::Failed).says("`billing`");
    assert_eq!(
        rig.rehearsal
            .cluster()
            .reader
            .list_groups(Duration::from_secs(1))
            .unwrap()
            .len(),
        1
    );
}

#[test]
fn p2_unknown_stays_unknown() {
    let ran = Desk::new().json("triage --rehearse broker-fault --group billing");
    let partitions = ran.at("/steps/describe/partitions");
    let unread: Vec<&Value> = partitions
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| row["log_end"].is_null())
        .collect();
    assert!(
        !unread.is_empty() && unread.iter().all(|row| row["lag"].is_null()),
        "{partitions}"
    );
    assert_eq!(ran.at("/steps/describe/unknown_partitions"), unread.len());
    let known: i64 = partitions
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|row| row["lag"].as_i64())
        .sum();
    assert_eq!(
        [
            ran.at("/steps/describe/total_lag"),
            ran.at("/steps/describe/known_lag")
        ],
        [Value::Null, json!(known)]
    );
    assert_eq!(ran.at("/steps/classify/verdict"), "broker_fault");
}

#[test]
fn p3_no_write_without_a_backup_whatever_when_skipped() {
    let rig = Rig::new().approving();
    let before = rig.commits();
    let steps = format!("- backup_offsets:\n  when: false\n{PLAN}- confirm:\n- execute:");
    rig.steps(&steps)
        .ends(Exit::Refused)
        .says("there is no backup of `billing`");
    assert_eq!(rig.commits(), before);
}

#[test]
fn p3_no_write_without_an_approval_whatever_when_skipped() {
    let rig = Rig::new().approving();
    let before = rig.commits();
    rig.steps(&format!(
        "- backup_offsets:\n{PLAN}- confirm:\n  when: false\n- execute:"
    ))
    .ends(Exit::Refused)
    .says("nobody has approved");
    assert_eq!(rig.commits(), before);
}

#[test]
fn p3_an_approval_fits_one_plan_only() {
    let rig = Rig::new();
    let before = rig.commits();
    let (first, second) = (rig.reset(), rig.reset());
    let mut options = rig.options.clone();
    options.replies.approve = Some(first.state.plans[0].plan.id.clone());
    assert_eq!(
        app::resume(&options, &second.run.id).err().unwrap().exit(),
        Exit::Refused
    );
    rig.resume(&second).ends(Exit::Waiting);
    assert_eq!(rig.commits(), before);
    Desk::new()
        .line(
            "reset --rehearse stopped-group --group billing --all-topics --to-latest --execute \
             --yes",
        )
        .exits(2);
}

/// Commits while the plan is on the screen, then approves.
struct Meddler(Rehearsal);

impl Person for Meddler {
    fn ask(
        &self,
        question: &Question,
        _: Duration,
        _: &Interrupt,
    ) -> Result<Option<String>, Interrupted> {
        self.0
            .stage_yaml("commit: { group: billing, topic: orders, partition: 2, offset: 5 }")
            .unwrap();
        Ok(question.approving_answer.map(str::to_owned))
    }
}

#[test]
fn p4_the_state_is_read_again_just_before_the_write() {
    let mut rig = Rig::new();
    let mut expected = rig.commits();
    rig.options.person = Arc::new(Meddler(rig.rehearsal.clone()));
    let refused = rig.reset();
    refused
        .ends(Exit::Refused)
        .says("Refused at `execute`: a commit moved since the plan");
    expected[2] = 5;
    assert_eq!(rig.commits(), expected);
    assert!(refused.state.is_over(), "the approval must not linger");
}

#[test]
fn p4_a_plan_is_for_one_cluster() {
    let mut rig = Rig::new();
    let waiting = rig.reset();
    let twin = Scenario::parse(&format!(
        "{}\n# another\n",
        Scenario::built_in("stopped-group").unwrap().text()
    ))
    .unwrap();
    rig.options.target = Target::Staged(
        Box::new(twin.clone()),
        Rehearsal::open(&twin, None).unwrap(),
    );
    rig.approve(&waiting)
        .ends(Exit::Refused)
        .says("another cluster");
}

#[test]
fn p5_a_write_with_no_answer_is_unknown_until_resume_settles_it() {
    for fate in ["late", "lost"] {
        let rig = Rig::new().approving();
        let before = rig.commits();
        rig.stage(&format!("next_write: {{ is: {fate} }}"));
        let unknown = rig.reset();
        assert_eq!(
            unknown.ends(Exit::PartialOrUnknown).state.change(),
            Change::Unknown
        );
        assert!(
            !unknown.first_screen().contains("applied"),
            "{}",
            unknown.first_screen()
        );

        rig.rehearsal.advance(Duration::from_secs(120)).unwrap();
        assert_eq!(
            rig.resume(&unknown).ends(Exit::Finished).state.change(),
            Change::Applied
        );
        assert_eq!(rig.commits(), shifted(&before), "{fate}");
    }
}

#[test]
fn p5_a_commit_that_lands_on_a_recreated_topic_is_not_applied() {
    let rig = Rig::new().approving();
    rig.stage("next_write: { is: late }");
    let unknown = rig.reset();
    rig.stage("recreate_topic: { topic: orders }");
    rig.rehearsal.advance(Duration::from_secs(120)).unwrap();
    assert_eq!(rig.commits().len(), unknown.state.plans[0].plan.changes());
    rig.resume(&unknown)
        .ends(Exit::PartialOrUnknown)
        .says("`orders` was recreated around the write");
}

#[test]
fn p5_the_read_back_decides_not_the_answer() {
    let rig = Rig::new().approving();
    rig.stage("next_write: { is: unanswered }");
    assert_eq!(
        rig.reset().ends(Exit::Finished).state.change(),
        Change::Applied
    );
    rig.stage("next_write: { is: rejected }");
    assert_eq!(rig.reset().state.change(), Change::None);
}

#[test]
fn p6_the_journal_is_written_before_the_act() {
    let scenario = Scenario::built_in("stopped-group")
        .unwrap()
        .text()
        .to_owned()
        + "commands: [{ match: '*', real: true }]\n";
    let rig = Rig::of(Scenario::parse(&scenario).unwrap()).approving();
    let (state, copy) = (rig.desk.state_dir(), rig.desk.path().join("at-the-act"));
    let steps = format!(
        "- command: {{ run: [cp, -r, {}, {}] }}\n- confirm:\n- execute:",
        state.display(),
        copy.display()
    );
    let run = rig.steps(&steps).ends(Exit::Finished).run.id.clone();
    let seen = rig
        .desk
        .json(&format!("report {run} --state-dir {}", copy.display()));
    assert_eq!(
        (seen.text("/status"), seen.text("/change")),
        ("interrupted".into(), "unknown".into())
    );
}

#[test]
fn p7_a_report_is_a_function_of_the_journal_and_its_place() {
    let rig = Rig::new().approving();
    let outcome = rig.run(REWIND, json!({"group": "billing"}));
    let elsewhere = Desk::new();
    elsewhere.write(
        "copy/journal.jsonl",
        std::fs::read(outcome.ends(Exit::Finished).state.place.journal()).unwrap(),
    );
    drop(rig);
    let mut again = elsewhere.command(&["report", "./copy", "--format", "markdown"]);
    let again = again
        .env("USER", "reviewer")
        .env("TZ", "Asia/Kolkata")
        .output()
        .unwrap();
    let (place, copy) = (
        &outcome.state.place,
        elsewhere.path().canonicalize().unwrap().join("copy"),
    );
    let moved = outcome
        .report
        .markdown
        .replace(&place.location, copy.to_str().unwrap());
    assert_eq!(
        String::from_utf8(again.stdout).unwrap(),
        moved.replace(&format!(" {}", place.flags.join(" ")), "")
    );
}

#[test]
fn p8_secrets_reach_no_output_or_journal() {
    let desk = Desk::new();
    let closed = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let login = "-X security.protocol=SASL_PLAINTEXT -X sasl.mechanism=PLAIN -X sasl.username=u \
                 -X sasl.password=marker-one";
    let ran = desk.json(&format!(
        "triage --group g --timeout 1s --bootstrap-server {closed} {login} --webhook http://{closed}/marker-two"
    ));
    let journal = std::fs::read_to_string(ran.exits(1).text("/journal")).unwrap();
    let report = desk.line("report last").stdout;
    for text in [&ran.stdout, &ran.stderr, &journal, &report] {
        assert!(!text.contains("marker-"), "{text}");
    }
}

#[test]
fn p8_keys_and_payloads_appear_only_when_the_runbook_asks() {
    let rig = Rig::new();
    let peek = |more| rig.steps(&format!("- peek: {{ topic: orders, partition: 0{more} }}"));
    let shown =
        peek(", show_key: true, show_value: true").state.outputs["peek"]["records"][0].clone();
    let journal = std::fs::read_to_string(peek("").state.place.journal()).unwrap();
    for part in ["key", "value"] {
        assert!(
            shown[part].is_string() && !journal.contains(shown[part].to_string().trim_matches('"')),
            "{shown}"
        );
    }
}

#[test]
fn p9_every_wait_has_a_deadline() {
    let rig = Rig::new();
    rig.stage("start: { group: billing }");
    // The condition would hold in the end, so a wait with no deadline shows as success and not as a
    // hang.
    let wait = "- wait_until: { condition: steps.describe.total_lag < 2000, every: 10s";
    rig.steps(&format!("{wait}, within: 30s }}"))
        .ends(Exit::Failed)
        .says("did not hold within 30 s");
    rig.steps(&format!("{wait}, within: 1h }}\n  timeout: 30s"))
        .ends(Exit::Failed)
        .says("ran past its `timeout`");
    assert_eq!(
        rig.steps("- wait_for_empty: { within: 20s }").state.outputs["wait_for_empty"],
        json!({"empty": false, "waited_seconds": 20})
    );
    rig.steps(&format!("{wait}, within: 1h }}"))
        .ends(Exit::Finished);
}
