//! Which partitions a reset covers.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::partition::TopicPartition;
use crate::model::topic::TopicInfo;
use crate::model::words::{code, counted};

/// By topic: the partitions named, or `None` for all.
pub type Selection = BTreeMap<String, Option<BTreeSet<i32>>>;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum SelectionError {
    #[error("{} is not a topic with partitions; list them as in `orders:0,2`", code(.entry))]
    Malformed { entry: String },
    #[error("{} names no topic; write `orders` or `orders:0,2`", code(.entry))]
    NoTopic { entry: String },
    #[error("{} has no partition {}: it has {}, numbered from 0", code(&.id.topic), .id.partition, counted(*.count, "partition"))]
    NoPartition { id: TopicPartition, count: usize },
}

/// Reads entries such as `orders` and `orders:0,2`.
pub fn parse(entries: &[String]) -> Result<Selection, SelectionError> {
    let mut selection = Selection::new();
    for entry in entries {
        let (topic, partitions) = match entry.split_once(':') {
            None => (entry.as_str(), None),
            Some((topic, list)) => {
                let numbers = list
                    .split(',')
                    .map(|number| number.trim().parse().ok().filter(|&number| number >= 0));
                let numbers: Option<BTreeSet<i32>> = numbers.collect();
                let malformed = || SelectionError::Malformed {
                    entry: entry.clone(),
                };
                (topic, Some(numbers.ok_or_else(malformed)?))
            }
        };
        if topic.trim().is_empty() {
            return Err(SelectionError::NoTopic {
                entry: entry.clone(),
            });
        }
        let chosen = selection
            .entry(topic.trim().to_owned())
            .or_insert_with(|| Some(BTreeSet::new()));
        *chosen = chosen
            .take()
            .zip(partitions)
            .map(|(earlier, later)| &earlier | &later);
    }
    Ok(selection)
}

pub fn of<'a>(partitions: impl IntoIterator<Item = &'a TopicPartition>) -> Selection {
    let mut selection = Selection::new();
    for id in partitions {
        selection
            .entry(id.topic.clone())
            .or_default()
            .get_or_insert_default()
            .insert(id.partition);
    }
    selection
}

/// The partitions selected, and the others of the same topics.
pub fn resolve(
    selection: &Selection,
    topics: &[TopicInfo],
) -> Result<(Vec<TopicPartition>, Vec<TopicPartition>), SelectionError> {
    let (mut chosen, mut others) = (Vec::new(), Vec::new());
    for topic in topics {
        let Some(named) = selection.get(&topic.topic) else {
            continue;
        };
        let count = topic.partitions.len();
        if let Some(missing) = named
            .iter()
            .flatten()
            .find(|&&number| number as usize >= count)
        {
            return Err(SelectionError::NoPartition {
                id: TopicPartition::new(&topic.topic, *missing),
                count,
            });
        }
        for info in &topic.partitions {
            let wanted = named
                .as_ref()
                .is_none_or(|named| named.contains(&info.partition));
            if wanted { &mut chosen } else { &mut others }
                .push(TopicPartition::new(&topic.topic, info.partition));
        }
    }
    Ok((chosen, others))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(entries: &[&str]) -> Result<Selection, SelectionError> {
        parse(&entries.iter().map(ToString::to_string).collect::<Vec<_>>())
    }

    #[test]
    fn entries_for_one_topic_add_up() {
        let selection = parsed(&["a:0,2", "a:1", "b:3", "b"]).unwrap();
        assert_eq!(selection["a"], Some(BTreeSet::from([0, 1, 2])));
        assert_eq!(selection["b"], None);
    }

    #[test]
    fn ranges_and_blanks_are_refused() {
        for entry in ["a:0-2", "a:", "a:-1", ":1", ""] {
            assert!(parsed(&[entry]).is_err(), "{entry}");
        }
    }
}
