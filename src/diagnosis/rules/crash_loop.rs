//! Members keep joining and leaving while a commit stays frozen.

use super::causes::poll_interval_exceeded::evictions;
use super::{Found, Weight};
use crate::diagnosis::facts::{Cycle, Facts, PartitionFacts, Restarts, Status};
use crate::diagnosis::phrases::{
    NO_RESET_TO_LATEST, agree, names, offset, read_command, records, set_aside, span, stood,
};
use crate::model::evidence::Change;
use crate::model::finding::{Alternative, FindingKind};
use crate::model::words::{code, number};

/// One restart that does not help is a person trying; two are a loop.
const RESTARTS: usize = 2;
/// In samples alone, a partition that moved a moment ago may only have been changing hands since.
const RESTARTS_AFTER_A_MOVE: usize = 4;
const EVICTION_CHECK: &str = "A consumer that is evicted logs that its poll timeout has expired. No record is at fault then.";

/// The partitions that stayed frozen through the restarts, the longest frozen first.
pub fn frozen<'f, 'a>(facts: &'f Facts<'a>) -> Vec<&'f PartitionFacts<'a>> {
    frozen_through(facts, &facts.members.cycles)
}

fn frozen_through<'f, 'a>(facts: &'f Facts<'a>, cycles: &[Cycle]) -> Vec<&'f PartitionFacts<'a>> {
    let latest = |count: usize| cycles.len().checked_sub(count).map(|index| cycles[index]);
    // An evicted member leaves and rejoins too, and no record is at fault.
    let Some(restart) = latest(RESTARTS).filter(|_| evictions(facts).is_empty()) else {
        return Vec::new();
    };
    let members_left = facts
        .members
        .last(Change::Left)
        .is_some_and(|left| left >= restart.began);
    let mut frozen = facts.matching(|part| {
        let stands = part.status == Status::Standing
            && !part.waits_for_transaction(facts.thresholds.marker_lag);
        let restarts = if facts.has_commit_history || !part.has_moved() {
            RESTARTS
        } else {
            RESTARTS_AFTER_A_MOVE
        };
        members_left
            && stands
            && latest(restarts).is_some_and(|restart| part.stood_for() >= -restart.at)
    });
    frozen.sort_by(|a, b| b.stood_for().total_cmp(&a.stood_for()));
    frozen
}

/// The restarts have stopped, but a member may only be reading its other partitions first.
pub fn may_have_paused(facts: &Facts, verdict: FindingKind) -> Option<Alternative> {
    let restart = facts.members.last_run.iter().rev().nth(RESTARTS - 1)?;
    let is_frozen = |part: &&PartitionFacts| part.is_troubled() && part.stood_for() >= -restart.at;
    let is_of_pace = (FindingKind::HotPartition..=FindingKind::CatchingUp).contains(&verdict);
    let part = facts.parts.iter().find(is_frozen).filter(|_| is_of_pace)?;
    Some(Alternative {
        kind: FindingKind::CrashLoop,
        check: format!(
            "{} stood still through the last restarts. Triage again when its turn has come.",
            code(&part.row.id)
        ),
    })
}

pub fn find(facts: &Facts) -> Option<Found> {
    let unseen = || between_scrapes(facts).or_else(|| stuck_before_the_stop(facts));
    seen(facts).or_else(unseen)
}

/// Scrapes miss most restarts, so one sign of them counts while a commit stays frozen.
pub fn between_scrapes(facts: &Facts) -> Option<Found> {
    let standing = facts.matching(|part| {
        part.status == Status::Standing && !part.waits_for_transaction(facts.thresholds.marker_lag)
    });
    let first = *standing
        .iter()
        .max_by(|a, b| a.stood_for().total_cmp(&b.stood_for()))?;
    let restarts = facts.restarts_between_scrapes(first);
    let sign = match restarts.filter(|_| evictions(facts).is_empty())? {
        Restarts::UnseenVisits => "The group is empty, and its other commits still move.",
        Restarts::Counted => "Since it stopped, members have left and joined.",
        Restarts::UnderWay => "The members are changing at this moment.",
        Restarts::Ghost => "A member was added just as it stopped, and the group still rebalances.",
        Restarts::Fits => "Since it stopped, the other members' partitions have paused too.",
    };
    let id = code(&first.row.id);
    let summary = format!("Consumers come and go, and {id} gets no further.");
    let evidence = format!(
        "{id} has stayed at offset {} {}. {sign}",
        offset(first),
        stood(facts, &[first]),
    );
    let found = Found::new(
        FindingKind::CrashLoop,
        &[first],
        summary,
        evidence,
        advice(facts, first),
    );
    let check = "The consumers' restart count shows a loop.";
    let found = found
        .or(FindingKind::StuckPartition, check)
        .or(FindingKind::PollIntervalExceeded, EVICTION_CHECK);
    Some(
        found
            .avoid(NO_RESET_TO_LATEST)
            .began(facts.stopped(&[first])),
    )
}

