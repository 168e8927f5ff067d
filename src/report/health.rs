//! A surveyed cluster, as lists and as sections of the report.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use crate::evidence::health::findings::Finding;
use crate::evidence::health::quorum;
use crate::evidence::health::survey::Survey;
use crate::model::admin::size_text;
use crate::model::group::GroupState;
use crate::model::section::{StepSection, Table};
use crate::model::words::{code, counted, listed, number};

const MAX_ROWS: usize = 100;
const FINDINGS_IN_HEADLINE: usize = 3;

pub struct Inventory {
    pub brokers: Vec<BrokerRow>,
    pub topics: Vec<TopicRow>,
    pub groups: Vec<GroupRow>,
}

#[derive(Serialize, JsonSchema)]
pub struct BrokerRow {
    id: i32,
    address: Option<String>,
    rack: Option<String>,
    up: bool,
    leaders: usize,
    replicas: usize,
    /// In its fullest log folder.
    free_bytes: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
pub struct TopicRow {
    topic: String,
    partitions: usize,
    replication_factor: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct GroupRow {
    group: String,
    state: Option<GroupState>,
    members: Option<usize>,
    topics: BTreeSet<String>,
}

impl Inventory {
    pub fn of(survey: &Survey) -> Self {
        let partitions = || survey.topics.iter().flat_map(|topic| &topic.partitions);
        let ids: BTreeSet<i32> = survey
            .live()
            .into_iter()
            .chain(survey.down.keys().copied())
            .collect();
        let brokers = ids.into_iter().map(|id| {
            let listed = survey.cluster.brokers.iter().find(|broker| broker.id == id);
            BrokerRow {
                id,
                address: listed.map(|broker| format!("{}:{}", broker.host, broker.port)),
                rack: listed.and_then(|broker| broker.rack.clone()),
                up: !survey.down.contains_key(&id),
                leaders: partitions().filter(|info| info.leader == Some(id)).count(),
                replicas: partitions()
                    .filter(|info| info.replicas.contains(&id))
                    .count(),
                free_bytes: survey
                    .folders
                    .get(&id)
                    .into_iter()
                    .flatten()
                    .filter_map(|folder| folder.free_bytes)
                    .min(),
            }
        });
        let topics = survey.topics.iter().map(|topic| TopicRow {
            topic: topic.topic.clone(),
            partitions: topic.partitions.len(),
            replication_factor: topic
                .partitions
                .iter()
                .map(|info| info.replicas.len())
                .min()
                .unwrap_or(0),
        });
        let groups = survey.groups.iter().map(|group| GroupRow {
            group: group.name.clone(),
            state: group.info.as_ref().map(|info| info.state),
            members: group.members(),
            topics: group
                .partitions()
                .into_iter()
                .map(|id| id.topic.clone())
                .collect(),
        });
        Self {
            brokers: brokers.collect(),
            topics: topics.collect(),
            groups: groups.collect(),
        }
    }
}

pub fn all(survey: &Survey, findings: &[Finding], inventory: &Inventory) -> Vec<StepSection> {
    let section = |title: &str, sentences| StepSection {
        title: title.into(),
        sentences,
        ..StepSection::default()
    };
    let mut sections: Vec<StepSection> = findings
        .iter()
        .map(|finding| section("Findings", explained(finding)))
        .collect();
    sections.extend((!survey.gaps.is_empty()).then(|| section("Not seen", survey.gaps.clone())));

    let unknown = || "unknown".to_owned();
    let brokers = inventory.brokers.iter().map(|row| {
        vec![
            row.id.to_string(),
            if row.up { "up" } else { "down" }.into(),
            row.address.as_ref().map_or_else(unknown, code),
            row.rack.as_ref().map(code).unwrap_or_default(),
            number(row.leaders),
            number(row.replicas),
            row.free_bytes.map_or_else(unknown, size_text),
        ]
    });
    let mut brokers = list(
        "Brokers",
        &[
            "Broker", "State", "Address", "Rack", "Leads", "Replicas", "Free",
        ],
        brokers,
    );
    brokers.headline = Some(headline(survey, findings, inventory));
    brokers
        .sentences
        .push(quorum::sentence(survey).unwrap_or_else(|| {
            survey.cluster.controller.map_or_else(
                || "The cluster names no controller.".into(),
                |id| {
                    format!(
                        "The cluster names broker {id} as its controller; under KRaft that is any \
                     broker."
                    )
                },
            )
        }));
    let topics = inventory.topics.iter().map(|row| {
        vec![
            code(&row.topic),
            number(row.partitions),
            number(row.replication_factor),
        ]
    });
    let groups = inventory.groups.iter().map(|row| {
        let state = row.state.map_or_else(unknown, |state| format!("{state:?}"));
        vec![
            code(&row.group),
            state,
            row.members.map_or_else(unknown, number),
            listed(row.topics.iter().map(code)),
        ]
    });
    sections.push(brokers);
    sections.push(list("Topics", &["Topic", "Partitions", "Replicas"], topics));
    sections.push(list(
        "Groups",
        &["Group", "State", "Members", "Topics"],
        groups,
    ));
    sections
}

pub(super) fn list(
    title: &str,
    columns: &[&str],
    rows: impl ExactSizeIterator<Item = Vec<String>>,
) -> StepSection {
    let sentences = match rows.len() {
        0 => vec!["None that could be seen.".into()],
        1..=MAX_ROWS => Vec::new(),
        all => vec![format!(
            "The first {MAX_ROWS} of {}; `--format json` lists every one.",
            number(all)
        )],
    };
    let table = (rows.len() > 0).then(|| Table::new(columns, rows.take(MAX_ROWS)));
    StepSection {
        title: title.into(),
        sentences,
        table,
        ..StepSection::default()
    }
}

fn headline(survey: &Survey, findings: &[Finding], inventory: &Inventory) -> String {
    let size = format!(
        "{}, {} and {}",
        counted(inventory.brokers.len(), "broker"),
        counted(inventory.topics.len(), "topic"),
        counted(inventory.groups.len(), "group")
    );
    let mut sentences = match findings.iter().any(|finding| finding.kind.is_fault()) {
        true => Vec::new(),
        false if survey.gaps.is_empty() => vec![format!("The cluster is healthy: {size}.")],
        false => vec![format!(
            "No fault was found in {size}, but not everything could be seen."
        )],
    };
    sentences.extend(
        findings
            .iter()
            .take(FINDINGS_IN_HEADLINE)
            .map(|finding| finding.summary.clone()),
    );
    let held: BTreeSet<_> = findings
        .iter()
        .filter(|it| it.kind.holds_up())
        .flat_map(|it| &it.groups)
        .collect();
    sentences.extend(
        (!held.is_empty()).then(|| format!("Held up: {}.", listed(held.into_iter().map(code)))),
    );
    sentences.join(" ")
}

fn explained(finding: &Finding) -> Vec<String> {
    let mut by_topic: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for id in &finding.partitions {
        // Kafka's own topics go last, since they have many partitions and people look for theirs.
        by_topic
            .entry((id.topic.starts_with("__"), &id.topic))
            .or_default()
            .push(id.partition.to_string());
    }
    let partitions = by_topic
        .iter()
        .map(|((_, topic), numbers)| match numbers.len() {
            ..=12 => code(format!("{topic}:{}", numbers.join(","))),
            many => format!("{} of {}", number(many), code(topic)),
        });
    let mut facts = vec![finding.summary.clone()];
    facts.extend((!by_topic.is_empty()).then(|| format!("Affected: {}.", listed(partitions))));
    let label = if finding.kind.holds_up() {
        "Groups held up"
    } else {
        "Groups that read them"
    };
    facts.extend(
        (!finding.groups.is_empty())
            .then(|| format!("{label}: {}.", listed(finding.groups.iter().map(code)))),
    );
    vec![facts.join(" "), finding.advice.clone()]
}
