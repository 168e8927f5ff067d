use schemars::JsonSchema;
use serde::Deserialize;

use crate::changes::Draft;
use crate::changes::configure::{self, retention};
use crate::context::{Context, Halt};
use crate::runbook::spec::Role;
use crate::steps::Step;
use crate::steps::arguments::Validity;

/// Plans a longer `retention.ms` or a larger `retention.bytes` for a topic, and touches no other
/// setting. It refuses to shorten either.
#[derive(Deserialize, JsonSchema)]
pub struct ExtendRetention {
    /// The topic.
    topic: String,
    /// The new limit: a duration such as `14d`, `forever`, or a size per partition such as `50GB`.
    retention: String,
    #[serde(flatten)]
    validity: Validity,
}

impl Step for ExtendRetention {
    const KIND: &str = "extend_retention";
    const ROLE: Role = Role::Plans;
    type Output = Draft;

    fn run(self, cx: &mut Context) -> Result<Draft, Halt> {
        let (key, wanted) = retention::parse(&self.retention).map_err(Halt::bad_input)?;
        Ok(self.validity.of(configure::plan::extend_retention(
            cx,
            &self.topic,
            key,
            wanted,
        )?))
    }
}
