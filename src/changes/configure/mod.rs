//! Changes single settings of topics and brokers.

pub mod effect;
pub mod loss;
pub mod plan;
pub mod retention;
mod risk;
pub mod set;
mod threat;
pub mod undo;

use std::collections::BTreeSet;

use super::kind::{Landed, Targets};
use super::{Draft, Kind, Lock, Progress};
use crate::context::{Context, Halt};
use crate::model::admin::{Configuration, Loss, Purpose, Resource, SettingChange};
use crate::model::words::{code, listed};

impl Kind for Configuration {
    fn locks(&self) -> Vec<Lock> {
        self.changes
            .iter()
            .map(|change| Lock::Setting(change.resource.clone(), change.key.clone()))
            .collect()
    }

    fn targets(&self) -> Targets<'_> {
        let is_on_broker = |change: &SettingChange| matches!(change.resource, Resource::Broker(_));
        Targets {
            is_of_cluster: self.changes.iter().any(is_on_broker),
            ..Targets::topics(self.topic_ids.keys())
        }
    }

    fn discarded(&self) -> i64 {
        self.loss.as_ref().map_or(0, Loss::most_unread)
    }

    fn proposal(&self, progress: Progress) -> Option<String> {
        let resources: BTreeSet<_> = self.changes.iter().map(|change| &change.resource).collect();
        let resources = listed(resources.into_iter().map(ToString::to_string));
        progress.with_result(match self.purpose {
            Purpose::Throttle => format!("Set the throttle on {resources}."),
            Purpose::Unthrottle => {
                format!("Put the throttle settings of {resources} back as they were.")
            }
            Purpose::Retention | Purpose::Setting => {
                let changes = listed(self.changes.iter().map(setting));
                let undo = match self.loss.as_ref().is_some_and(Loss::deletes) {
                    true => "restores the setting, but no deleted record",
                    false => "reverses it",
                };
                format!("Change {changes}, and no other setting. `lagbook undo` {undo}.")
            }
        })
    }

    fn summary(&self, progress: Progress) -> String {
        match self.purpose {
            Purpose::Throttle => progress.did("set", "set", "the throttle"),
            Purpose::Unthrottle => progress.did("cleared", "clear", "the throttle"),
            Purpose::Retention | Purpose::Setting => progress.did(
                "changed",
                "change",
                &listed(self.changes.iter().map(setting)),
            ),
        }
    }

    fn stays(&self) -> Option<String> {
        None
    }

    fn plan_undo(
        cx: &mut Context,
        landed: &[Landed<Self>],
        drafts: &mut Vec<Draft>,
    ) -> Result<(), Halt> {
        undo::plan(cx, landed, drafts)
    }
}

fn setting(change: &SettingChange) -> String {
    let inherited = change
        .inherited
        .as_ref()
        .map(|value| format!("the inherited {}", code(value)));
    let [from, to] = [(&change.from, inherited), (&change.to, None)].map(|(own, inherited)| {
        own.as_ref()
            .map(code)
            .or(inherited)
            .unwrap_or_else(|| "the default".into())
    });
    format!(
        "{} of {} from {from} to {to}",
        code(&change.key),
        change.resource
    )
}
