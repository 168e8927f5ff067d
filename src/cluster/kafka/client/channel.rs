//! A logged-in connection to one broker, which speaks the newest version of each request that both
//! sides know.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use kafka_protocol::messages::{
    ApiKey, ApiVersionsRequest, ApiVersionsResponse, RequestHeader, ResponseHeader,
};
use kafka_protocol::protocol::{Encodable, HeaderVersion, VersionRange};
use tokio::sync::{Mutex, MutexGuard};
use tokio::time::timeout;

use super::decoding::decode;
use super::dial::{Dialler, Nature, Obstacle, Stage};
use super::pipe::{Broken, Pipe};
use super::requests::{Change, Handshake, Question, Request};
use super::{Node, sasl, text};
use crate::cluster::deadline::Deadline;
use crate::cluster::kafka::errors::{Code, Error, Outcome};
use crate::model::reading::{Fault, FaultKind};
use crate::model::time::spell_duration;
use crate::model::words::code;

/// Load balancers drop a connection without a word after as little as four idle minutes.
const MAX_IDLE: Duration = Duration::from_secs(3 * 60);
/// Time to fetch a token or a ticket, and then to present it.
const LOGIN_TIMEOUT: Duration = Duration::from_secs(15);
pub(super) const FROZEN: &str =
    "a broker may be frozen or overloaded: `lagbook doctor` checks each";

#[derive(Clone)]
pub struct Channel {
    pub node: Node,
    /// For the log: how often the holder has asked before.
    pub(super) retries: u32,
    shared: Arc<Shared>,
}

struct Shared {
    pipe: Pipe,
    dialler: Dialler,
    versions: BTreeMap<i16, VersionRange>,
    next_id: AtomicI32,
    /// When to log in again. Held while queueing, since nothing may come between the steps of a
    /// login.
    renew_at: Mutex<Option<Instant>>,
    /// A renewal failed, or was dropped halfway.
    is_spoilt: AtomicBool,
}

/// The only way to send a change. It sends each once.
pub struct WriteChannel(pub(super) Channel);

impl Channel {
    pub(super) async fn open(dialler: Dialler) -> Result<Self, Obstacle> {
        let setup_timeout = dialler.connection.socket().setup_timeout;
        let channel = dialler
            .within(setup_timeout, Self::greet(dialler.clone()))
            .await?;
        *channel.shared.renew_at.lock().await = channel.log_in().await?;
        Ok(channel)
    }

    async fn greet(dialler: Dialler) -> Result<Self, Obstacle> {
        let node = Node {
            id: None,
            address: Arc::clone(&dialler.address),
        };
        let mut shared = Shared {
            pipe: Pipe::new(dialler.open().await?),
            dialler,
            versions: BTreeMap::new(),
            next_id: AtomicI32::new(1),
            renew_at: Mutex::default(),
            is_spoilt: AtomicBool::new(false),
        };
        let offered = shared
            .offered_versions(&node)
            .await
            .map_err(|error| Obstacle::not_kafka(&node.address, error))?;
        let range = |min, max| VersionRange { min, max };
        shared.versions = offered
            .api_keys
            .iter()
            .map(|it| (it.api_key, range(it.min_version, it.max_version)))
            .collect();
        Ok(Self {
            node,
            retries: 0,
            shared: Arc::new(shared),
        })
    }

    /// Gives the time at which to log in again, well before the broker would close the connection.
    async fn log_in(&self) -> Result<Option<Instant>, Obstacle> {
        let dialler = &self.shared.dialler;
        let lifetime = dialler
            .within(LOGIN_TIMEOUT, sasl::log_in(self, dialler))
            .await?;
        Ok(lifetime.and_then(|lifetime| Instant::now().checked_add(lifetime / 4 * 3)))
    }

    pub(super) fn is_usable(&self) -> bool {
        let Shared {
            pipe,
            is_spoilt,
            renew_at,
            ..
        } = &*self.shared;
        let is_renewing = renew_at.try_lock().is_err();
        pipe.is_open()
            && pipe.idle() < MAX_IDLE
            && (is_renewing || !is_spoilt.load(Ordering::Relaxed))
    }

    pub(super) fn silence(&self) -> Duration {
        self.shared.pipe.silence()
    }

    /// The version in which a request of this kind is sent.
    pub fn version<R: Request>(&self) -> Outcome<i16> {
        let both = self
            .shared
            .versions
            .get(&R::KEY)
            .map(|theirs| theirs.intersect(&R::SPOKEN));
        both.filter(|both| !both.is_empty())
            .map(|both| both.max)
            .ok_or_else(|| {
                Error::Fatal(Fault::new(
                    FaultKind::Unsupported,
                    format!("{} does not offer {}", self.node, R::NAME),
                ))
            })
    }

    /// Whether the broker knows this version or a later one, which tells its age.
    pub fn offers(&self, key: ApiKey, version: i16) -> bool {
        self.shared
            .versions
            .get(&(key as i16))
            .is_some_and(|theirs| theirs.max >= version)
    }

