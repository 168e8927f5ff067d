//! Plans to move partitions back.

use std::collections::BTreeMap;

use super::Layout;
use super::plan::CopyOptions;
use crate::changes::Draft;
use crate::changes::kind::Landed;
use crate::context::{Context, Halt};
use crate::evidence::topics::{partitions_of, surviving_topics};
use crate::model::action::{Action, AdminAction};
use crate::model::admin::Reassignment;
use crate::model::words::{code, listed};

pub fn move_back(cx: &mut Context, landed: &[Landed<Reassignment>]) -> Result<Option<Draft>, Halt> {
    let Some(Landed { action: last, .. }) = landed.last() else {
        return Ok(None);
    };
    let rows = || {
        landed
            .iter()
            .flat_map(|it| it.items.iter().map(|&item| &it.action.moves[item]))
    };
    let topics = surviving_topics(
        cx,
        &landed
            .iter()
            .flat_map(|it| it.action.topic_ids.clone())
            .collect(),
    )?;
    let partitions = partitions_of(&topics);
    let surviving = rows().rev().filter(|row| partitions.contains_key(&row.id));
    let earliest: Layout = surviving
        .map(|row| (row.id.clone(), row.from.clone()))
        .collect();
    if earliest.is_empty() {
        return Ok(None);
    }
    let manner = CopyOptions {
        throttle: last.throttle,
        within: last.within,
        turning_back: true,
    };
    let mut draft = super::plan(cx, &topics, &earliest, &manner)?;
    let latest: BTreeMap<_, _> = rows().map(|row| (&row.id, &row.to)).collect();
    let planned = draft.actions.iter().flat_map(|action| match action {
        Action::Admin(AdminAction::Reassign(back)) => &back.moves[..],
        _ => &[],
    });
    let others: Vec<String> = planned
        .filter(|row| latest[&row.id] != &row.from)
        .map(|row| code(&row.id))
        .collect();
    if !others.is_empty() {
        draft.warnings.push(format!(
            "Someone has moved {} since, and this takes that back too.",
            listed(others)
        ));
    }
    Ok(Some(draft))
}
