//! A librdkafka instance with a thread that hands out its answers and notes its failed connections.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::ffi::{Answer, Event, Native, Refusal, Role, SetupError};
use crate::config::Connection;
use crate::model::reading::{Fault, FaultKind, Reading};
use crate::model::words::{code, printable};

const IDLE_CHECK: Duration = Duration::from_millis(50);

/// The user's settings may replace these.
const DEFAULTS: [(&str, &str); 3] =
    [("client.id", "lagbook"), ("socket.connection.setup.timeout.ms", "6000"), ("socket.nagle.disable", "true")];

const FIXED: [(&str, &str); 4] = [
    ("allow.auto.create.topics", "false"),
    ("enable.metrics.push", "false"),
    ("reconnect.backoff.ms", "50"),
    ("reconnect.backoff.max.ms", "1000"),
];

type Recipient = Box<dyn FnOnce(Result<Answer, Refusal>) + Send>;

/// Dropping it costs nothing: its thread does the waiting.
pub struct Handle {
    native: Arc<Native>,
    inbox: Arc<Inbox>,
    next_number: AtomicUsize,
}

#[derive(Default)]
struct Inbox {
    recipients: Mutex<HashMap<usize, Recipient>>,
    failures: Mutex<Failures>,
}

#[derive(Clone, Default)]
pub struct Failures {
    /// The latest for each address.
    pub connections: Vec<ConnectionFailure>,
    /// Why a broker refused the login.
    pub login: Option<String>,
    /// Why there is no token to log in with.
    pub token: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ConnectionFailure {
    pub address: String,
    /// `None` for a bootstrap address.
    pub broker: Option<i32>,
    pub reason: String,
    pub at: Instant,
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Handle {
    pub fn open(connection: &Arc<Connection>, role: Role, settings: &[(&str, &str)]) -> Reading<Self> {
        let own = connection.settings().map(|(key, value)| (key, value.expose()));
        let settings = DEFAULTS.into_iter().chain(own).chain(FIXED).chain(settings.iter().copied());
        let native = Arc::new(Native::new(role, settings).map_err(|error| setup_fault(error, connection))?);
        let inbox = Arc::new(Inbox::default());
        let (shared, connection) = ((Arc::clone(&native), Arc::clone(&inbox)), Arc::clone(connection));
        std::thread::Builder::new()
            .spawn(move || shared.1.serve(&shared.0, &connection))
            .map_err(|error| Fault::new(FaultKind::Other, format!("cannot start the Kafka client: {error}")))?;
        Ok(Self { native, inbox, next_number: AtomicUsize::new(1) })
    }

    pub fn native(&self) -> &Native {
        &self.native
    }

    /// The number to send a request with, so that `recipient` gets its answer.
    pub fn expect(&self, recipient: impl FnOnce(Result<Answer, Refusal>) + Send + 'static) -> usize {
        let number = self.next_number.fetch_add(1, Ordering::Relaxed);
        lock(&self.inbox.recipients).insert(number, Box::new(recipient));
        number
    }

    pub fn failures(&self) -> Failures {
        lock(&self.inbox.failures).clone()
    }
}

fn setup_fault(error: SetupError, connection: &Connection) -> Fault {
    let detail = match error {
        SetupError::Setting(key) => format!("the Kafka client cannot use the value of {}; correct it", code(key)),
        SetupError::Client(text) => format!("cannot set up the Kafka client: {}", printable(&connection.redact(&text))),
    };
    Fault::new(FaultKind::Unreachable, detail)
}

impl Inbox {
    /// Runs until the handle is gone, so that it is this thread that closes the instance.
    fn serve(&self, native: &Arc<Native>, connection: &Connection) {
        while Arc::strong_count(native) > 1 {
            match native.next_event(IDLE_CHECK) {
                Some(Event::Answers(answers)) => {
                    for (number, answer) in answers {
                        let recipient = lock(&self.recipients).remove(&number);
                        recipient.into_iter().zip([answer]).for_each(|(recipient, answer)| recipient(answer));
                    }
                }
                Some(Event::ConnectionFailed { text, at_login }) => self.note(&text, at_login, connection),
                Some(Event::TokenWanted) => {
                    let failure = supply_token(native, connection).inspect_err(|_| native.set_no_token()).err();
                    lock(&self.failures).token = failure;
                }
                None => {}
            }
        }
    }

    fn note(&self, line: &str, at_login: bool, connection: &Connection) {
        let Some(mut failure) = parse_failure(line) else { return };
        failure.reason = connection.redact(&failure.reason);
        let mut failures = lock(&self.failures);
        // "Local:" marks a connection that broke during the login, which says nothing about the credentials.
        if at_login && !failure.reason.contains("Local: ") {
            failures.login = Some(failure.reason.clone());
        }
        failures.connections.retain(|old| (&old.address, old.broker) != (&failure.address, failure.broker));
        failures.connections.push(failure);
    }
}

fn supply_token(native: &Native, connection: &Connection) -> Result<(), String> {
    let token = connection.token()?;
    let accepted = native.set_token(token.value.expose(), token.expires.timestamp_millis(), &token.extensions);
    accepted.then_some(()).ok_or_else(|| "it is not a bearer token, or a SASL extension is malformed".to_owned())
}

/// Reads `[thrd:…]: ssl://host:port/3: reason (after 5ms in state CONNECT)`, where the first and last parts may lack.
fn parse_failure(line: &str) -> Option<ConnectionFailure> {
    let line = line.strip_prefix("[thrd:").and_then(|rest| rest.split_once("]: ")).map_or(line, |(_, rest)| rest);
    let (name, reason) = line.split_once(": ")?;
    let (address, broker) = name.rsplit("://").next()?.rsplit_once('/')?;
    let broker =
        if broker == "bootstrap" { None } else { Some(broker.parse().ok().filter(|_| address.contains(':'))?) };
    let reason = reason.rsplit_once(" (after ").map_or(reason, |(reason, _)| reason).to_owned();
    Some(ConnectionFailure { address: address.to_owned(), broker, reason, at: Instant::now() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_line_gives_address_broker_and_reason() {
        let parts = |line| parse_failure(line).map(|failure| (failure.address, failure.broker, failure.reason));
        assert_eq!(
            parts("[thrd:ssl://k:9093/3]: ssl://k:9093/3: Connect to k failed: refused (after 0ms in state CONNECT)"),
            Some(("k:9093".into(), Some(3), "Connect to k failed: refused".into()))
        );
        assert_eq!(parts("k:9092/bootstrap: Disconnected"), Some(("k:9092".into(), None, "Disconnected".into())));
        assert_eq!(parts("GroupCoordinator/1: k:9092: Disconnected"), None);
    }
}
