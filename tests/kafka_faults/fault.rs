//! What goes wrong on the cluster, and how it is mended.

use std::time::Duration;

use fastrand::Rng;

use crate::kafka::{Kafka, PATIENCE, Proxy, wait_for};
use crate::round::Topic;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    BrokerKilled,
    BrokerFrozen,
    CoordinatorRestarted,
    RollingRestart,
    TopicDeleted,
    TopicRecreated,
    ConnectionCut,
    FolderFull,
    FolderReadOnly,
    PipeClosed,
}

use Fault::*;

pub const FAULTS: [Fault; 10] = [
    BrokerKilled,
    BrokerFrozen,
    CoordinatorRestarted,
    RollingRestart,
    TopicDeleted,
    TopicRecreated,
    ConnectionCut,
    FolderFull,
    FolderReadOnly,
    PipeClosed,
];

impl Fault {
    /// The other faults are each process's own.
    pub fn strike_cluster(self, kafka: &Kafka, victim: i32, topic: &Topic, random: &mut Rng) {
        let restart = |broker| {
            kafka.stop(broker);
            kafka.start(broker);
            wait_until_whole(kafka);
        };
        match self {
            BrokerKilled => kafka.kill(victim),
            BrokerFrozen => {
                kafka.freeze(victim);
                // From a hiccup to longer than both a request's timeout and the broker's session.
                std::thread::sleep(Duration::from_millis(random.u64(1000..8000)));
                kafka.thaw(victim);
            }
            CoordinatorRestarted => restart(victim),
            RollingRestart => [victim, 5 - victim, 1].into_iter().for_each(restart),
            TopicDeleted => kafka.delete_topic(&topic.name),
            TopicRecreated => {
                kafka.delete_topic(&topic.name);
                topic.create(kafka);
            }
            ConnectionCut => {
                let others = [
                    Proxy::METADATA,
                    Proxy::LIST_OFFSETS,
                    Proxy::OFFSET_FETCH,
                    Proxy::FIND_COORDINATOR,
                ];
                let cuts = [
                    Proxy::OFFSET_COMMIT,
                    others[random.usize(..4)],
                    others[random.usize(..4)],
                ];
                cuts.into_iter()
                    .for_each(|request| kafka.proxy().cut_after_next(request));
            }
            FolderFull | FolderReadOnly | PipeClosed => {}
        }
    }

    pub fn mend_cluster(self, kafka: &Kafka, victim: i32) {
        if self == BrokerKilled {
            kafka.start(victim);
        }
        kafka.proxy().cut_nothing();
        wait_until_whole(kafka);
    }

    pub fn takes_the_topic(self) -> bool {
        matches!(self, TopicDeleted | TopicRecreated)
    }
}

fn wait_until_whole(kafka: &Kafka) {
    wait_for(
        "every replica to be in sync, under its preferred leader",
        || {
            kafka
                .admin()
                .inner()
                .fetch_metadata(None, PATIENCE / 20)
                .is_ok_and(|cluster| {
                    let mut partitions =
                        cluster.topics().iter().flat_map(|topic| topic.partitions());
                    let is_sound = partitions.all(|it| {
                        it.replicas().first() == Some(&it.leader())
                            && it.isr().len() == it.replicas().len()
                    });
                    cluster.brokers().len() == 3 && is_sound
                })
        },
    );
}
