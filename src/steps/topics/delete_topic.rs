use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::changes::{Draft, delete_topic};
use crate::context::{Context, Halt};
use crate::model::time::DurationText;
use crate::runbook::spec::Role;
use crate::steps::Step;
use crate::steps::arguments::{Consent, Validity};

/// Plans the deletion of a topic, which cannot be undone. It refuses an internal topic, one that
/// members of a group read, and one whose log ends or commits move between its first look and the
/// write. It takes `allow_loss` if a group has not read all the records, or may not have, or if no
/// group has.
#[derive(Deserialize, JsonSchema)]
pub struct DeleteTopic {
    /// The topic.
    topic: String,
    /// How long to watch for writes and commits first.
    #[serde(with = "DurationText")]
    #[schemars(extend("default" = "5s"))]
    watch: Duration,
    #[serde(flatten)]
    consent: Consent,
    #[serde(flatten)]
    validity: Validity,
}

impl Step for DeleteTopic {
    const KIND: &str = "delete_topic";
    const ROLE: Role = Role::Plans;
    type Output = Draft;

    fn run(self, cx: &mut Context) -> Result<Draft, Halt> {
        let allow_loss = self.consent.is_given(cx);
        Ok(self
            .validity
            .of(delete_topic::plan(cx, &self.topic, self.watch, allow_loss)?))
    }
}
