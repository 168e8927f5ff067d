//! Where the records of a redrive lie now.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use super::headers::Mark;
use crate::context::{Context, Halt};
use crate::evidence::records::pages::{log_range, walk};
use crate::journal::Outcome;
use crate::model::action::RedriveAction;

/// By offset of origin, the offset in the target.
#[derive(Default)]
pub struct Places {
    pub own: BTreeMap<i64, i64>,
    /// What other plans have sent since this one was made.
    pub others: BTreeMap<i64, i64>,
}

pub fn places(cx: &mut Context, action: &RedriveAction, plan: &str) -> Result<Places, Halt> {
    let log = log_range(cx.reader()?, &action.target, cx.within()?)?;
    let (since_plan, mut places) = (log.start.max(action.log_end)..log.end, Places::default());
    walk(cx, &action.target, since_plan, false, |record| {
        if let Some(mark) = Mark::of(&record).filter(|mark| mark.origin == action.origin) {
            let of_plan = match mark.plan == plan {
                true => &mut places.own,
                false => &mut places.others,
            };
            of_plan.entry(mark.offset).or_insert(record.offset);
        }
        ControlFlow::Continue(())
    })?;
    Ok(places)
}

pub fn result_word(outcome: Option<&Outcome>) -> &'static str {
    match outcome {
        Some(Outcome::Applied) => "applied",
        None | Some(Outcome::Unchanged(_)) => "not sent",
        Some(Outcome::Diverged(_) | Outcome::UnderWay(_) | Outcome::Unknown(_)) => "unknown",
    }
}
