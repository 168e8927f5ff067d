//! One run as a caller sees it, with what they may do to it.

use serde::Serialize;

use super::clusters::acting;
use super::{Progress, Refusal, Team};
use crate::access;
use crate::host::clock::{Clock, SystemClock};
use crate::journal::{Cause, Event, RunState};
use crate::model::access::{Lack, LoginKind, Resources, Right, Rights};
use crate::model::cluster::Source;
use crate::model::time::{Timestamp, utc};
use crate::report;
use crate::serve::auth::Caller;

pub struct RunView {
    pub state: RunState,
    pub is_running: bool,
    /// Empty unless it is running.
    pub progress: Progress,
    pub question: Option<Question>,
    pub may: May,
    /// Why the caller cannot approve the plan that waits.
    pub cannot_approve: Option<String>,
    /// The caller's, on its cluster.
    pub(super) rights: Rights,
    /// One moment for the whole view, so that no page calls a plan expired and offers to approve it.
    seen: Timestamp,
}

#[derive(Serialize)]
pub struct Question {
    pub step: String,
    /// In Markdown.
    pub instructions: String,
    /// The only answers that are accepted, if there are such.
    pub choices: Vec<String>,
    pub suggestion: Option<String>,
}

/// What would be carried out now.
#[derive(Clone, Copy, Default, Serialize)]
pub struct May {
    pub approve: bool,
    pub decline: bool,
    pub answer: bool,
    pub resume: bool,
    pub undo: bool,
    pub note: bool,
}

impl RunView {
    pub fn status(&self) -> &'static str {
        if self.is_running {
            "running"
        } else {
            self.state.cause().status()
        }
    }

    /// Whether the plan that waits can no longer be approved.
    pub fn has_expired(&self) -> bool {
        let plan = self.state.waiting_plan();
        self.state.start.source == Source::Live
            && plan.is_some_and(|it| self.seen > it.plan.expires)
    }

    pub fn report(&self) -> report::Report {
        match self.is_running {
            true => report::render_so_far(&self.state),
            false => report::render(&self.state),
        }
    }
}

impl Team {
    /// Only by its whole id.
    pub fn run(&self, caller: &Caller, id: &str) -> Result<RunView, Refusal> {
        if !is_run_id(id) {
            return Err(Refusal::NotFound);
        }
        let stored = self.store().run(id);
        // Asked first, so that a run that ends meanwhile does not look cut off.
        let was_running = stored.is_running();
        let state = match stored.state() {
            Err(_) if self.store().backend().journals.is_gone(id) => return Err(Refusal::NotFound),
            state => state?,
        };
        let is_running = state.stop.is_none() && (was_running || stored.is_running());
        self.view(caller, state, is_running)
            .ok_or(Refusal::NotFound)
    }

    pub(super) fn view(
        &self,
        caller: &Caller,
        state: RunState,
        is_running: bool,
    ) -> Option<RunView> {
        let (audience, rights) = (access::audience(&state), &caller.login.rights);
        if !rights.may_view(&audience) {
            return None;
        }
        let mut run = RunView {
            progress: if is_running {
                Progress::of(self.store(), &state.start.run)
            } else {
                Progress::default()
            },
            question: question(&state),
            may: May::default(),
            seen: SystemClock.now(),
            cannot_approve: None,
            rights: rights.on(&audience.cluster_names),
            is_running,
            state,
        };
        let (state, about) = (&run.state, access::about(&run.state));
        let proposes = !is_running && run.rights.check(Right::Propose, &about).is_ok();
        let is_open = !is_running && !state.is_over() && state.undone_by.is_none();
        let is_final = state.stop.as_ref().is_some_and(|stop| stop.is_final);
        let approval = state
            .waiting_plan()
            .map(|_| self.check_approval(caller, &run, None));
        let may = May {
            approve: matches!(approval, Some(Ok(()))),
            decline: is_open && state.change().is_settled() && check_decline(caller, &run).is_ok(),
            answer: proposes && run.question.is_some(),
            resume: proposes && is_open && !is_final && state.cause() != Cause::Waiting,
            undo: proposes && report::can_be_undone(state),
            note: !is_running && check_member(&run.rights, &about).is_ok(),
        };
        run.may = may;
        run.cannot_approve = approval.and_then(Result::err).map(|it| it.to_string());
        Some(run)
    }

    /// The gate decides again, with the journal locked. This gives the refusal its right status.
    pub(super) fn check_approval(
        &self,
        caller: &Caller,
        run: &RunView,
        plan_id: Option<&str>,
    ) -> Result<(), Refusal> {
        let state = &run.state;
        if !caller.login.kind.is_human() {
            return Err(Refusal::Forbidden(access::Objection::NoPerson.to_string()));
        }
        let Some(plan) = state.waiting_plan() else {
            run.rights.check(Right::Approve, &access::about(state))?;
            return Err(Refusal::Conflict(
                "the run waits for no approval; nothing was done".into(),
            ));
        };
        let cluster = self.known_cluster(&access::cluster_names(state));
        let today = cluster.map(|it| it.limits.clone());
        let limits = Vec::from_iter(state.start.limits.iter().cloned().chain(today));
        let operator =
            acting(self.options.clone(), caller, run.rights.clone(), None).operator(None);
        if let Some(objection) = access::objection(&limits, state, plan, &operator) {
            return Err(Refusal::Forbidden(objection.to_string()));
        }
        if plan_id.is_some_and(|id| id != plan.plan.id) {
            return Err(Refusal::Conflict(
                "the run waits with another plan; nothing was done. Read that one first".into(),
            ));
        }
        match run.has_expired() {
            true => Err(Refusal::Conflict(format!(
                "the plan expired at {}; start a new run for a fresh one",
                utc(plan.plan.expires)
            ))),
            false => Ok(()),
        }
    }
}

/// Whoever may propose or approve may add to the record, and say no.
pub(super) fn check_member(rights: &Rights, about: &Resources) -> Result<(), Lack> {
    let approves = rights.check(Right::Approve, about);
    approves.or_else(|_| rights.check(Right::Propose, about))
}

pub(super) fn check_decline(caller: &Caller, run: &RunView) -> Result<(), Refusal> {
    let author = run.state.start.operator.login.as_ref();
    if caller.login.kind == LoginKind::Token
        && author.is_none_or(|it| it.subject != caller.login.subject)
    {
        return Err(Refusal::Forbidden(
            "a token can give up only its own runs".into(),
        ));
    }
    Ok(check_member(&run.rights, &access::about(&run.state))?)
}

pub(super) fn is_run_id(id: &str) -> bool {
    (1..64).contains(&id.len()) && id.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
}

fn question(state: &RunState) -> Option<Question> {
    let stop = state.waiting().filter(|stop| stop.plan.is_none())?;
    let waits_at = stop.step.as_ref()?;
    let asked = state
        .timeline
        .iter()
        .rev()
        .find_map(|(_, event)| match event {
            Event::Asked {
                step,
                instructions,
                choices,
            } if step == waits_at => Some((instructions.clone(), choices.clone())),
            _ => None,
        });
    let (instructions, choices) = asked.or_else(|| Some((stop.reason.clone()?, Vec::new())))?;
    let suggestion = state.suggested_reply();
    Some(Question {
        suggestion: suggestion.and_then(|it| {
            Some(
                it.strip_prefix(waits_at.as_str())?
                    .strip_prefix('=')?
                    .to_owned(),
            )
        }),
        step: waits_at.clone(),
        instructions,
        choices,
    })
}
