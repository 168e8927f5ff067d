//! Readings of Kafka Connect for plans and checks.

use std::time::Duration;

use crate::connect::{Connectors, Error};
use crate::context::{Context, Halt};
use crate::evidence::positions::missing;
use crate::model::connector::Connector;
use crate::model::connector_change::ConnectorOffset;
use crate::model::time::between;
use crate::model::words::code;

pub const NO_CONNECT: &str =
    "no Kafka Connect worker is named; give `--connect URL`, or `connect` in the profile";
const LOOK_EVERY: Duration = Duration::from_millis(250);

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        match error {
            Error::Unsupported { .. } => Self::refused(error),
            _ => Self::failed(error),
        }
    }
}

fn unchecked<'a>(cx: &Context<'a>) -> Result<&'a dyn Connectors, Halt> {
    (cx.world.connect.as_deref()).ok_or_else(|| Halt::BadInput(NO_CONNECT.into()))
}

/// The workers, once it is certain that they belong to this run's cluster.
pub fn workers<'a>(cx: &mut Context<'a>) -> Result<&'a dyn Connectors, Halt> {
    let (workers, own) = (unchecked(cx)?, cx.cluster()?.id);
    match workers.cluster_id(cx.within()?)? {
        Some(theirs) if theirs != own => Err(Halt::Refused(format!(
            "this Kafka Connect belongs to another cluster: its workers use {}, but the brokers \
             answer as {}",
            code(theirs),
            code(own)
        ))),
        _ => Ok(workers),
    }
}

pub fn status(cx: &Context, name: &str) -> Result<Connector, Halt> {
    let workers = unchecked(cx)?;
    match workers.status(name, cx.within()?) {
        Err(Error::NotFound { .. }) => {
            let known = workers.statuses(cx.within()?).unwrap_or_default();
            let names = known.iter().map(|it| it.name.as_str());
            Err(missing("connector", name, names))
        }
        status => Ok(status?),
    }
}

pub fn offsets(cx: &Context, name: &str) -> Result<Vec<ConnectorOffset>, Halt> {
    Ok(unchecked(cx)?.offsets(name, cx.within()?)?)
}

/// Gives the first status that `is_final` accepts, or else the last reading within `patience`.
pub fn await_status(
    cx: &Context,
    name: &str,
    patience: Duration,
    mut is_final: impl FnMut(&Connector) -> bool,
) -> Result<Connector, Halt> {
    let began = cx.now();
    loop {
        let found = status(cx, name);
        if found.as_ref().is_ok_and(&mut is_final) || between(began, cx.now()) >= patience {
            return found;
        }
        cx.sleep(LOOK_EVERY)?;
    }
}
