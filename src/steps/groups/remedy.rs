use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::context::{Context, Halt};
use crate::diagnosis::remedy::{self, Action, Means, kind_to_fix, usual};
use crate::evidence::records::culprit_search;
use crate::model::finding::{Alternative, Certainty, Diagnosis, Finding, FindingKind, name_of};
use crate::model::partition::TopicPartition;
use crate::model::section::StepSection;
use crate::model::time::Timestamp;
use crate::model::words::code;
use crate::runbook::spec::{Purpose, Role};
use crate::steps::Step;
use crate::steps::apps::describe_app::describe;

/// Chooses the remedy for the group's latest diagnosis, and works out its inputs. It changes
/// nothing. It never chooses a skip for a group that is only slow.
#[derive(Deserialize, JsonSchema)]
pub struct Remedy {
    /// By default, the group last described.
    #[schemars(extend("purpose" = Purpose::Group))]
    group: Option<String>,
    /// The causes and verdicts for which the runbook has a remedy of its own.
    #[serde(default)]
    own: Vec<String>,
    /// The offset of a record that a person knows to be at fault.
    culprit: Option<i64>,
    /// Its topic, if that is known.
    topic: Option<String>,
    /// Its partition, if that is known.
    partition: Option<i32>,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// What to do. With `nothing`, `wait` and `by_hand`, lagbook has no change to offer.
    action: Action,
    /// The kind of finding that it answers.
    cause: FindingKind,
    /// What is proposed, or what a person must do and why lagbook cannot.
    statement: String,
    /// The topic of the worst partition.
    topic: Option<String>,
    /// The worst partition. For `skip` it is the culprit's, and unknown while several may hold that.
    partition: Option<i32>,
    /// All the partitions concerned, each as `orders:3`.
    partitions: Vec<String>,
    /// For `scale`.
    replicas: Option<u64>,
    /// For `extend_retention`.
    retention: Option<String>,
    /// For `replay`: just before the skip.
    since: Option<Timestamp>,
    /// For `restart_connector`.
    connector: Option<String>,
    /// For `raise_quota`, if the quota goes by user.
    user: Option<String>,
    /// For `raise_quota`, if the quota goes by client id.
    client_id: Option<String>,
    /// For `raise_quota`.
    consumer_byte_rate: Option<String>,
}

impl Step for Remedy {
    const KIND: &str = "remedy";
    const ROLE: Role = Role::ReadsGroup;
    type Output = Output;

    fn run(self, cx: &mut Context) -> Result<Output, Halt> {
        let group = cx.group(self.group.clone())?;
        let undiagnosed = || Halt::BadInput("`remedy` needs a `classify` step before it".into());
        let diagnosis = cx.state().diagnoses.get(&group);
        let diagnosis = diagnosis.ok_or_else(undiagnosed)?.clone();
        let means = self.means(cx, &group, &diagnosis)?;
        let evidence = cx.evidence(&group).ok_or_else(undiagnosed)?;
        let mut chosen = remedy::remedy(&diagnosis, evidence, &means);
        let own = [diagnosis.cause(), diagnosis.verdict]
            .into_iter()
            .filter(|_| diagnosis.verdict != FindingKind::Healthy)
            .find(|&kind| self.own.contains(&name_of(kind)));
        if let Some(kind) = own {
            chosen.action = Action::Own;
            chosen.statement = format!("Run the team's own remedy for {}.", code(name_of(kind)));
        }
        if chosen.action.plans() {
            cx.add_section(section(&diagnosis, &chosen.statement))?;
        }
        let is_open = chosen.action == Action::Skip && chosen.partitions.len() > 1;
        let worst = chosen.partitions.first().filter(|_| !is_open);
        let whose = chosen.quota.as_ref().map(|quota| &quota.entity);
        Ok(Output {
            user: whose.and_then(|it| it.user.as_input()).map(Into::into),
            client_id: whose.and_then(|it| it.client_id.as_input()).map(Into::into),
            consumer_byte_rate: chosen.quota.map(|quota| quota.rate),
            connector: chosen.connector,
            action: chosen.action,
            cause: own.unwrap_or_else(|| kind_to_fix(&diagnosis)),
            topic: worst.map(|id| id.topic.clone()),
            partition: worst.map(|id| id.partition),
            partitions: chosen.partitions.iter().map(ToString::to_string).collect(),
            statement: chosen.statement,
            replicas: chosen.replicas,
            retention: chosen.retention,
            since: chosen.since,
        })
    }
}

impl Remedy {
    fn means(&self, cx: &mut Context, group: &str, diagnosis: &Diagnosis) -> Result<Means, Halt> {
        let kind = kind_to_fix(diagnosis);
        let action = usual(kind).0;
        if action != Action::Skip && !action.needs_app() {
            return Ok(Means::default());
        }
        let standing = self.candidates(diagnosis.headline());
        let is_settled =
            standing.len() == 1 && (kind == FindingKind::CrashLoop || self.culprit.is_some());
        let found = match action == Action::Skip && !is_settled {
            true => culprit_search::find(cx, group, &standing, self.culprit)?,
            false => None,
        };
        let app = describe(cx, group)?;
        Ok(Means {
            can_restart: app.can_restart && app.stopped != Some(true),
            can_start: app.can_start,
            is_running: app.stopped == Some(false),
            can_scale: app.can_scale,
            replicas: app.replicas.map(u64::from),
            has_suspect: found.is_some() || self.culprit.is_some(),
            place: found.or_else(|| standing.first().filter(|_| standing.len() == 1).cloned()),
        })
    }

    /// The finding's partitions, as far as the arguments allow.
    fn candidates(&self, finding: Option<&Finding>) -> Vec<TopicPartition> {
        let named = |id: &TopicPartition| {
            let topic = self.topic.as_ref().unwrap_or(&id.topic);
            TopicPartition::new(topic, self.partition.unwrap_or(id.partition))
        };
        let all = finding.map_or(&[][..], |it| &it.partitions);
        let fitting: Vec<_> = all.iter().filter(|id| named(id) == **id).cloned().collect();
        match fitting.is_empty() {
            true => Vec::from_iter(all.first().map(named)),
            false => fitting,
        }
    }
}

/// What the approver reads before the plan.
fn section(diagnosis: &Diagnosis, statement: &str) -> StepSection {
    let found = (diagnosis.headline()).map(|it| format!("{} {}", it.summary, it.evidence));
    let mut checks: Vec<_> = (diagnosis.alternatives.iter())
        .map(Alternative::sentence)
        .collect();
    if checks.is_empty() {
        checks.extend(diagnosis.headline().map(|it| it.advice.clone()));
    }
    let doubt = (diagnosis.certainty == Certainty::Likely).then(|| {
        format!(
            "This is likely, not certain. Check first: {}",
            checks.join(" ")
        )
    });
    let proposal = format!("Proposed: {statement}");
    StepSection {
        title: "Cause and remedy".into(),
        sentences: found.into_iter().chain(doubt).chain([proposal]).collect(),
        ..StepSection::default()
    }
}
