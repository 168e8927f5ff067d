//! Changes to connectors, in a rehearsal: limits, incidents, crashes and lost writes.

use std::sync::Arc;
use std::time::Duration;

use lagbook::internals::app::{self, Exit, Outcome, UndoSource, library};
use lagbook::internals::cluster::only;
use lagbook::internals::host::person::Nobody;
use lagbook::internals::incidents;
use lagbook::internals::journal::Change;
use lagbook::internals::model::connector_change::Mode;
use lagbook::internals::model::incident::Subject;
use lagbook::internals::rehearsal::Scenario;
use serde_json::json;

use crate::cuts::{cut, lines};
use crate::rig::{Expect, Rig};

const WITHIN: Duration = Duration::from_secs(10);
const GROUP: &str = "connect-billing";

/// Its tasks have all failed.
fn rig() -> Rig {
    Rig::of(Scenario::built_in("connector-failed").unwrap()).approving()
}

fn built_in(runbook: &str) -> &str {
    library::built_in_text(runbook).unwrap()
}

fn set(rig: &Rig, state: &str) {
    rig.stage(&format!("connector: {{ group: {GROUP}, state: {state} }}"));
}

fn mode(rig: &Rig) -> Mode {
    let connectors = rig.rehearsal.connectors().unwrap();
    connectors
        .status("billing", WITHIN)
        .unwrap()
        .mode()
        .unwrap()
}

fn commits(rig: &Rig) -> Vec<i64> {
    let commits = only(
        rig.rehearsal
            .cluster()
            .reader
            .commits(&[GROUP.into()], WITHIN),
    );
    commits
        .unwrap()
        .into_values()
        .map(|it| it.unwrap().offset)
        .collect()
}

fn reset(rig: &Rig, mut inputs: serde_json::Value) -> Outcome {
    (inputs["connector"], inputs["watch"]) = (json!("billing"), json!("0s"));
    rig.run(built_in("reset-connector-offsets"), inputs)
}

fn undo(rig: &Rig, done: &Outcome) -> Outcome {
    let source = UndoSource::Run(done.run.id.clone());
    app::undo(&rig.options, &source, Default::default()).unwrap()
}

#[test]
fn limits_protect_a_connector_and_what_its_offsets_skip() {
    let restart = "restart_connector: billing";
    let skip = "reset_connector_offsets: { connector: billing, shift_by: 100 }";
    let rig = rig();
    let before = commits(&rig);
    for (step, limits, cause) in [
        (
            restart,
            "protected_connectors: ['bill*']",
            "the connector `billing` is protected",
        ),
        (
            skip,
            "protected_connectors: [billing]",
            "the connector `billing` is protected",
        ),
        (
            skip,
            "protected_groups: ['connect-*']",
            "the group `connect-billing` is protected",
        ),
        (skip, "max_skipped: 599", "skips up to 600 records"),
    ] {
        let text =
            format!("version: 1\nlimits: {{ {limits} }}\nsteps:\n- {step}\n- confirm:\n- execute:");
        rig.run(&text, json!({})).ends(Exit::Refused).says(cause);
    }
    assert_eq!((commits(&rig), mode(&rig)), (before, Mode::Running));
}

#[test]
fn a_restart_joins_the_incident_of_its_connector() {
    let rig = rig();
    let triaged = rig.run(built_in("lag-triage"), json!({ "group": GROUP }));
    let restarted = rig.run(built_in("restart-connector"), json!({}));
    let joined = &restarted.ends(Exit::Finished).state.incidents[0];
    assert_eq!(joined.subject, Subject::Connector("billing".into()));
    assert_eq!(joined.incident, triaged.state.incidents[0].incident);
}

