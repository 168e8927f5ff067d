//! An incident at a glance: in a run's report, in a list, and by itself.

use serde::Deserialize;
use serde_json::{Value, json};

use super::layout::{Fact, Section, section_markdown};
use super::{inert, name_of};
use crate::incidents::Story;
use crate::journal::RunState;
use crate::model::cluster::Source;
use crate::model::incident::{Alert, Incident, Status, Subject, Turn, TurnKind};
use crate::model::section::Table;
use crate::model::time::{Timestamp, utc};
use crate::model::words::{code, counted, listed};

const MAX_ROWS: usize = 50;

/// For a run's first screen.
pub(super) fn line(state: &RunState) -> Option<String> {
    let (main, others) = state.incidents.split_first()?;
    let standing = match (main.turns.last(), main.status) {
        (Some(TurnKind::Closed), Status::Closed) => "closed by this run, which saw the recovery",
        (_, Status::Closed) => "closed",
        (Some(TurnKind::Opened), _) => "opened by this run",
        (Some(TurnKind::Reopened), _) => "reopened by this run",
        _ => "open",
    };
    let others = match others {
        [] => String::new(),
        _ => format!(", and {}", counted(others.len(), "other")),
    };
    let (id, subject) = (code(&main.incident), main.subject.phrase());
    Some(format!("{id} of {subject}, {standing}{others}"))
}

pub fn json(incident: &Incident) -> Value {
    let (kind, name) = match &incident.subject {
        Subject::Group(name) => ("group", name.as_str()),
        Subject::Connector(name) => ("connector", name.as_str()),
        Subject::Cluster => ("cluster", "cluster"),
    };
    let trouble = incident.trouble.as_ref();
    json!({
        "incident": incident.id,
        "cluster": incident.cluster,
        "source": incident.source,
        "kind": kind,
        "subject": name,
        "status": incident.status(),
        "verdict": incident.verdict(),
        "cause": trouble.map(|it| it.cause),
        "headline": trouble.map(|it| &it.headline),
        "opened": incident.opened(),
        "closed": incident.closed(),
        "groups": Vec::from_iter(incident.blocked.keys().cloned().chain(incident.subject.group())),
        "tickets": incident.tickets,
        "runs": incident.runs,
        "alerts": Vec::from_iter(incident.alerts.iter().map(|it| json!({
            "name": it.name, "severity": it.severity, "began": it.began, "resolved": it.resolved, "link": it.link,
        }))),
        "notes": incident.notes,
        "turns": incident.turns,
    })
}

/// What a list shows of an incident's [`json`].
#[derive(Deserialize)]
pub struct Listed {
    pub incident: String,
    source: Source,
    kind: String,
    subject: String,
    verdict: Option<String>,
    pub status: Status,
    runs: Vec<String>,
    tickets: Vec<String>,
}

impl Listed {
    pub fn subject(&self) -> Subject {
        match self.kind.as_str() {
            "group" => Subject::Group(self.subject.clone()),
            "connector" => Subject::Connector(self.subject.clone()),
            _ => Subject::Cluster,
        }
    }
}

pub fn list(incidents: &[Listed], more: bool) -> String {
    let row = |incident: &Listed| {
        let rehearsed = if incident.source == Source::Rehearsal {
            " (rehearsal)"
        } else {
            ""
        };
        vec![
            code(&incident.incident),
            format!("{}{rehearsed}", incident.subject().phrase()),
            incident.verdict.clone().unwrap_or_default(),
            name_of(incident.status),
            incident.runs.len().to_string(),
            listed(incident.tickets.iter().map(code)),
        ]
    };
    let columns = [
        "Incident", "Subject", "Verdict", "Status", "Runs", "Tickets",
    ];
    let older = "There are older ones; raise `--limit` to see them.";
    section_markdown(&Section {
        continues: true,
        table: Some(Table::new(&columns, incidents.iter().map(row))),
        footnotes: Vec::from_iter(more.then(|| older.into())),
        ..Section::default()
    })
}

/// Plain text with code spans.
pub fn title(incident: &Incident) -> String {
    let rehearsal = if incident.source == Source::Rehearsal {
        "Rehearsal: "
    } else {
        ""
    };
    let (subject, status) = (incident.subject.phrase(), name_of(incident.status()));
    format!(
        "{rehearsal}Incident {} of {subject}, {status}",
        code(&incident.id)
    )
}

/// How it stands, without its runs.
pub fn summary(incident: &Incident) -> String {
    let section = Section {
        continues: true,
        lists: facts(incident).into_iter().map(|it| vec![it]).collect(),
        ..Section::default()
    };
    format!(
        "# {}\n\n{}",
        inert(&title(incident)),
        section_markdown(&section)
    )
}

