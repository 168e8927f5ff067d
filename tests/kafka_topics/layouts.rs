//! The check of a stop and the plan of a drain, on seeded layouts.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use lagbook::internals::changes::reassign::replacement::{Held, Stuck, Taker, replace};
use lagbook::internals::evidence::health::stop::{Harm, Verdict, assess};
use lagbook::internals::evidence::health::survey::Survey;
use lagbook::internals::model::admin::{Quorum, Voter};
use lagbook::internals::model::cluster::{Broker, ClusterInfo};
use lagbook::internals::model::partition::TopicPartition;
use lagbook::internals::model::topic::{PartitionInfo, TopicInfo};

fn some(dice: &mut Rng, brokers: i32, most: usize) -> Vec<i32> {
    let mut ids = Vec::from_iter(1..=brokers);
    dice.shuffle(&mut ids);
    ids.truncate(dice.usize(1..=most));
    ids
}

/// Its dead brokers have only just died, so they are still listed, in sync and caught up.
fn survey(dice: &mut Rng, count: i32) -> Survey {
    let broker = |id| Broker {
        id,
        host: String::new(),
        port: 1,
        rack: None,
    };
    let cluster = ClusterInfo {
        id: String::new(),
        brokers: (1..=count).map(broker).collect(),
        controller: None,
    };
    let mut survey = Survey::new(Default::default(), cluster);
    survey.down = (1..=count)
        .filter(|_| dice.u8(..10) == 0)
        .map(|id| (id, String::new()))
        .collect();
    for topic in ["__consumer_offsets", "orders"] {
        let mut partitions = Vec::new();
        for partition in 0..dice.i32(1..4) {
            let replicas = some(dice, count, 5);
            let in_sync = Vec::from_iter(replicas.iter().copied().filter(|_| dice.u8(..8) > 0));
            let minimum = dice.usize(1..=replicas.len().min(3));
            (survey.minimums).insert(TopicPartition::new(topic, partition), minimum);
            partitions.push(PartitionInfo {
                partition,
                leader: in_sync.first().copied(),
                replicas,
                in_sync,
            });
        }
        survey.topics.push(TopicInfo {
            topic: topic.into(),
            id: None,
            internal: topic.starts_with("__"),
            partitions,
        });
    }
    if dice.bool() {
        let ids = some(dice, count, 5);
        let voter = |&id: &i32| Voter {
            id,
            behind_ms: [Some(0), Some(300), Some(900), Some(60_000), None][dice.usize(..5)],
        };
        survey.quorum = Some(Ok(Quorum {
            leader: ids[0],
            voters: ids.iter().map(voter).collect(),
        }));
    }
    survey
}

/// Lets the dead fall out, stops the brokers one by one, and after each stop tries a write to every
/// partition that lost a copy, and a vote.
fn brute_force(survey: &Survey, stopped: &[i32]) -> (BTreeMap<TopicPartition, Harm>, bool) {
    let mut running: BTreeSet<i32> = survey.live().into_iter().chain(stopped.to_vec()).collect();
    let (mut harmed, mut loses_vote) = (BTreeMap::new(), false);
    for broker in stopped {
        running.remove(broker);
        for topic in &survey.topics {
            for info in topic
                .partitions
                .iter()
                .filter(|it| it.in_sync.contains(broker))
            {
                let id = TopicPartition::new(&topic.topic, info.partition);
                let acks = running
                    .iter()
                    .filter(|it| info.in_sync.contains(it))
                    .count();
                if acks == 0 {
                    harmed.insert(id, Harm::Offline);
                } else if acks < survey.minimums[&id] {
                    harmed.insert(id, Harm::BelowMinimum);
                }
            }
        }
        if let Some(Ok(Quorum { voters, .. })) = &survey.quorum
            && voters.iter().any(|voter| voter.id == *broker)
        {
            let votes = |voter: &&Voter| {
                running.contains(&voter.id) && matches!(voter.behind_ms, Some(..1000))
            };
            let ayes = voters.iter().filter(votes).count();
            loses_vote |= ayes <= voters.len() - ayes;
        }
    }
    (harmed, loses_vote)
}

