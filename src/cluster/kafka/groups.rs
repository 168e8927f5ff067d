//! Groups and their commits.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::time::Duration;

use super::client::{Client, Failed, Outcome};
use super::faults::Subject;
use super::ffi::{Answer, Code, Request, Rights, Row};
use super::handle::lock;
use super::names::{check_group, check_partition};
use crate::cluster::deadline::Deadline;
use crate::cluster::only;
use crate::model::group::{
    Commit, Commits, GroupInfo, GroupKind, GroupListing, GroupState, OFFSETS_TOPIC, offsets_partition,
};
use crate::model::partition::TopicPartition;
use crate::model::reading::{Fault, FaultKind, Reading};

/// librdkafka's work on a list of partitions grows with its square.
pub const PARTITIONS_PER_REQUEST: usize = 250;
/// With so many partitions in sight, a group is too small to be worth a connection of our own. With none, it may be any size.
const FEW_PARTITIONS: Range<usize> = 1..2000;
const BULK_PATIENCE: Duration = Duration::from_secs(2);
/// librdkafka remembers so many coordinators, and looks up any further one again and again.
const COORDINATORS_REMEMBERED: usize = 10;
/// The old list request waits for every broker, a dead one too.
const OLD_LIST_PATIENCE: Duration = Duration::from_secs(2);

impl Client {
    pub fn list_groups(&self, deadline: Deadline) -> Reading<Vec<GroupListing>> {
        let mut kinds = self.consumer_groups(deadline)?;
        let (all, whole) = self.handle()?.native().groups_of_any_kind(None, deadline.left());
        if !whole {
            return Err(Fault::new(FaultKind::Timeout, "a broker did not list its groups; check the brokers"));
        }
        let (unnamed, named): (Vec<_>, Vec<_>) = all
            .into_iter()
            .filter(|(group, _)| !kinds.contains_key(group))
            .partition(|(_, protocol)| protocol.is_empty());
        kinds.extend(named.into_iter().map(|(group, protocol)| (group, kind_of_protocol(&protocol))));
        kinds.extend(self.newer_kinds(unnamed.into_iter().map(|(group, _)| group).collect(), deadline)?);
        Ok(kinds.into_iter().map(|(group, kind)| GroupListing { group, kind }).collect())
    }

    fn consumer_groups(&self, deadline: Deadline) -> Reading<BTreeMap<String, GroupKind>> {
        match self.ask_one(Request::ConsumerGroups, deadline).map_err(|failed| Subject::CLUSTER.failed(&failed))? {
            Answer::ConsumerGroups(groups) => Ok(groups.into_iter().map(|it| (it.group, it.kind)).collect()),
            _ => Err(Subject::CLUSTER.unanswered()),
        }
    }

    /// For groups that exist, yet that no request of librdkafka's describes. A share group holds no commits.
    fn newer_kinds(&self, groups: Vec<String>, deadline: Deadline) -> Reading<Vec<(String, GroupKind)>> {
        if groups.is_empty() {
            return Ok(Vec::new());
        }
        // One may be an ordinary group that was created a moment ago.
        let ordinary = self.consumer_groups(deadline)?;
        let kinds = self.commits(&groups, deadline).into_iter().zip(groups).map(|(commits, group)| {
            let kind = ordinary.get(&group).copied().unwrap_or(match commits {
                Ok(commits) if commits.is_empty() => GroupKind::Share,
                Ok(_) => GroupKind::Streams,
                Err(_) => GroupKind::Unknown,
            });
            (group, kind)
        });
        Ok(kinds.collect())
    }

    pub fn groups(&self, groups: &[String], deadline: Deadline) -> Vec<Reading<GroupInfo>> {
        let request = |group| Request::Group { group, rights: false };
        let mut answers = self.ask_each_group(groups, request, deadline, described);
        let is_dead = |answer: &Reading<GroupInfo>| answer.as_ref().is_ok_and(|info| info.state == GroupState::Dead);
        let dead: BTreeSet<&String> =
            groups.iter().zip(&answers).filter(|(_, it)| is_dead(it)).map(|it| it.0).collect();
        if dead.is_empty() {
            return answers;
        }
        // Kafka calls a missing group dead, and a live share or streams group too.
        let existing = self.existing_among(&dead, deadline);
        for (group, answer) in groups.iter().zip(&mut answers).filter(|(_, answer)| is_dead(answer)) {
            *answer = existing.clone().and_then(|kinds| match kinds.into_iter().find(|(name, _)| name == group) {
                Some((_, kind @ (GroupKind::Share | GroupKind::Streams | GroupKind::Unknown))) => {
                    Ok(opaque(group, kind))
                }
                _ => Err(Subject::group(group).fault(Code::GroupIdNotFound)),
            });
        }
        answers
    }

