//! Spaces out the runs of an entry that has no group. One fault of a cluster raises alerts from
//! every broker and topic, and each run would ask the whole cluster again.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::time::{Timestamp, after, between};

/// Runs that may follow each other at once.
const BURST: u32 = 3;
const INTERVAL: Duration = Duration::from_secs(60);
/// No runs add up to this, so the clock was set back.
const IMPLAUSIBLE: Duration = Duration::from_secs(600);

/// When the runs so far would have ended, at one to an interval.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pace(Option<Timestamp>);

impl Pace {
    pub fn allows_a_run(self, now: Timestamp) -> bool {
        self.owed(now) <= INTERVAL * (BURST - 1)
    }

    pub fn count_a_run(&mut self, now: Timestamp) {
        self.0 = Some(after(now, self.owed(now) + INTERVAL));
    }

    fn owed(self, now: Timestamp) -> Duration {
        let owed = self.0.map(|end| between(now, end));
        owed.filter(|owed| *owed < IMPLAUSIBLE).unwrap_or_default()
    }
}
