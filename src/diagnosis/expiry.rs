//! When retention can first reach unread records.

use super::facts::{Facts, PartitionFacts, Status};
use crate::model::finding::Trend;

pub struct Expiry<'f, 'a> {
    pub part: &'f PartitionFacts<'a>,
    pub seconds: f64,
    pub limit: Limit,
}

#[derive(Clone, Copy)]
pub enum Limit {
    /// In seconds: what the topic keeps, and the age of the oldest unread record.
    Age { kept: f64, unread: f64 },
    /// In bytes: what a partition keeps, and about how much of it is unread.
    Size { kept: f64, unread: f64 },
}

/// By whichever limit comes first.
pub fn expiry<'f, 'a>(facts: &Facts, part: &'f PartitionFacts<'a>) -> Option<Expiry<'f, 'a>> {
    let limits = [age_limit(facts, part), size_limit(facts, part)]
        .into_iter()
        .flatten();
    soonest(limits.filter_map(|limit| {
        Some(Expiry {
            part,
            seconds: time_to_reach(limit, part)?,
            limit,
        })
    }))
}

pub fn first_expiry<'f, 'a>(facts: &'f Facts<'a>) -> Option<Expiry<'f, 'a>> {
    soonest(facts.parts.iter().filter_map(|part| expiry(facts, part)))
}

fn soonest<'f, 'a>(expiries: impl Iterator<Item = Expiry<'f, 'a>>) -> Option<Expiry<'f, 'a>> {
    expiries.min_by(|a, b| a.seconds.total_cmp(&b.seconds))
}

fn age_limit(facts: &Facts, part: &PartitionFacts) -> Option<Limit> {
    let kept = facts
        .evidence
        .inspection
        .as_ref()?
        .retention
        .get(&part.row.id.topic)?
        .ms? as f64
        / 1000.0;
    Some(Limit::Age {
        kept,
        unread: -part.head_time?,
    })
}

/// Unread records are taken to be of the log's mean size.
pub fn size_limit(facts: &Facts, part: &PartitionFacts) -> Option<Limit> {
    let inspection = facts.evidence.inspection.as_ref()?;
    let kept = inspection.retention.get(&part.row.id.topic)?.bytes? as f64;
    let head = inspection.head(&part.row.id)?;
    let (bytes, records) = (
        head.log_bytes? as f64,
        head.until.saturating_sub(part.row.log_start?) as f64,
    );
    (records > 0.0 && part.unread > 0.0).then(|| Limit::Size {
        kept,
        unread: bytes / records * part.unread,
    })
}

/// A backlog ages, and grows, only as fast as the group loses ground.
fn time_to_reach(limit: Limit, part: &PartitionFacts) -> Option<f64> {
    let (Limit::Age { kept, unread } | Limit::Size { kept, unread }) = limit;
    let (headroom, flow) = ((kept - unread).max(0.0), part.flow);
    let is_growing = flow.trend() == Trend::Growing;
    let pace = match (limit, part.status) {
        _ if !part.is_troubled() => return None,
        _ if headroom == 0.0 => 1.0,
        (Limit::Size { .. }, _) if is_growing => flow.growth * unread / part.unread,
        (Limit::Size { .. }, _) => return None,
        (_, Status::Standing) => 1.0,
        _ if is_growing => (flow.growth / flow.rate_in).min(1.0),
        // With no input the backlog's age says nothing of its pace, so it must be gone before the
        // headroom is.
        _ if flow.rate_in == 0.0 && flow.backlog > flow.rate_out * headroom => 1.0,
        _ => return None,
    };
    Some(headroom / pace)
}
