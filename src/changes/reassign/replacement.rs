//! Chooses a broker to take each replica of one that is drained. No other replica moves.

use std::cmp::Reverse;
use std::collections::BTreeMap;

/// A live broker that can take replicas.
#[derive(Clone, Debug)]
pub struct Taker {
    pub id: i32,
    /// How many it holds.
    pub replicas: usize,
    /// The bytes that it can take on; `None` where it does not say.
    pub room: Option<u64>,
}

/// A partition with a replica on the drained broker.
pub struct Held<'a> {
    pub replicas: &'a [i32],
    pub bytes: u64,
}

/// With the index of the partition.
#[derive(Debug, PartialEq, Eq)]
pub enum Stuck {
    /// Every live broker has a replica of it already.
    NoBroker(usize),
    /// On the brokers that would keep its spread over racks.
    NoRoom(usize),
}

/// Each partition's new replicas. The taker gets the drained broker's place in the list.
///
/// It never shares a rack with more of the other replicas than the drained broker did, unless every
/// live broker would. A broker with no rack is a rack by itself.
pub fn replace(
    drained: i32,
    held: &[Held],
    racks: &BTreeMap<i32, String>,
    mut takers: Vec<Taker>,
) -> Result<Vec<Vec<i32>>, Stuck> {
    let mut layout = vec![Vec::new(); held.len()];
    // The largest first, while there is most room.
    let mut order = Vec::from_iter(0..held.len());
    order.sort_by_key(|&index| Reverse(held[index].bytes));
    for index in order {
        let Held { replicas, bytes } = held[index];
        let neighbours = |broker: i32| {
            let rack = racks.get(&broker);
            let others = replicas.iter().filter(|other| **other != drained);
            others
                .filter(|other| rack.is_some() && racks.get(other) == rack)
                .count()
        };
        let is_free = |taker: &Taker| !replicas.contains(&taker.id);
        let free = takers.iter().filter(|taker| is_free(taker));
        let fewest = free.map(|taker| neighbours(taker.id)).min();
        let allowed = fewest
            .ok_or(Stuck::NoBroker(index))?
            .max(neighbours(drained));
        let taker = (takers.iter_mut())
            .filter(|taker| is_free(taker) && neighbours(taker.id) <= allowed)
            .filter(|taker| taker.room.is_none_or(|room| room >= bytes))
            .min_by_key(|taker| (neighbours(taker.id), taker.replicas, taker.id))
            .ok_or(Stuck::NoRoom(index))?;
        taker.replicas += 1;
        taker.room = taker.room.map(|room| room - bytes);
        let place = |&broker: &i32| if broker == drained { taker.id } else { broker };
        layout[index] = replicas.iter().map(place).collect();
    }
    Ok(layout)
}
