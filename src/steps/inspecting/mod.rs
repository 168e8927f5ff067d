//! Steps that judge settings, read records and test a round trip.

pub mod audit;
mod produce;
mod records;
mod round_trip;

pub use records::listing;

use super::StepKind;

pub const KINDS: &[&StepKind] = &[&audit::KIND, &records::KIND, &produce::KIND, &round_trip::KIND];
