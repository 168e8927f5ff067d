//! Moves partitions between brokers.

pub mod drain;
pub mod effect;
pub mod placement;
pub mod plan;
pub mod raise;
pub mod reassignment_json;
pub mod replacement;
pub mod table;
pub mod throttle;
pub mod undo;

pub use plan::plan;

use std::collections::BTreeMap;

use super::kind::{Landed, Targets};
use super::{Draft, Kind, Lock, Progress};
use crate::context::{Context, Halt};
use crate::journal::PlanState;
use crate::model::admin::Reassignment;
use crate::model::partition::TopicPartition;
use crate::model::section::Table;
use crate::model::words::{code, counted, listed};

impl Kind for Reassignment {
    fn locks(&self) -> Vec<Lock> {
        self.topic_ids.keys().cloned().map(Lock::Topic).collect()
    }

    fn targets(&self) -> Targets<'_> {
        let left = self.moves.iter().flat_map(|row| {
            let from = row.from.iter().copied();
            from.filter(|broker| !row.to.contains(broker))
        });
        Targets {
            brokers: left.collect(),
            is_of_cluster: true,
            ..Targets::topics(self.topic_ids.keys())
        }
    }

    fn proposal(&self, progress: Progress) -> Option<String> {
        progress.with_result(format!(
            "Reassign {} of {}, and wait until the new replicas are in sync. `lagbook undo` moves \
             them back. For Kafka's own tool, the new layout is in {} and the old one in {}.",
            counted(self.moves.len(), "partition"),
            listed(self.topic_ids.keys().map(code)),
            code(self.plan_file.display()),
            code(self.rollback_file.display()),
        ))
    }

    fn summary(&self, progress: Progress) -> String {
        let (share, topics) = (
            progress.share("partition"),
            listed(self.topic_ids.keys().map(code)),
        );
        match progress.is_applied() {
            true => format!("reassigned {share} of {topics}"),
            false => format!("began to reassign {topics}: {share} done"),
        }
    }

    fn table(&self, state: &PlanState, max_rows: usize) -> Option<Table> {
        table::of(state, max_rows)
    }

    fn stays(&self) -> Option<String> {
        None
    }

    fn plan_undo(
        cx: &mut Context,
        landed: &[Landed<Self>],
        drafts: &mut Vec<Draft>,
    ) -> Result<(), Halt> {
        drafts.extend(undo::move_back(cx, landed)?);
        Ok(())
    }
}

/// Each partition's replicas, the preferred leader first.
pub type Layout = BTreeMap<TopicPartition, Vec<i32>>;
