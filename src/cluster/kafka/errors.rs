//! The one table of what Kafka's errors mean: how each is told, whether to ask again, and what it
//! says of a write.

use kafka_protocol::ResponseError;
pub use kafka_protocol::ResponseError as Code;
use kafka_protocol::protocol::StrBytes;

use crate::cluster::WriteFault;
use crate::model::partition::TopicPartition;
use crate::model::reading::{Fault, FaultKind};
use crate::model::words::code;

pub type Outcome<T> = Result<T, Error>;

#[derive(Clone, Debug)]
pub enum Error {
    /// A broker's error code, and its own words if they add something.
    Broker(Code, Option<String>),
    /// Nothing was sent, and another attempt may get through.
    Unsent(Fault),
    /// Nothing was sent, and another attempt would end the same way.
    Fatal(Fault),
    /// The request may have reached the broker, and no answer came.
    Lost(Fault),
    /// The answer cannot be read, or leaves out what was asked.
    Malformed,
}

impl From<Code> for Error {
    fn from(code: Code) -> Self {
        Self::Broker(code, None)
    }
}

impl Error {
    /// The same question may well succeed in a moment, perhaps on another broker.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Broker(code, _) => {
                meaning(*code).1 == Effect::Transient || *code == Code::CoordinatorLoadInProgress
            }
            Self::Unsent(_) | Self::Lost(_) => true,
            Self::Fatal(_) | Self::Malformed => false,
        }
    }

    pub fn is_timeout(&self) -> bool {
        matches!(self, Self::Unsent(fault) | Self::Lost(fault) if fault.kind == FaultKind::Timeout)
    }

    pub fn is(&self, wanted: Code) -> bool {
        matches!(self, Self::Broker(code, _) if *code == wanted)
    }
}

pub fn check(error_code: i16) -> Outcome<()> {
    check_with(error_code, None)
}

pub fn check_with(error_code: i16, message: Option<&StrBytes>) -> Outcome<()> {
    let message = || {
        message
            .map(|text| text.trim().to_owned())
            .filter(|text| !text.is_empty())
    };
    ResponseError::try_from_code(error_code)
        .map_or(Ok(()), |code| Err(Error::Broker(code, message())))
}

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    /// The broker refused before it wrote anything.
    Refused,
    /// A broker that loses its partition, group or office may say so after an append that then
    /// survives.
    Transient,
    /// Neither worth another attempt nor proof that nothing was written.
    Unknown,
}

fn meaning(error: Code) -> (FaultKind, Effect) {
    use {Code::*, Effect::Refused, Effect::Transient, FaultKind::*};
    match error {
        GroupAuthorizationFailed
        | TopicAuthorizationFailed
        | ClusterAuthorizationFailed
        | TransactionalIdAuthorizationFailed => (Denied, Refused),
        GroupIdNotFound
        | InvalidGroupId
        | InvalidTopicException
        | UnknownTopicOrPartition
        | UnknownTopicId
        | TransactionalIdNotFound
        | OffsetOutOfRange => (NotFound, Refused),
        LeaderNotAvailable
        | NotLeaderOrFollower
        | FencedLeaderEpoch
        | UnknownLeaderEpoch
        | OffsetNotAvailable
        | ReplicaNotAvailable
        | KafkaStorageError
        | NotCoordinator
        | CoordinatorNotAvailable
        | NotController => (NoLeader, Transient),
        CoordinatorLoadInProgress => (NoLeader, Refused),
        UnknownMemberId
        | IllegalGeneration
        | RebalanceInProgress
        | StaleMemberEpoch
        | GroupSubscribedToTopic
        | NonEmptyGroup => (GroupActive, Refused),
        UnstableOffsetCommit => (PendingTransaction, Refused),
        OffsetMetadataTooLarge | InvalidCommitOffsetSize | MessageTooLarge | RecordListTooLarge => {
            (TooLarge, Refused)
        }
        UnsupportedVersion
        | UnsupportedForMessageFormat
        | UnsupportedCompressionType
        | TopicDeletionDisabled => (Unsupported, Refused),
        RequestTimedOut => (Timeout, Transient),
        NetworkException | BrokerNotAvailable => (Unreachable, Transient),
        NotEnoughReplicas
        | InvalidRecord
        | InvalidTimestamp
        | InvalidProducerEpoch
        | TransactionCoordinatorFenced
        | InvalidRequest
        | InvalidConfig
        | InvalidPartitions
        | InvalidReplicationFactor
        | InvalidReplicaAssignment
        | TopicAlreadyExists
        | PolicyViolation
        | ReassignmentInProgress
        | NoReassignmentInProgress
        | PreferredLeaderNotAvailable
        | EligibleLeadersNotAvailable
        | ThrottlingQuotaExceeded => (Other, Refused),
        _ => (Other, Effect::Unknown),
    }
}

/// What a request was about, and the ACL operation that it needs.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub group: Option<&'a str>,
    pub topic: Option<&'a str>,
    pub partition: Option<i32>,
    pub operation: &'static str,
}

impl<'a> Subject<'a> {
    pub const CLUSTER: Self = Self {
        group: None,
        topic: None,
        partition: None,
        operation: "DESCRIBE",
    };

    pub fn group(group: &'a str) -> Self {
        Self {
            group: Some(group),
            ..Self::CLUSTER
        }
    }

    pub fn topic(topic: &'a str) -> Self {
        Self {
            topic: Some(topic),
            ..Self::CLUSTER
        }
    }

    pub fn on(self, partition: &'a TopicPartition) -> Self {
        Self {
            topic: Some(&partition.topic),
            partition: Some(partition.partition),
            ..self
        }
    }

