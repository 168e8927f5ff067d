//! The parts of sentences that several rules use.

use std::time::Duration;

use super::facts::{Facts, Flow, PartitionFacts, by_owner};
use crate::model::group::Member;
use crate::model::time::{roughly, spell_duration};
use crate::model::words::{code, command_line, counted, flag, listed, number, rate, run_command};

pub const NO_RESET_TO_LATEST: &str =
    "Do not reset to latest: that drops every unread record and leaves the cause.";
pub const NO_NEW_PARTITIONS: &str =
    "Do not add partitions now: the backlog stays where it is, keys move, and it cannot be undone.";
pub const NO_LONGER_POLL_INTERVAL: &str = "Do not just raise `max.poll.interval.ms`: a hung \
                                           consumer then holds its partitions for longer.";

pub fn span(seconds: f64) -> String {
    roughly(Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX))
}

/// For a forecast, whose seconds would be false precision.
pub fn about(seconds: f64) -> String {
    span(if seconds >= 300.0 {
        (seconds / 60.0).round() * 60.0
    } else {
        seconds
    })
}

pub fn total_lag(parts: &[&PartitionFacts]) -> i64 {
    parts
        .iter()
        .map(|part| part.lag())
        .fold(0, i64::saturating_add)
}

pub fn records(parts: &[&PartitionFacts]) -> String {
    counted(total_lag(parts), "record")
}

/// "`orders:3`", "`orders:3` and `orders:1`", or "`orders:3` and 4 other partitions".
pub fn names(parts: &[&PartitionFacts]) -> String {
    match parts {
        [] => "no partition".into(),
        [only] => code(&only.row.id),
        [first, second] => format!("{} and {}", code(&first.row.id), code(&second.row.id)),
        [first, rest @ ..] => format!(
            "{} and {} other partitions",
            code(&first.row.id),
            number(rest.len())
        ),
    }
}

/// The form of a word that agrees with the number of items.
pub fn agree<'w, T>(items: &[T], one: &'w str, many: &'w str) -> &'w str {
    if items.len() == 1 { one } else { many }
}

/// "`billing-2` on `10.0.0.7`".
pub fn member(member: &Member) -> String {
    let name = code(if member.client_id.is_empty() {
        &member.id
    } else {
        &member.client_id
    });
    match member.host.trim_start_matches('/') {
        "" => name,
        host => format!("{name} on {}", code(host)),
    }
}

pub fn owner(part: &PartitionFacts) -> Option<String> {
    part.owner
        .map(member)
        .or_else(|| part.row.member.as_ref().map(code))
}

pub fn owners(parts: &[&PartitionFacts]) -> Option<String> {
    let named: Vec<_> = by_owner(parts.iter().copied())
        .values()
        .filter_map(|owned| owner(owned[0]))
        .collect();
    match &named[..] {
        [] => None,
        [_] | [_, _] => Some(named.join(" and ")),
        all => Some(counted(all.len(), "member")),
    }
}

/// The partitions' names, followed by their owners in brackets.
pub fn owned(parts: &[&PartitionFacts]) -> String {
    match owners(parts) {
        Some(owners) => format!("{} (owned by {owners})", names(parts)),
        None => names(parts),
    }
}

/// "for 3 min", "for at least 20 s" or "between the pastes".
pub fn stood(facts: &Facts, parts: &[&PartitionFacts]) -> String {
    match facts.stopped(parts) {
        _ if !facts.timed => "between the pastes".into(),
        Some(began) if !began.is_bound => format!("for {}", span(-began.at)),
        began => format!(
            "for at least {}",
            span(began.map_or(facts.watched, |began| -began.at))
        ),
    }
}

/// "120/s in and 80/s out", or the counts themselves when there are no times.
pub fn in_and_out(facts: &Facts, flow: &Flow) -> String {
    format!(
        "{} in and {} out",
        pace(facts, flow.rate_in),
        pace(facts, flow.rate_out)
    )
}

pub fn pace(facts: &Facts, per_second: f64) -> String {
    if facts.timed {
        rate(per_second)
    } else {
        counted((per_second * facts.watched).round() as i64, "record")
    }
}

pub fn offset(part: &PartitionFacts) -> String {
    part.row
        .committed
        .offset()
        .map_or_else(|| "unknown".into(), |offset| offset.to_string())
}

/// The command that shows the records from the partition's commit on.
pub fn read_command(part: &PartitionFacts) -> String {
    let id = &part.row.id;
    let (partition, offset) = (id.partition.to_string(), offset(part).to_string());
    let inputs = [
        ("topic", id.topic.as_str()),
        ("partition", &partition),
        ("offset", &offset),
    ];
    run_command("read-records", &inputs)
}

/// `lagbook VERB --group G` with more flags. The report adds those of the connection.
pub fn group_command(facts: &Facts, verb: &str, flags: &[&str]) -> String {
    let mut argv = vec!["lagbook".to_owned(), verb.to_owned()];
    argv.extend(flag("--group", &facts.evidence.group));
    argv.extend(flags.iter().map(|&flag| flag.to_owned()));
    code(command_line(&argv))
}

pub fn set_aside(facts: &Facts) -> String {
    let fix = group_command(facts, "fix", &[]);
    format!("If one record is at fault, {fix} finds it and sets it aside.")
}

pub fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

pub fn window_flag(seconds: u64) -> String {
    code(format!(
        "--window {}",
        spell_duration(Duration::from_secs(seconds))
    ))
}

/// "03:12:40 UTC".
pub fn clock(facts: &Facts, at: f64) -> String {
    match facts.time(at).filter(|_| !facts.latest.pasted) {
        Some(time) => time.format("%H:%M:%S UTC").to_string(),
        None => "an unknown time".into(),
    }
}

/// "Broker 2 is", or "Brokers 2 and 3 are".
pub fn brokers_are(ids: &[i32]) -> String {
    let subject = agree(ids, "Broker", "Brokers");
    let verb = agree(ids, "is", "are");
    format!(
        "{subject} {} {verb}",
        listed(ids.iter().map(i32::to_string))
    )
}
