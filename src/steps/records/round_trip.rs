use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::changes::produce::find::find_produced;
use crate::context::{Context, Halt};
use crate::journal::{Change, Event, Outcome, RunState};
use crate::model::action::{Action, AdminAction, ProduceAction};
use crate::model::partition::TopicPartition;
use crate::model::plan::Plan;
use crate::model::section::{StepSection, Table};
use crate::model::words::{code, counted, number};
use crate::runbook::spec::StepId;
use crate::steps::Step;

/// Finds the records of an executed `produce` plan, and says where they are and how long each
/// partition took from the start of the write to the end of the read-back.
#[derive(Deserialize, JsonSchema)]
pub struct RoundTrip {
    /// The `produce` step; the latest plan if not given.
    #[schemars(with = "Option<StepId>")]
    plan: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// In the order given.
    records: Vec<Place>,
    /// The slowest partition's round trip; unknown if a crash cut it in two.
    milliseconds: Option<i64>,
}

#[derive(Serialize, JsonSchema)]
struct Place {
    topic: String,
    partition: i32,
    offset: Option<i64>,
}

impl Step for RoundTrip {
    const KIND: &str = "round_trip";
    type Output = Output;

    fn run(self, cx: &mut Context) -> Result<Output, Halt> {
        let Self { plan } = self;
        let state = cx.plan(plan.as_deref())?;
        let (plan, is_applied) = (state.plan.clone(), state.change() == Change::Applied);
        if !is_applied || produce_actions(&plan).next().is_none() {
            return Err(Halt::Failed(
                "nothing was produced; put `produce`, `confirm` and `execute` before this step"
                    .into(),
            ));
        }
        let mut records = Vec::new();
        let mut offsets: BTreeMap<TopicPartition, Vec<i64>> = BTreeMap::new();
        for (_, production) in produce_actions(&plan) {
            for (planned, found) in production
                .records
                .iter()
                .zip(find_produced(cx, production, &plan.id, None)?)
            {
                let id = TopicPartition::new(&production.topic, planned.partition);
                records.push(Place {
                    topic: id.topic.clone(),
                    partition: id.partition,
                    offset: found,
                });
                // The gate has read each one back. Since then, compaction or retention may have
                // taken some.
                offsets.entry(id).or_default().extend(found);
            }
        }
        let times = times(cx.state(), &plan);
        let slowest = times
            .values()
            .max()
            .filter(|_| times.len() == offsets.len());
        let rows = offsets.iter().map(|(id, offsets)| {
            let span = match (offsets.iter().min(), offsets.iter().max()) {
                (Some(first), Some(last)) if first < last => format!("{first} to {last}"),
                (only, _) => only.map_or("deleted since".into(), i64::to_string),
            };
            let time = times
                .get(id)
                .map_or("unknown".into(), |&time| format!("{} ms", number(time)));
            vec![code(id), number(offsets.len()), span, time]
        });
        let took = slowest.map_or(
            "; the time is unknown, as the run was cut off".into(),
            |&time| {
                format!(
                    " in {}{} ms",
                    if offsets.len() > 1 { "at most " } else { "" },
                    number(time)
                )
            },
        );
        let (all, partitions) = (
            counted(records.len(), "record"),
            counted(offsets.len(), "partition"),
        );
        cx.add_section(StepSection {
            title: "Round trip".into(),
            headline: Some(format!("{all} on {partitions} made the round trip{took}.")),
            sentences: vec![
                "A round trip covers connecting, the in-sync replicas' acknowledgement, and the \
                 read-back."
                    .into(),
            ],
            table: Some(Table::new(
                &["Partition", "Records", "Offsets", "Round trip"],
                rows,
            )),
            ..StepSection::default()
        })?;
        Ok(Output {
            records,
            milliseconds: slowest.copied(),
        })
    }
}

/// Each with its place among the plan's actions.
fn produce_actions(plan: &Plan) -> impl Iterator<Item = (usize, &ProduceAction)> {
    plan.actions
        .iter()
        .enumerate()
        .filter_map(|(index, action)| match action {
            Action::Admin(AdminAction::Produce(production)) => Some((index, production)),
            _ => None,
        })
}

/// In milliseconds. A write that `resume` settled has other events before its read-back, and so no
/// time.
fn times(state: &RunState, plan: &Plan) -> BTreeMap<TopicPartition, i64> {
    let times = state.timeline.windows(2).filter_map(|pair| match pair {
        [
            (
                began,
                Event::WriteBegun {
                    plan: id,
                    action,
                    items,
                },
            ),
            (
                read,
                Event::WriteRead {
                    outcome: Outcome::Applied,
                    ..
                },
            ),
        ] if *id == plan.id => {
            let (_, production) = produce_actions(plan).find(|(index, _)| index == action)?;
            let partition = production.records.get(*items.first()?)?.partition;
            Some((
                TopicPartition::new(&production.topic, partition),
                (*read - *began).num_milliseconds().max(0),
            ))
        }
        _ => None,
    });
    times.collect()
}
