use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::context::{Context, Halt};
use crate::evidence::topic_inspection::{self, InspectedTopic};
use crate::model::time::DurationText;
use crate::steps::Step;

/// Shows a topic's layout, contents, input and settings, and the groups that read it. What cannot
/// be read is unknown.
#[derive(Deserialize, JsonSchema)]
pub struct InspectTopic {
    /// The topic.
    topic: String,
    /// The input rate is that of records stamped this recently, unless the stamps prove wrong.
    #[serde(with = "DurationText")]
    #[schemars(extend("default" = "5m"))]
    window: Duration,
}

impl Step for InspectTopic {
    const KIND: &str = "inspect_topic";
    type Output = InspectedTopic;

    fn run(self, cx: &mut Context) -> Result<InspectedTopic, Halt> {
        if self.window.is_zero() {
            return Err(Halt::BadInput("`window` must be longer than zero".into()));
        }
        let inspection = topic_inspection::inspect(cx, self.topic, self.window)?;
        cx.add_section(inspection.overview(self.window))?;
        cx.add_section(inspection.readers())?;
        Ok(inspection)
    }
}
