//! The bounds of a move: its target, its direction, and the commits from which it may start.

use super::target::{self, Forward, NothingToShift, Target};
use super::{checks, record_facts};
use crate::changes::bounds::{Bounded, Outside};
use crate::context::{Context, Halt};
use crate::evidence::positions::{GroupNow, Position, Positions, read_positions};
use crate::evidence::topics::read_topics;
use crate::model::action::{Action, OffsetsAction};
use crate::model::bounds::{Aim, Direction};
use crate::model::group::Commit;
use crate::model::partition::TopicPartition;
use crate::model::plan::Move;

/// Gives an aim to each of the moves that `target::moves` made from the same arguments. One that
/// stays today may have to move once the consumers have gone on.
pub fn aim(
    moves: &mut [Move],
    target: &Target,
    positions: &Positions,
    forward: Forward,
) -> Result<(), NothingToShift> {
    if matches!(target, Target::Current) {
        return Ok(());
    }
    let unheld = target::moves(target, positions, Forward::Allowed)?;
    for (row, unheld) in moves.iter_mut().zip(unheld) {
        let (Some(to), Some(wanted)) = (row.new_offset(), unheld.new_offset()) else {
            continue;
        };
        let is_forward = match row.old_offset() {
            // Even a held partition moves up to the log start, which skips nothing.
            Some(from) if from < to => true,
            _ if forward != Forward::Allowed => false,
            Some(from) if from == to => matches!(target, Target::Latest | Target::Shift(1..)),
            from => from.is_none(),
        };
        row.aim = Some(Aim {
            // Whatever the group processes from here on comes after the time in question too.
            target: match target {
                Target::CommittedAt { .. } => to.max(row.log_start),
                _ => wanted,
            },
            direction: match is_forward {
                true => Direction::Forward,
                false => Direction::Back,
            },
        });
    }
    Ok(())
}

impl Bounded for OffsetsAction {
    fn check_running(&self, cx: &mut Context) -> Result<(), Halt> {
        checks::check_running(cx, self)
    }

    fn exact(&self, cx: &mut Context, group: &GroupNow) -> Result<Action, Halt> {
        let ids: Vec<TopicPartition> = self.moves.iter().map(|row| row.id.clone()).collect();
        checks::same_partitions(cx, &self.topic_ids, &ids)?;
        let topics = read_topics(cx, &Vec::from_iter(self.topic_ids.keys().cloned()))?;
        let positions = read_positions(cx, group, &topics, &ids)?;
        let moves = (self.moves.iter())
            .filter_map(|approved| Some(exact_move(approved, positions.get(&approved.id)?)));
        let mut moves: Vec<Move> = moves.collect();
        record_facts::annotate(cx, &mut moves)?;
        Ok(Action::Offsets(Self {
            group: self.group.clone(),
            topic_ids: self.topic_ids.clone(),
            moves,
            purpose: self.purpose.clone(),
        }))
    }

    fn admit(&self, exact: &Action) -> Result<(), Outside> {
        match exact {
            Action::Offsets(exact)
                if (&exact.group, &exact.topic_ids) == (&self.group, &self.topic_ids)
                    && exact.moves.len() == self.moves.len() =>
            {
                let mut pairs = self.moves.iter().zip(&exact.moves);
                pairs.try_for_each(|(approved, exact)| admit_move(approved, exact))
            }
            _ => Err(Outside::Other),
        }
    }
}

/// It brings a commit on deleted records up to the first record that is left.
fn is_from_below_the_log(row: &Move) -> bool {
    let start = row.log_start;
    row.old_offset().is_some_and(|from| from < start)
        && row.new_offset() == Some(start)
        && start < row.log_end
}

fn exact_move(approved: &Move, position: &Position) -> Move {
    let stay = |note: Option<&str>| {
        let notes = Vec::from_iter(note.map(str::to_owned));
        position.move_to(&approved.id, position.commit.clone(), notes)
    };
    let Some(wanted) = approved.aim else {
        return stay(None);
    };
    let target = (wanted.target.min(position.log_end)).max(position.log_start);
    // A consumer that finds its commit deleted may jump to the end. Going back then lies outside
    // the bounds, so a person is asked, where staying would drop the records in silence.
    let has_jumped = position
        .commit
        .as_ref()
        .is_some_and(|it| it.offset > target);
    let direction = match is_from_below_the_log(approved) && has_jumped {
        true => Direction::Back,
        false => wanted.direction,
    };
    let aim = Aim { target, direction };
    let row = match position.commit.as_ref().map(|commit| commit.offset) {
        None if approved.from.is_some() => {
            return stay(Some("its commit is gone, and none is made"));
        }
        Some(commit) if commit == aim.target => stay(None),
        Some(commit) if !aim.moves(commit) => stay(Some(match aim.direction {
            Direction::Back => "stays, since a replay never skips",
            Direction::Forward => "stays, since a skip never rewinds",
        })),
        _ => {
            let clamp = (aim != wanted).then(|| format!("{} is outside the log", wanted.target));
            let to = Some(Commit::at(aim.target));
            position.move_to(&approved.id, to, Vec::from_iter(clamp))
        }
    };
    Move {
        aim: Some(aim),
        ..row
    }
}

