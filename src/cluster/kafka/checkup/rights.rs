//! The ACLs that each built-in runbook needs, against those that the brokers say we have.

use std::collections::BTreeSet;
use std::time::Duration;

use super::{Check, Scope, Status, check};
use crate::cluster::deadline::Deadline;
use crate::cluster::kafka::client::Client;
use crate::cluster::kafka::topics::Rights;
use crate::model::group::{GroupKind, OFFSETS_TOPIC};
use crate::model::reading::{FaultKind, Reading};
use crate::model::words::{code, counted, listed};

const MAX_GROUPS: usize = 20;

#[derive(Clone, Copy, PartialEq)]
enum On {
    Group,
    Topic,
    OffsetsTopic,
    DeadLetterTopic,
    Cluster,
    /// Kafka tells no rights on a topic that does not exist.
    NewTopic,
    /// Its rights are no ACLs.
    Connect,
}

struct Need {
    /// Kafka's name and number for it.
    operation: (&'static str, i32),
    on: On,
    /// What is lost without it, if the runbook still runs.
    only_for: Option<&'static str>,
}

impl Need {
    const fn new(operation: (&'static str, i32), on: On) -> Self {
        Self {
            operation,
            on,
            only_for: None,
        }
    }

    const fn only_for(self, purpose: &'static str) -> Self {
        Self {
            only_for: Some(purpose),
            ..self
        }
    }
}

const READ: (&str, i32) = ("READ", 3);
const WRITE: (&str, i32) = ("WRITE", 4);
const CREATE: (&str, i32) = ("CREATE", 5);
const DELETE: (&str, i32) = ("DELETE", 6);
const ALTER: (&str, i32) = ("ALTER", 7);
const DESCRIBE: (&str, i32) = ("DESCRIBE", 8);

const SEE_GROUP: Need = Need::new(DESCRIBE, On::Group);
const SEE_TOPIC: Need = Need::new(DESCRIBE, On::Topic);
const READ_GROUP: Need = Need::new(READ, On::Group);
const READ_TOPIC: Need = Need::new(READ, On::Topic);
const SEE_SETTINGS: Need = Need::new(("DESCRIBE_CONFIGS", 10), On::Topic);
const ALTER_SETTINGS: Need = Need::new(("ALTER_CONFIGS", 11), On::Topic);
const HISTORY: Need = Need::new(READ, On::OffsetsTopic).only_for("the history of commits");
const USE_CONNECT: Need = Need::new(WRITE, On::Connect);
const ALTER_QUOTAS: Need = Need::new(ALTER_SETTINGS.operation, On::Cluster);
const TRIAGE: &[Need] = &[
    SEE_GROUP,
    SEE_TOPIC,
    HISTORY,
    READ_TOPIC.only_for("record ages and hot keys"),
    SEE_SETTINGS.only_for("retention"),
];
const INSPECTION: &[Need] = &[
    SEE_TOPIC,
    SEE_SETTINGS.only_for("settings"),
    READ_TOPIC.only_for("record times and transactions"),
    Need::new(DESCRIBE, On::Cluster),
];
const SETTING: &[Need] = &[
    SEE_SETTINGS,
    ALTER_SETTINGS,
    SEE_GROUP.only_for("ruling out a loss"),
    Need::new(DESCRIBE, On::Cluster).only_for("sizes, and ruling out other readers"),
];
const REASSIGNMENT: &[Need] = &[
    SEE_SETTINGS,
    ALTER_SETTINGS.only_for("a throttle"),
    Need::new(ALTER, On::Cluster),
];

const STOP_CHECK: &[Need] = &[SEE_TOPIC, SEE_SETTINGS, Need::new(DESCRIBE, On::Cluster)];

const RUNBOOKS: &[(&str, &[Need])] = &[
    ("lag-triage", TRIAGE),
    ("fleet-triage", TRIAGE),
    (
        "fix",
        &[
            SEE_GROUP,
            SEE_TOPIC,
            HISTORY,
            READ_GROUP.only_for("moving offsets"),
            READ_TOPIC.only_for("suspects and moving offsets"),
            ALTER_SETTINGS.only_for("a longer retention"),
            ALTER_QUOTAS.only_for("raising a quota"),
            Need::new(ALTER, On::Cluster).only_for("aborting a transaction"),
        ],
    ),
    ("reset-offsets", &[READ_GROUP, READ_TOPIC]),
    (
        "restore-offsets",
        &[
            READ_GROUP,
            READ_TOPIC,
            Need::new(DELETE, On::Group).only_for("removing a new commit"),
        ],
    ),
    ("copy-group", &[READ_GROUP, READ_TOPIC]),
    (
        "delete-group",
        &[
            Need::new(DELETE, On::Group),
            READ_TOPIC,
            READ_GROUP.only_for("the undo"),
            Need::new(DESCRIBE, On::Cluster).only_for("removing the emptied group at once"),
        ],
    ),
    (
        "set-quota",
        &[Need::new(SEE_SETTINGS.operation, On::Cluster), ALTER_QUOTAS],
    ),
    ("restart-connector", &[USE_CONNECT]),
    (
        "reset-connector-offsets",
        &[
            USE_CONNECT,
            SEE_GROUP.only_for("a sink"),
            SEE_TOPIC.only_for("a sink"),
        ],
    ),
    (
        "replay-after-bad-deploy",
        &[READ_GROUP, READ_TOPIC, HISTORY],
    ),
    (
        "skip-poison-record",
        &[
            READ_GROUP,
            READ_TOPIC,
            Need::new(WRITE, On::DeadLetterTopic),
        ],
    ),
    (
        "redrive-dead-letters",
        &[
            Need::new(READ, On::DeadLetterTopic),
            READ_TOPIC,
            Need::new(WRITE, On::Topic),
            SEE_SETTINGS.only_for("ruling out compaction"),
            Need::new(DESCRIBE, On::Cluster).only_for("ruling out other readers"),
        ],
    ),
    (
        "audit-consumer-config",
        &[
            SEE_GROUP.only_for("the group's pace"),
            READ_TOPIC.only_for("record sizes"),
        ],
    ),
    ("cluster-health", INSPECTION),
    ("inspect-topic", INSPECTION),
    ("read-records", &[READ_TOPIC]),
    ("smoke-test", &[Need::new(WRITE, On::Topic), READ_TOPIC]),
    ("create-topic", &[Need::new(CREATE, On::NewTopic)]),
    (
        "add-partitions",
        &[
            Need::new(ALTER, On::Topic),
            READ_TOPIC.only_for("a sample of keys"),
        ],
    ),
    ("extend-retention", &[SEE_SETTINGS, ALTER_SETTINGS]),
    ("shorten-retention", SETTING),
    ("set-topic-config", SETTING),
    (
        "disk-usage",
        &[
            Need::new(DESCRIBE, On::Cluster),
            SEE_SETTINGS.only_for("growth and retention"),
        ],
    ),
    ("find-records", &[READ_TOPIC]),
    (
        "abort-transaction",
        &[READ_TOPIC, Need::new(ALTER, On::Cluster)],
    ),
    (
        "delete-topic",
        &[Need::new(DELETE, On::Topic), SEE_SETTINGS, SEE_GROUP],
    ),
    ("raise-replication", REASSIGNMENT),
    ("reassign-partitions", REASSIGNMENT),
    ("check-broker-stop", STOP_CHECK),
    (
        "restart-brokers",
        &[
            SEE_TOPIC,
            SEE_SETTINGS,
            Need::new(DESCRIBE, On::Cluster),
            Need::new(ALTER, On::Cluster).only_for("restoring leaders"),
        ],
    ),
    ("elect-leaders", &[SEE_TOPIC, Need::new(ALTER, On::Cluster)]),
    (
        "drain-broker",
        &[
            SEE_TOPIC,
            SEE_SETTINGS,
            ALTER_SETTINGS,
            Need::new(ALTER, On::Cluster),
            Need::new(("DESCRIBE_CONFIGS", 10), On::Cluster),
            Need::new(("ALTER_CONFIGS", 11), On::Cluster),
        ],
    ),
];

#[cfg(test)]
pub fn covers(runbook: &str) -> bool {
    RUNBOOKS.iter().any(|(name, _)| *name == runbook)
}

struct Resource {
    kind: On,
    name: String,
    operations: Rights,
}

pub fn of_runbooks(client: &Client, scope: &Scope, within: Duration) -> Vec<Check> {
    let resources = match client.block_on(resources(client, scope, within)) {
        Ok(resources) => resources,
        Err(fault) => return vec![check("rights", Status::Failed, fault.detail)],
    };
    let count = |kind| {
        resources
            .iter()
            .filter(|resource| resource.kind == kind)
            .count()
    };
    let (groups, topics) = (count(On::Group), count(On::Topic));
    let checked = format!(
        "{} and {}",
        counted(groups, "group"),
        counted(topics, "topic")
    );
    let summary = match (groups, topics) {
        (0, _) => check(
            "rights",
            Status::Warning,
            "no group can be seen; name one with `--group` to learn why",
        ),
        (_, 0) => check(
            "rights",
            Status::Warning,
            "no topic of a group can be seen; name one with `--topic` to learn why",
        ),
        _ => check("rights", Status::Ok, format!("asked about {checked}")),
    };
    let runbooks = RUNBOOKS.iter().map(|(name, needs)| {
        // An operator who may only look has a sound setup.
        let if_lacking = if name.ends_with("-triage") {
            Status::Failed
        } else {
            Status::Warning
        };
        match (
            judge(needs, &resources),
            needs.iter().find_map(|need| unaskable(need, &resources)),
        ) {
            ((lacking, limits), _) if !lacking.is_empty() => {
                check(name, if_lacking, [lacking, limits].concat().join("; "))
            }
            ((_, limits), _) if !limits.is_empty() => check(
                name,
                Status::Warning,
                format!("runs, but {}", limits.join("; ")),
            ),
            (_, Some(need)) => check(
                name,
                Status::Skipped,
                format!("needs {need}, which cannot be asked about"),
            ),
            _ if groups == 0 || topics == 0 => check(
                name,
                Status::Skipped,
                "lacks nothing on what could be checked",
            ),
            _ => check(name, Status::Ok, "has all that it needs"),
        }
    });
    [summary].into_iter().chain(runbooks).collect()
}

fn unaskable(need: &Need, resources: &[Resource]) -> Option<String> {
    match need.on {
        On::Cluster if resources.iter().all(|it| it.kind != On::Cluster) => {
            Some(format!("{} on the cluster", need.operation.0))
        }
        On::Connect => Some("a login to Kafka Connect that may write".into()),
        On::NewTopic => Some(format!("{} on the new topic", need.operation.0)),
        _ => None,
    }
}

/// What stops the runbook, and what only limits it.
fn judge(needs: &[Need], resources: &[Resource]) -> (Vec<String>, Vec<String>) {
    let (mut lacking, mut limits) = (Vec::new(), Vec::new());
    for Need {
        operation: (operation, number),
        on,
        only_for,
    } in needs
    {
        let without = resources
            .iter()
            .filter(|it| it.kind == *on && !it.operations.allow(*number));
        let what = match (listed(without.map(|it| code(&it.name))), on) {
            (names, _) if names.is_empty() => continue,
            (_, On::Cluster) => "the cluster".to_owned(),
            (names, On::Group) => format!("group {names}"),
            (names, _) => format!("topic {names}"),
        };
        match only_for {
            Some(purpose) => limits.push(format!("needs {operation} on {what} for {purpose}")),
            None => lacking.push(format!("needs {operation} on {what}")),
        }
    }
    (lacking, limits)
}

async fn resources(client: &Client, scope: &Scope, within: Duration) -> Reading<Vec<Resource>> {
    let deadline = || Deadline::after(within);
    let mut groups = scope.groups.clone();
    if groups.is_empty() && scope.topics.is_empty() {
        let ordinary = [GroupKind::Classic, GroupKind::Consumer, GroupKind::Simple];
        let visible = client
            .list_groups(deadline())
            .await?
            .into_iter()
            .filter(|it| ordinary.contains(&it.kind));
        groups = visible
            .map(|listing| listing.group)
            .take(MAX_GROUPS)
            .collect();
    }
    let mut topics: BTreeSet<String> = scope.topics.iter().cloned().collect();
    let commits = client
        .commits(&groups, deadline())
        .await
        .into_iter()
        .flatten()
        .flat_map(|commits| commits.into_keys());
    topics.extend(commits.map(|partition| partition.topic));
    let described = client.groups(&groups, true, deadline()).await;
    for (group, described) in groups.iter().zip(&described) {
        match described {
            Ok((info, _)) => topics.extend(
                info.members
                    .iter()
                    .flat_map(|it| &it.assignment)
                    .map(|it| it.topic.clone()),
            ),
            Err(fault) if fault.kind == FaultKind::NotFound && scope.groups.contains(group) => {
                return Err(fault.clone());
            }
            Err(_) => {}
        }
    }
    let mut named: Vec<(On, String)> = topics.into_iter().map(|topic| (On::Topic, topic)).collect();
    named.push((On::OffsetsTopic, OFFSETS_TOPIC.to_owned()));
    named.extend(
        scope
            .dead_letter_topic
            .clone()
            .map(|topic| (On::DeadLetterTopic, topic)),
    );
    let names: Vec<String> = named.iter().map(|(_, topic)| topic.clone()).collect();
    let on_topics = client
        .topics(&names, true, deadline())
        .await
        .into_iter()
        .map(|it| it.map(|(_, rights)| rights));
    let on_groups = described.into_iter().map(|it| it.map(|(_, rights)| rights));
    let on_cluster = (
        (On::Cluster, "cluster".to_owned()),
        client.rights_on_cluster(deadline()).await,
    );
    (groups
        .into_iter()
        .map(|group| (On::Group, group))
        .zip(on_groups))
    .chain(named.into_iter().zip(on_topics))
    .chain([on_cluster])
    .filter_map(|((kind, name), rights)| resource(kind, name, rights))
    .collect()
}

/// `None` where there is nothing to judge: on a new cluster, or with a broker that does not tell
/// rights.
fn resource(kind: On, name: String, rights: Reading<Option<Rights>>) -> Option<Reading<Resource>> {
    let operations = match rights {
        Ok(rights) => rights?,
        Err(fault) if fault.kind == FaultKind::Denied => Rights::NONE,
        // The second was listed a moment ago, and has gone since.
        Err(fault)
            if fault.kind == FaultKind::NotFound
                && matches!(kind, On::OffsetsTopic | On::Group) =>
        {
            return None;
        }
        Err(fault) => return Some(Err(fault)),
    };
    Some(Ok(Resource {
        kind,
        name,
        operations,
    }))
}
