//! What Kafka's error codes mean to us.

use super::client::Failed;
use super::ffi::{Code, Refusal};
use crate::cluster::WriteFault;
use crate::model::partition::TopicPartition;
use crate::model::reading::{Fault, FaultKind};
use crate::model::words::{code, printable};

/// What a request was about, and the ACL operation that it needs.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub group: Option<&'a str>,
    pub topic: Option<&'a str>,
    pub partition: Option<i32>,
    pub operation: &'static str,
}

impl<'a> Subject<'a> {
    pub const CLUSTER: Self = Self { group: None, topic: None, partition: None, operation: "DESCRIBE" };

    pub fn group(group: &'a str) -> Self {
        Self { group: Some(group), ..Self::CLUSTER }
    }

    pub fn topic(topic: &'a str) -> Self {
        Self { topic: Some(topic), ..Self::CLUSTER }
    }

    pub fn on(self, partition: &'a TopicPartition) -> Self {
        Self { topic: Some(&partition.topic), partition: Some(partition.partition), ..self }
    }

    pub fn needing(self, operation: &'static str) -> Self {
        Self { operation, ..self }
    }

    pub fn failed(self, failed: &Failed) -> Fault {
        match failed {
            Failed::Refused(Refusal { code, .. }) => self.fault(*code),
            Failed::Silent(fault) => fault.clone(),
        }
    }

    /// For an answer that leaves this subject out, or is of the wrong kind.
    pub fn unanswered(self) -> Fault {
        self.fault(Code::BadMessage)
    }

    pub fn fault(self, error: Code) -> Fault {
        use FaultKind::*;
        let group = self.group.map_or_else(|| "the group".to_owned(), |group| format!("group {}", code(group)));
        let topic = self.topic.map_or_else(|| format!("a topic of {group}"), |topic| format!("topic {}", code(topic)));
        let place = match (self.topic, self.partition) {
            (Some(topic), Some(partition)) => format!("partition {}", code(TopicPartition::new(topic, partition))),
            (Some(_), None) => topic.clone(),
            (None, _) if self.group.is_some() => group.clone(),
            (None, _) => "the cluster".to_owned(),
        };
        let denied = |operation, resource: &str| (Denied, format!("the ACLs do not allow {operation} on {resource}"));
        let (kind, detail) = match error {
            Code::GroupAuthorizationFailed => denied(self.operation, &group),
            // Removing a commit takes DELETE on the group, but READ on the topic.
            Code::TopicAuthorizationFailed if self.operation == "DELETE" => denied("READ", &topic),
            Code::TopicAuthorizationFailed => denied(self.operation, &topic),
            Code::ClusterAuthorizationFailed => denied(self.operation, "the cluster"),
            Code::GroupIdNotFound | Code::InvalidGroupId => (NotFound, format!("{group} does not exist")),
            Code::UnknownTopic | Code::InvalidTopic => (NotFound, format!("{topic} does not exist")),
            Code::UnknownTopicOrPartition | Code::UnknownPartition | Code::UnknownTopicId => {
                (NotFound, format!("{place} does not exist"))
            }
            Code::OffsetOutOfRange | Code::AutoOffsetReset => {
                (NotFound, format!("the offset is outside the log of {place}"))
            }
            _ if is_leadership(error) => (NoLeader, format!("{place} has no leader that answers; check the brokers")),
            Code::NotCoordinator | Code::CoordinatorNotAvailable | Code::CoordinatorLoadInProgress => {
                (NoLeader, format!("{group} has no coordinator that is ready; check the brokers"))
            }
            Code::UnknownMemberId
            | Code::IllegalGeneration
            | Code::RebalanceInProgress
            | Code::StaleMemberEpoch
            | Code::GroupSubscribedToTopic
            | Code::NonEmptyGroup => (GroupActive, format!("{group} has members; stop them first")),
            Code::UnstableOffsetCommit => {
                (PendingTransaction, format!("an open transaction holds a commit of {group} on {place}"))
            }
            Code::OffsetMetadataTooLarge => {
                (TooLarge, format!("the commit's metadata for {place} is over the broker's limit"))
            }
            Code::InvalidCommitOffsetSize => {
                (TooLarge, format!("the commit for {group} is over the broker's size limit"))
            }
            Code::MessageSizeTooLarge | Code::MessageBatchTooLarge => {
                (TooLarge, format!("the record is larger than `max.message.bytes` of {topic}"))
            }
            Code::UnsupportedVersion | Code::UnsupportedFeature | Code::UnsupportedForMessageFormat => {
                (Unsupported, format!("the broker is too old for this request about {place}"))
            }
            Code::OperationTimedOut | Code::TimedOutQueue | Code::RequestTimedOut | Code::MessageTimedOut => {
                (Timeout, format!("the request about {place} timed out"))
            }
            Code::BrokerTransportFailure | Code::NetworkException | Code::AllBrokersDown => {
                (Unreachable, format!("the connection broke during the request about {place}"))
            }
            Code::BadMessage => (Other, format!("the broker gave no usable answer about {place}")),
            other => (Other, format!("the request about {place} failed: {}", printable(&other.to_string()))),
        };
        Fault::new(kind, detail)
    }

