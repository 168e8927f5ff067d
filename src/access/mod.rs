//! What a run needs of its operators' rights, and who may view it afterwards. The engine and the
//! gate enforce the first, and `serve` the second.

mod approver;
mod audience;
pub mod listing;
mod plan;
mod steps;

use std::sync::Arc;

pub use self::approver::{Objection, needs_two_people, objection};
pub use self::audience::{about, audience, cluster_names};
pub use self::plan::check_proposer;
pub use self::steps::{Sight, admit_step, sight};
use crate::cluster::{Reader, Scoped};
use crate::journal::Start;
use crate::model::access::{Resource, Right, Rights};

/// The rights of the run's author, unless they can view the whole cluster. They hold for as long as
/// the run lasts, so that a plan's last check sees what its planner saw.
fn limited(start: &Start) -> Option<&Rights> {
    let rights = start.operator.rights();
    rights.filter(|it| !it.allow(Right::View, Resource::Cluster))
}

fn listed(start: &Start, rights: &Rights) -> Rights {
    rights.of_teams_with(&start.named())
}

/// The cluster as the run's author may see it.
pub fn reader_for(start: &Start, reader: Arc<dyn Reader>) -> Arc<dyn Reader> {
    match limited(start) {
        Some(rights) => Arc::new(Scoped {
            reader,
            listed: listed(start, rights),
            rights: rights.clone(),
        }),
        None => reader,
    }
}
