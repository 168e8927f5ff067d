//! Splits series by where they come from: one set for each replica of each cluster's exporter.

use std::collections::BTreeMap;
use std::time::Duration;

use super::api::{Labels, Point, Series};
use super::exporters::Exporter;
use super::{ByPartition, Error, Owners, Points, Scraped};
use crate::model::evidence::Sample;
use crate::model::partition::TopicPartition;

pub struct Set {
    pub exporter: &'static Exporter,
    pub source: Labels,
    pub scraped: Scraped,
}

/// All that was read from one kind of exporter. Groups and sources are the keys.
pub struct Reading {
    exporter: &'static Exporter,
    positions: BTreeMap<String, BTreeMap<Labels, ByPartition>>,
    ends: BTreeMap<Labels, ByPartition>,
    members: BTreeMap<(String, Labels), Points>,
    owners: BTreeMap<(String, Labels), Owners>,
}

impl Reading {
    /// `now` is the time of the samples, by Prometheus's clock.
    pub fn new(
        exporter: &'static Exporter,
        [positions, ends, members]: [Vec<Series>; 3],
        now: f64,
    ) -> Self {
        let source = |series: &Series| {
            let mut labels = series.metric.clone();
            labels.retain(|name, _| exporter.tells_source(name));
            labels
        };
        let group = |series: &Series| series.metric.get(exporter.group).cloned();
        let add = |partitions: &mut ByPartition, series: &Series| {
            if let Some(id) = partition(exporter, &series.metric) {
                merge(partitions.entry(id).or_default(), &series.values, now);
            }
        };
        let mut reading = Self {
            exporter,
            positions: BTreeMap::new(),
            ends: BTreeMap::new(),
            members: BTreeMap::new(),
            owners: BTreeMap::new(),
        };
        for series in positions {
            if let Some(id) = exporter.owner_in(&series.metric) {
                let key = (group(&series).unwrap_or_default(), source(&series));
                let owners = reading.owners.entry(key).or_default();
                add_owner(owners, id, &series.values, now);
            }
            let sources = reading.positions.entry(group(&series).unwrap_or_default());
            add(
                sources.or_default().entry(source(&series)).or_default(),
                &series,
            );
        }
        for series in ends {
            add(reading.ends.entry(source(&series)).or_default(), &series);
        }
        for series in members {
            let key = (group(&series).unwrap_or_default(), source(&series));
            merge(reading.members.entry(key).or_default(), &series.values, now);
        }
        reading
    }

    pub fn sets(&self, group: &str, sample: &Sample) -> Vec<Result<Set, Error>> {
        let sources = self.positions.get(group).into_iter().flatten();
        let set = |(source, positions): (&Labels, &ByPartition)| {
            if positions.is_empty() {
                return Err(Error::NoPartitions);
            }
            if positions.values().all(Vec::is_empty) {
                return Err(Error::NoSeries);
            }
            let key = (group.to_owned(), source.clone());
            let members = self.members.get(&key).into_iter().flatten();
            let ends = self.ends.get(source);
            let mut scraped = Scraped {
                interval: interval(positions).ok_or(Error::OneScrape)?,
                ends: ends.map(|all| within(all, sample)).unwrap_or_default(),
                members: members.map(|&(age, count)| (age, count as usize)).collect(),
                owners: self.owners.get(&key).cloned().unwrap_or_default(),
                is_cached: self.exporter.is_cached,
                delay: self.exporter.delay,
                ..Scraped::default()
            };
            match self.exporter.gives_commits {
                true => scraped.commits = within(positions, sample),
                false => scraped.lags = within(positions, sample),
            }
            Ok(Set {
                exporter: self.exporter,
                source: source.clone(),
                scraped,
            })
        };
        sources.map(set).collect()
    }
}

fn partition(exporter: &Exporter, labels: &Labels) -> Option<TopicPartition> {
    let number = labels.get(exporter.partition)?.parse().ok()?;
    Some(TopicPartition::new(labels.get(exporter.topic)?, number))
}

/// Leaves out -1 and NaN, which stand for no value, and scrapes after `now`. A partition has several
/// series where a label names its owner.
fn merge(points: &mut Points, values: &[Point], now: f64) {
    points.extend(values.iter().filter_map(|point @ &Point(_, value)| {
        (value.is_finite() && value >= 0.0).then_some((age(point, now)?, value as i64))
    }));
    points.sort_by(|a, b| b.cmp(a));
    points.dedup_by_key(|(age, _)| *age);
}

fn add_owner(owners: &mut Owners, id: &str, values: &[Point], now: f64) {
    let ages = values.iter().filter_map(|it| age(it, now));
    let known = owners.get(id).map(|it| [*it.start(), *it.end()]);
    let ages = ages.chain(known.into_iter().flatten());
    if let Some((last, first)) = ages.clone().min().zip(ages.max()) {
        owners.insert(id.to_owned(), last..=first);
    }
}

fn age(&Point(at, _): &Point, now: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(now - at).ok()
}

fn within(all: &ByPartition, sample: &Sample) -> ByPartition {
    (sample.partitions.iter())
        .filter_map(|row| all.get_key_value(&row.id))
        .filter(|(_, points)| !points.is_empty())
        .map(|(id, points)| (id.clone(), points.clone()))
        .collect()
}

/// The median gap in the longest series, to the millisecond.
fn interval(partitions: &ByPartition) -> Option<Duration> {
    let longest = partitions.values().max_by_key(|points| points.len())?;
    let mut gaps: Vec<Duration> = longest.windows(2).map(|two| two[0].0 - two[1].0).collect();
    gaps.sort();
    let median = gaps.get(gaps.len().checked_sub(1)? / 2)?;
    let millis = (median.as_secs_f64() * 1000.0).round() as u64;
    Some(Duration::from_millis(millis.max(1)))
}
