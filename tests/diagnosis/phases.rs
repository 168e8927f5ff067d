//! Where a few samples happen to fall, between commits and bursts, does not decide the verdict.

use lagbook::internals::model::evidence::Committed;
use lagbook::internals::model::finding::FindingKind::*;
use lagbook::internals::model::finding::Trend;

use crate::scene::Scene;
use crate::verdicts::{DENY_HISTORY, ORDERS};

#[test]
fn the_shallow_rest_of_a_backlog_that_was_deep_while_we_watched_is_catching_up() {
    // Sampling begins with 13 s of work left, and ends with 6 s.
    let stall = "at: -43s, pace: { group: billing, pace: 0 }";
    let resume = "at: -15s, pace: { group: billing, pace: 110 }";
    let scene = Scene::new(
        "partitions: 12, rate: 72",
        "members: 1, commit_every: 1s",
        &[DENY_HISTORY, stall, resume],
    );
    let diagnosis = scene.with_history().sampled(20, "1s").diagnosis();
    assert_eq!(
        (diagnosis.verdict, diagnosis.trend),
        (CatchingUp, Trend::Shrinking),
        "{diagnosis:#?}"
    );
}

#[test]
fn a_marker_that_waited_does_not_age_the_records_behind_it() {
    let verdict = |records_come_at: usize| {
        let mut scene = Scene::new(ORDERS, "commit_every: 1s", &[]).sampled(12, "1s");
        for (second, sample) in scene.evidence.samples.iter_mut().enumerate() {
            let row = &mut sample.partitions[0];
            (row.committed, row.log_start) = (Committed::At(381), Some(0));
            row.log_end = Some(if second < records_come_at { 382 } else { 391 });
        }
        scene.diagnosis().verdict
    };
    assert_eq!((verdict(11), verdict(3)), (Healthy, StuckPartition));
}

#[test]
fn a_first_sample_just_before_a_commit_does_not_make_a_slow_group_look_fast() {
    for phase in 0..10 {
        let slow = "at: -100s, pace: { group: billing, pace: 15 }";
        let mut scene = Scene::new(
            "partitions: 1, rate: 20",
            "members: 1, commit_every: 10s",
            &[DENY_HISTORY, slow],
        );
        scene = scene.sampled(phase, "1s");
        scene.evidence.samples.drain(..phase);
        let verdict = scene.with_history().sampled(20, "1s").diagnosis().verdict;
        assert!(
            matches!(verdict, UnderProvisioned | Inconclusive),
            "{verdict:?} at phase {phase}"
        );
    }
}

#[test]
fn a_few_records_that_came_just_before_a_commit_are_not_a_slow_member() {
    let commits = [
        174, 175, 175, 175, 175, 175, 177, 177, 177, 177, 177, 179, 179,
    ];
    let ends = [
        175, 175, 175, 177, 177, 177, 177, 178, 178, 179, 179, 187, 187,
    ];
    let mut scene = Scene::new(ORDERS, "members: 3, commit_every: 5s", &[]).sampled(12, "1s");
    for (second, sample) in scene.evidence.samples.iter_mut().enumerate() {
        let row = &mut sample.partitions[0];
        (row.committed, row.log_start, row.log_end) =
            (Committed::At(commits[second]), Some(0), Some(ends[second]));
    }
    assert_eq!(scene.kinds(), [Healthy]);
}
