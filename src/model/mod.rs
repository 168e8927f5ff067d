//! Plain data that every other layer shares.

pub mod action;
pub mod admin;
pub mod backup;
pub mod bounded;
pub mod bulk;
pub mod cluster;
pub mod digest;
pub mod evidence;
pub mod finding;
pub mod group;
pub mod jinja;
pub mod limits;
pub mod names;
pub mod offsets_export;
pub mod partition;
pub mod pattern;
pub mod plan;
pub mod reading;
pub mod record;
pub mod section;
pub mod sources;
pub mod stored_path;
pub mod time;
pub mod topic;
pub mod words;
pub mod yaml;
