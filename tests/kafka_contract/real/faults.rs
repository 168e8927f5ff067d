//! A second broker that restarts, freezes and dies. The cases share one cluster, since it is slow
//! to start.

use std::time::Duration;

use lagbook::internals::cluster::{Cluster, OffsetQuery, WriteFault, only};
use lagbook::internals::model::group::Commit;
use lagbook::internals::model::partition::TopicPartition;
use lagbook::internals::model::reading::{Fault, FaultKind};

use crate::kafka::{Kafka, retry, unique, wait_for};
use crate::stage::{WITHIN, connect_to};

const TOPIC: &str = "orders";
const SHORT: Duration = Duration::from_secs(3);

#[test]
fn a_failing_broker_costs_only_its_own_answers() {
    let kafka = Kafka::builder().brokers(2).start();
    kafka.create_topic_on(TOPIC, &[&[1], &[2]]);
    (0..2).for_each(|partition| kafka.produce(TOPIC, partition, 3));
    let cluster = connect_to(&kafka.bootstrap());
    let group = retry("a group that broker 2 coordinates", || {
        let group = unique("billing");
        kafka.commit(&group, TOPIC, &[(0, 1)]);
        let info = only(cluster.reader.groups(std::slice::from_ref(&group), WITHIN)).unwrap();
        if info.coordinator == Some(2) {
            Ok(group)
        } else {
            Err(info)
        }
    });

    frozen(&kafka, &cluster, &group);
    restarted(&kafka, &cluster, &group);
    kafka.kill(2);
    let fault = fault_of_second_partition(&cluster);
    assert!(
        matches!(fault.kind, FaultKind::Unreachable | FaultKind::NoLeader),
        "{fault:?}"
    );
}

fn frozen(kafka: &Kafka, cluster: &Cluster, group: &str) {
    kafka.freeze(2);
    let written = cluster.writer.commit(
        group,
        &[(TopicPartition::new(TOPIC, 0), Commit::at(2))],
        SHORT,
    );
    assert!(
        matches!(written[0], Err(WriteFault::Rejected(_))),
        "{written:?}"
    );
    let fault = fault_of_second_partition(cluster);
    assert!(
        fault.detail.contains("broker 2") || fault.kind == FaultKind::NoLeader,
        "{fault:?}"
    );
    kafka.thaw(2);
    assert_eq!(kafka.committed(group, TOPIC)[0], Some(1));
}

/// Every reading stays right while the coordinator leaves and comes back.
fn restarted(kafka: &Kafka, cluster: &Cluster, group: &str) {
    let (groups, partition) = ([group.to_owned()], TopicPartition::new(TOPIC, 0));
    // So many are sent straight to where their coordinator was last seen.
    let many = vec![group.to_owned(); 12];
    let mut coordinators = Vec::new();
    std::thread::scope(|scope| {
        let restart = scope.spawn(|| {
            kafka.stop(2);
            kafka.start(2);
            wait_for("broker 2 to lead again", || kafka.leaders(TOPIC) == [1, 2]);
        });
        while !restart.is_finished() {
            assert_eq!(
                only(cluster.reader.commits(&groups, WITHIN)).unwrap()[&partition],
                Ok(Commit::at(1))
            );
            for commits in cluster.reader.commits(&many, WITHIN) {
                assert_eq!(commits.unwrap()[&partition], Ok(Commit::at(1)));
            }
            coordinators.push(
                only(cluster.reader.groups(&groups, WITHIN))
                    .unwrap()
                    .coordinator,
            );
            std::thread::sleep(Duration::from_millis(20));
        }
    });
    assert!(
        coordinators.contains(&Some(1)),
        "the coordinator never moved"
    );
    assert_eq!(
        cluster
            .writer
            .commit(group, &[(partition, Commit::at(3))], WITHIN),
        [Ok(())]
    );
}

/// Asks about both partitions until the healthy one answers in the short time allowed.
fn fault_of_second_partition(cluster: &Cluster) -> Fault {
    let query = |partition| (TopicPartition::new(TOPIC, partition), OffsetQuery::End);
    retry("the healthy partition's end", || {
        let mut ends = cluster.reader.offsets(&[query(0), query(1)], SHORT);
        let fault = ends.remove(1).unwrap_err();
        ends.remove(0)
            .map(|end| assert_eq!(end.unwrap().offset, 3))
            .map(|()| fault)
    })
}
