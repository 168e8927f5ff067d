//! A run as `--format json` prints it.

use serde::Serialize;
use serde_json::{Value, json};

use super::standing::resume_line;
use crate::journal::{Cause, RunState};
use crate::model::bulk::{Bulk, Unpacked};
use crate::model::finding::FindingKind;

#[derive(Serialize)]
struct Group<'a> {
    group: &'a str,
    verdict: FindingKind,
    total_lag: Option<i64>,
    summary: Option<&'a str>,
}

pub fn json(state: &RunState) -> Value {
    json!(Unpacked(&packed_json(state)))
}

/// To be written through [`Unpacked`].
pub fn packed_json(state: &RunState) -> Value {
    let stop = state.stop.as_ref();
    let pending = stop
        .filter(|stop| stop.cause == Cause::Waiting)
        .map(|stop| json!({ "step": stop.step, "plan_id": stop.plan }));
    let ranked = state.ranked();
    let groups = ranked.iter().map(|(group, diagnosis, total_lag)| {
        let summary = diagnosis.headline().map(|finding| finding.summary.as_str());
        Group {
            group,
            verdict: diagnosis.verdict,
            total_lag: *total_lag,
            summary,
        }
    });
    let approvals = state.plans.iter().flat_map(|plan| {
        plan.approvals().map(|it| {
            json!({ "plan_id": plan.plan.id, "by": it.by.name, "identity": it.identity, "at": it.at })
        })
    });
    json!({
        "format": 1,
        "run": state.start.run,
        "incident": state.incident(),
        "runbook": state.start.runbook,
        "status": state.cause().status(),
        "change": state.change(),
        "progress": super::long_change::of(state),
        "step": stop.and_then(|stop| stop.step.as_ref()),
        "reason": stop.and_then(|stop| stop.reason.as_ref()),
        "journal": state.place.journal(),
        "pending": pending,
        "approvals": Vec::from_iter(approvals),
        "resume": resume_line(state),
        "next": super::next::of(state),
        "groups": Bulk::<Group>::of(groups, ranked.len()).ok(),
        "steps": state.outputs,
    })
}
