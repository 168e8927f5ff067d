//! The rehearsal's side of a [`Writer`]'s requests.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::change::WriteFate;
use super::log::Millis;
use super::offsets_topic::{self, MAX_METADATA_BYTES};
use super::reads::{Access, not_found, size};
use super::scenario::{GroupSpec, Protocol};
use super::session::Session;
use super::world::{Due, World};
use crate::cluster::admin::{AdminRequest, AdminWriter};
use crate::cluster::{ConnectWriter, WriteFault, Writer, Written};
use crate::model::admin::java_partition;
use crate::model::connector_change::ConnectRequest;
use crate::model::group::Commit;
use crate::model::partition::TopicPartition;
use crate::model::reading::{Fault, FaultKind, Reading};
use crate::model::record::{Header, Record};
use crate::model::time::Timestamp;
use crate::model::words::code;

const LATE_BY: Millis = 60_000;
/// The offsets topic's `max.message.bytes`, and what a commit takes of it besides its names and
/// metadata.
const MAX_COMMIT_BYTES: usize = 1_048_588;
const COMMIT_OVERHEAD: usize = 61;

/// For each item, the partition and offset where a produced record landed.
pub type Outcome = Vec<Written<(i32, i64)>>;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Write {
    Commit {
        group: String,
        commits: Vec<(TopicPartition, Commit)>,
    },
    RemoveCommits {
        group: String,
        partitions: Vec<TopicPartition>,
    },
    Produce {
        topic: String,
        partition: Option<i32>,
        records: Vec<Stored>,
    },
    Admin(AdminRequest),
    Connect {
        connector: String,
        request: ConnectRequest,
    },
}

/// A produced record as the state file holds it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Stored {
    time: Option<Timestamp>,
    key: Option<Vec<u8>>,
    value: Option<Vec<u8>>,
    headers: Vec<(String, Option<Vec<u8>>)>,
}

impl Write {
    fn fail(&self, fault: WriteFault) -> Outcome {
        let items = match self {
            Self::Commit { commits, .. } => commits.len(),
            Self::RemoveCommits { partitions, .. } => partitions.len(),
            Self::Produce { records, .. } => records.len(),
            Self::Admin(request) => request.items(),
            Self::Connect { .. } => 1,
        };
        vec![Err(fault); items]
    }
}

impl World {
    /// A write that gets no answer takes all of `within`.
    pub fn write(&mut self, write: &Write, within: Millis) -> Outcome {
        match self.fates.pop_front().unwrap_or(WriteFate::Answered) {
            WriteFate::Answered => {
                return self
                    .land(write)
                    .into_iter()
                    .map(|item| item.map_err(WriteFault::Rejected))
                    .collect();
            }
            WriteFate::Rejected => {
                return write.fail(WriteFault::Rejected(Fault::new(
                    FaultKind::Other,
                    "the broker refused the write",
                )));
            }
            WriteFate::Unanswered => drop(self.land(write)),
            WriteFate::Late => {
                self.schedule(self.now + within + LATE_BY, Due::LateWrite(write.clone()))
            }
            WriteFate::Lost => {}
        }
        self.run_until(self.now + within);
        write.fail(WriteFault::Unanswered(Fault::new(
            FaultKind::Timeout,
            "the broker did not answer in time",
        )))
    }

    pub fn land(&mut self, write: &Write) -> Vec<Reading<(i32, i64)>> {
        let nowhere = |item: Reading<()>| item.map(|()| (0, 0));
        match write {
            Write::Commit { group, commits } => {
                let row = |(id, commit): &(TopicPartition, Commit)| {
                    group.len() + id.topic.len() + commit.metadata.len()
                };
                let bytes: usize = commits
                    .iter()
                    .map(|commit| COMMIT_OVERHEAD + row(commit))
                    .sum();
                commits
                    .iter()
                    .map(|(id, commit)| nowhere(self.commit(group, id, commit, bytes)))
                    .collect()
            }
            Write::RemoveCommits { group, partitions } => partitions
                .iter()
                .map(|id| nowhere(self.remove_commit(group, id)))
                .collect(),
            Write::Admin(request) => self.administer(request).into_iter().map(nowhere).collect(),
            Write::Connect { connector, request } => {
                vec![nowhere(self.change_connector(connector, request))]
            }
            Write::Produce {
                topic,
                partition,
                records,
            } => records
                .iter()
                .map(|record| self.produce(topic, *partition, record))
                .collect(),
        }
    }

    fn commit(
        &mut self,
        group: &str,
        id: &TopicPartition,
        commit: &Commit,
        request_bytes: usize,
    ) -> Reading<()> {
        self.allow_group(group, Access::Write)?;
        self.replicas(id, Access::Write)?;
        if self
            .groups
            .get(group)
            .is_some_and(|group| group.has_members())
        {
            return Err(active(group));
        }
        if commit.offset < 0 {
            return Err(Fault::new(FaultKind::Other, "an offset cannot be negative"));
        }
        if commit.metadata.len() > MAX_METADATA_BYTES || request_bytes > MAX_COMMIT_BYTES {
            return Err(Fault::new(
                FaultKind::TooLarge,
                "the commit is larger than the broker takes",
            ));
        }
        if !self.groups.contains_key(group) {
            self.add_group(
                group,
                &GroupSpec {
                    members: 0,
                    protocol: Protocol::Assign,
                    ..GroupSpec::default()
                },
            );
        }
        self.with_group(group, |group, around| {
            group.set_commit(id, Some(commit.clone()), around)
        });
        Ok(())
    }

