use schemars::JsonSchema;
use serde::Deserialize;

use crate::context::{Context, Halt};
use crate::model::words::code;
use crate::runbook::spec::{Condition, Message};
use crate::steps::Step;

/// Fails the run unless a condition holds.
#[derive(Deserialize, JsonSchema)]
pub struct Assert {
    /// The condition.
    #[schemars(with = "Condition")]
    that: String,
    /// What to say when it does not hold.
    #[schemars(with = "Option<Message>")]
    message: Option<String>,
    /// End the run as refused, and not as failed.
    #[serde(default)]
    refuse: bool,
}

impl Step for Assert {
    const KIND: &str = "assert";
    type Output = ();

    fn run(self, cx: &mut Context) -> Result<(), Halt> {
        let Self {
            that,
            message,
            refuse,
        } = self;
        if crate::runbook::condition(&that, cx.scope)? {
            return Ok(());
        }
        let reason = message.unwrap_or_else(|| format!("{} does not hold", code(that)));
        Err(if refuse {
            Halt::Refused(reason)
        } else {
            Halt::Unmet(reason)
        })
    }
}
