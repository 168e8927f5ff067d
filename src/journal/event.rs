//! Everything that can happen in a run. These shapes are stored: add to them, and never rename or
//! remove.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::model::access::{Identity, Login, LoginKind, Resources, Rights};
use crate::model::backup::Backup;
use crate::model::cluster::{ClusterInfo, Source};
use crate::model::evidence::Observation;
use crate::model::finding::Diagnosis;
use crate::model::incident::Membership;
use crate::model::limits::Limits;
use crate::model::plan::Plan;
use crate::model::section::StepSection;
use crate::model::sources::Sources;

/// A `step` is a path of ids: `describe`, `describe[2]` in a loop, `triage.describe` in an include,
/// `each[2].describe` in a pass of a looped block.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Started(Box<Start>),
    Resumed(Operator),
    Connected(ClusterInfo),
    StepStarted {
        step: String,
        kind: String,
        title: Option<String>,
    },
    StepFinished {
        step: String,
        #[serde(serialize_with = "crate::model::bulk::serialize")]
        output: Value,
        /// JSON pointers to the texts in `output` that name files of the run.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        files: Vec<String>,
    },
    StepSkipped {
        step: String,
    },
    /// An attempt failed, and another follows.
    StepRetried {
        step: String,
        reason: String,
    },
    /// The step reads again. What it and the steps inside it gave so far counts no more.
    StepRepeated {
        step: String,
        /// From 2.
        attempt: u32,
    },
    /// A block's `when` was answered.
    Branched {
        step: String,
        condition: String,
        holds: bool,
        /// The steps of the other branch.
        skipped: Vec<String>,
    },
    /// Later steps work on this group unless they name another.
    Focused {
        group: String,
    },
    Observed {
        group: String,
        observation: Observation,
    },
    Diagnosed {
        group: String,
        diagnosis: Diagnosis,
    },
    #[serde(rename = "exhibited")]
    SectionAdded {
        step: String,
        #[serde(rename = "exhibit")]
        section: StepSection,
    },
    /// `markdown` is the runbook author's own.
    Noted {
        markdown: String,
    },
    /// What a person did by hand, in their words.
    NoteAdded {
        by: Operator,
        text: String,
    },
    /// The likely answer to the question that follows.
    Suggested {
        step: String,
        answer: String,
    },
    /// The run stops at this question.
    Asked {
        step: String,
        /// In Markdown.
        instructions: String,
        /// The only answers that are accepted, if there are such.
        choices: Vec<String>,
    },
    /// Written before a step puts the contents of this topic's records into the run.
    ContentsShown {
        topic: String,
    },
    Answered {
        step: String,
        question: String,
        by: String,
        answer: Value,
    },
    BackedUp(StoredBackup),
    Planned(Plan),
    /// Something that the gate saw, which is no reason to refuse.
    Cautioned {
        plan: String,
        caution: String,
    },
    /// The first of two approvals that the plan needs. It allows no write.
    Endorsed {
        plan: String,
        by: String,
        identity: Identity,
    },
    Approved {
        plan: String,
        by: String,
        #[serde(default)]
        identity: Identity,
    },
    Declined {
        plan: String,
        by: String,
    },
    /// The stop of this plan with bounds holds: the group is empty, and its commits stand still.
    ConsumersStopped {
        plan: String,
        group: String,
    },
    /// This exact plan lies within the approved plan `bounds`, and needs no approval of its own.
    WithinBounds {
        plan: String,
        bounds: String,
    },
    /// Written and synced before the app of this plan with bounds is started again.
    RestartBegun {
        plan: String,
        group: String,
    },
    RestartRead {
        plan: String,
        group: String,
        outcome: Outcome,
    },
    /// Written and synced before the request leaves.
    WriteBegun {
        plan: String,
        action: usize,
        items: Vec<usize>,
    },
    WriteRead {
        plan: String,
        action: usize,
        items: Vec<usize>,
        outcome: Outcome,
    },
    InverseBegun {
        plan: String,
        action: usize,
    },
    InverseRead {
        plan: String,
        action: usize,
        outcome: Outcome,
    },
    /// The runbook's steps are over for good; `on_failure` and the inverses may follow.
    Abandoned(Stop),
    /// An `on_failure` step or an inverse went wrong in its turn.
    CleanUpFailed(Stop),
    Stopped(Stop),
    /// All the incidents that the run is part of, the one that it is mainly about first.
    Filed {
        incidents: Vec<Membership>,
    },
    /// Another run began to undo this one, which therefore writes no more.
    UndoneBy {
        run: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub run: String,
    pub operator: Operator,
    /// Relative paths and commands start from here, also on resume.
    #[serde(with = "crate::model::stored_path")]
    pub working_dir: PathBuf,
    pub runbook: String,
    pub description: String,
    pub sources: Sources,
    pub template: Option<String>,
    pub inputs: Map<String, Value>,
    pub limits: Vec<Limits>,
    pub source: Source,
    /// The bootstrap servers, or the scenario's name.
    pub address: Option<String>,
    /// Where the connection's settings and secrets come from.
    pub connection: Value,
    pub rehearsal: Option<RehearsalStart>,
    /// The tickets that the report goes to, as `DESTINATION:ID`.
    pub tickets: Vec<String>,
    pub undoes: Option<String>,
    /// Whether its hashes of records have the salt that is kept in its folder.
    #[serde(default)]
    pub salted: bool,
    /// From `--allow-loss`: it holds for every step.
    #[serde(default)]
    pub allow_loss: bool,
    /// The URL of the `serve` that started it, if people can log in there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    /// For an undo through `serve`, what the undone run was about.
    #[serde(default, skip_serializing_if = "Resources::is_empty")]
    pub undone_about: Resources,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RehearsalStart {
    pub scenario: String,
    /// The run whose folder holds the simulated cluster's state.
    pub state_of: String,
}

/// Who started or resumed a run. Without a `login`, it is only their word.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Operator {
    /// From `--as`, or else the account's name.
    pub name: String,
    pub account: String,
    pub host: String,
    /// The Kafka login.
    pub principal: Option<String>,
    pub reason: Option<String>,
    /// lagbook's version.
    pub version: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub login: Option<Login>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredBackup {
    /// Names among the run's files.
    pub file: String,
    pub csv_file: String,
    /// Of the files' bytes.
    pub sha256: String,
    pub csv_sha256: String,
    pub backup: Backup,
}

/// What became of an item. The text says why.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// Read back as planned.
    Applied,
    /// Known to be as it was.
    Unchanged(String),
    /// Neither as it was nor as planned, and asking again will not tell more.
    Diverged(String),
    /// The cluster has taken it, and is still carrying it out.
    UnderWay(Headway),
    /// The write may have landed, or may still.
    Unknown(String),
}

