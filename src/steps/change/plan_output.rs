//! The output of every step that makes a plan.

use serde_json::{Value, json};

use crate::model::plan::Plan;
use crate::runbook::spec::{Argument, Holds, Output, Type};

pub const PLAN_ID: Output = Output::text("plan_id", "The id that an approval names.");

pub(super) const OUTPUTS: &[Output] = &[
    PLAN_ID,
    Output::number("changes", "How many writes the plan takes; 0 when everything is as asked already."),
    Output::number("skipped", "Records that the group will never process."),
    Output::number("replayed", "Records that the group will process again."),
    Output::flag("up_to", "True when the counts are upper bounds, as on compacted or transactional topics."),
    Output::text("expires", "When the plan stops being valid."),
    Output::texts("warnings", "What an approver should know, a sentence each."),
    Output::of(
        "partitions",
        Holds::Rows(&[
            ("partition", Holds::Number),
            ("from", Holds::Number),
            ("to", Holds::Number),
            ("skipped", Holds::Number),
            ("replayed", Holds::Number),
        ]),
        "Each has `group`, `topic`, `partition`, `from`, `to`, `skipped`, `replayed` and `note`.",
    ),
    Output::new("actions", "The changes to topics and brokers, each with the state that it replaces."),
];

pub const VALID_FOR: Argument =
    Argument::optional("valid_for", Type::Duration, "How long the plan stays valid; 30m if not given.");

/// The argument of the steps that work on a plan.
pub(super) const PLAN: Argument =
    Argument::optional("plan", Type::StepId, "The step that made the plan; the latest plan if not given.");

pub fn of(plan: &Plan) -> Value {
    let partitions = plan.offsets().flat_map(|action| {
        action.moves.iter().map(|row| {
            json!({
                "group": action.group, "topic": row.id.topic, "partition": row.id.partition,
                "from": row.old_offset(), "to": row.new_offset(),
                "skipped": row.skipped(), "replayed": row.replayed(), "note": row.note,
            })
        })
    });
    json!({
        "plan_id": plan.id,
        "changes": plan.changes(),
        "skipped": plan.skipped(),
        "replayed": plan.replayed(),
        "up_to": plan.moves().any(|row| row.up_to && row.range().is_some()),
        "expires": plan.expires,
        "warnings": plan.warnings,
        "actions": plan.admin().map(|(_, action)| action).collect::<Vec<_>>(),
        "partitions": partitions.collect::<Vec<_>>(),
    })
}
