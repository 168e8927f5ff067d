//! Carries out a plan with bounds: stop, wait, back up, plan exactly, write, restart. After a cut
//! it goes the same way again, and the journal says how far it got.

use super::restart::restart;
use super::{Gate, approval, exclusion, plan_state, require_approval};
use crate::changes::app::stop;
use crate::changes::offsets::backup;
use crate::changes::{Draft, bounds, draft};
use crate::context::{Authority, Context, Halt};
use crate::evidence::positions::GroupNow;
use crate::journal::{Change, Event, PlanState};
use crate::model::bounds::Bounds;
use crate::model::plan::Plan;
use crate::model::words::{code, listed};
use crate::store;

impl Gate {
    /// What goes wrong here leaves the restart to the engine, which knows whether the run is over.
    pub(super) fn execute_bounded(
        &self,
        cx: &mut Context,
        authority: &Authority,
        plan: &str,
    ) -> Result<(), Halt> {
        let mut state = plan_state(cx, plan)?;
        while let Some(bounds) = (state.plan.bounds.as_ref()).filter(|_| state.plan.changes() > 0) {
            let id = &state.plan.id;
            if cx.state().renewed_plan(id).is_none() {
                require_approval(&state)?;
                self.stop_and_write(cx, authority, &state, bounds)?;
            }
            let Some(renewed) = cx.state().renewed_plan(id).map(|it| it.plan.id.clone()) else {
                break;
            };
            self.ask(cx, authority, &renewed, None)?;
            state = plan_state(cx, &renewed)?;
        }
        Ok(())
    }

    fn stop_and_write(
        &self,
        cx: &mut Context,
        authority: &Authority,
        state: &PlanState,
        bounds: &Bounds,
    ) -> Result<(), Halt> {
        let plan = &state.plan;
        let _claim = exclusion::claim(cx, plan)?;
        let exact = match cx.state().exact_plan(&plan.id) {
            Some(exact) => exact.plan.id.clone(),
            None => {
                self.stop(cx, authority, plan, bounds)?;
                plan_exactly(cx, authority, plan, bounds)?
            }
        };
        self.settle(cx, authority, &exact)?;
        let exact = plan_state(cx, &exact)?;
        if exact.plan.changes() > 0 && exact.change() != Change::Applied {
            // Consumers that may have been started again are never written under.
            if state.restart().is_some() || !self.authorize(cx, authority, plan, bounds, &exact)? {
                restart(cx, authority, &plan.id)?;
                let renewed = bounds::renewed(plan, bounds, &exact.plan);
                return record_plan(cx, authority, plan, renewed).map(drop);
            }
            if let Some(stop) = plan.stop().filter(|_| !exact.is_begun()) {
                stop::check(cx, stop)?;
            }
            let exact = plan_state(cx, &exact.plan.id)?;
            require_approval(&exact)?;
            self.send(cx, authority, &exact)?;
        }
        if plan.stop().is_none() {
            let group = code(&bounds.downtime.group);
            (cx.world.person).tell(&format!("**Start the consumers of {group} again now.**"));
        }
        restart(cx, authority, &plan.id)
    }

    fn stop(
        &self,
        cx: &mut Context,
        authority: &Authority,
        plan: &Plan,
        bounds: &Bounds,
    ) -> Result<(), Halt> {
        let (id, group) = (plan.id.clone(), bounds.downtime.group.clone());
        self.settle(cx, authority, &id)?;
        let state = plan_state(cx, &id)?;
        self.send(cx, authority, &state)?;
        if plan.stop().is_none() && state.stopped.is_none() {
            (cx.world.person).tell(&format!(
                "**Stop the consumers of {} now.** lagbook goes on once they have left.",
                code(&group)
            ));
        }
        stop::wait(cx, &bounds.downtime, plan.stop())?;
        match state.stopped {
            Some(_) => Ok(()),
            None => authority.record(cx, Event::ConsumersStopped { plan: id, group }),
        }
    }

    /// False when the exact plan needs an approval, and the app must not stay stopped for it.
    fn authorize(
        &self,
        cx: &mut Context,
        authority: &Authority,
        bounded: &Plan,
        bounds: &Bounds,
        exact: &PlanState,
    ) -> Result<bool, Halt> {
        let plan = exact.plan.id.clone();
        if exact.declined_by.is_some() {
            return Err(Halt::Declined(format!("plan {} was declined", code(plan))));
        }
        if exact.is_authorized() {
            return Ok(true);
        }
        self.check_before_asking(cx, authority, exact)?;
        let Err(outside) = bounds::admit(bounds, &exact.plan.actions) else {
            let bounds = bounded.id.clone();
            return (authority.record(cx, Event::WithinBounds { plan, bounds })).map(|()| true);
        };
        let caution = format!("This lies outside the bounds that were approved: {outside}.");
        if !exact.cautions.contains(&caution) {
            authority.record(cx, Event::Cautioned { plan, caution })?;
        }
        match approval::seek(cx, authority, &self.limits, exact, None) {
            // Once this process has gone, nothing would keep the deadline.
            Err(Halt::Waiting { .. }) if bounded.stop().is_some() => Ok(false),
            answer => answer.map(|()| true),
        }
    }
}

/// The exact plan comes from the backup's commits, so that the two cannot differ.
fn plan_exactly(
    cx: &mut Context,
    authority: &Authority,
    plan: &Plan,
    bounds: &Bounds,
) -> Result<String, Halt> {
    let name = &bounds.downtime.group;
    let taken = backup::take(cx, vec![name.clone()], false)?;
    let group = GroupNow {
        members: Vec::new(),
        commits: taken.commits(name),
    };
    let left_out = left_out(cx, plan, name, &group);
    let stored = store::backup::store(&cx.world.run, cx.state().backups.len() + 1, taken)?;
    cx.record_backup(stored)?;
    let mut exact = bounds::exact(cx, plan, bounds, &group)?;
    exact.warnings.extend(left_out);
    record_plan(cx, authority, plan, exact)
}

/// Bounds can give no target to a partition that the group had not begun to read.
fn left_out(cx: &Context, plan: &Plan, name: &str, group: &GroupNow) -> Option<String> {
    let mut backups = cx.state().backups.iter().map(|stored| &stored.backup);
    let earlier =
        backups.rfind(|it| it.taken <= plan.made && it.groups.iter().any(|it| it == name));
    let earlier = earlier?.commits(name);
    let new = group.commits.keys().filter(|id| {
        !earlier.contains_key(id) && !plan.moves().any(|row| row.id == **id && row.aim.is_some())
    });
    let new: Vec<String> = new.map(code).collect();
    (!new.is_empty()).then(|| {
        format!(
            "Left as it is, since the group made its first commit there after the approval was \
             asked for: {}.",
            listed(new)
        )
    })
}

fn record_plan(
    cx: &mut Context,
    authority: &Authority,
    bounded: &Plan,
    draft: Draft,
) -> Result<String, Halt> {
    let run = &cx.state().start.run;
    let plan = draft::seal(vec![draft], run, false, &bounded.step, cx.now());
    let id = plan.id.clone();
    authority.record(cx, Event::Planned(plan)).map(|()| id)
}
