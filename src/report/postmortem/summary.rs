//! The opening facts: the cause, the impact, and when each stage came.

use std::collections::BTreeSet;

use super::course::{Course, Outage};
use super::records;
use crate::journal::Event;
use crate::model::finding::FindingKind;
use crate::model::finding::{Certainty, name_of};
use crate::model::incident::{Incident, Subject};
use crate::model::section::Table;
use crate::model::time::{Timestamp, between, roughly, utc};
use crate::model::words::{code, listed, number};
use crate::report::inert;
use crate::report::layout::Section;

type Facts = Vec<(&'static str, Option<String>)>;

pub fn of_incident(incident: &Incident) -> Section {
    let status = match incident.closed() {
        Some(at) => format!("closed at {}", utc(at)),
        None => "still open".into(),
    };
    // The cause that a diagnosis found stands in the summary of its group.
    let trouble = (incident.trouble.as_ref()).filter(|it| {
        incident.subject == Subject::Cluster || it.verdict == FindingKind::ConnectorFailed
    });
    let tickets = Some(listed(incident.tickets.iter().map(code)));
    let facts = vec![
        (
            "Incident",
            Some(format!("{}, {status}", code(&incident.id))),
        ),
        ("Cause", trouble.map(|it| it.headline.clone())),
        ("Cluster", incident.cluster.as_ref().map(code)),
        ("Tickets", tickets.filter(|it| !it.is_empty())),
    ];
    Section {
        continues: true,
        ..section("", facts)
    }
}

pub fn of_group(course: &Course, incident: Option<&Incident>) -> Section {
    let known = |text: Option<String>| text.or(Some("unknown".into()));
    let impact = &course.impact;
    let delay = impact.longest_delay.as_ref().map(|delay| {
        let (length, id) = (roughly(delay.length), code(&delay.id));
        format!("at least {length}, on {id} at {}", course.utc(delay.at))
    });
    let lag = impact.highest_lag.map(|(lag, at)| {
        let at = at.map(|at| format!(" at {}", course.utc(at)));
        format!("{}{}", number(lag), at.unwrap_or_default())
    });
    let mut facts = vec![
        ("Cause", known(cause(course))),
        ("Culprit", culprits(course)),
        ("Verdicts", verdicts(course)),
    ];
    let outages = course.outages();
    match &outages[..] {
        [_, _, ..] => facts.push(("Detected", detected(course, incident))),
        only => {
            let unseen = course.unseen_outage();
            let outage = only.first().unwrap_or(&unseen);
            facts.extend([
                ("Began", known(began(outage))),
                ("Detected", detected(course, incident)),
                ("Fixed", Some(fixed(course, outage))),
                ("Recovered", known(recovered(outage))),
            ]);
        }
    }
    facts.extend([
        ("Longest delay", known(delay)),
        ("Highest lag seen", known(lag)),
    ]);
    facts.extend(records::totals(impact));
    let row = |(outage, count): (&Outage, usize)| {
        let cells = [
            began(outage),
            Some(fixed(course, outage)),
            recovered(outage),
        ];
        let cells = cells.map(|text| text.unwrap_or("unknown".into()));
        [count.to_string()].into_iter().chain(cells).collect()
    };
    let columns = ["Outage", "Began", "Fixed", "Recovered"];
    Section {
        table: (outages.len() > 1).then(|| Table::new(&columns, outages.iter().zip(1..).map(row))),
        ..section(&format!("Impact on {}", code(course.group)), facts)
    }
}

fn section(title: &str, facts: Facts) -> Section {
    let line =
        |(label, text): (_, Option<String>)| Some(format!("- **{label}:** {}", inert(&text?)));
    Section {
        markdown: vec![Vec::from_iter(facts.into_iter().filter_map(line)).join("\n")],
        ..Section::new("impact", title)
    }
}

fn cause(course: &Course) -> Option<String> {
    let diagnosis = course.cause()?;
    let finding = diagnosis.headline()?;
    let doubt = match diagnosis.certainty {
        Certainty::Certain => "",
        Certainty::Likely => ", likely but not certain",
    };
    let kind = code(name_of(finding.kind));
    Some(format!(
        "{kind}{doubt}. The report then said: {} {}",
        finding.summary, finding.evidence
    ))
}

/// The records that people named, with what `peek` had against each.
fn culprits(course: &Course) -> Option<String> {
    let why = |run: &str, offset: i64| {
        let run = &course
            .runs
            .iter()
            .find(|it| it.state.start.run == run)?
            .state;
        let peeks = run.timeline.iter().filter_map(|(_, event)| match event {
            Event::StepStarted { step, kind, .. } if kind == "peek" => run.output(step),
            _ => None,
        });
        let mut suspects = peeks.filter_map(|it| it["suspects"].as_array()).flatten();
        suspects.find(|it| it["offset"] == offset)?["why"].as_str()
    };
    // An undo and a second skip name the same one again.
    let mut known = BTreeSet::new();
    let culprits = course.impact.culprits();
    let culprits = culprits.filter(|it| known.insert((&it.id, it.range.start)));
    let named = culprits.map(|it| {
        let why = why(&it.run, it.range.start).map(|why| format!(" ({why})"));
        let (offset, id) = (it.range.start, code(&it.id));
        format!("offset {offset} of {id}{}", why.unwrap_or_default())
    });
    Some(listed(named)).filter(|text| !text.is_empty())
}

fn verdicts(course: &Course) -> Option<String> {
    let names = course.diagnoses.iter().map(|(_, it)| name_of(it.verdict));
    let mut verdicts: Vec<_> = names.map(code).collect();
    verdicts.dedup();
    (!verdicts.is_empty()).then(|| verdicts.join(", then "))
}

fn began(outage: &Outage) -> Option<String> {
    Some(match outage.began? {
        (at, true) => format!("at or before {}", utc(at)),
        (at, false) => format!("about {}, by inference", utc(at)),
    })
}

fn detected(course: &Course, incident: Option<&Incident>) -> Option<String> {
    let (at, alert) = course.detected(incident)?;
    let by = alert.map_or("a triage".into(), |it| match &it.name {
        Some(name) => format!("the alert {}", code(name)),
        None => "an alert".into(),
    });
    Some(format!("{} by {by}{}", utc(at), after(course.began(), at)))
}

fn fixed(course: &Course, outage: &Outage) -> String {
    match (course.fixed(outage), outage.recovered) {
        (None, _) => "not by a change that lagbook made".into(),
        (Some(at), Some(_)) => format!("{}{}", utc(at), after(outage.began, at)),
        (Some(at), None) => format!("unknown; the last change was at {}", utc(at)),
    }
}

fn recovered(outage: &Outage) -> Option<String> {
    let at = outage.recovered?;
    Some(format!("by {}{}", utc(at), after(outage.began, at)))
}

fn after(began: Option<(Timestamp, bool)>, at: Timestamp) -> String {
    let began = began.filter(|&(began, _)| began <= at);
    began.map_or_else(String::new, |(began, is_bound)| {
        let least = if is_bound { "at least " } else { "" };
        format!(", {least}{} after it began", roughly(between(began, at)))
    })
}

impl Course<'_> {
    /// For a time from the evidence.
    fn utc(&self, at: Timestamp) -> String {
        utc(at.checked_add_signed(self.ahead).unwrap_or(at))
    }
}
