//! Findings that are worth knowing and are never the verdict.

use super::{Found, Rule, Weight};
use crate::diagnosis::facts::{Facts, PartitionFacts, Status, is_rebalancing};
use crate::diagnosis::phrases::{agree, brokers_are, member, names, records, span};
use crate::model::finding::FindingKind;
use crate::model::words::{code, counted, listed, number, rate};

pub const RULES: [Rule; 6] = [
    commits_without_members,
    abandoned_topic,
    idle_members,
    input_stopped,
    under_replicated,
    compacted_topic,
];

/// A silence means something once this many records would have come in it.
const MISSED_RECORDS: f64 = 50.0;

fn topics(parts: &[&PartitionFacts]) -> String {
    let names: std::collections::BTreeSet<_> =
        parts.iter().map(|part| &part.row.id.topic).collect();
    listed(names.into_iter().map(code))
}

fn commits_without_members(facts: &Facts) -> Option<Found> {
    if facts.is_deserted
        || facts.routine.is_some()
        || !facts.members.cycles.is_empty()
        || !facts.commits_without_members()
    {
        return None;
    }
    let moved = facts.matching(|part| part.has_moved());
    let summary = "Something commits for this group without joining it, as Flink, Spark and \
                   `assign()` do."
        .into();
    let evidence = format!(
        "The group has no members, yet commits moved on {}.",
        names(&moved)
    );
    let found = Found::new(
        FindingKind::CommitsWithoutMembers,
        &moved,
        summary,
        evidence,
        "Look for that job, not for members.",
    );
    Some(
        found.avoid(
            "Do not take the empty group for a stopped one: the job would overwrite a reset.",
        ),
    )
}

fn abandoned_topic(facts: &Facts) -> Option<Found> {
    let left = facts.with(Status::Abandoned);
    left.first()?;
    let summary = format!(
        "No member reads {}, so its lag of {} is left out of the verdict.",
        topics(&left),
        records(&left)
    );
    let evidence = format!(
        "The group has commits on {}, none of which is owned or moving.",
        counted(left.len(), "partition")
    );
    let advice = "If something should read it, that consumer is down. If not, the runbook \
                  `delete-group` with a `topic` removes those commits, and their lag with them.";
    let found = Found::new(
        FindingKind::AbandonedTopic,
        &left,
        summary,
        evidence,
        advice,
    );
    let is_calm = facts
        .parts
        .iter()
        .all(|part| !part.is_troubled() && part.status != Status::Unclear);
    Some(match facts.has_left_a_topic() && is_calm {
        true => found
            .or(
                FindingKind::NoConsumers,
                "The group read it until lately. Ask whether it was meant to stop.",
            )
            .weight(Weight::Cause),
        false => found,
    })
}

fn idle_members(facts: &Facts) -> Option<Found> {
    // A member's rows may be among those that a paste lacks.
    let members = facts
        .latest
        .members
        .as_ref()
        .filter(|_| !facts.latest.pasted || facts.latest.gaps.is_empty())?;
    let idle: Vec<_> = members
        .iter()
        .filter(|member| member.assignment.is_empty())
        .collect();
    if idle.is_empty()
        || facts.parts.is_empty()
        || is_rebalancing(facts.latest)
        || !facts.members.cycles.is_empty()
    {
        return None;
    }
    let all = counted(members.len(), "member");
    let summary = format!(
        "{} of {all} {} no partition.",
        number(idle.len()),
        agree(&idle, "has", "have")
    );
    let evidence = format!("Idle: {}.", listed(idle.iter().map(|idle| member(idle))));
    let advice = "If others own several partitions, change the assignor. Otherwise more consumers \
                  add nothing.";
    Some(Found::new(
        FindingKind::IdleMembers,
        &[],
        summary,
        evidence,
        advice,
    ))
}

fn input_stopped(facts: &Facts) -> Option<Found> {
    let silence = |topic: &[PartitionFacts]| {
        let last_write =
            |part: &PartitionFacts| part.trace.arrival(part.trace.ends.last()?.offset - 1.0).1;
        let silent_for = -topic
            .iter()
            .map(last_write)
            .collect::<Option<Vec<_>>>()?
            .into_iter()
            .reduce(f64::max)?;
        let earlier_rate = |part: &PartitionFacts| {
            let (first, last) = (part.trace.ends.first()?, part.trace.ends.last()?);
            (first.at < -silent_for)
                .then(|| (last.offset - first.offset) / (-silent_for - first.at))
        };
        let before: f64 = topic.iter().filter_map(earlier_rate).sum();
        // Records with old timestamps also look like silence, but their commits go on with no lag
        // to speak of.
        let still_reads = |part: &PartitionFacts| {
            part.status == Status::KeepingUp && part.unmoved_for() < facts.grace()
        };
        let has_stopped = silent_for >= facts.window() && before * silent_for >= MISSED_RECORDS;
        (facts.timed && has_stopped && !topic.iter().any(still_reads))
            .then_some((silent_for, before))
    };
    let (topic, (silent_for, before)) = facts
        .topics()
        .find_map(|topic| Some((topic, silence(topic)?)))?;
    let parts: Vec<_> = topic.iter().collect();
    let summary = format!(
        "Nothing has been written to {} for {}.",
        topics(&parts),
        span(silent_for)
    );
    let evidence = format!(
        "Before that it took {}, going by record timestamps.",
        rate(before)
    );
    let advice =
        "If it should be busy, check its producers: with no input, low lag proves nothing.";
    Some(Found::new(
        FindingKind::InputStopped,
        &parts,
        summary,
        evidence,
        advice,
    ))
}

fn under_replicated(facts: &Facts) -> Option<Found> {
    let weak = facts.matching(|part| part.row.under_replicated && part.row.leader.is_some());
    weak.first()?;
    let down = match &facts.latest.brokers_down[..] {
        [] => String::new(),
        down => format!("{} down, so ", brokers_are(down)),
    };
    let summary = format!(
        "{down}{} {} replicas out of sync.",
        names(&weak),
        agree(&weak, "has", "have")
    );
    let evidence = format!(
        "{} of {} under-replicated.",
        number(weak.len()),
        counted(facts.parts.len(), "partition")
    );
    let found = Found::new(
        FindingKind::UnderReplicated,
        &weak,
        summary,
        evidence,
        "Run `lagbook health`. The runbook `check-broker-stop` says when a broker can stop.",
    );
    Some(found.avoid("Do not restart another broker until they are back in sync."))
}

fn compacted_topic(facts: &Facts) -> Option<Found> {
    let retention = &facts.evidence.inspection.as_ref()?.retention;
    let is_compacted = |part: &PartitionFacts| {
        retention
            .get(&part.row.id.topic)
            .is_some_and(|retention| retention.compacted)
    };
    let lagging = facts.matching(|part| part.lag() > 0 && is_compacted(part));
    lagging.first()?;
    let summary = format!(
        "Compaction on {} means that the lag may overstate the records left.",
        topics(&lagging)
    );
    let evidence = format!(
        "Its `cleanup.policy` includes `compact`; up to {} wait.",
        records(&lagging)
    );
    let advice = "Take counts and times as upper bounds. A consumer later than \
                  `delete.retention.ms` can miss deletions.";
    Some(Found::new(
        FindingKind::CompactedTopic,
        &lagging,
        summary,
        evidence,
        advice,
    ))
}
