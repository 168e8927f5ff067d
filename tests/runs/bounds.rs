//! One approval for a stop, a write and a restart, and what happens at its bounds.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use lagbook::internals::app::{Exit, Outcome, library};
use lagbook::internals::host::interrupt::{Interrupt, Interrupted};
use lagbook::internals::host::person::{Person, Question};
use lagbook::internals::journal::Change;
use lagbook::internals::rehearsal::{Rehearsal, Scenario};
use lagbook::internals::report;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::rig::{Expect, Rig};

const APP: &str = "apps: [billing]";

fn live(more: &str) -> Rig {
    let scenario = format!(
        "version: 1
name: live
past: 20m
topics: {{ orders: {{ partitions: 2, rate: 10 }} }}
groups: {{ billing: {{ topics: [orders], members: 1, pace: 100 }} }}
{more}"
    );
    Rig::of(Scenario::parse(&scenario).unwrap())
}

/// An app whose stop also leaves partition 0 at this commit.
fn stopping_at(offset: i64) -> Rig {
    live(&format!(
        "{APP}
commands:
- match: rehearsed-app stop *
  does:
  - stop: {{ group: billing }}
  - commit: {{ group: billing, topic: orders, partition: 0, offset: {offset} }}"
    ))
}

impl Rig {
    fn replay(&self) -> Outcome {
        let runbook = library::built_in_text("replay-after-bad-deploy").unwrap();
        self.run(runbook, json!({"group": "billing", "since": "5m"}))
    }

    fn skip(&self, offset: i64) -> Outcome {
        let inputs = json!({"group": "billing", "topic": "orders", "partition": 0, "offset": offset, "dlq": "dead"});
        self.run(
            library::built_in_text("skip-poison-record").unwrap(),
            inputs,
        )
    }

    fn members(&self) -> usize {
        let reader = self.rehearsal.cluster().reader;
        let mut groups = reader.groups(&["billing".into()], Duration::from_secs(1));
        groups.remove(0).unwrap().members.len()
    }

    fn answering(&mut self, answers: &[bool]) -> Arc<Operator> {
        let operator = Arc::new(Operator {
            answers: answers.to_vec(),
            rehearsal: self.rehearsal.clone(),
            read: Mutex::default(),
        });
        self.options.person = operator.clone();
        operator
    }
}

/// Gives these answers and then none, and stops the consumers when told to.
struct Operator {
    answers: Vec<bool>,
    rehearsal: Rehearsal,
    read: Mutex<Vec<String>>,
}

impl Operator {
    fn questions(&self) -> Vec<String> {
        self.read.lock().unwrap().clone()
    }
}

impl Person for Operator {
    fn ask(
        &self,
        question: &Question,
        within: Duration,
        _: &Interrupt,
    ) -> Result<Option<String>, Interrupted> {
        let mut read = self.read.lock().unwrap();
        read.push(question.markdown.to_owned());
        Ok(match self.answers.get(read.len() - 1) {
            Some(true) => question.approving_answer.map(str::to_owned),
            Some(false) => Some("no".into()),
            None => self.rehearsal.advance(within).map(|()| None).unwrap(),
        })
    }

    fn tell(&self, markdown: &str) {
        if markdown.contains("Stop the consumers") {
            self.rehearsal
                .stage_yaml("stop: { group: billing }")
                .unwrap();
        }
    }
}

fn targets(outcome: &Outcome) -> Vec<i64> {
    let moves = outcome.state.plans[0].plan.moves();
    moves.map(|row| row.new_offset().unwrap()).collect()
}

#[test]
fn one_approval_holds_while_the_commits_move_on() {
    let rig = live(APP);
    let waiting = rig.replay();
    waiting
        .says("the version that is deployed now")
        .says("within 10 min");
    rig.rehearsal.advance(Duration::from_secs(120)).unwrap();
    let done = rig.approve(&waiting);
    let state = &done.ends(Exit::Finished).state;
    assert_eq!((rig.commits(), rig.members()), (targets(&done), 1));

    let [bounded, exact] = &state.plans[..] else {
        panic!("{}", done.report.markdown)
    };
    assert!(exact.is_within_bounds && exact.plan.replayed() > bounded.plan.replayed());
    done.says("## Backup 1 of 2\n\nThis is not the latest: see backup 2.")
        .says("## Backup 2 of 2\n\n2 partitions as of");
    assert_eq!(state.approval_of(exact), bounded.approved.as_ref());
    assert!(bounded.stopped.is_some() && bounded.stopped <= bounded.restarted);
    assert_eq!(state.outputs["execute"]["exact_plan_id"], exact.plan.id);
    assert!(!report::render_for_terminal(state).contains("## Plan"));
}

