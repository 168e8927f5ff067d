use schemars::JsonSchema;
use serde::Deserialize;

use crate::changes::{Draft, elect};
use crate::context::{Context, Halt};
use crate::runbook::spec::Role;
use crate::steps::Step;
use crate::steps::arguments::{Consent, Validity};

/// Plans to make each partition's preferred replica its leader, where that replica is in sync. An
/// election cannot be undone.
#[derive(Deserialize, JsonSchema)]
pub struct ElectLeaders {
    /// The topic; all if not given.
    topic: Option<String>,
    /// Plan only for partitions that have no leader, and elect a replica that is not in sync. The
    /// records that it lacks are lost, so this needs `allow_loss`.
    #[serde(default)]
    unclean: bool,
    #[serde(flatten)]
    consent: Consent,
    #[serde(flatten)]
    validity: Validity,
}

impl Step for ElectLeaders {
    const KIND: &str = "elect_leaders";
    const ROLE: Role = Role::Plans;
    type Output = Draft;

    fn run(self, cx: &mut Context) -> Result<Draft, Halt> {
        let (topic, allow_loss) = (self.topic.as_deref(), self.consent.is_given(cx));
        Ok(self.validity.of(match self.unclean {
            true => elect::plan::unclean(cx, topic, allow_loss)?,
            false => elect::plan::preferred(cx, topic)?,
        }))
    }
}
