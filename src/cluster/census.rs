//! A list of every group, and whether it can be trusted to be whole.
//!
//! A broker lists the groups that it has loaded, and says nothing of those that it is taking over or has just given up.
//! So each part of the offsets topic must be served by its leader both before the list is made and after.

use std::collections::BTreeSet;
use std::time::Duration;

use super::deadline::Deadline;
use super::{Reader, only};
use crate::model::group::OFFSETS_TOPIC;
use crate::model::reading::{FaultKind, Reading};

const PATIENCE: Duration = Duration::from_secs(3);
const PAUSE: Duration = Duration::from_millis(100);

pub struct Census<T> {
    pub listed: T,
    /// A sentence on why groups may be missing.
    pub gap: Option<String>,
}

/// `list` is given the coordinators. The caller knows that the `silent` brokers' groups are missing.
pub fn take<T>(reader: &dyn Reader, silent: &[i32], within: Duration, list: impl Fn(BTreeSet<i32>) -> T) -> Census<T> {
    let patience = Deadline::after(PATIENCE.min(within / 2));
    loop {
        let leaders = leaders(reader, patience.allowed);
        let is_offline = leaders.iter().flatten().any(Option::is_none);
        let asked: Vec<_> = leaders.iter().flatten().map(|it| it.filter(|broker| !silent.contains(broker))).collect();
        let served = || reader.admin_reader().groups_are_served(&asked, patience.allowed);
        let before = leaders.and_then(|_| served());
        if before.is_err() && !patience.passed() {
            std::thread::sleep(PAUSE);
            continue;
        }
        let listed = list(asked.iter().flatten().copied().collect());
        if is_offline {
            let gap = format!(
                "Part of `{OFFSETS_TOPIC}` is offline. The groups kept there cannot commit, and are missing here."
            );
            return Census { listed, gap: Some(gap) };
        }
        let doubt = before.and_then(|()| served()).err();
        if doubt.is_none() || patience.passed() {
            return Census { listed, gap: doubt.map(|fault| format!("Some groups may be missing here: {fault}.")) };
        }
    }
}

/// By partition. None are known where the ACLs hide the topic, or before the first group creates it.
fn leaders(reader: &dyn Reader, within: Duration) -> Reading<Vec<Option<i32>>> {
    match only(reader.topics(&[OFFSETS_TOPIC.into()], within)) {
        Ok(topic) => Ok(topic.partitions.iter().map(|partition| partition.leader).collect()),
        Err(fault) if matches!(fault.kind, FaultKind::Denied | FaultKind::NotFound) => Ok(Vec::new()),
        Err(fault) => Err(fault),
    }
}
