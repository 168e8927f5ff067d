//! Asks a person about a plan, and records the answer.

use crate::context::{Authority, Context, Halt};
use crate::host::person::Question;
use crate::journal::Event;
use crate::model::plan::Plan;
use crate::model::time::between;
use crate::model::words::{code, printable};
use crate::report;

pub(super) fn seek(
    cx: &mut Context,
    authority: &Authority,
    plan: &Plan,
    may_approve: bool,
    message: Option<String>,
) -> Result<(), Halt> {
    let waiting = |reason: String| Halt::Waiting {
        reason,
        plan: Some(plan.id.clone()),
    };
    if !may_approve {
        return Err(waiting(format!(
            "Someone other than {} must approve.",
            code(&cx.state().start.operator.name)
        )));
    }
    let (id, by) = (plan.id.clone(), cx.state().operator.name.clone());
    if cx.world.replies.approve.as_ref() == Some(&plan.id) {
        return authority.record(cx, Event::Approved { plan: id, by });
    }
    let name = printable(&plan.subject);
    let markdown = format!(
        "{}{}\n{}",
        report::since_last_reply(cx.state()),
        report::plan_for_approval(cx.state(), &plan.id),
        message.as_deref().unwrap_or_default()
    );
    let prompt = format!("Type {} to approve; anything else declines", code(&name));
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
        Some(answer) if answer.trim() == name.trim() && !answer.trim().is_empty() => {
            authority.record(cx, Event::Approved { plan: id, by })
        }
        Some(_) => {
            authority.record(cx, Event::Declined { plan: id, by })?;
            Err(Halt::Declined(format!(
                "the answer was not {}",
                code(&name)
            )))
        }
        None => Err(waiting(message.unwrap_or_default())),
    }
}
