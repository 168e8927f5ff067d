//! Single lines: the mess round them, and the ones that are not part of a table.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::column::Column;
use super::command::{self, Command};
use super::header::Header;
use super::{members, times};
use crate::host::text;
use crate::model::group::GroupState;
use crate::model::partition::TopicPartition;
use crate::model::pattern::pattern;
use crate::model::words::code;

const MAX_QUOTED_LENGTH: usize = 300;

/// Colours, a ticket's markup and a mail's quoting.
static MESS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\x1b\[[0-9;?]*[A-Za-z]|```|\{(?:code|noformat|quote)[^}]*\}|</?(?:pre|code|p|div|br)(?: [^>]*|/)?>",
        r"|^ *(?:> ?)+"
    ))
});
const ESCAPES: [(&str, &str); 9] = [
    ("&nbsp;", " "),
    ("&#39;", "'"),
    ("\\_", "_"),
    ("\\-", "-"),
    ("│", "|"),
    ("┃", "|"),
    ("–", "-"),
    ("—", "-"),
    ("\u{2011}", "-"),
];
static NOTICE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?:Consumer|Share|Streams) group ['`‘"](.*)['`’"] (has no active members|is rebalancing|does not exist(?: or is rebalancing)?)"#,
    )
});
static NOT_FOUND: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"GroupIdNotFoundException: Group (.+) not found"));
static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:Error\b|error: |Exception in thread|Exiting due to|unable to |failed to |\[[0-9: ,-]+\] ERROR )|: command not found",
    )
});
/// The lines above the table of rpk and kcl.
static SUMMARY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(GROUP|STATE|MEMBERS|TOTAL-LAG|TOTAL LAG|ERROR)\s+(\S.*)$"));
/// The same of kaf and ksqlDB, or a title that somebody typed.
static LABELLED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?i)^"?(group id|(?:consumer )?group|state|(?:kafka )?topic|host)\s*:[\s,;"]*([^\s,;"].*?)[\s,;"]*$"#,
    )
});
/// kaf's headings, its sums below a topic, and the partitions of a member.
static HEADING: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(\S.*):$"));
static SUBTOTAL: LazyLock<Regex> = LazyLock::new(|| pattern(r"^Total\s+-?[0-9]+\s+(-?[0-9]+)$"));
static ASSIGNED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^([A-Za-z0-9._-]+)\s+\[([0-9 ]*)\]$"));
static GLUED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"[0-9-] .*? ((?:\[[^\]]+\]|\S*)[$#](?: |$)|SLF4J|Error: Consumer|Warning: Consumer|Consumer group ')",
    )
});
static ELLIPSIS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^[\[(<| ]*(?:\.\.\.|…|snip|truncated)"));

/// The lines of a paste, whatever ends them.
pub(super) fn cleaned(text: &str) -> Vec<Cow<'_, str>> {
    let mut has_times = false;
    let lines = text
        .split_terminator('\n')
        .flat_map(|line| line.trim_end_matches('\r').split('\r'));
    let lines = lines.map(plain).map(|line| {
        let stamp = times::stamp(&line);
        let header = Header::parse(&line[stamp..]);
        // Below a column of times, a time is no log's prefix.
        has_times = header.as_ref().map_or(has_times, |header| {
            stamp == 0 && header.columns[0] == Column::Time
        });
        match line {
            line if has_times || stamp == 0 => line,
            Cow::Borrowed(line) => line[stamp..].into(),
            Cow::Owned(line) => line[stamp..].to_owned().into(),
        }
    });
    lines.collect()
}

fn plain(line: &str) -> Cow<'_, str> {
    let mut line = match line.is_ascii() {
        true => MESS.replace_all(line, ""),
        false => MESS
            .replace_all(&text::with_plain_spaces(line), "")
            .into_owned()
            .into(),
    };
    for (escaped, plain) in ESCAPES {
        if line.contains(escaped) {
            line = line.replace(escaped, plain).into();
        }
    }
    line
}

/// Kafka 3.x ends its table without a newline, so that a prompt or the next message lands on the
/// last row.
pub(super) fn unglued(line: &str) -> [&str; 2] {
    let glued = GLUED
        .is_match(line)
        .then(|| GLUED.captures(line))
        .flatten()
        .and_then(|found| found.get(1));
    line.split_at(glued.map_or(line.len(), |glued| glued.start()))
        .into()
}

