//! History from scrapes, where the offsets topic is denied.

use std::time::Duration;

use lagbook::internals::model::evidence::{HistorySource, PartitionSample, Sample};
use lagbook::internals::model::finding::{Certainty, FindingKind};
use lagbook::internals::prometheus::{ByPartition, Error, Owners, PastOffsets, Scraped};

use crate::scene::Scene;
use crate::verdicts::{DENY_HISTORY, ORDERS};

struct Answer(Result<Scraped, Error>);

impl PastOffsets for Answer {
    fn past(&self, _: &[(&str, &Sample)], _: Duration, _: Duration) -> Vec<Result<Scraped, Error>> {
        vec![self.0.clone()]
    }
}

const INTERVAL: Duration = Duration::from_secs(15);

/// Ten minutes of these events, and a reading every 15 s with its age. The sample comes 22 s after
/// the last.
fn read_often(group: &str, events: &[&str]) -> (Scene, Vec<(Duration, Sample)>) {
    let mut scene = Scene::new(ORDERS, group, &[&[DENY_HISTORY], events].concat())
        .sampled(40, "15s")
        .sampled(1, "22s");
    let readings: Vec<_> = scene.evidence.samples.drain(..41).collect();
    let now = scene.evidence.samples[0].at.unwrap();
    let aged = |it: Sample| ((now - it.at.unwrap()).to_std().unwrap(), it);
    (scene, readings.into_iter().map(aged).collect())
}

fn series(
    readings: &[(Duration, Sample)],
    read: fn(&PartitionSample) -> Option<i64>,
) -> ByPartition {
    let mut series = ByPartition::new();
    for (age, reading) in readings {
        for row in &reading.partitions {
            let points = series.entry(row.id.clone()).or_default();
            points.push((*age, read(row).unwrap()));
        }
    }
    series
}

/// As klag-exporter gives them.
fn exported(readings: &[(Duration, Sample)]) -> Answer {
    let mut owners = Owners::new();
    for (age, reading) in readings {
        for id in reading
            .partitions
            .iter()
            .filter_map(|row| row.member.clone())
        {
            let first = owners.get(&id).map_or(*age, |ages| *ages.end());
            owners.insert(id, *age..=first);
        }
    }
    Answer(Ok(Scraped {
        interval: INTERVAL,
        commits: series(readings, |row| row.committed.offset()),
        ends: series(readings, |row| row.log_end),
        owners,
        is_cached: true,
        ..Scraped::default()
    }))
}

fn scraped(read: fn(&PartitionSample) -> Option<i64>) -> (Scene, ByPartition) {
    let poison = "at: 5m, poison: { group: billing, topic: orders, partition: 3 }";
    let (scene, readings) = read_often("members: 6", &[poison]);
    (scene, series(&readings, read))
}

#[test]
fn commits_or_lag_alone_date_a_stuck_partition_from_one_sample() {
    let base = Scraped {
        interval: INTERVAL,
        ..Scraped::default()
    };
    let (by_commits, commits) = scraped(|row| row.committed.offset());
    let (by_lag, lags) = scraped(PartitionSample::lag);
    for (scene, series) in [
        (
            by_commits,
            Scraped {
                commits,
                ..base.clone()
            },
        ),
        (by_lag, Scraped { lags, ..base }),
    ] {
        let scene = scene.with_history_from(Some(&Answer(Ok(series))));
        let found = scene.diagnosis();
        assert_eq!(
            (found.cause(), found.certainty, found.history_source),
            (
                FindingKind::StuckPartition,
                Certainty::Likely,
                Some(HistorySource::Prometheus)
            ),
            "{found:#?}"
        );
        assert!(
            (scene.ago(found.began.unwrap()) + 300.0).abs() <= 15.0,
            "{found:#?}"
        );
    }
}

#[test]
fn a_prometheus_that_has_nothing_costs_one_line() {
    let scene = || Scene::new(ORDERS, "members: 6", &[DENY_HISTORY]);
    let without = scene().with_history().sampled(3, "5s").diagnosis();
    let empty = Answer(Err(Error::NoSeries));
    let mut with = scene()
        .with_history_from(Some(&empty))
        .sampled(3, "5s")
        .diagnosis();
    assert!(
        with.gaps
            .pop()
            .unwrap()
            .starts_with("Prometheus gave no history: ")
    );
    assert_eq!(with, without);
}

