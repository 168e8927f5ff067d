//! The rules, on the evidence that the benchmark recorded from real applications.

use std::path::Path;

use lagbook::internals::diagnosis::{Thresholds, classify};
use lagbook::internals::model::evidence::Evidence;
use serde_json::json;

use crate::score::{self, Access, Moment};

/// The moments of every recording, judged side by side.
fn every_moment() -> Vec<Moment> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/applications");
    let files = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let recordings = files.filter(|path| path.extension().is_some_and(|it| it == "zst"));
    std::thread::scope(|scope| {
        let judges: Vec<_> = recordings
            .map(|path| scope.spawn(move || judged_again(&path)))
            .collect();
        (judges.into_iter())
            .flat_map(|judge| judge.join().unwrap())
            .collect()
    })
}

/// Each recorded moment, with today's answer in place of the recorded one.
fn judged_again(recording: &Path) -> Vec<Moment> {
    let mut moments = score::load(recording);
    for moment in &mut moments {
        let mut evidence = Evidence::new(&moment.group);
        for observation in moment.observations.drain(..) {
            evidence.add(serde_json::from_value(observation).unwrap());
        }
        let diagnosis = classify(&evidence, &Thresholds::default());
        let mut answer = json!(diagnosis);
        answer["cause"] = json!(diagnosis.cause());
        moment.answer = serde_json::from_value(answer).unwrap();
    }
    moments
}

#[test]
fn real_applications_get_the_right_cause_and_no_false_comfort() {
    let moments = every_moment();
    let report = score::report(&moments);
    let [history, prometheus, klag, neither] =
        Access::ALL.map(|access| score::score(&moments, access));
    assert!(history.right.1 >= 700, "{report}");
    assert!(history.right.percent() >= 95.0, "{report}");
    assert!(prometheus.right.percent() >= 90.0, "{report}");
    assert!(klag.right.percent() >= 90.0, "{report}");
    assert!(history.certain.percent() >= 70.0, "{report}");
    assert!(history.well_dated.percent() >= 90.0, "{report}");
    assert_eq!(
        (history.called_healthy.0, history.unreported_skips.0),
        (0, 0),
        "{report}"
    );
    for score in [&history, &prometheus, &klag, &neither] {
        assert_eq!(
            (score.certain_and_wrong.0, score.certain_alarms.0),
            (0, 0),
            "{report}"
        );
    }
}
