//! Plans to move every replica off one broker.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::Layout;
use super::plan::CopyOptions;
use super::replacement::{self, Held, Stuck, Taker};
use crate::changes::Draft;
use crate::context::{Context, Halt};
use crate::evidence::health::survey::{Survey, explained};
use crate::evidence::topics::partitions_of;
use crate::model::admin::{LogFolder, size_text};
use crate::model::partition::TopicPartition;
use crate::model::time::after;
use crate::model::words::{code, counted, listed};

/// A dead broker that is still listed would be given a throttle, which it cannot take.
const FAILOVER_WAIT: Duration = Duration::from_secs(30);
/// The most that a KRaft controller takes in one request.
const MAX_MOVES: usize = 10_000;

pub fn plan(cx: &mut Context, broker: i32, manner: &CopyOptions) -> Result<Draft, Halt> {
    let (survey, subject) = (survey(cx, broker)?, format!("broker {broker}"));
    let (held, leaderless): (Vec<_>, Vec<_>) = (partitions_of(&survey.topics).into_iter())
        .filter(|(_, now)| now.replicas.contains(&broker))
        .partition(|(_, now)| now.leader.is_some());
    let stranded = (!leaderless.is_empty()).then(|| {
        format!(
            "{} cannot leave broker {broker}, with no leader to copy from: {}",
            counted(leaderless.len(), "partition"),
            listed(leaderless.iter().map(|(id, _)| code(id)))
        )
    });
    if held.is_empty() {
        return match stranded {
            Some(stranded) => Err(Halt::Refused(format!(
                "{stranded}; bring a replica back first"
            ))),
            None => Draft::admin(cx, &subject, []),
        };
    }
    if held.len() > MAX_MOVES {
        return Err(Halt::Refused(format!(
            "broker {broker} holds {}, and one plan moves at most {}; move some with \
             `reassign-partitions` first",
            counted(held.len(), "replica"),
            counted(MAX_MOVES, "replica")
        )));
    }
    let ids: Vec<TopicPartition> = held.iter().map(|(id, _)| id.clone()).collect();
    let sizes = sizes(cx, &survey, &ids)?;
    let held: Vec<Held> = (held.iter().zip(&sizes))
        .map(|((_, now), &bytes)| Held {
            replicas: &now.replicas,
            bytes,
        })
        .collect();
    let racks: BTreeMap<i32, String> = (survey.cluster.brokers.iter())
        .filter_map(|broker| Some((broker.id, broker.rack.clone()?)))
        .collect();
    let takers = takers(&survey, broker);
    let is_room_unknown = takers.iter().any(|taker| taker.room.is_none());
    let layout = replacement::replace(broker, &held, &racks, takers).map_err(|stuck| {
        Halt::Refused(match stuck {
            Stuck::NoBroker(index) => format!(
                "no other live broker can take a replica of {}, and a drain never lowers a \
                 replication factor; add a broker first",
                code(&ids[index])
            ),
            Stuck::NoRoom(index) => format!(
                "no broker that keeps the racks of {} has room for its {}; free some disk, or add \
                 a broker",
                code(&ids[index]),
                size_text(sizes[index])
            ),
        })
    })?;
    let crowded = crowded(&ids, &held, &layout, &racks);
    let wanted: Layout = ids.into_iter().zip(layout).collect();
    let mut draft = super::plan(cx, &survey.topics, &wanted, manner)?;
    draft.warnings.extend(stranded.map(|text| text + "."));
    draft.warnings.extend(crowded);
    draft.warnings.extend(is_room_unknown.then(|| {
        "Not every broker tells its free disk, so check that the replicas fit.".to_owned()
    }));
    Ok(Draft { subject, ..draft })
}

/// A replica that cannot be seen would stay behind, so there may be no gap.
fn survey(cx: &mut Context, broker: i32) -> Result<Survey, Halt> {
    let mut survey = Survey::of_brokers(cx)?;
    let until = after(cx.now(), FAILOVER_WAIT);
    if let Some(silent) = survey.await_failover(cx, until)?.first() {
        return Err(Halt::Refused(format!(
            "broker {silent} does not answer, and the cluster still lists it; try again once it is \
             back or dropped"
        )));
    }
    survey.read_topics(cx)?;
    if !survey.gaps.is_empty() {
        let gaps = survey.gaps.join(" ");
        return Err(Halt::Refused(format!(
            "a drain must see every replica. {gaps}"
        )));
    }
    survey.require_nodes(&[broker])?;
    Ok(survey)
}

/// The largest copy of each.
fn sizes(cx: &mut Context, survey: &Survey, ids: &[TopicPartition]) -> Result<Vec<u64>, Halt> {
    let answers = (cx.reader()?.admin_reader()).log_folders(&survey.live(), ids, cx.within()?);
    let folders = (answers.into_iter().collect::<Result<Vec<_>, _>>()).map_err(|fault| {
        Halt::Failed(format!(
            "cannot read the replicas' sizes: {}",
            explained(&fault)
        ))
    })?;
    let largest = |id| {
        let copies = folders.iter().flatten().filter_map(|it| it.sizes.get(id));
        copies.copied().max().unwrap_or(0)
    };
    Ok(ids.iter().map(largest).collect())
}

fn takers(survey: &Survey, drained: i32) -> Vec<Taker> {
    let mut load = BTreeMap::<i32, usize>::new();
    for info in survey.topics.iter().flat_map(|topic| &topic.partitions) {
        (info.replicas.iter()).for_each(|broker| *load.entry(*broker).or_default() += 1);
    }
    let others = survey.folders.iter().filter(|(id, _)| **id != drained);
    others
        .map(|(&id, folders)| Taker {
            id,
            replicas: load.get(&id).copied().unwrap_or(0),
            room: room(folders),
        })
        .collect()
}

/// A broker deals new replicas out to its folders by count, so the fullest one sets the limit. A
/// fifth of what is free stays so.
fn room(folders: &[LogFolder]) -> Option<u64> {
    let sound = folders.iter().filter(|folder| !folder.failed);
    let least = sound.clone().filter_map(|folder| folder.free_bytes).min()?;
    Some((least / 10 * 8).saturating_mul(sound.count() as u64))
}

fn crowded(
    ids: &[TopicPartition],
    held: &[Held],
    layout: &[Vec<i32>],
    racks: &BTreeMap<i32, String>,
) -> Option<String> {
    let spread = |replicas: &[i32]| {
        let places = replicas.iter().map(|id| racks.get(id).ok_or(*id));
        places.collect::<BTreeSet<_>>().len()
    };
    let names: Vec<String> = (ids.iter().zip(held).zip(layout))
        .filter(|((_, old), new)| spread(new) < spread(old.replicas))
        .map(|((id, _), _)| code(id))
        .collect();
    let count = counted(names.len(), "partition");
    (!names.is_empty()).then(|| {
        format!(
            "{count} will have two replicas in one rack, since no other rack has a live broker for \
             them: {}.",
            listed(names)
        )
    })
}
