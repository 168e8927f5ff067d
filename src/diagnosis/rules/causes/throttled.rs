//! A broker quota explains the pace.

use std::collections::BTreeSet;

use super::{Symptoms, troubled};
use crate::diagnosis::facts::{Facts, PartitionFacts, by_owner, flow};
use crate::diagnosis::phrases::{NO_RESET_TO_LATEST, records};
use crate::diagnosis::rules::{Found, Weight};
use crate::model::admin::size_text;
use crate::model::finding::FindingKind;
use crate::model::quota::{FetchQuota, QuotaEntity, QuotaScope};
use crate::model::words::{rate, run_command};

/// A throttled client gets about this share of its quota. Brokers count more bytes than the records
/// have, and allow bursts.
const NEAR: std::ops::RangeInclusive<f64> = 0.4..=1.6;
/// It gets less where one fetch takes several of the broker's windows, and so does a slow client.
const POSSIBLE: std::ops::RangeInclusive<f64> = 0.2..=2.0;

/// Matching the input would leave the backlog as it is.
const HEADROOM: f64 = 2.0;

/// A quota that matches the group's pace.
struct Starving {
    quota: FetchQuota,
    /// Records a second, of the partitions that share the quota.
    rate_in: f64,
    pace: f64,
    /// Of one record.
    bytes: f64,
    /// Of the quota, that the pace comes to.
    share: f64,
    brokers: usize,
}

/// A `consumer_byte_rate` with which the group can catch up.
#[derive(Clone, Debug)]
pub struct Raise {
    pub entity: QuotaEntity,
    pub rate: String,
}

pub fn find(facts: &Facts, symptoms: &Symptoms) -> Option<Found> {
    if !symptoms.verdict().is_trouble() || facts.is_deserted {
        return None;
    }
    let waiting = troubled(facts);
    let began = facts.fell_behind(&waiting);
    let starving = starving(facts)?;
    let Starving {
        quota,
        pace,
        bytes,
        share,
        ..
    } = &starving;
    let summary = format!(
        "A broker quota limits how fast the group may fetch, and {} wait.",
        records(&waiting)
    );
    let evidence = format!(
        "The `consumer_byte_rate` of {} is {} a second on each broker. At about {} a record, \
         that matches its pace of {}. The input is {}.",
        quota.entity(),
        size_text(quota.bytes_per_second as u64),
        size_text(*bytes as u64),
        rate(*pace),
        rate(starving.rate_in),
    );
    let advice = match starving.raise(facts) {
        Some(raise) => format!(
            "If the cluster's owner agrees, raise or lift that quota: {} plans that.",
            run_command("set-quota", &raise.inputs())
        ),
        None => {
            "Ask the cluster's owner to raise or lift that quota, with the runbook `set-quota`."
                .into()
        }
    };
    let found = Found::new(FindingKind::Throttled, &waiting, summary, evidence, advice)
        .avoid(format!(
            "Do not add consumers that would share the quota. {NO_RESET_TO_LATEST}"
        ))
        .or_if(
            !is_named(quota) || quota.user != QuotaScope::Any || !NEAR.contains(share),
            FindingKind::UnderProvisioned,
            "The consumer's metric `fetch-throttle-time-avg` is above 0 only under a quota.",
        )
        .began(began);
    Some(found.weight(Weight::Cause))
}

pub fn quota_to_raise(facts: &Facts) -> Option<Raise> {
    starving(facts)?.raise(facts)
}

fn starving(facts: &Facts) -> Option<Starving> {
    let quotas = &facts.evidence.inspection.as_ref()?.quotas;
    quotas.first()?;
    by_owner(troubled(facts)).into_values().find_map(|own| {
        let client_id = &own[0].owner?.client_id;
        let bytes = record_bytes(facts, &own)?;
        let mut applying: Vec<_> = quotas
            .iter()
            .filter(|it| it.may_apply_to(client_id))
            .collect();
        // A client's own quota takes the place of the default one.
        if applying
            .iter()
            .any(|it| is_named(it) && it.user == QuotaScope::Any)
        {
            applying.retain(|it| it.client_id != QuotaScope::Default || it.user != QuotaScope::Any);
        }
        applying.into_iter().find_map(|quota| {
            let sharing = facts.matching(|part| {
                quota.client_id == QuotaScope::Any
                    || part.owner.is_some_and(|it| it.client_id == *client_id)
            });
            let brokers: BTreeSet<_> = sharing.iter().map(|part| part.row.leader).collect();
            let pace = flow(&sharing).rate_out;
            let share = pace * bytes / (quota.bytes_per_second * brokers.len() as f64);
            let fits = if is_named(quota) { POSSIBLE } else { NEAR };
            fits.contains(&share).then(|| Starving {
                quota: quota.clone(),
                rate_in: flow(&sharing).rate_in,
                pace,
                bytes,
                share,
                brokers: brokers.len(),
            })
        })
    })
}

impl Starving {
    /// A default stays as it is, since it protects the cluster from everybody else. A single client
    /// id can get a quota of its own in its place.
    fn raise(&self, facts: &Facts) -> Option<Raise> {
        let mut entity = self.quota.entity();
        if entity.client_id == QuotaScope::Default {
            let owners = troubled(facts).into_iter().filter_map(|part| part.owner);
            let mut ids = BTreeSet::from_iter(owners.map(|owner| &owner.client_id));
            let only = ids.pop_first().filter(|_| ids.is_empty())?;
            entity.client_id = QuotaScope::Named(only.clone());
        }
        let is_someones =
            |scope: &QuotaScope| matches!(scope, QuotaScope::Named(it) if !it.is_empty());
        // The pace shows what the quota buys, unless that is less than the records' sizes suggest.
        let input = self.rate_in * self.bytes / self.brokers as f64 / self.share.min(1.0);
        let kilobytes = input.max(self.quota.bytes_per_second) * HEADROOM / 1000.0;
        (is_someones(&entity.user) || is_someones(&entity.client_id)).then(|| Raise {
            entity,
            rate: format!("{}KB", kilobytes.ceil().max(1.0)),
        })
    }
}

impl Raise {
    fn inputs(&self) -> Vec<(&str, &str)> {
        let all = [
            ("user", self.entity.user.as_input()),
            ("client_id", self.entity.client_id.as_input()),
            ("consumer_byte_rate", Some(self.rate.as_str())),
        ];
        Vec::from_iter(
            all.into_iter()
                .filter_map(|(name, value)| Some((name, value?))),
        )
    }
}

fn is_named(quota: &FetchQuota) -> bool {
    matches!(quota.client_id, QuotaScope::Named(_))
}

/// As stored, which is what a quota counts. Failing that, the size of one record.
fn record_bytes(facts: &Facts, parts: &[&PartitionFacts]) -> Option<f64> {
    let inspection = facts.evidence.inspection.as_ref()?;
    parts.iter().find_map(|part| {
        let head = inspection.head(&part.row.id)?;
        let records = part
            .row
            .log_start
            .map(|start| head.until.saturating_sub(start));
        let stored = head.log_bytes.zip(records.filter(|&it| it > 0));
        let mean = stored.map(|(bytes, records)| bytes as f64 / records as f64);
        mean.or(head.record_bytes.map(|bytes| bytes as f64))
    })
}
