use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::changes::{Draft, restart_broker};
use crate::context::{Context, Halt};
use crate::model::time::DurationText;
use crate::runbook::spec::{Purpose, Role};
use crate::steps::Step;
use crate::steps::arguments::{Validity, positive};

/// Plans to restart one broker with the team's command. It is refused unless every broker is up and
/// `safe_to_stop` would say `safe`, which `execute` checks again. `execute` then runs the command,
/// proves that the broker stopped, and waits until its replicas are in sync. Under `for_each` one
/// approval covers all the brokers, and they still go one at a time.
#[derive(Deserialize, JsonSchema)]
pub struct RestartBroker {
    /// The broker's id.
    broker: i32,
    /// The program and its arguments, in which `BROKER_ID` and `BROKER_HOST` are replaced.
    #[schemars(extend("purpose" = Purpose::Program))]
    command: Vec<String>,
    /// How long each stage may take: the command, the broker's stop, and its catching up.
    #[serde(with = "DurationText")]
    #[schemars(extend("default" = "10m"))]
    within: Duration,
    #[serde(flatten)]
    validity: Validity,
}

impl Step for RestartBroker {
    const KIND: &str = "restart_broker";
    const ROLE: Role = Role::Plans;
    type Output = Draft;

    fn run(self, cx: &mut Context) -> Result<Draft, Halt> {
        let within = positive("within", self.within)?;
        let draft = restart_broker::plan(cx, self.broker, &self.command, within)?;
        Ok(self.validity.of(draft))
    }
}
