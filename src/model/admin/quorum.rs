//! The KRaft quorum, as its leader sees it.

use schemars::JsonSchema;
use serde::Serialize;

/// A sound voter fetches twice a second, and calls an election after 2 s without an answer.
const MAX_BEHIND_MS: i64 = 4000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Quorum {
    /// The active controller.
    pub leader: i32,
    pub voters: Vec<Voter>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Voter {
    pub id: i32,
    /// How long ago it last had all of the metadata; unknown if this leader has never seen that.
    pub behind_ms: Option<i64>,
}

impl Quorum {
    pub fn majority(&self) -> usize {
        self.voters.len() / 2 + 1
    }

    pub fn has_voter(&self, id: i32) -> bool {
        self.voters.iter().any(|voter| voter.id == id)
    }
}

impl Voter {
    pub fn is_caught_up(&self) -> bool {
        self.behind_ms.is_some_and(|behind| behind <= MAX_BEHIND_MS)
    }
}
