use schemars::JsonSchema;
use serde::Deserialize;

use crate::changes::checks::checked_count;
use crate::changes::{Draft, reassign};
use crate::context::{Context, Halt};
use crate::runbook::spec::Role;
use crate::steps::Step;
use crate::steps::arguments::{Copying, Validity};

/// Plans more replicas for a topic, spread over racks and brokers. Existing replicas and preferred
/// leaders stay. `execute` sets the throttle, waits until the new replicas are in sync, and clears
/// it.
#[derive(Deserialize, JsonSchema)]
pub struct RaiseReplication {
    /// The topic.
    topic: String,
    /// How many replicas each partition should have.
    replication_factor: i64,
    #[serde(flatten)]
    copying: Copying,
    #[serde(flatten)]
    validity: Validity,
}

impl Step for RaiseReplication {
    const KIND: &str = "raise_replication";
    const ROLE: Role = Role::Plans;
    type Output = Draft;

    fn run(self, cx: &mut Context) -> Result<Draft, Halt> {
        let manner = self.copying.pace()?;
        let copies = checked_count(
            "replication_factor",
            self.replication_factor,
            i16::MAX.into(),
        )? as usize;
        Ok(self
            .validity
            .of(reassign::raise::plan(cx, &self.topic, copies, &manner)?))
    }
}
