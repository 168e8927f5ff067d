//! Where the rules draw their lines.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::time::duration_text;

/// Each is an argument of the `classify` step, where it is described.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Thresholds {
    #[serde(with = "duration_text")]
    pub healthy_delay: Duration,
    pub marker_lag: u32,
    pub small_lag: u32,
    #[serde(with = "duration_text")]
    pub rate_window: Duration,
    pub trend_share: f64,
    #[serde(with = "duration_text")]
    pub commit_interval: Duration,
    #[serde(with = "duration_text")]
    pub longest_commit_interval: Duration,
    pub stall_commits: f64,
    #[serde(with = "duration_text")]
    pub shortest_stall: Duration,
    pub hot_ratio: f64,
    pub surge_ratio: f64,
    #[serde(with = "duration_text")]
    pub surge_baseline: Duration,
    pub rebalances: u32,
    #[serde(with = "duration_text")]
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

impl Thresholds {
    /// Refuses the values under which a rule would always or never hold.
    pub fn check(&self) -> Result<(), String> {
        let limits = [
            (self.hot_ratio > 1.0, "`hot_ratio` must be above 1"),
            (self.surge_ratio > 1.0, "`surge_ratio` must be above 1"),
            (self.stall_commits >= 1.0, "`stall_commits` must be at least 1"),
            ((0.0..0.3).contains(&self.trend_share), "`trend_share` must be at least 0 and below 0.3"),
            (self.rebalances >= 2, "`rebalances` must be at least 2"),
            (!self.commit_interval.is_zero(), "`commit_interval` must be longer than 0"),
        ];
        limits.into_iter().find(|&(holds, _)| !holds).map_or(Ok(()), |(_, broken)| Err(broken.into()))
    }
}
