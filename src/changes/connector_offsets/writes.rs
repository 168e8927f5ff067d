//! What a plan writes, given the offsets at which the connector has stopped.

use super::table::shown;
use crate::model::connector_change::{
    ConnectorOffset, ConnectorReset, Mode, PlannedOffsets, by_partition, canonical, sink_commits,
};
use crate::model::words::code;

/// Only what differs from `found`. A replay never skips, and a skip never rewinds.
pub fn from(reset: &ConnectorReset, found: &[ConnectorOffset]) -> Vec<ConnectorOffset> {
    match &reset.offsets {
        PlannedOffsets::Sink(sink) => {
            let commits = sink_commits(found);
            let writes = sink.moves.iter().filter_map(|row| {
                let now = commits.get(&row.id).copied();
                let to = match row.aim.zip(now) {
                    Some((aim, now)) => Some(aim.moves(now).then_some(aim.target)?),
                    None => row.changes().then(|| row.new_offset())?,
                };
                (to != now).then(|| ConnectorOffset::of_sink(&row.id, to))
            });
            writes.collect()
        }
        PlannedOffsets::Opaque {
            removes_all: true, ..
        } => (by_partition(found).into_values())
            .map(|it| ConnectorOffset {
                partition: it.partition.clone(),
                offset: None,
            })
            .collect(),
        PlannedOffsets::Opaque { changes, .. } => {
            let found = by_partition(found);
            let writes = changes.iter().filter_map(|row| {
                let now = found.get(&canonical(&row.partition));
                (now.and_then(|it| it.offset.as_ref()) != row.to.as_ref()).then(|| {
                    ConnectorOffset {
                        // Connect stores a partition under its JSON, so the order of the fields counts.
                        partition: now.map_or(&row.partition, |it| &it.partition).clone(),
                        offset: row.to.clone(),
                    }
                })
            });
            writes.collect()
        }
    }
}

/// How `found` lies outside what was approved. A sink that ran may only have gone on.
pub fn outside(reset: &ConnectorReset, found: &[ConnectorOffset]) -> Option<String> {
    let (name, is_exact) = (code(&reset.connector), reset.was == Mode::Stopped);
    let (partition, now) = match &reset.offsets {
        PlannedOffsets::Sink(sink) => {
            let commits = sink_commits(found);
            let mut rows = sink
                .moves
                .iter()
                .map(|row| (row, commits.get(&row.id).copied()));
            let (row, now) = rows.find(|(row, now)| match row.least_start().zip(*now) {
                Some((least, now)) if !is_exact => now < least,
                _ => *now != row.old_offset(),
            })?;
            (
                code(&row.id),
                now.map_or("none".into(), |it| it.to_string()),
            )
        }
        PlannedOffsets::Opaque { .. } if !is_exact => return None,
        PlannedOffsets::Opaque {
            changes,
            removes_all,
        } => {
            let mut found = by_partition(found);
            let moved = changes.iter().find_map(|row| {
                let now = found.remove(&canonical(&row.partition));
                let now = now.and_then(|it| it.offset.as_ref());
                (now != row.from.as_ref()).then_some((&row.partition, now))
            });
            let new = found.into_values().next().filter(|_| *removes_all);
            let (partition, now) = moved.or(new.map(|it| (&it.partition, it.offset.as_ref())))?;
            (shown(Some(partition)), shown(now))
        }
    };
    Some(format!(
        "the offset of {name} on {partition} has moved to {now}"
    ))
}

/// The same partitions, as `found` has them.
pub fn as_found(writes: &[ConnectorOffset], found: &[ConnectorOffset]) -> Vec<ConnectorOffset> {
    let found = by_partition(found);
    let each = writes.iter().map(|write| ConnectorOffset {
        partition: write.partition.clone(),
        offset: (found.get(&canonical(&write.partition))).and_then(|it| it.offset.clone()),
    });
    each.collect()
}
