use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::GROUP;
use super::sampler::{Schedule, follow, positive, take};
use crate::diagnosis::{Aftermath, Capacity, Thresholds, aftermath, classify, is_decided};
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
                after. It fails when the new offsets were overwritten: a commit lies below them, or jumps the \
                whole replay at once in a group with no members or one known to be far too slow for that. Offsets \
                cannot tell any other such jump from a quick replay, so the verdict is then `inconclusive`.",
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
            Output::flag("recovered", "Whether the verdict is now `healthy` or `catching_up`."),
            Output::flag("confirmed", "Whether the consumers were seen to go on from the new offsets."),
            Output::of("verdict", super::classify::VERDICT, "The verdict now."),
            Output::number("lag_before", "The total lag before the change."),
            Output::number("lag_after", "The total lag now."),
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
    let capacity = capacity(cx.state(), group);
    let since_write = |cx: &Context| {
        let all = cx.evidence(group).map_or(&[][..], |evidence| &evidence.samples);
        let changes = cx.evidence(group).map(|evidence| evidence.changes.clone()).unwrap_or_default();
        Evidence { samples: all[taken..].to_vec(), changes, ..Evidence::new(group) }
    };

    take(cx, &groups)?;
    follow(cx, &schedule, |cx, _| {
        cx.progress("Checking that the group recovers");
        let evidence = since_write(cx);
        let Aftermath { overwritten, has_moved, .. } = aftermath(&moves, &evidence.samples, capacity);
        let is_over = !overwritten.is_empty() || (has_moved || moves.is_empty()) && is_decided(&evidence, &thresholds);
        Ok(if is_over { Vec::new() } else { groups.clone() })
    })?;

    let evidence = since_write(cx);
    let (mut diagnosis, aftermath) = (classify(&evidence, &thresholds), aftermath(&moves, &evidence.samples, capacity));
    aftermath.qualify(&mut diagnosis);
    let before = cx.evidence(group).and_then(|all| all.samples[..earlier].last());
    let [lag_before, lag_after] = [before, evidence.latest()].map(|sample| sample?.exact_lag());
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
    Ok(json!({
        "recovered": recovered, "confirmed": aftermath.is_confirmed(), "verdict": verdict,
        "lag_before": lag_before, "lag_after": lag_after,
    }))
}

/// Only a group that was behind has shown how fast it can read.
fn capacity(state: &RunState, group: &str) -> Option<Capacity> {
    let was_behind = |found: &&Diagnosis| {
        matches!(found.verdict, FindingKind::UnderProvisioned | FindingKind::ProducerSurge | FindingKind::CatchingUp)
    };
    let rate = state.diagnoses.get(group).filter(was_behind)?.rate_out.filter(|&rate| rate > 0.0)?;
    let (since, _) = state.timeline.iter().find(|(_, event)| matches!(event, Event::WriteBegun { .. }))?;
    Some(Capacity { rate, since: *since })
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
    let waits = has_changed && !aftermath.has_moved;
    now + if waits { " No consumer has committed from the new offsets yet." } else { "" }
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
