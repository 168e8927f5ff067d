//! Works through the pending notes, with retries.

use std::time::Duration;

use super::{Entry, Outbox, State};
use crate::delivery::Delivery;
use crate::delivery::attempt::{Approach, Sent, attempt};
use crate::delivery::pacing::{Pacing, backoff};
use crate::delivery::routes::Route;
use crate::host::clock::{Clock, SystemClock};
use crate::host::interrupt::Interrupt;
use crate::model::time::{after, between, utc};
use crate::model::words::code;

#[derive(Clone, Copy)]
struct Sender<'a> {
    pacing: &'a Pacing,
    interrupt: &'a Interrupt,
    /// Nobody has asked for this try, and many more may follow.
    unattended: bool,
}

impl Outbox {
    /// Sends what is pending, with a few seconds of retries.
    pub fn deliver(&self, interrupt: &Interrupt) -> Vec<Delivery> {
        self.deliver_paced(&Pacing::default(), interrupt)
    }

    /// Routes go side by side, so that one outage does not delay another route. Each keeps its notes in order.
    pub fn deliver_paced(&self, pacing: &Pacing, interrupt: &Interrupt) -> Vec<Delivery> {
        let routes = match self.pending_routes() {
            Ok(routes) => routes,
            Err(cause) => return failure("outbox", cause),
        };
        let sender = Sender { pacing, interrupt, unattended: false };
        std::thread::scope(|scope| {
            let threads: Vec<_> =
                routes.iter().map(|route| scope.spawn(move || self.send_route(&route.name, sender))).collect();
            let finish = |thread: std::thread::ScopedJoinHandle<'_, _>| {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            threads.into_iter().flat_map(finish).collect()
        })
    }

    /// Sends one route's notes, for a caller that tries again by itself until they are out.
    pub fn deliver_route(&self, name: &str, pacing: &Pacing, interrupt: &Interrupt) -> Vec<Delivery> {
        self.send_route(name, Sender { pacing, interrupt, unattended: true })
    }

    fn send_route(&self, name: &str, sender: Sender) -> Vec<Delivery> {
        let send_all = || {
            let _lock = self.lock_route(name, sender.interrupt)?;
            let route = self.stored_routes()?.into_iter().find(|route| route.name == name);
            let mut deliveries = Vec::new();
            for mut entry in self.entries()?.into_iter().filter(|entry| entry.route == name && entry.is_pending()) {
                let route = route.as_ref().ok_or_else(|| format!("the route {} is gone; give it again", code(name)))?;
                let outcome = self.send(route, &mut entry, sender);
                let failed = outcome.is_err();
                deliveries.push(entry.delivery(outcome));
                if failed {
                    break;
                }
            }
            Ok(deliveries)
        };
        send_all().unwrap_or_else(|cause| failure(name, cause))
    }

    fn send(&self, route: &Route, entry: &mut Entry, sender: Sender) -> Result<Sent, String> {
        let Sender { pacing, interrupt, unattended } = sender;
        let save = |entry: &Entry| self.lock_files().and_then(|_lock| self.save(entry));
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
                save(entry)?;
            }
            let approach = match was_unsure {
                true if entry.unlisted && unattended => Approach::FindOnly,
                true => Approach::FindOrPost,
                false => Approach::Post,
            };
            let trouble = match attempt(&target, &entry.message, &entry.marker, approach, interrupt) {
                Ok(sent) => {
                    entry.state = State::Delivered(sent.clone());
                    return save(entry).map(|()| sent);
                }
                Err(trouble) => trouble,
            };
            if !was_unsure && !trouble.may_have_arrived {
                entry.state = State::Unsent;
            }
            entry.unlisted |= trouble.unlisted;
            entry.not_before = trouble.pause.map(|pause| pacing.pause(route, pause));
            save(entry)?;
            if !trouble.passing {
                return Err(trouble.cause);
            }
            failures += 1;
            (wait, cause) = (backoff(failures), trouble.cause);
        }
    }
}

fn failure(destination: &str, cause: String) -> Vec<Delivery> {
    vec![Delivery { destination: destination.into(), outcome: Err(cause), left_out: Vec::new() }]
}
