//! What a paste says of one group at one moment, and the sample that follows from it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::header::Column;
use super::row::Row;
use super::scan::{Fact, Table};
use crate::model::evidence::{PartitionSample, Sample};
use crate::model::group::{GroupState, Member};
use crate::model::partition::TopicPartition;
use crate::model::words::{code, counted, listed, number};

#[derive(Default)]
pub(super) struct Draft {
    pub state: Option<GroupState>,
    pub partitions: BTreeMap<TopicPartition, PartitionSample>,
    members: BTreeMap<String, Member>,
    member_count: Option<usize>,
    /// A table of members was seen, so that nobody is missing from `members`.
    members_listed: bool,
    /// Some row did not say who owns it.
    owners_missing: bool,
    /// The tool's own total, and the sum of its LAG column.
    total_lag: Option<i64>,
    summed_lag: i64,
    damaged: Vec<TopicPartition>,
    miscounted: Vec<TopicPartition>,
    gaps: BTreeSet<&'static str>,
}

const NO_HEADER: &str = "The paste has no header, so its columns were read as those of `kafka-consumer-groups.sh`, and \
                         rows may have been filtered out.";
const SHORTENED: &str = "Rows of the paste were left out or garbled, so the total lag is a lower bound.";

impl Draft {
    /// Whether the fact must be from a later run of the tool.
    pub fn is_followed_by(&self, fact: &Fact) -> bool {
        !self.partitions.is_empty()
            && match fact {
                Fact::Notice(_) | Fact::Summary(_) => true,
                Fact::State(..) => self.member_count.is_some(),
                Fact::Members(_) => self.members_listed,
                Fact::Offsets(table) => {
                    table.rows.iter().filter_map(Row::id).any(|id| self.partitions.contains_key(&id))
                }
            }
    }

    pub fn has_members(&self) -> bool {
        !self.members.is_empty()
    }

    pub fn add(&mut self, fact: Fact) {
        match fact {
            Fact::Notice(state) => self.state = Some(state),
            Fact::Summary(summary) => {
                (self.state, self.member_count, self.total_lag) = (summary.state, summary.members, summary.total_lag);
            }
            Fact::State(state, count) => (self.state, self.member_count) = (Some(state), Some(count)),
            Fact::Members(rows) => self.add_members(&rows),
            Fact::Offsets(table) => self.add_offsets(table),
        }
    }

    fn add_offsets(&mut self, table: Table) {
        self.gaps.extend(table.header.is_none().then_some(NO_HEADER));
        self.gaps.extend(table.shortened.then_some(SHORTENED));
        let blank_is_unowned = table.header.is_some_and(|header| header.has(Column::MemberId));
        for row in &table.rows {
            if let Some(id) = row.member_id() {
                self.members.entry(id.into()).or_insert_with(|| row.member(id));
            }
            let Some(partition) = row.partition() else { continue };
            self.owners_missing |= row.is_damaged() || !row.shows_owner() && !blank_is_unowned;
            self.summed_lag = self.summed_lag.saturating_add(row.number(Column::Lag).unwrap_or(0).max(0));
            self.damaged.extend(row.is_damaged().then(|| partition.id.clone()));
            self.miscounted.extend((row.lag_agrees() == Some(false)).then(|| partition.id.clone()));
            self.partitions.insert(partition.id.clone(), partition);
        }
    }

    fn add_members(&mut self, rows: &[Row]) {
        self.members_listed = true;
        let mut alike = HashMap::new();
        for row in rows {
            let id = row.member_id().map(str::to_owned).unwrap_or_else(|| {
                // kafkactl prints no member id, and a row for each of a member's topics.
                let Member { client_id, host, .. } = row.member("");
                let name = format!("{client_id}@{}", host.trim_start_matches('/'));
                match *alike.entry((name.clone(), row.get(Column::Topic))).and_modify(|nth| *nth += 1).or_insert(1) {
                    1 => name,
                    nth => format!("{name}#{nth}"),
                }
            });
            let numbers =
                row.get(Column::Assigned).unwrap_or_default().split(',').filter_map(|n| n.trim().parse().ok());
            for partition in numbers.filter_map(|number| Some(TopicPartition::new(row.get(Column::Topic)?, number))) {
                let unknown = PartitionSample::unknown(partition.clone());
                self.partitions.entry(partition).or_insert(unknown).member = Some(id.clone());
                self.owners_missing = false;
            }
            self.members.insert(id.clone(), row.member(&id));
        }
    }

    pub fn into_sample(mut self) -> Sample {
        let state = self.state.unwrap_or(GroupState::Unknown);
        let said_empty = state == GroupState::Empty || self.member_count == Some(0) || self.members_listed;
        // Without the tool's notice, dashes all the way down are the best sign that there are no members.
        let shown_empty = state == GroupState::Unknown && self.member_count.is_none() && !self.partitions.is_empty();
        let known =
            if self.has_members() { !self.owners_missing } else { said_empty || shown_empty && !self.owners_missing };
        let mut gaps = self.describe_gaps();
        if known && !self.has_members() && !said_empty {
            gaps.push("No partition has an owner, but the paste does not give the group's state; a group that is rebalancing looks the same.".into());
        } else if !known && !self.partitions.is_empty() {
            gaps.push("The paste does not show who owns each partition.".into());
        }
        for partition in self.partitions.values() {
            if let Some(owner) = partition.member.as_ref().and_then(|id| self.members.get_mut(id)) {
                owner.assignment.push(partition.id.clone());
            }
        }
        Sample {
            state,
            members: known.then(|| self.members.into_values().collect()),
            partitions: self.partitions.into_values().collect(),
            gaps,
            pasted: true,
            ..Sample::default()
        }
    }

    fn describe_gaps(&self) -> Vec<String> {
        let mut gaps: Vec<String> = self.gaps.iter().map(|gap| gap.to_string()).collect();
        let names = |ids: &[TopicPartition]| listed(ids.iter().map(code));
        if self.partitions.is_empty() {
            gaps.push("The paste shows no offsets; ask for `kafka-consumer-groups.sh --describe --offsets`.".into());
        }
        if let Some(count) = self.member_count.filter(|count| *count > self.members.len()) {
            gaps.push(format!(
                "The paste counts {}, and names {}.",
                counted(count, "member"),
                number(self.members.len())
            ));
        }
        if let Some(total) = self.total_lag.filter(|total| *total > self.summed_lag) {
            let (total, summed) = (number(total), number(self.summed_lag));
            gaps.push(format!(
                "The paste is cut: the tool's total lag is {total}, and the rows shown add up to {summed}."
            ));
        }
        if !self.damaged.is_empty() {
            gaps.push(format!("The numbers of {} are cut off, rounded or garbled in the paste.", names(&self.damaged)));
        }
        if !self.miscounted.is_empty() {
            gaps.push(format!(
                "The pasted lag of {} is not log end minus commit; the offsets were used.",
                names(&self.miscounted)
            ));
        }
        let topics: Vec<&TopicPartition> = self.partitions.keys().collect();
        let holed =
            topics.chunk_by(|a, b| a.topic == b.topic).filter(|ids| ids[ids.len() - 1].partition as usize >= ids.len());
        let holed = listed(holed.map(|ids| code(&ids[0].topic)));
        if !holed.is_empty() {
            gaps.push(format!(
                "Some partitions of {holed} are not in the paste: left out, or with neither commit nor owner."
            ));
        }
        gaps
    }
}
