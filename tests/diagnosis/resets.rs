//! Groups whose commits a tool has moved.

use lagbook::internals::model::finding::{Diagnosis, FindingKind::*};

use crate::scene::Scene;
use crate::verdicts::ORDERS;

/// Each event is its time, its kind, and any more keys.
fn after(events: &[(&str, &str, &str)]) -> Diagnosis {
    let event = |(at, kind, more): &(&str, &str, &str)| {
        format!("at: {at}, {kind}: {{ group: billing{more} }}")
    };
    let events = Vec::from_iter(events.iter().map(event));
    let events = Vec::from_iter(events.iter().map(String::as_str));
    let scene = Scene::new(ORDERS, "members: 3, pace: 2000", &events);
    scene.with_history().diagnosis()
}

#[test]
fn two_deploys_and_the_stop_for_a_replay_are_no_rebalancing() {
    let found = after(&[
        ("-250s", "stop", ""),
        ("-225s", "start", ""),
        ("-130s", "stop", ""),
        ("-125s", "start", ""),
        ("-100s", "stop", ""),
        ("-98s", "rewind", ", by: 2m"),
        ("-95s", "start", ""),
    ]);
    assert_eq!((found.verdict, found.cause()), (Healthy, OffsetsRewound));
}

#[test]
fn a_group_falls_behind_when_it_is_set_back_and_not_at_the_time_it_goes_back_to() {
    let found = after(&[
        ("-10m", "stop", ""),
        ("-10m", "rewind", ", by: 15m"),
        ("-10m", "start", ""),
    ]);
    let recovered = found.findings.iter().find(|it| it.kind == Recovered);
    let summary = &recovered.unwrap().summary;
    assert!(summary.contains("from 02:50:0"), "{summary}");
}

#[test]
fn a_rewind_clears_only_the_skipped_records_that_it_gives_back() {
    let skipped = |by: &str| {
        let found = after(&[
            ("-30m", "stop", ""),
            ("-20m", "reset_to_latest", ""),
            ("-19m", "start", ""),
            ("-10m", "stop", ""),
            ("-10m", "rewind", &format!(", by: {by}")),
            ("-9m", "start", ""),
        ]);
        let records: i64 = found.skipped.iter().map(|it| it.until - it.from).sum();
        let minutes = (records as f64 / 240.0 / 60.0).round() as i64;
        (found.verdict, minutes)
    };
    assert_eq!(skipped("5m"), (DataLoss, 10));
    assert_eq!(skipped("14m"), (DataLoss, 6));
    assert_eq!(skipped("25m"), (Healthy, 0));
}

#[test]
fn a_replay_under_way_is_told_before_a_longer_one_that_is_over() {
    let found = after(&[
        ("-30m", "stop", ""),
        ("-30m", "rewind", ", by: 20m"),
        ("-29m", "start", ""),
        ("-20s", "stop", ""),
        ("-15s", "rewind", ", by: 15m"),
        ("-12s", "start", ""),
    ]);
    let rewound = found.findings.iter().find(|it| it.kind == OffsetsRewound);
    let summary = &rewound.unwrap().summary;
    assert!(summary.contains("has yet to read them"), "{summary}");
}
