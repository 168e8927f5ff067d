//! Steps that back up, plan, approve and apply a change.

mod backup_offsets;
mod command;
mod confirm;
mod dry_run;
mod execute;
mod list_groups;
mod peek;
pub mod plan_output;
mod reading;
mod record_facts;
mod release_claim;
mod restore;
mod revert;
mod skip_record;
mod strategy;

pub use backup_offsets::GROUPS;
pub use command::exhibit_output;
pub use reading::{chosen_groups, fetch_all, refuse_leaderless, topic_ids, topics};
pub use skip_record::COPY_BUDGET;

use super::StepKind;

pub const KINDS: &[&StepKind] = &[
    &list_groups::KIND,
    &peek::KIND,
    &backup_offsets::KIND,
    &dry_run::KIND,
    &restore::KIND,
    &skip_record::KIND,
    &command::KIND,
    &confirm::KIND,
    &execute::KIND,
    &revert::KIND,
    &release_claim::KIND,
];