#[test]
fn outside_the_bounds_it_asks_again_and_a_replay_still_never_skips() {
    let mut rig = stopping_at(7);
    let operator = rig.answering(&[true, true]);
    let done = rig.replay();
    assert!(operator.questions()[1].contains("`orders:0` stopped at offset 7"));
    assert_eq!(rig.commits(), [7, targets(done.ends(Exit::Finished))[1]]);
    assert_eq!(rig.members(), 1);
}

#[test]
fn a_second_question_that_is_declined_restarts_and_writes_nothing() {
    let mut rig = stopping_at(7);
    rig.answering(&[true, false]);
    let declined = rig.replay();
    assert_eq!(
        (declined.ends(Exit::Refused).state.change(), rig.members()),
        (Change::None, 1)
    );
}

#[test]
fn with_no_answer_by_the_deadline_it_restarts_and_offers_new_bounds() {
    let mut rig = stopping_at(7);
    rig.answering(&[true]);
    let waiting = rig.replay();
    let state = &waiting
        .ends(Exit::Waiting)
        .says("nothing was written")
        .state;
    assert_eq!((state.change(), rig.members()), (Change::None, 1));
    let downtime = state.plans[0].restarted.unwrap() - state.plans[0].stopped.unwrap();
    assert_eq!(downtime.num_minutes(), 10);
}

#[test]
fn with_no_terminal_the_consumers_do_not_wait_for_the_second_approval() {
    let rig = stopping_at(7);
    let again = rig.approve(&rig.replay());
    assert_eq!((again.state.change(), rig.members()), (Change::None, 1));

    // The exact plan's moment has passed.
    let mut late = rig.options.clone();
    late.replies.approve = Some(again.state.plans[1].plan.id.clone());
    let still = lagbook::internals::app::resume(&late, "last").unwrap();
    assert_eq!(still.ends(Exit::Waiting).state.change(), Change::None);

    let done = rig.approve(&again);
    assert_eq!(rig.commits(), [7, targets(done.ends(Exit::Finished))[1]]);
}

#[test]
fn a_skip_never_rewinds_consumers_that_got_past_the_record() {
    let rig = live(APP);
    rig.stage("burst: { topic: orders, records: 50 }");
    let waiting = rig.skip(rig.commits()[0] + 5);
    rig.rehearsal.advance(Duration::from_secs(60)).unwrap();
    let done = rig.approve(&waiting);
    done.ends(Exit::Finished).says("there is nothing to write");
    assert_eq!((done.state.change(), rig.members()), (Change::None, 1));
}

#[test]
fn a_limit_holds_for_the_bounds_and_for_a_plan_outside_them() {
    let steps = |most| {
        format!(
            "- backup_offsets:
- dry_run: {{ topics: 'orders:0', shift_by: 20, stop_consumers: true }}
- confirm:
- execute:
limits: {{ max_skipped: {most} }}"
        )
    };
    for (most, plans) in [(19, 1), (20, 2)] {
        let rig = stopping_at(7).approving();
        rig.stage("burst: { topic: orders, records: 50 }");
        let refused = rig.steps(&steps(most));
        let state = &refused.ends(Exit::Refused).says("max_skipped").state;
        assert_eq!(
            (state.plans.len(), state.change(), rig.members()),
            (plans, Change::None, 1)
        );
    }
}

#[test]
fn a_group_that_fills_again_is_not_written_to() {
    let refill = "commands: [{ match: '* stop *', does: [stop: { group: billing }, { at: 1s, start: { group: billing } }] }]";
    let refused = live(&format!("{APP}\n{refill}")).approving().replay();
    refused
        .ends(Exit::Refused)
        .says("filled again")
        .says("Argo CD");
    assert_eq!(refused.state.change(), Change::None);
}

