//! A simulated cluster on a simulated clock, for the demo, for training and for tests of runbooks.
//!
//! The cluster at any moment is a function of the scenario, the time, and what was done to it. A
//! state file holds the last two, so another process can rebuild the same cluster.

mod admin;
mod admin_reads;
mod app;
mod apply;
mod brokers;
mod catalog;
mod change;
mod connect;
mod error;
mod group;
mod log;
mod offsets_topic;
mod quotas;
mod reads;
mod recording;
mod replay;
mod scenario;
mod session;
mod settings;
mod stand_ins;
mod story;
mod topic;
mod validate;
mod world;
mod writes;
pub mod yaml;

use std::sync::Arc;
use std::time::Duration;

use change::Event;
use error::SessionError;
pub use scenario::Scenario;
use session::Session;
pub use stand_ins::StandIns;
pub use story::Chapter;

use crate::cluster::Cluster;
use crate::connect::Connectors;
use crate::host::clock::Clock;
use crate::store::StoredRun;

#[derive(Clone)]
pub struct Rehearsal(Arc<Session>);

impl Rehearsal {
    /// Goes on from the state file of `keeper` if that was saved for this very scenario, and starts
    /// afresh otherwise.
    pub fn open(scenario: &Scenario, keeper: Option<StoredRun>) -> Result<Self, SessionError> {
        Session::open(scenario, keeper).map(|session| Self(Arc::new(session)))
    }

    pub fn cluster(&self) -> Cluster {
        Cluster {
            reader: self.0.clone(),
            writer: self.0.clone(),
        }
    }

    /// Its `sleep` returns at once, with the cluster moved on by that long.
    pub fn clock(&self) -> Arc<dyn Clock> {
        self.0.clone()
    }

    /// A scenario without a connector has no Connect cluster to ask.
    pub fn connectors(&self) -> Option<Arc<dyn Connectors>> {
        let has_any = (self.0).look(|world| world.groups.values().any(|it| it.spec.connector));
        has_any.then(|| self.0.clone() as _)
    }

    pub fn stand_ins(&self) -> StandIns {
        StandIns(self.0.clone())
    }

    /// Makes an event happen now, from its YAML: `stop: { group: billing }`.
    #[cfg(any(test, feature = "internals"))]
    pub fn stage_yaml(&self, change: &str) -> Result<(), Box<dyn std::error::Error>> {
        Ok(self.0.stage(yaml::read::<Event>(change)?.change)?)
    }

    /// Stages each event `at` its time from now, and moves on until `wait` has passed.
    pub fn play(&self, events: &[Event], wait: Duration) -> Result<(), SessionError> {
        let mut events: Vec<_> = events.iter().collect();
        events.sort_by_key(|event| event.at);
        let mut passed = Duration::ZERO;
        for event in events {
            let at = Duration::from_millis(event.at.try_into().unwrap_or(0));
            self.advance(at - std::mem::replace(&mut passed, at))?;
            self.0.stage(event.change.clone())?;
        }
        self.advance(wait.saturating_sub(passed))
    }

    pub fn advance(&self, by: Duration) -> Result<(), SessionError> {
        self.0.advance(by)
    }
}

#[cfg(test)]
mod tests;
