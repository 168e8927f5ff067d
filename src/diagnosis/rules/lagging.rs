//! Shares out the partitions that move and are behind, so that each has one cause.

use std::collections::BTreeSet;

use super::{hot_partition, slow_member};
use crate::diagnosis::facts::{Facts, PartitionFacts, Status, Surge, by_owner, flow};
use crate::model::finding::Trend;

#[derive(Default)]
pub struct Lagging<'f, 'a> {
    pub hot: Vec<&'f PartitionFacts<'a>>,
    /// Losing or holding ground, on a few members whose peers keep up.
    pub on_slow_members: Vec<&'f PartitionFacts<'a>>,
    /// Losing or holding ground across the group.
    pub widespread: Vec<&'f PartitionFacts<'a>>,
    pub surge: Option<Surge>,
    pub recovering: Vec<&'f PartitionFacts<'a>>,
}

impl<'f, 'a> Lagging<'f, 'a> {
    pub fn of(facts: &'f Facts<'a>) -> Self {
        // Restarts stop and start the reading, so its pace says nothing of the consumers' capacity.
        if facts.members.churn().is_some() {
            return Self::default();
        }
        let hot = hot_partition::hot(facts);
        // A hot partition drags down the rest of its owner's partitions.
        let dragged: BTreeSet<_> = hot.iter().map(|part| &part.row.member).collect();
        let rest = facts
            .matching(|part| part.status == Status::Behind && !dragged.contains(&part.row.member));
        let overall = flow(&rest).trend();
        let (mut losing, mut recovering) = (Vec::new(), Vec::new());
        for parts in by_owner(rest).into_values() {
            match (flow(&parts).trend(), overall) {
                (Trend::Shrinking, _) => recovering.extend(parts),
                // One member's readings are noisier than the group's.
                (Trend::Flat, Trend::Shrinking) if flow(&parts).growth < 0.0 => {
                    recovering.extend(parts)
                }
                (Trend::Growing | Trend::Flat, _) | (Trend::Unknown, Trend::Growing) => {
                    losing.extend(parts)
                }
                (Trend::Unknown, _) => {}
            }
        }
        for parts in [&mut losing, &mut recovering] {
            parts.sort_by_key(|part| std::cmp::Reverse(part.lag()));
        }

        let mut lagging = Self {
            hot,
            recovering,
            surge: facts.surge(&losing),
            ..Self::default()
        };
        if lagging.surge.is_some() || !slow_member::are_few(facts, &losing) {
            lagging.widespread = losing;
        } else if slow_member::kept_their_owners(facts, &losing) {
            lagging.on_slow_members = losing;
        }
        lagging
    }
}
