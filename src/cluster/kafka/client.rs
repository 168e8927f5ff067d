//! Sends batches of requests, and gets them answered by a deadline on a cluster that may be failing.
//!
//! librdkafka holds on to a coordinator that has moved and to a broker that has frozen. So a request that fails in
//! passing, or meets silence, goes out again on a new handle, and a handle that left one unanswered is never reused.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::deadline::Deadline;
use super::faults::is_passing;
use super::ffi::{Answer, Refusal, Request, Role};
use super::handle::{Handle, lock};
use super::trouble::Inquiry;
use crate::config::Connection;
use crate::model::cluster::Broker;
use crate::model::reading::{Fault, Reading};

pub const TICK: Duration = Duration::from_millis(20);
/// The silence after which open requests are sent again. Each further wait is half as long again.
const FIRST_SILENCE: Duration = Duration::from_millis(1500);
const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const LONGEST_BACKOFF: Duration = Duration::from_secs(1);

pub struct Client {
    pub connection: Arc<Connection>,
    current: Mutex<Option<Arc<Handle>>>,
    /// As last described. They let a new handle start although the bootstrap broker has since gone.
    pub brokers: Mutex<Vec<Broker>>,
    /// Each topic's partitions with their leaders, as last described.
    pub leaders: Mutex<HashMap<String, BTreeMap<i32, Option<i32>>>>,
    ever_answered: AtomicBool,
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
    fn open_admin(&self) -> Reading<Arc<Handle>> {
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

    fn retire(&self, handle: &Arc<Handle>) {
        lock(&self.current).take_if(|current| Arc::ptr_eq(current, handle));
    }

    /// For questions, which can be repeated. The outcomes are in the order of the requests.
    pub fn ask(&self, requests: &[Request], deadline: Deadline) -> Vec<Outcome> {
        Exchange::new(self, requests, true).run(deadline)
    }

    pub fn ask_one(&self, request: Request, deadline: Deadline) -> Outcome {
        self.ask(&[request], deadline).swap_remove(0)
    }

    /// For a change, which is sent once and never again.
    pub fn tell(&self, request: Request, deadline: Deadline) -> Outcome {
        Exchange::new(self, &[request], false).run(deadline).swap_remove(0)
    }
}

pub fn address(broker: &Broker) -> String {
    let Broker { host, port, .. } = broker;
    if host.contains(':') && !host.starts_with('[') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}

/// The attempt, the request's index, and what came back.
type Reply = (usize, usize, Result<Answer, Refusal>);

struct Attempt {
    handle: Arc<Handle>,
    unanswered: usize,
    stale: bool,
}

struct Exchange<'a> {
    client: &'a Client,
    requests: &'a [Request],
    may_repeat: bool,
    attempts: Vec<Attempt>,
    channel: (Sender<Reply>, Receiver<Reply>),
    outcomes: Vec<Option<Outcome>>,
    open: usize,
    /// The latest passing refusal of each request, which stands if nothing better comes.
    setbacks: HashMap<usize, Refusal>,
    to_repeat: Vec<usize>,
}

impl<'a> Exchange<'a> {
    fn new(client: &'a Client, requests: &'a [Request], may_repeat: bool) -> Self {
        Self {
            client,
            requests,
            may_repeat,
            attempts: Vec::new(),
            channel: channel(),
            outcomes: requests.iter().map(|_| None).collect(),
            open: requests.len(),
            setbacks: HashMap::new(),
            to_repeat: Vec::new(),
        }
    }

    fn run(mut self, deadline: Deadline) -> Vec<Outcome> {
        let mut inquiry = Inquiry::new(&self.client.connection);
        let cut_short = self.wait(&mut inquiry, deadline).err();
        for attempt in self.attempts.iter().filter(|attempt| attempt.stale || attempt.unanswered > 0) {
            self.client.retire(&attempt.handle);
        }
        if let Some(sound) = self.attempts.iter().rfind(|attempt| !attempt.stale && attempt.unanswered == 0)
            && self.attempts.len() > 1
        {
            lock(&self.client.current).get_or_insert_with(|| Arc::clone(&sound.handle));
        }
        let cause = cut_short.or_else(|| inquiry.likely_cause());
        let failure = |index| match (&cause, self.setbacks.get(&index)) {
            (Some(fault), _) => Failed::Silent(fault.clone()),
            (None, Some(refusal)) => Failed::Refused(refusal.clone()),
            (None, None) => Failed::Silent(inquiry.silence(leader(&self.requests[index]), deadline)),
        };
        self.outcomes
            .into_iter()
            .enumerate()
            .map(|(index, outcome)| outcome.unwrap_or_else(|| Err(failure(index))))
            .collect()
    }

