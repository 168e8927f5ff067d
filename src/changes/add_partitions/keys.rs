//! What more partitions do to keyed records.

use std::collections::BTreeMap;

use crate::model::admin::{PARTITIONERS, Partitioner};
use crate::model::words::counted;

/// `keys` holds each sampled key with the partition where it was found.
pub fn movement(keys: &BTreeMap<Vec<u8>, i32>, from: i32, to: i32) -> String {
    const ORDER: &str = "A moved key's new records can be processed before its old ones.";
    let percent = |part: usize, whole: usize| (part * 100 + whole / 2) / whole.max(1);
    let matching = |place: Partitioner, count| {
        keys.iter()
            .filter(|(key, at)| place(key, count) == **at)
            .count()
    };
    let common = (1..=from)
        .rev()
        .find(|divisor| from % divisor == 0 && to % divisor == 0)
        .unwrap_or(1);
    let expected = percent((to - common) as usize, to as usize);
    if keys.is_empty() {
        return format!(
            "No keyed record was sampled. If producers use keys, about {expected}% of them will \
             move."
        );
    }
    let sampled = counted(keys.len(), "sampled key");
    match PARTITIONERS
        .into_iter()
        .find(|(_, place)| percent(matching(*place, from), keys.len()) >= 90)
    {
        Some((name, place)) => {
            let moved = percent(keys.len() - matching(place, to), keys.len());
            format!("{moved}% of {sampled} will move to another partition under {name}. {ORDER}")
        }
        None => format!(
            "The places of {sampled} fit neither Java's partitioner nor librdkafka's, so ask the \
             producer's owner. A hash of the key would move about {expected}% of them. {ORDER}"
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn placed(place: Partitioner) -> BTreeMap<Vec<u8>, i32> {
        (0..5000)
            .map(|number| format!("key-{number}").into_bytes())
            .map(|key| (key.clone(), place(&key, 4)))
            .collect()
    }

    #[test]
    fn the_partitioner_is_told_from_where_the_keys_are() {
        for (name, place) in PARTITIONERS {
            let said = movement(&placed(place), 4, 8);
            let share: i32 = said.split('%').next().unwrap().parse().unwrap();
            assert!((48..=52).contains(&share) && said.contains(name), "{said}");
        }
        assert!(movement(&placed(|_, _| 0), 4, 6).contains("would move about 67%"));
        assert!(movement(&BTreeMap::new(), 3, 4).contains("about 75%"));
    }
}
