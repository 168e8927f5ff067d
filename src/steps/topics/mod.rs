//! Steps that look at and change topics and brokers.

use super::StepKind;

pub const KINDS: &[&StepKind] = &[];