fn admit_move(approved: &Move, exact: &Move) -> Result<(), Outside> {
    let (id, found, least) = (exact.id.clone(), exact.old_offset(), approved.least_start());
    if id != approved.id {
        return Err(Outside::Other);
    }
    if approved.aim.is_some() && (found.is_some() != least.is_some() || found < least) {
        return Err(Outside::Start { id, found, least });
    }
    let is_as_aimed = |aim: Aim| {
        exact.to == Some(Commit::at(aim.target)) && found.is_none_or(|commit| aim.moves(commit))
    };
    if exact.changes() && !approved.aim.is_some_and(is_as_aimed) {
        let to = exact.new_offset();
        return Err(Outside::Target { id, to });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::changes::offsets::target::Offsets;

    fn id() -> TopicPartition {
        TopicPartition::new("t", 0)
    }

    /// Few offsets, so that every order of them comes up, and every tie.
    fn position() -> impl Strategy<Value = Position> {
        (prop::option::weighted(0.9, 0_i64..12), 0_i64..5, 0_i64..7).prop_map(
            |(commit, log_start, length)| Position {
                commit: commit.map(Commit::at),
                log_start,
                log_end: log_start + length,
            },
        )
    }

    fn approved() -> impl Strategy<Value = (Move, Forward)> {
        let at = |offset| Offsets::from([(id(), offset)]);
        let target = prop_oneof![
            Just(Target::Earliest),
            Just(Target::Latest),
            Just(Target::Current),
            (0_i64..12).prop_map(Target::Offset),
            (-6_i64..6).prop_map(Target::Shift),
            (0_i64..12).prop_map(move |offset| Target::Time(at(offset))),
            (0_i64..12).prop_map(move |offset| Target::CommittedAt {
                proven: at(offset),
                by_time: Offsets::new(),
            }),
        ];
        let forward = prop::sample::select(vec![Forward::Allowed, Forward::Held, Forward::Never]);
        (target, position(), forward).prop_filter_map("no commit", |(target, position, forward)| {
            let positions = Positions::from([(id(), position)]);
            let mut moves = target::moves(&target, &positions, forward).ok()?;
            aim(&mut moves, &target, &positions, forward).ok()?;
            Some((moves.pop()?, forward))
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 20_000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        /// Whatever made the exact move, and not only `exact_move`.
        #[test]
        fn no_admitted_write_leaves_its_bounds(
            (approved, forward) in approved(),
            mut now in position(),
            stray in prop::option::of(prop::option::of(0_i64..12)),
        ) {
            now.log_start = now.log_start.max(approved.log_start);
            now.log_end = now.log_end.max(approved.log_end);
            let exact = match stray {
                Some(to) => now.move_to(&id(), to.map(Commit::at), Vec::new()),
                None => exact_move(&approved, &now),
            };
            if admit_move(&approved, &exact).is_ok() && exact.changes() {
                let (from, to) = (exact.old_offset(), exact.new_offset());
                prop_assert_eq!(to, approved.aim.map(|aim| aim.target));
                prop_assert!(!approved.changes() || to == approved.new_offset());
                prop_assert_eq!(from.is_some(), approved.from.is_some());
                // What limits were checked against is the worst case.
                prop_assert!(exact.most_skipped() <= approved.most_skipped());
                if approved.replayed() > Some(0) || forward != Forward::Allowed {
                    prop_assert!(exact.skipped().is_none_or(|skipped| skipped == 0));
                }
                if approved.skipped() > Some(0) {
                    prop_assert!(from < to);
                }
            }
        }

        #[test]
        fn consumers_that_only_go_on_stay_within_bounds(
            (approved, _) in approved(),
            further in 0_i64..9,
        ) {
            let now = Position {
                commit: approved.old_offset().map(|from| Commit::at(from + further)),
                log_start: approved.log_start,
                log_end: approved.log_end + further,
            };
            let exact = exact_move(&approved, &now);
            if is_from_below_the_log(&approved) && exact.old_offset() > approved.new_offset() {
                prop_assert_eq!(exact.new_offset(), approved.new_offset());
                prop_assert!(admit_move(&approved, &exact).is_err());
            } else {
                prop_assert_eq!(admit_move(&approved, &exact), Ok(()));
            }
            prop_assert!(further > 0 || exact.to == approved.to);
        }
    }
}
