use schemars::JsonSchema;
use serde::Deserialize;

use crate::cluster::only;
use crate::context::{Context, Halt};
use crate::evidence::sampling;
use crate::model::evidence::{Description, Observation};
use crate::runbook::spec::Role;
use crate::steps::Step;

/// Reads a group's members, and its offsets on every partition of its topics. Later steps work on
/// this group.
#[derive(Deserialize, JsonSchema)]
pub struct Describe {
    /// The consumer group.
    group: String,
}

impl Step for Describe {
    const KIND: &str = "describe";
    const ROLE: Role = Role::Describes;
    type Output = Description;

    fn run(self, cx: &mut Context) -> Result<Description, Halt> {
        let Self { group } = self;
        let sample = only(sampling::sample(
            cx.reader()?,
            &*cx.world.clock,
            std::slice::from_ref(&group),
            cx.within()?,
        ))?;
        let description = Description::of(&group, &sample)?;
        cx.observe(&group, Observation::Sample(sample))?;
        cx.focus(group)?;
        Ok(description)
    }
}
