//! The KRaft quorum, and the time on its leader.

use kafka_protocol::messages::describe_quorum_request::{PartitionData, TopicData};
use kafka_protocol::messages::describe_quorum_response::PartitionData as Described;
use kafka_protocol::messages::{DescribeQuorumRequest, TopicName};

use super::sole;
use crate::cluster::kafka::client::{Channel, text};
use crate::cluster::kafka::errors::{Error, Outcome, check};
use crate::model::admin::{Quorum, Voter};
use crate::model::time::Timestamp;

async fn ask(channel: &Channel) -> Outcome<Described> {
    let log = TopicData::default()
        .with_topic_name(TopicName(text("__cluster_metadata")))
        .with_partitions(vec![PartitionData::default()]);
    let answer = channel
        .ask(DescribeQuorumRequest::default().with_topics(vec![log]))
        .await?;
    check(answer.error_code)?;
    let quorum = sole(sole(answer.topics)?.partitions)?;
    check(quorum.error_code).map(|()| quorum)
}

/// The quorum's leader says that it was last caught up at the moment at which it answers.
fn now_on_leader(quorum: &Described) -> Outcome<i64> {
    let leader = quorum
        .current_voters
        .iter()
        .find(|voter| voter.replica_id == quorum.leader_id);
    leader
        .map(|leader| leader.last_caught_up_timestamp)
        .filter(|&time| time > 0)
        .ok_or(Error::Malformed)
}

pub async fn leader_time(channel: &Channel) -> Outcome<Timestamp> {
    Timestamp::from_timestamp_millis(now_on_leader(&ask(channel).await?)?).ok_or(Error::Malformed)
}

pub async fn describe(channel: &Channel) -> Outcome<Option<Quorum>> {
    if channel.is_on_zookeeper() && channel.version::<DescribeQuorumRequest>().is_err() {
        return Ok(None);
    }
    let quorum = ask(channel).await?;
    let now = now_on_leader(&quorum)?;
    let voters = quorum.current_voters.iter().map(|voter| Voter {
        id: voter.replica_id.0,
        behind_ms: Some(voter.last_caught_up_timestamp)
            .filter(|&time| time > 0)
            .map(|time| (now - time).max(0)),
    });
    let mut voters: Vec<Voter> = voters.collect();
    voters.sort_by_key(|voter| voter.id);
    Ok(Some(Quorum {
        leader: quorum.leader_id.0,
        voters,
    }))
}
