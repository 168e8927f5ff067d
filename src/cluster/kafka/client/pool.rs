//! One connection for each address, opened when first needed, and no sooner again than its backoff
//! allows.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::future::{BoxFuture, FutureExt, Shared};

use super::channel::Channel;
use super::dial::{Dialler, Nature, Obstacle, Stage};
use super::probe::probe;
use super::{Node, lock};
use crate::config::Connection;

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
/// What AWS asks of MSK's clients, whose brokers limit the rate of logins.
const LOGIN_BACKOFF: Duration = Duration::from_secs(1);
const MAX_BACKOFF: Duration = Duration::from_secs(2);
/// A broker that has owed an answer for this long is not the first choice for more.
const SLOW: Duration = Duration::from_millis(500);

pub struct Pool {
    connection: Arc<Connection>,
    slots: Mutex<HashMap<Arc<str>, Slot>>,
}

/// The latest attempt to connect to an address.
#[derive(Clone)]
struct Slot {
    outcome: Shared<BoxFuture<'static, Result<Channel, Failure>>>,
    dialler: Dialler,
    /// How many attempts in a row failed before this one, and why the last did.
    earlier: Option<(u32, Obstacle)>,
}

#[derive(Clone)]
struct Failure {
    obstacle: Obstacle,
    retry_at: Instant,
}

/// From the best choice for a request to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Health {
    Ready,
    Untried,
    Slow,
    Failing,
}

impl Pool {
    pub fn new(connection: Arc<Connection>) -> Self {
        Self {
            connection,
            slots: Mutex::default(),
        }
    }

    /// Starts to connect at once. During a backoff it gives the last obstacle, and makes no
    /// attempt.
    pub fn channel(&self, node: &Node) -> impl Future<Output = Result<Channel, Obstacle>> + use<> {
        self.check_out(node, false)
    }

    /// The same, but a new attempt that follows a failure first probes the listener for its cause.
    pub fn probed_channel(
        &self,
        node: &Node,
    ) -> impl Future<Output = Result<Channel, Obstacle>> + use<> {
        self.check_out(node, true)
    }

    fn check_out(
        &self,
        node: &Node,
        may_probe: bool,
    ) -> impl Future<Output = Result<Channel, Obstacle>> + use<> {
        let mut slots = lock(&self.slots);
        let attempt = |earlier, probes| {
            Slot::open(
                Dialler::new(&self.connection, &node.address),
                earlier,
                probes,
            )
        };
        let slot = slots
            .entry(Arc::clone(&node.address))
            .or_insert_with(|| attempt(None, false));
        match slot.outcome.peek() {
            Some(Ok(channel)) if !channel.is_usable() => *slot = attempt(None, may_probe),
            Some(Err(Failure { obstacle, retry_at })) if *retry_at <= Instant::now() => {
                let failures = slot
                    .earlier
                    .as_ref()
                    .map_or(1, |(failures, _)| failures.saturating_add(1));
                let is_puzzling =
                    obstacle.nature == Nature::Unclear && obstacle.stage < Stage::Login;
                *slot = attempt(Some((failures, obstacle.clone())), may_probe && is_puzzling);
            }
            _ => {}
        }
        let (outcome, node) = (slot.outcome.clone(), node.clone());
        async move {
            let mut channel = outcome.await.map_err(|failure| failure.obstacle)?;
            channel.node = node;
            Ok(channel)
        }
    }

    pub fn health(&self, node: &Node) -> Health {
        match lock(&self.slots)
            .get(&node.address)
            .map(|slot| slot.outcome.peek())
        {
            Some(Some(Ok(channel))) if channel.silence() >= SLOW => Health::Slow,
            Some(Some(Ok(channel))) if channel.is_usable() => Health::Ready,
            None | Some(Some(Ok(_))) => Health::Untried,
            Some(None) => Health::Slow,
            Some(Some(Err(_))) => Health::Failing,
        }
    }

    /// Why there is no connection so far, unless there is one.
    pub fn obstacle(&self, node: &Node) -> Option<Obstacle> {
        let slot = lock(&self.slots).get(&node.address).cloned()?;
        match slot.outcome.peek() {
            Some(outcome) => outcome
                .as_ref()
                .err()
                .map(|failure| failure.obstacle.clone()),
            None => Some(
                slot.earlier
                    .clone()
                    .map_or_else(|| slot.dialler.stalled(), |(_, obstacle)| obstacle),
            ),
        }
    }

    /// False while the broker is sending answers. A connection that has been silent for this long
    /// is handed out no more, since the network may have dropped it. Those who hold it go on
    /// waiting.
    pub fn retire_if_silent(&self, node: &Node, silence: Duration) -> bool {
        let mut slots = lock(&self.slots);
        match slots
            .get(&node.address)
            .and_then(|slot| slot.outcome.peek())
        {
            Some(Ok(channel)) if channel.silence() < silence => false,
            Some(Ok(_)) => slots.remove(&node.address).is_some(),
            _ => true,
        }
    }
}

impl Slot {
    /// The attempt runs as a task of its own, so that it serves the next caller if this one gives
    /// up.
    fn open(dialler: Dialler, earlier: Option<(u32, Obstacle)>, probes: bool) -> Self {
        let (own, retries) = (
            dialler.clone(),
            earlier.as_ref().map_or(0, |(failures, _)| *failures),
        );
        let attempt = async move {
            let (began, address) = (Instant::now(), Arc::clone(&own.address));
            let opened = async {
                if probes {
                    own.within(own.connection.socket().setup_timeout, probe(&own))
                        .await?;
                }
                Channel::open(own).await
            };
            let (opened, ms) = (opened.await, began.elapsed().as_millis());
            match &opened {
                Ok(_) => tracing::info!(address = &*address, ms, retries, "connected"),
                Err(obstacle) => tracing::warn!(
                    address = &*address,
                    ms,
                    retries,
                    "no connection: {}",
                    obstacle.what
                ),
            }
            opened.map_err(|obstacle| Failure {
                retry_at: Instant::now() + backoff(retries, obstacle.stage),
                obstacle,
            })
        };
        let outcome = attempt.boxed().shared();
        tokio::spawn(outcome.clone().map(drop));
        Self {
            outcome,
            dialler,
            earlier,
        }
    }
}

fn backoff(retries: u32, stage: Stage) -> Duration {
    let first = if stage == Stage::Login {
        LOGIN_BACKOFF
    } else {
        FIRST_BACKOFF
    };
    (first * (1 << retries.min(8)))
        .min(MAX_BACKOFF)
        .mul_f64(1.0 + fastrand::f64() / 4.0)
}
