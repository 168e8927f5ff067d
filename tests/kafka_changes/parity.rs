//! The same command lines through Kafka's tool and through lagbook. The differences are those of
//! docs/changes.md.

use std::collections::BTreeMap;

use chrono::DateTime;

use crate::cli::Ran;
use crate::fixture::{Fixture, now_ms};
use crate::kafka::{Kafka, Message, unique, wait_for};

/// By the CSV's leading fields.
type Targets = BTreeMap<Vec<String>, i64>;

struct Cluster {
    fixture: Fixture<'static>,
    /// When record 0 was written; one follows every minute.
    origin: i64,
}

/// Topic A: partition 0 starts at 20, 1 is whole, 2 is empty, 3 has no commit, 4 is committed below
/// its start, 5 beyond its end. Topic B has one partition.
fn staged() -> (Cluster, String, String) {
    let kafka = Kafka::shared();
    let fixture = Fixture::bare(kafka, kafka.topic(6));
    let (other_topic, other_group) = (kafka.topic(1), unique("search"));
    let origin = (now_ms() - 100 * 60_000 - 30_000) / 1000 * 1000;
    let records = |partition, count| {
        (0..count).map(move |index| Message::new(partition, "r").at(origin + index * 60_000))
    };
    kafka.send(
        &fixture.topic,
        [(0, 100), (1, 40), (3, 100), (4, 100), (5, 10)]
            .into_iter()
            .flat_map(|(p, count)| records(p, count)),
    );
    kafka.send(&other_topic, records(0, 100));
    kafka.delete_records(&fixture.topic, 0, 20);
    kafka.delete_records(&fixture.topic, 4, 30);
    fixture.commit(&[(0, 50), (1, 40), (2, 0), (4, 10), (5, 500)]);
    kafka.commit(&fixture.group, &other_topic, &[(0, 77)]);
    kafka.commit(&other_group, &other_topic, &[(0, 7)]);
    (Cluster { fixture, origin }, other_topic, other_group)
}

fn targets(csv: &str) -> Targets {
    let rows = csv
        .lines()
        .filter(|line| !line.starts_with("Warn") && line.contains(','));
    let rows = rows.map(|line| {
        line.split(',')
            .map(|cell| cell.trim_matches('"').to_owned())
            .collect::<Vec<_>>()
    });
    rows.filter_map(|mut cells| cells.pop()?.parse().ok().map(|offset| (cells, offset)))
        .collect()
}

impl Cluster {
    fn both(&self, flags: &str) -> (Targets, Ran) {
        let fixture = &self.fixture;
        let line = format!(
            "--reset-offsets --dry-run --export --group {} {flags}",
            fixture.group
        );
        let theirs = fixture.kafka.try_tool(
            "consumer-groups",
            &fixture.kafka.bootstrap(),
            &format!("{line} --timeout 60000")
                .split(' ')
                .collect::<Vec<_>>(),
        );
        // Kafka's tool moves a partition forward to a time without being asked.
        let ours = fixture.desk.line(&format!(
            "reset --bootstrap-server {} {line} --timeout 60000 --allow-loss",
            fixture.kafka.bootstrap()
        ));
        (targets(&String::from_utf8_lossy(&theirs.stdout)), ours)
    }

    #[track_caller]
    fn agree(&self, flags: &str) -> Ran {
        let (theirs, ours) = self.both(flags);
        assert!(!theirs.is_empty(), "{flags}");
        assert_eq!(targets(&ours.exits(0).stdout), theirs, "{flags}");
        ours
    }

    fn minute(&self, minute: i64, extra_ms: i64, zone_seconds: i32, form: &str) -> String {
        let time =
            DateTime::from_timestamp_millis(self.origin + minute * 60_000 + extra_ms).unwrap();
        time.with_timezone(&chrono::FixedOffset::east_opt(zone_seconds).unwrap())
            .format(&format!("%Y-%m-%dT%H:%M:%S%.3f{form}"))
            .to_string()
    }
}

#[test]
fn every_strategy_agrees_in_every_scope() {
    let (cluster, other_topic, other_group) = staged();
    let topic = &cluster.fixture.topic;
    let strategies = [
        "--to-earliest".to_owned(),
        "--to-latest".into(),
        "--to-current".into(),
        "--to-offset 25".into(),
        "--shift-by -15".into(),
        format!("--to-datetime {}", cluster.minute(45, 0, 0, "")),
    ];
    for strategy in strategies {
        cluster.agree(&format!("--all-topics --group {other_group} {strategy}"));
        cluster.agree(&format!(
            "--topic {topic}:0,2,4 --topic {other_topic} {strategy}"
        ));
    }
    cluster
        .agree("--all-topics --to-latest")
        .says(&format!("Left out for want of a commit: `{topic}:3`"));
}

