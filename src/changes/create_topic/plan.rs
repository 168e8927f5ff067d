//! Plans a new topic.

use crate::changes::Draft;
use crate::changes::checks::validate;
use crate::cluster::admin::AdminRequest;
use crate::context::{Context, Halt};
use crate::model::action::{AdminAction, NewTopic};

pub fn plan(cx: &mut Context, new: NewTopic) -> Result<Draft, Halt> {
    validate(cx, &AdminRequest::CreateTopic(new.clone()))?;
    let mut warnings = Vec::new();
    if new.replication_factor == 1 {
        warnings.push(
            "With one replica, a broker's failure takes its partitions offline, and may lose them."
                .into(),
        );
    }
    let draft = Draft::admin(cx, &new.topic.clone(), [AdminAction::CreateTopic(new)])?;
    let remarks = vec!["The broker has checked the request.".into()];
    Ok(Draft {
        warnings,
        remarks,
        ..draft
    })
}
