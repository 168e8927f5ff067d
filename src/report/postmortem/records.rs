//! Exactly which records were skipped, set aside, sent back, replayed and lost.

use super::course::Course;
use super::impact::{Fate, Impact, Offsets};
use crate::model::section::Table;
use crate::model::words::{code, counted, listed, number};
use crate::report::layout::Section;

pub fn section(course: &Course) -> Option<Section> {
    let ranges = &course.impact.ranges;
    let columns = [
        "Fate",
        "Partition",
        "First offset",
        "Last offset",
        "Records",
        "Run",
    ];
    (!ranges.is_empty()).then(|| Section {
        table: Some(Table::new(&columns, ranges.iter().map(row))),
        ..Section::new("records", &format!("Records of {}", code(course.group)))
    })
}

fn row(offsets: &Offsets) -> Vec<String> {
    let fate = match &offsets.fate {
        Fate::Skipped | Fate::SkippedElsewhere => "Skipped".into(),
        Fate::Replayed => "Replayed".into(),
        Fate::Lost => "Lost".into(),
        Fate::SetAside { dlq, is_culprit } => {
            let role = if *is_culprit { "Culprit" } else { "Bystanders" };
            format!("{role} set aside in {}", code(dlq))
        }
        Fate::SentBack { to } => format!("Sent back to {}", code(to)),
    };
    let run = code(&offsets.run);
    let run = match (&offsets.fate, &offsets.undone_by) {
        (Fate::SkippedElsewhere, _) => format!("none of these; seen by {run}"),
        (_, Some(undo)) => format!("{run}, undone by {}", code(undo)),
        (_, None) => run,
    };
    vec![
        fate,
        code(&offsets.id),
        offsets.range.start.to_string(),
        (offsets.range.end - 1).to_string(),
        format!("{}{}", bound(offsets.up_to), number(offsets.count())),
        run,
    ]
}

pub fn totals(impact: &Impact) -> [(&'static str, Option<String>); 4] {
    let unclear = match impact.unclear.is_empty() {
        true => "",
        false => "; some writes are unclear",
    };
    let by_runs = |wanted: fn(&Fate) -> bool| {
        let total = total(impact, wanted).unwrap_or("none by these runs".into());
        Some(total + unclear)
    };
    let skipped = match impact.set_aside().next() {
        Some(_) => "Skipped with no copy",
        None => "Skipped",
    };
    let lost = total(impact, |it| *it == Fate::Lost).unwrap_or("none seen".into());
    [
        ("Set aside", set_aside(impact)),
        (
            skipped,
            by_runs(|it| matches!(it, Fate::Skipped | Fate::SkippedElsewhere)),
        ),
        ("Replayed", by_runs(|it| *it == Fate::Replayed)),
        ("Lost", Some(lost)),
    ]
}

fn set_aside(impact: &Impact) -> Option<String> {
    let all = total(impact, |it| matches!(it, Fate::SetAside { .. }))?;
    let mut topics: Vec<_> = impact.set_aside().map(|(_, dlq)| code(dlq)).collect();
    topics.sort();
    topics.dedup();
    let sent = total(impact, |it| matches!(it, Fate::SentBack { .. }));
    let waiting: i64 = impact
        .set_aside()
        .map(|(it, _)| impact.still_waiting(it))
        .sum();
    Some(format!(
        "{all}, in {}. Sent back since: {}. Neither sent back nor replayed: {}.",
        listed(topics),
        sent.unwrap_or("none".into()),
        counted(waiting, "record")
    ))
}

fn total(impact: &Impact, wanted: fn(&Fate) -> bool) -> Option<String> {
    let ranges = || impact.ranges.iter().filter(|it| wanted(&it.fate));
    let count = ranges().map(Offsets::count).reduce(i64::saturating_add)?;
    let undone = ranges().filter(|it| it.undone_by.is_some());
    let undone = match undone.map(Offsets::count).reduce(i64::saturating_add) {
        None => String::new(),
        Some(undone) if undone == count => " (undone since)".into(),
        Some(undone) => format!(" ({} of them undone since)", number(undone)),
    };
    let up_to = bound(ranges().any(|it| it.up_to));
    Some(format!("{up_to}{}{undone}", counted(count, "record")))
}

fn bound(up_to: bool) -> &'static str {
    if up_to { "up to " } else { "" }
}