    /// Only such a broker takes LeaderAndIsr from a controller.
    pub fn is_on_zookeeper(&self) -> bool {
        const LEADER_AND_ISR: i16 = 4;
        self.shared.versions.contains_key(&LEADER_AND_ISR)
    }

    pub async fn ask<R: Question>(&self, request: R) -> Outcome<R::Response> {
        self.send(request).await
    }

    /// The broker gets them in this order, and all within one round trip.
    pub async fn ask_each<R: Question>(
        &self,
        requests: impl IntoIterator<Item = R>,
    ) -> Outcome<Vec<R::Response>> {
        let turn = self.turn().await?;
        let answers = requests
            .into_iter()
            .map(|request| self.queue(&request, None))
            .collect::<Outcome<Vec<_>>>()?;
        drop(turn);
        try_join_all(answers).await
    }

    /// Shows that the broker is answering now.
    pub async fn ping(&self) -> Outcome<()> {
        self.ask(greeting()).await.map(drop)
    }

    pub(super) async fn shake_hands<R: Handshake>(&self, request: R) -> Outcome<R::Response> {
        self.queue(&request, None)?.await
    }

    async fn send<R: Request>(&self, request: R) -> Outcome<R::Response> {
        let turn = self.turn().await?;
        let answer = self.queue(&request, None)?;
        drop((turn, request));
        answer.await
    }

    /// The right to queue requests, under a login that has not run out.
    async fn turn(&self) -> Outcome<MutexGuard<'_, Option<Instant>>> {
        let mut renew_at = self.shared.renew_at.lock().await;
        if self.shared.is_spoilt.load(Ordering::Relaxed) {
            return Err(self.broken(Broken::BeforeSending));
        }
        if renew_at.is_some_and(|at| at <= Instant::now()) {
            self.shared.is_spoilt.store(true, Ordering::Relaxed);
            let failed =
                |obstacle| Error::Unsent(Fault::new(FaultKind::Unreachable, format!("{obstacle}")));
            *renew_at = self.log_in().await.map_err(failed)?;
            self.shared.is_spoilt.store(false, Ordering::Relaxed);
        }
        Ok(renew_at)
    }

    fn queue<R: Request>(
        &self,
        request: &R,
        deadline: Option<Deadline>,
    ) -> Outcome<impl Future<Output = Outcome<R::Response>> + use<'_, R>> {
        let version = self.version::<R>()?;
        let answer = self
            .shared
            .exchange(request, version, &self.node, self.retries, deadline)?;
        Ok(async move {
            let answer = answer.await.map_err(|broken| self.broken(broken))?;
            read::<R>(&answer, version).ok_or(Error::Malformed)
        })
    }

    fn broken(&self, broken: Broken) -> Error {
        let fault = |how: &str| {
            Fault::new(
                FaultKind::Unreachable,
                format!("the connection to {} {how}", self.node),
            )
        };
        match broken {
            Broken::BeforeSending => Error::Unsent(fault("was closed")),
            Broken::AfterSending(io::ErrorKind::InvalidData) => Error::Malformed,
            Broken::AfterSending(cause) => Error::Lost(fault(&format!("broke ({cause})"))),
        }
    }
}

impl Shared {
    /// A broker that does not know a version of this request says so in version 0, and names those
    /// that it knows.
    async fn offered_versions(&self, node: &Node) -> Result<ApiVersionsResponse, io::ErrorKind> {
        const MALFORMED: io::ErrorKind = io::ErrorKind::InvalidData;
        let ask = async |version| match self
            .exchange(&greeting(), version, node, 0, None)
            .or(Err(MALFORMED))?
            .await
        {
            Ok(answer) => Ok(answer),
            Err(Broken::AfterSending(cause)) => Err(cause),
            Err(Broken::BeforeSending) => Err(io::ErrorKind::UnexpectedEof),
        };
        let mut version = ApiVersionsRequest::SPOKEN.max;
        let mut answer = ask(version).await?;
        if answer.get(4..6) == Some(&Code::UnsupportedVersion.code().to_be_bytes()) {
            let known = read::<ApiVersionsRequest>(&answer, 0)
                .into_iter()
                .flat_map(|answer| answer.api_keys);
            let newest = known
                .filter(|it| it.api_key == ApiKey::ApiVersions as i16)
                .map(|it| it.max_version)
                .max();
            version = newest.unwrap_or(0).clamp(0, version - 1);
            answer = ask(version).await?;
        }
        read::<ApiVersionsRequest>(&answer, version)
            .filter(|answer| answer.error_code == 0)
            .ok_or(MALFORMED)
    }

