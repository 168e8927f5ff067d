//! A sink connector, whose tasks are the group's consumers.

use std::collections::BTreeMap;

use super::consumer::Consumer;
use super::{Group, Surroundings};
use crate::model::connector::{Connector, GROUP_PREFIX, WorkState, WorkStatus};
use crate::rehearsal::change::ConnectorState;

const WORKER: &str = "connect-1.rehearsal.invalid:8083";

/// Only a group with `connector` shows it.
pub struct Sink {
    /// What was asked of the connector.
    target: WorkState,
    /// The exception's class, by task.
    failed: BTreeMap<usize, Option<String>>,
}

impl Default for Sink {
    fn default() -> Self {
        Self {
            target: WorkState::Running,
            failed: BTreeMap::new(),
        }
    }
}

impl Sink {
    pub fn stopped() -> Self {
        Self {
            target: WorkState::Stopped,
            ..Self::default()
        }
    }

    pub fn is_paused(&self) -> bool {
        self.target == WorkState::Paused
    }
}

impl Group {
    /// A paused task stays in the group, and reads nothing.
    pub fn set_connector(&mut self, state: ConnectorState, around: &mut Surroundings) {
        self.end_recording(around);
        match state {
            ConnectorState::Stopped => return self.stop(around),
            ConnectorState::Paused => self.sink.target = WorkState::Paused,
            ConnectorState::Running => self.sink = Sink::default(),
        }
        let tasks = (1..=self.spec.members).filter(|it| !self.sink.failed.contains_key(&(it - 1)));
        self.bring_up(Vec::from_iter(tasks).into_iter(), around);
    }

    pub fn restart_failed_tasks(&mut self, around: &mut Surroundings) {
        self.end_recording(around);
        let failed = std::mem::take(&mut self.sink.failed);
        self.bring_up(failed.into_keys().map(|id| id + 1), around);
    }

    /// A failed task closes its consumer, and Connect does not start it again.
    pub fn fail_tasks(
        &mut self,
        task: Option<usize>,
        cause: Option<&str>,
        around: &mut Surroundings,
    ) {
        self.end_recording(around);
        let is_chosen = |id: usize| task.is_none_or(|one| one == id);
        for id in (0..self.spec.members).filter(|&id| is_chosen(id)) {
            self.sink.failed.insert(id, cause.map(Into::into));
        }
        self.close(
            |it: &Consumer| it.is_own() && is_chosen(it.number - 1),
            around,
        );
    }

    /// A connector runs on when its tasks have failed, and has no tasks when it is stopped.
    pub fn connector(&self) -> Option<Connector> {
        let recorded = self.playback.as_ref().and(self.spec.recorded.as_ref());
        if let Some(connector) = recorded.and_then(|it| it.connector.clone()) {
            return Some(connector);
        }
        let name = self.name.strip_prefix(GROUP_PREFIX);
        let status = |state, cause| WorkStatus {
            state,
            worker: WORKER.into(),
            cause,
        };
        let task = |id: usize| match self.sink.failed.get(&id) {
            Some(cause) => (id as i32, status(WorkState::Failed, cause.clone())),
            None => (id as i32, status(self.sink.target, None)),
        };
        let tasks = (0..self.spec.members).filter(|_| self.sink.target != WorkState::Stopped);
        Some(Connector {
            name: name.filter(|_| self.spec.connector)?.into(),
            status: status(self.sink.target, None),
            tasks: tasks.map(task).collect(),
        })
    }
}
