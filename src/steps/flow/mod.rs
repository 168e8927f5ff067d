//! Steps that steer a run, and that involve people.

mod assert;
mod manual;
mod note;
mod wait_for_empty;
mod wait_until;

use super::StepKind;

pub const KINDS: &[&StepKind] = &[&assert::KIND, &note::KIND, &wait_until::KIND, &wait_for_empty::KIND, &manual::KIND];
