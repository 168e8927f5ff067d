//! The runbook of the README, end to end.

use crate::fixture::{Fixture, START, column, now_ms};
use crate::kafka::{ConsumerBuilder, Outcome, has_kip_848, wait_for};

fn with_runbook() -> Fixture<'static> {
    let fixture = Fixture::new();
    fixture.desk.write(
        "rewind.yaml",
        include_str!("../../fixtures/runbooks/rewind.yaml").replace("every: 5s", "every: 100ms"),
    );
    fixture
}

#[test]
fn typing_the_name_at_a_terminal_rewinds_the_group() {
    let fixture = with_runbook();
    let mut session = fixture.desk.at_terminal(&format!(
        "run rewind.yaml {} -i group={}",
        fixture.cluster(),
        fixture.group
    ));
    session.expect("Replay 180 records?");
    session.expect("anything else declines");
    assert_eq!(session.send(&format!("{}\n", fixture.group)).end().0, 0);
    assert_eq!(fixture.described_by_kafka(), [Some(0); 3]);
}

#[test]
fn with_no_terminal_it_waits_for_resume() {
    let fixture = with_runbook();
    let waiting = fixture.run("rewind.yaml", "");
    assert_eq!(
        (column(&waiting, "from"), fixture.committed()),
        (START.into(), START.into())
    );
    assert_eq!(
        fixture.approve(&waiting).exits(0).text("/change"),
        "applied"
    );
    assert_eq!(fixture.described_by_kafka(), column(&waiting, "to"));
}

#[test]
fn a_live_group_gets_a_dry_run_but_no_change() {
    let protocols: [fn(ConsumerBuilder) -> ConsumerBuilder; 2] =
        [|classic| classic, ConsumerBuilder::kip_848];
    for protocol in &protocols[..if has_kip_848() { 2 } else { 1 }] {
        let fixture = with_runbook();
        let _member = fixture.member(protocol);
        fixture
            .reset("--all-topics --to-earliest")
            .exits(0)
            .says("The consumers must stop first");
        let refused = fixture.run("rewind.yaml", "");
        assert_eq!(
            refused.exits(4).says("has 1 member").text("/change"),
            "none"
        );
        assert_eq!(fixture.committed(), START);
    }
}

#[test]
fn a_typo_creates_no_group_and_no_topic() {
    let fixture = Fixture::new();
    let (group, topic) = (format!("{}x", fixture.group), format!("{}x", fixture.topic));
    let line = format!(
        "reset {} --group {group} --topic {} --to-latest --execute",
        fixture.cluster(),
        fixture.topic
    );
    fixture
        .desk
        .line(&line)
        .exits(1)
        .says(&format!("`{}`", fixture.group));
    fixture
        .reset(&format!("--topic {topic} --to-latest --execute"))
        .exits(1)
        .says(&format!("did you mean `{}`", fixture.topic));
    assert!(!fixture.kafka.topic_names().contains(&topic));
    assert!(
        !fixture
            .kafka
            .tool("consumer-groups", &["--list"])
            .contains(&group)
    );

    fixture
        .approve(&fixture.desk.json(&format!("{line} --new-group")))
        .exits(0);
    assert_eq!(
        fixture.kafka.committed(&group, &fixture.topic),
        [Some(100); 3]
    );
}

#[test]
fn wait_plans_from_the_commit_that_the_last_member_left() {
    let fixture = Fixture::new();
    let member = fixture.member(|member| member.set("client.id", "lingerer"));
    fixture
        .reset("--all-topics --to-earliest --execute --wait 1s")
        .exits(4)
        .says("`lingerer`");
    let line = format!(
        "reset {} --group {} --all-topics --shift-by -10 --execute --wait 2m",
        fixture.cluster(),
        fixture.group
    );
    let mut session = fixture.desk.at_terminal(&line);
    session.expect("lingerer");
    drop(member);
    session.expect("anything else declines");
    assert_eq!(session.send(&format!("{}\n", fixture.group)).end().0, 0);
    assert_eq!(fixture.committed(), crate::fixture::REWOUND);
}

#[test]
fn a_replay_covers_the_backlog_that_a_bad_deploy_processed() {
    let fixture = Fixture::new();
    let committed_by = now_ms();
    wait_for("the clock to move on", || now_ms() > committed_by + 1);
    let deployed = chrono::Utc::now().to_rfc3339();
    let bad_version = fixture.consumer().start(|_| Outcome::Done);
    (0..3).for_each(|partition| fixture.kafka.produce(&fixture.topic, partition, 10));
    wait_for("the backlog to be processed", || {
        fixture.committed() == [Some(110); 3]
    });
    drop(bad_version);

    let by_record_time = fixture.reset(&format!("--all-topics --to-datetime {deployed}"));
    assert_eq!(column(&by_record_time, "to"), [Some(100); 3]);
    fixture
        .approve(&fixture.run(
            "replay-after-bad-deploy",
            &format!("-i since={deployed} -i wait=1m"),
        ))
        .exits(0);
    assert_eq!(fixture.committed(), START);
}
