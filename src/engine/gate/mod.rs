//! The one place that writes. Every action goes the same way: check, journal, write, read back.

mod approval;
mod bounded;
mod exclusion;
mod fence;
mod inverse;
mod limits;
mod long;
mod restart;

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::access::{self, Objection};
use crate::changes::offsets::effect::MEMBER_JOINED;
use crate::changes::offsets::jobs;
use crate::changes::{bounds, kind_of};
use crate::cluster::Writer;
use crate::context::{Authority, Context, Gatekeeper, Halt};
use crate::journal::{Change, Event, Operator, Outcome, PlanState, RunState, pass_of};
use crate::model::limits::Limits;
use crate::model::time::utc;
use crate::model::words::code;

pub use restart::has_tried as has_tried_restart;

pub struct Gate {
    writer: Option<Arc<dyn Writer>>,
    limits: Vec<Limits>,
}

impl Gate {
    pub fn new(writer: Option<Arc<dyn Writer>>, limits: Vec<Limits>) -> Self {
        Self { writer, limits }
    }

    pub fn objection(&self, run: &RunState, plan: &PlanState, to: &Operator) -> Option<Objection> {
        access::objection(&self.limits, run, plan, to)
    }

    /// Everything but the approval.
    fn check_plan(&self, cx: &mut Context, state: &PlanState) -> Result<(), Halt> {
        let plan = &state.plan;
        let run = cx.state();
        if let Some(undo) = &run.undone_by {
            return Err(Halt::Refused(format!(
                "run {} has begun to undo this one, so it writes no more",
                code(undo)
            )));
        }
        if run
            .plans
            .iter()
            .any(|other| other.plan.id != plan.id && !other.change().is_settled())
        {
            return Err(Halt::Refused(
                "an earlier write of this run is not settled".into(),
            ));
        }
        limits::check(&self.limits, plan).map_err(Halt::refused)?;
        access::check_proposer(run, plan).map_err(|lack| {
            let author = code(&run.start.operator.name);
            Halt::Refused(format!("{author} may not propose this plan: {lack}"))
        })?;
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
                return Err(Halt::Refused(format!(
                    "this is another cluster: the plan is for {planned}, not {found}"
                )));
            }
        }
        if let Some(bounds) = &plan.bounds {
            bounds::check_running(cx, bounds)?;
        }
        // The first action is checked last, so that its reading is the freshest when it is written.
        for (index, action) in plan.actions.iter().enumerate().rev() {
            let pending = state.not_applied(index);
            if !pending.is_empty() || plan.changes() == 0 {
                kind_of(action).check(cx, &pending)?;
            }
        }
        Ok(())
    }

    fn check_before_asking(
        &self,
        cx: &mut Context,
        authority: &Authority,
        state: &PlanState,
    ) -> Result<(), Halt> {
        exclusion::check(cx, &state.plan)?;
        self.check_plan(cx, state)?;
        // Consumers that still run commit too. The exact plan is watched in its turn.
        if state.plan.bounds.is_some() {
            return Ok(());
        }
        let mut watched = jobs::watch(cx, &state.plan)?;
        if state.plan.follows.is_some() {
            // They are about a crash loop, and the gate has seen the consumers stay stopped.
            watched.cautions.clear();
        }
        if watched.has_waited {
            self.check_plan(cx, state)?;
        }
        for caution in watched
            .cautions
            .into_iter()
            .filter(|caution| !state.cautions.contains(caution))
        {
            authority.record(
                cx,
                Event::Cautioned {
                    plan: state.plan.id.clone(),
                    caution,
                },
            )?;
        }
        Ok(())
    }

    fn ask(
        &self,
        cx: &mut Context,
        authority: &Authority,
        plan: &str,
        message: Option<String>,
    ) -> Result<(), Halt> {
        let state = plan_state(cx, plan)?;
        if state.declined_by.is_some() {
            return Err(Halt::Declined(format!("plan {} was declined", code(plan))));
        }
        if state.approved.is_some() {
            return Ok(());
        }
        self.check_before_asking(cx, authority, &state)?;
        if state.plan.changes() == 0 {
            return Ok(());
        }
        approval::seek(cx, authority, &self.limits, &state, message)
    }

    fn write(&self, cx: &mut Context, authority: &Authority, plan: &str) -> Result<(), Halt> {
        let state = plan_state(cx, plan)?;
        if state.plan.changes() == 0 && cx.state().start.undoes.is_some() {
            // There is nothing to put back, yet the undone run must never send its write again.
            return exclusion::check(cx, &state.plan).and_then(|()| exclusion::take_over(cx));
        }
        if state.plan.changes() == 0 || state.change() == Change::Applied {
            return Ok(());
        }
        require_approval(&state)?;
        let _claim = exclusion::claim(cx, &state.plan)?;
        let sent = self.send(cx, authority, &state);
        if matches!(sent, Err(Halt::Failed(_) | Halt::Refused(_))) {
            self.clean_up(cx, authority, plan)?;
        }
        sent
    }

    /// Writes what is left of an approved plan that this run has claimed.
    fn send(&self, cx: &mut Context, authority: &Authority, state: &PlanState) -> Result<(), Halt> {
        let plan = state.plan.id.as_str();
        for (index, action) in state.plan.actions.iter().enumerate() {
            let repeatable = kind_of(action).is_repeatable();
            let may_be_sent =
                |outcome: &Outcome| repeatable && matches!(outcome, Outcome::Unchanged(_));
            let sent = state
                .not_applied(index)
                .into_iter()
                .filter_map(|item| state.outcome(index, item));
            stop_unless_applied(cx, plan, sent.filter(|outcome| !may_be_sent(outcome)))?;
        }
        self.check_plan(cx, state)?;
        exclusion::take_over(cx)?;

        let mut is_fresh = true;
        for (index, action) in state.plan.actions.iter().enumerate() {
            let effect = kind_of(action);
            for items in effect
                .batches(state.not_applied(index))
                .into_iter()
                .filter(|items| !items.is_empty())
            {
                if !std::mem::take(&mut is_fresh) {
                    effect.check(cx, &items)?;
                }
                cx.within()?;
                authority.record(
                    cx,
                    Event::WriteBegun {
                        plan: plan.to_owned(),
                        action: index,
                        items: items.clone(),
                    },
                )?;
                let outcomes = self.apply(cx, effect, plan, &items);
                let outcomes =
                    long::record_and_follow(cx, authority, state, index, &items, outcomes)?;
                stop_unless_applied(cx, plan, outcomes.iter())?;
            }
        }
        Ok(())
    }

    fn settle(&self, cx: &mut Context, authority: &Authority, plan: &str) -> Result<(), Halt> {
        let state = plan_state(cx, plan)?;
        for (index, action) in state.plan.actions.iter().enumerate() {
            let items = state.unsettled(index);
            if !items.is_empty() {
                cx.progress("Reading what became of the last write");
                let outcomes = kind_of(action).settle(cx, plan, &items)?;
                long::record_and_follow(cx, authority, &state, index, &items, outcomes)?;
            }
        }
        Ok(())
    }
}

