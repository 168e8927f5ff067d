//! Changes a connector's offsets: stop, back up, change, read back, resume.
//!
//! Offsets move until the connector has stopped. So the plan fixes the targets and the offsets from
//! which they may be written, and the effect takes the backup.

mod backup;
mod effect;
pub mod plan;
mod table;
mod undo;
mod writes;

use super::kind::{Landed, Targets};
use super::offsets::totals;
use super::{Draft, Kind, Lock, Progress};
use crate::context::{Context, Halt};
use crate::journal::{Outcome, PlanState};
use crate::model::connector_change::{ConnectorReset, Mode};
use crate::model::plan::Move;
use crate::model::section::Table;
use crate::model::words::{code, counted};

const STOP: usize = ConnectorReset::STOP;
const ALTER: usize = ConnectorReset::ALTER;
const RESUME: usize = ConnectorReset::RESUME;
/// Ends the cause of a change that was not made, once the stop has been taken back.
const PUT_BACK: &str = "No offset has changed, and the connector is no longer stopped";

impl Kind for ConnectorReset {
    fn locks(&self) -> Vec<Lock> {
        let group = self.sink().map(|sink| Lock::Group(sink.group.clone()));
        let connector = Lock::Named("connector", self.connector.clone());
        [connector].into_iter().chain(group).collect()
    }

    fn targets(&self) -> Targets<'_> {
        Targets {
            connectors: vec![&self.connector],
            ..self.sink().map(Kind::targets).unwrap_or_default()
        }
    }

    fn discarded(&self) -> i64 {
        let moves = self.sink().into_iter().flat_map(|sink| &sink.moves);
        moves.map(Move::most_skipped).fold(0, i64::saturating_add)
    }

    fn proposal(&self, progress: Progress) -> Option<String> {
        let (name, items) = (code(&self.connector), self.items());
        let mut sentences = vec![match self.was {
            Mode::Stopped => format!("The connector {name} is stopped."),
            _ => format!("Stop the connector {name}."),
        }];
        if items.contains(&ALTER) {
            let counts = self.sink().map(|sink| {
                let when = if self.was == Mode::Stopped {
                    ""
                } else {
                    ", as of now"
                };
                format!("{when}: {}", totals(&Vec::from_iter(&sink.moves)))
            });
            sentences.push(format!(
                "Back up its offsets, and change {}{}.",
                counted(self.offsets.changes(), "offset"),
                counts.unwrap_or_default()
            ));
        }
        sentences.push(String::from(match self.ends {
            Mode::Running => "Then resume it.",
            Mode::Paused => "Then leave it paused, as it was.",
            Mode::Stopped => "It stays stopped, as it was.",
        }));
        sentences.push("`lagbook undo` goes back to the backup.".into());
        progress.with_result(sentences.join(" "))
    }

    fn summary(&self, progress: Progress) -> String {
        let name = format!("the connector {}", code(&self.connector));
        let outcome = |item| progress.state.outcome(progress.index, item);
        let is_applied = |item| outcome(item) == Some(&Outcome::Applied);
        let is_put_back =
            (outcome(ALTER).and_then(Outcome::cause)).is_some_and(|it| it.ends_with(PUT_BACK));
        let did = match outcome(ALTER) {
            Some(Outcome::Applied) => format!("changed the offsets of {name}"),
            Some(Outcome::Unknown(_) | Outcome::UnderWay(_) | Outcome::Diverged(_)) => {
                format!("tried to change the offsets of {name}")
            }
            None | Some(Outcome::Unchanged(_)) => format!("changed no offset of {name}"),
        };
        let left = match outcome(RESUME) {
            _ if is_put_back => format!("left it {} after a stop", self.was.word()),
            Some(Outcome::Applied) => format!("left it {}", self.ends.word()),
            None if self.was == Mode::Stopped || is_applied(STOP) => "left it stopped".into(),
            _ => "may have left it stopped".into(),
        };
        format!("{did}, and {left}")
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
        drafts.extend(undo::plan(cx, landed)?);
        Ok(())
    }
}
