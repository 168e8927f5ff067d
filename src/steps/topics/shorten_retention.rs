use schemars::JsonSchema;
use serde::Deserialize;

use crate::changes::Draft;
use crate::changes::configure::{loss, retention, set};
use crate::context::{Context, Halt};
use crate::model::words::code;
use crate::runbook::spec::Role;
use crate::steps::Step;
use crate::steps::arguments::{Consent, Validity};

/// Plans a shorter `retention.ms` or a smaller `retention.bytes` for a topic, with the bytes that
/// it frees. It takes `allow_loss` if a group has not read the records that go, or may not have,
/// and those count towards `max_skipped`. An undo restores the setting, but no record.
#[derive(Deserialize, JsonSchema)]
pub struct ShortenRetention {
    /// The topic.
    topic: String,
    /// The new limit: a duration such as `6h`, or a size per partition such as `50GB`.
    retention: String,
    #[serde(flatten)]
    consent: Consent,
    #[serde(flatten)]
    validity: Validity,
}

impl Step for ShortenRetention {
    const KIND: &str = "shorten_retention";
    const ROLE: Role = Role::Plans;
    type Output = Draft;

    fn run(self, cx: &mut Context) -> Result<Draft, Halt> {
        if self.retention.trim().parse::<u64>().is_ok() {
            return Err(Halt::BadInput(format!(
                "{} has no unit; write a duration such as 7d, or a size such as 50GB",
                code(&self.retention)
            )));
        }
        let (key, wanted) = retention::parse(&self.retention).map_err(Halt::bad_input)?;
        let draft = set::shorten_retention(cx, &self.topic, key, wanted)?;
        loss::require_consent(&draft, self.consent.is_given(cx))?;
        Ok(self.validity.of(draft))
    }
}