impl Gatekeeper for Gate {
    fn confirm(
        &self,
        cx: &mut Context,
        authority: &Authority,
        plan: &str,
        message: Option<String>,
    ) -> Result<(), Halt> {
        plan_of_this_pass(cx, plan)?;
        self.ask(cx, authority, plan, message)
    }

    fn execute(&self, cx: &mut Context, authority: &Authority, plan: &str) -> Result<(), Halt> {
        let written = match plan_of_this_pass(cx, plan)?.plan.bounds {
            Some(_) => self.execute_bounded(cx, authority, plan),
            None => self
                .settle(cx, authority, plan)
                .and_then(|()| self.write(cx, authority, plan)),
        };
        exclusion::release_if_settled(cx);
        written
    }

    fn revert(&self, cx: &mut Context, authority: &Authority, plan: &str) -> Result<(), Halt> {
        restart::restart(cx, authority, plan)?;
        let state = plan_state(cx, plan)?;
        state
            .in_effect()
            .try_for_each(|(index, action)| inverse::revert(cx, authority, &state, index, action))
    }
}

fn require_approval(state: &PlanState) -> Result<(), Halt> {
    if state.is_authorized() {
        return Ok(());
    }
    Err(Halt::Refused(format!(
        "nobody has approved plan {}: `confirm` did not run for it",
        code(&state.plan.id)
    )))
}

fn plan_state(cx: &Context, plan: &str) -> Result<PlanState, Halt> {
    cx.state()
        .plan(plan)
        .cloned()
        .ok_or_else(|| Halt::Refused(format!("this run has no plan {}", code(plan))))
}

/// A pass whose own planning step was skipped would otherwise find the plan of the pass before,
/// with its approval.
fn plan_of_this_pass(cx: &Context, plan: &str) -> Result<PlanState, Halt> {
    let state = plan_state(cx, plan)?;
    if state.plan.step.starts_with(pass_of(cx.step)) {
        return Ok(state);
    }
    Err(Halt::Refused(format!(
        "this pass has made no plan, and plan {} belongs to {}",
        code(plan),
        code(&state.plan.step)
    )))
}

/// An item with no outcome stays unknown.
fn record_outcomes(
    cx: &mut Context,
    authority: &Authority,
    plan: &str,
    action: usize,
    items: &[usize],
    outcomes: Vec<Outcome>,
) -> Result<(), Halt> {
    let mut by_outcome: BTreeMap<Outcome, Vec<usize>> = BTreeMap::new();
    for (&item, outcome) in items.iter().zip(outcomes) {
        by_outcome.entry(outcome).or_default().push(item);
    }
    by_outcome.into_iter().try_for_each(|(outcome, items)| {
        authority.record(
            cx,
            Event::WriteRead {
                plan: plan.to_owned(),
                action,
                items,
                outcome,
            },
        )
    })
}

fn stop_unless_applied<'a>(
    cx: &Context,
    plan: &str,
    outcomes: impl Iterator<Item = &'a Outcome>,
) -> Result<(), Halt> {
    let untouched = cx
        .state()
        .plan(plan)
        .is_some_and(|state| state.change() == Change::None);
    match outcomes.max() {
        None | Some(Outcome::Applied) => Ok(()),
        Some(Outcome::Unchanged(cause)) if untouched && cause == MEMBER_JOINED => {
            Err(Halt::Refused(cause.clone()))
        }
        Some(Outcome::Unchanged(cause)) => {
            Err(Halt::Failed(format!("a write did not land: {cause}")))
        }
        Some(Outcome::Diverged(cause)) => Err(Halt::Failed(format!(
            "a write did not end as planned: {cause}"
        ))),
        Some(Outcome::UnderWay(headway)) => Err(Halt::UnderWay(headway.summary.clone())),
        Some(Outcome::Unknown(cause)) => Err(Halt::Failed(format!(
            "a write may have landed, or may still: {cause}"
        ))),
    }
}
