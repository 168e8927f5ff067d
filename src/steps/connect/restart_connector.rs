use schemars::JsonSchema;
use serde::Deserialize;

use super::distinct;
use crate::changes::restart_connector;
use crate::context::{Context, Halt};
use crate::runbook::spec::Role;
use crate::steps::Step;
use crate::steps::arguments::Validity;
use crate::steps::output::Drafts;

/// Plans to restart the failed tasks of a connector, and the connector itself if it has failed.
/// Tasks that run are left alone. A restart has no undo.
#[derive(Deserialize, JsonSchema)]
pub struct RestartConnector {
    /// One connector or several.
    connector: Vec<String>,
    #[serde(flatten)]
    validity: Validity,
}

impl Step for RestartConnector {
    const KIND: &str = "restart_connector";
    const ROLE: Role = Role::Plans;
    type Output = Drafts;

    fn run(self, cx: &mut Context) -> Result<Drafts, Halt> {
        let mut drafts = Vec::new();
        for name in distinct(self.connector)? {
            drafts.push(self.validity.of(restart_connector::plan(cx, &name)?));
        }
        Ok(Drafts(drafts))
    }
}
