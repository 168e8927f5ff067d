//! The remedy that fits a diagnosis, with its inputs worked out.

mod table;

use std::collections::BTreeSet;
use std::time::Duration;

use chrono::TimeDelta;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Thresholds;
use super::expiry::{Limit, first_expiry};
use super::facts::Facts;
use super::rules::{Raise, quota_to_raise};
use crate::model::evidence::{Evidence, HistorySource, Sample};
use crate::model::finding::{Diagnosis, FindingKind};
use crate::model::partition::TopicPartition;
use crate::model::time::{Timestamp, spell_duration, utc};
use crate::model::words::{code, counted, listed};

pub use table::usual;

/// Matching the input would leave the backlog as it is.
const HEADROOM: f64 = 1.25;
const LEAST_EXTENSION: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Nothing,
    Wait,
    ByHand,
    Skip,
    Restart,
    Start,
    Scale,
    ExtendRetention,
    ReadFromStart,
    Replay,
    RestartConnector,
    RaiseQuota,
    AbortTransaction,
    Own,
}

/// What the run knows besides the group's evidence.
#[derive(Clone, Default)]
pub struct Means {
    pub can_restart: bool,
    pub can_start: bool,
    pub can_scale: bool,
    /// The application says that it runs.
    pub is_running: bool,
    /// The application's replicas now.
    pub replicas: Option<u64>,
    /// A record stands out, or a person has named one.
    pub has_suspect: bool,
    /// The partition that holds it, where that is known.
    pub place: Option<TopicPartition>,
}

#[derive(Clone, Debug)]
pub struct Remedy {
    pub action: Action,
    /// What is proposed, or what a person must do and why.
    pub statement: String,
    /// The worst first.
    pub partitions: Vec<TopicPartition>,
    pub replicas: Option<u64>,
    pub retention: Option<String>,
    pub since: Option<Timestamp>,
    pub connector: Option<String>,
    pub quota: Option<Raise>,
}

impl Action {
    pub fn needs_app(self) -> bool {
        matches!(self, Self::Restart | Self::Start | Self::Scale)
    }

    pub fn plans(self) -> bool {
        !matches!(self, Self::Nothing | Self::Wait | Self::ByHand)
    }
}

/// The kind of finding to act on. A cause that is over, or that explains a backlog which is going,
/// leaves the choice to the verdict.
pub fn kind_to_fix(diagnosis: &Diagnosis) -> FindingKind {
    use FindingKind::{CatchingUp, Healthy, OffsetsRewound, OffsetsSkipped, SlowPolls};
    match (diagnosis.verdict, diagnosis.cause()) {
        (Healthy, _) => Healthy,
        (verdict, OffsetsRewound) if verdict.is_trouble() => verdict,
        (verdict @ (CatchingUp | FindingKind::Inconclusive), SlowPolls | OffsetsSkipped) => verdict,
        (_, cause) => cause,
    }
}

pub fn remedy(diagnosis: &Diagnosis, evidence: &Evidence, means: &Means) -> Remedy {
    let kind = kind_to_fix(diagnosis);
    let (action, by_hand) = usual(kind);
    let finding = diagnosis.findings.iter().find(|it| it.kind == kind);
    let plain = Remedy {
        action,
        statement: by_hand.into(),
        partitions: finding.map(|it| it.partitions.clone()).unwrap_or_default(),
        replicas: None,
        retention: None,
        since: None,
        connector: None,
        quota: None,
    };
    if !action.plans() {
        return plain;
    }
    let proposal = evidence.latest().and_then(|latest| match action {
        // A crash shows that something is wrong with a record. A standstill does not.
        Action::Skip if kind == FindingKind::CrashLoop || means.has_suspect => plain.skip(means),
        Action::Skip | Action::Restart => means.can_restart.then(|| Remedy {
            action: Action::Restart,
            ..plain.saying("Restart the consumers. They go on from their commits.")
        }),
        Action::Start if means.is_running || !latest.has_no_members() => Some(Remedy {
            action: Action::ByHand,
            ..plain.saying(
                "Read the application's log, for a failed login or a changed subscription. It is \
                 running, so a start would not help.",
            )
        }),
        Action::Start => means
            .can_start
            .then(|| plain.saying("Start the consumers. They go on from their commits.")),
        Action::Scale => plain.scale(diagnosis, latest, means),
        Action::ExtendRetention => plain.extend_retention(evidence, latest),
        Action::ReadFromStart => plain.read_from_start(),
        Action::RestartConnector => plain.restart_connector(evidence),
        Action::RaiseQuota => plain.raise_quota(evidence, latest),
        Action::AbortTransaction => plain.abort_transaction(),
        _ => plain.replay(diagnosis, latest),
    });
    proposal.unwrap_or(Remedy {
        action: Action::ByHand,
        ..plain
    })
}

impl Remedy {
    fn saying(&self, statement: impl Into<String>) -> Self {
        Self {
            statement: statement.into(),
            ..self.clone()
        }
    }

    fn skip(&self, means: &Means) -> Option<Self> {
        let partitions = (means.place.clone()).map_or(self.partitions.clone(), |id| vec![id]);
        let statement = match &partitions[..] {
            [] => return None,
            [id] => format!("Set aside the record that stops {}.", code(id)),
            all => format!(
                "Set aside the record that crashes the consumers. It may be in any of {}, and no \
                 record stands out.",
                listed(all.iter().map(code))
            ),
        };
        Some(Self {
            partitions,
            ..self.saying(statement)
        })
    }