    fn existing_among(&self, groups: &BTreeSet<&String>, deadline: Deadline) -> Reading<Vec<(String, GroupKind)>> {
        let only = groups.first().filter(|_| groups.len() == 1).map(|group| group.as_str());
        let (listed, whole) =
            self.handle()?.native().groups_of_any_kind(only, deadline.at_most(OLD_LIST_PATIENCE).left());
        let listed: Vec<String> = listed.into_iter().map(|(name, _)| name).filter(|it| groups.contains(it)).collect();
        if !whole && listed.len() < groups.len() {
            let detail = "no consumer group has this name, and a broker did not list its groups; check the brokers";
            return Err(Fault::new(FaultKind::Timeout, detail));
        }
        self.newer_kinds(listed, deadline)
    }

    pub fn rights_on_groups(&self, groups: &[String], deadline: Deadline) -> Vec<Reading<Rights>> {
        let request = |group| Request::Group { group, rights: true };
        self.ask_each_group(groups, request, deadline, |group, outcome| match outcome {
            Ok(Answer::Group(_, rights)) => Ok(rights),
            other => described(group, other).map(|_| None),
        })
    }

    pub fn commits(&self, groups: &[String], deadline: Deadline) -> Vec<Reading<Commits>> {
        let in_sight: usize = lock(&self.leaders).values().map(BTreeMap::len).sum();
        if groups.len() <= COORDINATORS_REMEMBERED && FEW_PARTITIONS.contains(&in_sight) {
            return self.commits_of_each(groups, deadline);
        }
        let brief = deadline.at_most(BULK_PATIENCE.min(deadline.half()));
        let named: Vec<&String> = groups.iter().filter(|group| check_group(group).is_ok()).collect();
        let placed = named.iter().zip(self.likely_coordinators(&named, brief));
        let placed: Vec<_> = placed.filter_map(|(&group, broker)| Some((group, broker?))).collect();
        let mut bulk = self.commits_in_bulk(&placed, brief);
        let found: Vec<_> = groups.iter().map(|group| bulk.remove(group)).collect();
        let missed = groups.iter().zip(&found).filter(|(_, found)| found.is_none()).map(|(group, _)| group.clone());
        let mut others = self.commits_of_each(&missed.collect::<Vec<_>>(), deadline).into_iter();
        found.into_iter().filter_map(|found| found.map(Ok).or_else(|| others.next())).collect()
    }

    fn commits_of_each(&self, groups: &[String], deadline: Deadline) -> Vec<Reading<Commits>> {
        self.ask_each_group(
            groups,
            |group| Request::AllCommits { group },
            deadline,
            |group, outcome| {
                let commits = commit_rows(group, outcome)?.into_iter().filter_map(|row| {
                    let partition = row.partition.clone();
                    Some((partition, commit(group, row).transpose()?))
                });
                Ok(commits.collect())
            },
        )
    }

    pub fn stable_commits(
        &self,
        group: &str,
        partitions: &[TopicPartition],
        deadline: Deadline,
    ) -> Vec<Reading<Option<Commit>>> {
        let check = |partition| check_group(group).and(check_partition(partition));
        let distinct: BTreeSet<&TopicPartition> = partitions.iter().filter(|it| check(it).is_ok()).collect();
        let distinct: Vec<TopicPartition> = distinct.into_iter().cloned().collect();
        let request = |chunk: &[_]| Request::StableCommits { group: group.to_owned(), partitions: chunk.to_vec() };
        let requests: Vec<Request> = distinct.chunks(PARTITIONS_PER_REQUEST).map(request).collect();
        let mut found = HashMap::new();
        for (chunk, outcome) in distinct.chunks(PARTITIONS_PER_REQUEST).zip(self.ask(&requests, deadline)) {
            match commit_rows(group, outcome) {
                Ok(rows) if rows.is_empty() => found.extend(chunk.iter().map(|it| (it.clone(), Ok(None)))),
                Ok(rows) => found.extend(rows.into_iter().map(|row| (row.partition.clone(), commit(group, row)))),
                Err(fault) => found.extend(chunk.iter().map(|it| (it.clone(), Err(fault.clone())))),
            }
        }
        let answer = |partition| {
            check(partition)?;
            found.get(partition).cloned().unwrap_or_else(|| Err(Subject::group(group).on(partition).unanswered()))
        };
        partitions.iter().map(answer).collect()
    }

