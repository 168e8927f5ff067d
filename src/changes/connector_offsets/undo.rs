//! Plans to put a connector's offsets back as its backup has them.

use std::collections::BTreeMap;

use super::plan::{self, Wanted};
use super::{ALTER, backup, writes};
use crate::changes::kind::Landed;
use crate::changes::offsets::checks::same_partitions;
use crate::changes::{Draft, Progress};
use crate::context::{Context, Halt};
use crate::model::action::{Action, AdminAction};
use crate::model::connector_change::{ConnectorOffset, ConnectorReset, Mode, canonical};

#[derive(Default)]
struct Past {
    /// By canonical partition.
    offsets: BTreeMap<String, ConnectorOffset>,
    /// Set where the run has left the connector otherwise than it found it.
    mode: Option<Mode>,
}

pub fn plan(cx: &mut Context, landed: &[Landed<ConnectorReset>]) -> Result<Vec<Draft>, Halt> {
    let mut pasts: BTreeMap<&str, Past> = BTreeMap::new();
    // Latest first, so that the earliest state is the one that stays.
    for Landed { action, items } in landed.iter().rev() {
        let run = cx.world.store.run(&action.backup_run);
        let (state, past) = (run.state()?, pasts.entry(&action.connector).or_default());
        let is_whole = state.plans.iter().flat_map(Progress::of_each).any(|it| {
            matches!(it.action(), Action::Admin(AdminAction::ResetConnector(reset)) if reset == *action)
                && it.is_applied()
        });
        if !is_whole || action.was != action.ends {
            past.mode = Some(action.was);
        }
        if items.contains(&ALTER)
            && let Some(before) = backup::load(&run, &state, action)?
        {
            if let Some(sink) = action.sink() {
                same_partitions(cx, &sink.topic_ids, &[])?;
            }
            let earlier = writes::as_found(&writes::from(action, &before), &before).into_iter();
            past.offsets
                .extend(earlier.map(|it| (canonical(&it.partition), it)));
        }
    }
    let drafts = pasts.into_iter().map(|(name, past)| {
        let wanted = Wanted::Listed(past.offsets.into_values().collect());
        let mut draft = plan::plan(cx, name, &wanted, past.mode)?;
        draft.warnings.push(
            "Restoring offsets cannot take back what the connector has written since.".into(),
        );
        Ok(draft)
    });
    drafts.collect()
}
