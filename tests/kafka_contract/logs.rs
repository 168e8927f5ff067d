//! Topics, offsets and records.

use lagbook::internals::cluster::OffsetQuery::{End, StableEnd, Start, Time};
use lagbook::internals::cluster::{Budget, OffsetAt, RecordRange, only};
use lagbook::internals::model::partition::TopicPartition;
use lagbook::internals::model::reading::FaultKind;
use lagbook::internals::model::record::{Header, Record};
use lagbook::internals::model::time::Timestamp;

use crate::stage::{RETENTION_MS, Stage, WITHIN, kind, range, rejection};

crate::contract!(
    records:
    topics_show_their_layout_and_settings,
    offsets_are_answered_per_query,
    many_times_at_once_get_the_answers_that_each_gets_alone,
    an_open_transaction_holds_back_the_stable_end,
    records_come_back_byte_for_byte,
    a_range_ends_at_its_bound_its_budget_or_the_log_end,
    keyed_records_go_where_java_puts_them,
    a_record_that_cannot_be_produced_is_rejected,
);

fn at(second: i64) -> Timestamp {
    Timestamp::from_timestamp(1_700_000_000 + second, 0).unwrap()
}

fn topics_show_their_layout_and_settings(stage: &impl Stage) {
    let (topic, cluster) = (stage.topic(3), stage.reader().cluster(WITHIN).unwrap());
    let broker = cluster.brokers[0].id;
    assert!(!cluster.id.is_empty() && cluster.brokers.len() == 1);
    let asked = [
        topic.clone(),
        String::new(),
        "no such\0topic".to_owned(),
        topic.clone(),
    ];
    let answers = stage.reader().topics(&asked, WITHIN);
    assert_eq!(
        (kind(&answers[1]), kind(&answers[2])),
        (FaultKind::NotFound, FaultKind::NotFound)
    );
    assert_eq!(answers[0], answers[3]);
    let info = answers[0].as_ref().unwrap();
    let layout: Vec<_> = info
        .partitions
        .iter()
        .map(|it| (it.partition, it.leader, &it.replicas, &it.in_sync))
        .collect();
    let replicas = vec![broker];
    assert_eq!(
        layout,
        [0, 1, 2].map(|partition| (partition, Some(broker), &replicas, &replicas))
    );
    assert!(!info.internal);

    let settings = only(stage.reader().topic_settings(&[topic], WITHIN)).unwrap();
    let setting = |name: &str| (settings[name].value.as_deref(), settings[name].overridden);
    assert_eq!(setting("retention.ms"), (Some(RETENTION_MS), true));
    assert_eq!(setting("cleanup.policy"), (Some("delete"), false));
}

fn offsets_are_answered_per_query(stage: &impl Stage) {
    let [full, empty] = stage.partitions();
    stage.append(
        &full,
        &[0, 10, 20, 30].map(|second| Record {
            time: Some(at(second)),
            ..Record::default()
        }),
    );
    stage.delete_records(&full, 1);
    let cases = [
        (&full, End, Some((4, None))),
        (&full, Time(at(11)), Some((2, Some(at(20))))),
        (&empty, Start, Some((0, None))),
        (&full, Start, Some((1, None))),
        (&full, Time(at(30)), Some((3, Some(at(30))))),
        (&full, Time(at(31)), None),
        (&full, Time(at(-1_800_000_000)), Some((1, Some(at(10))))),
        (&empty, Time(at(0)), None),
        (&full, StableEnd, Some((4, None))),
        (&full, End, Some((4, None))),
    ];
    let mut queries: Vec<_> = cases
        .iter()
        .map(|&(partition, query, _)| (partition.clone(), query))
        .collect();
    queries.extend([2, -1].map(|partition| (TopicPartition::new(&full.topic, partition), End)));
    let answers = stage.reader().offsets(&queries, WITHIN);
    assert_eq!(
        answers[..10],
        cases.map(|(.., found)| Ok(found.map(|(offset, time)| OffsetAt { offset, time })))
    );
    assert_eq!(
        answers[10..].iter().map(kind).collect::<Vec<_>>(),
        [FaultKind::NotFound; 2]
    );
}

fn many_times_at_once_get_the_answers_that_each_gets_alone(stage: &impl Stage) {
    let ([partition], stamps) = (stage.partitions(), [30, 10, 31, 62, 40, 63, 70]);
    stage.append(
        &partition,
        &stamps.map(|second| Record {
            time: Some(at(second)),
            ..Record::default()
        }),
    );
    let first = |second: i64| {
        let (stamp, offset) = stamps
            .into_iter()
            .zip(0..)
            .find(|(stamp, _)| *stamp >= second)?;
        Some(OffsetAt {
            offset,
            time: Some(at(stamp)),
        })
    };
    for seconds in [
        Vec::from_iter(0..100),
        Vec::from_iter((0..100).map(|second| second * 37 % 100)),
    ] {
        let queries: Vec<_> = seconds
            .iter()
            .map(|&second| (partition.clone(), Time(at(second))))
            .collect();
        let expected: Vec<_> = seconds.iter().map(|&second| Ok(first(second))).collect();
        assert_eq!(stage.reader().offsets(&queries, WITHIN), expected);
    }
}

