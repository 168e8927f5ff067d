//! Elects the leaders of partitions.

mod effect;
pub mod plan;

use super::kind::{Landed, Targets};
use super::progress::result_word;
use super::{Draft, Kind, Lock, Progress};
use crate::context::{Context, Halt};
use crate::journal::{Outcome, PlanState};
use crate::model::action::AdminAction;
use crate::model::admin::{Election, brokers_text};
use crate::model::section::Table;
use crate::model::words::{code, counted, listed, number};

impl Kind for Election {
    fn locks(&self) -> Vec<Lock> {
        self.topic_ids.keys().cloned().map(Lock::Topic).collect()
    }

    fn targets(&self) -> Targets<'_> {
        Targets {
            is_of_cluster: true,
            ..Targets::topics(self.topic_ids.keys())
        }
    }

    /// The brokers that know what an unclean election drops are down, so no limit can admit it.
    fn discarded(&self) -> i64 {
        if self.unclean { i64::MAX } else { 0 }
    }

    fn proposal(&self, progress: Progress) -> Option<String> {
        let partitions = counted(self.partitions.len(), "partition");
        let topics = listed(self.topic_ids.keys().map(code));
        let who = match self.unclean {
            true => "a replica that is not in sync",
            false => "the preferred replica",
        };
        progress.with_result(format!(
            "Make {who} the leader of {partitions} of {topics}. This cannot be undone."
        ))
    }

    fn summary(&self, progress: Progress) -> String {
        let how = if self.unclean { "unclean" } else { "preferred" };
        format!("elected {how} leaders for {}", progress.share("partition"))
    }

    fn table(&self, state: &PlanState, max_rows: usize) -> Option<Table> {
        let mut rows = Vec::new();
        for (index, action) in state.plan.admin() {
            if let AdminAction::Elect(election) = action {
                let outcomes = (0..).map(|item| state.outcome(index, item));
                rows.extend(election.partitions.iter().zip(outcomes));
            }
        }
        rows.sort_by_key(|(_, outcome)| *outcome == Some(&Outcome::Applied));
        let columns = ["Partition", "Replicas", "Leader", "New leader", "Result"];
        let columns = &columns[..4 + usize::from(state.is_begun())];
        let cells = rows.iter().take(max_rows).map(|(row, outcome)| {
            vec![
                code(&row.id),
                brokers_text(&row.replicas),
                brokers_text(row.from.as_slice()),
                row.to.to_string(),
                result_word(*outcome).into(),
            ]
        });
        let hidden = rows.len().saturating_sub(max_rows);
        let rest = (hidden > 0).then(|| vec![format!("and {} more", number(hidden))]);
        let cells = cells.chain(rest).map(|mut cells| {
            cells.resize(columns.len(), String::new());
            cells
        });
        Some(Table::new(columns, cells))
    }

    fn stays(&self) -> Option<String> {
        let text = match self.unclean {
            true => {
                "An unclean election cannot be undone, and the records that it dropped are gone."
            }
            false => "The leaders stay, since Kafka can elect no replica but the preferred one.",
        };
        Some(text.into())
    }

    fn plan_undo(_: &mut Context, _: &[Landed<Self>], _: &mut Vec<Draft>) -> Result<(), Halt> {
        Ok(())
    }
}
