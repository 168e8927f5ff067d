//! A worker's REST API.

use std::collections::BTreeMap;
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use super::{Connectors, Error, trace};
use crate::config::{Service, ServiceCall};
use crate::host::http::{Method, Request, Response};
use crate::host::interrupt::Interrupt;
use crate::model::connector::{Connector, GROUP_PREFIX, WorkState, WorkStatus};
use crate::model::connector_change::{ConnectorOffset, OffsetsDocument};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
/// A worker answers 409 during a rebalance.
const REBALANCING: u16 = 409;
const RETRY_PAUSE: Duration = Duration::from_millis(200);

pub struct Rest {
    service: Service,
    interrupt: Interrupt,
}

#[derive(Deserialize)]
pub struct Worker {
    pub version: String,
    pub kafka_cluster_id: Option<String>,
}

#[derive(Deserialize)]
struct Status {
    connector: Work,
    tasks: Vec<Task>,
}

#[derive(Deserialize)]
struct Expanded {
    status: Status,
}

#[derive(Deserialize)]
struct Info {
    #[serde(rename = "type")]
    kind: String,
    config: Overrides,
}

/// All that is read of a connector's settings, which may hold passwords.
#[derive(Deserialize)]
struct Overrides {
    #[serde(rename = "consumer.override.group.id")]
    group: Option<String>,
    #[serde(rename = "consumer.override.bootstrap.servers")]
    brokers: Option<String>,
}

#[derive(Deserialize)]
struct Task {
    id: i32,
    #[serde(flatten)]
    work: Work,
}

#[derive(Deserialize)]
struct Work {
    state: WorkState,
    worker_id: Option<String>,
    trace: Option<String>,
}

impl Rest {
    pub fn new(service: Service, interrupt: Interrupt) -> Self {
        Self { service, interrupt }
    }

    /// The worker, and the number of connectors. Listing them tries the login, which `/` may not.
    pub fn survey(&self, within: Duration) -> Result<(Worker, usize), Error> {
        let call = self.service.call(within, &self.interrupt)?;
        let names: Vec<String> = call.read(&get(&call, "/connectors")?)?;
        Ok((call.read(&get(&call, "/")?)?, names.len()))
    }
}

impl Connectors for Rest {
    fn status(&self, name: &str, within: Duration) -> Result<Connector, Error> {
        let call = self.service.call(within, &self.interrupt)?;
        let response = get_about(&call, name, "/status")?;
        Ok(call.read::<Status>(&response)?.of(name.into()))
    }

    fn statuses(&self, within: Duration) -> Result<Vec<Connector>, Error> {
        let call = self.service.call(within, &self.interrupt)?;
        let mut request = call.request(Method::GET, "/connectors");
        (request.url.query_pairs_mut()).append_pair("expand", "status");
        let all: BTreeMap<String, Expanded> = call.read(&send(&call, &request)?)?;
        Ok(all
            .into_iter()
            .map(|(name, it)| it.status.of(name))
            .collect())
    }

    fn cluster_id(&self, within: Duration) -> Result<Option<String>, Error> {
        let call = self.service.call(within, &self.interrupt)?;
        Ok(call.read::<Worker>(&get(&call, "/")?)?.kafka_cluster_id)
    }

    fn sink_group(&self, name: &str, within: Duration) -> Result<Option<String>, Error> {
        let call = self.service.call(within, &self.interrupt)?;
        let Info { kind, config } = call.read(&get_about(&call, name, "")?)?;
        let group = (config.group).unwrap_or_else(|| format!("{GROUP_PREFIX}{name}"));
        Ok((kind == "sink" && config.brokers.is_none()).then_some(group))
    }

    fn offsets(&self, name: &str, within: Duration) -> Result<Vec<ConnectorOffset>, Error> {
        let call = self.service.call(within, &self.interrupt)?;
        let response = get_about(&call, name, "/offsets")?;
        if is_not_offered(&response) {
            return Err(Error::Unsupported {
                action: "read offsets",
                since: "3.5",
            });
        }
        Ok(call.read::<OffsetsDocument>(&response)?.offsets)
    }
}

impl Status {
    fn of(self, name: String) -> Connector {
        let mut tasks: Vec<_> = (self.tasks.into_iter())
            .map(|task| (task.id, task.work.into()))
            .collect();
        tasks.sort_by_key(|(id, _)| *id);
        Connector {
            name,
            status: self.connector.into(),
            tasks,
        }
    }
}

pub(super) fn path_of(name: &str, tail: &str) -> Result<String, Error> {
    // No URL can hold these as a segment.
    if matches!(name, "" | "." | "..") {
        return Err(Error::NotFound { name: name.into() });
    }
    let name = utf8_percent_encode(name, RESERVED);
    Ok(format!("/connectors/{name}{tail}"))
}

fn get_about(call: &ServiceCall, name: &str, tail: &str) -> Result<Response, Error> {
    let response = get(call, &path_of(name, tail)?)?;
    if is_no_connector(&response) {
        return Err(Error::NotFound { name: name.into() });
    }
    Ok(response)
}

fn get(call: &ServiceCall, path: &str) -> Result<Response, Error> {
    send(call, &call.request(Method::GET, path))
}

/// A worker that is rebalancing has not acted, so even a write may be sent again.
pub(super) fn send(call: &ServiceCall, request: &Request) -> Result<Response, Error> {
    loop {
        let response = call.send(request)?;
        // Asked for offsets, a worker says it with a 500.
        let is_put_off = request.method == Method::GET
            && response.status == 500
            && response.text().contains("a rebalance is expected");
        if response.status != REBALANCING && !is_put_off {
            return Ok(response);
        }
        if call.time_left() < 2 * RETRY_PAUSE {
            return Err(Error::Rebalancing);
        }
        std::thread::sleep(RETRY_PAUSE);
    }
}

pub(super) fn is_not_offered(response: &Response) -> bool {
    matches!(response.status, 404 | 405 | 501) && !is_no_connector(response)
}

/// A proxy's 404, or a worker's for a wrong path, says nothing of the connector.
fn is_no_connector(response: &Response) -> bool {
    let is_about_connector = |body: serde_json::Value| {
        let message = body["message"].as_str().unwrap_or_default();
        body["error_code"] == 404 && !message.starts_with("HTTP 404")
    };
    response.status == 404 && response.json().is_ok_and(is_about_connector)
}

impl From<Work> for WorkStatus {
    fn from(work: Work) -> Self {
        Self {
            state: work.state,
            worker: work.worker_id.unwrap_or_default(),
            cause: work.trace.as_deref().and_then(trace::root_class),
        }
    }
}
