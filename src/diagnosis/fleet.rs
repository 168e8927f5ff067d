//! Many groups at once: what their troubles have in common.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::model::evidence::Evidence;
use crate::model::finding::{Diagnosis, FindingKind};
use crate::model::words::{code, listed, number};

/// Fewer groups than this are a coincidence.
const MANY: usize = 2;
const MAX_CAUSES: usize = 5;

/// A sentence for each broker or topic that lies behind several groups' trouble.
pub fn shared_causes(groups: &[(&Evidence, Diagnosis)]) -> Vec<String> {
    let mut down = Tally::default();
    let mut leaders = Tally::default();
    let mut topics = Tally::default();
    let mut readers: BTreeMap<&str, usize> = BTreeMap::new();
    for (evidence, diagnosis) in groups {
        let Some(sample) = evidence.latest() else {
            continue;
        };
        let group = evidence.group.as_str();
        for topic in sample.partitions.chunk_by(|a, b| a.id.topic == b.id.topic) {
            *readers.entry(&topic[0].id.topic).or_default() += 1;
        }
        sample
            .brokers_down
            .iter()
            .for_each(|&broker| down.add(broker, group));
        // A group that nobody runs says nothing about its topic or its brokers.
        let is_own_fault = matches!(
            diagnosis.verdict,
            FindingKind::NoConsumers | FindingKind::NeverCommitted
        );
        if !diagnosis.verdict.is_trouble() || is_own_fault || !sample.brokers_down.is_empty() {
            continue;
        }
        let hit = diagnosis
            .findings
            .iter()
            .take(1)
            .flat_map(|finding| &finding.partitions);
        hit.clone()
            .for_each(|id| topics.add(id.topic.as_str(), group));
        let hit_leaders: BTreeSet<_> = hit.filter_map(|id| sample.partition(id)?.leader).collect();
        let has_other_leaders = sample
            .partitions
            .iter()
            .filter_map(|row| row.leader)
            .any(|id| !hit_leaders.contains(&id));
        if let (1, true, Some(&leader)) =
            (hit_leaders.len(), has_other_leaders, hit_leaders.first())
        {
            leaders.add(leader, group);
        }
    }

    let down = down.shared().map(|(broker, count, names)| {
        format!("Broker {broker} is down, which hits {count} groups: {names}.")
    });
    let troubled = groups
        .iter()
        .filter(|(_, diagnosis)| diagnosis.verdict.is_trouble())
        .count();
    let leaders = leaders
        .shared()
        .filter(|&(_, count, _)| count > MANY && count * 2 > troubled)
        .map(|(broker, count, names)| {
            format!(
                "In {} groups only partitions led by broker {broker} are in trouble, so look at \
                 that broker: {names}.",
                number(count)
            )
        });
    let topics = topics
        .shared()
        .filter(|&(topic, count, _)| count * 2 > readers.get(topic).copied().unwrap_or(0));
    let topics = topics.map(|(topic, count, names)| {
        format!(
            "{} groups are in trouble on topic {}, so look at it and its producers: {names}.",
            number(count),
            code(topic)
        )
    });
    down.chain(leaders).chain(topics).take(MAX_CAUSES).collect()
}

/// The groups under each suspect.
#[derive(Default)]
struct Tally<'a, K>(BTreeMap<K, BTreeSet<&'a str>>);

impl<'a, K: Ord> Tally<'a, K> {
    fn add(&mut self, suspect: K, group: &'a str) {
        self.0.entry(suspect).or_default().insert(group);
    }

    /// Each suspect with many groups, how many they are and their names; the one with the most
    /// comes first.
    fn shared(self) -> impl Iterator<Item = (K, usize, String)> {
        let mut shared: Vec<_> = self
            .0
            .into_iter()
            .filter(|(_, groups)| groups.len() >= MANY)
            .collect();
        shared.sort_by_key(|(_, groups)| Reverse(groups.len()));
        shared
            .into_iter()
            .map(|(suspect, groups)| (suspect, groups.len(), listed(groups.into_iter().map(code))))
    }
}
