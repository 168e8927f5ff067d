//! Kafka Connect: connectors, their tasks and their offsets. Only the gate holds what writes.

mod rest;
mod trace;
mod writes;

use std::time::Duration;

use crate::config::ServiceError;
use crate::model::connector::Connector;
use crate::model::connector_change::ConnectorOffset;
use crate::model::words::code;

pub use rest::Rest;
pub use writes::RestWriter;

pub trait Connectors: Send + Sync {
    fn status(&self, name: &str, within: Duration) -> Result<Connector, Error>;

    /// By name.
    fn statuses(&self, within: Duration) -> Result<Vec<Connector>, Error>;

    /// Of the Kafka cluster that the workers belong to, if they say.
    fn cluster_id(&self, within: Duration) -> Result<Option<String>, Error>;

    /// The group of a sink that reads the workers' own cluster.
    fn sink_group(&self, name: &str, within: Duration) -> Result<Option<String>, Error>;

    fn offsets(&self, name: &str, within: Duration) -> Result<Vec<ConnectorOffset>, Error>;
}

/// Each reads as a clause in lower case.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("the Kafka Connect cluster has no connector {}", code(.name))]
    NotFound { name: String },
    #[error("the Kafka Connect workers are rebalancing, and gave no answer in time")]
    Rebalancing,
    #[error(
        "this Kafka Connect does not offer the request to {action}, which takes Apache Kafka \
         {since} or later; on a hosted service, use its own console or API"
    )]
    Unsupported {
        action: &'static str,
        since: &'static str,
    },
    #[error(transparent)]
    Service(#[from] ServiceError),
}
