//! Who may do what. These shapes are stored in journals: add to them, and never rename or remove.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use wildmatch::WildMatch;

use super::connector::GROUP_PREFIX;
use super::words::code;

/// Kafka's own topics hold every team's commits and transactions, so no pattern covers them.
const INTERNAL_PREFIX: &str = "__";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Right {
    /// Every other right includes it.
    View,
    Propose,
    Approve,
    ReadRecords,
    RunCommands,
}

/// What one team may do. Names are patterns with `*` and `?`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Role {
    pub team: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub topics: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub connectors: Vec<String>,
    /// Brokers, quotas and every group, topic and connector.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cluster: bool,
    /// Where it holds; everywhere if not given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clusters: Option<Vec<String>>,
    pub may: Vec<Right>,
}

/// Someone's roles. Only [`Self::on`] looks at their `clusters`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rights(pub Vec<Role>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource<'a> {
    Group(&'a str),
    Topic(&'a str),
    Connector(&'a str),
    Cluster,
}

/// A name with a `*` in it stands for all that it matches.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Resources {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub groups: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub topics: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub connectors: BTreeSet<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cluster: bool,
}

/// What a run or an incident tells of, and so who may view it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Audience {
    /// Each name that its cluster goes by: profile, id and address.
    pub cluster_names: Vec<String>,
    pub named: Resources,
    /// Where the contents of records come from that it shows.
    #[serde(default, skip_serializing_if = "Resources::is_empty")]
    pub contents: Resources,
}

/// A right that someone lacks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("it takes the right `{}` on {resource}", .right.name())]
pub struct Lack {
    pub right: Right,
    pub resource: String,
}

/// How `serve` knows who acts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Login {
    pub kind: LoginKind,
    /// It stays the same when a person's name changes.
    pub subject: String,
    /// In a journal, those on the run's cluster.
    pub rights: Rights,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LoginKind {
    Person,
    Token,
    /// It has no roles: the rules of `serve` say what it runs.
    Alert,
    /// A part that someone plays on a simulated cluster.
    Demonstration,
}

/// How it is known who gave an approval.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Identity {
    /// At a shell.
    #[default]
    Claimed,
    /// By a login.
    Verified,
}

impl Right {
    pub fn name(self) -> &'static str {
        match self {
            Self::View => "view",
            Self::Propose => "propose",
            Self::Approve => "approve",
            Self::ReadRecords => "read_records",
            Self::RunCommands => "run_commands",
        }
    }
}

impl Identity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Claimed => "claimed",
            Self::Verified => "verified",
        }
    }
}

impl LoginKind {
    pub fn is_human(self) -> bool {
        matches!(self, Self::Person | Self::Demonstration)
    }
}

impl Role {
    fn gives(&self, right: Right, resource: Resource) -> bool {
        let is_given = self.may.contains(&right) || right == Right::View && !self.may.is_empty();
        is_given && (self.cluster || self.names(resource, right))
    }

    /// A sink connector's group is the connector's, and whoever has the group may look at both.
    fn names(&self, resource: Resource, right: Right) -> bool {
        match resource {
            Resource::Group(name) => {
                let connector = name.strip_prefix(GROUP_PREFIX);
                covers(&self.groups, name)
                    || connector.is_some_and(|it| covers(&self.connectors, it))
            }
            Resource::Topic(name) => {
                !name.starts_with(INTERNAL_PREFIX) && covers(&self.topics, name)
            }
            Resource::Connector(name) => {
                covers(&self.connectors, name)
                    || right == Right::View
                        && covers(&self.groups, &format!("{GROUP_PREFIX}{name}"))
            }
            Resource::Cluster => false,
        }
    }
}

/// A `?` stands for one character, and so never for the `*` of another pattern.
fn covers(patterns: &[String], name: &str) -> bool {
    patterns.iter().any(|pattern| {
        pattern == name
            || !(name.contains('*') && pattern.contains('?'))
                && WildMatch::new(pattern).matches(name)
    })
}

impl Rights {
    /// Those that hold on the cluster with these names.
    pub fn on(&self, cluster_names: &[String]) -> Self {
        let holds = |role: &&Role| {
            let clusters = role.clusters.as_ref();
            clusters.is_none_or(|named| named.iter().any(|name| cluster_names.contains(name)))
        };
        let here = self.0.iter().filter(holds).map(|role| Role {
            clusters: None,
            ..role.clone()
        });
        Self(here.collect())
    }

    pub fn allow(&self, right: Right, resource: Resource) -> bool {
        self.0.iter().any(|role| role.gives(right, resource))
    }

    /// Over anything at all.
    pub fn include(&self, right: Right) -> bool {
        let gives = |role: &Role| right == Right::View || role.may.contains(&right);
        self.0.iter().any(gives)
    }

    pub fn check(&self, right: Right, resources: &Resources) -> Result<(), Lack> {
        match resources.iter().find(|it| !self.allow(right, *it)) {
            Some(resource) => Err(Lack {
                right,
                resource: resource.to_string(),
            }),
            None => Ok(()),
        }
    }

    pub fn may_view(&self, audience: &Audience) -> bool {
        let here = self.on(&audience.cluster_names);
        here.check(Right::View, &audience.named).is_ok()
            && here.check(Right::ReadRecords, &audience.contents).is_ok()
    }

