use schemars::JsonSchema;
use serde::Deserialize;

use crate::changes::{Draft, abort_transaction};
use crate::context::{Context, Halt};
use crate::runbook::spec::Role;
use crate::steps::Step;
use crate::steps::arguments::Validity;

/// Plans to abort the transactions that hang on a partition, which cannot be undone. It refuses one
/// that its coordinator still knows, or may. With none open, the plan is empty.
#[derive(Deserialize, JsonSchema)]
pub struct AbortTransaction {
    /// The topic.
    topic: String,
    /// The partition.
    partition: i64,
    #[serde(flatten)]
    validity: Validity,
}

impl Step for AbortTransaction {
    const KIND: &str = "abort_transaction";
    const ROLE: Role = Role::Plans;
    type Output = Draft;

    fn run(self, cx: &mut Context) -> Result<Draft, Halt> {
        let draft = abort_transaction::plan(cx, &self.topic, self.partition)?;
        Ok(self.validity.of(draft))
    }
}
