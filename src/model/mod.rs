//! Plain data that every other layer shares.

pub mod cluster;
pub mod evidence;
pub mod finding;
pub mod group;
pub mod limits;
pub mod names;
pub mod partition;
pub mod reading;
pub mod record;
pub mod sources;
pub mod time;
pub mod topic;
pub mod words;
