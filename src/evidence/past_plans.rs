//! What the runs in this store have written to this run's cluster.

use crate::context::{Context, Halt};
use crate::journal::{Cause, Change, Event, Outcome, PlanState, RunState};
use crate::model::action::Action;
use crate::model::evidence::{History, SetAside, SetBack};
use crate::store::StoredRun;

/// Each is a journal to read.
const MAX_RUNS: usize = 500;
/// A run whose write did not land has changed nothing, and matters only while it is recent.
const MAX_FAILED_RUNS: usize = 20;

/// A plan that was begun.
pub struct PastPlan {
    pub run: String,
    /// The kind of the step that made it.
    pub step_kind: String,
    pub state: PlanState,
}

/// The `wanted` plans, the latest first, from this run and the last that changed something. A
/// journal that cannot be read tells nothing, so no caller may take silence for proof.
pub fn find(cx: &mut Context, wanted: impl Fn(&PastPlan) -> bool) -> Result<Vec<PastPlan>, Halt> {
    let cluster = cx.cluster()?.id;
    let (own, store) = (cx.state(), &cx.world.store);
    // Each rehearsal is a cluster of its own, though they share an id.
    let rehearsal = |run: &RunState| Some(run.start.rehearsal.as_ref()?.state_of.clone());
    let of_run = |run: &RunState| -> Vec<PastPlan> {
        let begun = run.plans.iter().rev().filter(|state| {
            state.is_begun()
                && state.plan.cluster_id.as_ref() == Some(&cluster)
                && rehearsal(run) == rehearsal(own)
        });
        let past = begun.map(|state| PastPlan {
            run: run.start.run.clone(),
            step_kind: step_kind(run, &state.plan.step).unwrap_or_default(),
            state: state.clone(),
        });
        past.filter(&wanted).collect()
    };
    let index = store.index_of_writers();
    let has_changed = |run: &StoredRun| index.may_pass(run, |it| it.change != Change::None);
    let has_failed = |run: &StoredRun| index.may_pass(run, |it| it.cause == Cause::Failed);
    let mut failures = 0..MAX_FAILED_RUNS;
    let others = store
        .writers_newest_first(|run| {
            run.id != own.start.run && (has_changed(run) || has_failed(run))
        })?
        .filter(|run| has_changed(run) || failures.next().is_some())
        .filter_map(|run| index.read(&run).ok())
        .filter(|run| run.plans.iter().any(PlanState::is_begun));
    let mut plans = of_run(own);
    plans.extend(others.take(MAX_RUNS).flat_map(|run| of_run(&run)));
    plans.sort_by_key(|past| std::cmp::Reverse(past.state.plan.made));
    Ok(plans)
}

/// Tells the history which of its skips and rewinds were runs of this store.
pub fn explain(cx: &mut Context, group: &str, history: &mut History) -> Result<(), Halt> {
    let plans = find(cx, |past| past.state.plan.offsets().count() > 0)?;
    history.set_aside = plans.iter().flat_map(|it| set_aside(it, group)).collect();
    let rewinds = plans.iter().flat_map(|it| set_back(it, group));
    let is_shown = |rewind: &SetBack| {
        let past = history.partition(&rewind.id);
        past.is_some_and(|it| it.moves.iter().any(|commit| commit.1 == rewind.from))
    };
    history.set_back = rewinds.filter(is_shown).collect();
    Ok(())
}

/// The skips of this group whose records were all copied first.
fn set_aside(PastPlan { run, state, .. }: &PastPlan, group: &str) -> Vec<SetAside> {
    let mut skips = Vec::new();
    for (index, action) in state.plan.actions.iter().enumerate() {
        let is_copied = |item| state.outcome(index, item) == Some(&Outcome::Applied);
        if let Action::Produce(copy) = action
            && copy.group == group
            && (0..copy.records.len()).all(is_copied)
            && let Some(moved) = state.plan.moves().find(|it| it.id == copy.source)
            && let Some((from, until)) = moved.old_offset().zip(moved.new_offset())
        {
            skips.push(SetAside {
                id: copy.source.clone(),
                from,
                until,
                dlq: copy.destination.topic.clone(),
                run: run.clone(),
            });
        }
    }
    skips
}

fn set_back(PastPlan { run, state, .. }: &PastPlan, group: &str) -> Vec<SetBack> {
    let moves = state.applied_moves(group).filter_map(|moved| {
        let (from, to) = moved.old_offset().zip(moved.new_offset())?;
        (to < from).then(|| SetBack {
            id: moved.id.clone(),
            from,
            run: run.clone(),
        })
    });
    moves.collect()
}

fn step_kind(run: &RunState, path: &str) -> Option<String> {
    run.timeline.iter().find_map(|(_, event)| match event {
        Event::StepStarted { step, kind, .. } if step == path => Some(kind.clone()),
        _ => None,
    })
}
