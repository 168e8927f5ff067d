use schemars::JsonSchema;
use serde::Deserialize;

use crate::changes::checks::{MAX_PARTITIONS, checked_count};
use crate::changes::{Draft, add_partitions};
use crate::context::{Context, Halt};
use crate::runbook::spec::Role;
use crate::steps::Step;
use crate::steps::arguments::Validity;

/// Plans more partitions for a topic, which cannot be undone. It samples the latest keys to say
/// what share of them will move. No key reaches the journal.
#[derive(Deserialize, JsonSchema)]
pub struct AddPartitions {
    /// The topic.
    topic: String,
    /// The new total.
    partitions: i64,
    #[serde(flatten)]
    validity: Validity,
}

impl Step for AddPartitions {
    const KIND: &str = "add_partitions";
    const ROLE: Role = Role::Plans;
    type Output = Draft;

    fn run(self, cx: &mut Context) -> Result<Draft, Halt> {
        let to = checked_count("partitions", self.partitions, MAX_PARTITIONS)? as i32;
        Ok(self.validity.of(add_partitions::plan(cx, &self.topic, to)?))
    }
}
