//! Changes through a worker's REST API.

use std::time::Duration;

use serde_json::{Value, json};

use super::Error;
use super::rest::{is_not_offered, path_of, send};
use crate::cluster::{ConnectWriter, WriteFault, Written};
use crate::config::{Service, ServiceFault};
use crate::host::http::{Failure, Method, Response};
use crate::host::interrupt::Interrupt;
use crate::model::connector_change::{ConnectRequest, Mode};
use crate::model::reading::{Fault, FaultKind};

/// A worker's error with one of these may be about work that goes on, there or on another worker.
const DOUBTFUL: [&str; 4] = ["time", "interrupt", "forward", "failed to"];

pub struct RestWriter {
    service: Service,
    interrupt: Interrupt,
}

impl RestWriter {
    pub fn new(service: Service, interrupt: Interrupt) -> Self {
        Self { service, interrupt }
    }
}

impl ConnectWriter for RestWriter {
    fn send(
        &self,
        connector: &str,
        request: &ConnectRequest,
        within: Duration,
    ) -> Written<Option<String>> {
        use ConnectRequest::{AlterOffsets, RestartFailed, SetMode};
        let (method, tail, action, since) = match request {
            RestartFailed => (Method::POST, "/restart", "restart failed tasks", "3.0"),
            SetMode(Mode::Stopped) => (Method::PUT, "/stop", "stop a connector", "3.5"),
            SetMode(Mode::Paused) => (Method::PUT, "/pause", "pause a connector", "0.10"),
            SetMode(Mode::Running) => (Method::PUT, "/resume", "resume a connector", "0.10"),
            AlterOffsets(_) => (Method::PATCH, "/offsets", "change offsets", "3.6"),
        };
        let call = (self.service.call(within, &self.interrupt)).map_err(rejected)?;
        let mut http = call.request(method, &path_of(connector, tail).map_err(rejected)?);
        match request {
            // Without these, no task is restarted.
            RestartFailed => {
                let flags = [("includeTasks", "true"), ("onlyFailed", "true")];
                http.url.query_pairs_mut().extend_pairs(flags);
            }
            AlterOffsets(offsets) => http = http.json(&json!({ "offsets": offsets })),
            SetMode(_) => {}
        }
        let response = send(&call, &http).map_err(|error| match &error {
            Error::Service(it) if may_have_arrived(&it.cause) => unanswered(error),
            _ => rejected(error),
        })?;
        let unsupported = Error::Unsupported { action, since };
        match response.status {
            // An older worker ignores the flags, and restarts the connector without its tasks.
            200 | 204 if *request == RestartFailed => Err(unanswered(unsupported)),
            200..300 => Ok(message(&response)),
            _ if is_not_offered(&response) => Err(rejected(unsupported)),
            _ => {
                let error = call.read::<Value>(&response).err();
                let error = error.unwrap_or_else(|| call.unexpected());
                Err(match is_refusal(&response) {
                    true => rejected(error),
                    false => unanswered(error),
                })
            }
        }
    }
}

fn may_have_arrived(fault: &ServiceFault) -> bool {
    !matches!(
        fault,
        ServiceFault::Failed(Failure::Invalid(_) | Failure::Unreached(_))
    )
}

fn message(response: &Response) -> Option<String> {
    Some(response.json().ok()?["message"].as_str()?.to_owned())
}

/// A worker answers 500 when a connector rejects offsets, and also when it has stopped waiting.
fn is_refusal(response: &Response) -> bool {
    let is_final = |message: String| {
        let message = message.to_lowercase();
        !DOUBTFUL.iter().any(|word| message.contains(word))
    };
    match response.status {
        408 => false,
        400..500 => true,
        500 => message(response).is_some_and(is_final),
        _ => false,
    }
}

fn rejected(error: impl ToString) -> WriteFault {
    WriteFault::Rejected(Fault::new(FaultKind::Other, error.to_string()))
}

fn unanswered(error: impl ToString) -> WriteFault {
    WriteFault::Unanswered(Fault::new(FaultKind::Other, error.to_string()))
}
