//! Sends batches of requests, and gets them answered by a deadline on a cluster that may be failing.
//!
//! librdkafka holds on to a coordinator that has moved and to a broker that has frozen. So a request that fails in
//! passing, or meets silence, goes out again on a new handle, and a handle that left one unanswered is never reused.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use super::client::{Client, Failed, Outcome, TICK};
use super::faults::is_passing;
use super::ffi::{Answer, Refusal, Request};
use super::handle::{Handle, lock};
use super::trouble::Inquiry;
use crate::cluster::deadline::Deadline;
use crate::model::reading::Reading;

/// The silence after which open requests are sent again. Each further wait is half as long again.
const FIRST_SILENCE: Duration = Duration::from_millis(1500);
/// A long batch may keep a healthy broker busy for a while before its first answer.
const SILENCE_PER_REQUEST: Duration = Duration::from_millis(2);
const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const LONGEST_BACKOFF: Duration = Duration::from_secs(1);

/// The attempt, the request's index, and what came back.
type Reply = (usize, usize, Result<Answer, Refusal>);

struct Attempt {
    handle: Arc<Handle>,
    unanswered: usize,
    stale: bool,
}

pub struct Exchange<'a> {
    client: &'a Client,
    requests: &'a [Request],
    guesses: &'a [Option<i32>],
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
    pub fn new(client: &'a Client, requests: &'a [Request], guesses: &'a [Option<i32>], may_repeat: bool) -> Self {
        Self {
            client,
            requests,
            guesses,
            may_repeat,
            attempts: Vec::new(),
            channel: channel(),
            outcomes: requests.iter().map(|_| None).collect(),
            open: requests.len(),
            setbacks: HashMap::new(),
            to_repeat: Vec::new(),
        }
    }

    pub fn run(mut self, deadline: Deadline) -> Vec<Outcome> {
        let mut inquiry = Inquiry::new(&self.client.connection);
        let cut_short = self.wait(&mut inquiry, deadline).err();
        for attempt in self.attempts.iter().filter(|attempt| attempt.stale || attempt.unanswered > 0) {
            self.client.retire(&attempt.handle);
        }
        if let Some(sound) = self.attempts.iter().rfind(|attempt| !attempt.stale && attempt.unanswered == 0)
            && self.attempts.len() > 1
        {
            self.client.adopt(&sound.handle);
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
        let (mut silence, mut backoff) =
            (FIRST_SILENCE + SILENCE_PER_REQUEST * self.open.min(1000) as u32, FIRST_BACKOFF);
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
            let guess = self.guesses.get(index).copied().flatten().filter(|_| attempt == 0);
            handle.native().send(request, number, guess.or(other_broker.filter(|_| any_broker)));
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
