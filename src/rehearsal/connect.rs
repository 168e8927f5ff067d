//! The rehearsal's answers in place of a Kafka Connect worker's. Its connectors are all sinks.

use std::time::Duration;

use super::change::ConnectorState;
use super::group::Group;
use super::reads::{Access, not_found};
use super::session::Session;
use super::world::World;
use super::writes::Write;
use crate::cluster::{ConnectWriter, Written};
use crate::connect::{Connectors, Error};
use crate::model::connector::{Connector, GROUP_PREFIX};
use crate::model::connector_change::{ConnectRequest, ConnectorOffset, Mode};
use crate::model::group::Commit;
use crate::model::reading::{Fault, FaultKind, Reading};

fn group_of(connector: &str) -> String {
    format!("{GROUP_PREFIX}{connector}")
}

impl Connectors for Session {
    fn status(&self, name: &str, _: Duration) -> Result<Connector, Error> {
        self.look(|world| world.groups.get(&group_of(name))?.connector())
            .ok_or_else(|| Error::NotFound { name: name.into() })
    }

    fn statuses(&self, _: Duration) -> Result<Vec<Connector>, Error> {
        Ok(self.look(|world| world.groups.values().filter_map(Group::connector).collect()))
    }

    fn cluster_id(&self, _: Duration) -> Result<Option<String>, Error> {
        Ok(Some(self.look(|world| world.id.clone())))
    }

    fn sink_group(&self, name: &str, within: Duration) -> Result<Option<String>, Error> {
        self.status(name, within).map(|_| Some(group_of(name)))
    }

    fn offsets(&self, name: &str, within: Duration) -> Result<Vec<ConnectorOffset>, Error> {
        self.status(name, within)?;
        Ok(self.look(|world| {
            let group = world.groups.get(&group_of(name));
            let commits = group.into_iter().flat_map(|group| &group.commits);
            commits
                .map(|(id, commit)| ConnectorOffset::of_sink(id, Some(commit.offset)))
                .collect()
        }))
    }
}

impl ConnectWriter for Session {
    fn send(
        &self,
        connector: &str,
        request: &ConnectRequest,
        within: Duration,
    ) -> Written<Option<String>> {
        let write = Write::Connect {
            connector: connector.into(),
            request: request.clone(),
        };
        let answers = self.send_plain(write, within).into_iter();
        answers.collect::<Written<()>>().map(|()| None)
    }
}

impl World {
    pub fn change_connector(&mut self, name: &str, request: &ConnectRequest) -> Reading<()> {
        let group = group_of(name);
        let connector = self.groups.get(&group).and_then(Group::connector);
        let connector = connector.ok_or_else(|| not_found("connector", name))?;
        let refused = |why: &str| Fault::new(FaultKind::Other, why);
        match request {
            ConnectRequest::RestartFailed => self.with_group(&group, Group::restart_failed_tasks),
            ConnectRequest::SetMode(mode) => {
                let state = match mode {
                    Mode::Running => ConnectorState::Running,
                    Mode::Paused => ConnectorState::Paused,
                    Mode::Stopped => ConnectorState::Stopped,
                };
                self.with_group(&group, |group, around| group.set_connector(state, around));
            }
            ConnectRequest::AlterOffsets(_) if connector.mode() != Some(Mode::Stopped) => {
                return Err(refused("the connector is not stopped"));
            }
            ConnectRequest::AlterOffsets(offsets) => {
                self.allow_group(&group, Access::Write)?;
                let rows: Option<Vec<_>> = offsets.iter().map(ConnectorOffset::as_sink).collect();
                let rows = rows.ok_or_else(|| refused("these are not a sink's offsets"))?;
                self.with_group(&group, |group, around| {
                    for (id, offset) in rows {
                        group.set_commit(&id, offset.map(Commit::at), around);
                    }
                });
            }
        }
        Ok(())
    }
}