#[test]
fn the_owners_labels_show_a_deploy_a_scale_down_and_a_reset() {
    let stop = "at: 4m, stop: { group: billing }";
    let reset = "at: 6m, reset_to_latest: { group: billing }";
    let start = "at: 7m, start: { group: billing }";
    let scale = "at: 5m, scale: { group: billing, members: 1 }";
    for (events, cause) in [
        (&[][..], FindingKind::Healthy),
        (
            &[
                "at: 4m, stop: { group: billing }",
                "at: 4m5s, start: { group: billing }",
            ],
            FindingKind::Deploying,
        ),
        (&[scale], FindingKind::MembersLost),
        (&[stop, reset, start], FindingKind::OffsetsSkipped),
    ] {
        let (scene, readings) = read_often("members: 3, pace: 200", events);
        let found = scene
            .with_history_from(Some(&exported(&readings)))
            .diagnosis();
        assert_eq!(found.cause(), cause, "{found:#?}");
    }
}

#[test]
fn a_reading_that_is_scraped_late_and_twice_is_dated_by_its_log_ends() {
    let (scene, readings) = read_often("members: 3", &[]);
    let polls = readings.into_iter().step_by(2);
    let late = Duration::from_secs(14);
    let scrapes = polls.flat_map(|(age, reading)| {
        let ages = [late, late + INTERVAL].map(|delay| age.checked_sub(delay));
        ages.into_iter()
            .flatten()
            .map(move |age| (age, reading.clone()))
    });
    let scene = scene.with_history_from(Some(&exported(&Vec::from_iter(scrapes))));
    let history = scene.evidence.history.as_ref().unwrap();
    assert_eq!(history.scrape_interval_ms, Some(30_000));
    let oldest = history.partitions[0].moves[0].0;
    assert!((oldest - 622_000).abs() < 2000, "{oldest}");
    assert_eq!(scene.diagnosis().cause(), FindingKind::Healthy);
}

#[test]
fn an_exporter_that_was_down_is_no_incident_of_the_group() {
    for (missed, gap) in [
        (30..31, None),
        (30..32, None),
        (10..30, Some("the exporter gave nothing for 5 min")),
        (
            10..39,
            Some("Prometheus gave no history: its exporter gave nothing"),
        ),
    ] {
        let (scene, mut readings) = read_often("members: 3", &[]);
        readings.drain(missed);
        let scene = scene.with_history_from(Some(&exported(&readings)));
        let found = scene.sampled(3, "5s").diagnosis();
        assert_eq!(found.cause(), FindingKind::Healthy, "{found:#?}");
        assert_eq!(found.alternatives, [], "{found:#?}");
        let told = found.gaps.iter().find(|it| it.contains("exporter"));
        assert_eq!(told.is_some(), gap.is_some(), "{found:#?}");
        assert!(
            told.zip(gap).is_none_or(|(told, gap)| told.contains(gap)),
            "{told:?}"
        );
    }
}

#[test]
fn a_partition_that_stops_while_the_exporter_is_down_is_stuck() {
    for (missed, at) in [(2, "565s"), (4, "535s")] {
        let poison = format!("at: {at}, poison: {{ group: billing, topic: orders, partition: 3 }}");
        let (scene, mut readings) = read_often("members: 3", &[&poison]);
        readings.truncate(readings.len() - missed);
        let scene = scene.with_history_from(Some(&exported(&readings)));
        let found = scene.sampled(6, "5s").diagnosis();
        assert_eq!(found.cause(), FindingKind::StuckPartition, "{found:#?}");
        let is_told = found.gaps.iter().any(|it| it.contains("last read Kafka"));
        assert_eq!(is_told, missed > 2, "{found:#?}");
    }
}

#[test]
fn a_commit_that_has_just_missed_a_scrape_is_not_yet_healthy() {
    let poison = "at: 592s, poison: { group: billing, topic: orders, partition: 3 }";
    let (scene, readings) = read_often("members: 3", &[poison]);
    let scene = scene.with_history_from(Some(&exported(&readings)));
    assert_ne!(scene.diagnosis().verdict, FindingKind::Healthy);
    let found = scene.sampled(6, "5s").diagnosis();
    assert_eq!(found.cause(), FindingKind::StuckPartition, "{found:#?}");
}
