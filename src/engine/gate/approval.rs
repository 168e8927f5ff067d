//! Asks a person about a plan, and records the answer.

use crate::access::{self, Objection};
use crate::context::{Authority, Context, Halt};
use crate::host::person::Question;
use crate::journal::{Event, PlanState};
use crate::model::limits::Limits;
use crate::model::time::between;
use crate::model::words::code;
use crate::report;

pub(super) fn seek(
    cx: &mut Context,
    authority: &Authority,
    limits: &[Limits],
    state: &PlanState,
    message: Option<String>,
) -> Result<(), Halt> {
    let plan = &state.plan;
    let waiting = |wanted: Option<String>| Halt::Waiting {
        reason: Vec::from_iter(wanted.into_iter().chain(message.clone())).join(" "),
        plan: Some(plan.id.clone()),
    };
    let needs_two = access::needs_two_people(limits, cx.state());
    let wanted = match &state.endorsed {
        Some(first) => Objection::HasEndorsed(first.by.name.clone()).wanted(),
        None => needs_two.then(|| "Two people must approve.".to_owned()),
    };
    let operator = &cx.state().operator;
    if let Some(objection) = access::objection(limits, cx.state(), state, operator) {
        return Err(waiting(objection.wanted().or(wanted)));
    }
    let (id, by, identity) = (plan.id.clone(), operator.name.clone(), operator.identity());
    let grant = |cx: &mut Context| {
        let (plan, by) = (id.clone(), by.clone());
        if !needs_two || state.endorsed.is_some() {
            return authority.record(cx, Event::Approved { plan, by, identity });
        }
        let wanted = Objection::HasEndorsed(by.clone()).wanted();
        authority.record(cx, Event::Endorsed { plan, by, identity })?;
        Err(waiting(wanted))
    };
    if cx.world.replies.approve.as_ref() == Some(&plan.id) {
        return grant(cx);
    }
    let (name, prompt) = report::shell::confirmation(plan);
    let markdown = format!(
        "{}{}\n{}",
        report::since_last_reply(cx.state()),
        report::plan_for_approval(cx.state(), &plan.id),
        message.as_deref().unwrap_or_default()
    );
    let question = Question {
        step: cx.step,
        markdown: &markdown,
        prompt: &prompt,
        approving_answer: Some(&name),
    };
    let until = cx
        .deadline
        .map_or(plan.expires, |deadline| deadline.min(plan.expires));
    match cx
        .world
        .person
        .ask(&question, between(cx.now(), until), &cx.world.interrupt)?
    {
        Some(answer) if report::shell::approves(&answer, &name) => grant(cx),
        Some(_) => {
            authority.record(cx, Event::Declined { plan: id, by })?;
            Err(Halt::Declined(format!(
                "the answer was not {}",
                code(&name)
            )))
        }
        None => Err(waiting(wanted)),
    }
}
