//! Gathers what `diagnosis` judges and what plans rest on: samples, history, surveys.

pub mod connectors;
pub mod consumer;
pub mod disks;
pub mod group_scan;
pub mod health;
pub mod past_plans;
pub mod positions;
pub mod readers;
pub mod records;
pub mod sampler;
pub mod sampling;
pub mod selection;
pub mod settings_file;
pub mod topic_inspection;
pub mod topics;
