//! Moves that put earlier commits back.

use std::collections::BTreeMap;

use crate::evidence::positions::Positions;
use crate::model::group::Commit;
use crate::model::partition::TopicPartition;
use crate::model::plan::Move;
use crate::model::words::{code, counted, listed};

#[derive(Clone, Debug)]
pub struct Earlier {
    /// `None` when there was no commit.
    pub commit: Option<Commit>,
    /// It lay below the log start even then, so nothing has been lost since.
    pub was_deleted: bool,
}

/// The moves, and a sentence for each kind of thing that they cannot bring back.
pub fn moves(
    earlier: &BTreeMap<TopicPartition, Earlier>,
    positions: &Positions,
) -> (Vec<Move>, Vec<String>) {
    let (mut moves, mut lost, mut outside) = (Vec::new(), Vec::new(), Vec::new());
    for (id, position) in positions {
        let Some(earlier) = earlier.get(id) else {
            continue;
        };
        let mut to = earlier.commit.clone();
        let mut notes = Vec::new();
        match &earlier.commit {
            same if *same == position.commit => {}
            None => notes.push("removes the commit, as there was none".into()),
            Some(commit) if commit.offset < position.log_start && !earlier.was_deleted => {
                let gone = counted(position.log_start - commit.offset, "record");
                notes.push(format!("clamped to the log start: {gone} deleted"));
                lost.push(format!("{gone} of {}", code(id)));
                to = Some(Commit::at(position.log_start));
            }
            Some(commit)
                if commit.offset < position.log_start || commit.offset > position.log_end =>
            {
                notes.push("outside the log".into());
                outside.push(code(id));
            }
            Some(_) => {}
        }
        moves.push(position.move_to(id, to, notes));
    }
    let mut warnings = Vec::new();
    if !lost.is_empty() {
        warnings.push(format!(
            "This cannot bring back what retention has deleted: {}.",
            listed(lost)
        ));
    }
    if !outside.is_empty() {
        let names = listed(outside);
        warnings.push(format!(
            "The old commit on {names} lies outside the log, so `auto.offset.reset` will decide \
             there."
        ));
    }
    (moves, warnings)
}