#[test]
fn edge_values_agree() {
    let (cluster, other_topic, other_group) = staged();
    let (topic, group) = (&cluster.fixture.topic, &cluster.fixture.group);
    let whole = |strategy: &str| cluster.agree(&format!("--topic {topic} {strategy}"));
    whole("--to-offset 0").says("clamped to the log start");
    whole("--to-offset 9223372036854775807").says("clamped to the log end");
    whole("--to-offset -5");
    whole("--to-datetime 1970-01-01T00:00:00.000");
    whole(&format!(
        "--to-datetime {}",
        cluster.minute(39, 0, 5 * 3600 + 1800, "%:z")
    ));
    whole(&format!("--to-datetime {}", cluster.minute(39, 1, 0, "Z")))
        .says("no record since that time");
    whole(&format!(
        "--to-datetime {}",
        cluster.minute(60, 0, -7200, "%z")
    ))
    .says("FORWARD");
    for shift in ["0", "1000", "-9223372036854775808"] {
        cluster.agree(&format!("--all-topics --shift-by {shift}"));
    }
    let three = cluster.fixture.desk.write(
        "three.csv",
        format!("{topic},0,5\n{topic},3,42\n\"{other_topic}\",0,999\n"),
    );
    cluster.agree(&format!("--from-file {}", three.display()));
    let four = cluster.fixture.desk.write(
        "four.csv",
        format!("{group},{topic},1,3\n{other_group},{other_topic},0,4\nstranger,{topic},0,9\n"),
    );
    cluster
        .agree(&format!(
            "--group {other_group} --from-file {}",
            four.display()
        ))
        .says("left out: `stranger`");
}

/// The two tools read the clock at different moments, so no record lies near the boundary.
#[test]
fn durations_agree() {
    let (cluster, ..) = staged();
    let kafka = cluster.fixture.kafka;
    let topic = kafka.topic(1);
    kafka.send(
        &topic,
        [50, 30, 3, 1].map(|hours| Message::new(0, "r").at(now_ms() - hours * 3_600_000)),
    );
    for duration in ["PT2H", "P1DT12H", "PT0S"] {
        cluster.agree(&format!("--topic {topic} --by-duration {duration}"));
    }
    assert_eq!(
        cluster
            .fixture
            .reset(&format!("--topic {topic} --by-duration 2h"))
            .at("/steps/dry_run/partitions/0/to"),
        3
    );
}

#[test]
fn the_differences_are_the_documented_ones() {
    let (cluster, ..) = staged();
    let topic = &cluster.fixture.topic;
    let at = |targets: &Targets, partition: &str| {
        targets
            .get(&vec![topic.clone(), partition.to_owned()])
            .copied()
    };

    let (theirs, ours) = cluster.both(&format!("--topic {topic} --to-current"));
    assert_eq!(
        (at(&theirs, "3"), at(&targets(&ours.stdout), "3")),
        (Some(100), None)
    );

    let (theirs, ours) = cluster.both(&format!("--topic {topic}:0 --shift-by 9223372036854775807"));
    assert_eq!(
        (at(&theirs, "0"), at(&targets(&ours.stdout), "0")),
        (Some(20), Some(100))
    );

    let empty_cell = cluster
        .fixture
        .desk
        .write("empty.csv", format!("{topic},0,\n"));
    for (flags, kafkas, code) in [
        (
            format!("--topic {topic}:0 --to-datetime 2999-01-01T00:00:00.000"),
            Some(100),
            4,
        ),
        (
            format!("--topic {topic}:0 --by-duration -PT1H"),
            Some(100),
            2,
        ),
        (format!("--from-file {}", empty_cell.display()), Some(20), 2),
        (format!("--topic {topic} --shift-by -1"), None, 1),
    ] {
        let (theirs, ours) = cluster.both(&flags);
        assert_eq!(
            (at(&theirs, "0"), ours.exits(code).stdout.as_str()),
            (kafkas, ""),
            "{flags}"
        );
    }
}

#[test]
fn counts_read_up_to_on_compacted_and_transactional_topics() {
    let kafka = Kafka::shared();
    let (compacted, transactional, plain) = (unique("compacted"), kafka.topic(1), kafka.topic(1));
    kafka.create_topic(&compacted, 1, &[("cleanup.policy", "compact")]);
    let records = || (0..10).map(|index| Message::new(0, "r").key(index.to_string()));
    kafka.send(&compacted, records());
    kafka.send(&plain, records());
    let transaction = kafka.transaction();
    transaction.send(&transactional, records());
    transaction.commit();
    wait_for("the marker", || kafka.watermarks(&transactional, 0).1 == 11);
    for (topic, words) in [
        (compacted, "replays up to 8 records"),
        (transactional, "replays up to 8 records"),
        (plain, "replays 8 records"),
    ] {
        let fixture = Fixture::bare(kafka, topic);
        fixture.commit(&[(0, 8)]);
        fixture
            .reset("--all-topics --to-earliest")
            .exits(0)
            .says(words);
    }
}
