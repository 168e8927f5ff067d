use serde::Serialize;

use super::flags::RunFlags;
use super::inputs;
use super::unstored::despite_an_outage;
use crate::app::{Error, Exit};

/// Find faults in brokers, partitions and transactions, and the groups that they affect
///
/// It changes nothing, and the exit code is 0 whatever it finds.
#[derive(clap::Args, Serialize)]
#[command(after_help = "Example:\n  lagbook health --bootstrap-server localhost:9092")]
pub struct Health {
    /// Report transactions that have been open for this long [default: 1m]
    #[arg(long, value_name = "DURATION")]
    hanging_after: Option<String>,
    #[command(flatten)]
    #[serde(skip)]
    flags: RunFlags,
}

impl Health {
    pub fn run(self) -> Result<Exit, Error> {
        let start = |options| inputs::start(&options, "cluster-health", &self);
        self.flags
            .perform(|options| despite_an_outage(options, start))
    }
}
