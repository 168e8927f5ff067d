//! The ways to reach a cluster. Reading and writing are separate traits, and only the gate holds a
//! writer.

pub mod admin;
pub mod clock;
pub mod deadline;
pub mod kafka;
mod reader;
mod scoped;
mod with_connect;
mod writer;

use std::sync::Arc;

pub use reader::{Budget, Fetched, OffsetAt, OffsetQuery, Reader, RecordRange, only};
pub use scoped::{ROLE_HIDES_GROUPS, Scoped};
pub use with_connect::with_connect;
pub use writer::{ConnectWriter, WriteFault, Writer, Written};

#[derive(Clone)]
pub struct Cluster {
    pub reader: Arc<dyn Reader>,
    pub writer: Arc<dyn Writer>,
}
