use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::GROUP;
use super::sampler::{Schedule, follow, positive, take};
use crate::diagnosis::{Aftermath, Thresholds, aftermath, classify, is_decided};
use crate::journal::{Event, Outcome, RunState};
use crate::model::evidence::{Evidence, Sample};
use crate::model::exhibit::{Exhibit, Table};
use crate::model::finding::{Diagnosis, FindingKind, name_of};
use crate::model::plan::{Action, Move};
use crate::model::time::duration_text;
use crate::model::words::{code, number};
use crate::runbook::spec::{Argument, Output, Role, StepSpec, Type};
use crate::steps::{Arguments, Context, Halt, StepKind};

const OVERWRITTEN: &str = "A job that keeps its own checkpoint (Flink, Spark, `assign()` with `seek`) does this: \
                           stop it, and move the checkpoint itself.";

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "verify_recovery",
        about: "Samples the group after a change, diagnoses it anew from those samples alone, and shows before and \
                after. It fails when a consumer has overwritten the new offsets from a checkpoint of its own.",
        role: Role::ReadsGroup,
        arguments: &[
            GROUP,
            Argument::with_default(
                "window",
                Type::Duration,
                "1m",
                "The longest to sample; it ends once commits move and the evidence decides.",
            ),
            Argument::with_default("every", Type::Duration, "1s", "The time between samples."),
        ],
        one_of: &[],
        outputs: &[
            Output::new("recovered", "Whether the verdict is now `healthy` or `catching_up`."),
            Output::new("verdict", "The verdict now."),
            Output::new("lag_before", "The total lag before the change."),
            Output::new("lag_after", "The total lag now."),
        ],
    },
    run,
};

#[derive(Deserialize)]
struct Args {
    group: Option<String>,
    #[serde(with = "duration_text")]
    window: Duration,
    #[serde(with = "duration_text")]
    every: Duration,
}

fn run(cx: &mut Context, arguments: Arguments) -> Result<Value, Halt> {
    let Args { group, window, every } = arguments.parse()?;
    let schedule = Schedule { every: positive("every", every)?, samples: None, window: Some(window) };
    let (groups, thresholds) = (vec![cx.group(group)?], Thresholds::default());
    let group = &groups[0];
    let moves = applied_moves(cx.state(), group);
    let taken = cx.evidence(group).map_or(0, |evidence| evidence.samples.len());
    let earlier = cx.state().samples_before_write.get(group).map_or(taken, |&before| before.min(taken));
    let verdict_before = cx.state().diagnoses.get(group).map(|diagnosis| diagnosis.verdict);
    let since_write = |cx: &Context| {
        let all = cx.evidence(group).map_or(&[][..], |evidence| &evidence.samples);
        let changes = cx.evidence(group).map(|evidence| evidence.changes.clone()).unwrap_or_default();
        Evidence { samples: all[taken..].to_vec(), changes, ..Evidence::new(group) }
    };

    take(cx, &groups)?;
    follow(cx, &schedule, |cx, _| {
        cx.progress("Checking that the group recovers");
        let evidence = since_write(cx);
        let Aftermath { overwritten, has_moved, .. } = aftermath(&moves, &evidence.samples);
        let is_over = !overwritten.is_empty() || (has_moved || moves.is_empty()) && is_decided(&evidence, &thresholds);
        Ok(if is_over { Vec::new() } else { groups.clone() })
    })?;

    let evidence = since_write(cx);
    let (diagnosis, aftermath) = (classify(&evidence, &thresholds), aftermath(&moves, &evidence.samples));
    let before = cx.evidence(group).and_then(|all| all.samples[..earlier].last());
    let [lag_before, lag_after] = [before, evidence.latest()].map(|sample| sample?.total_lag());
    let verdict = diagnosis.verdict;
    let table = before_and_after([(before, verdict_before), (evidence.latest(), Some(verdict))]);
    let sentences = aftermath.overwritten.iter().chain(&aftermath.doubts).take(20).cloned().collect();
    let headline = Some(headline(&diagnosis, &aftermath, !moves.is_empty(), [lag_before, lag_after]));
    cx.exhibit(Exhibit { title: "Before and after".into(), headline, sentences, table: Some(table), verbatim: None })?;
    cx.record(Event::Diagnosed { group: group.clone(), diagnosis })?;
    if let Some(first) = aftermath.overwritten.first() {
        return Err(Halt::Failed(format!("the reset was overwritten. {first} {OVERWRITTEN}")));
    }
    let recovered = matches!(verdict, FindingKind::Healthy | FindingKind::CatchingUp);
    Ok(json!({ "recovered": recovered, "verdict": verdict, "lag_before": lag_before, "lag_after": lag_after }))
}

/// The last move that was read back on each partition.
fn applied_moves(state: &RunState, group: &str) -> Vec<Move> {
    let mut moves = std::collections::BTreeMap::new();
    for plan in &state.plans {
        for (index, action) in plan.plan.actions.iter().enumerate() {
            let Action::Offsets(action) = action else { continue };
            let applied =
                plan.items_where(index, |outcome| action.group == group && outcome == Some(&Outcome::Applied));
            moves.extend(applied.into_iter().map(|item| (&action.moves[item].id, &action.moves[item])));
        }
    }
    moves.into_values().cloned().collect()
}

fn known(count: Option<i64>) -> String {
    count.map_or("unknown".into(), number)
}

fn headline(
    diagnosis: &Diagnosis,
    aftermath: &Aftermath,
    has_changed: bool,
    [before, after]: [Option<i64>; 2],
) -> String {
    let verdict = code(name_of(diagnosis.verdict));
    let now = format!("The lag went from {} to {}, and the verdict is now {verdict}.", known(before), known(after));
    let warning = match aftermath {
        Aftermath { overwritten, .. } if !overwritten.is_empty() => " The reset was overwritten.".into(),
        Aftermath { doubts, .. } if !doubts.is_empty() => format!(" {}", doubts[0]),
        Aftermath { has_moved: false, .. } if has_changed => {
            " No consumer has committed from the new offsets yet.".into()
        }
        _ => String::new(),
    };
    now + &warning
}

fn before_and_after(both: [(Option<&Sample>, Option<FindingKind>); 2]) -> Table {
    let row = |((sample, verdict), when): ((Option<&Sample>, Option<FindingKind>), &str)| {
        vec![
            when.into(),
            known(sample.and_then(Sample::total_lag)),
            sample.map_or("unknown".into(), |sample| name_of(sample.state)),
            known(sample.and_then(|sample| Some(sample.members.as_ref()?.len() as i64))),
            verdict.map_or("not classified".into(), name_of),
        ]
    };
    Table::new(&["When", "Lag", "State", "Members", "Verdict"], both.into_iter().zip(["Before", "After"]).map(row))
}