/// How far an action that takes long has got.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Headway {
    /// A clause, such as "the brokers are still copying".
    pub summary: String,
    pub bytes_done: Option<u64>,
    pub bytes_total: Option<u64>,
}

impl Headway {
    pub fn new(summary: impl Into<String>) -> Self {
        Self {
            summary: summary.into(),
            bytes_done: None,
            bytes_total: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stop {
    pub cause: Cause,
    pub step: Option<String>,
    pub reason: Option<String>,
    /// The plan that waits for approval.
    pub plan: Option<String>,
    /// `resume` would stop at the same place.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_final: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Finished,
    Waiting,
    Declined,
    Refused,
    Failed,
    BadInput,
    Interrupted,
    /// The run stopped following a change, which goes on without it.
    UnderWay,
}

impl Start {
    /// What the run was started for.
    pub fn named(&self) -> Resources {
        let mut named = Resources::named_by(&self.inputs);
        named.extend(self.undone_about.iter());
        named
    }
}

impl Operator {
    pub fn identity(&self) -> Identity {
        match self.login_kind() {
            Some(LoginKind::Person) => Identity::Verified,
            _ => Identity::Claimed,
        }
    }

    pub fn login_kind(&self) -> Option<LoginKind> {
        self.login.as_ref().map(|login| login.kind)
    }

    /// `None` for one whom no role limits: at a shell, or an alert.
    pub fn rights(&self) -> Option<&Rights> {
        let login = self.login.as_ref();
        login
            .filter(|it| it.kind != LoginKind::Alert)
            .map(|it| &it.rights)
    }

    /// Either the name or the login is enough, so that neither a shell nor a new name makes a second
    /// person.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let logins = self.login.as_ref().zip(other.login.as_ref());
        self.name.trim().eq_ignore_ascii_case(other.name.trim())
            || logins.is_some_and(|(one, other)| one.subject == other.subject)
    }
}

impl Outcome {
    /// `None` when it was applied.
    pub fn cause(&self) -> Option<&str> {
        match self {
            Self::Applied => None,
            Self::UnderWay(headway) => Some(&headway.summary),
            Self::Unchanged(cause) | Self::Diverged(cause) | Self::Unknown(cause) => Some(cause),
        }
    }
}

impl Cause {
    /// The `status` of JSON output and webhooks.
    pub fn status(self) -> &'static str {
        match self {
            Self::Finished => "finished",
            Self::Waiting => "waiting",
            Self::Declined | Self::Refused => "refused",
            Self::Failed | Self::BadInput => "failed",
            Self::Interrupted => "interrupted",
            Self::UnderWay => "under_way",
        }
    }
}

impl Event {
    /// Whether it must survive a power cut. Syncing one event also syncs all before it.
    pub fn must_sync(&self) -> bool {
        !matches!(
            self,
            Self::Started(_)
                | Self::Resumed(_)
                | Self::Connected(_)
                | Self::StepStarted { .. }
                | Self::StepFinished { .. }
                | Self::StepSkipped { .. }
                | Self::StepRepeated { .. }
                | Self::Branched { .. }
                | Self::Focused { .. }
                | Self::Filed { .. }
                | Self::Observed { .. }
                | Self::Diagnosed { .. }
                | Self::SectionAdded { .. }
        )
    }
}
