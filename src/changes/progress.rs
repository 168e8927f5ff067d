//! How far one action got, and the words for that.

use crate::journal::{Outcome, PlanState};
use crate::model::action::Action;
use crate::model::words::{counted, number};

#[derive(Clone, Copy)]
pub struct Progress<'a> {
    pub state: &'a PlanState,
    /// The action's place in the plan.
    pub index: usize,
}

impl<'a> Progress<'a> {
    pub fn of_each(state: &'a PlanState) -> impl Iterator<Item = Self> {
        (0..state.plan.actions.len()).map(move |index| Self { state, index })
    }

    pub fn action(self) -> &'a Action {
        &self.state.plan.actions[self.index]
    }

    /// The items that were read back as planned.
    pub fn applied(self) -> Vec<usize> {
        self.state
            .items_where(self.index, |outcome| outcome == Some(&Outcome::Applied))
    }

    /// The items that may differ from what they were.
    pub fn touched(self) -> Vec<usize> {
        let items = self.action().items().into_iter();
        items
            .filter(|&item| self.state.is_touched(self.index, item))
            .collect()
    }

    pub fn is_applied(self) -> bool {
        self.state.not_applied(self.index).is_empty()
    }

    /// Whether the run has itself taken the action back.
    pub fn is_reverted(self) -> bool {
        self.state.inverses.get(&self.index) == Some(&Outcome::Applied)
    }

    /// What stays of it when the run is undone.
    pub fn stays(self) -> Option<String> {
        super::kind_of(self.action()).stays_beside(self.state)
    }

    /// "3 records", or "2 of 3 records".
    pub fn share(self, noun: &str) -> String {
        let all = counted(self.action().items().len(), noun);
        if self.is_applied() {
            all
        } else {
            format!("{} of {all}", number(self.applied().len()))
        }
    }

    /// ", with 2 unknown", or nothing.
    pub fn unknown(self) -> String {
        match self.state.unsettled(self.index).len() {
            0 => String::new(),
            count => format!(", with {} unknown", number(count)),
        }
    }

    /// "created it", or "tried to create it".
    pub fn did(self, past: &str, infinitive: &str, object: &str) -> String {
        if self.is_applied() {
            format!("{past} {object}")
        } else {
            format!("tried to {infinitive} {object}")
        }
    }

    /// The proposal and what came of it. An action with nothing to write has none.
    pub fn with_result(self, proposal: String) -> Option<String> {
        let (items, applied) = (self.action().items(), self.applied().len());
        let worst = items
            .iter()
            .filter_map(|&item| self.state.outcome(self.index, item))
            .max();
        let result = match applied {
            _ if items.is_empty() => return None,
            _ if !self.state.is_begun() => return Some(proposal),
            0 if worst.is_none() => "not reached".into(),
            0 => result_word(worst).into(),
            _ if applied == items.len() => "applied".into(),
            _ => format!("{} of {} applied", number(applied), number(items.len())),
        };
        Some(format!("{proposal} Result: {result}."))
    }
}

pub fn result_word(outcome: Option<&Outcome>) -> &'static str {
    match outcome {
        None | Some(Outcome::Unchanged(_)) => "unchanged",
        Some(Outcome::Applied) => "applied",
        Some(Outcome::Diverged(_)) => "not as planned",
        Some(Outcome::UnderWay(_)) => "under way",
        Some(Outcome::Unknown(_)) => "unknown",
    }
}
