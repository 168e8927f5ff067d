//! Steps that look at and change topics and brokers.

mod add_partitions;
mod create_topic;
mod delete_topic;
mod extend_retention;
mod groups;
mod health;
mod inspect_topic;
mod moving;
mod producing;
mod raise_replication;
mod reading;
mod reassign_partitions;
mod undo;
mod unread;
mod usage;

pub use moving::{refuse_other_moves, refuse_unfit_move};
pub use producing::{find_produced, plan_header, plan_produce, records_of};
pub use reading::{existing, partitions_of, settings_of, validate};
pub use undo::plan_undo;
pub use usage::Usage;

use super::change::plan_output::PLAN_ID;
use super::{Context, Halt, StepKind};
use crate::model::admin::AdminAction;
use crate::model::plan::Action;
use crate::planning::Draft;
use crate::runbook::spec::{Argument, Output, Type};

pub const KINDS: &[&StepKind] = &[
    &health::KIND,
    &inspect_topic::KIND,
    &create_topic::KIND,
    &add_partitions::KIND,
    &extend_retention::KIND,
    &delete_topic::KIND,
    &raise_replication::KIND,
    &reassign_partitions::KIND,
];

pub const PLAN_OUTPUTS: &[Output] = &[
    PLAN_ID,
    Output::new("changes", "How many writes the plan takes; 0 when everything is as asked already."),
    Output::new("expires", "When the plan stops being valid."),
    Output::new("warnings", "What an approver should know, a sentence each."),
    Output::new("actions", "The changes, each with the state that it replaces."),
];

const TOPIC: Argument = Argument::required("topic", Type::String, "The topic.");

fn draft(cx: &mut Context, subject: &str, actions: impl IntoIterator<Item = AdminAction>) -> Result<Draft, Halt> {
    let actions = actions.into_iter().map(Action::Admin).collect();
    Ok(Draft { subject: subject.to_owned(), cluster_id: Some(cx.cluster()?.id), actions, ..Draft::default() })
}
