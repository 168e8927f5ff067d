//! The handles on one cluster, and what has been learnt about it.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::exchange::Exchange;
use super::ffi::{Answer, Refusal, Request, Role};
use super::handle::{Handle, lock};
use crate::cluster::deadline::Deadline;
use crate::config::Connection;
use crate::model::cluster::Broker;
use crate::model::reading::{Fault, Reading};

pub const TICK: Duration = Duration::from_millis(20);

pub struct Client {
    pub connection: Arc<Connection>,
    current: Mutex<Option<Arc<Handle>>>,
    /// As last described. They let a new handle start although the bootstrap broker has since gone.
    pub brokers: Mutex<Vec<Broker>>,
    /// Each topic's partitions with their leaders, as last described.
    pub leaders: Mutex<HashMap<String, BTreeMap<i32, Option<i32>>>>,
    pub ever_answered: AtomicBool,
}

/// Why a request has no answer.
#[derive(Clone)]
pub enum Failed {
    Refused(Refusal),
    Silent(Fault),
}

pub type Outcome = Result<Answer, Failed>;

impl Client {
    /// Starts to connect in the background.
    pub fn new(connection: &Connection) -> Reading<Self> {
        let client = Self {
            connection: Arc::new(connection.clone()),
            current: Mutex::default(),
            brokers: Mutex::default(),
            leaders: Mutex::default(),
            ever_answered: AtomicBool::new(false),
        };
        client.handle()?;
        Ok(client)
    }

    pub fn open(&self, role: Role, settings: &[(&str, &str)]) -> Reading<Handle> {
        let known = lock(&self.brokers).iter().map(|broker| format!(",{}", address(broker))).collect::<String>();
        let bootstrap = format!("{}{known}", self.connection.bootstrap());
        Handle::open(&self.connection, role, &[settings, &[("bootstrap.servers", &bootstrap)]].concat())
    }

    /// A consumer with a group id, since librdkafka crashes on a coordinator error without one. It never subscribes
    /// or commits. It connects to all brokers at once, so that a silent one holds up no request for another.
    pub fn open_admin(&self) -> Reading<Arc<Handle>> {
        let settings = [
            ("group.id", "lagbook-never-joins"),
            ("enable.auto.commit", "false"),
            ("enable.sparse.connections", "false"),
        ];
        self.open(Role::Consumer, &settings).map(Arc::new)
    }

    pub fn handle(&self) -> Reading<Arc<Handle>> {
        let mut current = lock(&self.current);
        let handle = current.clone().map_or_else(|| self.open_admin(), Ok)?;
        Ok(Arc::clone(current.insert(handle)))
    }

    /// Forgets the handle's idea of who leads and coordinates what.
    pub fn start_afresh(&self) {
        lock(&self.current).take();
    }

    pub fn retire(&self, handle: &Arc<Handle>) {
        lock(&self.current).take_if(|current| Arc::ptr_eq(current, handle));
    }

    /// Makes it the current handle, unless there is one.
    pub fn adopt(&self, handle: &Arc<Handle>) {
        lock(&self.current).get_or_insert_with(|| Arc::clone(handle));
    }

    /// For questions, which can be repeated. The outcomes are in the order of the requests.
    pub fn ask(&self, requests: &[Request], deadline: Deadline) -> Vec<Outcome> {
        self.ask_at(requests, &[], deadline)
    }

    /// The same, with the broker to try first for each request. A wrong guess costs only a second attempt.
    pub fn ask_at(&self, requests: &[Request], guesses: &[Option<i32>], deadline: Deadline) -> Vec<Outcome> {
        Exchange::new(self, requests, guesses, true).run(deadline)
    }

    pub fn ask_one(&self, request: Request, deadline: Deadline) -> Outcome {
        self.ask(&[request], deadline).swap_remove(0)
    }

    /// For a change, which is sent once and never again.
    pub fn tell(&self, request: Request, deadline: Deadline) -> Outcome {
        Exchange::new(self, &[request], &[], false).run(deadline).swap_remove(0)
    }
}

pub fn address(broker: &Broker) -> String {
    let Broker { host, port, .. } = broker;
    if host.contains(':') && !host.starts_with('[') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}
