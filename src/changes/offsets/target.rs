//! The reset strategies: each turns a partition's position into an absolute offset.

use std::collections::BTreeMap;

use crate::evidence::positions::{Position, Positions};
use crate::model::group::Commit;
use crate::model::partition::TopicPartition;
use crate::model::plan::Move;
use crate::model::words::{code, counted, listed, number};

pub type Offsets = BTreeMap<TopicPartition, i64>;

#[derive(Clone, Debug)]
pub enum Target {
    Earliest,
    Latest,
    Current,
    Offset(i64),
    Shift(i64),
    /// The first offset stamped at or after a time, for the partitions that have one.
    Time(Offsets),
    /// What the group had committed at a time where its history proves it, and else as for `Time`.
    CommittedAt {
        proven: Offsets,
        by_time: Offsets,
    },
    Listed(Offsets),
}

/// What becomes of a partition whose target lies ahead of its commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Forward {
    Allowed,
    /// It stays if it would skip a record. One with no commit gets its target.
    Held,
    /// It stays, and so does one with no commit.
    Never,
}

pub const HELD: &str = "stays, since the group has not got that far";

#[derive(Debug, thiserror::Error)]
#[error("there is no commit to shift on {}; leave those out, or use an absolute target", listed(.0.iter().map(code)))]
pub struct NothingToShift(Vec<TopicPartition>);

pub fn moves(
    target: &Target,
    positions: &Positions,
    forward: Forward,
) -> Result<Vec<Move>, NothingToShift> {
    let mut uncommitted = positions
        .iter()
        .filter(|(_, position)| position.commit.is_none())
        .peekable();
    if matches!(target, Target::Shift(_)) && uncommitted.peek().is_some() {
        return Err(NothingToShift(
            uncommitted.map(|(id, _)| id.clone()).collect(),
        ));
    }
    Ok(positions
        .iter()
        .map(|(id, position)| one_move(target, id, position, forward))
        .collect())
}

fn one_move(target: &Target, id: &TopicPartition, position: &Position, forward: Forward) -> Move {
    let current = position.commit.as_ref().map(|commit| commit.offset);
    let stay = |note: Option<&str>| {
        position.move_to(
            id,
            position.commit.clone(),
            note.into_iter().map(Into::into).collect(),
        )
    };
    let mut notes = Vec::new();
    let mut by_time = |found: &Offsets| {
        found.get(id).copied().unwrap_or_else(|| {
            notes.push("no record since that time, so the log end".to_owned());
            position.log_end
        })
    };
    let wanted = match (target, current) {
        (Target::Current | Target::Shift(_), None) => {
            return stay(Some("no commit, and none is made"));
        }
        (Target::Current, Some(offset))
            if offset < position.log_start || offset > position.log_end =>
        {
            return stay(Some("outside the log"));
        }
        (Target::Current, Some(_)) => return stay(None),
        (Target::Shift(by), Some(offset)) => offset.saturating_add(*by),
        (Target::Earliest, _) => position.log_start,
        (Target::Latest, _) => position.log_end,
        (Target::Offset(offset), _) => *offset,
        (Target::Time(found), _) => by_time(found),
        (
            Target::CommittedAt {
                proven,
                by_time: found,
            },
            _,
        ) => proven.get(id).copied().unwrap_or_else(|| by_time(found)),
        (Target::Listed(offsets), _) => match offsets.get(id) {
            Some(offset) => *offset,
            None => return stay(None),
        },
    };
    if matches!(target, Target::CommittedAt { proven, .. } if !proven.contains_key(id)) {
        notes.push("by record time".into());
    }
    let offset = wanted.min(position.log_end).max(position.log_start);
    if offset != wanted {
        let edge = if wanted < offset { "start" } else { "end" };
        notes.push(format!("clamped to the log {edge} from {}", number(wanted)));
    }
    if forward == Forward::Held
        && current.is_some_and(|current| offset > current.max(position.log_start))
    {
        return stay(Some(HELD));
    }
    if forward == Forward::Never && current.is_none_or(|current| offset > current) {
        return stay(Some("left as it is, since a replay never moves forward"));
    }
    if current == Some(offset) {
        return position.move_to(id, position.commit.clone(), notes);
    }
    if position
        .commit
        .as_ref()
        .is_some_and(|commit| !commit.metadata.is_empty())
    {
        notes.push("clears the commit's metadata".into());
    }
    position.move_to(id, Some(Commit::at(offset)), notes)
}

