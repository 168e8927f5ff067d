//! Kafka cannot tell a stale writer from a live one, so the run's lease is checked just before each
//! request.

use std::sync::Arc;
use std::time::Duration;

use super::Gate;
use crate::changes::Kind;
use crate::cluster::admin::{AdminRequest, AdminWriter};
use crate::cluster::{ConnectWriter, WriteFault, Writer, Written};
use crate::context::Context;
use crate::journal::Outcome;
use crate::model::connector_change::ConnectRequest;
use crate::model::group::Commit;
use crate::model::partition::TopicPartition;
use crate::model::reading::{Fault, FaultKind};
use crate::model::record::Record;
use crate::store::backend::Held;

struct Fenced<'a> {
    writer: &'a dyn Writer,
    lease: Option<Arc<dyn Held>>,
}

impl Gate {
    /// The one way in which an effect gets the writer.
    pub(super) fn apply(
        &self,
        cx: &mut Context,
        kind: &dyn Kind,
        plan: &str,
        items: &[usize],
    ) -> Vec<Outcome> {
        let lease = cx.fence();
        let fenced = (self.writer.as_deref()).map(|writer| Fenced { writer, lease });
        kind.apply(cx, fenced.as_ref().map(|it| it as &dyn Writer), plan, items)
    }
}

impl Fenced<'_> {
    fn confirm(&self, within: Duration) -> Written<()> {
        let confirmed = self.lease.as_ref().map_or(Ok(()), |it| it.confirm(within));
        confirmed.map_err(|error| {
            WriteFault::Rejected(Fault::new(
                FaultKind::Other,
                format!("it was not sent: {error}"),
            ))
        })
    }

    fn batch<T: Clone>(
        &self,
        items: usize,
        within: Duration,
        request: impl FnOnce() -> Vec<Written<T>>,
    ) -> Vec<Written<T>> {
        match self.confirm(within) {
            Ok(()) => request(),
            Err(fault) => vec![Err(fault); items],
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
        self.batch(commits.len(), within, || {
            self.writer.commit(group, commits, within)
        })
    }

    fn remove_commits(
        &self,
        group: &str,
        partitions: &[TopicPartition],
        within: Duration,
    ) -> Vec<Written<()>> {
        self.batch(partitions.len(), within, || {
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
        self.batch(records.len(), within, || {
            self.writer.produce(topic, partition, records, within)
        })
    }

    fn admin_writer(&self) -> &dyn AdminWriter {
        self
    }

    fn connect_writer(&self) -> Option<&dyn ConnectWriter> {
        self.writer.connect_writer().map(|_| self as _)
    }
}

impl ConnectWriter for Fenced<'_> {
    fn send(
        &self,
        connector: &str,
        request: &ConnectRequest,
        within: Duration,
    ) -> Written<Option<String>> {
        self.confirm(within)?;
        let missing = || WriteFault::Rejected(Fault::new(FaultKind::Other, "no worker is named"));
        let writer = self.writer.connect_writer().ok_or_else(missing)?;
        writer.send(connector, request, within)
    }
}

impl AdminWriter for Fenced<'_> {
    fn change(&self, request: &AdminRequest, within: Duration) -> Vec<Written<()>> {
        self.batch(request.items(), within, || {
            self.writer.admin_writer().change(request, within)
        })
    }
}
