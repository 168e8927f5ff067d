//! Steps that gather evidence about groups and read it.

mod describe;

use super::StepKind;

pub const KINDS: &[&StepKind] = &[&describe::KIND];
