//! Where the rules draw their lines.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::time::DurationText;

const MAX_THRESHOLD: u32 = 1_000_000_000;

// Each is an argument of the `classify` step, which its comment documents.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Thresholds {
    /// A backlog of up to this much work, just after a commit, is healthy.
    #[serde(with = "DurationText")]
    pub healthy_delay: Duration,
    /// This much lag on a partition passes for transaction markers, unless a record is found
    /// there.
    #[schemars(range(min = 0, max = MAX_THRESHOLD))]
    pub marker_lag: u32,
    /// For pastes without times: this much lag on a partition that moves is healthy.
    #[schemars(range(min = 0, max = MAX_THRESHOLD))]
    pub small_lag: u32,
    /// Rates are taken over this long, or over four commit intervals if that is longer.
    #[serde(with = "DurationText")]
    pub rate_window: Duration,
    /// Rates in and out that differ by less than this share are flat.
    #[schemars(range(min = 0, max = MAX_THRESHOLD))]
    pub trend_share: f64,
    /// The time between commits that is assumed until it has been seen.
    #[serde(with = "DurationText")]
    pub commit_interval: Duration,
    /// While no commits have been seen, only a backlog older than this can be a stall.
    #[serde(with = "DurationText")]
    pub longest_commit_interval: Duration,
    /// A commit stands still once a backlog has waited for this many commit intervals.
    #[schemars(range(min = 0, max = MAX_THRESHOLD))]
    pub stall_commits: f64,
    /// However often the group commits, a shorter pause is no stall.
    #[serde(with = "DurationText")]
    pub shortest_stall: Duration,
    /// A hot partition takes this many times the median input of its topic's others.
    #[schemars(range(min = 0, max = MAX_THRESHOLD))]
    pub hot_ratio: f64,
    /// A surge is this many times the earlier input.
    #[schemars(range(min = 0, max = MAX_THRESHOLD))]
    pub surge_ratio: f64,
    /// A topic needs this much past before it can have a surge.
    #[serde(with = "DurationText")]
    pub surge_baseline: Duration,
    /// This many rejoins in a row are `rebalancing`.
    #[schemars(range(min = 0, max = MAX_THRESHOLD))]
    pub rebalances: u32,
    /// Unread records that expire within this are a `retention_risk`.
    #[serde(with = "DurationText")]
    pub retention_horizon: Duration,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self {
            healthy_delay: Duration::from_secs(10),
            marker_lag: 1,
            small_lag: 100,
            rate_window: Duration::from_secs(60),
            trend_share: 0.05,
            commit_interval: Duration::from_secs(5),
            longest_commit_interval: Duration::from_secs(60),
            stall_commits: 2.5,
            shortest_stall: Duration::from_secs(5),
            hot_ratio: 3.0,
            surge_ratio: 2.0,
            surge_baseline: Duration::from_secs(60),
            rebalances: 3,
            retention_horizon: Duration::from_secs(86_400),
        }
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{name}` must be {allowed}")]
pub struct ThresholdError {
    name: &'static str,
    allowed: &'static str,
}

impl Thresholds {
    /// Refuses the values under which a rule would always or never hold.
    pub fn check(&self) -> Result<(), ThresholdError> {
        let limits = [
            (self.hot_ratio > 1.0, "hot_ratio", "above 1"),
            (self.surge_ratio > 1.0, "surge_ratio", "above 1"),
            (self.stall_commits >= 1.0, "stall_commits", "at least 1"),
            (
                (0.0..0.3).contains(&self.trend_share),
                "trend_share",
                "at least 0 and below 0.3",
            ),
            (self.rebalances >= 2, "rebalances", "at least 2"),
            (
                !self.commit_interval.is_zero(),
                "commit_interval",
                "longer than 0",
            ),
        ];
        let broken = limits.into_iter().find(|&(holds, ..)| !holds);
        broken.map_or(Ok(()), |(_, name, allowed)| {
            Err(ThresholdError { name, allowed })
        })
    }
}
