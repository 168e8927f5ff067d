//! A list of every group, and whether it can be trusted to be whole.
//!
//! A broker lists the groups that it has loaded, and says nothing of those that it is taking over
//! or has just given up. So each part of the offsets topic must be served by its leader both before
//! the list is made and after.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::cluster::deadline::Deadline;
use crate::cluster::{ROLE_HIDES_GROUPS, Reader, only};
use crate::host::threads::together;
use crate::model::group::{GroupKind, GroupListing, OFFSETS_TOPIC};
use crate::model::reading::{FaultKind, Reading};

const PATIENCE: Duration = Duration::from_secs(3);
const PAUSE: Duration = Duration::from_millis(100);

pub struct GroupScan<T> {
    pub listed: T,
    /// A sentence on why groups may be missing.
    pub gap: Option<String>,
}

/// `list` is given the coordinators. The caller knows that the `silent` brokers' groups are
/// missing.
pub fn take<T>(
    reader: &dyn Reader,
    silent: &[i32],
    within: Duration,
    list: impl Fn(BTreeSet<i32>) -> T,
) -> GroupScan<T> {
    let patience = Deadline::after(PATIENCE.min(within / 2));
    loop {
        let leaders = leaders(reader, patience.allowed);
        let is_offline = leaders.iter().flatten().any(Option::is_none);
        let asked: Vec<_> = leaders
            .iter()
            .flatten()
            .map(|it| it.filter(|broker| !silent.contains(broker)))
            .collect();
        let served = || {
            reader
                .admin_reader()
                .groups_are_served(&asked, patience.allowed)
        };
        let before = leaders.and_then(|_| served());
        if before.is_err() && !patience.passed() {
            std::thread::sleep(PAUSE);
            continue;
        }
        let listed = list(asked.iter().flatten().copied().collect());
        if is_offline {
            let gap = format!(
                "Part of `{OFFSETS_TOPIC}` is offline. The groups kept there cannot commit, and \
                 are missing here."
            );
            return GroupScan {
                listed,
                gap: Some(gap),
            };
        }
        let doubt = before.and_then(|()| served()).err();
        if doubt.is_none() || patience.passed() {
            return GroupScan {
                listed,
                gap: doubt.map(|fault| format!("Some groups may be missing here: {fault}.")),
            };
        }
    }
}

/// The groups of every broker that answers, and a sentence for each reason why others may be
/// missing.
pub fn reachable_groups(
    reader: &dyn Reader,
    within: Duration,
) -> Reading<(Vec<GroupListing>, Vec<String>)> {
    let list = |coordinators| match reader.list_groups(within / 2) {
        Ok(groups) => Ok((groups, Vec::new())),
        Err(fault) => list_by_broker(reader, coordinators, within / 2).ok_or(fault),
    };
    let (hidden, group_scan) = together(
        || hidden_groups(reader, within),
        || take(reader, &[], within, list),
    );
    let (groups, mut gaps) = group_scan.listed?;
    gaps.extend(group_scan.gap.into_iter().chain(hidden));
    Ok((groups, gaps))
}

/// `None` when no broker gives a list.
fn list_by_broker(
    reader: &dyn Reader,
    mut brokers: BTreeSet<i32>,
    within: Duration,
) -> Option<(Vec<GroupListing>, Vec<String>)> {
    brokers.extend(
        reader
            .cluster(within)
            .ok()?
            .brokers
            .iter()
            .map(|broker| broker.id),
    );
    let brokers = Vec::from_iter(brokers);
    let (mut names, mut gaps) = (BTreeSet::new(), Vec::new());
    for (broker, listing) in brokers
        .iter()
        .zip(reader.admin_reader().groups_on(&brokers, within))
    {
        match listing {
            Ok(listing) => names.extend(listing),
            Err(fault) => gaps.push(format!(
                "The groups on broker {broker} could not be listed: {fault}."
            )),
        }
    }
    let groups = names.into_iter().map(|group| GroupListing {
        group,
        kind: GroupKind::Unknown,
    });
    (gaps.len() < brokers.len()).then(|| (groups.collect(), gaps))
}

/// Why the list of groups may not be whole, as a clause.
pub fn why_hidden(reader: &dyn Reader, within: Duration) -> Option<String> {
    Some(match reader.admin_reader().lists_every_group(within) {
        Ok(true) => return None,
        Ok(false) => {
            "ACLs may hide groups, since listing them all takes DESCRIBE on the cluster".into()
        }
        Err(fault) if fault.detail == ROLE_HIDES_GROUPS => fault.detail,
        Err(fault) => format!("ACLs may hide groups, and that could not be checked: {fault}"),
    })
}

/// The same as a sentence.
pub fn hidden_groups(reader: &dyn Reader, within: Duration) -> Option<String> {
    why_hidden(reader, within).map(|why| format!("Groups may be missing: {why}."))
}

/// By partition. None are known where the ACLs hide the topic, or before the first group creates
/// it.
fn leaders(reader: &dyn Reader, within: Duration) -> Reading<Vec<Option<i32>>> {
    match only(reader.topics(&[OFFSETS_TOPIC.into()], within)) {
        Ok(topic) => Ok(topic
            .partitions
            .iter()
            .map(|partition| partition.leader)
            .collect()),
        Err(fault) if matches!(fault.kind, FaultKind::Denied | FaultKind::NotFound) => {
            Ok(Vec::new())
        }
        Err(fault) => Err(fault),
    }
}
