//! Steps about topics.

mod add_partitions;
mod create_topic;
mod delete_topic;
mod extend_retention;
mod inspect_topic;

use super::StepKind;

pub fn kinds() -> Vec<StepKind> {
    vec![
        StepKind::of::<inspect_topic::InspectTopic>(),
        StepKind::of::<create_topic::CreateTopic>(),
        StepKind::of::<add_partitions::AddPartitions>(),
        StepKind::of::<extend_retention::ExtendRetention>(),
        StepKind::of::<delete_topic::DeleteTopic>(),
    ]
}
