//! How far each plan got.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::event::Outcome;
use crate::model::action::{Action, CommandAction};
use crate::model::plan::Plan;
use crate::model::time::Timestamp;

/// In rising order of concern.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    None,
    Applied,
    Partial,
    Unknown,
}

#[derive(Clone, Debug)]
pub struct PlanState {
    pub plan: Plan,
    pub cautions: Vec<String>,
    /// By whom and when.
    pub approved: Option<(String, Timestamp)>,
    pub declined_by: Option<String>,
    /// By action and item, for those that were sent.
    outcomes: BTreeMap<(usize, usize), Outcome>,
    /// By action, for the commands whose inverse was run.
    pub inverses: BTreeMap<usize, Outcome>,
}

impl Change {
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Applied => "applied",
            Self::Partial => "partial",
            Self::Unknown => "unknown",
        }
    }
}

impl PlanState {
    pub(super) fn new(plan: Plan) -> Self {
        let (outcomes, inverses) = (BTreeMap::new(), BTreeMap::new());
        Self {
            plan,
            cautions: Vec::new(),
            approved: None,
            declined_by: None,
            outcomes,
            inverses,
        }
    }

    pub(super) fn set(&mut self, action: usize, items: &[usize], outcome: &Outcome) {
        self.outcomes
            .extend(items.iter().map(|&item| ((action, item), outcome.clone())));
    }

    /// `None` for an item that was never sent.
    pub fn outcome(&self, action: usize, item: usize) -> Option<&Outcome> {
        self.outcomes.get(&(action, item))
    }

    pub fn outcomes(&self) -> impl Iterator<Item = &Outcome> {
        self.outcomes.values()
    }

    pub fn is_begun(&self) -> bool {
        !self.outcomes.is_empty()
    }

    /// Whether the item may differ from what it was.
    pub fn is_touched(&self, action: usize, item: usize) -> bool {
        !matches!(
            self.outcome(action, item),
            None | Some(Outcome::Unchanged(_))
        )
    }

    /// The action's items whose outcome passes `test`.
    pub fn items_where(
        &self,
        action: usize,
        test: impl Fn(Option<&Outcome>) -> bool,
    ) -> Vec<usize> {
        let items = self
            .plan
            .actions
            .get(action)
            .map(Action::items)
            .unwrap_or_default();
        items
            .into_iter()
            .filter(|&item| test(self.outcome(action, item)))
            .collect()
    }

    pub fn unsettled(&self, action: usize) -> Vec<usize> {
        self.items_where(action, |outcome| {
            matches!(outcome, Some(Outcome::Unknown(_)))
        })
    }

    pub fn not_applied(&self, action: usize) -> Vec<usize> {
        self.items_where(action, |outcome| outcome != Some(&Outcome::Applied))
    }

    /// Commands with an inverse whose effect may still hold, the last one first.
    pub fn in_effect(&self) -> impl Iterator<Item = (usize, &CommandAction)> {
        self.plan
            .actions
            .iter()
            .enumerate()
            .rev()
            .filter_map(|(index, action)| match action {
                Action::Command(command)
                    if command.inverse.is_some() && self.is_touched(index, 0) =>
                {
                    (!self.is_reverted(index)).then_some((index, command))
                }
                _ => None,
            })
    }

    fn is_reverted(&self, action: usize) -> bool {
        self.inverses.get(&action) == Some(&Outcome::Applied)
    }

    /// A command that its inverse has taken back counts as no change.
    pub fn change(&self) -> Change {
        if self
            .outcomes
            .values()
            .chain(self.inverses.values())
            .any(|outcome| matches!(outcome, Outcome::Unknown(_)))
        {
            return Change::Unknown;
        }
        let mut standing = (0..self.plan.actions.len()).filter(|&action| !self.is_reverted(action));
        if !self
            .outcomes
            .keys()
            .any(|&(action, item)| self.is_touched(action, item) && !self.is_reverted(action))
        {
            Change::None
        } else if standing.all(|action| self.not_applied(action).is_empty()) {
            Change::Applied
        } else {
            Change::Partial
        }
    }
}
