use schemars::JsonSchema;
use serde::Deserialize;

use crate::changes::Draft;
use crate::changes::offsets::copy_group;
use crate::context::{Context, Halt};
use crate::runbook::spec::{Purpose, Role};
use crate::steps::Step;
use crate::steps::arguments::Validity;

/// Plans to give another group this group's commits, with their metadata. That group must have no
/// members, and it is the one to back up. If this one has none either, it must stay as it is until
/// the write.
#[derive(Deserialize, JsonSchema)]
pub struct CopyGroup {
    /// The group to copy; the one last described if not given.
    #[schemars(extend("purpose" = Purpose::Group))]
    group: Option<String>,
    /// The group that gets the commits. It need not exist.
    to: String,
    #[serde(flatten)]
    validity: Validity,
}

impl Step for CopyGroup {
    const KIND: &str = "copy_group";
    const ROLE: Role = Role::PlansOffsets;
    type Output = Draft;

    fn run(self, cx: &mut Context) -> Result<Draft, Halt> {
        let from = cx.group(self.group)?;
        Ok(self.validity.of(copy_group::plan(cx, &from, &self.to)?))
    }
}