    pub fn needing(self, operation: &'static str) -> Self {
        Self { operation, ..self }
    }

    pub fn fault(self, error: impl Into<Error>) -> Fault {
        match error.into() {
            Error::Unsent(fault) | Error::Fatal(fault) | Error::Lost(fault) => fault,
            Error::Malformed => Fault::new(
                FaultKind::Other,
                format!("the broker gave no usable answer about {}", self.place()),
            ),
            Error::Broker(error, message) => match (meaning(error).0, message) {
                (kind, Some(message)) if kind != FaultKind::Denied => {
                    Fault::new(kind, format!("the broker answered {}", code(message)))
                }
                (kind, _) => Fault::new(kind, self.explain(error, kind)),
            },
        }
    }

    /// For the error of a request that changes something.
    pub fn write_fault(self, error: impl Into<Error>) -> WriteFault {
        let error = error.into();
        let wrote_nothing = match &error {
            Error::Broker(code, _) => meaning(*code).1 == Effect::Refused,
            Error::Unsent(_) | Error::Fatal(_) => true,
            Error::Lost(_) | Error::Malformed => false,
        };
        if wrote_nothing {
            WriteFault::Rejected(self.fault(error))
        } else {
            WriteFault::Unanswered(self.fault(error))
        }
    }

    fn explain(self, error: Code, kind: FaultKind) -> String {
        use Code::*;
        let (group, topic, place) = (self.the_group(), self.the_topic(), self.place());
        let denied =
            |operation, resource: &str| format!("the ACLs do not allow {operation} on {resource}");
        match (error, kind) {
            (GroupAuthorizationFailed, _) => denied(self.operation, &group),
            // Removing a commit takes DELETE on the group, but READ on the topic.
            (TopicAuthorizationFailed, _) if self.operation == "DELETE" && self.group.is_some() => {
                denied("READ", &topic)
            }
            (TopicAuthorizationFailed, _) => denied(self.operation, &topic),
            (TransactionalIdAuthorizationFailed, _) => {
                denied(self.operation, "the transactional id")
            }
            (ClusterAuthorizationFailed, _) => denied(self.operation, "the cluster"),
            (GroupIdNotFound | InvalidGroupId, _) => format!("{group} does not exist"),
            (InvalidTopicException, _) => format!("{topic} does not exist"),
            (TransactionalIdNotFound, _) => "the transactional id does not exist".to_owned(),
            (OffsetOutOfRange, _) => format!("the offset is outside the log of {place}"),
            (_, FaultKind::NotFound) => format!("{place} does not exist"),
            (NotCoordinator | CoordinatorNotAvailable | CoordinatorLoadInProgress, _) => {
                let whose = if self.group.is_some() { &group } else { &place };
                format!("{whose} has no coordinator that is ready; check the brokers")
            }
            (NotController, _) => {
                "the cluster's controller is changing; check the brokers".to_owned()
            }
            (_, FaultKind::NoLeader) => {
                format!("{place} has no leader that answers; check the brokers")
            }
            (_, FaultKind::GroupActive) => format!("{group} has members; stop them first"),
            (UnstableOffsetCommit, _) => {
                format!("an open transaction holds a commit of {group} on {place}")
            }
            (OffsetMetadataTooLarge, _) => {
                format!("the commit's metadata for {place} is over the broker's limit")
            }
            (InvalidCommitOffsetSize, _) => {
                format!("the commit for {group} is over the broker's size limit")
            }
            (_, FaultKind::TooLarge) => {
                format!("the record is larger than `max.message.bytes` of {topic}")
            }
            (TopicDeletionDisabled, _) => "the cluster has `delete.topic.enable=false`".to_owned(),
            (_, FaultKind::Unsupported) => {
                format!("the broker is too old for this request about {place}")
            }
            (_, FaultKind::Timeout) => format!("the request about {place} timed out"),
            (_, FaultKind::Unreachable) => {
                format!("the connection broke during the request about {place}")
            }
            _ => format!(
                "the request about {place} failed: the broker answered {}",
                code(error)
            ),
        }
    }

    fn the_group(self) -> String {
        self.group.map_or_else(
            || "the group".to_owned(),
            |group| format!("group {}", code(group)),
        )
    }

    fn the_topic(self) -> String {
        self.topic.map_or_else(
            || format!("a topic of {}", self.the_group()),
            |topic| format!("topic {}", code(topic)),
        )
    }

    fn place(self) -> String {
        match (self.topic, self.partition) {
            (Some(topic), Some(partition)) => {
                format!("partition {}", code(TopicPartition::new(topic, partition)))
            }
            (Some(_), None) => self.the_topic(),
            (None, _) if self.group.is_some() => self.the_group(),
            (None, _) => "the cluster".to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_that_can_follow_an_append_leaves_the_write_unanswered() {
        let codes = [
            Code::NotCoordinator,
            Code::CoordinatorNotAvailable,
            Code::NotLeaderOrFollower,
            Code::NotController,
            Code::NotEnoughReplicasAfterAppend,
            Code::RequestTimedOut,
            Code::KafkaStorageError,
            Code::UnknownServerError,
            Code::Unknown(9999),
        ];
        let lost = Error::Lost(Fault::new(FaultKind::Unreachable, "broke"));
        for error in codes
            .map(Error::from)
            .into_iter()
            .chain([lost, Error::Malformed])
        {
            assert!(
                matches!(
                    Subject::group("g").write_fault(error.clone()),
                    WriteFault::Unanswered(_)
                ),
                "{error:?}"
            );
        }
    }
}
