//! Steps about topics.

mod abort_transaction;
mod add_partitions;
mod create_topic;
mod delete_topic;
mod extend_retention;
mod inspect_topic;
mod set_topic_config;
mod shorten_retention;

use super::StepKind;

pub fn kinds() -> Vec<StepKind> {
    vec![
        StepKind::of::<inspect_topic::InspectTopic>(),
        StepKind::of::<create_topic::CreateTopic>(),
        StepKind::of::<add_partitions::AddPartitions>(),
        StepKind::of::<extend_retention::ExtendRetention>(),
        StepKind::of::<shorten_retention::ShortenRetention>(),
        StepKind::of::<set_topic_config::SetTopicConfig>(),
        StepKind::of::<delete_topic::DeleteTopic>(),
        StepKind::of::<abort_transaction::AbortTransaction>(),
    ]
}
