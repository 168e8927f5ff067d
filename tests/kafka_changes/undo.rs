//! The way back.

use crate::cli::Desk;
use crate::fixture::{Fixture, START};
use crate::kafka::{Kafka, unique};

/// Partition 0 has metadata, and partition 2 no commit.
fn moved_to_the_end() -> (
    Fixture<'static>,
    Vec<Option<(i64, String)>>,
    crate::cli::Ran,
) {
    let fixture = Fixture::bare(Kafka::shared(), Kafka::shared().topic(3));
    (0..3).for_each(|partition| fixture.kafka.produce(&fixture.topic, partition, 100));
    fixture.kafka.commit_with_metadata(
        &fixture.group,
        &fixture.topic,
        &[(0, 50, "AgAAAY\u{a0}é \"stream-time\"\n"), (1, 60, "")],
    );
    let original = with_metadata(&fixture);
    let done = fixture
        .approve(&fixture.reset(&format!("--topic {} --to-latest --execute", fixture.topic)));
    done.exits(0).says("clears the commit's metadata");
    assert_eq!(with_metadata(&fixture), vec![Some((100, String::new())); 3]);
    (fixture, original, done)
}

fn with_metadata(fixture: &Fixture) -> Vec<Option<(i64, String)>> {
    fixture
        .kafka
        .committed_with_metadata(&fixture.group, &fixture.topic)
}

#[test]
fn undo_gives_back_offsets_metadata_and_absent_commits() {
    let (fixture, original, done) = moved_to_the_end();
    let undone = fixture.approve(&fixture.desk.json(&format!("undo {}", done.run())));
    assert_eq!(
        (
            undone.exits(0).text("/change").as_str(),
            with_metadata(&fixture)
        ),
        ("applied", original)
    );

    fixture
        .approve(&fixture.desk.json(&format!("undo {}", undone.run())))
        .exits(0);
    assert_eq!(fixture.committed(), [Some(100); 3]);
}

#[test]
fn the_backup_in_the_ticket_is_enough() {
    let (fixture, original, done) = moved_to_the_end();
    let ticket = fixture
        .desk
        .line(&format!("report {} --format markdown", done.run()))
        .stdout;
    let fixture = Fixture {
        desk: Desk::new(),
        ..fixture
    };
    fixture.desk.write(
        "from-ticket.json",
        format!(
            "\u{feff}{}",
            ticket[ticket.find("```json").unwrap()..].replace('\n', "\r\n")
        ),
    );
    fixture
        .approve(&fixture.desk.json(&format!(
            "undo --backup from-ticket.json {}",
            fixture.cluster()
        )))
        .exits(0);
    assert_eq!(with_metadata(&fixture), original);
}

#[test]
fn kafkas_own_tool_restores_the_csv() {
    let fixture = Fixture::new();
    let csv = fixture
        .approve(&fixture.planned())
        .exits(0)
        .text("/steps/backup_offsets/csv_path");
    fixture.kafka.tool(
        "consumer-groups",
        &[
            "--reset-offsets",
            "--group",
            &fixture.group,
            "--from-file",
            &csv,
            "--execute",
        ],
    );
    assert_eq!(fixture.committed(), START);
}

#[test]
fn undo_says_what_retention_has_taken() {
    let (fixture, _, _) = moved_to_the_end();
    fixture.kafka.delete_records(&fixture.topic, 1, 75);
    fixture
        .approve(
            fixture
                .desk
                .json("undo last")
                .says("cannot bring back what retention has deleted: 15 records"),
        )
        .exits(0);
    assert_eq!(fixture.committed(), [Some(50), Some(75), None]);
}

#[test]
fn several_groups_share_one_plan_and_one_undo() {
    let (fixture, other) = (Fixture::new(), unique("search, `two`"));
    fixture.kafka.commit(&other, &fixture.topic, &[(0, 9)]);
    fixture
        .approve(&fixture.reset(&format!(
            "--group '{other}' --all-topics --to-earliest --execute"
        )))
        .exits(0);
    assert_eq!(
        fixture.kafka.committed(&other, &fixture.topic),
        [Some(0), None, None]
    );
    fixture.approve(&fixture.desk.json("undo last")).exits(0);
    assert_eq!(
        (
            fixture.committed(),
            fixture.kafka.committed(&other, &fixture.topic)
        ),
        (START.into(), vec![Some(9), None, None])
    );
}
