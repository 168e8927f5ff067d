//! Joins the runs, alerts and notes about one subject into an incident.
//!
//! `concerns` says what a run is about, `filing` what that means for the incidents, and `clerk`
//! files a run as it goes. The rest finds and changes incidents for people.

mod alerts;
mod clerk;
mod concerns;
mod filing;
mod listing;
mod lone_change;
mod records;
mod story;
mod tasks;
mod tickets;

use std::time::Duration;

pub use self::alerts::{AlertState, Alerts};
pub use self::clerk::Clerk;
pub use self::filing::{is_current, looked_back_at};
pub use self::listing::{add_to_list, audience};
pub use self::lone_change::lone_change;
pub use self::records::{add_note, close, delete, find, get, is_about_group, newest_first};
pub use self::story::{Run, Story, load};
pub use self::tickets::{forget_tickets, keep_tickets, lend_tickets, tickets_of};

/// For this long after an incident has closed, trouble reopens it and a change joins it. A
/// diagnosis that is older says nothing of today.
const RELAPSE: Duration = Duration::from_secs(3600);
