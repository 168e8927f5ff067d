//! Plans copies of records in a dead-letter topic.

use std::collections::BTreeSet;

use crate::cluster::{Budget, OffsetQuery, only};
use crate::context::{Context, Halt};
use crate::evidence::positions::{GroupNow, locate};
use crate::evidence::records::range::fetch_all;
use crate::evidence::topics::{read_topics, topic_ids};
use crate::model::action::{CopiedRecord, CopyAction};
use crate::model::partition::TopicPartition;
use crate::model::reading::FaultKind;
use crate::model::record::Record;
use crate::model::words::code;

/// The most that may lie between the commit and the culprit.
pub const COPY_BUDGET: Budget = Budget {
    records: 100_000,
    bytes: 256 << 20,
};

pub fn plan_copy(
    cx: &mut Context,
    group: &str,
    source: &TopicPartition,
    dlq: &str,
    records: &[Record],
) -> Result<CopyAction, Halt> {
    if dlq == source.topic {
        return Err(Halt::BadInput(
            "the dead-letter topic must be another topic than the one that is stuck".into(),
        ));
    }
    let reader = cx.reader()?;
    if only(reader.topics(&[dlq.to_owned()], cx.within()?))
        .is_err_and(|fault| fault.kind == FaultKind::NotFound)
    {
        return Err(Halt::Failed(format!(
            "there is no topic {} for the dead letters; `lagbook run create-topic` makes one",
            code(dlq)
        )));
    }
    let offsets = records
        .first()
        .zip(records.last())
        .map_or(0..0, |(first, last)| first.offset..last.offset + 1);
    let stable = only(reader.offsets(&[(source.clone(), OffsetQuery::StableEnd)], cx.within()?))?;
    if stable.is_none_or(|stable| stable.offset < offsets.end) {
        return Err(Halt::Refused(format!(
            "an open transaction covers these records of {}; wait for it to end",
            code(source)
        )));
    }
    let committed = fetch_all(
        reader,
        source,
        offsets.clone(),
        true,
        COPY_BUDGET,
        cx.within()?,
    )?;
    let committed: BTreeSet<i64> = committed.iter().map(|record| record.offset).collect();

    let topics = read_topics(cx, &[source.topic.clone(), dlq.to_owned()])?;
    let partitions = topics
        .last()
        .map_or(1, |topic| topic.partitions.len().max(1));
    // One partition keeps the copies in order.
    let destination = TopicPartition::new(dlq, source.partition % partitions as i32);
    let (_, position) = locate(cx, &GroupNow::default(), &destination)?;
    let salt = cx.salt()?;
    let records = records.iter().map(|record| CopiedRecord {
        offset: record.offset,
        sha256: record.sha256(&salt),
        culprit: record.offset + 1 == offsets.end,
        aborted: !committed.contains(&record.offset),
    });
    Ok(CopyAction {
        group: group.to_owned(),
        source: source.clone(),
        destination,
        topic_ids: topic_ids(&topics),
        destination_end: position.log_end,
        records: records.collect(),
    })
}
