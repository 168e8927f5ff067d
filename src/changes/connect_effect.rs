//! What the effects on connectors share.

use std::time::Duration;

use crate::cluster::{WriteFault, Writer, Written};
use crate::context::{Context, Halt};
use crate::evidence::connectors::NO_CONNECT;
use crate::journal::Outcome;
use crate::model::connector_change::ConnectRequest;
use crate::model::reading::{Fault, FaultKind};

/// A worker gives up on a request after 90 s, and a change of state may take a rebalance.
pub const PATIENCE: Duration = Duration::from_secs(100);
/// How long a write that nobody confirmed is given to show.
pub const LATE_LANDING: Duration = Duration::from_secs(5);

pub fn send(
    cx: &Context,
    writer: Option<&dyn Writer>,
    connector: &str,
    request: &ConnectRequest,
) -> Written<Option<String>> {
    let unnamed = || WriteFault::Rejected(Fault::new(FaultKind::Other, NO_CONNECT));
    let writer = writer.and_then(Writer::connect_writer);
    let within = PATIENCE.max(cx.world.request_timeout);
    writer.ok_or_else(unnamed)?.send(connector, request, within)
}

pub fn reason(halt: Halt) -> String {
    let reason = halt.into_stop(None).reason;
    reason.unwrap_or_else(|| "the run was interrupted".into())
}

pub fn unread(halt: Halt) -> Outcome {
    Outcome::Unknown(format!("it cannot be read back: {}", reason(halt)))
}
