//! The causes behind the verdicts, a file for each.

mod bad_timestamps;
mod checkpoints_stopped;
mod commits_one_short;
mod connector;
mod delayed_on_purpose;
mod members_lost;
mod mixed_applications;
mod offsets_rewound;
mod offsets_skipped;
pub(super) mod poll_interval_exceeded;
mod recovered;
mod routine;
mod slow_polls;
mod static_member_absent;
mod throttled;
mod throughput_collapsed;

use super::{Found, Lagging};
use crate::diagnosis::facts::{Facts, PartitionFacts};
use crate::model::finding::FindingKind;
pub use throttled::{Raise, quota_to_raise};

type Rule = fn(&Facts, &Symptoms) -> Option<Found>;

const RULES: [Rule; 12] = [
    offsets_skipped::find,
    connector::find,
    checkpoints_stopped::find,
    poll_interval_exceeded::find,
    static_member_absent::find,
    mixed_applications::find,
    offsets_rewound::find,
    slow_polls::find,
    commits_one_short::find,
    bad_timestamps::find,
    recovered::find,
    routine::find,
];

/// Why the members are too slow. The first that applies rules out the others.
const PACE_RULES: [Rule; 4] = [
    throttled::find,
    members_lost::find,
    throughput_collapsed::find,
    delayed_on_purpose::find,
];

/// What the rules for the verdicts found.
pub struct Symptoms<'s, 'f, 'a> {
    lagging: &'s Lagging<'f, 'a>,
    /// The verdict's comes first.
    found: &'s [Found],
}

pub fn find(facts: &Facts, lagging: &Lagging, found: &[Found]) -> Vec<Found> {
    let symptoms = Symptoms { lagging, found };
    // Between crashes, the pace says nothing of the consumers.
    let is_steady = !symptoms.has(FindingKind::CrashLoop) && !facts.has_unseen_visits();
    let mut pace_rules = PACE_RULES.iter().filter(|_| is_steady);
    let pace = pace_rules.find_map(|rule| rule(facts, &symptoms));
    let others = RULES.iter().filter_map(|rule| rule(facts, &symptoms));
    others.chain(pace).collect()
}

/// Whether more consumers can be the remedy, given this cause.
pub fn is_short_of_consumers(cause: FindingKind) -> bool {
    use FindingKind::{DelayedOnPurpose, PollIntervalExceeded, Throttled, ThroughputCollapsed};
    ![
        DelayedOnPurpose,
        PollIntervalExceeded,
        Throttled,
        ThroughputCollapsed,
    ]
    .contains(&cause)
}

impl Symptoms<'_, '_, '_> {
    fn verdict(&self) -> FindingKind {
        self.found[0].finding.kind
    }

    fn is_healthy(&self) -> bool {
        self.verdict() == FindingKind::Healthy
    }

    fn has(&self, kind: FindingKind) -> bool {
        self.found.iter().any(|found| found.finding.kind == kind)
    }
}

fn troubled<'f, 'a>(facts: &'f Facts<'a>) -> Vec<&'f PartitionFacts<'a>> {
    facts.matching(PartitionFacts::is_troubled)
}
