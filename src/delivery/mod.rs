//! Gets a report onto tickets: an outbox, retries, and a file per ticket system.

mod attempt;
mod files;
pub mod markup;
mod note;
mod outbox;
mod pacing;
mod preview;
mod routes;
mod services;

use serde::{Deserialize, Serialize};

pub use self::files::{read_versioned, write_versioned};
pub use self::outbox::Outbox;
pub use self::pacing::{Pacing, backoff};
pub use self::preview::Preview;
pub use self::routes::{Destinations, Routes};
use crate::model::time::Timestamp;

/// A report, as it waits in the outbox.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub run: String,
    pub title: String,
    pub status: String,
    pub change: String,
    pub verdict: Option<String>,
    pub markdown: String,
    pub at: Timestamp,
    /// The host and folder where the whole report is.
    pub location: String,
}

/// What became of one message on one route.
#[derive(Clone, Debug, PartialEq)]
pub struct Delivery {
    /// Safe to print.
    pub destination: String,
    /// A link to the note, where the service gives one.
    pub outcome: Result<Option<String>, String>,
    /// The headings of the sections that did not fit.
    pub left_out: Vec<String>,
}
