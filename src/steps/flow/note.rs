use schemars::JsonSchema;
use serde::Deserialize;

use crate::context::{Context, Halt};
use crate::runbook::spec::Message;
use crate::steps::Step;

/// Adds a paragraph of Markdown to the report.
#[derive(Deserialize, JsonSchema)]
pub struct Note {
    /// The paragraph.
    #[schemars(with = "Message")]
    text: String,
}

impl Step for Note {
    const KIND: &str = "note";
    type Output = ();

    fn run(self, cx: &mut Context) -> Result<(), Halt> {
        cx.note(self.text)
    }
}
