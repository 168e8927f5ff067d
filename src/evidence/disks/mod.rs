//! What fills the brokers' disks, and how fast.
//!
//! Every replica's size takes one request to each broker. Settings and offsets are asked only of
//! the largest topics, so that the cost does not grow with the cluster.

mod growth;
pub mod obstacles;
mod probe;
mod survey;

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

pub use survey::take;

use self::obstacles::Obstacle;
use crate::model::admin::Cleanup;

const NEARLY_FULL_PERCENT: u64 = 90;
/// A folder that will be full sooner than this is `filling`.
const SOON_SECONDS: u64 = 86_400;

pub struct DiskUsage {
    /// The most urgent first.
    pub folders: Vec<FolderUsage>,
    /// The largest first.
    pub topics: Vec<TopicUsage>,
    pub obstacles: Vec<Obstacle>,
    /// How the growth was found, a sentence each.
    pub basis: Vec<String>,
    pub gaps: Vec<String>,
}

/// In falling order of urgency.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Failed,
    NearlyFull,
    Filling,
    Unknown,
    Ok,
}

#[derive(Serialize, JsonSchema)]
pub struct FolderUsage {
    pub broker: i32,
    pub path: String,
    pub state: State,
    /// Of its replicas.
    pub bytes: u64,
    pub free_bytes: Option<u64>,
    pub total_bytes: Option<u64>,
    pub bytes_per_second: f64,
    /// None when retention stops the growth first.
    pub full_in_seconds: Option<u64>,
    /// The largest few, and the one that grows fastest.
    pub topics: Vec<Share>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Share {
    pub topic: String,
    pub bytes: u64,
    pub bytes_per_second: f64,
}

#[derive(Serialize, JsonSchema)]
pub struct TopicUsage {
    pub topic: String,
    /// Of all its replicas, on the brokers' own disks.
    pub bytes: u64,
    pub bytes_per_second: Option<f64>,
    pub tiered: Option<bool>,
    /// What limits it on the brokers' disks, where its settings were read.
    #[serde(skip)]
    pub cleanup: Option<Cleanup>,
    /// Of its oldest record that was seen.
    #[serde(skip)]
    pub age: Option<Duration>,
}

pub fn used_percent(free: u64, total: u64) -> u64 {
    let used = u128::from(total.saturating_sub(free));
    (used * 100 / u128::from(total.max(1))) as u64
}

pub fn is_nearly_full(free: u64, total: u64) -> bool {
    used_percent(free, total) >= NEARLY_FULL_PERCENT
}

impl FolderUsage {
    /// `is_growth_known` covers every replica that matters in it.
    fn judge(&self, is_growth_known: bool) -> State {
        match self.free_bytes.zip(self.total_bytes) {
            Some((free, total)) if is_nearly_full(free, total) => State::NearlyFull,
            _ if self.full_in_seconds.is_some_and(|it| it < SOON_SECONDS) => State::Filling,
            Some(_) if is_growth_known => State::Ok,
            _ => State::Unknown,
        }
    }
}

impl DiskUsage {
    /// That of the worst folder, and never `Ok` with a gap.
    pub fn state(&self) -> State {
        let unseen = (!self.gaps.is_empty()).then_some(State::Unknown);
        let states = self.folders.iter().map(|folder| folder.state);
        states.chain(unseen).min().unwrap_or(State::Unknown)
    }
}
