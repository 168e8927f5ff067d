use schemars::JsonSchema;
use serde::Deserialize;

use crate::changes::Draft;
use crate::changes::configure::{loss, set};
use crate::context::{Context, Halt};
use crate::runbook::spec::Role;
use crate::steps::Step;
use crate::steps::arguments::{Consent, Validity};

/// Plans a new value for one setting of a topic, once the broker has checked it, and says what it
/// puts at risk. A value that deletes records is judged as `shorten_retention` judges it.
#[derive(Deserialize, JsonSchema)]
pub struct SetTopicConfig {
    /// The topic.
    topic: String,
    /// The setting, such as `min.insync.replicas`.
    key: String,
    /// As Kafka spells it.
    value: String,
    #[serde(flatten)]
    consent: Consent,
    #[serde(flatten)]
    validity: Validity,
}

impl Step for SetTopicConfig {
    const KIND: &str = "set_topic_config";
    const ROLE: Role = Role::Plans;
    type Output = Draft;

    fn run(self, cx: &mut Context) -> Result<Draft, Halt> {
        let draft = set::any_setting(cx, &self.topic, &self.key, &self.value)?;
        loss::require_consent(&draft, self.consent.is_given(cx))?;
        Ok(self.validity.of(draft))
    }
}
