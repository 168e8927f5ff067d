//! Stop, reset, restart: when the restart runs, and when it must not.

use lagbook::internals::app::{self, Exit, Outcome};
use lagbook::internals::journal::Change;
use lagbook::internals::rehearsal::Scenario;

use crate::rig::{Expect, Rig};

pub const STOP_RESET_RESTART: &str = "
- command: { run: [stop], inverse: [start], effect: The consumers are stopped. }
  id: stop
- confirm:
  id: approve_stop
- execute:
  id: stopped
- wait_for_empty:
- backup_offsets:
- dry_run: { all_topics: true, shift_by: -100 }
- confirm:
- execute:
- revert: { plan: stop }";

fn live_group(start_exit: i32) -> Rig {
    let scenario = format!(
        "version: 1
name: live
description: A group that runs.
topics: {{ orders: {{ partitions: 2, rate: 10 }} }}
groups: {{ billing: {{ topics: [orders], members: 1, pace: 100 }} }}
commands:
- {{ match: stop, stdout: scaled, does: [{{ stop: {{ group: billing }} }}] }}
- {{ match: start, exit: {start_exit} }}"
    );
    Rig::of(Scenario::parse(&scenario).unwrap())
}

fn restarts(outcome: &Outcome) -> usize {
    outcome
        .state
        .sections
        .iter()
        .filter(|(_, section)| section.sentences[0].starts_with("`start` exited"))
        .count()
}

fn stopped_and_waiting(rig: &Rig) -> Outcome {
    let waiting = rig.approve(
        rig.steps(STOP_RESET_RESTART)
            .says("The same approval covers its inverse, `start`"),
    );
    assert!(
        waiting
            .ends(Exit::Waiting)
            .first_screen()
            .contains("The consumers are stopped.")
    );
    assert_eq!(restarts(&waiting), 0);
    waiting
}

#[test]
fn the_restart_follows_the_reset() {
    let rig = live_group(0);
    let done = rig.approve(&stopped_and_waiting(&rig));
    assert_eq!(
        (
            restarts(done.ends(Exit::Finished).says("scaled")),
            done.state.change()
        ),
        (1, Change::Applied)
    );
    assert!(!done.first_screen().contains("are stopped"));
}

#[test]
fn the_restart_runs_when_the_reset_is_declined() {
    let mut rig = live_group(0);
    let waiting = stopped_and_waiting(&rig);
    rig.options.replies.decline = true;
    let declined = rig.resume(&waiting);
    assert_eq!(
        (
            restarts(declined.ends(Exit::Refused)),
            declined.state.change()
        ),
        (1, Change::None)
    );
    assert_eq!(restarts(&rig.approve(&waiting)), 1);
}

#[test]
fn the_restart_runs_when_the_reset_is_refused_or_fails() {
    for (trouble, exit) in [
        (
            "commit: { group: billing, topic: orders, partition: 0, offset: 1 }",
            Exit::Refused,
        ),
        ("deny: { topic: orders, writes_only: true }", Exit::Failed),
    ] {
        let rig = live_group(0);
        let waiting = stopped_and_waiting(&rig);
        rig.stage(trouble);
        assert_eq!(restarts(rig.approve(&waiting).ends(exit)), 1);
    }
}

#[test]
fn the_restart_waits_for_an_unsettled_write() {
    let mut rig = live_group(0);
    let waiting = stopped_and_waiting(&rig);
    rig.stage("next_write: { is: lost }");
    let unknown = rig.approve(&waiting);
    assert_eq!(restarts(unknown.ends(Exit::PartialOrUnknown)), 0);
    assert!(
        unknown
            .first_screen()
            .contains("The consumers are stopped.")
    );
    rig.options.replies.decline = true;
    assert!(app::resume(&rig.options, "last").is_err());
    rig.options.replies.decline = false;
    assert_eq!(restarts(rig.resume(&unknown).ends(Exit::Finished)), 1);
}

#[test]
fn a_failed_restart_is_on_the_first_screen_and_is_not_run_twice() {
    let rig = live_group(1).approving();
    let stuck = rig.steps(STOP_RESET_RESTART);
    assert!(
        stuck
            .ends(Exit::AppliedThenStopped)
            .first_screen()
            .contains("The consumers are stopped. Taking it back did not succeed")
    );
    assert_eq!(restarts(&rig.resume(&stuck)), 1);
}
