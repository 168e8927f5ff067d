//! What a group had committed at a time.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::time::Duration;

use super::offsets_log::{OffsetsLog, Scan};
use super::offsets_record::{self, OffsetsRecord};
use crate::cluster::deadline::Deadline;
use crate::cluster::{Reader, only};
use crate::model::partition::TopicPartition;
use crate::model::reading::Reading;
use crate::model::time::{Timestamp, after};

/// The last commit at or before `at`, for the partitions where the log still holds it.
///
/// Compaction removes a partition's older commits before its newer ones, so a commit that is found
/// is the right one, and a partition whose commit of that time is gone is left out.
pub fn committed_at(
    reader: &dyn Reader,
    group: &str,
    at: Timestamp,
    within: Duration,
) -> Reading<BTreeMap<TopicPartition, i64>> {
    let deadline = Deadline::after(within);
    let log = OffsetsLog::open(reader, deadline)?;
    let mut missing = only(reader.commits(&[group.to_owned()], deadline.half()))?;
    let mut found = BTreeMap::new();
    let scan = Scan {
        from: None,
        before: Some(after(at, Duration::from_millis(1))),
        settled_only: true,
        patience: within / 2,
    };
    only(log.scan(
        &[log.partition_of(group)],
        &scan,
        deadline,
        |record, time| {
            let own = Some(record)
                .filter(|record| time <= at && offsets_record::group_of(record) == Some(group));
            if let Some(OffsetsRecord::Commit {
                topic,
                partition,
                offset,
            }) = own.and_then(offsets_record::decode)
            {
                let id = TopicPartition::new(topic, partition);
                if missing.remove(&id).is_some() {
                    found.extend(offset.map(|offset| (id, offset)));
                }
            }
            if missing.is_empty() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        },
    ))?;
    Ok(found)
}
