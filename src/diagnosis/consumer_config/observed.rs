//! What the cluster shows of an application, and its pace.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::diagnosis::facts::{Facts, Status, by_owner, flow};
use crate::diagnosis::{Thresholds, classify};
use crate::model::evidence::{Evidence, Sample};
use crate::model::finding::FindingKind;
use crate::model::topic::Settings;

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
        self.sample().iter().flat_map(|sample| &sample.partitions).map(|row| row.id.topic.as_str()).collect()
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
    let (Some(latest), thresholds) = (evidence.latest(), Thresholds::default()) else { return Measured::default() };
    let facts = Facts::of(evidence, latest, &thresholds);
    let (rate_in, rate_out) = facts.rates();
    let (mut behind, mut keeping_up) = (Vec::new(), Vec::new());
    for (_, parts) in by_owner(&facts.parts).into_iter().filter(|(owner, _)| owner.is_some() && rate_out.is_some()) {
        let pace = Some(flow(&parts).rate_out).filter(|&pace| pace > 0.0);
        let has = |status| parts.iter().any(|part| part.status == status);
        match (has(Status::Behind), has(Status::KeepingUp)) {
            (true, _) => behind.extend(pace),
            (_, true) => keeping_up.extend(pace),
            _ => {}
        }
    }
    let findings = classify(evidence, &thresholds).findings;
    let found = |kinds: &[FindingKind]| findings.iter().any(|finding| kinds.contains(&finding.kind));
    let is_churning = found(&[FindingKind::Rebalancing, FindingKind::CrashLoop]);
    Measured {
        // Members that keep rebalancing spend much of their time not working.
        flat_out: behind.into_iter().reduce(f64::min).filter(|_| !is_churning),
        at_least: keeping_up.into_iter().reduce(f64::max),
        rate_in,
        rate_out,
        is_churning,
        is_stalled: found(&[FindingKind::StalledGroup, FindingKind::StuckPartition]),
    }
}