    /// An error is a reason why no open request can be answered.
    fn wait(&mut self, inquiry: &mut Inquiry, deadline: Deadline) -> Reading<()> {
        if self.open == 0 || deadline.passed() {
            return Ok(());
        }
        self.send(self.client.handle()?, self.open_requests());
        let (mut silence, mut backoff) = (FIRST_SILENCE, FIRST_BACKOFF);
        let (mut last_news, mut last_sent) = (Instant::now(), Instant::now());
        while self.open > 0 && !deadline.passed() {
            if let Ok(reply) = self.channel.1.recv_timeout(deadline.left().min(TICK)) {
                self.take(reply);
                last_news = Instant::now();
                continue;
            }
            self.attempts.iter().for_each(|attempt| inquiry.learn(attempt.handle.failures()));
            if !self.client.ever_answered.load(Ordering::Relaxed) {
                inquiry.certain_cause().map_or(Ok(()), Err)?;
            }
            self.give_up_on_dead_leaders(inquiry);
            let again = if !self.to_repeat.is_empty() && last_sent.elapsed() >= backoff {
                backoff = (backoff * 2).min(LONGEST_BACKOFF);
                std::mem::take(&mut self.to_repeat)
            } else if self.may_repeat && last_news.max(last_sent).elapsed() >= silence {
                silence += silence / 2;
                self.open_requests()
            } else {
                continue;
            };
            self.send(self.client.open_admin()?, again);
            last_sent = Instant::now();
        }
        Ok(())
    }

    fn open_requests(&self) -> Vec<usize> {
        (0..self.requests.len()).filter(|&index| self.outcomes[index].is_none()).collect()
    }

    fn send(&mut self, handle: Arc<Handle>, indices: Vec<usize>) {
        let attempt = self.attempts.len();
        // librdkafka would pick the controller, which may be the broker that kept the last attempt waiting.
        let brokers = lock(&self.client.brokers).clone();
        let other_broker = attempt.checked_sub(1).and_then(|turn| brokers.iter().cycle().nth(turn)).map(|it| it.id);
        for &index in &indices {
            let (request, replies) = (&self.requests[index], self.channel.0.clone());
            let any_broker = matches!(request, Request::Cluster | Request::Topics { .. } | Request::Settings { .. });
            let number = handle.expect(move |answer| drop(replies.send((attempt, index, answer))));
            handle.native().send(request, number, other_broker.filter(|_| any_broker));
        }
        self.attempts.push(Attempt { handle, unanswered: indices.len(), stale: false });
    }

    fn take(&mut self, (attempt, index, answer): Reply) {
        let attempt = &mut self.attempts[attempt];
        attempt.unanswered -= 1;
        let setback = passing_refusal(&answer);
        attempt.stale |= setback.is_some();
        match setback {
            _ if self.outcomes[index].is_some() => {}
            Some(refusal) if self.may_repeat => {
                self.setbacks.insert(index, refusal);
                self.to_repeat.push(index);
            }
            _ => {
                self.client.ever_answered.fetch_or(answer.is_ok(), Ordering::Relaxed);
                self.settle(index, answer.map_err(Failed::Refused));
            }
        }
    }

    fn give_up_on_dead_leaders(&mut self, inquiry: &Inquiry) {
        for index in self.open_requests() {
            if let Some(fault) = leader(&self.requests[index]).and_then(|broker| inquiry.dead_broker(broker)) {
                self.settle(index, Err(Failed::Silent(fault)));
            }
        }
    }

    fn settle(&mut self, index: usize, outcome: Outcome) {
        self.outcomes[index] = Some(outcome);
        self.open -= 1;
    }
}

fn leader(request: &Request) -> Option<i32> {
    match request {
        Request::Offsets { leader, .. } => Some(*leader),
        _ => None,
    }
}

/// Coordinators put an error that concerns the whole request on each of its rows.
fn passing_refusal(answer: &Result<Answer, Refusal>) -> Option<Refusal> {
    match answer {
        Err(refusal) => Some(refusal.clone()).filter(|refusal| is_passing(refusal.code)),
        Ok(Answer::Rows(rows)) => {
            let code = rows.iter().find_map(|row| row.error.filter(|code| is_passing(*code)))?;
            Some(Refusal { code, text: String::new() })
        }
        Ok(_) => None,
    }
}