#[test]
fn the_check_of_a_stop_agrees_with_brute_force() {
    let (mut dice, mut verdicts) = (Rng::with_seed(17), [0; 3]);
    for round in 0..400 {
        let count = dice.i32(1..=7);
        let mut survey = survey(&mut dice, count);
        survey
            .gaps
            .extend((round % 5 == 0).then(|| "A topic is hidden.".to_owned()));
        for subset in 1..1_u32 << count {
            let stopped = Vec::from_iter((1..=count).filter(|id| subset >> (id - 1) & 1 == 1));
            let (found, (harmed, loses_vote)) =
                (assess(&survey, &stopped), brute_force(&survey, &stopped));
            let named: BTreeMap<_, _> = found
                .at_risk
                .iter()
                .map(|it| (it.id.clone(), it.effect))
                .collect();
            assert_eq!(named, harmed, "round {round}, stopping {stopped:?}");
            let expected = match (harmed.is_empty() && !loses_vote, survey.gaps.is_empty()) {
                (false, _) => Verdict::Unsafe,
                (true, false) => Verdict::Unknown,
                (true, true) => Verdict::Safe,
            };
            assert_eq!(
                found.verdict(),
                expected,
                "round {round}, stopping {stopped:?}"
            );
            verdicts[expected as usize] += 1;
        }
    }
    assert!(verdicts.iter().all(|count| *count > 100), "{verdicts:?}");
}

#[test]
fn a_drain_keeps_racks_replication_and_room_with_one_move_for_each_replica() {
    let (mut dice, mut endings) = (Rng::with_seed(18), [0; 3]);
    for round in 0..3000 {
        let (count, rack_count) = (dice.i32(2..10), dice.i32(0..5));
        let drained = dice.i32(1..=count);
        // A broker that is dead tells no rack.
        let racks: BTreeMap<i32, String> = (1..=count)
            .filter(|id| rack_count > 0 && (*id != drained || round % 3 > 0))
            .map(|id| (id, format!("rack-{}", dice.i32(0..rack_count))))
            .collect();
        let old: Vec<Vec<i32>> = (0..30)
            .map(|_| some(&mut dice, count, 3))
            .filter(|replicas| replicas.contains(&drained))
            .collect();
        let held: Vec<Held> = (old.iter())
            .map(|replicas| Held {
                replicas,
                bytes: dice.u64(..100),
            })
            .collect();
        let takers: Vec<Taker> = (1..=count)
            .filter(|id| *id != drained)
            .map(|id| Taker {
                id,
                replicas: dice.usize(..20),
                room: (dice.u8(..4) > 0).then(|| dice.u64(..600)),
            })
            .collect();
        let spread = |replicas: &[i32]| {
            let places = replicas.iter().map(|id| racks.get(id).ok_or(*id));
            places.collect::<BTreeSet<_>>().len()
        };
        let with = |old: &[i32], taker: i32| -> Vec<i32> {
            old.iter()
                .map(|&id| if id == drained { taker } else { id })
                .collect()
        };
        let free = |index: usize| {
            let replicas = &old[index];
            takers.iter().filter(move |it| !replicas.contains(&it.id))
        };
        let new = match replace(drained, &held, &racks, takers.clone()) {
            Ok(new) => new,
            Err(Stuck::NoBroker(index)) => {
                assert_eq!(free(index).count(), 0, "round {round}");
                endings[1] += 1;
                continue;
            }
            Err(Stuck::NoRoom(_)) => {
                let roomy = takers.iter().map(|it| Taker {
                    room: None,
                    ..it.clone()
                });
                let again = replace(drained, &held, &racks, roomy.collect());
                assert!(!matches!(again, Err(Stuck::NoRoom(_))), "round {round}");
                endings[2] += 1;
                continue;
            }
        };
        endings[0] += 1;
        let mut taken = BTreeMap::<i32, u64>::new();
        for (index, (old, new)) in old.iter().zip(&new).enumerate() {
            let taker = free(index).find(|taker| *new == with(old, taker.id));
            let taker = taker.unwrap_or_else(|| panic!("round {round}: {old:?} became {new:?}"));
            *taken.entry(taker.id).or_default() += held[index].bytes;
            assert!(
                taker.room.is_none_or(|room| taken[&taker.id] <= room),
                "round {round}"
            );
            let best = free(index).map(|other| spread(&with(old, other.id))).max();
            assert!(
                spread(new) >= spread(old).min(best.unwrap()),
                "round {round}: {old:?}, {new:?}"
            );
        }
    }
    assert!(endings.iter().all(|count| *count > 100), "{endings:?}");
}

#[test]
fn a_drain_deals_the_replicas_out_evenly() {
    let held = Vec::from_iter((0..30).map(|_| Held {
        replicas: &[1],
        bytes: 1,
    }));
    let taker = |(id, replicas)| Taker {
        id,
        replicas,
        room: None,
    };
    let takers = [(2, 10), (3, 0), (4, 5)].map(taker).to_vec();
    let new = replace(1, &held, &BTreeMap::new(), takers)
        .unwrap()
        .concat();
    let taken = [2, 3, 4].map(|id| new.iter().filter(|it| **it == id).count());
    assert_eq!(taken, [5, 15, 10]);
}
