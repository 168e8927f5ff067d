//! Works through the pending notes, with retries.

use std::time::Duration;

use super::{Outbox, State, StoredNote};
use crate::delivery::attempt::{Approach, Sent, attempt};
use crate::delivery::note::Note;
use crate::delivery::pacing::{Pacing, backoff};
use crate::delivery::routes::Route;
use crate::delivery::services::Opens;
use crate::delivery::{Delivery, DeliveryError};
use crate::host::clock::{Clock, SystemClock};
use crate::host::interrupt::Interrupt;
use crate::model::time::{after, before, between};
use crate::store::StoreError;
use crate::store::backend::Held;

/// How far a service's clock may be behind ours.
const CLOCKS_APART: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy)]
pub(super) struct Sender<'a> {
    pacing: &'a Pacing,
    pub interrupt: &'a Interrupt,
    /// Nobody has asked for this try, and many more may follow.
    unattended: bool,
    /// The lock under which it sends.
    pub turn: &'a dyn Held,
}

impl Outbox {
    /// Sends what is pending, with a few seconds of retries.
    pub fn deliver(&self, interrupt: &Interrupt) -> Vec<Delivery> {
        self.deliver_paced(&Pacing::default(), interrupt)
    }

    /// Routes go side by side, so that one outage does not delay another route. Each keeps its
    /// notes in order.
    pub fn deliver_paced(&self, pacing: &Pacing, interrupt: &Interrupt) -> Vec<Delivery> {
        let routes = match self.pending_routes() {
            Ok(routes) => routes,
            Err(cause) => return failure("outbox", cause),
        };
        std::thread::scope(|scope| {
            let threads: Vec<_> = routes
                .iter()
                .map(|route| {
                    scope.spawn(move || self.send_route(&route.name, pacing, interrupt, false))
                })
                .collect();
            let finish = |thread: std::thread::ScopedJoinHandle<'_, _>| {
                thread
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            threads.into_iter().flat_map(finish).collect()
        })
    }

    /// Sends one route's notes, for a caller that tries again by itself until they are out.
    pub fn deliver_route(
        &self,
        name: &str,
        pacing: &Pacing,
        interrupt: &Interrupt,
    ) -> Vec<Delivery> {
        self.send_route(name, pacing, interrupt, true)
    }

    fn send_route(
        &self,
        name: &str,
        pacing: &Pacing,
        interrupt: &Interrupt,
        unattended: bool,
    ) -> Vec<Delivery> {
        let send_all = || {
            let turn = self.outboxes().lock_route(&self.id, name, interrupt)?;
            let sender = Sender {
                pacing,
                interrupt,
                unattended,
                turn: &*turn,
            };
            let route = self
                .stored_routes()?
                .into_iter()
                .find(|route| route.name == name);
            let mut deliveries = Vec::new();
            for mut note in self
                .notes()?
                .into_iter()
                .filter(|note| note.route == name && note.is_pending())
            {
                let route = route
                    .as_ref()
                    .ok_or_else(|| DeliveryError::RouteGone { name: name.into() })?;
                let outcome = match route.opens() {
                    Opens::Nothing => send(route, &mut note, sender, |note| {
                        self.save(note, sender.turn)
                    }),
                    _ => self.send_to_new_ticket(route, &mut note, sender),
                };
                let failed = outcome.is_err();
                deliveries.push(note.delivery(outcome));
                if failed {
                    break;
                }
            }
            Ok(deliveries)
        };
        send_all().unwrap_or_else(|cause| failure(name, cause))
    }
}

/// `save` stores each change of the note's state.
pub(super) fn send(
    route: &Route,
    note: &mut StoredNote,
    sender: Sender,
    save: impl Fn(&StoredNote) -> Result<(), StoreError>,
) -> Result<Sent, DeliveryError> {
    let Sender {
        pacing,
        interrupt,
        unattended,
        turn,
    } = sender;
    let target = route.target()?;
    let opens = target.service.opens() != Opens::Nothing;
    let give_up = after(SystemClock.now(), pacing.patience);
    let (mut failures, mut wait, mut cause) = (0, Duration::ZERO, DeliveryError::NotSent);
    loop {
        let now = SystemClock.now();
        if let Some(until) = note
            .not_before
            .max(pacing.paused_until(route))
            .filter(|until| *until > now)
        {
            if until > give_up {
                return Err(DeliveryError::Paused {
                    last: Box::new(cause),
                    until,
                });
            }
            wait = wait.max(between(now, until));
        }
        if failures > 0 && after(now, wait) > give_up || SystemClock.sleep(wait, interrupt).is_err()
        {
            return Err(cause);
        }
        let was_unsure = note.state == State::Unsure;
        let tried = note.tried.filter(|_| was_unsure);
        if let Some(tried) = tried.filter(|_| opens) {
            let shown = between(SystemClock.now(), after(tried, target.search_delay));
            if SystemClock
                .sleep(shown.min(target.search_delay), interrupt)
                .is_err()
            {
                return Err(cause);
            }
        }
        note.tried = Some(SystemClock.now());
        if !was_unsure {
            note.first_tried = note.tried;
        }
        note.state = State::Unsure;
        save(note)?;
        let approach = match was_unsure {
            // A ticket that was taken is there, whether or not it can be found.
            true if note.unlisted && (unattended || opens) => Approach::FindOnly,
            true => Approach::FindOrPost,
            false => Approach::Post,
        };
        let mut written = Note::new(&note.message, &note.marker);
        written.since = note
            .first_tried
            .map_or(written.since, |it| before(it, CLOCKS_APART));
        let may_post = || Ok(turn.confirm(target.timeout)?);
        let failed = match attempt(&target, &written, approach, interrupt, may_post) {
            Ok(sent) => {
                note.state = State::Delivered(sent.clone());
                save(note)?;
                return Ok(sent);
            }
            Err(failed) => failed,
        };
        if !was_unsure && !failed.may_have_arrived {
            note.state = State::Unsent;
        }
        note.unlisted |= failed.unlisted;
        note.not_before = failed.pause.map(|pause| pacing.pause(route, pause));
        save(note)?;
        if !failed.is_transient {
            return Err(failed.cause);
        }
        failures += 1;
        (wait, cause) = (backoff(failures), failed.cause);
    }
}

fn failure(destination: &str, cause: DeliveryError) -> Vec<Delivery> {
    vec![Delivery {
        destination: destination.into(),
        outcome: Err(cause),
        left_out: Vec::new(),
    }]
}
