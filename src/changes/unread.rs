//! What deleting a topic's records would take from its readers.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::cluster::{Budget, RecordRange};
use crate::context::{Context, Halt};
use crate::evidence::group_scan;
use crate::evidence::readers::Groups;
use crate::model::group::GroupKind;
use crate::model::partition::TopicPartition;
use crate::model::words::{code, counted, listed};

/// A stretch this short may hold nothing but transaction markers.
const LONGEST_PROBE: i64 = 8;
const MAX_PROBES: usize = 2000;

#[derive(Default)]
pub struct Unread {
    /// The most that would be deleted.
    pub records: i64,
    /// The most of them that each group has not read, where that is any.
    pub by_group: BTreeMap<String, i64>,
    /// A clause for each reason why others may not have read them.
    pub doubts: Vec<String>,
}

impl Unread {
    /// A clause for each reader that has not read them all, or may not have.
    pub fn losses(&self) -> Vec<String> {
        let behind = self.by_group.iter().map(|(group, unread)| {
            format!("{} has {} unread", code(group), counted(*unread, "record"))
        });
        behind.chain(self.doubts.iter().cloned()).collect()
    }
}

/// Where a group goes on in a log. With no commit it has read nothing, and a commit beyond the end
/// belongs to records that are gone.
pub fn position(commit: Option<&i64>, log: &Range<i64>) -> i64 {
    let commit = commit.filter(|&&at| at <= log.end);
    commit.map_or(log.start, |&at| at.max(log.start))
}

/// By partition, the `logs` would be deleted up to the `cuts`.
pub fn find(
    cx: &mut Context,
    topic: &str,
    logs: &[Range<i64>],
    cuts: &[i64],
    groups: &Groups,
) -> Result<Unread, Halt> {
    let positions = |commits: &BTreeMap<TopicPartition, i64>| -> Vec<(i32, Range<i64>)> {
        let rows = (0..).zip(logs).zip(cuts).map(|((partition, log), &cut)| {
            let commit = commits.get(&TopicPartition::new(topic, partition));
            (partition, position(commit, log)..cut)
        });
        rows.collect()
    };
    let whole = positions(&BTreeMap::new());
    let readers: Vec<_> = groups
        .reading(topic)
        .map(|group| (&group.name, positions(&group.commits)))
        .collect();
    let empty = only_markers(
        cx,
        topic,
        whole
            .iter()
            .chain(readers.iter().flat_map(|(_, stretches)| stretches)),
    )?;
    let count = |stretches: &[(i32, Range<i64>)]| {
        let filled = stretches
            .iter()
            .filter(|(partition, stretch)| !empty.contains(&(*partition, stretch.start)));
        filled
            .map(|(_, stretch)| (stretch.end - stretch.start).max(0))
            .fold(0, i64::saturating_add)
    };
    let records = count(&whole);
    if records == 0 {
        return Ok(Unread::default());
    }
    let by_group = readers
        .iter()
        .map(|(group, stretches)| (group.to_string(), count(stretches)))
        .filter(|(_, unread)| *unread > 0)
        .collect();
    let mut doubts = Vec::new();
    doubts.extend(groups.gaps.first().map(|gap| {
        format!(
            "not every group could be read ({})",
            gap.trim_end_matches('.')
        )
    }));
    doubts.extend(
        readers
            .is_empty()
            .then(|| "no group is known to have read them".into()),
    );
    let shares = groups.groups.iter().filter(|it| {
        it.info
            .as_ref()
            .is_some_and(|it| it.kind == GroupKind::Share)
    });
    let shares: Vec<String> = shares.map(|group| code(&group.name)).collect();
    if !shares.is_empty() {
        doubts.push(format!(
            "lagbook does not count what share groups have left to read ({})",
            listed(shares)
        ));
    }
    doubts.extend(group_scan::why_hidden(cx.reader()?, cx.within()?));
    Ok(Unread {
        records,
        by_group,
        doubts,
    })
}

/// The partition and start of each stretch that was read, and holds no record.
fn only_markers<'a>(
    cx: &mut Context,
    topic: &str,
    stretches: impl Iterator<Item = &'a (i32, Range<i64>)>,
) -> Result<BTreeSet<(i32, i64)>, Halt> {
    let short = stretches
        .filter(|(_, stretch)| (1..=LONGEST_PROBE).contains(&(stretch.end - stretch.start)));
    let short: BTreeSet<_> = short
        .map(|(partition, stretch)| (*partition, stretch.start, stretch.end))
        .collect();
    let probe = |(partition, from, until)| RecordRange {
        partition: TopicPartition::new(topic, partition),
        from,
        until,
        committed_only: false,
        budget: Budget {
            records: 1,
            bytes: 1,
        },
    };
    let ranges: Vec<RecordRange> = short.into_iter().take(MAX_PROBES).map(probe).collect();
    let answers = ranges
        .iter()
        .zip(cx.reader()?.records(&ranges, cx.within()?));
    let empty = answers.filter(|(_, answer)| {
        answer
            .as_ref()
            .is_ok_and(|it| it.complete && it.records.is_empty())
    });
    Ok(empty
        .map(|(range, _)| (range.partition.partition, range.from))
        .collect())
}