    fn remove_commit(&mut self, name: &str, id: &TopicPartition) -> Reading<()> {
        self.allow_group(name, Access::Write)?;
        self.allow_topic(&id.topic, Access::Write)?;
        let Some(group) = self.groups.get(name) else {
            return Ok(());
        };
        if group.has_members() && group.spec.topics.contains(&id.topic) {
            return Err(active(name));
        }
        if group.commits.contains_key(id) {
            self.with_group(name, |group, around| group.set_commit(id, None, around));
        }
        Ok(())
    }

    pub fn may_delete_group(&self, name: &str) -> Reading<()> {
        self.allow_group(name, Access::Write)?;
        match self.groups.get(name) {
            Some(group) if group.has_members() => Err(active(name)),
            _ => Ok(()),
        }
    }

    pub fn delete_group(&mut self, name: &str) {
        self.with_group(name, |group, around| {
            for id in Vec::from_iter(group.commits.keys().cloned()) {
                group.set_commit(&id, None, around);
            }
        });
        self.groups.remove(name);
    }

    fn produce(
        &mut self,
        name: &str,
        partition: Option<i32>,
        stored: &Stored,
    ) -> Reading<(i32, i64)> {
        if name == offsets_topic::NAME {
            return Err(Fault::new(
                FaultKind::Denied,
                format!("{} is internal to Kafka", code(name)),
            ));
        }
        let topic = self.topic(name, Access::Write)?;
        let by_key = |key: &[u8]| java_partition(key, topic.partitions.len() as i32);
        let id = TopicPartition::new(
            name,
            partition.or(stored.key.as_deref().map(by_key)).unwrap_or(0),
        );
        let minimum = topic.setting("min.insync.replicas").parse().unwrap_or(1);
        if self.led(&id, Access::Write)?.in_sync.len()
            < self.replicas(&id, Access::Write)?.len().min(minimum)
        {
            return Err(Fault::new(
                FaultKind::Other,
                format!("{} has too few replicas in sync", code(&id)),
            ));
        }
        let Stored {
            time,
            key,
            value,
            headers,
        } = stored.clone();
        let headers = headers
            .into_iter()
            .map(|(name, value)| Header { name, value })
            .collect();
        let record = Record {
            offset: 0,
            time: time.or(Timestamp::from_timestamp_millis(self.now)),
            key,
            value,
            headers,
        };
        if size(&record)
            > topic
                .setting("max.message.bytes")
                .parse()
                .unwrap_or(usize::MAX)
        {
            return Err(Fault::new(
                FaultKind::TooLarge,
                format!("the record is larger than {} takes", code(name)),
            ));
        }
        let log = self
            .topics
            .get_mut(name)
            .and_then(|topic| topic.log_mut(id.partition));
        let log = log.ok_or_else(|| not_found("partition", &id))?;
        let offset = log.grow(self.now, 1);
        log.written.insert(offset, Record { offset, ..record });
        Ok((id.partition, offset))
    }
}

fn active(group: &str) -> Fault {
    Fault::new(
        FaultKind::GroupActive,
        format!(
            "group {} has members; stop its consumers first",
            code(group)
        ),
    )
}

impl Session {
    /// A write whose state could not be saved has landed in this process only, so its fate is
    /// unknown.
    fn send(&self, write: Write, within: Duration) -> Outcome {
        let unsaved =
            |cause: String| write.fail(WriteFault::Unanswered(Fault::new(FaultKind::Other, cause)));
        self.write(write.clone(), within)
            .unwrap_or_else(|error| unsaved(error.to_string()))
    }

    pub fn send_plain(&self, write: Write, within: Duration) -> Vec<Written<()>> {
        self.send(write, within)
            .into_iter()
            .map(|item| item.map(drop))
            .collect()
    }
}

impl Writer for Session {
    fn admin_writer(&self) -> &dyn AdminWriter {
        self
    }

    fn connect_writer(&self) -> Option<&dyn ConnectWriter> {
        Some(self)
    }

    fn commit(
        &self,
        group: &str,
        commits: &[(TopicPartition, Commit)],
        within: Duration,
    ) -> Vec<Written<()>> {
        self.send_plain(
            Write::Commit {
                group: group.into(),
                commits: commits.to_vec(),
            },
            within,
        )
    }

    fn remove_commits(
        &self,
        group: &str,
        partitions: &[TopicPartition],
        within: Duration,
    ) -> Vec<Written<()>> {
        self.send_plain(
            Write::RemoveCommits {
                group: group.into(),
                partitions: partitions.to_vec(),
            },
            within,
        )
    }

    fn produce(
        &self,
        topic: &str,
        partition: Option<i32>,
        records: &[Record],
        within: Duration,
    ) -> Outcome {
        let records = records.iter().cloned().map(
            |Record {
                 time,
                 key,
                 value,
                 headers,
                 ..
             }| Stored {
                time,
                key,
                value,
                headers: headers
                    .into_iter()
                    .map(|header| (header.name, header.value))
                    .collect(),
            },
        );
        self.send(
            Write::Produce {
                topic: topic.into(),
                partition,
                records: records.collect(),
            },
            within,
        )
    }
}
