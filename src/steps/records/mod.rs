//! Steps about records.

mod find_records;
mod find_redriven;
mod peek;
mod produce;
mod read_records;
mod redrive;
mod round_trip;
mod skip_record;

use super::StepKind;

pub fn kinds() -> Vec<StepKind> {
    vec![
        StepKind::of::<read_records::ReadRecords>(),
        StepKind::of::<find_records::FindRecords>(),
        StepKind::of::<peek::Peek>(),
        StepKind::of::<skip_record::SkipRecord>(),
        StepKind::of::<redrive::Redrive>(),
        StepKind::of::<find_redriven::FindRedriven>(),
        StepKind::of::<produce::Produce>(),
        StepKind::of::<round_trip::RoundTrip>(),
    ]
}
