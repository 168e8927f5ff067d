//! Whether the consumers went on from the offsets that a plan gave them.

use crate::model::evidence::Sample;
use crate::model::finding::{Diagnosis, Finding, FindingKind};
use crate::model::plan::Move;
use crate::model::time::{Timestamp, between};
use crate::model::words::{code, counted, rate};

/// A group may come back with more consumers or a faster version, but not this many times faster.
const MAX_SPEED_UP: f64 = 20.0;

#[derive(Debug, Default)]
pub struct Aftermath {
    /// Some consumer has committed on a partition that was moved.
    pub has_moved: bool,
    /// A sentence for each partition on which the new offset was ignored.
    pub overwritten: Vec<String>,
    /// A sentence for each replay that was over too soon to be seen, when no other was seen
    /// either.
    pub doubts: Vec<String>,
}

/// How fast the group read when it last worked flat out, and the earliest that a replay can have
/// begun.
#[derive(Clone, Copy)]
pub struct Capacity {
    pub rate: f64,
    pub since: Timestamp,
}

/// `samples` were all taken after the moves were read back.
pub fn aftermath(moves: &[Move], samples: &[Sample], capacity: Option<Capacity>) -> Aftermath {
    let mut found = Aftermath::default();
    let never_had_members = samples.iter().all(Sample::has_no_members);
    let mut saw_a_replay = false;
    for moved in moves {
        let Some(to) = moved.new_offset() else {
            continue;
        };
        let mut commits = samples.iter().filter_map(|sample| {
            Some((sample.partition(&moved.id)?.committed.offset()?, sample.at))
        });
        let lowest = commits
            .clone()
            .map(|(offset, _)| offset)
            .min()
            .unwrap_or(to);
        let Some((first, at)) = commits.find(|&(offset, _)| offset != to) else {
            continue;
        };
        found.has_moved = true;
        let id = code(&moved.id);
        if lowest < to {
            found.overwritten.push(format!(
                "{id} was set to {to}, and a consumer has since committed {lowest}."
            ));
        }
        let Some(from) = moved.old_offset().filter(|&from| to <= lowest && to < from) else {
            continue;
        };
        let jump =
            format!("{id} was set back from {from} to {to}, and its next commit was {first}");
        let is_too_slow = |capacity: &Capacity| {
            let seconds = between(capacity.since, at.unwrap_or(Timestamp::MAX_UTC))
                .as_secs_f64()
                .max(1.0);
            (from - to) as f64 > capacity.rate * MAX_SPEED_UP * seconds
        };
        match capacity.filter(is_too_slow) {
            _ if first < from => saw_a_replay = true,
            _ if never_had_members => found
                .overwritten
                .push(format!("{jump}, by a consumer outside the group.")),
            Some(known) => found.overwritten.push(format!(
                "{jump}, far too soon for a group that reads {}.",
                rate(known.rate)
            )),
            None => found.doubts.push(format!(
                "{jump}: it either replayed {} at once, or skipped them.",
                counted(from - to, "record")
            )),
        }
    }
    if saw_a_replay {
        found.doubts.clear();
    }
    found
}

impl Aftermath {
    /// The consumers were seen to go on from the new offsets.
    pub fn is_confirmed(&self) -> bool {
        self.has_moved && self.overwritten.is_empty() && self.doubts.is_empty()
    }

    /// A group that ignored a rewind has no lag either, so a low lag must not pass for a recovery.
    pub fn qualify(&self, diagnosis: &mut Diagnosis) {
        let (summary, evidence) = match (self.overwritten.first(), self.doubts.first()) {
            (Some(evidence), _) => ("The reset was overwritten.", evidence),
            (None, Some(evidence)) => ("The replay is not confirmed.", evidence),
            (None, None) => return,
        };
        diagnosis
            .findings
            .retain(|finding| finding.kind != FindingKind::Healthy);
        let finding = Finding {
            kind: FindingKind::Inconclusive,
            partitions: Vec::new(),
            summary: summary.into(),
            evidence: evidence.clone(),
            advice: "Check in the application's log or output whether it processed those records. \
                     If it seeks on start or keeps its own checkpoint (Flink, Spark), stop it and \
                     move that."
                .into(),
            avoid: Some("Do not take a low lag for a finished replay.".into()),
        };
        // Catching up on what came in meanwhile is no reason to put this second.
        let place = diagnosis
            .findings
            .partition_point(|other| other.kind < FindingKind::CatchingUp);
        diagnosis.findings.insert(place, finding);
        diagnosis.verdict = diagnosis.findings[0].kind;
    }
}
