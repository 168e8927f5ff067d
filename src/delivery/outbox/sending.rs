//! Works through the pending notes, with retries.

use std::time::Duration;

use super::{Entry, Outbox, State};
use crate::delivery::Delivery;
use crate::delivery::attempt::{Sent, attempt};
use crate::delivery::pacing::{Pacing, backoff};
use crate::delivery::routes::Route;
use crate::host::clock::{Clock, SystemClock};
use crate::host::interrupt::Interrupt;
use crate::model::time::{after, between, utc};
use crate::model::words::code;

impl Outbox {
    /// Sends what is pending, with a few seconds of retries.
    pub fn deliver(&self, interrupt: &Interrupt) -> Vec<Delivery> {
        self.deliver_paced(&Pacing::default(), interrupt)
    }

    /// Routes go side by side, so that one outage does not delay another route. Each keeps its notes in order.
    pub fn deliver_paced(&self, pacing: &Pacing, interrupt: &Interrupt) -> Vec<Delivery> {
        if !self.pending() {
            return Vec::new();
        }
        let send_all = || {
            let _lock = self.lock(interrupt)?;
            let queues = self.queues()?;
            Ok(std::thread::scope(|scope| {
                let start = |(route, queue)| scope.spawn(move || self.send_queue(&route, queue, pacing, interrupt));
                let senders: Vec<_> = queues.into_iter().map(start).collect();
                let finish = |sender: std::thread::ScopedJoinHandle<'_, _>| {
                    sender.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                };
                senders.into_iter().flat_map(finish).collect()
            }))
        };
        send_all().unwrap_or_else(|cause| {
            vec![Delivery { destination: "outbox".into(), outcome: Err(cause), left_out: Vec::new() }]
        })
    }

    fn queues(&self) -> Result<Vec<(Route, Vec<Entry>)>, String> {
        let mut queues: Vec<_> = self.stored_routes()?.into_iter().map(|route| (route, Vec::new())).collect();
        for entry in self.entries()?.into_iter().filter(Entry::is_pending) {
            let queue = queues.iter_mut().find(|(route, _)| route.name == entry.route);
            queue.ok_or_else(|| format!("the route {} is gone; give it again", code(&entry.route)))?.1.push(entry);
        }
        Ok(queues)
    }

    fn send_queue(&self, route: &Route, queue: Vec<Entry>, pacing: &Pacing, interrupt: &Interrupt) -> Vec<Delivery> {
        let mut deliveries = Vec::new();
        for mut entry in queue {
            let outcome = self.send(route, &mut entry, pacing, interrupt);
            let failed = outcome.is_err();
            deliveries.push(entry.delivery(outcome));
            if failed {
                break;
            }
        }
        deliveries
    }

    fn send(&self, route: &Route, entry: &mut Entry, pacing: &Pacing, interrupt: &Interrupt) -> Result<Sent, String> {
        let target = route.target()?;
        let give_up = after(SystemClock.now(), pacing.patience);
        let (mut failures, mut wait, mut cause) = (0, Duration::ZERO, "not sent yet".to_owned());
        loop {
            let now = SystemClock.now();
            if let Some(until) = entry.not_before.max(pacing.paused_until(route)).filter(|until| *until > now) {
                if until > give_up {
                    return Err(format!("{cause}; the service asks for a pause until {}", utc(until)));
                }
                wait = wait.max(between(now, until));
            }
            if failures > 0 && after(now, wait) > give_up || SystemClock.sleep(wait, interrupt).is_err() {
                return Err(cause);
            }
            let was_unsure = entry.state == State::Unsure;
            if !was_unsure {
                entry.state = State::Unsure;
                self.save(entry)?;
            }
            let trouble = match attempt(&target, &entry.message, &entry.marker, was_unsure, interrupt) {
                Ok(sent) => {
                    entry.state = State::Delivered(sent.clone());
                    return self.save(entry).map(|()| sent);
                }
                Err(trouble) => trouble,
            };
            if !was_unsure && !trouble.may_have_arrived {
                entry.state = State::Unsent;
            }
            entry.not_before = trouble.pause.map(|pause| pacing.pause(route, pause));
            self.save(entry)?;
            if !trouble.passing {
                return Err(trouble.cause);
            }
            failures += 1;
            (wait, cause) = (backoff(failures), trouble.cause);
        }
    }
}
