//! Chooses brokers for new replicas.

use std::collections::BTreeMap;

use crate::model::cluster::Broker;

/// Extends each list to `copies`: onto the racks that it uses least, then onto the brokers with the
/// fewest replicas. The brokers that a list has keep their places, and with them the preferred
/// leader.
pub fn raise(layout: &[Vec<i32>], copies: usize, brokers: &[Broker]) -> Vec<Vec<i32>> {
    let racks: BTreeMap<i32, &String> = brokers
        .iter()
        .filter_map(|it| Some((it.id, it.rack.as_ref()?)))
        .collect();
    let neighbours = |broker: i32, replicas: &[i32]| {
        let rack = racks.get(&broker);
        replicas
            .iter()
            .filter(|other| rack.is_some() && racks.get(other) == rack)
            .count()
    };
    let mut load: BTreeMap<i32, usize> = brokers.iter().map(|broker| (broker.id, 0)).collect();
    layout
        .iter()
        .flatten()
        .for_each(|broker| *load.entry(*broker).or_default() += 1);
    // Ties go to the broker after the leader, so that followers fan out as they do in a new topic.
    let best = |replicas: &[i32], load: &BTreeMap<i32, usize>| {
        let free = brokers
            .iter()
            .map(|broker| broker.id)
            .filter(|id| !replicas.contains(id));
        free.min_by_key(|&id| {
            (
                neighbours(id, replicas),
                load[&id],
                Some(&id) < replicas.first(),
                id,
            )
        })
    };

    let mut raised = layout.to_vec();
    for round in 1..=copies {
        for replicas in raised.iter_mut().filter(|replicas| replicas.len() < round) {
            if let Some(broker) = best(replicas, &load) {
                replicas.push(broker);
                *load.entry(broker).or_default() += 1;
            }
        }
    }
    // Early choices cannot see later ones. Each swap narrows a gap in the load, so this ends.
    let mut swapped = true;
    while std::mem::take(&mut swapped) {
        for (replicas, old) in raised.iter_mut().zip(layout) {
            for place in old.len()..replicas.len() {
                let present = replicas.remove(place);
                let is_better = |other: &i32| {
                    load[other] + 1 < load[&present]
                        && neighbours(*other, replicas) <= neighbours(present, replicas)
                };
                let chosen = best(replicas, &load).filter(is_better).unwrap_or(present);
                replicas.insert(place, chosen);
                *load.entry(present).or_default() -= 1;
                *load.entry(chosen).or_default() += 1;
                swapped |= chosen != present;
            }
        }
    }
    raised
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn brokers(count: i32, racks: i32) -> Vec<Broker> {
        let rack = |id| (racks > 0).then(|| format!("rack-{}", id % racks));
        (0..count)
            .map(|id| Broker {
                id,
                host: String::new(),
                port: 1,
                rack: rack(id),
            })
            .collect()
    }

    #[test]
    fn old_replicas_stay_and_new_ones_spread_over_racks() {
        let mut dice = fastrand::Rng::with_seed(8);
        for _ in 0..500 {
            let (count, racks) = (dice.i32(1..10), dice.i32(0..4));
            let (brokers, copies) = (brokers(count, racks), dice.usize(1..=count as usize));
            let layout: Vec<Vec<i32>> = (0..dice.usize(1..30))
                .map(|_| vec![dice.i32(0..count)])
                .collect();
            for (new, old) in raise(&layout, copies, &brokers).iter().zip(&layout) {
                assert!(
                    new.starts_with(old)
                        && new.len() == copies
                        && BTreeSet::from_iter(new).len() == copies
                );
                let used: BTreeSet<_> = new
                    .iter()
                    .filter_map(|&id| brokers[id as usize].rack.as_ref())
                    .collect();
                assert_eq!(used.len(), copies.min(racks.min(count) as usize), "{new:?}");
            }
        }
    }

    #[test]
    fn an_even_topic_stays_even() {
        for (count, racks) in [(3, 0), (4, 0), (5, 0), (7, 0), (6, 3), (9, 3), (4, 2)] {
            for (partitions, copies) in
                (1..40).flat_map(|partitions| [(partitions, 2), (partitions, 3)])
            {
                let layout: Vec<Vec<i32>> = (0..partitions)
                    .map(|partition| vec![partition % count])
                    .collect();
                let raised = raise(&layout, copies, &brokers(count, racks)).concat();
                let load: BTreeSet<_> = (0..count)
                    .map(|id| raised.iter().filter(|it| **it == id).count())
                    .collect();
                let gap = load.last().unwrap() - load.first().unwrap();
                assert!(
                    gap <= 1,
                    "{count} brokers, {racks} racks, {partitions} partitions, {copies} copies: \
                     {load:?}"
                );
            }
        }
    }
}
