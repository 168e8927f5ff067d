use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::context::{Context, Halt};
use crate::runbook::spec::{Purpose, Role, StepId};
use crate::steps::Step;

/// Applies an approved plan: checks that nothing has moved, journals, writes, and reads back.
#[derive(Deserialize, JsonSchema)]
pub struct Execute {
    /// The step that made the plan; the latest plan if not given.
    #[schemars(with = "Option<StepId>")]
    #[schemars(extend("purpose" = Purpose::Plan))]
    plan: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// The id that an approval names.
    plan_id: String,
    /// How many writes were read back as planned.
    applied: usize,
}

impl Step for Execute {
    const KIND: &str = "execute";
    const ROLE: Role = Role::Executes;
    type Output = Output;

    fn run(self, cx: &mut Context) -> Result<Output, Halt> {
        let plan = &cx.plan(self.plan.as_deref())?.plan;
        let (id, changes) = (plan.id.clone(), plan.changes());
        cx.execute(&id)?;
        Ok(Output {
            plan_id: id,
            applied: changes,
        })
    }
}
