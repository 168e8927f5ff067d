//! Deletes a created topic again, while that loses nothing.

use std::time::Duration;

use crate::changes::Draft;
use crate::changes::delete_topic::plan::plan_with_losses;
use crate::changes::unread::Unread;
use crate::context::{Context, Halt};
use crate::evidence::topics::existing_topic;
use crate::model::words::{code, counted};

pub fn delete_created(cx: &mut Context, name: &str) -> Result<Draft, Halt> {
    let Some(topic) = existing_topic(cx, name)? else {
        return Draft::admin(cx, name, []);
    };
    match plan_with_losses(cx, &topic, Duration::ZERO)? {
        (draft, Unread { records: 0, .. }) => Ok(draft),
        (_, Unread { records, .. }) => Err(Halt::Refused(format!(
            "{} holds {} by now, and an undo deletes none; the runbook `delete-topic` does",
            code(name),
            counted(records, "record")
        ))),
    }
}
