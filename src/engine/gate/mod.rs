//! The one place that writes. Every action goes the same way: check, journal, write, read back.

mod admin;
mod command;
mod copy;
mod destination;
mod exclusion;
mod jobs;
mod limits;
mod offsets;
mod offsets_checks;

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::cluster::Writer;
use crate::journal::{Change, Event, Outcome, PlanState, RunState};
use crate::model::limits::Limits;
use crate::model::plan::Action;
use crate::model::time::utc;
use crate::model::words::code;
use crate::steps::{Context, Gatekeeper, Halt};

pub struct Gate {
    writer: Option<Arc<dyn Writer>>,
    limits: Vec<Limits>,
}

/// What the gate needs from each kind of action. `items` are indices into the action.
trait Effect {
    /// Refuses unless the world is as the plan expects for these items.
    fn check(&self, cx: &mut Context, items: &[usize]) -> Result<(), Halt>;

    /// Splits the items into what one write can carry.
    fn batches(&self, items: Vec<usize>) -> Vec<Vec<usize>> {
        vec![items]
    }

    /// Writes, reads back, and gives an outcome for each item.
    fn apply(&self, cx: &mut Context, gate: &Gate, plan: &str, items: &[usize]) -> Vec<Outcome>;

    /// Finds out, without writing, what became of items that were sent earlier.
    fn settle(&self, cx: &mut Context, plan: &str, items: &[usize]) -> Result<Vec<Outcome>, Halt>;

    /// Whether sending an item twice is the same as sending it once.
    fn is_repeatable(&self) -> bool {
        false
    }
}

fn effect(action: &Action) -> &dyn Effect {
    match action {
        Action::Offsets(action) => action,
        Action::Produce(action) => action,
        Action::Command(action) => action,
        Action::Admin(action) => admin::effect(action),
    }
}

impl Gate {
    pub fn new(writer: Option<Arc<dyn Writer>>, limits: Vec<Limits>) -> Self {
        Self { writer, limits }
    }

    pub fn accepts_approver(&self, state: &RunState, name: &str) -> bool {
        limits::may_approve(&self.limits, state, name)
    }

    fn writer(&self) -> Result<&dyn Writer, String> {
        self.writer.as_deref().ok_or_else(|| "this run has no cluster to write to".into())
    }

    /// Everything but the approval.
    fn check_plan(&self, cx: &mut Context, state: &PlanState) -> Result<(), Halt> {
        let plan = &state.plan;
        let run = cx.state();
        if let Some(undo) = &run.undone_by {
            return Err(Halt::Refused(format!("run {} has begun to undo this one, so it writes no more", code(undo))));
        }
        if run.plans.iter().any(|other| other.plan.id != plan.id && other.change() == Change::Unknown) {
            return Err(Halt::Refused("an earlier write of this run is not settled".into()));
        }
        limits::check(&self.limits, plan).map_err(Halt::Refused)?;
        // Finishing a plan that has partly landed is safer than leaving it so, however late.
        if cx.now() > plan.expires && state.change() == Change::None {
            return Err(Halt::Refused(format!(
                "the plan expired at {}; start a new run for a fresh one",
                utc(plan.expires)
            )));
        }
        if let Some(planned) = &plan.cluster_id {
            let found = cx.cluster()?.id;
            if found != *planned {
                let (planned, found) = (code(planned), code(found));
                return Err(Halt::Refused(format!("this is another cluster: the plan is for {planned}, not {found}")));
            }
        }
        // The first action is checked last, so that its reading is the freshest when it is written.
        for (index, action) in plan.actions.iter().enumerate().rev() {
            let pending = state.not_applied(index);
            if !pending.is_empty() || plan.changes() == 0 {
                effect(action).check(cx, &pending)?;
            }
        }
        Ok(())
    }

