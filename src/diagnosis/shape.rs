//! Where the lag sits, and which way it goes.

use super::facts::{Facts, Status, by_owner, flow};
use super::phrases::total_lag;
use crate::model::finding::{FindingKind, Shape, Trend};

/// Partitions or a member "hold the lag" when they have this share of it.
const MOST: f64 = 0.8;

pub fn shape(facts: &Facts, verdict: FindingKind) -> Shape {
    let known = facts.matching(|part| part.status != Status::Abandoned && part.row.lag().is_some());
    if verdict == FindingKind::Healthy
        || known
            .iter()
            .all(|part| part.unread == 0.0 || part.status == Status::KeepingUp)
    {
        return Shape::None;
    }
    // The sawtooth of partitions that keep up is no part of the trouble's shape.
    let troubled = facts.matching(|part| part.is_troubled());
    let lagging = if troubled.is_empty() {
        &known
    } else {
        &troubled
    };
    let most = total_lag(lagging) as f64 * MOST;
    let mut sum = 0.0;
    let holders = lagging.iter().take_while(|part| {
        let needed = sum < most;
        sum += part.lag() as f64;
        needed
    });
    let holders = holders.count();
    let owners = by_owner(lagging.iter().copied());
    let holder = owners
        .iter()
        .find(|(_, parts)| total_lag(parts) as f64 >= most)
        .map(|(&owner, _)| owner);
    let everyone = by_owner(known.iter().copied());
    let owns_only_laggards =
        |owner| everyone[&owner].len() > 1 && holders * 2 > everyone[&owner].len();
    match holder {
        Some(None) if facts.latest.members.is_some() && !facts.commits_without_members() => {
            Shape::Unowned
        }
        Some(Some(_)) if verdict == FindingKind::SlowMember => Shape::OneMember,
        Some(owner @ Some(_)) if everyone.len() > 1 && owns_only_laggards(owner) => {
            Shape::OneMember
        }
        _ if known.len() > 1 && holders * 2 <= known.len() => Shape::Skewed,
        _ => Shape::Uniform,
    }
}

pub fn trend(facts: &Facts, verdict: FindingKind) -> Trend {
    if facts.latest.pasted {
        return between_pastes(facts);
    }
    if facts.seen == 0.0 || facts.latest.total_lag().is_none() {
        return Trend::Unknown;
    }
    let open = facts.matching(|part| part.is_troubled() || part.status == Status::Unclear);
    match verdict {
        FindingKind::Healthy => Trend::Flat,
        _ if open.is_empty()
            && facts
                .parts
                .iter()
                .any(|part| part.row.lag().is_none() || part.row.is_beyond_end()) =>
        {
            Trend::Unknown
        }
        _ => flow(&open).trend(),
    }
}

/// Pastes cannot show single commits, so their totals are compared, over the partitions that both
/// know.
fn between_pastes(facts: &Facts) -> Trend {
    let [(_, first), .., _] = facts.samples[..] else {
        return Trend::Unknown;
    };
    let pairs = facts
        .parts
        .iter()
        .filter_map(|part| first.partition(&part.row.id)?.lag().zip(part.row.lag()));
    let totals = pairs
        .map(|(then, now)| (then as f64, now as f64))
        .reduce(|a, b| (a.0 + b.0, a.1 + b.1));
    match totals {
        None => Trend::Unknown,
        Some((then, now)) if (now - then).abs() <= then * facts.thresholds.trend_share / 5.0 => {
            Trend::Flat
        }
        Some((then, now)) if now > then => Trend::Growing,
        Some(_) => Trend::Shrinking,
    }
}
