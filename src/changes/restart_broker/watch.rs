//! The signs that a broker has stopped, and that it is back.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::cluster::{Reader, only};
use crate::context::{Context, Halt};
use crate::evidence::health::survey::Survey;
use crate::journal::{Headway, Outcome};
use crate::model::admin::BrokerRestart;
use crate::model::reading::{FaultKind, Reading};
use crate::model::time::after;
use crate::model::words::{counted, number};

pub const POLL: Duration = Duration::from_millis(500);
const PROBE: Duration = Duration::from_secs(1);
const SURVEY_EVERY: Duration = Duration::from_secs(2);

pub enum Sign {
    Stopped,
    Running,
    Unclear(String),
}

enum Return {
    Over(Outcome),
    Awaited(String),
    OtherDown(i32),
}

/// The brokers that have gone since the plan. A slow answer proves no stop.
pub fn gone_now(
    restart: &BrokerRestart,
    reader: &dyn Reader,
    within: Duration,
) -> Reading<Vec<i32>> {
    let now = reader.cluster(within)?.brokers;
    let then = restart.listed.iter().copied();
    let mut gone = Vec::from_iter(then.filter(|id| now.iter().all(|it| it.id != *id)));
    // One that leads nothing leaves no trace, and can be off the list for only a moment.
    if restart.epochs.is_empty() && has_closed_its_port(restart.broker, reader) {
        gone.push(restart.broker);
    }
    Ok(gone)
}

/// A broker that is only slow or cut off refuses no connection.
fn has_closed_its_port(broker: i32, reader: &dyn Reader) -> bool {
    let answer = only(reader.admin_reader().log_folders(&[broker], &[], PROBE));
    answer.is_err_and(|fault| {
        fault.kind == FaultKind::Unreachable && fault.detail.contains("refused")
    })
}

/// Whether each of the plan's partitions that still exists has had another leader since.
pub fn has_lost_its_partitions(
    restart: &BrokerRestart,
    reader: &dyn Reader,
    within: Duration,
) -> Reading<bool> {
    let (ids, then): (Vec<_>, Vec<i32>) = restart.epochs.iter().cloned().unzip();
    let mut has_lost = false;
    for (now, then) in (reader
        .admin_reader()
        .leader_epochs(&ids, within)
        .into_iter())
    .zip(then)
    {
        match now {
            Ok(now) if now > then => has_lost = true,
            Ok(_) => return Ok(false),
            Err(fault) if fault.kind == FaultKind::NotFound => {}
            Err(fault) => return Err(fault),
        }
    }
    Ok(has_lost)
}

/// `gone` are the brokers that were seen to be gone already.
pub fn await_stop(
    restart: &BrokerRestart,
    cx: &mut Context,
    mut gone: BTreeSet<i32>,
    at_most: Duration,
) -> Sign {
    let (id, end, within) = (
        restart.broker,
        after(cx.now(), at_most),
        cx.world.request_timeout,
    );
    let unseen = || Sign::Unclear(format!("whether broker {id} has stopped could not be seen"));
    let Ok(reader) = cx.reader() else {
        return unseen();
    };
    loop {
        let has_lost = gone_now(restart, reader, within).and_then(|now| {
            gone.extend(now);
            has_lost_its_partitions(restart, reader, within)
        });
        if let Some(other) = gone.iter().find(|other| **other != id) {
            return Sign::Unclear(surprise(id, *other));
        }
        match has_lost {
            _ if gone.contains(&id) => return Sign::Stopped,
            Ok(true) => return Sign::Stopped,
            Ok(false) if cx.now() >= end => return Sign::Running,
            Err(_) if cx.now() >= end => return unseen(),
            _ => cx.progress(&format!("Waiting for broker {id} to stop")),
        }
        if cx.sleep(POLL).is_err() {
            return unseen();
        }
    }
}

fn surprise(restarted: i32, other: i32) -> String {
    format!("broker {other} went down during the restart of broker {restarted}; bring it back")
}

pub fn await_return(
    restart: &BrokerRestart,
    cx: &mut Context,
    at_most: Duration,
) -> Result<Outcome, Halt> {
    let (end, mut suspect) = (after(cx.now(), at_most), None);
    loop {
        let summary = match look(restart, cx) {
            Ok(Return::Over(outcome)) => return Ok(outcome),
            // One slow answer is no death.
            Ok(Return::OtherDown(other)) if suspect.replace(other).is_none() => continue,
            Ok(Return::OtherDown(other)) => {
                return Err(Halt::Failed(surprise(restart.broker, other)));
            }
            Ok(Return::Awaited(summary)) => summary,
            Err(Halt::Failed(cause)) => {
                format!("broker {} has stopped, and {cause}", restart.broker)
            }
            Err(halt) => return Err(halt),
        };
        suspect = None;
        cx.progress(&format!("Waiting: {summary}"));
        if cx.now() >= end || cx.sleep(SURVEY_EVERY).is_err() {
            return Ok(Outcome::UnderWay(Headway::new(summary)));
        }
    }
}

fn look(restart: &BrokerRestart, cx: &mut Context) -> Result<Return, Halt> {
    let (id, mut survey) = (restart.broker, Survey::of_replicas(cx)?);
    if let Some(other) = survey.down.keys().find(|other| **other != id) {
        return Ok(Return::OtherDown(*other));
    }
    let partitions = survey.topics.iter().flat_map(|topic| &topic.partitions);
    let held = partitions.filter(|info| info.replicas.contains(&id));
    let (all, in_sync) = (
        held.clone().count(),
        held.filter(|it| it.in_sync.contains(&id)).count(),
    );
    if !survey.live().contains(&id) {
        let is_drained = all == 0 && !restart.epochs.is_empty() && survey.gaps.is_empty();
        return Ok(match is_drained {
            true => Return::Over(Outcome::Diverged(format!(
                "broker {id} did not come back, and its replicas have been moved"
            ))),
            false => Return::Awaited(format!("broker {id} has stopped, and is not back yet")),
        });
    }
    if in_sync < all {
        let (in_sync, all) = (number(in_sync), counted(all, "replica"));
        return Ok(Return::Awaited(format!(
            "broker {id} is back, with {in_sync} of {all} in sync"
        )));
    }
    survey.read_quorum(cx)?;
    let is_voter = survey.known_quorum().is_some_and(|it| it.has_voter(id));
    Ok(match survey.gaps.first() {
        Some(gap) => Return::Awaited(format!(
            "broker {id} is back. {}",
            gap.trim_end_matches('.')
        )),
        None if is_voter && !survey.sound_voters().contains(&id) => Return::Awaited(format!(
            "broker {id} is back, and is behind as a controller"
        )),
        None => Return::Over(Outcome::Applied),
    })
}