    fn write(&self, cx: &mut Context, plan: &str) -> Result<(), Halt> {
        let state = plan_state(cx, plan)?;
        if state.plan.changes() == 0 && cx.state().start.undoes.is_some() {
            // There is nothing to put back, yet the undone run must never send its write again.
            return exclusion::check(cx, &state.plan).and_then(|()| exclusion::take_over(cx));
        }
        if state.plan.changes() == 0 || state.change() == Change::Applied {
            return Ok(());
        }
        if state.approved.is_none() || state.declined_by.is_some() {
            return Err(Halt::Refused(format!(
                "nobody has approved plan {}: `confirm` did not run for it",
                code(plan)
            )));
        }
        for (index, action) in state.plan.actions.iter().enumerate() {
            let repeatable = effect(action).is_repeatable();
            let may_be_sent = |outcome: &Outcome| repeatable && matches!(outcome, Outcome::Unchanged(_));
            let sent = state.not_applied(index).into_iter().filter_map(|item| state.outcome(index, item));
            stop_unless_applied(cx, plan, sent.filter(|outcome| !may_be_sent(outcome)))?;
        }
        let _claim = exclusion::claim(cx, &state.plan)?;
        self.check_plan(cx, &state)?;
        exclusion::take_over(cx)?;

        let mut is_fresh = true;
        for (index, action) in state.plan.actions.iter().enumerate() {
            let effect = effect(action);
            for items in effect.batches(state.not_applied(index)).into_iter().filter(|items| !items.is_empty()) {
                if !std::mem::take(&mut is_fresh) {
                    effect.check(cx, &items)?;
                }
                cx.within()?;
                cx.record(Event::WriteBegun { plan: plan.to_owned(), action: index, items: items.clone() })?;
                let outcomes = effect.apply(cx, self, plan, &items);
                record_outcomes(cx, plan, index, &items, outcomes.clone())?;
                stop_unless_applied(cx, plan, outcomes.iter())?;
            }
        }
        Ok(())
    }

    fn settle(&self, cx: &mut Context, plan: &str) -> Result<(), Halt> {
        let state = plan_state(cx, plan)?;
        for (index, action) in state.plan.actions.iter().enumerate() {
            let items = state.unsettled(index);
            if !items.is_empty() {
                cx.progress("Reading what became of the last write");
                let outcomes = effect(action).settle(cx, plan, &items)?;
                record_outcomes(cx, plan, index, &items, outcomes)?;
            }
        }
        Ok(())
    }
}

impl Gatekeeper for Gate {
    fn check(&self, cx: &mut Context, plan: &str) -> Result<(), Halt> {
        let state = plan_state(cx, plan)?;
        exclusion::check(cx, &state.plan)?;
        self.check_plan(cx, &state)?;
        let watched = jobs::watch(cx, &state.plan)?;
        if watched.has_waited {
            self.check_plan(cx, &state)?;
        }
        for caution in watched.cautions.into_iter().filter(|caution| !state.cautions.contains(caution)) {
            cx.record(Event::Cautioned { plan: plan.to_owned(), caution })?;
        }
        Ok(())
    }

    fn may_approve(&self, state: &RunState) -> bool {
        self.accepts_approver(state, &state.operator.name)
    }

    fn execute(&self, cx: &mut Context, plan: &str) -> Result<(), Halt> {
        let written = self.settle(cx, plan).and_then(|()| self.write(cx, plan));
        exclusion::release_if_settled(cx);
        written
    }

    fn revert(&self, cx: &mut Context, plan: &str) -> Result<(), Halt> {
        let state = plan_state(cx, plan)?;
        state.in_effect().try_for_each(|(index, action)| command::revert(cx, &state, index, action))
    }
}

fn plan_state(cx: &Context, plan: &str) -> Result<PlanState, Halt> {
    cx.state().plan(plan).cloned().ok_or_else(|| Halt::Refused(format!("this run has no plan {}", code(plan))))
}

/// An item with no outcome stays unknown.
fn record_outcomes(
    cx: &mut Context,
    plan: &str,
    action: usize,
    items: &[usize],
    outcomes: Vec<Outcome>,
) -> Result<(), Halt> {
    let mut by_outcome: BTreeMap<Outcome, Vec<usize>> = BTreeMap::new();
    for (&item, outcome) in items.iter().zip(outcomes) {
        by_outcome.entry(outcome).or_default().push(item);
    }
    by_outcome
        .into_iter()
        .try_for_each(|(outcome, items)| cx.record(Event::WriteRead { plan: plan.to_owned(), action, items, outcome }))
}

fn stop_unless_applied<'a>(cx: &Context, plan: &str, outcomes: impl Iterator<Item = &'a Outcome>) -> Result<(), Halt> {
    let untouched = cx.state().plan(plan).is_some_and(|state| state.change() == Change::None);
    match outcomes.max() {
        None | Some(Outcome::Applied) => Ok(()),
        Some(Outcome::Unchanged(cause)) if untouched && cause == offsets::MEMBER_JOINED => {
            Err(Halt::Refused(cause.clone()))
        }
        Some(Outcome::Unchanged(cause)) => Err(Halt::Failed(format!("a write did not land: {cause}"))),
        Some(Outcome::Diverged(cause)) => Err(Halt::Failed(format!("a write did not end as planned: {cause}"))),
        Some(Outcome::Unknown(cause)) => Err(Halt::Failed(format!("a write may have landed, or may still: {cause}"))),
    }
}
