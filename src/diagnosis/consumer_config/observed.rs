//! What the cluster shows of an application, and its pace.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::diagnosis::facts::{Facts, PartitionFacts, Status, by_owner};
use crate::diagnosis::{Thresholds, classify};
use crate::model::evidence::{Change, Evidence, Sample};
use crate::model::finding::FindingKind;
use crate::model::topic::Settings;

/// In seconds. Commits closer together than this give no pace.
const MIN_SPAN: f64 = 3.0;

/// Whatever is `None` or empty was not seen.
#[derive(Default)]
pub struct Observed {
    pub broker: Option<Settings>,
    /// The group that the application is said to run as.
    pub runs_as: Option<String>,
    /// That group, or else the file's.
    pub group: Option<Group>,
    /// The file's `group.id`, where that is another.
    pub file_group: Option<Group>,
    /// The topics that the application is said to read.
    pub topics: Vec<String>,
    /// Each topic's `max.message.bytes`.
    pub largest_batches: BTreeMap<String, i64>,
    pub sizes: Option<RecordSizes>,
    /// The time to process one record, as a person states it.
    pub per_record: Option<Duration>,
    /// Why something was not seen, a sentence each.
    pub gaps: Vec<String>,
}

pub struct Group {
    pub name: String,
    pub seen: GroupSeen,
}

pub enum GroupSeen {
    Found(Box<Evidence>),
    /// With the nearest name that the cluster does know.
    Missing(Option<String>),
}

/// Keys and values of the newest records, uncompressed.
#[derive(Clone, Copy)]
pub struct RecordSizes {
    pub sampled: usize,
    pub mean: i64,
    pub largest: i64,
}

/// Rates are records a second.
#[derive(Clone, Copy, Default)]
pub(super) struct Measured {
    /// Of the slowest member that is behind. It works flat out, so this is all that it can do.
    pub flat_out: Option<f64>,
    /// Of the busiest member that keeps up. It could do more.
    pub at_least: Option<f64>,
    pub rate_in: Option<f64>,
    pub rate_out: Option<f64>,
    /// Members keep leaving and joining.
    pub is_churning: bool,
    pub is_stalled: bool,
}

impl Group {
    pub fn sample(&self) -> Option<&Sample> {
        self.evidence()?.latest()
    }

    pub(super) fn evidence(&self) -> Option<&Evidence> {
        match &self.seen {
            GroupSeen::Found(evidence) => Some(evidence),
            GroupSeen::Missing(_) => None,
        }
    }

    pub fn topics(&self) -> BTreeSet<&str> {
        self.sample()
            .iter()
            .flat_map(|sample| &sample.partitions)
            .map(|row| row.id.topic.as_str())
            .collect()
    }
}

impl Observed {
    pub(super) fn broker_text(&self, key: &str) -> Option<&str> {
        self.broker.as_ref()?.get(key)?.value.as_deref()
    }

    pub(super) fn broker_number(&self, key: &str) -> Option<i64> {
        self.broker_text(key)?.parse().ok()
    }

    pub(super) fn sample(&self) -> Option<&Sample> {
        self.group.as_ref()?.sample()
    }

    pub(super) fn members(&self) -> Option<usize> {
        Some(self.sample()?.members.as_ref()?.len())
    }
}

pub fn has_pace(evidence: &Evidence) -> bool {
    let measured = measure(evidence);
    measured.flat_out.or(measured.at_least).is_some()
}

pub(super) fn measure(evidence: &Evidence) -> Measured {
    let (Some(latest), thresholds) = (evidence.latest(), Thresholds::default()) else {
        return Measured::default();
    };
    let facts = Facts::of(evidence, latest, &thresholds);
    let since = facts
        .members
        .last(Change::Joined)
        .unwrap_or(f64::MIN)
        .max(-facts.window());
    let owners = by_owner(&facts.parts)
        .into_iter()
        .filter(|(owner, _)| owner.is_some());
    let paces: Vec<Pace> = owners
        .filter_map(|(_, parts)| pace(&parts, since))
        .collect();
    let of = |flat_out: bool| {
        paces
            .iter()
            .filter(move |pace| pace.is_flat_out == flat_out)
            .map(|pace| pace.rate)
    };
    let findings = classify(evidence, &thresholds).findings;
    let found =
        |kinds: &[FindingKind]| findings.iter().any(|finding| kinds.contains(&finding.kind));
    let is_churning = found(&[FindingKind::Rebalancing, FindingKind::CrashLoop]);
    Measured {
        // Members that keep rebalancing spend much of their time not working.
        flat_out: of(true).reduce(f64::min).filter(|_| !is_churning),
        at_least: of(false).reduce(f64::max),
        rate_in: facts.rates().0,
        rate_out: paces.iter().map(|pace| pace.rate).reduce(|a, b| a + b),
        is_churning,
        is_stalled: found(&[FindingKind::StalledGroup, FindingKind::StuckPartition]),
    }
}

struct Pace {
    rate: f64,
    is_flat_out: bool,
}

/// One member's progress from its first commit since `since` to its last. It goes by commits alone,
/// so that a burst of input cannot make the member look fast.
fn pace(parts: &[&PartitionFacts], since: f64) -> Option<Pace> {
    let times = || {
        parts
            .iter()
            .flat_map(|part| part.trace.moves())
            .map(|commit| commit.at)
            .filter(|&at| at >= since)
    };
    let (from, until) = (times().reduce(f64::min)?, times().reduce(f64::max)?);
    let progress = |part: &PartitionFacts| {
        let before = part.trace.committed_at(from).or(part
            .trace
            .commits
            .first()
            .map(|commit| commit.offset));
        part.trace
            .committed_at(until)
            .zip(before)
            .map_or(0.0, |(after, before)| after - before)
    };
    let never_ran_dry =
        |part: &PartitionFacts| part.trace.end_before(from) > part.trace.committed_at(until);
    let is_flat_out = |part: &&PartitionFacts| {
        progress(part) > 0.0 && (part.status == Status::Behind || never_ran_dry(part))
    };
    let records: f64 = parts.iter().map(|part| progress(part)).sum();
    (until - from >= MIN_SPAN && records > 0.0).then(|| Pace {
        rate: records / (until - from),
        is_flat_out: parts.iter().any(is_flat_out),
    })
}