pub fn facts(incident: &Incident) -> Vec<Fact> {
    let trouble = incident.trouble.as_ref();
    let groups = |wanted: bool| {
        let groups = incident
            .blocked
            .iter()
            .filter(|(_, is_blocked)| **is_blocked == wanted);
        listed(groups.map(|(group, _)| code(group)))
    };
    let cluster = match (&incident.cluster, &incident.address) {
        (Some(id), Some(address)) => format!("{} at {}", code(id), code(address)),
        (id, address) => id.iter().chain(address).map(code).collect(),
    };
    let cause = trouble.map(|it| format!("{}. {}", code(name_of(it.cause)), it.headline));
    let seen = incident
        .latest
        .map(|it| format!("{} at {}", code(name_of(it.verdict)), utc(it.at)));
    let facts = [
        ("Cause", cause.unwrap_or("none has been found".into())),
        ("Cluster", cluster),
        ("Last verdict", seen.unwrap_or_default()),
        ("Not seen to recover", groups(true)),
        ("Were blocked", groups(false)),
        ("Tickets", listed(incident.tickets.iter().map(code))),
        (
            "Standing",
            incident
                .turns
                .last()
                .map(|it| format!("{} at {}", turn(it), utc(it.at)))
                .unwrap_or_default(),
        ),
    ];
    let facts = facts.into_iter().filter(|(_, text)| !text.is_empty());
    facts.map(|(label, text)| Fact::new(label, text)).collect()
}

/// The story so far.
pub fn overview(story: &Story) -> String {
    let incident = &story.incident;
    let runs = story.runs.iter();
    let runs = runs.map(|run| (run.state.started, run_event(&run.state)));
    let mut events: Vec<_> = runs.chain(events(incident)).collect();
    events.sort_by_key(|(at, _)| *at);
    let left_out = events.len().saturating_sub(MAX_ROWS);
    let rows = events
        .into_iter()
        .skip(left_out)
        .map(|(at, text)| vec![utc(at), text]);
    let earlier =
        (left_out > 0).then(|| format!("Before these came {}.", counted(left_out, "event")));
    let missing = story.missing.iter();
    let missing = missing.map(|(run, cause)| format!("Run {} is left out: {cause}.", code(run)));
    let timeline = Section {
        table: Some(Table::new(&["When", "What happened"], rows)),
        footnotes: earlier.into_iter().chain(missing).collect(),
        ..Section::new("timeline", "Timeline")
    };
    format!("{}\n{}", summary(incident), section_markdown(&timeline))
}

/// Its alerts, turns and notes, a sentence each and in no order.
pub fn events(incident: &Incident) -> impl Iterator<Item = (Timestamp, String)> {
    let alerts = incident.alerts.iter().flat_map(alert_events);
    let turns = incident.turns.iter();
    let turns = turns.map(|it| (it.at, format!("{}.", turn(it))));
    let notes = incident.notes.iter();
    let notes = notes.map(|it| (it.at, format!("Note from {}: {}", code(&it.by), it.text)));
    alerts.chain(turns).chain(notes)
}

fn turn(turn: &Turn) -> String {
    let verb = match turn.kind {
        TurnKind::Opened => "Opened",
        TurnKind::Closed => "Closed",
        TurnKind::Reopened => "Reopened",
    };
    match (&turn.run, &turn.reason) {
        (Some(run), _) => format!("{verb} by run {}", code(run)),
        (None, Some(reason)) => format!("{verb} by {} ({reason})", code(&turn.by)),
        (None, None) => format!("{verb} by {}", code(&turn.by)),
    }
}

fn alert_events(alert: &Alert) -> impl Iterator<Item = (Timestamp, String)> {
    let name = alert
        .name
        .as_ref()
        .map_or("An alert".into(), |it| format!("Alert {}", code(it)));
    let began = (
        alert.began.unwrap_or(alert.received),
        format!("{name} began."),
    );
    [began].into_iter().chain(
        alert
            .resolved
            .map(|at| (at, format!("{name} was resolved."))),
    )
}

fn run_event(state: &RunState) -> String {
    let start = &state.start;
    let verdict = state
        .ranked()
        .first()
        .map(|(_, found, _)| format!(", verdict {}", code(name_of(found.verdict))));
    format!(
        "Run {} of {} by {}: {}, change {}{}.",
        code(&start.run),
        code(&start.runbook),
        code(&start.operator.name),
        state.cause().status(),
        state.change().name(),
        verdict.unwrap_or_default()
    )
}