impl Position {
    pub(in crate::changes) fn move_to(
        &self,
        id: &TopicPartition,
        to: Option<Commit>,
        mut notes: Vec<String>,
    ) -> Move {
        match (&self.commit, &to) {
            (None, Some(_)) => notes.push("had no commit".into()),
            (Some(from), Some(to)) if from != to && from.offset < self.log_start => {
                let gone = counted(self.log_start - from.offset, "unread record");
                notes.push(format!("{gone} already deleted"));
            }
            (Some(from), Some(to)) if from != to && from.offset > self.log_end => {
                notes.push("the old commit was past the log end".into());
            }
            _ => {}
        }
        Move {
            id: id.clone(),
            from: self.commit.clone(),
            to,
            log_start: self.log_start,
            log_end: self.log_end,
            up_to: false,
            span: None,
            note: (!notes.is_empty()).then(|| notes.join("; ")),
            aim: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn id() -> TopicPartition {
        TopicPartition::new("t", 0)
    }

    /// On a log that runs from 100 to 200.
    fn planned(
        target: Target,
        commit: Option<i64>,
        never_forward: bool,
    ) -> Result<Move, NothingToShift> {
        let forward = if never_forward {
            Forward::Never
        } else {
            Forward::Allowed
        };
        let position = Position {
            commit: commit.map(Commit::at),
            log_start: 100,
            log_end: 200,
        };
        moves(&target, &Positions::from([(id(), position)]), forward)
            .map(|mut moves| moves.remove(0))
    }

    #[test]
    fn a_clamp_is_marked() {
        let row = planned(Target::Shift(i64::MAX), Some(150), false).unwrap();
        assert_eq!(
            (row.new_offset(), row.skipped(), row.replayed()),
            (Some(200), Some(50), Some(0))
        );
        assert!(row.note.unwrap().starts_with("clamped to the log end"));
    }

    #[test]
    fn no_commit_never_becomes_the_log_end() {
        assert_eq!(planned(Target::Current, None, false).unwrap().to, None);
        assert!(
            planned(Target::Shift(-1), None, false)
                .unwrap_err()
                .to_string()
                .contains("`t:0`")
        );
    }

    #[test]
    fn a_first_commit_has_unknown_counts() {
        let row = planned(Target::Latest, None, false).unwrap();
        assert_eq!(
            (row.skipped(), row.replayed(), row.most_skipped()),
            (None, None, 100)
        );
    }

    #[test]
    fn deleted_records_are_not_counted_as_skipped() {
        let row = planned(Target::Earliest, Some(40), false).unwrap();
        assert_eq!(
            (row.skipped(), row.note.as_deref()),
            (Some(0), Some("60 unread records already deleted"))
        );
    }

    #[test]
    fn history_beats_record_time() {
        let at = |proven: Offsets| Target::CommittedAt {
            proven,
            by_time: Offsets::from([(id(), 170)]),
        };
        assert_eq!(
            planned(at(Offsets::from([(id(), 120)])), Some(190), true)
                .unwrap()
                .new_offset(),
            Some(120)
        );
        let row = planned(at(Offsets::new()), Some(190), true).unwrap();
        assert_eq!(
            (row.new_offset(), row.note.as_deref()),
            (Some(170), Some("by record time"))
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_changed_offset_lies_in_the_log(by in prop_oneof![any::<i64>(), -300_i64..300], commit in 0_i64..300, back: bool) {
            for target in [Target::Shift(by), Target::Offset(by)] {
                let row = planned(target, Some(commit), back).unwrap();
                let to = row.new_offset().unwrap();
                prop_assert!(!row.changes() || (100..=200).contains(&to));
                prop_assert!(!back || to <= commit);
                prop_assert!(row.skipped() == Some(0) || row.replayed() == Some(0));
            }
        }
    }
}