#[test]
fn a_restart_that_failed_is_on_the_first_screen_and_resume_tries_again() {
    let rig = live(&format!(
        "{APP}\ncommands: [{{ match: '* start *', exit: 1 }}]"
    ))
    .approving();
    let stuck = rig.replay();
    let first_screen = stuck.ends(Exit::AppliedThenStopped).first_screen();
    assert!(
        first_screen.contains("run again is unknown"),
        "{first_screen}"
    );
    assert_eq!(
        stuck
            .report
            .markdown
            .matches("start billing` exited with status 1.\n\n")
            .count(),
        1
    );
    rig.stage("start: { group: billing }");
    rig.resume(&stuck).ends(Exit::Finished);
}

#[test]
fn the_consumers_stay_stopped_for_an_unsettled_write() {
    let rig = live(APP).approving();
    rig.stage("next_write: { is: lost }");
    let unknown = rig.replay();
    unknown
        .ends(Exit::PartialOrUnknown)
        .says("`billing` are stopped");
    assert_eq!(rig.members(), 0);
    let done = rig.resume(&unknown);
    assert_eq!(
        (rig.commits(), rig.members()),
        (targets(done.ends(Exit::Finished)), 1)
    );
}

#[test]
fn without_an_app_a_person_stops_a_crash_loop_under_the_same_approval() {
    let poison = "events: [{ at: -5m, poison: { group: billing, topic: orders, partition: 0, crash: true, bystanders: 2 } }]";
    let mut rig = live(poison);
    while rig.members() > 0 {
        rig.rehearsal.advance(Duration::from_secs(1)).unwrap();
    }
    let culprit = rig.commits()[0] + 2;
    // Though it reads as empty, it comes back.
    rig.approve(&rig.skip(culprit))
        .ends(Exit::Refused)
        .says("did not come to rest");

    let operator = rig.answering(&[true]);
    let done = rig.skip(culprit);
    assert!(
        done.ends(Exit::Finished)
            .first_screen()
            .contains("Start them again.")
    );
    assert_eq!(
        (rig.commits()[0], operator.questions().len()),
        (culprit + 1, 1)
    );
}

#[test]
fn a_stopped_app_gets_an_exact_plan_and_stays_stopped() {
    let rig = live(APP).approving();
    rig.stage("stop: { group: billing }");
    let done = rig.replay();
    assert_eq!(
        (done.ends(Exit::Finished).state.plans.len(), rig.members()),
        (1, 0)
    );
}

#[test]
fn an_app_is_described_scaled_and_restarted() {
    let rig = live(APP).approving();
    let described = |rig: &Rig| rig.steps("- describe_app:").state.outputs["describe_app"].clone();
    for (step, members) in [
        ("scale_app: { group: billing, replicas: 2 }", 2),
        ("restart_app: { group: billing }", 2),
    ] {
        let done = rig.steps(&format!("- {step}\n- confirm:\n- execute:"));
        assert_eq!(done.ends(Exit::Finished).state.change(), Change::Applied);
        assert_eq!(
            (rig.members(), &described(&rig)["replicas"]),
            (members, &json!(2))
        );
    }
    let without = live("");
    assert_eq!(described(&without)["found"], false);
    without
        .steps("- start_app: { group: billing }")
        .ends(Exit::Refused)
        .says("has no app");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

    /// The partition stops anywhere around its commit and its target.
    #[test]
    fn one_approval_never_writes_outside_its_bounds(by in -60_i64..60, stray in -90_i64..90) {
        let now = live("").commits()[0];
        let mut rig = stopping_at(now + stray);
        rig.stage("burst: { topic: orders, records: 100 }");
        let operator = rig.answering(&[true, false]);
        let outcome = rig.steps(&format!(
            "- backup_offsets:\n- dry_run: {{ topics: 'orders:0', shift_by: {by}, stop_consumers: true }}\n- confirm:\n- execute:"
        ));
        let is_within = if by < 0 { stray > by } else { (0..by).contains(&stray) };
        let expected = match by {
            0 => now,
            _ if is_within => now + by,
            _ => now + stray,
        };
        prop_assert_eq!((rig.commits()[0], rig.members()), (expected, 1), "{}", outcome.report.markdown);
        let skips_more = by > 0 && stray < 0;
        prop_assert_eq!(operator.questions().len(), usize::from(by != 0) + usize::from(skips_more));
    }
}
