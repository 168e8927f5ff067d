//! Plans the way back from all that a run changed.

use super::{Draft, Progress, plan_undo_of_each_kind};
use crate::context::{Context, Halt};
use crate::journal::Change;
use crate::model::plan::TARGET;
use crate::model::words::code;
use crate::store;

pub fn plan(cx: &mut Context, run: &str) -> Result<Vec<Draft>, Halt> {
    let undone = cx.world.store.find(run)?;
    let (state, run) = (undone.state()?, code(&undone.id));
    let all = state.plans.iter().flat_map(Progress::of_each);
    let landed = all.filter(|progress| !progress.touched().is_empty() && !progress.is_reverted());
    let (reversible, lasting): (Vec<_>, Vec<_>) = landed.partition(|it| it.stays().is_none());
    if reversible.is_empty() {
        let stays: String = lasting
            .iter()
            .filter_map(|it| Some(it.stays()? + " "))
            .collect();
        return Err(Halt::BadInput(format!(
            "run {run} changed nothing that can be undone. {stays}`lagbook runs --change applied` \
             lists the other runs"
        )));
    }
    if let Some(then) = reversible
        .iter()
        .find_map(|progress| progress.state.plan.cluster_id.as_ref())
    {
        same_cluster(cx, then)?;
    }
    let drafts = plan_undo_of_each_kind(cx, &reversible)?;

    let faults = state
        .backups
        .iter()
        .filter_map(|stored| store::backup::verify(&undone, stored).err());
    let mut warnings: Vec<String> = faults
        .map(|fault| format!("This plan comes from the run's journal, since {fault}."))
        .collect();
    if state.change() == Change::Unknown {
        warnings.push(
            "A write of that run was never read back, and may still land. Look at the result \
             again in a minute."
                .into(),
        );
    }
    warnings.extend(lasting.iter().filter_map(|progress| progress.stays()));
    Ok(with_target(
        drafts,
        format!("the state before run {run}"),
        warnings,
    ))
}

/// Adds what holds for the whole undo.
pub fn with_target(mut drafts: Vec<Draft>, target: String, warnings: Vec<String>) -> Vec<Draft> {
    let subject = drafts
        .first()
        .map(|draft| draft.subject.clone())
        .unwrap_or_default();
    drafts.push(Draft {
        subject,
        remarks: vec![format!("{TARGET}{target}.")],
        warnings,
        ..Draft::default()
    });
    drafts
}

pub fn same_cluster(cx: &mut Context, then: &str) -> Result<(), Halt> {
    let now = cx.cluster()?.id;
    if now == then {
        return Ok(());
    }
    let (then, now) = (code(then), code(now));
    Err(Halt::Refused(format!(
        "this is another cluster: the way back is for {then}, but the brokers answer as {now}"
    )))
}
