//! A sample as runbooks and `--format json` see it.

use schemars::JsonSchema;
use serde::Serialize;

use super::Sample;
use crate::model::bulk::Bulk;
use crate::model::group::{GroupKind, GroupState, Member};

/// The output of the `describe` step. Whatever is unknown is null.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Description {
    /// Its name.
    pub group: String,
    /// As Kafka spells it.
    pub state: GroupState,
    /// Its protocol.
    pub kind: GroupKind,
    pub members: Option<Bulk<Member>>,
    /// Over the partitions that have a commit. Unknown if any could not be read.
    pub total_lag: Option<i64>,
    /// Over the partitions whose lag is known, so a lower bound.
    pub known_lag: Option<i64>,
    /// How many have no known lag.
    pub unknown_partitions: usize,
    pub partitions: Bulk<Row>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Row {
    topic: String,
    partition: i32,
    committed: Option<i64>,
    log_start: Option<i64>,
    log_end: Option<i64>,
    lag: Option<i64>,
    member: Option<String>,
}

impl Description {
    pub fn of(group: &str, sample: &Sample) -> serde_json::Result<Self> {
        let count = sample.partitions.len();
        let rows = sample.partitions.iter().map(|row| Row {
            topic: row.id.topic.clone(),
            partition: row.id.partition,
            committed: row.committed.offset(),
            log_start: row.log_start,
            log_end: row.log_end,
            lag: row.lag(),
            member: row.member.clone(),
        });
        Ok(Self {
            group: group.to_owned(),
            state: sample.state,
            kind: sample.kind,
            members: sample
                .members
                .as_ref()
                .map(|members| Bulk::of(members, count))
                .transpose()?,
            total_lag: sample.exact_lag(),
            known_lag: sample.total_lag(),
            unknown_partitions: sample.unknown_partitions(),
            partitions: Bulk::of(rows, count)?,
        })
    }
}
