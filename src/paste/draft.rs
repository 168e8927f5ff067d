//! What a paste says of one group at one moment, and the sample that follows from it.

use std::collections::HashMap;

use super::statement::{Fact, Table, member_name};
use crate::model::evidence::{PartitionSample, Sample};
use crate::model::group::{GroupKind, GroupState, Member};
use crate::model::partition::TopicPartition;
use crate::model::words::{code, counted, listed, number};

#[derive(Default)]
pub(super) struct Draft {
    pub state: Option<GroupState>,
    pub offsets: Box<Table>,
    member_count: Option<usize>,
    /// From a table of members, so that nobody is missing. Each has the number of partitions that
    /// it is said to own.
    listed: Option<Vec<(Member, usize)>>,
}

const NO_HEADER: &str = "The paste has no header, so its columns were read as those of \
                         `kafka-consumer-groups.sh`, and rows may have been filtered out.";
const SHORTENED: &str =
    "Rows of the paste were left out or garbled, so the total lag is a lower bound.";
const AMBIGUOUS: &str = "One table has a partition twice, and a column that is not known. The \
                         later row was taken to be the newer; head that column `Cluster` or \
                         `Time` if it is one.";

impl Draft {
    /// Whether the fact must be from a later run of the tool. `holds` tells the partitions of this
    /// draft.
    pub fn is_followed_by(&self, fact: &Fact, holds: impl Fn(&TopicPartition) -> bool) -> bool {
        self.has_offsets()
            && match fact {
                Fact::Notice(_) | Fact::Summary(_) => true,
                Fact::State(..) => self.member_count.is_some(),
                Fact::Members(_) => self.listed.is_some(),
                Fact::Offsets(table) => table.partitions.iter().any(|row| holds(&row.id)),
            }
    }

    pub fn has_offsets(&self) -> bool {
        !self.offsets.partitions.is_empty()
    }

    pub fn has_members(&self) -> bool {
        !self.offsets.members.is_empty()
            || self
                .listed
                .as_ref()
                .is_some_and(|listed| !listed.is_empty())
    }

    pub fn add(&mut self, fact: Fact) {
        match fact {
            Fact::Notice(state) => self.state = Some(state),
            Fact::Summary(summary) => {
                (self.state, self.member_count) = (summary.state, summary.members);
                self.offsets.total_lag = summary.total_lag;
            }
            Fact::State(state, count) => {
                (self.state, self.member_count) = (Some(state), Some(count))
            }
            Fact::Members(members) => self.listed = Some(with_ids(members)),
            Fact::Offsets(table) => self.offsets.append(*table),
        }
    }

    pub fn into_sample(mut self) -> Sample {
        let state = self.state.unwrap_or(GroupState::Unknown);
        let said_empty =
            state == GroupState::Empty || self.member_count == Some(0) || self.listed.is_some();
        // Without the tool's notice, dashes all the way down are the best sign that there are no
        // members.
        let shown_empty =
            state == GroupState::Unknown && self.member_count.is_none() && self.has_offsets();
        let mut gaps = self.settle_owners();
        gaps.extend(self.describe_gaps());
        let Table {
            at,
            kind,
            mut partitions,
            mut members,
            owners_missing,
            ..
        } = *self.offsets;
        let known = if members.is_empty() {
            said_empty || shown_empty && !owners_missing
        } else {
            !owners_missing
        };
        if known && members.is_empty() && !said_empty {
            gaps.push(
                "No partition has an owner, but the paste does not give the group's state; a \
                 group that is rebalancing looks the same."
                    .into(),
            );
        } else if !known && !partitions.is_empty() {
            gaps.push("The paste does not show who owns each partition.".into());
        }
        partitions.shrink_to_fit();
        members.shrink_to_fit();
        gaps.shrink_to_fit();
        let (kind, members) = (kind.unwrap_or(GroupKind::Unknown), known.then_some(members));
        Sample {
            at,
            state,
            kind,
            members,
            partitions,
            gaps,
            pasted: true,
            ..Sample::default()
        }
    }

