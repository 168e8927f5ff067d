//! Apache Kafka, through librdkafka.

use super::Cluster;
use crate::config::Connection;
use crate::model::reading::{Fault, FaultKind, Reading};

/// Does not touch the network: the first question does.
pub fn connect(_connection: &Connection) -> Reading<Cluster> {
    Err(Fault::new(FaultKind::Unsupported, "this build has no Kafka client"))
}