    /// For many groups, one look at the offsets topic saves most of the requests. It may be hidden from us.
    fn likely_coordinators(&self, groups: &[&String], deadline: Deadline) -> Vec<Option<i32>> {
        let Ok((topic, _)) = only(self.topics(&[OFFSETS_TOPIC.to_owned()], false, deadline.at_most(deadline.half())))
        else {
            return Vec::new();
        };
        let partitions = topic.partitions;
        groups.iter().map(|group| partitions.get(offsets_partition(group, partitions.len()) as usize)?.leader).collect()
    }

    /// One request for each group, so that a silent coordinator holds up only its own.
    fn ask_each_group<T>(
        &self,
        groups: &[String],
        request: impl Fn(String) -> Request,
        deadline: Deadline,
        read: impl Fn(&str, Outcome) -> Reading<T>,
    ) -> Vec<Reading<T>> {
        let asked: Vec<&String> = groups.iter().filter(|group| check_group(group).is_ok()).collect();
        let requests: Vec<Request> = asked.iter().map(|&group| request(group.clone())).collect();
        let are_many = asked.len() > COORDINATORS_REMEMBERED;
        let guesses = if are_many { self.likely_coordinators(&asked, deadline) } else { Vec::new() };
        let mut outcomes = self.ask_at(&requests, &guesses, deadline).into_iter();
        let answer = |group: &String| {
            check_group(group)?;
            read(group, outcomes.next().ok_or_else(|| Subject::group(group).unanswered())?)
        };
        groups.iter().map(answer).collect()
    }
}

fn described(group: &str, outcome: Outcome) -> Reading<GroupInfo> {
    match outcome {
        Ok(Answer::Group(mut info, _)) => {
            info.members.sort_by(|a, b| a.id.cmp(&b.id));
            info.members.iter_mut().for_each(|member| member.assignment.sort());
            Ok(info)
        }
        Ok(_) => Err(Subject::group(group).unanswered()),
        // librdkafka names another protocol only in its words: "… is not a consumer group (connect)."
        Err(Failed::Refused(refusal)) if refusal.code == Code::InvalidArgument => {
            let protocol = refusal.text.rsplit_once('(').map_or("", |(_, rest)| rest.trim_end_matches([')', '.']));
            Ok(opaque(group, kind_of_protocol(protocol)))
        }
        Err(failed) => Err(Subject::group(group).failed(&failed)),
    }
}

fn kind_of_protocol(protocol: &str) -> GroupKind {
    match protocol {
        "connect" => GroupKind::Connect,
        "consumer" => GroupKind::Classic,
        _ => GroupKind::Unknown,
    }
}

/// A group whose state and members cannot be read.
fn opaque(group: &str, kind: GroupKind) -> GroupInfo {
    GroupInfo { group: group.to_owned(), state: GroupState::Unknown, kind, members: Vec::new(), coordinator: None }
}

fn commit_rows(group: &str, outcome: Outcome) -> Reading<Vec<Row>> {
    match outcome {
        Ok(Answer::Rows(rows)) => Ok(rows),
        Ok(_) => Err(Subject::group(group).unanswered()),
        Err(Failed::Refused(refusal)) if refusal.code == Code::GroupIdNotFound => Ok(Vec::new()),
        Err(failed) => Err(Subject::group(group).failed(&failed)),
    }
}

fn commit(group: &str, row: Row) -> Reading<Option<Commit>> {
    if let Some(error) = row.error {
        return Err(Subject::group(group).on(&row.partition).fault(error));
    }
    let leader_epoch = Some(row.leader_epoch).filter(|epoch| *epoch >= 0);
    Ok((row.offset >= 0).then_some(Commit { offset: row.offset, metadata: row.metadata, leader_epoch }))
}
