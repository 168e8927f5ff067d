//! What every kind of change must say about itself.

use std::fmt;

use super::bounds::Bounded;
use super::effect::Effect;
use super::{Draft, Progress};
use crate::context::{Context, Halt};
use crate::journal::PlanState;
use crate::model::admin::Resource;
use crate::model::section::Table;
use crate::model::words::code;
use crate::store::claim::Key;

/// What only one run at a time may change.
#[derive(Clone, Debug)]
pub enum Lock {
    Group(String),
    /// That it exists, its partitions and their replicas.
    Topic(String),
    Setting(Resource, String),
    /// Anything else, such as a connector, by its noun and its name.
    Named(&'static str, String),
}

impl Lock {
    pub fn key(&self, cluster: &str) -> Key {
        // All but groups are set apart by the cluster's part, since a group may have any name.
        match self {
            Self::Group(group) => Key::new(cluster, group),
            Self::Topic(topic) => Key::new(&format!("{cluster} topic"), topic),
            Self::Setting(resource, key) => {
                Key::new(&format!("{cluster} {}", serde_json::json!(resource)), key)
            }
            Self::Named(noun, name) => Key::new(&format!("{cluster} {noun}"), name),
        }
    }
}

impl fmt::Display for Lock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Group(group) => f.write_str(&code(group)),
            Self::Topic(topic) => write!(f, "topic {}", code(topic)),
            Self::Setting(resource, key) => write!(f, "{} of {resource}", code(key)),
            Self::Named(noun, name) => write!(f, "{noun} {}", code(name)),
        }
    }
}

/// What an action changes. Limits protect these, and roles give rights over them.
#[derive(Default)]
pub struct Targets<'a> {
    pub groups: Vec<&'a String>,
    pub topics: Vec<&'a String>,
    pub connectors: Vec<&'a String>,
    /// Those that it stops, or takes replicas from.
    pub brokers: Vec<i32>,
    /// It changes what belongs to no team, such as a quota or the place of a replica.
    pub is_of_cluster: bool,
    /// The topics whose records it copies.
    pub sources: Vec<&'a String>,
    /// It runs a program that the runbook names.
    pub runs_program: bool,
}

impl<'a> Targets<'a> {
    pub fn topics(topics: impl IntoIterator<Item = &'a String>) -> Self {
        Self {
            topics: topics.into_iter().collect(),
            ..Self::default()
        }
    }
}

/// An action of an earlier run, with the items that may have landed.
pub struct Landed<'a, K> {
    pub action: &'a K,
    pub items: Vec<usize>,
}

pub trait Kind: Effect {
    fn locks(&self) -> Vec<Lock>;

    fn targets(&self) -> Targets<'_>;

    /// The most unread records that it deletes. They count towards `max_skipped`.
    fn discarded(&self) -> i64 {
        0
    }

    /// What the action will do, for the approver, and once the plan has begun what came of it.
    fn proposal(&self, progress: Progress) -> Option<String>;

    /// What the action did, as a clause for the report's first screen.
    fn summary(&self, progress: Progress) -> String;

    /// The items of all the plan's actions of this kind, for a kind that has too many for a
    /// sentence.
    fn table(&self, _state: &PlanState, _max_rows: usize) -> Option<Table> {
        None
    }

    /// For a kind whose action depends on where the consumers stop. Any other is written exactly as
    /// its plan with bounds has it.
    fn bounded(&self) -> Option<&dyn Bounded> {
        None
    }

    /// What stays when the run is undone, in a sentence. `None` when [`Kind::plan_undo`] takes the
    /// action back.
    fn stays(&self) -> Option<String>;

    /// The same, for a kind that the rest of its plan can keep from being undone.
    fn stays_beside(&self, _state: &PlanState) -> Option<String> {
        self.stays()
    }

    /// Adds the way back from a run's actions of this kind, the earliest first, to the drafts of
    /// the undo.
    fn plan_undo(
        cx: &mut Context,
        landed: &[Landed<Self>],
        drafts: &mut Vec<Draft>,
    ) -> Result<(), Halt>
    where
        Self: Sized;
}
