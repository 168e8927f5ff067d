//! Aborts transactions that no coordinator knows.

pub mod effect;
mod plan;
mod proof;

pub use plan::plan;

use super::kind::{Landed, Targets};
use super::{Draft, Kind, Lock, Progress};
use crate::context::{Context, Halt};
use crate::model::admin::TransactionAbort;
use crate::model::words::{code, listed};

impl Kind for TransactionAbort {
    fn locks(&self) -> Vec<Lock> {
        let partition = self.partition.to_string();
        vec![Lock::Named("the transactions of partition", partition)]
    }

    fn targets(&self) -> Targets<'_> {
        Targets {
            // A transaction on the offsets topic holds the commits of any team's group.
            is_of_cluster: self.partition.topic.starts_with("__"),
            ..Targets::topics([&self.partition.topic])
        }
    }

    fn proposal(&self, progress: Progress) -> Option<String> {
        progress.with_result(format!("Abort {}. This cannot be undone.", object(self)))
    }

    fn summary(&self, progress: Progress) -> String {
        progress.did("aborted", "abort", &object(self))
    }

    fn stays(&self) -> Option<String> {
        Some(format!(
            "The transaction on {} stays aborted.",
            code(&self.partition)
        ))
    }

    fn plan_undo(_: &mut Context, _: &[Landed<Self>], _: &mut Vec<Draft>) -> Result<(), Halt> {
        Ok(())
    }
}

fn object(abort: &TransactionAbort) -> String {
    let each = abort.transactions.iter().map(|open| {
        format!(
            "the transaction of producer {} from offset {}",
            open.producer_id, open.first_offset
        )
    });
    format!("{} of {}", listed(each), code(&abort.partition))
}
