//! The kinds of change, a folder each: how one is planned, checked, applied, worded and undone.

pub mod abort_transaction;
mod absolute;
pub mod add_partitions;
pub mod app;
pub mod bounds;
pub mod checks;
pub mod command;
pub mod configure;
mod connect_effect;
pub mod connector_offsets;
pub mod copy;
pub mod create_topic;
pub mod delete_group;
pub mod delete_topic;
mod destination;
pub mod draft;
mod effect;
pub mod elect;
mod kind;
pub mod offsets;
pub mod produce;
mod progress;
pub mod quota;
mod read_back;
pub mod reassign;
pub mod redrive;
pub mod restart_broker;
pub mod restart_connector;
pub mod undo;
mod unread;

pub use draft::Draft;
pub use kind::{Kind, Lock, Targets};
pub use progress::Progress;

use self::kind::Landed;
use crate::context::{Context, Halt};
use crate::model::action::{Action, AdminAction};

macro_rules! register {
    ($($pattern:pat => $action:ident,)*) => {
        pub fn kind_of(action: &Action) -> &dyn Kind {
            match action {
                $($pattern => $action,)*
            }
        }

        fn plan_undo_of_each_kind(cx: &mut Context, all: &[Progress]) -> Result<Vec<Draft>, Halt> {
            let mut drafts = Vec::new();
            $(
                let of_kind = all.iter().filter_map(|progress| match progress.action() {
                    $pattern => Some(Landed { action: $action, items: progress.touched() }),
                    _ => None,
                });
                let landed: Vec<_> = of_kind.collect();
                if !landed.is_empty() {
                    Kind::plan_undo(cx, &landed, &mut drafts)?;
                }
            )*
            Ok(drafts)
        }
    };
}

// An undo goes through them in this order: a throttle stays until its move is back, and consumers
// start last.
register! {
    Action::Offsets(action) => action,
    Action::Produce(action) => action,
    Action::Admin(AdminAction::Produce(action)) => action,
    Action::Admin(AdminAction::Redrive(action)) => action,
    Action::Admin(AdminAction::Reassign(action)) => action,
    Action::Admin(AdminAction::Configure(action)) => action,
    Action::Admin(AdminAction::AbortTransaction(action)) => action,
    Action::Admin(AdminAction::Elect(action)) => action,
    Action::Admin(AdminAction::RestartBroker(action)) => action,
    Action::Admin(AdminAction::AddPartitions(action)) => action,
    Action::Admin(AdminAction::CreateTopic(action)) => action,
    Action::Admin(AdminAction::DeleteTopic(action)) => action,
    Action::Admin(AdminAction::DeleteGroup(action)) => action,
    Action::Admin(AdminAction::SetQuota(action)) => action,
    Action::Admin(AdminAction::ResetConnector(action)) => action,
    Action::Admin(AdminAction::RestartConnector(action)) => action,
    Action::Command(action) => action,
    Action::App(action) => action,
}
