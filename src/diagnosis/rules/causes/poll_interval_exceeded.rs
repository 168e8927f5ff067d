//! Members are evicted after `max.poll.interval.ms`, and read the same batch again.

use super::{Symptoms, troubled};
use crate::diagnosis::facts::{Commit, Facts, PartitionFacts, Status, Stay};
use crate::diagnosis::phrases::{NO_RESET_TO_LATEST, records, span};
use crate::diagnosis::rules::{Found, Weight};
use crate::model::evidence::Change;
use crate::model::finding::FindingKind;
use crate::model::group::GroupKind;
use crate::model::words::counted;

/// A member leaves within this long of its limit.
const PROMPT: f64 = 3.5;
/// The brokers' default, between two heartbeats of a KIP-848 member.
const HEARTBEAT: f64 = 5.0;
/// A KIP-848 member's limit can run from the commit before its last.
const COMMITS_BACK: usize = 3;

const ADVICE: &str = "Lower `max.poll.records` until a batch fits in the limit, and find what makes \
                      each record slow. Expect duplicates downstream.";

fn avoid() -> String {
    format!("Do not add consumers or skip records for this. {NO_RESET_TO_LATEST}")
}

pub struct Eviction {
    pub at: f64,
    pub limit: f64,
}

/// Those since the group last kept up, the oldest first. None if members have since left in other
/// ways, unless that stopped the group.
pub fn evictions(facts: &Facts) -> Vec<Eviction> {
    let stays = facts.members.stays.iter().filter(|it| it.left.is_some());
    if stays.clone().next().is_none() {
        return Vec::new();
    }
    let waiting = facts.matching(|part| part.unread > 0.0);
    let mut evictions: Vec<_> = stays
        .clone()
        .filter_map(|it| eviction(facts, it, &waiting))
        .collect();
    evictions.sort_by(|a, b| a.at.total_cmp(&b.at));
    let (Some(first), Some(last)) = (evictions.first(), evictions.last()) else {
        return evictions;
    };
    let others = stays.filter(|it| it.left >= Some(first.at)).count() - evictions.len();
    let has_worked_since = |part: &&PartitionFacts| {
        part.trace.moves().filter(|it| it.at > last.at).count() > COMMITS_BACK * 2
    };
    let is_over = -last.at > last.limit * 3.0 && waiting.iter().all(has_worked_since);
    if others > evictions.len() || is_over {
        evictions.clear();
    }
    evictions
}

/// The member left just as its limit ran out, counted from its joining or from a commit after which
/// a partition with a backlog stood still.
fn eviction(facts: &Facts, stay: &Stay, waiting: &[&PartitionFacts]) -> Option<Eviction> {
    let (at, limit) = (
        stay.left?,
        f64::from(stay.member.rebalance_timeout_ms?) / 1000.0,
    );
    // A classic group logs a departure only once the others have finished their own polls.
    let is_logged_late = stay.member.session_timeout_ms.is_some();
    let had_company = facts.members.stays.iter().any(|other| {
        other.member.id != stay.member.id
            && other.joined < at
            && other.left.is_none_or(|it| it >= at)
    });
    let for_others = if had_company { limit } else { 0.0 };
    // A KIP-848 member gets its partitions at a heartbeat, and only once their owner lets go.
    let (after_joining, after_commit) = match is_logged_late {
        true => (for_others, for_others),
        false => (for_others + HEARTBEAT, 0.0),
    };
    let fits =
        |since: f64, late: f64| (limit - 1.0..=limit + PROMPT + late).contains(&(at - since));
    let stood = |part: &&PartitionFacts| {
        let mut commits = part
            .trace
            .moves()
            .rev()
            .map(|it| it.at)
            .filter(|&it| it <= at);
        let mut own = commits.clone().take_while(|&it| it > stay.joined);
        let was_due = (part.trace.committed_at(at))
            .is_some_and(|offset| part.trace.age_at(at, offset + 1.0) >= limit / 3.0);
        let from_joining = own.clone().count() < COMMITS_BACK && fits(stay.joined, after_joining);
        let from_commit = match is_logged_late {
            true => commits
                .next()
                .is_some_and(|it| it > stay.joined && fits(it, after_commit)),
            false => own
                .by_ref()
                .take(COMMITS_BACK)
                .any(|it| fits(it, after_commit)),
        };
        was_due && (from_joining || from_commit)
    };
    waiting.iter().any(stood).then_some(Eviction { at, limit })
}

