//! The transactions that coordinators know of, whether the account may see them all, and the abort
//! of one that they do not know.

use std::time::Duration;

use kafka_protocol::messages::describe_transactions_response::TransactionState;
use kafka_protocol::messages::write_txn_markers_request::{
    WritableTxnMarker, WritableTxnMarkerTopic,
};
use kafka_protocol::messages::{
    DescribeAclsRequest, DescribeTransactionsRequest, ListTransactionsRequest, ProducerId,
    TopicName, TransactionalId, WriteTxnMarkersRequest,
};

use super::sole;
use crate::cluster::deadline::Deadline;
use crate::cluster::kafka::client::{Channel, WriteChannel, text};
use crate::cluster::kafka::errors::{Code, Outcome, check, check_with};
use crate::model::admin::{OpenTransaction, RunningTransaction};
use crate::model::partition::TopicPartition;
use crate::model::time::Timestamp;

const UNFINISHED_STATES: [&str; 4] = [
    "Ongoing",
    "PrepareCommit",
    "PrepareAbort",
    "PrepareEpochFence",
];

pub async fn running(channel: &Channel) -> Outcome<Vec<RunningTransaction>> {
    let request =
        ListTransactionsRequest::default().with_state_filters(UNFINISHED_STATES.map(text).into());
    let listed = channel.ask(request).await?;
    check(listed.error_code)?;
    let ids = listed
        .transaction_states
        .into_iter()
        .map(|state| state.transactional_id)
        .collect();
    let states = channel
        .ask(DescribeTransactionsRequest::default().with_transactional_ids(ids))
        .await?
        .transaction_states;
    states
        .iter()
        .try_for_each(|state| check(state.error_code))?;
    Ok(states.iter().filter_map(running_transaction).collect())
}

/// It may have ended since it was listed.
fn running_transaction(state: &TransactionState) -> Option<RunningTransaction> {
    let partitions = state.topics.iter().flat_map(|topic| {
        topic
            .partitions
            .iter()
            .map(|partition| TopicPartition::new(topic.topic.as_str(), *partition))
    });
    let began = state.transaction_start_time_ms;
    UNFINISHED_STATES
        .contains(&state.transaction_state.as_str())
        .then(|| RunningTransaction {
            id: state.transactional_id.to_string(),
            producer_id: state.producer_id.0,
            began: Timestamp::from_timestamp_millis(began).filter(|_| began >= 0),
            timeout: Duration::from_millis(state.transaction_timeout_ms.try_into().unwrap_or(0)),
            partitions: partitions.collect(),
        })
}

/// Kafka has no request for this. Ids that match the same ACLs fare alike, so one of each sort is
/// tried.
pub async fn may_describe_all(channel: &Channel) -> Outcome<bool> {
    const ANY: i8 = 1;
    const LITERAL: i8 = 3;
    const TRANSACTIONAL_ID: i8 = 5;
    let unused = format!("lagbook-{:016x}", fastrand::u64(..));
    if !may_describe(channel, std::slice::from_ref(&unused)).await? {
        return Ok(false);
    }
    let request = DescribeAclsRequest::default()
        .with_resource_type_filter(TRANSACTIONAL_ID)
        .with_resource_name_filter(None)
        .with_pattern_type_filter(ANY)
        .with_principal_filter(None)
        .with_host_filter(None)
        .with_operation(ANY)
        .with_permission_type(ANY);
    let acls = channel.ask(request).await?;
    if acls.error_code == Code::SecurityDisabled.code() {
        return Ok(true);
    }
    check_with(acls.error_code, acls.error_message.as_ref())?;
    let ids = acls
        .resources
        .iter()
        .map(|resource| match resource.pattern_type {
            LITERAL => resource.resource_name.to_string(),
            _ => format!("{}{unused}", resource.resource_name),
        });
    may_describe(channel, &ids.collect::<Vec<_>>()).await
}

/// Any broker will do: it checks the ACLs before it looks for the transaction.
async fn may_describe(channel: &Channel, ids: &[String]) -> Outcome<bool> {
    let ids = ids.iter().map(|id| TransactionalId(text(id))).collect();
    let answer = channel
        .ask(DescribeTransactionsRequest::default().with_transactional_ids(ids))
        .await?;
    let denied = Code::TransactionalIdAuthorizationFailed.code();
    Ok(answer
        .transaction_states
        .iter()
        .all(|state| state.error_code != denied))
}

/// `channel` leads to the partition's leader.
pub async fn abort(
    channel: &WriteChannel,
    id: &TopicPartition,
    open: &OpenTransaction,
    deadline: Deadline,
) -> Outcome<()> {
    let topic = WritableTxnMarkerTopic::default()
        .with_name(TopicName(text(&id.topic)))
        .with_partition_indexes(vec![id.partition]);
    let marker = WritableTxnMarker::default()
        .with_producer_id(ProducerId(open.producer_id))
        .with_producer_epoch(open.producer_epoch)
        // It is -1 until a coordinator has written a marker for the producer.
        .with_coordinator_epoch(open.coordinator_epoch.max(0))
        .with_transaction_result(false)
        .with_topics(vec![topic]);
    let request = WriteTxnMarkersRequest::default().with_markers(vec![marker]);
    let answer = sole(channel.tell(request, deadline).await?.markers)?;
    check(sole(sole(answer.topics)?.partitions)?.error_code)
}
