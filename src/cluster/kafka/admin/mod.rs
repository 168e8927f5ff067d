//! Requests that librdkafka lacks, and their kin, on short-lived connections with the same TLS and SASL settings.

mod changes;
mod commits;
mod coordinators;
mod decoding;
mod login;
mod questions;
mod wire;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::channel;
use std::time::Duration;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::TopicName;
use kafka_protocol::protocol::StrBytes;

use self::wire::Wire;
use super::client::{Client, address};
use super::handle::lock;
use crate::cluster::deadline::Deadline;
use crate::cluster::{WriteFault, Written};
use crate::model::partition::TopicPartition;
use crate::model::reading::{Fault, FaultKind, Reading};
use crate::model::words::{code, printable};

/// Lets a connection's own timeout, which knows more, be the one reported.
const GRACE: Duration = Duration::from_millis(200);

impl Client {
    /// Holds the conversation with each broker at once. `Rejected` means that its request was never sent.
    fn talk_to_each<T: Send + 'static>(
        &self,
        brokers: &[i32],
        deadline: Deadline,
        talk: impl Fn(&mut Wire, i32) -> Written<T> + Send + Sync + 'static,
    ) -> Vec<Written<T>> {
        let talk = Arc::new(talk);
        let start = |(&broker, address): (&i32, Reading<String>)| {
            let (address, connection, talk) = (address?, Arc::clone(&self.connection), Arc::clone(&talk));
            let (sender, receiver) = channel();
            // A name look-up takes no deadline, so a slow thread is left behind.
            let started = std::thread::Builder::new().spawn(move || {
                let wire = Wire::open(&connection, broker, &address, deadline).map_err(WriteFault::Rejected);
                drop(sender.send(wire.and_then(|mut wire| talk(&mut wire, broker))));
            });
            started.map(|_| receiver).map_err(|error| Fault::new(FaultKind::Other, format!("no thread: {error}")))
        };
        let talks: Vec<Reading<_>> = brokers.iter().zip(self.addresses(brokers, deadline)).map(start).collect();
        let patience = Deadline::after(deadline.left() + GRACE);
        let answers = talks.into_iter().zip(brokers).map(|(talk, broker)| {
            let answer = talk.map_err(WriteFault::Rejected)?.recv_timeout(patience.left());
            answer.unwrap_or_else(|_| Err(WriteFault::Unanswered(wire::silence(*broker))))
        });
        answers.collect()
    }

    /// ZooKeeper clusters need the controller. KRaft brokers all forward to it, and name any of them as it.
    fn talk_to_controller<T: Send + 'static>(
        &self,
        may_repeat: bool,
        deadline: Deadline,
        talk: impl Fn(&mut Wire) -> Written<T> + Clone + Send + Sync + 'static,
    ) -> Written<T> {
        let cluster = self.cluster(deadline).map_err(WriteFault::Rejected)?;
        let mut brokers: Vec<i32> = cluster.brokers.iter().map(|broker| broker.id).collect();
        brokers.sort_by_key(|broker| Some(*broker) != cluster.controller);
        let mut answer = Err(WriteFault::Rejected(Fault::new(FaultKind::Unreachable, "the cluster lists no broker")));
        for (tried, &broker) in brokers.iter().enumerate() {
            // A frozen broker must leave time for the next.
            let share = if tried + 1 == brokers.len() { deadline } else { deadline.at_most(deadline.left() * 2 / 3) };
            let talk = talk.clone();
            answer = self.talk_to_each(&[broker], share, move |wire, _| talk(wire)).swap_remove(0);
            let is_passing =
                |fault: &Fault| matches!(fault.kind, FaultKind::Unreachable | FaultKind::Timeout | FaultKind::NoLeader);
            match &answer {
                Err(WriteFault::Rejected(fault)) if is_passing(fault) => {}
                Err(WriteFault::Unanswered(fault)) if is_passing(fault) && may_repeat => {}
                _ => break,
            }
        }
        answer
    }

    fn addresses(&self, brokers: &[i32], deadline: Deadline) -> Vec<Reading<String>> {
        let known = |id: &i32| lock(&self.brokers).iter().find(|broker| broker.id == *id).map(address);
        let described =
            if brokers.iter().all(|id| known(id).is_some()) { Ok(()) } else { self.cluster(deadline).map(drop) };
        let absent = |id| Fault::new(FaultKind::Unreachable, format!("broker {id} is not among the live brokers"));
        brokers
            .iter()
            .map(|id| known(id).ok_or_else(|| described.clone().err().unwrap_or_else(|| absent(id))))
            .collect()
    }
}

/// For a question it makes no difference whether it was sent.
fn reading<T>(answer: Written<T>) -> Reading<T> {
    answer.map_err(|(WriteFault::Rejected(fault) | WriteFault::Unanswered(fault))| fault)
}

/// An answer's error code as a fault. `needs` is the ACL that the request takes, such as "ALTER on the cluster".
fn accepted(error: i16, message: Option<&StrBytes>, needs: &str) -> Written<()> {
    use ResponseError::*;
    let Some(error) = ResponseError::try_from_code(error) else { return Ok(()) };
    let said = message.map(|text| text.trim()).filter(|text| !text.is_empty());
    let answered = format!("the broker answered {}", code(said.map_or_else(|| error.to_string(), printable)));
    let (kind, detail) = match error {
        TopicAuthorizationFailed | ClusterAuthorizationFailed => {
            (FaultKind::Denied, format!("the ACLs do not allow {needs}"))
        }
        UnknownTopicOrPartition => (FaultKind::NotFound, answered),
        NotController | NotLeaderOrFollower | CoordinatorLoadInProgress => (FaultKind::NoLeader, answered),
        RequestTimedOut => (FaultKind::Timeout, answered),
        UnsupportedVersion | TopicDeletionDisabled => (FaultKind::Unsupported, answered),
        _ => (FaultKind::Other, answered),
    };
    let fault = Fault::new(kind, detail);
    // A controller that times out or is deposed may have written the change first.
    Err(match error {
        RequestTimedOut | NotController | UnknownServerError | Unknown(_) => WriteFault::Unanswered(fault),
        _ => WriteFault::Rejected(fault),
    })
}

fn text(text: &str) -> StrBytes {
    StrBytes::from_string(text.to_owned())
}

/// Kafka's requests list partitions under their topics.
fn by_topic<'a, T>(rows: impl IntoIterator<Item = (&'a TopicPartition, T)>) -> BTreeMap<TopicName, Vec<T>> {
    let mut topics: BTreeMap<TopicName, Vec<T>> = BTreeMap::new();
    for (id, row) in rows {
        topics.entry(TopicName(text(&id.topic))).or_default().push(row);
    }
    topics
}

fn left_out(what: impl ToString) -> Fault {
    Fault::new(FaultKind::Other, format!("the broker's answer leaves out {}", code(what)))
}