#[test]
fn tasks_that_stay_up_close_an_incident_unless_a_diagnosis_has_found_lag() {
    for (is_triaged, stays_open) in [(false, false), (true, true)] {
        let rig = rig();
        if is_triaged {
            rig.run(built_in("lag-triage"), json!({ "group": GROUP }));
        }
        let restarted = rig.run(
            built_in("restart-connector"),
            json!({ "connector": "billing" }),
        );
        let id = &restarted.ends(Exit::Finished).state.incidents[0].incident;
        let incident = incidents::get(&rig.options.store, id).unwrap().unwrap();
        assert_eq!(incident.is_open(), stays_open);
    }
}

#[test]
fn a_reset_cut_anywhere_goes_on_and_keeps_its_backup() {
    let paused = || {
        let rig = rig();
        set(&rig, "paused");
        let before = commits(&rig);
        let outcome = reset(&rig, json!({ "shift_by": -100 }));
        (rig, before, outcome)
    };
    let whole = lines(&paused().2);
    let count =
        |kept: usize, text: &str| whole[..kept].iter().filter(|it| it.contains(text)).count();
    for kept in 1..=whole.len() {
        // Of the stop, the change and the resumption. The change comes after its backup.
        let is_backed_up = count(kept, "Backup of the connector") > 0;
        let most = count(kept, "write_begun").min(if is_backed_up { 3 } else { 1 });
        for landed in count(kept, "write_read")..=most {
            let (rig, before, outcome) = paused();
            let shifted = Vec::from_iter(before.iter().map(|offset| offset - 100));
            cut(&outcome, kept);
            set(&rig, "stopped");
            for (partition, offset) in before.iter().enumerate().filter(|_| landed < 2) {
                rig.stage(&format!(
                    "commit: {{ group: {GROUP}, topic: orders, partition: {partition}, offset: {offset} }}"
                ));
            }
            if landed == 0 || landed == 3 {
                set(&rig, "paused");
            }
            let (resumed, at) = (
                rig.resume(&outcome),
                format!("{kept} events, {landed} landed"),
            );
            assert_eq!(
                resumed.ends(Exit::Finished).state.change(),
                Change::Applied,
                "{at}"
            );
            assert_eq!((commits(&rig), mode(&rig)), (shifted, Mode::Paused), "{at}");
            undo(&rig, &resumed).ends(Exit::Finished);
            assert_eq!((commits(&rig), mode(&rig)), (before, Mode::Paused), "{at}");
        }
    }
}

#[test]
fn a_change_that_gets_no_answer_leaves_the_connector_stopped_until_the_undo() {
    let rig = rig();
    let before = commits(&rig);
    rig.stage("next_write: { is: answered }");
    rig.stage("next_write: { is: lost }");
    let lost = reset(&rig, json!({ "to_earliest": true }));
    assert_eq!(
        (lost.state.change(), mode(&rig)),
        (Change::Unknown, Mode::Stopped)
    );
    lost.says("may still be stopped");
    undo(&rig, &lost).ends(Exit::Finished);
    assert_eq!((commits(&rig), mode(&rig)), (before, Mode::Running));
}

#[test]
fn a_skip_never_rewinds_a_connector_that_has_got_further_by_itself() {
    let mut rig = rig();
    set(&rig, "running");
    rig.options.person = Arc::new(Nobody);
    let waiting = reset(&rig, json!({ "shift_by": 10 }));
    rig.rehearsal.advance(WITHIN * 12).unwrap();
    let further = commits(&rig);
    rig.approve(&waiting).ends(Exit::Finished);
    assert!(
        commits(&rig)
            .iter()
            .zip(further)
            .all(|(now, then)| *now >= then)
    );
}

#[test]
fn an_altered_backup_is_not_restored() {
    let rig = rig();
    let done = reset(&rig, json!({ "shift_by": -100 }));
    let file = &done.state.plans[0]
        .plan
        .connector_resets()
        .next()
        .unwrap()
        .backup_file;
    done.run.save(file, br#"{"offsets":[]}"#).unwrap();
    undo(&rig, &done)
        .ends(Exit::Refused)
        .says("is missing or was altered");
}
