//! A sample as runbooks and `--format json` see it.

use serde::Serialize;

use super::Sample;
use crate::model::group::{GroupKind, GroupState, Member};

/// The output of the `describe` step. Whatever is unknown is null.
#[derive(Debug, Serialize)]
pub struct Description<'a> {
    pub group: &'a str,
    pub state: GroupState,
    pub kind: GroupKind,
    pub members: Option<&'a [Member]>,
    pub total_lag: Option<i64>,
    pub known_lag: Option<i64>,
    pub unknown_partitions: usize,
    pub partitions: Vec<Row<'a>>,
}

#[derive(Debug, Serialize)]
pub struct Row<'a> {
    pub topic: &'a str,
    pub partition: i32,
    pub committed: Option<i64>,
    pub log_start: Option<i64>,
    pub log_end: Option<i64>,
    pub lag: Option<i64>,
    pub member: Option<&'a str>,
}

impl<'a> Description<'a> {
    pub fn of(group: &'a str, sample: &'a Sample) -> Self {
        let rows = sample.partitions.iter().map(|row| Row {
            topic: &row.id.topic,
            partition: row.id.partition,
            committed: row.committed.offset(),
            log_start: row.log_start,
            log_end: row.log_end,
            lag: row.lag(),
            member: row.member.as_deref(),
        });
        Self {
            group,
            state: sample.state,
            kind: sample.kind,
            members: sample.members.as_deref(),
            total_lag: sample.exact_lag(),
            known_lag: sample.total_lag(),
            unknown_partitions: sample.unknown_partitions(),
            partitions: rows.collect(),
        }
    }
}
