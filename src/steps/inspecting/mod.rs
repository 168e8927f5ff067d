//! Steps that read records and judge settings.

use super::StepKind;

pub const KINDS: &[&StepKind] = &[];
