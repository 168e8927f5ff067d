//! The catalogue, and the form that a runbook's inputs make.

use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::Answer;
use super::form::{INPUT_PREFIX, link};
use super::layout::Visit;
use super::lists::cluster_names;
use super::replies::carry_out;
use crate::runbook::{Input, InputType};
use crate::serve::auth::Caller;
use crate::serve::call::Call;
use crate::serve::team::{Entry, Proposal, Team};

const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

pub fn list(team: &Arc<Team>, call: &Call) -> Answer {
    let caller = team.caller(call)?;
    let runbooks = Vec::from_iter(team.catalogue(&caller).into_iter().map(brief));
    Visit::of(team, call, &caller).render("runbooks", json!({ "runbooks": runbooks }))
}

pub fn show(team: &Arc<Team>, call: &Call) -> Answer {
    let caller = team.caller(call)?;
    render(&Visit::of(team, call, &caller), &caller)
}

pub fn start(team: &Arc<Team>, call: &Call) -> Answer {
    carry_out(team, call, render, |caller, form| {
        let given = |name| form.get(name).map(str::to_owned);
        let inputs = form.inputs().map(|(name, text)| (name.into(), text.into()));
        let proposal = Proposal {
            runbook: call.name.clone(),
            inputs: inputs.collect(),
            cluster: given("cluster"),
            incident: given("incident"),
            reason: given("reason"),
            ..Proposal::default()
        };
        Ok(format!("/runs/{}", team.start(caller, &proposal, None)?))
    })
}

fn render(visit: &Visit, caller: &Caller) -> Answer {
    let entry = visit.team.runbook(caller, &visit.call.name)?;
    let values = json!({
        "runbook": brief(entry),
        "fields": Vec::from_iter(entry.inputs().map(field)),
        "clusters": cluster_names(visit.team, caller),
    });
    visit.render("runbook", values)
}

/// To the runbook's form, filled in. A POST to it starts the run. `place` has its other fields.
pub fn form_link<N: AsRef<str>, V: AsRef<str>>(
    runbook: &str,
    place: &[(&str, &str)],
    inputs: impl IntoIterator<Item = (N, V)>,
) -> String {
    let place = place.iter().map(|&(name, it)| (name.into(), it.into()));
    let input = |(name, value): (N, V)| {
        let name = format!("{INPUT_PREFIX}{}", name.as_ref());
        (name, value.as_ref().to_owned())
    };
    link(&path(runbook), inputs.into_iter().map(input).chain(place))
}

/// A value as it would be typed into its field.
pub fn typed(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => {
            let items = Vec::from_iter(items.iter().map(typed));
            match items.iter().any(|it| it.contains([',', '['])) {
                true => value.to_string(),
                false => items.join(", "),
            }
        }
        other => other.to_string(),
    }
}

fn path(runbook: &str) -> String {
    format!("/runbooks/{}", utf8_percent_encode(runbook, IN_A_PATH))
}

fn brief(entry: &Entry) -> Value {
    json!({
        "name": entry.name, "link": path(&entry.name),
        "description": entry.runbook.description, "may_change": entry.may_change,
    })
}

fn field(input: &Input) -> Value {
    // A box that is not ticked sends nothing, and so can only mean the default.
    let is_off_unless_given = input
        .default
        .as_ref()
        .map_or(input.optional, |it| it == false);
    let (control, choices) = match input.of {
        _ if input.list => ("text", Vec::new()),
        InputType::Boolean if is_off_unless_given => ("checkbox", Vec::new()),
        InputType::Boolean => ("select", vec!["true".into(), "false".into()]),
        InputType::Enum => ("select", input.values.clone()),
        _ => ("text", Vec::new()),
    };
    // A phone's digits have no minus sign.
    let is_count = input.of == InputType::Integer
        && !input.list
        && input.min.as_ref().and_then(Value::as_i64) >= Some(0);
    json!({
        "input": input.name, "name": format!("{INPUT_PREFIX}{}", input.name),
        "description": input.description, "type": input.of.name(), "is_list": input.list,
        "is_required": input.required(), "default": input.default.as_ref().map(typed),
        "control": control, "choices": choices, "values": input.values, "is_count": is_count,
    })
}
