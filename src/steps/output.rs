//! What a step gives back.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::changes::{Draft, kind_of};
use crate::context::Halt;
use crate::model::action::{Action, AdminAction};
use crate::model::bulk::Bulk;
use crate::model::plan::Plan;
use crate::model::time::Timestamp;

#[derive(Default)]
pub struct Finished {
    pub output: Value,
    /// What the step wants changed. The engine seals them into one plan, which becomes the output.
    pub drafts: Vec<Draft>,
}

pub trait StepOutput {
    /// What runbooks see as `steps.ID`.
    type Fields: JsonSchema;

    fn finish(self) -> Result<Finished, Halt>;
}

impl<T: Serialize + JsonSchema> StepOutput for T {
    type Fields = T;

    fn finish(self) -> Result<Finished, Halt> {
        Ok(Finished {
            output: serde_json::to_value(self)?,
            drafts: Vec::new(),
        })
    }
}

pub struct Drafts(pub Vec<Draft>);

impl StepOutput for Drafts {
    type Fields = PlanOutput;

    fn finish(self) -> Result<Finished, Halt> {
        Ok(Finished {
            output: Value::Null,
            drafts: self.0,
        })
    }
}

impl StepOutput for Draft {
    type Fields = PlanOutput;

    fn finish(self) -> Result<Finished, Halt> {
        Drafts(vec![self]).finish()
    }
}

#[derive(Serialize, JsonSchema)]
pub struct PlanOutput {
    /// The id that an approval names.
    plan_id: String,
    /// How many writes the plan takes; 0 when everything is as asked already.
    changes: usize,
    /// Records that the group will never process.
    skipped: Option<i64>,
    /// Records that the group will process again.
    replayed: Option<i64>,
    /// True when the counts are upper bounds, as on compacted or transactional topics.
    up_to: bool,
    /// True when the consumers must stop first. The counts and `from` are then as of now, and
    /// `execute` gives the exact ones.
    bounded: bool,
    /// When the plan stops being valid.
    expires: Timestamp,
    /// What an approver should know, a sentence each.
    warnings: Vec<String>,
    /// The changes to topics and brokers, each with the state that it replaces.
    #[schemars(with = "Vec<Value>")]
    actions: Bulk<AdminAction>,
    /// The moves of commits.
    partitions: Bulk<PlannedMove>,
}

#[derive(Serialize, JsonSchema)]
struct PlannedMove {
    group: String,
    topic: String,
    partition: i32,
    from: Option<i64>,
    to: Option<i64>,
    skipped: Option<i64>,
    replayed: Option<i64>,
    note: Option<String>,
}

impl PlanOutput {
    pub fn of(plan: &Plan) -> Result<Value, Halt> {
        let partitions = plan.offsets().flat_map(|action| {
            action.moves.iter().map(|row| PlannedMove {
                group: action.group.clone(),
                topic: row.id.topic.clone(),
                partition: row.id.partition,
                from: row.old_offset(),
                to: row.new_offset(),
                skipped: row.skipped(),
                replayed: row.replayed(),
                note: row.note.clone(),
            })
        });
        let admin = plan.all_actions().filter_map(|action| match action {
            Action::Admin(admin) => Some(admin),
            _ => None,
        });
        let discarded = plan.all_actions().map(|action| kind_of(action).discarded());
        let discarded = discarded.fold(0, i64::saturating_add);
        // The largest number stands for a loss that could not be counted.
        let skipped = plan.skipped().map(|moved| moved.saturating_add(discarded));
        let admin: Vec<&AdminAction> = admin.collect();
        let items = admin.iter().map(|action| action.items().len()).sum();
        Ok(serde_json::to_value(Self {
            plan_id: plan.id.clone(),
            changes: plan.changes(),
            skipped: skipped.filter(|&count| count < i64::MAX),
            replayed: plan.replayed(),
            up_to: discarded > 0
                || plan
                    .moves_with_sinks()
                    .any(|row| row.up_to && row.range().is_some()),
            bounded: plan.bounds.is_some(),
            expires: plan.expires,
            warnings: plan.warnings.clone(),
            actions: Bulk::of(admin, items)?,
            partitions: Bulk::of(partitions, plan.moves().count())?,
        })?)
    }
}
