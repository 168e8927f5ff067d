use schemars::JsonSchema;
use serde::Deserialize;

use crate::changes::{Draft, reassign};
use crate::context::{Context, Halt};
use crate::runbook::spec::Role;
use crate::steps::Step;
use crate::steps::arguments::{Copying, Validity};

/// Plans one move for each replica on a broker, live or dead, to brokers that keep the spread over
/// racks and have the disk. It never lowers a replication factor, and moves nothing else. `execute`
/// sets the throttle, waits until the new replicas are in sync, and clears it.
#[derive(Deserialize, JsonSchema)]
pub struct DrainBroker {
    /// The broker's id.
    broker: i32,
    #[serde(flatten)]
    copying: Copying,
    #[serde(flatten)]
    validity: Validity,
}

impl Step for DrainBroker {
    const KIND: &str = "drain_broker";
    const ROLE: Role = Role::Plans;
    type Output = Draft;

    fn run(self, cx: &mut Context) -> Result<Draft, Halt> {
        let draft = reassign::drain::plan(cx, self.broker, &self.copying.pace()?)?;
        Ok(self.validity.of(draft))
    }
}