    /// Makes the rows and the members agree. A partition that only a member's assignment names is
    /// owned and unknown.
    fn settle_owners(&mut self) -> Vec<String> {
        let Table {
            partitions,
            members,
            owners_missing,
            ..
        } = &mut *self.offsets;
        let mut gaps = Vec::new();
        if partitions.is_empty() {
            gaps.push(
                "The paste shows no offsets; ask for `kafka-consumer-groups.sh --describe \
                 --offsets`."
                    .into(),
            );
        }
        let listed_members = self.listed.take().unwrap_or_default();
        let counts: Vec<_> = listed_members
            .iter()
            .map(|(member, count)| (member.id.clone(), *count))
            .collect();
        members.extend(listed_members.into_iter().map(|(member, _)| member));
        members.sort_by(|a, b| a.id.cmp(&b.id));
        members.dedup_by(|later, earlier| {
            let is_same = later.id == earlier.id;
            if is_same {
                std::mem::swap(later, earlier);
                earlier.assignment.append(&mut later.assignment);
            }
            is_same
        });

        partitions.sort_unstable_by(|a, b| a.id.cmp(&b.id));
        let shown = partitions.len();
        for member in members.iter() {
            for id in &member.assignment {
                let index = partitions[..shown]
                    .binary_search_by(|row| row.id.cmp(id))
                    .unwrap_or_else(|_| {
                        partitions.push(PartitionSample::unknown(id.clone()));
                        partitions.len() - 1
                    });
                partitions[index]
                    .member
                    .get_or_insert_with(|| member.id.clone());
                *owners_missing = false;
            }
        }
        if shown > 0 && partitions.len() > shown {
            let names = listed(partitions[shown..].iter().map(|row| code(&row.id)));
            gaps.push(format!(
                "The members own {names}, for which the paste has no row."
            ));
        }
        partitions.sort_unstable_by(|a, b| a.id.cmp(&b.id));
        partitions.dedup_by(|later, earlier| later.id == earlier.id);

        let place = |members: &[Member], id: &String| {
            members.binary_search_by(|member| member.id.cmp(id)).ok()
        };
        for row in partitions.iter() {
            if let Some(owner) = row.member.as_ref().and_then(|id| place(members, id)) {
                members[owner].assignment.push(row.id.clone());
            }
        }
        for member in members.iter_mut() {
            member.assignment.sort_unstable();
            member.assignment.dedup();
            member.assignment.shrink_to_fit();
        }
        let owns = |id| place(members, id).map_or(0, |index| members[index].assignment.len());
        let short = listed(
            counts
                .iter()
                .filter(|(id, count)| *count > owns(id))
                .map(|(id, _)| code(id)),
        );
        if shown > 0 && !short.is_empty() {
            gaps.push(format!(
                "The paste counts more partitions for {short} than it shows, so rows may be \
                 missing."
            ));
        }
        gaps
    }

    fn describe_gaps(&self) -> Vec<String> {
        let table = &self.offsets;
        let marks = [
            (table.shortened, SHORTENED),
            (table.headless, NO_HEADER),
            (table.ambiguous, AMBIGUOUS),
        ];
        let mut gaps: Vec<String> = marks
            .iter()
            .filter(|(holds, _)| *holds)
            .map(|(_, gap)| gap.to_string())
            .collect();
        let names = |ids: &[TopicPartition]| listed(ids.iter().map(code));
        if let Some(count) = self
            .member_count
            .filter(|count| *count > table.members.len())
        {
            let (count, named) = (counted(count, "member"), number(table.members.len()));
            gaps.push(format!("The paste counts {count}, and names {named}."));
        }
        if let Some(total) = table.total_lag.filter(|total| *total > table.summed_lag) {
            let (total, summed) = (number(total), number(table.summed_lag));
            gaps.push(format!(
                "The paste is cut: the tool's total lag is {total}, and the rows shown add up to \
                 {summed}."
            ));
        }
        if !table.damaged.is_empty() {
            gaps.push(format!(
                "The numbers of {} are cut off, rounded or garbled in the paste.",
                names(&table.damaged)
            ));
        }
        if !table.miscounted.is_empty() {
            gaps.push(format!(
                "The pasted lag of {} is not log end minus commit; the offsets were used.",
                names(&table.miscounted)
            ));
        }
        let topics = table.partitions.chunk_by(|a, b| a.id.topic == b.id.topic);
        let holed = topics.filter(|rows| rows[rows.len() - 1].id.partition as usize >= rows.len());
        let holed = listed(holed.map(|rows| code(&rows[0].id.topic)));
        if !holed.is_empty() {
            gaps.push(format!(
                "Some partitions of {holed} are not in the paste: left out, or with neither \
                 commit nor owner."
            ));
        }
        gaps
    }
}

/// kafkactl and kaf print no member id, and kafkactl has a row for each of a member's topics.
fn with_ids(mut members: Vec<(Member, usize)>) -> Vec<(Member, usize)> {
    let mut alike = HashMap::new();
    for (member, _) in members
        .iter_mut()
        .filter(|(member, _)| member.id.is_empty())
    {
        let name = member_name(&member.client_id, &member.host);
        let topic = member.assignment.first().map(|id| id.topic.clone());
        member.id = match *alike
            .entry((name.clone(), topic))
            .and_modify(|nth| *nth += 1)
            .or_insert(1)
        {
            1 => name,
            nth => format!("{name}#{nth}"),
        };
    }
    members
}
