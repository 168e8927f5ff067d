//! A report on its way to a ticket.

use super::Report;
use crate::delivery::Message;
use crate::journal::RunState;
use crate::model::incident::{Membership, Subject};

/// A report as the outbox takes it.
pub fn message(state: &RunState, report: &Report) -> Message {
    let start = &state.start;
    Message {
        run: start.run.clone(),
        title: report.title.clone(),
        status: report.status.into(),
        change: state.change().name().into(),
        verdict: report.verdict.clone(),
        markdown: with_link(state, &report.markdown),
        at: state.updated,
        location: format!("{}:{}", start.operator.host, state.place.location),
        incident: state.incident().map(str::to_owned),
        needs_a_ticket: !state.plans.is_empty(),
    }
}

/// Under the title, where the shortest note still has it.
fn with_link(state: &RunState, markdown: &str) -> String {
    let Some(server) = &state.start.server else {
        return markdown.to_owned();
    };
    // Whoever owns a group may not be able to view the cluster's incident.
    let is_shared = |it: &&Membership| it.subject == Subject::Cluster && state.group.is_some();
    let link = match state.incidents.first().filter(|it| !is_shared(it)) {
        Some(main) => format!("[Open the incident]({server}/incidents/{})", main.incident),
        None => format!("[Open the run]({server}/runs/{})", state.start.run),
    };
    match markdown
        .split_once('\n')
        .filter(|_| markdown.starts_with("# "))
    {
        Some((title, rest)) => format!("{title}\n\n{link}\n\n{}", rest.trim_start_matches('\n')),
        None => format!("{link}\n\n{markdown}"),
    }
}