pub fn find(facts: &Facts, symptoms: &Symptoms) -> Option<Found> {
    let evictions = evictions(facts);
    let Some(last) = evictions.last() else {
        return suspected(facts);
    };
    if symptoms.is_healthy() || symptoms.verdict() == FindingKind::CatchingUp {
        return None;
    }
    let mut waiting = troubled(facts);
    if waiting.is_empty() {
        waiting = facts.matching(|part| part.unread > 0.0);
    }
    let summary = format!(
        "A batch takes longer than `max.poll.interval.ms`, so members are evicted and read it \
         again, and {} wait.",
        records(&waiting)
    );
    let evidence = format!(
        "The history shows {} just as the limit of {} ran out. The latest was {} ago.",
        counted(evictions.len(), "departure"),
        span(last.limit),
        span(-last.at)
    );
    let found = Found::new(
        FindingKind::PollIntervalExceeded,
        &waiting,
        summary,
        evidence,
        ADVICE,
    )
    .avoid(avoid())
    .or_if(
        evictions.len() == 1,
        FindingKind::StalledGroup,
        "A thread dump shows whether the member still works on its batch, or hangs.",
    )
    .began(facts.fell_behind(&waiting));
    Some(found.weight(Weight::Cause))
}

/// Scrapes show no timeouts. But a consumer that crashes keeps up until it does, and one that is
/// evicted first falls behind.
fn suspected(facts: &Facts) -> Option<Found> {
    if facts.blur() == 0.0 || facts.latest.kind == GroupKind::Simple {
        return None;
    }
    let waiting = Some(troubled(facts)).filter(|it| !it.is_empty())?;
    let began = facts.fell_behind(&waiting)?;
    let departures: Vec<_> = (facts.members.changes.iter())
        .filter(|&&(at, change)| change == Change::Left && at > began.at - facts.blur())
        .map(|&(at, _)| at)
        .collect();
    let was_behind = |part: &PartitionFacts, until: f64, commits: usize| {
        let latest = part.trace.moves().rev().filter(|it| it.seen < until);
        let is_late = |it: &&Commit| part.trace.age_at(it.at, it.offset + 1.0) > facts.blur() / 3.0;
        latest.take(commits).filter(is_late).count() == commits
    };
    // Where members are seen and none left, one commit that a scrape showed late is too little.
    let commits = if facts.is_uncounted() { 1 } else { 2 };
    let was_slow = match departures.first() {
        Some(&first) => waiting.iter().any(|part| was_behind(part, first, 1)),
        None => {
            !facts
                .with(Status::KeepingUp)
                .iter()
                .any(|it| it.unmoved_for() < facts.grace())
                && waiting.iter().all(|it| was_behind(it, f64::INFINITY, 1))
                && waiting
                    .iter()
                    .any(|it| was_behind(it, f64::INFINITY, commits))
        }
    };
    // A KIP-848 member joins again under the same id.
    let may_rejoin_unseen = facts.is_uncounted() || facts.latest.kind == GroupKind::Consumer;
    let come_and_go = facts.is_deserted || !facts.members.cycles.is_empty() || may_rejoin_unseen;
    let all_stand = (waiting.iter()).all(|it| it.status == Status::Standing && !it.is_passed_over);
    if !was_slow || !(come_and_go && all_stand || departures.len() > 1) {
        return None;
    }
    let summary = format!(
        "The consumers fell behind and then stopped, as when a batch outlasts `max.poll.interval.ms`, \
         and {} wait.",
        records(&waiting)
    );
    let evidence = "They were already behind while they still committed.";
    let found = Found::new(
        FindingKind::PollIntervalExceeded,
        &waiting,
        summary,
        evidence.into(),
        ADVICE,
    )
    .avoid(avoid())
    .or(
        match facts.latest.has_no_members() {
            true => FindingKind::NoConsumers,
            false => FindingKind::StalledGroup,
        },
        "An evicted consumer logs that its poll timeout has expired.",
    )
    .began(Some(began));
    Some(found.weight(Weight::Cause))
}