    /// Queues the request, and logs it when it is answered or given up. The log never holds a
    /// request's contents.
    fn exchange<R: Request>(
        &self,
        request: &R,
        version: i16,
        node: &Node,
        retries: u32,
        deadline: Option<Deadline>,
    ) -> Outcome<impl Future<Output = Result<Vec<u8>, Broken>> + use<R>> {
        let correlation_id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let header = RequestHeader::default()
            .with_request_api_key(R::KEY)
            .with_request_api_version(version)
            .with_correlation_id(correlation_id)
            .with_client_id(Some(text(self.dialler.connection.client_id())));
        let unfit = |cause: String| {
            Error::Fatal(Fault::new(
                FaultKind::Other,
                format!("{} cannot carry this request: {cause}", R::NAME),
            ))
        };
        let mut frame = vec![0; 4];
        (header
            .encode(&mut frame, R::header_version(version))
            .and_then(|()| request.encode(&mut frame, version)))
        .map_err(|error| unfit(error.to_string()))?;
        let length =
            i32::try_from(frame.len() - 4).map_err(|_| unfit("it is over 2 GiB".to_owned()))?;
        frame[..4].copy_from_slice(&length.to_be_bytes());
        let (node, began) = (node.clone(), Instant::now());
        let mut entry = LogEntry {
            name: R::NAME,
            version,
            node,
            retries,
            began,
            outcome: "unanswered",
        };
        let answer = self.pipe.send(correlation_id, frame, deadline);
        Ok(async move {
            let answer = answer.await;
            entry.finish(if answer.is_ok() { "answered" } else { "broken" });
            answer
        })
    }
}

struct LogEntry {
    name: &'static str,
    version: i16,
    node: Node,
    retries: u32,
    began: Instant,
    outcome: &'static str,
}

impl LogEntry {
    fn finish(&mut self, outcome: &'static str) {
        self.outcome = outcome;
    }
}

impl Drop for LogEntry {
    fn drop(&mut self) {
        tracing::debug!(
            request = %self.name,
            version = self.version,
            broker = self.node.id,
            address = &*self.node.address,
            ms = self.began.elapsed().as_millis(),
            retries = self.retries,
            "{}", self.outcome
        );
    }
}

impl WriteChannel {
    pub fn version<R: Change>(&self) -> Outcome<i16> {
        self.0.version::<R>()
    }

    pub async fn tell<R: Change>(&self, request: R, deadline: Deadline) -> Outcome<R::Response> {
        let late = || silence(&self.0.node, deadline);
        let turn = timeout(deadline.left(), self.0.turn())
            .await
            .map_err(|_| Error::Unsent(late()))??;
        if deadline.passed() {
            return Err(Error::Unsent(late()));
        }
        let answer = self.0.queue(&request, Some(deadline))?;
        drop(turn);
        match timeout(deadline.left(), answer).await {
            Ok(Err(Error::Unsent(_))) if deadline.passed() => Err(Error::Unsent(late())),
            Ok(answer) => answer,
            Err(_) => Err(Error::Lost(late())),
        }
    }
}

pub(super) fn silence(node: &Node, deadline: Deadline) -> Fault {
    let waited = spell_duration(Duration::from_millis(
        deadline.allowed.as_millis().div_ceil(100) as u64 * 100,
    ));
    Fault::new(
        FaultKind::Timeout,
        format!("{node} did not answer within {waited}; {FROZEN}"),
    )
}

/// The error of a request that had no connection to go over.
pub(super) fn unreached(node: &Node, obstacle: &Obstacle) -> Error {
    let Obstacle {
        stage,
        nature,
        what,
        ..
    } = obstacle;
    match (stage, nature) {
        // Not `Unreachable`, which would say that the broker is down.
        (Stage::Login | Stage::Tls, Nature::Definite) => Error::Fatal(Fault::new(
            FaultKind::Other,
            format!("for {node}, {obstacle}"),
        )),
        (Stage::Protocol | Stage::Login, Nature::Silence) => Error::Unsent(Fault::new(
            FaultKind::Timeout,
            format!("{node} does not answer: {obstacle}"),
        )),
        _ if *stage == Stage::Login || node.id.is_none() => {
            Error::Unsent(Fault::new(FaultKind::Unreachable, obstacle.to_string()))
        }
        _ => Error::Unsent(Fault::new(
            FaultKind::Unreachable,
            misadvertised(node, what).to_string(),
        )),
    }
}

pub(super) fn misadvertised(node: &Node, cause: &str) -> Obstacle {
    let what = format!(
        "{node} cannot be reached at its advertised address {} ({cause})",
        code(&node.address)
    );
    Obstacle::new(
        Stage::Advertised,
        what,
        "it is down, or its `advertised.listeners` does not work from this machine",
    )
}

fn greeting() -> ApiVersionsRequest {
    ApiVersionsRequest::default()
        .with_client_software_name(text("lagbook"))
        .with_client_software_version(text(env!("CARGO_PKG_VERSION")))
}

fn read<R: Request>(mut answer: &[u8], version: i16) -> Option<R::Response> {
    decode::<ResponseHeader>(&mut answer, R::Response::header_version(version))?;
    decode(&mut answer, version)
}
