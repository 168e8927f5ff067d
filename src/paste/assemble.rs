//! Sorts a paste's statements into groups, and each group's into successive samples.

use std::collections::{HashMap, HashSet};

use super::draft::Draft;
use super::statement::{Fact, GroupKey, Statement};
use super::{Paste, PastedGroup, line, series};
use crate::model::group::GroupState;
use crate::model::partition::TopicPartition;

const MAX_PROBLEMS: usize = 20;

#[derive(Default)]
pub(super) struct Assembly {
    /// In the paste's order. Each group's drafts have their number among all drafts.
    groups: Vec<(GroupKey, Vec<(usize, Draft)>)>,
    drafts: usize,
    places: HashMap<GroupKey, usize>,
    /// For each name, the first group that has it, and whether another cluster has it too.
    names: HashMap<Option<String>, (usize, bool)>,
    /// Each address, and the first one seen in a list with it.
    clusters: HashMap<String, String>,
    /// For each group and partition, the latest draft that has it.
    partitions: HashMap<(usize, TopicPartition), usize>,
    problems: Vec<String>,
}

impl Assembly {
    pub fn take(&mut self, statement: Statement) {
        let (key, fact) = match statement {
            Statement::Problem(problem) => return self.note(problem),
            Statement::About(key, fact) => (key, fact),
        };
        let place = self.place_of(key);
        let drafts = &mut self.groups[place].1;
        let is_over = |(number, draft): &(usize, Draft)| {
            draft.is_followed_by(&fact, |id| {
                self.partitions.get(&(place, id.clone())) == Some(number)
            })
        };
        if drafts.last().is_none_or(is_over) {
            self.drafts += 1;
            drafts.push((self.drafts, Draft::default()));
        }
        let Some((number, draft)) = drafts.last_mut() else {
            return;
        };
        if let Fact::Offsets(table) = &fact {
            self.partitions.extend(
                table
                    .partitions
                    .iter()
                    .map(|row| ((place, row.id.clone()), *number)),
            );
        }
        draft.add(fact);
    }

    /// Output that names no cluster goes with that of the same group, as long as only one cluster
    /// has it.
    fn place_of(&mut self, mut key: GroupKey) -> usize {
        key.cluster = key.cluster.map(|addresses| self.cluster_of(&addresses));
        let next = self.groups.len();
        let (first, is_shared) = self.names.entry(key.group.clone()).or_insert((next, false));
        if let Some((own, _)) = self.groups.get_mut(*first) {
            if own.cluster == key.cluster
                || !*is_shared && (own.cluster.is_none() || key.cluster.is_none())
            {
                own.cluster = own.cluster.take().or(key.cluster);
                return *first;
            }
            *is_shared = true;
            let place = *self.places.entry(key.clone()).or_insert(next);
            if place != next {
                return place;
            }
        }
        self.groups.push((key, Vec::with_capacity(1)));
        next
    }

    /// Lists of brokers that share an address are one cluster.
    fn cluster_of(&mut self, addresses: &str) -> String {
        let each = || addresses.split(',').filter(|address| !address.is_empty());
        let known = each()
            .find_map(|address| self.clusters.get(&address.to_lowercase()))
            .map(String::as_str);
        let name = known.or(each().next()).unwrap_or(addresses).to_owned();
        self.clusters
            .extend(each().map(|address| (address.to_lowercase(), name.clone())));
        name
    }

    fn note(&mut self, problem: String) {
        if self.problems.len() < MAX_PROBLEMS && !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
    }

    pub fn finish(mut self) -> Paste {
        self.partitions = HashMap::new();
        self.name_the_unnamed();
        let mut groups = Vec::with_capacity(self.groups.len());
        for (
            GroupKey {
                cluster,
                group: name,
            },
            drafts,
        ) in std::mem::take(&mut self.groups)
        {
            let mut drafts: Vec<Draft> = drafts.into_iter().map(|(_, draft)| draft).collect();
            let count = drafts.len();
            drafts.retain(|draft| draft.state != Some(GroupState::Dead) || draft.has_offsets());
            if drafts.len() < count {
                self.note(line::absent(
                    name.as_deref().unwrap_or_default(),
                    "does not exist",
                ));
            }
            let cluster = cluster.filter(|_| {
                self.names
                    .get(&name)
                    .is_some_and(|(_, is_shared)| *is_shared)
            });
            groups.extend((!drafts.is_empty()).then(|| PastedGroup {
                name,
                cluster,
                samples: series::samples(drafts),
            }));
        }
        Paste {
            groups,
            problems: self.problems,
        }
    }

    /// Older tools name the group only in a notice, which one run may have and the other not.
    fn name_the_unnamed(&mut self) {
        let [first, second] = self.groups.as_mut_slice() else {
            return;
        };
        let (named, unnamed) = if first.0.group.is_some() {
            (first, second)
        } else {
            (second, first)
        };
        let ids = |drafts: &[(usize, Draft)]| -> HashSet<TopicPartition> {
            drafts
                .iter()
                .flat_map(|(_, draft)| &draft.offsets.partitions)
                .map(|row| row.id.clone())
                .collect()
        };
        let is_elsewhere = named
            .0
            .cluster
            .as_ref()
            .zip(unnamed.0.cluster.as_ref())
            .is_some_and(|(a, b)| a != b);
        if named.0.group.is_none() || unnamed.0.group.is_some() || is_elsewhere {
            return;
        }
        let own = ids(&named.1[..1]);
        if own.is_empty() || own == ids(&unnamed.1[unnamed.1.len() - 1..]) {
            named.1.append(&mut unnamed.1);
            named.1.sort_by_key(|(number, _)| *number);
        }
    }
}
