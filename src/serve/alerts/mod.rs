//! Runs runbooks on alerts, and posts what they find.
//!
//! `route` stores each alert in its entry before it answers. `work` turns an entry's jobs into
//! runs, and the runs into notes, which `sending` posts. Each hand-over is one atomic write of the
//! entry, so a crash can repeat a run but not a note.

pub mod alert;
mod entry;
pub(super) mod grafana;
pub(super) mod holdings;
mod local_queue;
mod mention;
mod notes;
mod pace;
pub(super) mod prepared;
pub(super) mod queue;
pub(super) mod route;
pub(super) mod rules;
pub(super) mod runner;
pub(super) mod sending;
mod shared_queue;
pub(super) mod tracker;
mod turn;
mod usual_alerts;
pub(super) mod work;
mod workers;
