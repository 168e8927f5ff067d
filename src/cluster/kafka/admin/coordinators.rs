//! Whether the leaders of the offsets topic have taken up its groups.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::{BrokerId, DescribeGroupsRequest, GroupId, ListOffsetsRequest, TopicName};

use super::super::client::Client;
use super::text;
use super::wire::Wire;
use crate::cluster::{WriteFault, Written};
use crate::model::group::{OFFSETS_TOPIC, offsets_partition};
use crate::model::reading::{Fault, FaultKind, Reading};

const CONSUMER: BrokerId = BrokerId(-1);
const LOG_END: i64 = -1;

impl Client {
    pub(super) fn coordinators_serve(&self, leaders: &[Option<i32>], within: Duration) -> Reading<()> {
        let brokers = Vec::from_iter(leaders.iter().flatten().copied().collect::<BTreeSet<_>>());
        let homes: Vec<_> = leaders.iter().copied().zip(a_name_for_each(leaders.len())).collect();
        let answers = self.ask_each(&brokers, within, move |wire, broker| {
            let own = homes.iter().filter(|(leader, _)| *leader == Some(broker)).map(|(_, home)| home);
            if is_serving(wire, own)? {
                return Ok(());
            }
            let detail = format!("broker {broker} is taking over groups or handing them on; try again in a moment");
            Err(WriteFault::Rejected(Fault::new(FaultKind::NoLeader, detail)))
        });
        // Under Kerberos only librdkafka can ask, and it has no way to.
        answers.into_iter().filter(|it| !it.as_ref().is_err_and(|it| it.kind == FaultKind::Unsupported)).collect()
    }
}

/// Describing a group that does not exist creates nothing, and tells whether its partition is loaded. A new leader
/// also hides the newest groups until its followers have confirmed them, and for so long it gives no log end.
fn is_serving<'a>(wire: &mut Wire, homes: impl Iterator<Item = &'a (i32, String)>) -> Written<bool> {
    use ResponseError::*;
    let end_of = |partition| ListOffsetsPartition::default().with_partition_index(partition).with_timestamp(LOG_END);
    let (ends, names) = homes.map(|(partition, name)| (end_of(*partition), GroupId(text(name)))).unzip();
    let topic = ListOffsetsTopic::default().with_name(TopicName(text(OFFSETS_TOPIC))).with_partitions(ends);
    let ends = wire.ask(&ListOffsetsRequest::default().with_replica_id(CONSUMER).with_topics(vec![topic]))?.topics;
    let groups = wire.ask(&DescribeGroupsRequest::default().with_groups(names))?.groups;
    let ends = ends.iter().flat_map(|topic| &topic.partitions).map(|row| row.error_code);
    let mut errors = ends.chain(groups.iter().map(|group| group.error_code)).filter_map(ResponseError::try_from_code);
    Ok(errors.all(|error| matches!(error, GroupIdNotFound | GroupAuthorizationFailed | TopicAuthorizationFailed)))
}

/// For each partition, the name of a group that Kafka would keep there.
fn a_name_for_each(partitions: usize) -> BTreeMap<i32, String> {
    let mut names = BTreeMap::new();
    // Kafka's hash multiplies by 31, so consecutive numbers reach few of 31 or 961 partitions.
    let scattered = (0_u64..).map(|number| number.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    for name in scattered.map(|number| format!("lagbook-probe-{number}")) {
        if names.len() == partitions {
            break;
        }
        names.entry(offsets_partition(&name, partitions)).or_insert(name);
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_partition_gets_a_name() {
        for partitions in [0, 1, 31, 50, 961, 1000] {
            assert!(a_name_for_each(partitions).into_keys().eq(0..partitions as i32));
        }
    }
}
