//! Single lines: the mess round them, and the ones that are not part of a table.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use crate::model::group::GroupState;
use crate::model::pattern::pattern;
use crate::model::words::code;

const LONGEST_QUOTED: usize = 300;

/// Colours, a ticket's markup, a mail's quoting and a log's timestamp.
static MESS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\x1b\[[0-9;?]*[A-Za-z]|```|\{(?:code|noformat|quote)[^}]*\}|</?(?:pre|code|p|div|br)(?: [^>]*|/)?>",
        r"|^ *(?:> ?)+|^ *[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.]+(?:Z|[+-][0-9:]+) "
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
        r#"Consumer group ['`‘"](.*)['`’"] (has no active members|is rebalancing|does not exist(?: or is rebalancing)?)"#,
    )
});
static NOT_FOUND: LazyLock<Regex> = LazyLock::new(|| pattern(r"GroupIdNotFoundException: Group (.+) not found"));
static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:Error\b|error: |Exception in thread|Exiting due to|unable to |failed to |\[[0-9: ,-]+\] ERROR )|: command not found",
    )
});
static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"kafka-consumer-groups.* --|ConsumerOffsetChecker.* --|offset-checker.* --|\b(?:rpk|kcl|kafkactl)\b.* describe ",
    )
});
static COMMAND_GROUP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?:--group[ =]+|group describe +|describe (?:consumer-group|cg) +)(?:"([^"$]+)"|'([^']+)'|([^-\s"'$][^\s"'`;|]*))"#,
    )
});
/// The lines above the table of rpk and kcl.
static SUMMARY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(GROUP|STATE|MEMBERS|TOTAL-LAG|TOTAL LAG|ERROR)\s+(\S.*)$"));
static GLUED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"[0-9-] .*? ((?:\[[^\]]+\]|\S*)[$#](?: |$)|SLF4J|Error: Consumer|Warning: Consumer|Consumer group ')")
});
static ELLIPSIS: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)^[\[(<| ]*(?:\.\.\.|…|snip|truncated)"));

pub(super) fn cleaned(line: &str) -> Cow<'_, str> {
    let mut line = MESS.replace_all(line, "");
    for (escaped, plain) in ESCAPES {
        if line.contains(escaped) {
            line = line.replace(escaped, plain).into();
        }
    }
    line
}

/// Kafka 3.x ends its table without a newline, so that a prompt or the next message lands on the last row.
pub(super) fn unglued(line: &str) -> [&str; 2] {
    let glued = GLUED.captures(line).and_then(|found| found.get(1));
    line.split_at(glued.map_or(line.len(), |glued| glued.start())).into()
}

pub(super) enum Remark {
    Notice {
        group: String,
        state: GroupState,
    },
    Problem(String),
    /// The tool being run, and the group if one is plainly named.
    Command(Option<String>),
    Group(String),
    State(GroupState),
    Members(usize),
    TotalLag(i64),
    /// An `ERROR` line among the four above.
    GroupError(String),
    Ellipsis,
}

pub(super) fn remark(line: &str) -> Option<Remark> {
    let line = line.trim();
    if let Some(notice) = NOTICE.captures(line) {
        let group = notice[1].to_owned();
        return Some(match &notice[2] {
            "has no active members" => Remark::Notice { group, state: GroupState::Empty },
            "is rebalancing" => Remark::Notice { group, state: GroupState::PreparingRebalance },
            absence => Remark::Problem(absent(&group, absence)),
        });
    }
    if let Some(missing) = NOT_FOUND.captures(line) {
        return Some(Remark::Problem(absent(&missing[1], "does not exist")));
    }
    if FAILURE.is_match(line) {
        return Some(Remark::Problem(format!("The paste says that a command failed: {}.", quoted(line))));
    }
    // A long command goes on over several lines.
    if COMMAND.is_match(line) || line.starts_with("--group") {
        let groups: Vec<_> =
            COMMAND_GROUP.captures_iter(line).filter_map(|name| name.iter().flatten().nth(1)).collect();
        return Some(Remark::Command(if let [only] = groups[..] { Some(only.as_str().into()) } else { None }));
    }
    let Some(summary) = SUMMARY.captures(line) else { return ELLIPSIS.is_match(line).then_some(Remark::Ellipsis) };
    match (&summary[1], &summary[2]) {
        ("GROUP", group) if !group.starts_with("TOPIC") => Some(Remark::Group(group.into())),
        ("STATE", name) => state(name).map(Remark::State),
        ("MEMBERS", count) => count.parse().ok().map(Remark::Members),
        ("ERROR", error) => Some(Remark::GroupError(quoted(error))),
        (_, lag) => lag.parse().ok().map(Remark::TotalLag),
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
        "unknown" => GroupState::Unknown,
        _ => return None,
    })
}

pub(super) fn quoted(text: &str) -> String {
    match text.char_indices().nth(LONGEST_QUOTED) {
        Some((end, _)) => code(format!("{}…", &text[..end])),
        None => code(text),
    }
}
