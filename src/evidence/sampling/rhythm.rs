//! Tells a job's commits from a person's.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::time::Duration;

use super::activity::LoggedCommit;
use crate::model::time::{Timestamp, between};

/// Commits this close to the first of a round belong to it.
const ONE_ROUND: Duration = Duration::from_millis(500);
const GAPS_JUDGED: usize = 9;
/// This many equal gaps in a row are a timer's.
const REGULAR_GAPS: usize = 4;

#[derive(Debug, PartialEq, Eq)]
pub struct Rhythm {
    pub rounds: usize,
    pub last: Timestamp,
    /// The median of the latest gaps between rounds.
    pub gap: Duration,
}

impl Rhythm {
    /// Of commits that advance again and again, or that come like clockwork, as a job's do while it
    /// has no input.
    pub fn of(commits: &[LoggedCommit]) -> Option<Self> {
        let beats = rounds(commits, Ordering::is_ge);
        let latest = gaps(&beats, REGULAR_GAPS);
        let is_regular =
            latest.len() == REGULAR_GAPS && latest[REGULAR_GAPS - 1] <= latest[0].mul_f32(1.1);
        let rounds = if is_regular {
            beats
        } else {
            rounds(commits, Ordering::is_gt)
        };
        let gaps = gaps(&rounds, GAPS_JUDGED);
        Some(Self {
            rounds: rounds.len(),
            last: *rounds.last()?,
            gap: gaps[gaps.len().checked_sub(1)? / 2],
        })
    }
}

/// When each round began. A commit `counts` by how it compares with the one before it on its
/// partition.
fn rounds(commits: &[LoggedCommit], counts: fn(Ordering) -> bool) -> Vec<Timestamp> {
    let (mut offsets, mut rounds) = (BTreeMap::new(), Vec::new());
    for commit in commits {
        let earlier = offsets.insert(&commit.id, commit.offset);
        let is_new = rounds
            .last()
            .is_none_or(|&began| between(began, commit.at) > ONE_ROUND);
        if is_new && earlier.is_none_or(|earlier| counts(commit.offset.cmp(&earlier))) {
            rounds.push(commit.at);
        }
    }
    rounds
}

/// The latest `count`, the shortest first.
fn gaps(rounds: &[Timestamp], count: usize) -> Vec<Duration> {
    let mut gaps: Vec<Duration> = rounds
        .windows(2)
        .rev()
        .take(count)
        .map(|pair| between(pair[0], pair[1]))
        .collect();
    gaps.sort_unstable();
    gaps
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::partition::TopicPartition;

    /// Each commit is its second and its offset.
    fn gap(commits: &[(i64, i64)]) -> Option<u64> {
        let commit = |&(second, offset): &(i64, i64)| LoggedCommit {
            at: Timestamp::from_timestamp(second, 0).unwrap(),
            id: TopicPartition::new("orders", 0),
            offset,
        };
        Rhythm::of(&commits.iter().map(commit).collect::<Vec<_>>())
            .map(|rhythm| rhythm.gap.as_secs())
    }

    #[test]
    fn a_job_advances_or_keeps_time() {
        assert_eq!(gap(&[(0, 5), (60, 9), (125, 14), (600, 20)]), Some(65));
        assert_eq!(
            gap(&[(0, 5), (60, 5), (121, 5), (180, 5), (240, 5)]),
            Some(60)
        );
    }

    #[test]
    fn a_person_commits_once_rewinds_or_tries_again() {
        for commits in [
            &[(0, 5)][..],
            &[(0, 9), (30, 5), (60, 2)],
            &[(0, 5), (20, 5), (90, 5), (100, 5), (400, 5)],
        ] {
            assert_eq!(gap(commits), None, "{commits:?}");
        }
    }
}
