//! Plans more partitions, and says what that does to keys.

use std::collections::BTreeMap;

use super::keys;
use crate::changes::Draft;
use crate::changes::checks::{refuse_internal, validate};
use crate::cluster::admin::AdminRequest;
use crate::cluster::{Budget, OffsetQuery, RecordRange};
use crate::context::{Context, Halt};
use crate::evidence::topics::{log_bounds, partition_ids, read_topic, topic_ids};
use crate::model::action::{AdminAction, NewPartitions};
use crate::model::topic::TopicInfo;
use crate::model::words::{code, counted};

/// Over all the partitions that are sampled.
const SAMPLE: Budget = Budget {
    records: 2000,
    bytes: 16 << 20,
};

const MAX_SAMPLED_PARTITIONS: usize = 100;

const BACKLOG: &str = "The backlog stays where it is: only new records reach the new partitions.";

const NEW_READERS: &str = "Consumers with `auto.offset.reset=latest` can miss the first records \
                           of a new partition. Topics that a stream joins with this one need the \
                           same count.";

pub fn plan(cx: &mut Context, name: &str, to: i32) -> Result<Draft, Halt> {
    let topic = read_topic(cx, name)?;
    refuse_internal(&topic)?;
    let from = topic.partitions.len() as i32;
    if to < from {
        return Err(Halt::BadInput(format!(
            "{} has {}, and Kafka cannot remove any; `partitions` is the new total",
            code(name),
            counted(from, "partition")
        )));
    }
    let mut warnings = Vec::new();
    if to > from {
        validate(
            cx,
            &AdminRequest::AddPartitions {
                topic: name.to_owned(),
                total: to,
            },
        )?;
        let movement = match sample_keys(cx, &topic) {
            Ok(sampled) => keys::movement(&sampled, from, to),
            Err(Halt::Failed(cause)) => {
                format!("Most keys will move. They could not be sampled: {cause}.")
            }
            Err(halt) => return Err(halt),
        };
        warnings = vec![movement, BACKLOG.into(), NEW_READERS.into()];
    }
    let growth = NewPartitions {
        topic: name.to_owned(),
        topic_ids: topic_ids(&[topic]),
        from,
        to,
    };
    let draft = Draft::admin(cx, name, [AdminAction::AddPartitions(growth)])?;
    Ok(Draft { warnings, ..draft })
}

/// The latest keys, each with its partition.
fn sample_keys(cx: &mut Context, topic: &TopicInfo) -> Result<BTreeMap<Vec<u8>, i32>, Halt> {
    let (starts, ends) = (
        log_bounds(cx, topic, OffsetQuery::Start)?,
        log_bounds(cx, topic, OffsetQuery::End)?,
    );
    let filled = partition_ids(topic)
        .zip(starts.into_iter().zip(ends))
        .filter(|(_, (start, end))| start < end);
    let filled: Vec<_> = filled.take(MAX_SAMPLED_PARTITIONS).collect();
    let shares = filled.len().max(1);
    let budget = Budget {
        records: SAMPLE.records / shares,
        bytes: SAMPLE.bytes / shares,
    };
    let ranges = filled
        .into_iter()
        .map(|(partition, (start, until))| RecordRange {
            partition,
            from: start.max(until - budget.records as i64),
            until,
            committed_only: false,
            budget,
        });
    let ranges: Vec<RecordRange> = ranges.collect();
    let mut keys = BTreeMap::new();
    for (range, fetched) in ranges
        .iter()
        .zip(cx.reader()?.records(&ranges, cx.within()?))
    {
        keys.extend(
            fetched?
                .records
                .into_iter()
                .filter_map(|record| Some((record.key?, range.partition.partition))),
        );
    }
    Ok(keys)
}