/// The group is empty, and one partition stood still while the others went on.
fn stuck_before_the_stop(facts: &Facts) -> Option<Found> {
    let standing = facts.with(Status::Standing);
    let first = *standing
        .iter()
        .max_by(|a, b| a.stood_for().total_cmp(&b.stood_for()))?;
    let others_stopped = facts
        .parts
        .iter()
        .map(PartitionFacts::unmoved_for)
        .reduce(f64::min)?;
    let alone_for = first.stood_for() - others_stopped;
    // One that had a backlog at its last commit may only have waited for its turn.
    let last = first.trace.commits.last().filter(|it| it.blur.is_some())?;
    let had_kept_up = first.trace.age_at(last.at, last.offset + 1.0) <= facts.grace();
    if !facts.is_deserted
        || alone_for < facts.stall_limit().min(facts.restart_allowance())
        || !had_kept_up
        || !evictions(facts).is_empty()
    {
        return None;
    }
    let id = code(&first.row.id);
    // Without the members' own history, an empty group may be one between two crashes.
    let (kind, summary) = match facts.has_whole_history() {
        true => (
            FindingKind::StuckPartition,
            format!("The consumers are stopped. Before that, {id} was stuck."),
        ),
        false => (
            FindingKind::CrashLoop,
            format!("The group is empty, and its consumers seem to crash on {id}."),
        ),
    };
    let evidence = format!(
        "It has stayed at offset {} {}, and others went on for {} of that time.",
        offset(first),
        stood(facts, &[first]),
        span(alone_for)
    );
    let found = Found::new(kind, &[first], summary, evidence, advice(facts, first))
        .or_if(
            kind == FindingKind::CrashLoop,
            FindingKind::StuckPartition,
            "The consumers' logs show whether they crashed, or hung and were stopped.",
        )
        .avoid(NO_RESET_TO_LATEST)
        .began(facts.stopped(&[first]));
    Some(found.weight(Weight::Past))
}

fn advice(facts: &Facts, part: &PartitionFacts) -> String {
    format!(
        "Read the consumer's crash log. {} shows the records of {} from offset {}, where the \
         failing batch starts; the culprit may come later. {}",
        read_command(part),
        code(&part.row.id),
        offset(part),
        set_aside(facts),
    )
}

fn seen(facts: &Facts) -> Option<Found> {
    // Stopping the consumers, as advised, ends the loop and leaves its cause.
    let cycles = &facts.members.last_run;
    let is_stopped = facts.members.cycles.is_empty();
    if is_stopped && !facts.is_deserted {
        return None;
    }
    let frozen = frozen_through(facts, cycles);
    let first = *frozen.first()?;
    let summary = match is_stopped {
        true => format!(
            "The consumers are stopped. Before that they kept restarting, and {} got no further.",
            names(&frozen)
        ),
        false => format!(
            "Consumers keep restarting, and {} {} no further.",
            names(&frozen),
            agree(&frozen, "gets", "get")
        ),
    };
    let period = if facts.timed {
        format!(" in {}", span(-cycles[0].began))
    } else {
        String::new()
    };
    let evidence = format!(
        "Members left and rejoined {} times{period}. {} has stayed at offset {} {}; {} wait{}.",
        number(cycles.len()),
        code(&first.row.id),
        offset(first),
        stood(facts, &[first]),
        records(&frozen),
        if frozen.len() > 1 {
            " on these partitions"
        } else {
            ""
        },
    );
    let found = Found::new(
        FindingKind::CrashLoop,
        &frozen,
        summary,
        evidence,
        match frozen.len() {
            1 => advice(facts, first),
            _ => format!(
                "Read the consumer's crash log: one record in any of these partitions stops them \
                 all. {}",
                set_aside(facts)
            ),
        },
    );
    let (caution, weight) = match is_stopped {
        true => (
            "Started as they are, the consumers will crash again.",
            Weight::Past,
        ),
        false => (
            "Do not take an empty group for a stopped one.",
            Weight::Plain,
        ),
    };
    let found = found
        .avoid(format!("{NO_RESET_TO_LATEST} {caution}"))
        .or_if(
            !facts.has_whole_history() || stay_long(facts, cycles),
            FindingKind::PollIntervalExceeded,
            EVICTION_CHECK,
        );
    Some(found.began(facts.stopped(&[first])).weight(weight))
}

/// Whether a member has lasted until its `max.poll.interval.ms` in this run, as few that crash do.
fn stay_long(facts: &Facts, cycles: &[Cycle]) -> bool {
    let mut stays = facts.members.stays.iter();
    stays.any(|stay| {
        let limit = stay
            .member
            .rebalance_timeout_ms
            .map(|ms| f64::from(ms) / 1000.0);
        let times = stay
            .left
            .zip(limit)
            .filter(|_| stay.joined > cycles[0].began);
        times.is_some_and(|(left, limit)| left - stay.joined >= limit)
    })
}
