//! What a run has seen of a group.

mod clock;
mod description;
mod history;
mod inspection;
mod packed;
mod sample;
mod timeline;

use serde::{Deserialize, Serialize};

pub use clock::{ClockCheck, ClockSource};
pub use description::Description;
pub use history::{
    Change, EarlierDay, History, HistorySource, LoggedMember, MISSED_SCRAPE, MemberChange, Move,
    PartitionHistory, SetAside, SetBack, Stay,
};
pub use inspection::{Head, Inspection, KeyShares, Retention, Unread};
pub use sample::{Committed, PartitionSample, Sample, is_foreign, is_outage};
pub use timeline::Moment;

/// One addition to a group's evidence, as the journal stores it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Observation {
    Sample(Sample),
    History(History),
    Inspection(Inspection),
    /// Members seen to come and go between two samples.
    Changes(Vec<MemberChange>),
    Clock(ClockCheck),
}

/// All that is known of one group. It is rebuilt from the journal's observations.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Evidence {
    pub group: String,
    /// Oldest first.
    pub samples: Vec<Sample>,
    pub history: Option<History>,
    pub inspection: Option<Inspection>,
    /// Those seen while sampling, oldest first. Earlier ones are in the history.
    pub changes: Vec<MemberChange>,
    /// `None` for a paste.
    pub clock: Option<ClockCheck>,
}

impl Evidence {
    pub fn new(group: &str) -> Self {
        Self {
            group: group.to_owned(),
            ..Self::default()
        }
    }

    pub fn add(&mut self, observation: Observation) {
        match observation {
            // Most groups of a fleet are sampled once, so no room is kept for more.
            Observation::Sample(sample) if self.samples.is_empty() => self.samples = vec![sample],
            Observation::Sample(sample) => self.samples.push(sample),
            Observation::History(history) => self.history = Some(history),
            Observation::Inspection(inspection) => self.inspection = Some(inspection),
            Observation::Changes(changes) => self.changes.extend(changes),
            Observation::Clock(check) => self.clock = Some(check),
        }
    }

    pub fn latest(&self) -> Option<&Sample> {
        self.samples.last()
    }

    /// The samples that the history does not already cover.
    pub fn samples_since_history(&self) -> &[Sample] {
        let until = self.history.as_ref().map(|history| history.until);
        let first = self.samples.iter().position(|sample| sample.at >= until);
        &self.samples[first.unwrap_or(self.samples.len().saturating_sub(1))..]
    }
}
