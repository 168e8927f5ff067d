//! What an approver should know before saying yes.

use std::time::Duration;

use super::target::HELD;
use crate::model::action::Action;
use crate::model::connector::GROUP_PREFIX;
use crate::model::evidence::{Evidence, PartitionHistory, Sample};
use crate::model::group::Member;
use crate::model::plan::{Move, Plan, amount};
use crate::model::time::{between, roughly};
use crate::model::words::{code, counted, listed, rate};

pub fn of_totals(plan: &Plan, is_undo: bool) -> Vec<String> {
    let mut warnings = Vec::new();
    if let Some(skipped @ 1..) = plan.skipped() {
        let amount = amount(skipped, plan.moves_with_sinks());
        warnings.push(match is_undo {
            true => format!(
                "This skips {amount}, which the group had already passed before the run that is \
                 undone."
            ),
            false
                if plan
                    .all_actions()
                    .any(|it| matches!(it, Action::Produce(_))) =>
            {
                format!(
                    "This skips {amount}. Only a redrive gives skipped records to the consumers."
                )
            }
            false => format!("This skips {amount}, which the consumers will never process."),
        });
    }
    if let Some(replayed @ 1..) = plan.replayed() {
        let amount = amount(replayed, plan.moves_with_sinks());
        warnings.push(format!(
            "This replays {amount}. Side effects (writes, payments, messages) will repeat."
        ));
    }
    warnings
}

pub fn live_group(group: &str, members: &[Member]) -> Option<String> {
    (!members.is_empty()).then(|| {
        let (group, count) = (code(group), counted(members.len(), "member"));
        format!(
            "{group} has {count}. The consumers must stop first, and the plan must then be made \
             again."
        )
    })
}

/// Connect names a sink's group after the connector.
pub fn sink_connector(group: &str) -> Option<String> {
    let connector = group
        .strip_prefix(GROUP_PREFIX)
        .filter(|it| !it.is_empty())?;
    Some(format!(
        "{} looks like the group of the sink connector {}. A sink connector may keep its own \
         offsets, in the system that it writes to, and then ignores this reset. The runbook \
         `reset-connector-offsets` asks the connector too.",
        code(group),
        code(connector)
    ))
}

pub fn forward_in_a_rewind(moves: &[Move]) -> Option<String> {
    let forward = || {
        moves
            .iter()
            .filter(|row| row.skipped().is_some_and(|skipped| skipped > 0))
    };
    forward().next()?;
    let names = listed(forward().map(|row| code(&row.id)));
    Some(format!(
        "This rewind moves {names} FORWARD: the group had not got that far, so unread records are \
         skipped."
    ))
}

pub fn held_back(moves: &[Move]) -> Option<String> {
    let held: Vec<_> = moves
        .iter()
        .filter(|row| row.note.as_deref() == Some(HELD))
        .map(|row| code(&row.id))
        .collect();
    (!held.is_empty()).then(|| {
        format!(
            "Left where the group is: {}. The target lies ahead of that, past unread records; \
             `--allow-loss` skips them.",
            listed(held)
        )
    })
}

/// A hint from the history; the gate makes sure.
pub fn memberless_commits(group: &str, evidence: &Evidence) -> Option<String> {
    let history = evidence
        .history
        .as_ref()
        .filter(|_| evidence.latest().is_some_and(Sample::has_no_members))?;
    let quiet = history.changes.last().map_or(i64::MAX, |change| {
        (history.until - change.at).num_milliseconds()
    });
    let is_ticking =
        |partition: &PartitionHistory| match (&partition.moves[..], partition.commit_interval_ms) {
            // A reset and its undo also end in a rise, so it takes two.
            ([.., first, second, last], Some(interval)) => {
                first.0 < quiet && first.1 < second.1 && second.1 < last.1 && last.0 <= interval * 2
            }
            _ => false,
        };
    history.partitions.iter().any(is_ticking).then(|| {
        let group = code(group);
        format!(
            "Commits of {group} are advancing with no members. If a job makes them, the change is \
             refused until it stops."
        )
    })
}

