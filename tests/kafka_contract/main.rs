//! What `Reader` and `Writer` promise, held against the rehearsal always and against real Kafka
//! with `broker-tests`.

#[cfg(feature = "broker-tests")]
#[path = "../support/kafka/mod.rs"]
mod kafka;

mod admin_changes;
mod brokers;
mod disks;
mod groups;
mod logs;
#[cfg(feature = "broker-tests")]
mod real;
mod rehearsed;
mod stage;
mod unreachable;

/// Makes one test for each kind of cluster out of each function of a [`stage::Stage`].
macro_rules! contract {
    ($($case:ident),* $(,)?) => {
        mod on_rehearsal {
            $(#[test] fn $case() { super::$case(&crate::rehearsed::Rehearsed::new()) })*
        }
        #[cfg(feature = "broker-tests")]
        mod on_kafka {
            $(#[test] fn $case() { super::$case(&crate::real::Real::new()) })*
        }
    };
    (records: $($case:ident),* $(,)?) => {
        $crate::contract!($($case),*);
        #[cfg(feature = "broker-tests")]
        mod on_kafka_without_rdkafka {
            $(#[test] fn $case() { super::$case(&crate::real::Real::without_rdkafka()) })*
        }
    };
}
use contract;