    fn restart_connector(&self, evidence: &Evidence) -> Option<Self> {
        let name = &evidence.inspection.as_ref()?.connector.as_ref()?.name;
        let statement = format!(
            "Restart what has failed of the connector {}. That helps only if the cause has passed.",
            code(name)
        );
        Some(Self {
            connector: Some(name.clone()),
            ..self.saying(statement)
        })
    }

    fn raise_quota(&self, evidence: &Evidence, latest: &Sample) -> Option<Self> {
        let raise = quota_to_raise(&Facts::of(evidence, latest, &Thresholds::default()))?;
        let statement = format!(
            "Raise the `consumer_byte_rate` of {} to {}, which leaves room to catch up. The quota \
             may protect other clients, so the cluster's owner should approve.",
            raise.entity, raise.rate
        );
        Some(Self {
            quota: Some(raise),
            ..self.saying(statement)
        })
    }

    fn abort_transaction(&self) -> Option<Self> {
        let names = listed(self.partitions.iter().map(code));
        let statement = format!(
            "Abort the transaction that holds back {names}, provided that no coordinator knows it. \
             A live one is refused."
        );
        (!self.partitions.is_empty()).then(|| self.saying(statement))
    }

    fn read_from_start(&self) -> Option<Self> {
        let names = listed(self.partitions.iter().map(code));
        let statement = format!("Read {names} from the start of the log, which skips nothing.");
        (!self.partitions.is_empty()).then(|| self.saying(statement))
    }

    fn scale(&self, diagnosis: &Diagnosis, latest: &Sample, means: &Means) -> Option<Self> {
        let members = latest.members.as_ref()?.len() as u64;
        let needed = diagnosis.outlook.consumers_needed?;
        let topics: BTreeSet<_> = self.partitions.iter().map(|id| &id.topic).collect();
        let width = |topic: &&String| {
            let rows = latest.partitions.iter();
            rows.filter(|row| row.id.topic == **topic).count() as u64
        };
        let widest = topics.iter().map(width).max()?;
        // A partition cannot be shared, so the consumer with the most of them decides.
        let pace = diagnosis.rate_out? / members.clamp(1, widest) as f64;
        let input = diagnosis.rate_in? / widest as f64 * HEADROOM;
        let is_enough = |count: &u64| widest.div_ceil(*count) as f64 * input <= pace;
        let enough = (needed.max(1)..=widest).find(is_enough);
        let consumers = enough.unwrap_or(widest);
        if !means.can_scale || members == 0 || consumers <= members {
            return None;
        }
        // A replica may run several consumers, and some replicas may be down.
        let now = means.replicas.unwrap_or(members);
        let each = members.div_ceil(now.max(1));
        let replicas = consumers.div_ceil(each);
        let statement = format!(
            "Scale to {}. The group has {} for {}, and {}.",
            counted(replicas, "replica"),
            counted(members, "consumer"),
            counted(widest, "partition"),
            match enough {
                Some(_) => format!("{consumers} leave room to catch up"),
                None => "even one for each leaves little or no room to catch up".into(),
            },
        );
        (replicas > now).then(|| Self {
            replicas: Some(replicas),
            ..self.saying(statement)
        })
    }

    fn extend_retention(&self, evidence: &Evidence, latest: &Sample) -> Option<Self> {
        let thresholds = Thresholds::default();
        let facts = Facts::of(evidence, latest, &thresholds);
        let first = first_expiry(&facts)?;
        let retention = match first.limit {
            Limit::Age { kept, unread } => {
                let kept = Duration::try_from_secs_f64(kept.max(unread)).ok()?;
                let longer = kept.saturating_add(kept.max(LEAST_EXTENSION));
                spell_duration(Duration::from_secs(longer.as_secs() / 3600 * 3600))
            }
            Limit::Size { kept, unread } => format!("{}MB", (kept.max(unread) * 2.0 / 1e6).ceil()),
        };
        let id = &first.part.row.id;
        let statement = format!(
            "Raise the retention of {} to {retention}, if the brokers have the disk. That buys \
             time, and leaves the cause of the lag.",
            code(&id.topic)
        );
        Some(Self {
            partitions: vec![id.clone()],
            retention: Some(retention),
            ..self.saying(statement)
        })
    }

    fn replay(&self, diagnosis: &Diagnosis, latest: &Sample) -> Option<Self> {
        let is_readable = diagnosis.skipped.iter().any(|range| {
            let row = latest.partition(&TopicPartition::new(&range.topic, range.partition));
            row.and_then(|row| row.log_start)
                .is_some_and(|start| start < range.until)
        });
        let first = diagnosis.skipped.iter().filter_map(|it| it.at).min()?;
        let since = first.checked_sub_signed(TimeDelta::milliseconds(1))?;
        let statement = format!(
            "If the skip was not meant, go back to the commits from before {}. All that the group \
             has read since is processed again.",
            utc(first)
        );
        let is_known = diagnosis.history_source == Some(HistorySource::OffsetsTopic);
        (is_readable && is_known).then(|| Self {
            since: Some(since),
            ..self.saying(statement)
        })
    }
}