pub fn first_commits(moves: &[Move]) -> Option<String> {
    let first = || {
        moves
            .iter()
            .filter(|row| row.from.is_none() && row.to.is_some())
    };
    first().next()?;
    let passed = counted(
        first().map(Move::most_skipped).fold(0, i64::saturating_add),
        "older record",
    );
    let names = listed(first().map(|row| code(&row.id)));
    Some(format!(
        "There was no commit on {names}, so the totals leave that out. The group will start there \
         after {passed}."
    ))
}

/// A group that never had less than this much work waiting read as fast as it could.
const BACKLOG_SECONDS: f64 = 10.0;

/// Records a second.
#[derive(Clone, Copy)]
pub struct Pace {
    rate: f64,
    /// It had a backlog then. Otherwise it only matched its input, and may be far faster.
    is_its_limit: bool,
}

/// The most that the group kept up for a quarter of the time seen. Over a shorter stretch, one
/// commit could pass for a burst of speed.
pub fn best_pace(evidence: &Evidence) -> Option<Pace> {
    // With no member in sight, the commits may be resets.
    let had_members = evidence
        .history
        .as_ref()
        .is_some_and(|history| !history.changes.is_empty());
    if !had_members && evidence.samples.iter().all(Sample::has_no_members) {
        return None;
    }
    let moments: Vec<_> = evidence
        .series()
        .into_iter()
        .filter_map(|moment| Some((moment.at?, moment.rate_out?, moment.lag?)))
        .collect();
    let stretch = between(moments.first()?.0, moments.last()?.0) / 4;
    let pace_from = |first: usize| {
        let (mut records, mut time, mut least_lag) = (0.0, Duration::ZERO, i64::MAX);
        moments[first..].windows(2).find_map(|pair| {
            let step = between(pair[0].0, pair[1].0);
            (records, time) = (records + pair[1].1 * step.as_secs_f64(), time + step);
            least_lag = least_lag.min(pair[1].2);
            let rate = records / time.as_secs_f64();
            let is_its_limit = least_lag as f64 > rate * BACKLOG_SECONDS;
            (time > stretch).then_some(Pace { rate, is_its_limit })
        })
    };
    (0..moments.len())
        .filter_map(pace_from)
        .max_by(|a, b| a.rate.total_cmp(&b.rate))
        .filter(|pace| pace.rate > 0.0)
}

pub fn replay_time(moves: &[Move], pace: Option<Pace>) -> Option<String> {
    let replays = || {
        moves
            .iter()
            .filter(|row| row.replayed().is_some_and(|replayed| replayed > 0))
    };
    let records = replays()
        .filter_map(Move::replayed)
        .reduce(i64::saturating_add)?;
    if let Some((pace, time)) = pace.and_then(|pace| {
        Some((
            pace,
            Duration::try_from_secs_f64(records as f64 / pace.rate).ok()?,
        ))
    }) {
        let (time, rate) = (roughly(time), rate(pace.rate));
        return Some(match pace.is_its_limit {
            true => format!(
                "The replay should take about {time} at the best pace seen of the group, {rate}."
            ),
            false => format!(
                "How long the replay takes is unknown: the group was not seen at its limit. It has \
                 read {rate}, and may read far faster. At that pace it takes {time}."
            ),
        });
    }
    let spans = || replays().filter_map(|row| row.span);
    Some(
        match spans()
            .map(|span| span.0)
            .min()
            .zip(spans().map(|span| span.1).max())
        {
            Some((first, last)) => format!(
                "The group's pace was not seen. If it kept up with these records when they were \
                 written, the replay takes {} at most.",
                roughly(between(first, last).max(Duration::from_secs(1)))
            ),
            None => "How long the replay takes is unknown: the group's pace was not seen.".into(),
        },
    )
}
