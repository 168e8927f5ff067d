//! What lagbook infers from evidence. Sentences here are plain text with code spans.

use serde::{Deserialize, Serialize};

use super::partition::TopicPartition;
use super::time::Timestamp;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Diagnosis {
    pub verdict: FindingKind,
    pub shape: Shape,
    pub trend: Trend,
    pub began: Option<Timestamp>,
    /// Records a second.
    pub rate_in: Option<f64>,
    pub rate_out: Option<f64>,
    /// Whether data is lost or at risk, in a sentence.
    pub data_risk: String,
    /// What could not be seen, a sentence each.
    pub gaps: Vec<String>,
    /// Most urgent first; the first one is the verdict's.
    pub findings: Vec<Finding>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub partitions: Vec<TopicPartition>,
    /// The inference, in one sentence.
    pub summary: String,
    /// The observed numbers behind it.
    pub evidence: String,
    pub advice: String,
    /// What not to do.
    pub avoid: Option<String>,
}

/// Verdicts come first, the most urgent at the top.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    BrokerFault,
    DataLoss,
    OffsetBeyondEnd,
    RetentionRisk,
    CrashLoop,
    NoConsumers,
    Rebalancing,
    OpenTransaction,
    StuckPartition,
    StalledGroup,
    HotPartition,
    SlowMember,
    ProducerSurge,
    UnderProvisioned,
    NeverCommitted,
    CatchingUp,
    Inconclusive,
    Healthy,
    CommitsWithoutMembers,
    AbandonedTopic,
    IdleMembers,
    InputStopped,
    UnderReplicated,
    CompactedTopic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    None,
    Uniform,
    Skewed,
    OneMember,
    Unowned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trend {
    Growing,
    Shrinking,
    Flat,
    Unknown,
}
