//! The ACLs that each built-in runbook needs, against those that the brokers say we have.

use std::collections::BTreeSet;
use std::time::Duration;

use super::clock::OFFSETS_TOPIC;
use super::{Check, Scope, Status, check};
use crate::cluster::kafka::client::Client;
use crate::cluster::kafka::deadline::Deadline;
use crate::cluster::kafka::ffi::Rights;
use crate::model::group::GroupKind;
use crate::model::reading::{FaultKind, Reading};
use crate::model::words::{code, counted, listed};

const MOST_GROUPS: usize = 20;

#[derive(Clone, Copy, PartialEq)]
enum On {
    Group,
    Topic,
    OffsetsTopic,
    DeadLetterTopic,
}

struct Need {
    /// Kafka's name and number for it.
    operation: (&'static str, i32),
    on: On,
    /// What is lost without it, if the runbook still runs.
    only_for: Option<&'static str>,
}

const READ: (&str, i32) = ("READ", 3);
const DESCRIBE: (&str, i32) = ("DESCRIBE", 8);

const SEE_GROUP: Need = Need { operation: DESCRIBE, on: On::Group, only_for: None };
const SEE_TOPIC: Need = Need { operation: DESCRIBE, on: On::Topic, only_for: None };
const COMMIT_GROUP: Need = Need { operation: READ, on: On::Group, only_for: None };
const COMMIT_TOPIC: Need = Need { operation: READ, on: On::Topic, only_for: None };
const HISTORY: Need = Need { operation: READ, on: On::OffsetsTopic, only_for: Some("the history of commits") };
const AGES: Need = Need { operation: READ, on: On::Topic, only_for: Some("record ages and hot keys") };
const RETENTION: Need = Need { operation: ("DESCRIBE_CONFIGS", 10), on: On::Topic, only_for: Some("retention") };
const UNCOMMIT: Need =
    Need { operation: ("DELETE", 6), on: On::Group, only_for: Some("removing a commit that was new") };
const DEAD_LETTERS: Need = Need { operation: ("WRITE", 4), on: On::DeadLetterTopic, only_for: None };
const TRIAGE: &[Need] = &[SEE_GROUP, SEE_TOPIC, HISTORY, AGES, RETENTION];

/// Each with what a missing right makes of its check: an operator who may only look has a sound setup.
const RUNBOOKS: &[(&str, &[Need], Status)] = &[
    ("lag-triage", TRIAGE, Status::Failed),
    ("fleet-triage", TRIAGE, Status::Failed),
    ("reset-offsets", &[COMMIT_GROUP, COMMIT_TOPIC], Status::Warning),
    ("restore-offsets", &[COMMIT_GROUP, COMMIT_TOPIC, UNCOMMIT], Status::Warning),
    ("replay-after-bad-deploy", &[COMMIT_GROUP, COMMIT_TOPIC, HISTORY], Status::Warning),
    ("skip-poison-record", &[COMMIT_GROUP, COMMIT_TOPIC, DEAD_LETTERS], Status::Warning),
];

#[cfg(test)]
pub fn covers(runbook: &str) -> bool {
    RUNBOOKS.iter().any(|(name, ..)| *name == runbook)
}

struct Resource {
    kind: On,
    name: String,
    operations: BTreeSet<i32>,
}

pub fn of_runbooks(client: &Client, scope: &Scope, within: Duration) -> Vec<Check> {
    let resources = match resources(client, scope, within) {
        Ok(resources) => resources,
        Err(fault) => return vec![check("rights", Status::Failed, fault.detail)],
    };
    let count = |kind| resources.iter().filter(|resource| resource.kind == kind).count();
    let (groups, topics) = (count(On::Group), count(On::Topic));
    let checked = format!("{} and {}", counted(groups, "group"), counted(topics, "topic"));
    let summary = match (groups, topics) {
        (0, _) => check("rights", Status::Warning, "no group can be seen; name one with `--group` to learn why"),
        (_, 0) => {
            check("rights", Status::Warning, "no topic of a group can be seen; name one with `--topic` to learn why")
        }
        _ => check("rights", Status::Ok, format!("asked about {checked}")),
    };
    let runbooks = RUNBOOKS.iter().map(|(name, needs, if_lacking)| match judge(needs, &resources) {
        (lacking, limits) if !lacking.is_empty() => check(name, *if_lacking, [lacking, limits].concat().join("; ")),
        (_, limits) if !limits.is_empty() => check(name, Status::Warning, format!("runs, but {}", limits.join("; "))),
        _ if groups == 0 || topics == 0 => check(name, Status::Skipped, "lacks nothing on what could be checked"),
        _ => check(name, Status::Ok, "has all that it needs"),
    });
    [summary].into_iter().chain(runbooks).collect()
}

/// What stops the runbook, and what only limits it.
fn judge(needs: &[Need], resources: &[Resource]) -> (Vec<String>, Vec<String>) {
    let (mut lacking, mut limits) = (Vec::new(), Vec::new());
    for Need { operation: (operation, number), on, only_for } in needs {
        let without = resources.iter().filter(|it| it.kind == *on && !it.operations.contains(number));
        let (names, noun) =
            (listed(without.map(|it| code(&it.name))), if *on == On::Group { "group" } else { "topic" });
        match only_for {
            _ if names.is_empty() => {}
            Some(purpose) => limits.push(format!("needs {operation} on {noun} {names} for {purpose}")),
            None => lacking.push(format!("needs {operation} on {noun} {names}")),
        }
    }
    (lacking, limits)
}

fn resources(client: &Client, scope: &Scope, within: Duration) -> Reading<Vec<Resource>> {
    let deadline = || Deadline::after(within);
    let mut groups = scope.groups.clone();
    if groups.is_empty() && scope.topics.is_empty() {
        let ordinary = [GroupKind::Classic, GroupKind::Consumer, GroupKind::Simple];
        let visible = client.list_groups(deadline())?.into_iter().filter(|it| ordinary.contains(&it.kind));
        groups = visible.map(|listing| listing.group).take(MOST_GROUPS).collect();
    }
    let mut topics: BTreeSet<String> = scope.topics.iter().cloned().collect();
    let commits = client.commits(&groups, deadline()).into_iter().flatten().flat_map(|commits| commits.into_keys());
    topics.extend(commits.map(|partition| partition.topic));
    for (group, described) in groups.iter().zip(client.groups(&groups, deadline())) {
        match described {
            Ok(info) => topics.extend(info.members.into_iter().flat_map(|it| it.assignment).map(|it| it.topic)),
            Err(fault) if fault.kind == FaultKind::NotFound && scope.groups.contains(group) => return Err(fault),
            Err(_) => {}
        }
    }
    let mut named: Vec<(On, String)> = topics.into_iter().map(|topic| (On::Topic, topic)).collect();
    named.push((On::OffsetsTopic, OFFSETS_TOPIC.to_owned()));
    named.extend(scope.dead_letter_topic.clone().map(|topic| (On::DeadLetterTopic, topic)));
    let names: Vec<String> = named.iter().map(|(_, topic)| topic.clone()).collect();
    let on_topics = client.topics(&names, true, deadline()).into_iter().map(|answer| answer.map(|(_, rights)| rights));
    let on_groups =
        groups.iter().map(|group| (On::Group, group.clone())).zip(client.rights_on_groups(&groups, deadline()));
    on_groups
        .chain(named.into_iter().zip(on_topics))
        .filter_map(|((kind, name), rights)| resource(kind, name, rights))
        .collect()
}

/// `None` where there is nothing to judge: on a new cluster, or with a broker that does not tell rights.
fn resource(kind: On, name: String, rights: Reading<Rights>) -> Option<Reading<Resource>> {
    let operations = match rights {
        Ok(rights) => rights?,
        Err(fault) if fault.kind == FaultKind::Denied => BTreeSet::new(),
        Err(fault) if fault.kind == FaultKind::NotFound && kind == On::OffsetsTopic => return None,
        Err(fault) => return Some(Err(fault)),
    };
    Some(Ok(Resource { kind, name, operations }))
}
