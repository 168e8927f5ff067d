use schemars::JsonSchema;
use serde::Deserialize;

use crate::changes::{Draft, delete_group};
use crate::context::{Context, Halt};
use crate::runbook::spec::{Purpose, Role};
use crate::steps::Step;
use crate::steps::arguments::Validity;

/// Plans to delete a group that has no members. With `topics` it deletes only the commits on those,
/// and the group may have members that read other topics.
#[derive(Deserialize, JsonSchema)]
pub struct DeleteGroup {
    /// By default, the group last described.
    #[schemars(extend("purpose" = Purpose::Group))]
    group: Option<String>,
    /// Each as `orders` or `orders:0,2`.
    topics: Option<Vec<String>>,
    #[serde(flatten)]
    validity: Validity,
}

impl Step for DeleteGroup {
    const KIND: &str = "delete_group";
    const ROLE: Role = Role::PlansOffsets;
    type Output = Draft;

    fn run(self, cx: &mut Context) -> Result<Draft, Halt> {
        if self.topics.as_ref().is_some_and(Vec::is_empty) {
            return Err(Halt::BadInput(
                "the list of topics is empty; leave it out to delete the whole group".into(),
            ));
        }
        let (group, topics) = (cx.group(self.group)?, self.topics.unwrap_or_default());
        Ok(self
            .validity
            .of(delete_group::plan::plan(cx, &group, &topics)?))
    }
}