    /// For an error that came back after a change was sent.
    pub fn write_fault(self, error: Code) -> WriteFault {
        if proves_nothing_was_written(error) {
            WriteFault::Rejected(self.fault(error))
        } else {
            WriteFault::Unanswered(self.fault(error))
        }
    }
}

/// The same request may well succeed in a moment, on a new handle.
pub fn is_passing(error: Code) -> bool {
    matches!(
        error,
        Code::NotCoordinator
            | Code::CoordinatorNotAvailable
            | Code::CoordinatorLoadInProgress
            | Code::BrokerTransportFailure
            | Code::NetworkException
            | Code::BrokerNotAvailable
            | Code::BrokerDestroy
            | Code::DestroyBroker
            | Code::AllBrokersDown
            | Code::Resolve
            | Code::Authentication
            | Code::SSL
            | Code::OperationTimedOut
            | Code::TimedOutQueue
    )
}

/// The partition's leader is changing, or is not the one that we asked.
pub fn is_leadership(error: Code) -> bool {
    matches!(
        error,
        Code::LeaderNotAvailable
            | Code::NotLeaderForPartition
            | Code::FencedLeaderEpoch
            | Code::UnknownLeaderEpoch
            | Code::OffsetNotAvailable
            | Code::ReplicaNotAvailable
            | Code::KafkaStorageError
            | Code::NoEnt
    )
}

/// Only refusals that a broker makes before it appends. A broker that lost its partition or its group may say so after
/// an append that then survives, so `NOT_COORDINATOR`, `NOT_LEADER_OR_FOLLOWER` and their kin are not among them.
fn proves_nothing_was_written(error: Code) -> bool {
    matches!(
        error,
        Code::GroupAuthorizationFailed
            | Code::TopicAuthorizationFailed
            | Code::ClusterAuthorizationFailed
            | Code::UnknownMemberId
            | Code::IllegalGeneration
            | Code::RebalanceInProgress
            | Code::StaleMemberEpoch
            | Code::GroupSubscribedToTopic
            | Code::NonEmptyGroup
            | Code::GroupIdNotFound
            | Code::InvalidGroupId
            | Code::CoordinatorLoadInProgress
            | Code::UnknownTopicOrPartition
            | Code::UnknownTopicId
            | Code::UnknownTopic
            | Code::UnknownPartition
            | Code::InvalidTopic
            | Code::OffsetMetadataTooLarge
            | Code::InvalidCommitOffsetSize
            | Code::MessageSizeTooLarge
            | Code::MessageBatchTooLarge
            | Code::NotEnoughReplicas
            | Code::InvalidRecord
            | Code::InvalidTimestamp
            | Code::InvalidArgument
            | Code::UnsupportedVersion
            | Code::UnsupportedFeature
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_that_can_follow_an_append_leaves_the_write_unanswered() {
        for error in [
            Code::NotCoordinator,
            Code::CoordinatorNotAvailable,
            Code::NotLeaderForPartition,
            Code::NotEnoughReplicasAfterAppend,
            Code::RequestTimedOut,
            Code::MessageTimedOut,
            Code::BrokerTransportFailure,
            Code::KafkaStorageError,
            Code::BadMessage,
            Code::Unknown,
        ] {
            assert!(matches!(Subject::group("g").write_fault(error), WriteFault::Unanswered(_)), "{error}");
        }
    }
}
