//! Finds out, while a request waits, why the cluster does not answer.

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::handle::{ConnectionFailure, Failures};
use super::probe::{Obstacle, walk_all};
use crate::cluster::deadline::Deadline;
use crate::config::Connection;
use crate::model::reading::{Fault, FaultKind};
use crate::model::time::spell_duration;
use crate::model::words::{code, counted, printable};

/// A wait that is worth explaining, although no connection has failed yet.
const SUSPICIOUS_SILENCE: Duration = Duration::from_secs(1);
pub const WALK_PATIENCE: Duration = Duration::from_secs(4);
/// A broker that is down for a shorter time may be handing over its partitions.
const BROKER_GRACE: Duration = Duration::from_secs(1);
/// With a working bootstrap address, the time in which one good broker would have answered.
const ADVERTISED_GRACE: Duration = Duration::from_secs(4);

pub struct Inquiry {
    connection: Arc<Connection>,
    began: Instant,
    failures: Failures,
    walk: Option<JoinHandle<Option<Fault>>>,
    /// Once the walk is done: what stands in the way of every bootstrap address, if anything does.
    blocked: Option<Option<Fault>>,
}

impl Inquiry {
    pub fn new(connection: &Arc<Connection>) -> Self {
        let connection = Arc::clone(connection);
        Self { connection, began: Instant::now(), failures: Failures::default(), walk: None, blocked: None }
    }

    pub fn learn(&mut self, news: Failures) {
        let Failures { connections, login, token } = &mut self.failures;
        // Older failures may long have been mended: librdkafka does not tell of a connection that works.
        for failure in news.connections.into_iter().filter(|it| it.at + WALK_PATIENCE > self.began) {
            connections.retain(|old| (&old.address, old.broker) != (&failure.address, failure.broker));
            connections.push(failure);
        }
        (*login, *token) = (news.login.or(login.take()), news.token.or(token.take()));
        let suspicious = !connections.is_empty() || self.began.elapsed() >= SUSPICIOUS_SILENCE;
        if let Some(walk) = self.walk.take_if(|walk| walk.is_finished()) {
            self.blocked = Some(walk.join().ok().flatten());
        } else if suspicious && self.walk.is_none() && self.blocked.is_none() {
            let connection = Arc::clone(&self.connection);
            self.walk = Some(std::thread::spawn(move || {
                blockade(&walk_all(&connection, &connection.addresses(), WALK_PATIENCE))
            }));
        }
    }

    /// A cause that waiting will not mend, for a cluster that has not answered yet.
    pub fn certain_cause(&self) -> Option<Fault> {
        if self.failures.token.is_some() {
            return self.login_fault();
        }
        // The walk alone is not enough: librdkafka may be getting through, slowly.
        self.failures.connections.first()?;
        self.blocked
            .clone()?
            .or_else(|| self.login_fault())
            .or_else(|| self.advertised_fault().filter(|_| self.began.elapsed() >= ADVERTISED_GRACE))
    }

    /// What kept every broker out of reach, at the deadline.
    pub fn likely_cause(&self) -> Option<Fault> {
        self.blocked.clone().flatten().or_else(|| self.login_fault())
    }

    pub fn dead_broker(&self, broker: i32) -> Option<Fault> {
        let failure = self.failure_of(Some(broker)).filter(|_| self.began.elapsed() >= BROKER_GRACE)?;
        // A connection that was merely closed is opened again at once.
        (!failure.reason.contains("Disconnected")).then(|| unreachable(broker_is_down(failure)))
    }

    /// For a request that got no answer although the cluster can be reached.
    pub fn silence(&self, leader: Option<i32>, deadline: Deadline) -> Fault {
        if let Some(failure) = self.failure_of(leader) {
            return unreachable(broker_is_down(failure));
        }
        let who = match leader {
            Some(broker) => format!("broker {broker}"),
            None => format!("the cluster at {}", code(self.connection.bootstrap())),
        };
        let waited = spell_duration(Duration::from_millis(deadline.allowed.as_millis().div_ceil(100) as u64 * 100));
        let advice = "a broker may be frozen or overloaded: `lagbook doctor` checks each";
        Fault::new(FaultKind::Timeout, format!("{who} did not answer within {waited}; {advice}"))
    }

    /// The latest failure of this broker, or of any.
    fn failure_of(&self, broker: Option<i32>) -> Option<&ConnectionFailure> {
        let mut learned = self.failures.connections.iter().rev().filter(|failure| failure.broker.is_some());
        learned.find(|failure| broker.is_none() || failure.broker == broker)
    }

    fn login_fault(&self) -> Option<Fault> {
        if let Some(cause) = &self.failures.token {
            return Some(unreachable(format!("{NO_TOKEN}: {cause}")));
        }
        let reason = self.failures.login.as_ref()?;
        let reason = code(reason.trim_start_matches("SASL authentication error: "));
        let who = self.connection.principal().map(|name| format!(" of {}", code(name))).unwrap_or_default();
        let remedy = match self.connection.mechanism() {
            Some("OAUTHBEARER") => "check the token's issuer, audience and scope, and this machine's clock",
            Some("GSSAPI") => "check the Kerberos ticket or keytab",
            _ => "check the user name and the password",
        };
        Some(unreachable(format!("{LOGIN_REFUSED}{who} ({reason}); {remedy}")))
    }

    fn advertised_fault(&self) -> Option<Fault> {
        self.failure_of(None).map(|failure| unreachable(broker_is_down(failure)))
    }
}

const NO_TOKEN: &str = "there is no token for the login";
const LOGIN_REFUSED: &str = "the broker refused the login";

pub fn is_about_login(fault: &Fault) -> bool {
    fault.detail.starts_with(NO_TOKEN) || fault.detail.starts_with(LOGIN_REFUSED)
}

fn unreachable(detail: String) -> Fault {
    Fault::new(FaultKind::Unreachable, detail)
}

fn broker_is_down(failure: &ConnectionFailure) -> String {
    format!(
        "broker {} cannot be reached at its advertised address {} ({}); it is down, or its `advertised.listeners` \
         does not work from this machine",
        failure.broker.unwrap_or(-1),
        code(&failure.address),
        code(printable(&failure.reason))
    )
}

/// The obstacle of the address that got furthest, if none got through.
pub fn blockade(walks: &[Result<(), Obstacle>]) -> Option<Fault> {
    let obstacles: Vec<&Obstacle> = walks.iter().map(|walk| walk.as_ref().err()).collect::<Option<_>>()?;
    let Obstacle { what, remedy, .. } = obstacles.iter().rev().max_by_key(|obstacle| obstacle.stage)?;
    let others = match obstacles.len() - 1 {
        0 => String::new(),
        others => format!(" ({} failed too)", counted(others, "other bootstrap server")),
    };
    Some(unreachable(format!("{what}{others}; {remedy}")))
}
