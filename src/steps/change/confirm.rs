use serde::Deserialize;
use serde_json::{Value, json};

use super::plan_output::{PLAN, PLAN_ID};
use crate::host::person::Question;
use crate::journal::{Event, PlanState};
use crate::model::time::between;
use crate::model::words::{code, printable};
use crate::report;
use crate::runbook::spec::{Argument, Output, Role, StepSpec, Type};
use crate::steps::{Arguments, Context, Halt, StepKind};

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "confirm",
        about: "Runs the gate's checks, then asks a person to approve the plan. At a terminal they type the name of the \
                group; anything else declines. With no terminal, or no answer before the plan expires, the run waits \
                for `resume --approve`. A plan that changes nothing needs no approval.",
        role: Role::Confirms,
        arguments: &[Argument::optional("message", Type::Message, "Shown under the plan."), PLAN],
        one_of: &[],
        outputs: &[PLAN_ID, Output::text("by", "Who approved.")],
    },
    run,
};

#[derive(Deserialize)]
struct Args {
    message: Option<String>,
    plan: Option<String>,
}

fn run(cx: &mut Context, arguments: Arguments) -> Result<Value, Halt> {
    let args: Args = arguments.parse()?;
    let state = cx.plan(args.plan.as_deref())?.clone();
    let id = &state.plan.id;
    if state.declined_by.is_some() {
        return Err(Halt::Declined(format!("plan {} was declined", code(id))));
    }
    if state.approved.is_none() {
        cx.gate.check(cx, id)?;
        if state.plan.changes() > 0 {
            seek_approval(cx, &state, args.message)?;
            cx.record(Event::Approved { plan: id.clone(), by: cx.state().operator.name.clone() })?;
        }
    }
    let by = cx.state().plan(id).and_then(|state| state.approved.as_ref()).map(|(by, _)| by);
    Ok(json!({ "plan_id": id, "by": by }))
}

fn seek_approval(cx: &mut Context, PlanState { plan, .. }: &PlanState, message: Option<String>) -> Result<(), Halt> {
    let waiting = |reason: String| Halt::Waiting { reason, plan: Some(plan.id.clone()) };
    if !cx.gate.may_approve(cx.state()) {
        return Err(waiting(format!("Someone other than {} must approve.", code(&cx.state().start.operator.name))));
    }
    if cx.world.replies.approve.as_ref() == Some(&plan.id) {
        return Ok(());
    }
    let name = printable(&plan.subject);
    let markdown = format!(
        "{}{}\n{}",
        report::since_last_reply(cx.state()),
        report::plan_for_approval(cx.state(), &plan.id),
        message.as_deref().unwrap_or_default()
    );
    let prompt = format!("Type {} to approve; anything else declines", code(&name));
    let question = Question { step: cx.step, markdown: &markdown, prompt: &prompt, approving_answer: Some(&name) };
    let until = cx.deadline.map_or(plan.expires, |deadline| deadline.min(plan.expires));
    match cx.world.person.ask(&question, between(cx.now(), until), &cx.world.interrupt)? {
        Some(answer) if answer.trim() == name.trim() && !answer.trim().is_empty() => Ok(()),
        Some(_) => {
            cx.record(Event::Declined { plan: plan.id.clone(), by: cx.state().operator.name.clone() })?;
            Err(Halt::Declined(format!("the answer was not {}", code(&name))))
        }
        None => Err(waiting(message.unwrap_or_default())),
    }
}
