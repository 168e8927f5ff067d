//! Finds produced records again.

use std::collections::{BTreeMap, VecDeque};

use crate::cluster::{Budget, OffsetQuery, RecordRange, only};
use crate::context::{Context, Halt};
use crate::model::action::ProduceAction;
use crate::model::partition::TopicPartition;
use crate::model::record::{Header, Record};
use crate::model::words::code;

const PAGE: Budget = Budget {
    records: 10_000,
    bytes: 32 << 20,
};

/// Tells a plan's records from equal ones that others have written.
pub fn plan_header(plan: &str) -> Header {
    Header {
        name: "lagbook.plan".into(),
        value: Some(plan.into()),
    }
}

/// The offset of each planned record that is in the topic, or in the one partition that is named.
pub fn find_produced(
    cx: &mut Context,
    production: &ProduceAction,
    plan: &str,
    partition: Option<i32>,
) -> Result<Vec<Option<i64>>, Halt> {
    let (reader, within, mark) = (cx.reader()?, cx.world.request_timeout, plan_header(plan));
    let mut awaited: BTreeMap<_, BTreeMap<&str, VecDeque<usize>>> = BTreeMap::new();
    for (item, record) in production.records.iter().enumerate() {
        if partition.is_none_or(|only| only == record.partition) {
            let place = awaited
                .entry((record.partition, record.log_end))
                .or_default();
            place.entry(&record.sha256).or_default().push_back(item);
        }
    }
    let (mut found, salt) = (vec![None; production.records.len()], cx.salt()?);
    for ((partition, log_end), mut awaited) in awaited {
        let id = TopicPartition::new(&production.topic, partition);
        let bound = |query| {
            only(reader.offsets(&[(id.clone(), query)], within))
                .map(|it| it.map_or(0, |it| it.offset))
        };
        let (mut from, until) = (
            bound(OffsetQuery::Start)?.max(log_end),
            bound(OffsetQuery::End)?,
        );
        while from < until && awaited.values().any(|items| !items.is_empty()) {
            let range = RecordRange {
                partition: id.clone(),
                from,
                until,
                committed_only: false,
                budget: PAGE,
            };
            let page = only(reader.records(&[range], within))?;
            let next = if page.complete {
                Some(until)
            } else {
                page.records.last().map(|last| last.offset + 1)
            };
            from = next
                .ok_or_else(|| Halt::Failed(format!("{} could not be read in time", code(&id))))?;
            for record in page
                .records
                .into_iter()
                .filter(|record| record.headers.contains(&mark))
            {
                let (offset, hash) = (
                    record.offset,
                    Record {
                        headers: Vec::new(),
                        ..record
                    }
                    .sha256(&salt),
                );
                if let Some(item) = awaited.get_mut(hash.as_str()).and_then(VecDeque::pop_front) {
                    found[item] = Some(offset);
                }
            }
        }
    }
    Ok(found)
}
