//! Changes that take long: following them, and taking back what was set up for one that failed.

use std::time::Duration;

use super::{Gate, plan_state, record_outcomes};
use crate::changes::kind_of;
use crate::context::{Authority, Context, Halt};
use crate::journal::{Event, Outcome, PlanState};
use crate::model::time::between;

/// Progress is journalled ever less often, so that a move of many hours adds few lines.
const SHORTEST_STRETCH: Duration = Duration::from_secs(15);
const LONGEST_STRETCH: Duration = Duration::from_secs(15 * 60);
const TAKEN_BACK: &str = "the plan failed, so what was set up for it has been taken back";

/// Records the outcomes, and follows the items that are under way for as long as their kind asks.
/// Gives what came of each in the end.
pub(super) fn record_and_follow(
    cx: &mut Context,
    authority: &Authority,
    state: &PlanState,
    action: usize,
    items: &[usize],
    mut outcomes: Vec<Outcome>,
) -> Result<Vec<Outcome>, Halt> {
    let (plan, effect) = (&state.plan.id, kind_of(&state.plan.actions[action]));
    record_outcomes(cx, authority, plan, action, items, outcomes.clone())?;
    let began = cx.now();
    loop {
        let (open, places): (Vec<usize>, Vec<&mut Outcome>) = (items.iter().copied())
            .zip(&mut outcomes)
            .filter(|(_, outcome)| matches!(outcome, Outcome::UnderWay(_)))
            .unzip();
        if open.is_empty() {
            return Ok(outcomes);
        }
        cx.world.interrupt.check()?;
        let spent = between(began, cx.now());
        let left = effect.follow_limit().saturating_sub(spent);
        let left = cx.time_left().map_or(left, |step| step.min(left));
        if left.is_zero() {
            return Ok(outcomes);
        }
        let stretch = (spent / 2).clamp(SHORTEST_STRETCH, LONGEST_STRETCH);
        let later = effect.follow(cx, plan, &open, stretch.min(left))?;
        record_outcomes(cx, authority, plan, action, &open, later.clone())?;
        (places.into_iter().zip(later)).for_each(|(place, outcome)| *place = outcome);
    }
}

impl Gate {
    /// Sends as much as it can of a failed plan's clean-up, unless something is still running.
    ///
    /// Ahead of its turn, that is journalled as a write to the action that it takes back. So a
    /// `resume` sets that up again before it goes on.
    pub(super) fn clean_up(
        &self,
        cx: &mut Context,
        authority: &Authority,
        plan: &str,
    ) -> Result<(), Halt> {
        let state = plan_state(cx, plan)?;
        if !state.change().is_settled() || cx.state().undone_by.is_some() {
            return Ok(());
        }
        for (index, action) in state.plan.actions.iter().enumerate() {
            let effect = kind_of(action);
            let Some(set_up) = effect.cleans_up(&state.plan) else {
                continue;
            };
            let is_due = (0..index).all(|earlier| state.not_applied(earlier).is_empty());
            let action = if is_due { index } else { set_up };
            let mut pending = state.not_applied(index);
            pending.retain(|&item| state.is_touched(set_up, item));
            for items in effect.batches(pending) {
                if items.is_empty() || effect.check(cx, &items).is_err() {
                    continue;
                }
                let begun = Event::WriteBegun {
                    plan: plan.to_owned(),
                    action,
                    items: items.clone(),
                };
                authority.record(cx, begun)?;
                let outcomes = self.apply(cx, effect, plan, &items);
                let outcomes = (items.iter().zip(outcomes)).map(|(&item, outcome)| match outcome {
                    outcome if is_due => outcome,
                    Outcome::Applied => Outcome::Unchanged(TAKEN_BACK.into()),
                    Outcome::Unchanged(_) => {
                        (state.outcome(set_up, item).cloned()).unwrap_or(Outcome::Applied)
                    }
                    doubt => doubt,
                });
                record_outcomes(cx, authority, plan, action, &items, outcomes.collect())?;
            }
        }
        Ok(())
    }
}