pub(super) enum Remark {
    Notice {
        group: String,
        state: GroupState,
    },
    Problem(String),
    Command(Command),
    Group(String),
    Topic(String),
    /// A line that ends in a colon.
    Heading(String),
    Host(String),
    Assigned(Vec<TopicPartition>),
    NoOffsets,
    /// The lag of the table above.
    Subtotal(i64),
    State(GroupState),
    Members(usize),
    TotalLag(i64),
    /// An `ERROR` line in a summary.
    GroupError(String),
    Ellipsis,
}

pub(super) fn remark(line: &str) -> Option<Remark> {
    let line = line.trim();
    if let Some(notice) = NOTICE.captures(line) {
        let group = notice[1].to_owned();
        return Some(match &notice[2] {
            "has no active members" => Remark::Notice {
                group,
                state: GroupState::Empty,
            },
            "is rebalancing" => Remark::Notice {
                group,
                state: GroupState::PreparingRebalance,
            },
            absence => Remark::Problem(absent(&group, absence)),
        });
    }
    if let Some(missing) = NOT_FOUND.captures(line) {
        return Some(Remark::Problem(absent(&missing[1], "does not exist")));
    }
    if FAILURE.is_match(line) {
        return Some(Remark::Problem(format!(
            "The paste says that a command failed: {}.",
            quoted(line)
        )));
    }
    if let Some(command) = command::parse(line) {
        return Some(Remark::Command(command));
    }
    if let Some(labelled) = LABELLED.captures(line) {
        let (label, value) = (labelled[1].to_lowercase(), &labelled[2]);
        return match label.as_str() {
            "state" => state(value).map(Remark::State),
            "host" => Some(Remark::Host(value.into())),
            "topic" | "kafka topic" => value
                .split_whitespace()
                .next()
                .map(|topic| Remark::Topic(topic.into())),
            // Only a tool's own label can be trusted with more than one word.
            _ => (label == "group id" || !value.contains(' ')).then(|| Remark::Group(value.into())),
        };
    }
    let Some(summary) = SUMMARY.captures(line) else {
        return aside(line);
    };
    match (&summary[1], &summary[2]) {
        ("GROUP", group) if !group.starts_with("TOPIC") => Some(Remark::Group(group.into())),
        ("STATE", name) => state(name).map(Remark::State),
        ("MEMBERS", count) => count.parse().ok().map(Remark::Members),
        ("ERROR", error) => Some(Remark::GroupError(quoted(error))),
        (_, lag) => lag.parse().ok().map(Remark::TotalLag),
    }
}

fn aside(line: &str) -> Option<Remark> {
    if ELLIPSIS.is_match(line) {
        Some(Remark::Ellipsis)
    } else if line.starts_with("<no offsets committed") {
        Some(Remark::NoOffsets)
    } else if let Some(total) = SUBTOTAL.captures(line) {
        total[1].parse().ok().map(Remark::Subtotal)
    } else if let Some(assigned) = ASSIGNED.captures(line) {
        Some(Remark::Assigned(
            members::partitions(&assigned[1], &assigned[2]).collect(),
        ))
    } else {
        HEADING
            .captures(line)
            .map(|heading| Remark::Heading(heading[1].into()))
    }
}

pub(super) fn absent(group: &str, absence: &str) -> String {
    format!("The paste says that the group {} {absence}.", code(group))
}

pub(super) fn state(name: &str) -> Option<GroupState> {
    Some(match name.to_ascii_lowercase().replace('_', "").as_str() {
        "stable" => GroupState::Stable,
        "empty" => GroupState::Empty,
        "dead" => GroupState::Dead,
        "preparingrebalance" | "assigning" => GroupState::PreparingRebalance,
        "completingrebalance" | "awaitingsync" | "reconciling" => GroupState::CompletingRebalance,
        "unknown" | "notready" => GroupState::Unknown,
        _ => return None,
    })
}

pub(super) fn quoted(text: &str) -> String {
    match text.char_indices().nth(MAX_QUOTED_LENGTH) {
        Some((end, _)) => code(format!("{}…", &text[..end])),
        None => code(text),
    }
}
