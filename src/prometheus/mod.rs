//! A group's past offsets, from the series that Kafka's exporters leave in Prometheus.

mod api;
mod budget;
mod client;
mod error;
mod exporters;
mod fit;
mod promql;
mod sets;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::time::Duration;

use crate::model::evidence::Sample;
use crate::model::partition::TopicPartition;

pub use client::Prometheus;
pub use error::Error;

pub trait PastOffsets: Send + Sync {
    /// One result for each group, in order. The samples must have been taken just now. Where `since`
    /// would hold too many points, the span is shorter.
    fn past(
        &self,
        groups: &[(&str, &Sample)],
        since: Duration,
        within: Duration,
    ) -> Vec<Result<Scraped, Error>>;
}

/// Each scrape's age before the sample, and its value, oldest first. It is never empty.
pub type Points = Vec<(Duration, i64)>;
pub type ByPartition = BTreeMap<TopicPartition, Points>;
/// By member id, the ages of the last and the first scrape at which it owned a partition.
pub type Owners = BTreeMap<String, RangeInclusive<Duration>>;

/// What one exporter saw of a group. It may lack some of the sample's partitions, and has no others.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scraped {
    /// Between scrapes, as measured.
    pub interval: Duration,
    pub commits: ByPartition,
    /// Only from an exporter that gives no commits.
    pub lags: ByPartition,
    pub ends: ByPartition,
    pub members: Vec<(Duration, usize)>,
    pub owners: Owners,
    /// The exporter may have read Kafka well before each scrape.
    pub is_cached: bool,
    /// How old its newest reading may be while all is well, besides an interval.
    pub delay: Duration,
}

impl Scraped {
    /// Of the scrapes that gave commits or lags, oldest first.
    pub fn ages(&self) -> Vec<Duration> {
        let positions = self.commits.values().chain(self.lags.values());
        let ages = BTreeSet::from_iter(positions.flatten().map(|it| it.0));
        ages.into_iter().rev().collect()
    }
}