    /// The roles of the teams that have a part in these resources. A run lists only their names, so
    /// that a colleague who is in fewer teams can view it.
    pub fn of_teams_with(&self, resources: &Resources) -> Self {
        let has_part = |role: &&Role| resources.iter().any(|it| role.gives(Right::View, it));
        let teams: BTreeSet<_> = self.0.iter().filter(has_part).map(|it| &it.team).collect();
        let is_kept = |role: &&Role| resources.is_empty() || teams.contains(&role.team);
        Self(self.0.iter().filter(is_kept).cloned().collect())
    }

    /// All that they can view, as patterns.
    pub fn viewable(&self) -> Resources {
        let mut all = Resources::default();
        for role in &self.0 {
            all.groups.extend(role.groups.iter().cloned());
            all.topics.extend(role.topics.iter().cloned());
            all.connectors.extend(role.connectors.iter().cloned());
            all.cluster |= role.cluster;
        }
        all
    }
}

impl Resources {
    pub fn cluster() -> Self {
        Self {
            cluster: true,
            ..Self::default()
        }
    }

    /// What a run's inputs or a step's arguments name, by the usual words for them. The topics of a
    /// group are often another team's, so beside a group they do not count.
    pub fn named_by(values: &Map<String, Value>) -> Self {
        let mut named = Self {
            groups: texts(values, &["group", "groups"])
                .map(str::to_owned)
                .collect(),
            connectors: texts(values, &["connector"]).map(str::to_owned).collect(),
            ..Self::default()
        };
        if named.is_empty() {
            named.topics = Self::topics_named_by(values);
        }
        named
    }

    /// Each may be written `orders:0,2`.
    pub fn topics_named_by(values: &Map<String, Value>) -> BTreeSet<String> {
        let topic = |text: &str| text.split(':').next().unwrap_or(text).to_owned();
        texts(values, &["topic", "topics", "dlq"])
            .map(topic)
            .collect()
    }

    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }

    pub fn iter(&self) -> impl Iterator<Item = Resource<'_>> {
        (self.cluster.then_some(Resource::Cluster).into_iter())
            .chain(self.groups.iter().map(|it| Resource::Group(it)))
            .chain(self.topics.iter().map(|it| Resource::Topic(it)))
            .chain(self.connectors.iter().map(|it| Resource::Connector(it)))
    }

    /// What names nothing in particular belongs to no team.
    pub fn or_cluster(self) -> Self {
        if self.is_empty() {
            Self::cluster()
        } else {
            self
        }
    }
}

fn texts<'a>(values: &'a Map<String, Value>, keys: &'a [&str]) -> impl Iterator<Item = &'a str> {
    let given = keys.iter().filter_map(|key| values.get(*key));
    let items = given.flat_map(|value| match value {
        Value::Array(items) => items.as_slice(),
        value => std::slice::from_ref(value),
    });
    items.filter_map(Value::as_str).filter(|it| !it.is_empty())
}

impl<'a> Extend<Resource<'a>> for Resources {
    fn extend<T: IntoIterator<Item = Resource<'a>>>(&mut self, resources: T) {
        for resource in resources {
            match resource {
                Resource::Group(name) => _ = self.groups.insert(name.into()),
                Resource::Topic(name) => _ = self.topics.insert(name.into()),
                Resource::Connector(name) => _ = self.connectors.insert(name.into()),
                Resource::Cluster => self.cluster = true,
            }
        }
    }
}

impl<'a> FromIterator<Resource<'a>> for Resources {
    fn from_iter<T: IntoIterator<Item = Resource<'a>>>(resources: T) -> Self {
        let mut all = Self::default();
        all.extend(resources);
        all
    }
}

impl fmt::Display for Resource<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Group(name) => write!(f, "group {}", code(name)),
            Self::Topic(name) => write!(f, "topic {}", code(name)),
            Self::Connector(name) => write!(f, "connector {}", code(name)),
            Self::Cluster => f.write_str("the whole cluster"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rights(yaml: &str) -> Rights {
        serde_yaml::from_str(yaml).unwrap()
    }

    #[test]
    fn no_pattern_covers_kafka_s_own_topics() {
        let all = rights("[{ team: a, topics: ['*'], may: [read_records] }]");
        assert!(all.allow(Right::ReadRecords, Resource::Topic("orders")));
        assert!(!all.allow(Right::View, Resource::Topic("__consumer_offsets")));
    }

    #[test]
    fn a_pattern_is_covered_only_by_a_wider_one() {
        let covered = |own: &str| covers(&[own.into()], "pay-*");
        assert_eq!(
            ["pay-*", "pay*", "*", "pay-?", "pay-a*"].map(covered),
            [true, true, true, false, false]
        );
    }

    #[test]
    fn a_right_holds_only_over_its_own_role_s_names_and_clusters() {
        let mixed = rights(
            "[{ team: a, groups: [a], may: [approve], clusters: [eu] }, { team: b, groups: [b], may: [view] }]",
        );
        let may = |cluster: &str, group| {
            let here = mixed.on(&[cluster.into()]);
            here.allow(Right::Approve, Resource::Group(group))
        };
        assert_eq!(
            [may("eu", "a"), may("eu", "b"), may("us", "a")],
            [true, false, false]
        );
    }
}
