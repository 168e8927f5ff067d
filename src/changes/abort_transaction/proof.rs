//! Sorts a partition's open transactions into those that hang and those that still run.

use crate::cluster::only;
use crate::context::{Context, Halt};
use crate::evidence::health::survey::Survey;
use crate::model::admin::{OpenTransaction, RunningTransaction};
use crate::model::partition::TopicPartition;
use crate::model::reading::FaultKind;
use crate::model::time::{Timestamp, after, between, roughly};
use crate::model::topic::TopicInfo;
use crate::model::words::code;

#[derive(Default)]
pub struct Sorted {
    /// It is proved that no coordinator knows these.
    pub hanging: Vec<OpenTransaction>,
    /// For each of the others, who runs it and what ends it.
    pub running: Vec<String>,
}

/// Refuses when that cannot be told.
pub fn sort(cx: &mut Context, topic: &TopicInfo, id: &TopicPartition) -> Result<Sorted, Halt> {
    let mut sorted = Sorted::default();
    if open_on(cx, topic, id)?.is_empty() {
        return Ok(sorted);
    }
    cx.progress("Asking the transaction coordinators");
    let survey = Survey::of_transactions(cx, topic, id.partition)?;
    if let Some(gap) = survey.gaps.first() {
        return Err(Halt::Refused(format!(
            "lagbook aborts a transaction only on proof that it hangs. {}",
            gap.trim_end_matches('.')
        )));
    }
    for open in open_on(cx, topic, id)? {
        let judged = survey.transactions.iter().find(|it| {
            it.producer == open.producer_id && it.offsets.get(id) == Some(&open.first_offset)
        });
        match judged.map(|it| &it.running) {
            Some(None) => sorted.hanging.push(open),
            Some(Some(running)) => sorted.running.push(advice(running, id, survey.at)),
            None => sorted.running.push(format!(
                "Producer {} has just begun a transaction on {}. If it stays open, run this again",
                open.producer_id,
                code(id)
            )),
        }
    }
    Ok(sorted)
}

/// As the partition's leader has them. It takes no notice of Ctrl-C.
pub fn open_on(
    cx: &mut Context,
    topic: &TopicInfo,
    id: &TopicPartition,
) -> Result<Vec<OpenTransaction>, Halt> {
    let info = (topic.partitions.iter()).find(|info| info.partition == id.partition);
    let leader = info.and_then(|info| info.leader).ok_or_else(|| {
        Halt::Refused(format!(
            "{} has no leader; bring its broker back first",
            code(id)
        ))
    })?;
    let (reader, within) = (cx.reader()?.admin_reader(), cx.world.request_timeout);
    only(reader.open_transactions(&[(id.clone(), leader)], within)).map_err(|fault| {
        match fault.kind {
            FaultKind::Unsupported => Halt::Failed(format!(
                "{fault}; on a hosted service that lacks this request, ask its support to abort \
                 the transaction"
            )),
            _ => fault.into(),
        }
    })
}

fn advice(running: &RunningTransaction, id: &TopicPartition, now: Timestamp) -> String {
    let left = running
        .began
        .map(|at| between(now, after(at, running.timeout)));
    let when = match left.filter(|left| !left.is_zero()) {
        Some(left) => format!("in {}", roughly(left)),
        None => format!("once it is {} old", roughly(running.timeout)),
    };
    format!(
        "Producer {} ({}) has a transaction on {} that its coordinator still knows, and will abort \
         {when}. An abort by hand would lose records that the producer takes for committed. If \
         the producer is stuck, restart it with the same `transactional.id`, which ends the \
         transaction at once",
        running.producer_id,
        code(&running.id),
        code(id)
    )
}
