//! Kafka cannot tell a stale writer from a live one, so the run's lease is checked just before each
//! request.

use std::sync::Arc;
use std::time::Duration;

use crate::cluster::admin::{AdminRequest, AdminWriter};
use crate::cluster::{WriteFault, Writer, Written};
use crate::model::group::Commit;
use crate::model::partition::TopicPartition;
use crate::model::reading::{Fault, FaultKind};
use crate::model::record::Record;
use crate::store::backend::Held;

pub struct Fenced<'a> {
    pub writer: &'a dyn Writer,
    pub lease: Option<Arc<dyn Held>>,
}

impl Fenced<'_> {
    fn send<T: Clone>(
        &self,
        items: usize,
        within: Duration,
        request: impl FnOnce() -> Vec<Written<T>>,
    ) -> Vec<Written<T>> {
        match self.lease.as_ref().map_or(Ok(()), |it| it.confirm(within)) {
            Ok(()) => request(),
            Err(error) => {
                let fault = Fault::new(FaultKind::Other, format!("it was not sent: {error}"));
                vec![Err(WriteFault::Rejected(fault)); items]
            }
        }
    }
}

impl Writer for Fenced<'_> {
    fn commit(
        &self,
        group: &str,
        commits: &[(TopicPartition, Commit)],
        within: Duration,
    ) -> Vec<Written<()>> {
        self.send(commits.len(), within, || {
            self.writer.commit(group, commits, within)
        })
    }

    fn remove_commits(
        &self,
        group: &str,
        partitions: &[TopicPartition],
        within: Duration,
    ) -> Vec<Written<()>> {
        self.send(partitions.len(), within, || {
            self.writer.remove_commits(group, partitions, within)
        })
    }

    fn produce(
        &self,
        topic: &str,
        partition: Option<i32>,
        records: &[Record],
        within: Duration,
    ) -> Vec<Written<(i32, i64)>> {
        self.send(records.len(), within, || {
            self.writer.produce(topic, partition, records, within)
        })
    }

    fn admin_writer(&self) -> &dyn AdminWriter {
        self
    }
}

impl AdminWriter for Fenced<'_> {
    fn change(&self, request: &AdminRequest, within: Duration) -> Vec<Written<()>> {
        self.send(request.items(), within, || {
            self.writer.admin_writer().change(request, within)
        })
    }
}
