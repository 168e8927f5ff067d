//! Who came and went, from a group's membership records.

use std::collections::{BTreeMap, BTreeSet};

use super::offsets_record::Membership;
use crate::model::evidence::{Change, LoggedMember, MemberChange, Stay};
use crate::model::time::Timestamp;

/// Each list has the oldest first.
#[derive(Default)]
pub struct Roll {
    pub changes: Vec<MemberChange>,
    pub stays: Vec<Stay>,
    pub headcounts: Vec<(Timestamp, usize)>,
    /// By member id, its place in `stays`.
    present: BTreeMap<String, usize>,
}

impl Roll {
    /// Whoever is in the first record counts as having joined.
    pub fn of(records: impl Iterator<Item = (Timestamp, Membership)>) -> Self {
        let mut roll = Self::default();
        for (at, record) in records {
            match record {
                Membership::Generation(None) => {
                    roll.note(at, Change::Rebalanced);
                    continue;
                }
                Membership::Generation(Some(members)) => roll.replace(at, members),
                Membership::Present(member) if roll.present.contains_key(&member.id) => {}
                Membership::Present(member) => {
                    roll.note(at, Change::Joined);
                    roll.join(at, member);
                }
                Membership::Earlier(members) => {
                    members.into_iter().for_each(|it| roll.join(at, it))
                }
                Membership::Gone(id) => {
                    roll.note(at, Change::Left);
                    roll.leave(at, &id);
                }
            }
            roll.count(at, roll.present.len());
        }
        roll
    }

    /// From readings of the members' ids. Whoever is in the first may have joined long before.
    pub fn of_ids<'a>(readings: impl Iterator<Item = (Timestamp, BTreeSet<&'a String>)>) -> Self {
        let mut roll = Self::default();
        for (at, ids) in readings {
            let members = ids.iter().map(|&id| LoggedMember {
                id: id.clone(),
                ..LoggedMember::default()
            });
            if roll.headcounts.is_empty() {
                members.for_each(|member| roll.join(at, member));
            } else if !roll.present.keys().eq(ids.iter().copied()) {
                roll.replace(at, members.collect());
            }
            roll.count(at, ids.len());
        }
        roll
    }

    /// From readings of the number of members alone.
    pub fn of_counts(counts: impl Iterator<Item = (Timestamp, usize)>) -> Self {
        let mut roll = Self::default();
        for (at, count) in counts {
            match roll.headcounts.last() {
                Some(&(_, before)) if before < count => roll.note(at, Change::Joined),
                Some(&(_, before)) if before > count => roll.note(at, Change::Left),
                _ => {}
            }
            roll.count(at, count);
        }
        roll
    }

    fn replace(&mut self, at: Timestamp, members: Vec<LoggedMember>) {
        let before: BTreeSet<_> = self.present.keys().cloned().collect();
        let now: BTreeSet<_> = members.iter().map(|member| member.id.clone()).collect();
        match MemberChange::between(&before, &now, at) {
            changes if !changes.is_empty() => self.changes.extend(changes),
            _ if !now.is_empty() => self.note(at, Change::Rebalanced),
            _ if self.headcounts.is_empty() => self.note(at, Change::Left),
            _ => {}
        }
        before.difference(&now).for_each(|id| self.leave(at, id));
        for member in members {
            if !before.contains(&member.id) {
                self.join(at, member);
            }
        }
    }

    fn note(&mut self, at: Timestamp, change: Change) {
        self.changes.push(MemberChange { at, change });
    }

    fn join(&mut self, joined: Timestamp, member: LoggedMember) {
        self.present.insert(member.id.clone(), self.stays.len());
        self.stays.push(Stay {
            joined,
            left: None,
            member,
        });
    }

    fn leave(&mut self, at: Timestamp, id: &str) {
        if let Some(place) = self.present.remove(id) {
            self.stays[place].left = Some(at);
        }
    }

    fn count(&mut self, at: Timestamp, count: usize) {
        if self.headcounts.last().is_none_or(|last| last.1 != count) {
            self.headcounts.push((at, count));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_new_member_id_is_a_join() {
        let member = |id: &&str| LoggedMember {
            id: id.to_string(),
            ..LoggedMember::default()
        };
        let generation =
            |ids: &[&str]| Membership::Generation(Some(ids.iter().map(member).collect()));
        let records = [
            generation(&["a"]),
            generation(&["a"]),
            generation(&["b"]),
            generation(&[]),
            generation(&[]),
            Membership::Present(member(&"k")),
            Membership::Present(member(&"k")),
            Membership::Gone("k".into()),
        ];
        let second = |second| Timestamp::from_timestamp(second, 0).unwrap();
        let roll = Roll::of((0..).map(second).zip(records));
        let kinds: Vec<_> = roll.changes.iter().map(|change| change.change).collect();
        use Change::{Joined, Left, Rebalanced};
        assert_eq!(
            kinds,
            [Joined, Rebalanced, Left, Joined, Left, Joined, Left]
        );
        let stays: Vec<_> = roll.stays.iter().map(|it| (it.joined, it.left)).collect();
        let expected = [(0, 2), (2, 3), (5, 7)];
        assert_eq!(stays, expected.map(|(a, b)| (second(a), Some(second(b)))));
    }
}