fn an_open_transaction_holds_back_the_stable_end(stage: &impl Stage) {
    let [partition] = stage.partitions();
    stage.fill(&partition, 2);
    stage.open_transaction(&partition);
    assert_eq!(
        (
            stage.offset(&partition, StableEnd),
            stage.offset(&partition, End)
        ),
        (Ok(Some(2)), Ok(Some(3)))
    );
    let committed = |from| RecordRange {
        committed_only: true,
        ..range(&partition, from, 99)
    };
    let ranges = [
        committed(0),
        range(&partition, 0, 99),
        committed(2),
        committed(3),
    ];
    let fetched = stage
        .reader()
        .records(&ranges, WITHIN)
        .into_iter()
        .map(Result::unwrap);
    let counts: Vec<_> = fetched
        .map(|fetched| (fetched.records.len(), fetched.complete))
        .collect();
    assert_eq!(counts, [(2, true), (3, true), (0, true), (0, true)]);
}

pub fn awkward_records() -> Vec<Record> {
    let header = |name: &str, value: Option<&[u8]>| Header {
        name: name.to_owned(),
        value: value.map(<[u8]>::to_vec),
    };
    let headers = vec![
        header("a", Some(b"\xff\0")),
        header("a", None),
        header("", Some(b"")),
        header("é", Some(b"1")),
    ];
    let contents = [
        (Some(b"\0\xfe".to_vec()), Some((0..=255).collect()), headers),
        (None, Some(Vec::new()), Vec::new()),
        (Some(Vec::new()), None, Vec::new()),
        (None, Some(vec![7; 900_000]), Vec::new()),
    ];
    let record = |((key, value, headers), offset)| Record {
        offset,
        time: Some(at(-offset)),
        key,
        value,
        headers,
    };
    contents.into_iter().zip(0..).map(record).collect()
}

fn records_come_back_byte_for_byte(stage: &impl Stage) {
    let ([partition], records) = (stage.partitions(), awkward_records());
    assert_eq!(stage.append(&partition, &records), [0, 1, 2, 3]);
    let fetched = only(stage.reader().records(&[range(&partition, 0, 4)], WITHIN)).unwrap();
    assert!(fetched.records == records, "{:?}", &fetched.records[..3]);
}

fn a_range_ends_at_its_bound_its_budget_or_the_log_end(stage: &impl Stage) {
    let [partition, other] = stage.partitions();
    stage.fill(&partition, 10);
    stage.fill(&other, 1);
    stage.delete_records(&partition, 2);
    let limited = |records, bytes| RecordRange {
        budget: Budget { records, bytes },
        ..range(&partition, 2, 10)
    };
    let cases = [
        (range(&partition, 3, 6), Ok((vec![3, 4, 5], true))),
        (range(&other, 0, i64::MAX), Ok((vec![0], true))),
        (range(&partition, 8, 99), Ok((vec![8, 9], true))),
        (range(&partition, 10, 99), Ok((vec![], true))),
        (range(&partition, 4, 4), Ok((vec![], true))),
        (limited(2, usize::MAX), Ok((vec![2, 3], false))),
        (limited(99, 250), Ok((vec![2, 3, 4], false))),
        (limited(99, 1), Ok((vec![2], false))),
        (limited(8, usize::MAX), Ok(((2..10).collect(), true))),
        (range(&partition, 1, 5), Err(FaultKind::NotFound)),
        (range(&partition, 11, 12), Err(FaultKind::NotFound)),
        (range(&partition, -2, 5), Err(FaultKind::NotFound)),
    ];
    let (ranges, expected): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    let found = stage
        .reader()
        .records(&ranges, WITHIN)
        .into_iter()
        .map(|fetched| {
            let fetched = fetched.map_err(|fault| fault.kind)?;
            Ok((
                fetched
                    .records
                    .iter()
                    .map(|record| record.offset)
                    .collect::<Vec<_>>(),
                fetched.complete,
            ))
        });
    assert_eq!(found.collect::<Vec<_>>(), expected);

    let ranges = [
        range(&partition, 8, 10),
        range(&partition, 8, 11),
        range(&partition, 10, 11),
    ];
    let ends_early = stage
        .reader()
        .records(&ranges, WITHIN)
        .into_iter()
        .map(|fetched| fetched.unwrap().ends_early);
    assert_eq!(ends_early.collect::<Vec<_>>(), [false, true, true]);
}

fn keyed_records_go_where_java_puts_them(stage: &impl Stage) {
    // The murmur2 hashes of these keys, from Kafka's own tests.
    let hashes = [
        ("21", -973_932_308),
        ("foobar", -790_332_482),
        ("abc", 479_470_107_i32),
    ];
    let records = hashes.map(|(key, _)| Record {
        key: Some(key.into()),
        ..Record::default()
    });
    let written = stage
        .writer()
        .produce(&stage.topic(7), None, &records, WITHIN);
    let partitions: Vec<i32> = written.into_iter().map(|place| place.unwrap().0).collect();
    assert_eq!(partitions, hashes.map(|(_, hash)| (hash & i32::MAX) % 7));
}

fn a_record_that_cannot_be_produced_is_rejected(stage: &impl Stage) {
    let ([partition], typo) = (stage.partitions(), stage.name());
    let sized = |size| Record {
        value: Some(vec![0; size]),
        ..Record::default()
    };
    let produce =
        |topic: &str, to, records: &[Record]| stage.writer().produce(topic, to, records, WITHIN);
    assert_eq!(
        rejection(&produce(&typo, None, &[sized(1)])[0]),
        FaultKind::NotFound
    );
    assert_eq!(
        rejection(&produce(&partition.topic, Some(1), &[sized(1)])[0]),
        FaultKind::NotFound
    );
    let written = produce(
        &partition.topic,
        Some(0),
        &[sized(1), sized(2_000_000), sized(1)],
    );
    assert_eq!(
        (&written[0], rejection(&written[1]), &written[2]),
        (&Ok((0, 0)), FaultKind::TooLarge, &Ok((0, 1)))
    );
    assert!(!stage.reader().list_topics(WITHIN).unwrap().contains(&typo));
}
