//! One run: how it stands, what it waits for, and its report.

use std::sync::Arc;

use serde_json::{Value, json};

use super::layout::Visit;
use super::runbooks::{form_link, typed};
use super::{Answer, briefs, markup};
use crate::diagnosis::remedy::{kind_to_fix, usual};
use crate::journal::RunState;
use crate::model::cluster::Source;
use crate::model::words::code;
use crate::report::next::Next;
use crate::report::pictures::Chart;
use crate::report::{self, Section, section_markdown};
use crate::serve::TRIAGE;
use crate::serve::auth::Caller;
use crate::serve::call::Call;
use crate::serve::team::{RunView, Team};

/// Of a run under way.
const MAX_LATEST_EVENTS: usize = 5;
/// The runbook behind each command that a report may suggest. Its flags are that runbook's inputs.
const VERBS: [(&str, &str); 5] = [
    ("triage", TRIAGE),
    ("fix", "fix"),
    ("health", "cluster-health"),
    ("skip", "skip-poison-record"),
    ("redrive", "redrive-dead-letters"),
];

pub fn show(team: &Arc<Team>, call: &Call) -> Answer {
    let caller = team.caller(call)?;
    render(&Visit::of(team, call, &caller), &caller)
}

pub fn render(visit: &Visit, caller: &Caller) -> Answer {
    let team = visit.team;
    let run = team.run(caller, &visit.call.name)?;
    let (state, view) = (&run.state, report::view(&run.state, run.is_running));
    let incident = state.incident();
    let incident = incident.filter(|id| team.stored_incident(caller, id).is_ok());
    // Only its incident leads back to a rehearsal.
    let rehearsal = incident.filter(|_| state.start.source == Source::Rehearsal);
    let place = [
        ("cluster", team.cluster_name(state).unwrap_or_default()),
        ("incident", rehearsal.unwrap_or_default()),
    ];
    let next = report::next::of(state).into_iter();
    let next = next.filter(|_| !run.is_running);
    let next = next.filter_map(|it| as_link(team, caller, &place, &it));
    let again = team
        .runbook(caller, &state.start.runbook)
        .ok()
        .map(|entry| {
            let given = entry.inputs().filter_map(|input| {
                let value = state.start.inputs.get(&input.name);
                let value = value.filter(|it| Some(*it) != input.default.as_ref())?;
                Some((&input.name, typed(value)))
            });
            form_link(&entry.name, &place, given)
        });
    let ranked = state.ranked();
    let values = json!({
        "run": briefs::run(&run),
        "incident": incident,
        "undoes": state.start.undoes,
        "undone_by": state.undone_by,
        "change": state.change().name(),
        "confirming": state.waiting().and_then(|it| it.reason.as_ref()),
        "notes": Vec::from_iter(briefs::notes(state)),
        "evidence": view.first_screen.evidence,
        "facts": view.first_screen.facts,
        "has_diagnosis": !ranked.is_empty(),
        "chart_html": ranked.first().and_then(|(group, diagnosis, _)| {
            Chart::lag_figure(state.evidence.get(*group)?, Some(diagnosis))
        }),
        "plan": plan(state),
        "statement": ranked.first().and_then(|(_, diagnosis, _)| {
            let (action, statement) = usual(kind_to_fix(diagnosis));
            (!action.plans() && state.plans.is_empty()).then_some(statement)
        }),
        "asked": asked(&run),
        "latest": latest_events(&view.sections),
        "next": Vec::from_iter(next),
        "again": again,
        "sections": sections(&run, &view.sections),
        "seal": view.seal,
    });
    visit.render("run", values)
}

/// Here an undo is a button, so its command line would only be in the way.
fn plan(state: &RunState) -> Option<String> {
    let markdown = report::plan_for_approval(state, &state.waiting_plan()?.plan.id);
    let undo = code(report::lagbook_line(state, "undo", &[]));
    Some(markdown.replace(&undo, &code("lagbook undo")))
}

/// What a question is about, and what its run says around it: of a wrong answer, and of a right one.
fn asked(run: &RunView) -> Option<Value> {
    let instructions = run.question.as_ref()?.instructions.trim();
    let reason = run.state.waiting()?.reason.as_deref().unwrap_or_default();
    let (fault, hint) = reason.rsplit_once(instructions).unwrap_or_default();
    Some(json!({
        "about": report::since_last_reply(&run.state),
        "fault": fault.trim(),
        "hint": hint.trim().trim_start_matches('(').trim_end_matches(')'),
    }))
}

fn latest_events(sections: &[Section]) -> Option<Vec<&Vec<String>>> {
    let timeline = sections.iter().find(|it| it.key == "timeline")?;
    let is_of_flow = |text: &String| text.starts_with("Block `") || text.starts_with("Skipped `");
    let rows = timeline.table.as_ref()?.rows.iter();
    let mut rows = Vec::from_iter(rows.filter(|row| !row.last().is_some_and(is_of_flow)));
    Some(rows.split_off(rows.len().saturating_sub(MAX_LATEST_EVENTS)))
}

/// A runbook's own template makes one section of the whole.
fn sections(run: &RunView, sections: &[Section]) -> Vec<Value> {
    let state = &run.state;
    let mut charts = report::charts(state);
    if state.start.template.is_some() {
        let html = markup::part(&run.report().markdown, 2, &mut charts);
        return vec![json!({ "key": "own", "title": "The runbook's report", "body_html": html })];
    }
    let body = |section: &Section| {
        section_markdown(&Section {
            continues: true,
            ..section.clone()
        })
    };
    let section = |parts: &[Section]| {
        let markdown = Vec::from_iter(parts.iter().map(body)).join("\n");
        let html = markup::part(&markdown, 2, &mut charts);
        json!({ "key": parts[0].key, "title": parts[0].title, "body_html": html })
    };
    let headed = sections.chunk_by(|_, next| next.continues);
    headed.map(section).collect()
}

/// The form that does what the command would.
fn as_link(team: &Team, caller: &Caller, place: &[(&str, &str)], next: &Next) -> Option<Value> {
    let (verb, flags) = next.argv.get(1..)?.split_first()?;
    let (_, runbook) = VERBS.iter().find(|(known, _)| known == verb)?;
    let entry = team.runbook(caller, runbook).ok()?;
    let inputs = entry.inputs().filter_map(|input| {
        let flag = format!("--{}", input.name);
        // A value that begins with a dash is joined to its flag.
        let is_apart = |pair: &&[String]| pair[0] == flag && !pair[1].starts_with('-');
        let apart = flags.windows(2).find(is_apart);
        let joined = || (flags.iter()).find_map(|it| it.strip_prefix(&flag)?.strip_prefix('='));
        let value = apart.map(|pair| pair[1].as_str()).or_else(joined)?;
        Some((&input.name, value))
    });
    Some(json!({ "title": next.title, "link": form_link(runbook, place, inputs) }))
}
