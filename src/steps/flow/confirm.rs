use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::context::{Context, Halt};
use crate::runbook::spec::{Message, Purpose, Role, StepId};
use crate::steps::Step;

/// Runs the gate's checks, then asks a person to approve the plan. At a terminal they type the name
/// of the group; anything else declines. With no terminal, or no answer before the plan expires,
/// the run waits for `resume --approve`. A plan that changes nothing needs no approval.
#[derive(Deserialize, JsonSchema)]
pub struct Confirm {
    /// Shown under the plan.
    #[schemars(with = "Option<Message>")]
    message: Option<String>,
    /// The step that made the plan; the latest plan if not given.
    #[schemars(with = "Option<StepId>")]
    #[schemars(extend("purpose" = Purpose::Plan))]
    plan: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// The id that an approval names.
    plan_id: String,
    /// Who approved.
    by: Option<String>,
}

impl Step for Confirm {
    const KIND: &str = "confirm";
    const ROLE: Role = Role::Confirms;
    type Output = Output;

    fn run(self, cx: &mut Context) -> Result<Output, Halt> {
        let plan_id = cx.plan(self.plan.as_deref())?.plan.id.clone();
        cx.confirm(&plan_id, self.message)?;
        let by = cx
            .state()
            .plan(&plan_id)
            .and_then(|state| cx.state().approval_of(state))
            .map(|approval| approval.by.name.clone());
        Ok(Output { plan_id, by })
    }
}
