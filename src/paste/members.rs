//! A row of a table of members, with the partitions that it lists.

use std::sync::LazyLock;

use regex::Regex;

use super::column::Column;
use super::header::Header;
use super::row::Row;
use crate::model::group::Member;
use crate::model::partition::TopicPartition;
use crate::model::pattern::pattern;

/// `orders(0,1)` before Kafka 4, and `orders:0,1` since.
static ASSIGNMENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"([A-Za-z0-9._-]+)[(:]([0-9]+(?:,[0-9]+\b)*)"));

/// The row, and its member with the number of partitions that it is said to own.
pub(super) fn read(header: &Header, cells: &[&str]) -> Option<(Row, (Member, usize))> {
    // Ids and assignments hold spaces, so the count of partitions or the host shows where the one
    // ends.
    let counted = header
        .columns
        .iter()
        .position(|column| *column == Column::PartitionCount);
    let count_at =
        counted.and_then(|first| (first..cells.len()).find(|at| cells[*at].parse::<u32>().is_ok()));
    let row = Row::of_member(
        &header.columns[..counted.unwrap_or(header.columns.len())],
        &cells[..count_at.unwrap_or(cells.len())],
    )?;
    let host_at = || {
        cells
            .iter()
            .rposition(|cell| Some(*cell) == row.get(Column::Host))
    };
    let mut listed = count_at
        .or_else(host_at)
        .map_or(&[][..], |at| &cells[at + 1..]);
    if let Some(first) = counted.filter(|_| header.has(Column::TargetAssignment)) {
        let current = header.columns[first + 1..]
            .iter()
            .position(|column| *column == Column::Assignment);
        listed = current
            .and_then(|at| listed.get(at..=at))
            .unwrap_or_default();
    }

    let mut member = row.member(row.member_id().unwrap_or_default());
    if let Some((topic, numbers)) = row.get(Column::Topic).zip(row.get(Column::Assigned)) {
        member.assignment.extend(partitions(topic, numbers));
    } else if header.has(Column::Assignment) {
        for found in listed
            .iter()
            .flat_map(|cell| ASSIGNMENT.captures_iter(cell))
        {
            member.assignment.extend(partitions(&found[1], &found[2]));
        }
    }
    let count = count_at.and_then(|at| cells[at].parse().ok()).unwrap_or(0);
    Some((row, (member, count)))
}

pub(super) fn partitions(topic: &str, numbers: &str) -> impl Iterator<Item = TopicPartition> {
    let numbers = numbers
        .split([',', ' '])
        .filter_map(|number| number.parse().ok())
        .filter(|number| *number >= 0);
    numbers.map(move |number| TopicPartition::new(topic, number))
}
