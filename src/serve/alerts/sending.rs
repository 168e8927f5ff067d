//! Gets the entries' notes out. One thread files them in their outboxes, and starts a thread for
//! each route that is due.
//!
//! Each service has senders of its own, and each route its own retries. So one that hangs or fails
//! holds up no other.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;

use serde_json::json;

use super::entry::PendingNote;
use super::rules::Subject;
use super::tracker::FORGOTTEN_AFTER;
use super::turn::Turn;
use crate::delivery::{Delivery, DeliveryError, Outbox, PendingRoute};
use crate::host::clock::{Clock, SystemClock};
use crate::host::interrupt::Interrupt;
use crate::model::time::{Timestamp, between};
use crate::serve::{Level, Server};
use crate::store::OutboxId;

const SENDERS_PER_SERVICE: usize = 4;

/// One entry's pending notes on one route.
#[derive(Clone)]
struct Shipment {
    /// The entry's key.
    entry: String,
    group: Option<String>,
    route: String,
    service_key: String,
    /// Oldest first. There are several when the entry has opened again before its last notes
    /// were out.
    outboxes: Vec<OutboxId>,
    since: Timestamp,
}

#[derive(Default)]
struct Schedule {
    /// By entry, then by route.
    waiting: BTreeMap<String, BTreeMap<String, (Shipment, Turn)>>,
    /// How many senders are at work, by service.
    busy: BTreeMap<String, usize>,
}

/// Goes on after `last_round` until no note is due or under way, and stops at `abort`.
pub fn send_notes(server: &Server, last_round: &Interrupt, abort: &Interrupt) {
    let (mut schedule, (finished, results)) = (Schedule::default(), mpsc::channel());
    std::thread::scope(|scope| {
        while abort.check().is_ok() {
            let is_last_round = last_round.check().is_err() && schedule.is_at_rest();
            let due = server.queue.take_notes();
            for (shipment, delivered) in results.try_iter() {
                schedule.end(&shipment, delivered);
                // Only now: a look that came before this result may have missed a note that was
                // filed meanwhile.
                server.queue.look_again(&shipment.entry);
            }
            if let Some((subject, notes)) = &due {
                file(server, &mut schedule, subject, notes);
            }
            while let Some(shipment) = schedule.start_next() {
                let finished = finished.clone();
                scope.spawn(move || {
                    let delivered =
                        catch_unwind(AssertUnwindSafe(|| send(server, &shipment, abort)))
                            .unwrap_or(false);
                    // Nobody listens after `abort`, and the outbox has the result anyway.
                    let _ = finished.send((shipment.clone(), delivered));
                    server.queue.look_again(&shipment.entry);
                });
            }
            if is_last_round && due.is_none() && schedule.is_at_rest() {
                return;
            }
        }
    });
}

/// Takes the notes that are out off the entry, and schedules the routes of the rest.
fn file(server: &Server, schedule: &mut Schedule, subject: &Subject, notes: &[PendingNote]) {
    let (entry, mut done, mut filed) = (subject.key(), Vec::new(), true);
    let mut shipments: BTreeMap<String, Shipment> = BTreeMap::new();
    for batch in notes.chunk_by(|a, b| a.outbox == b.outbox) {
        let PendingNote {
            outbox, message, ..
        } = &batch[0];
        let fields =
            |error: &str| json!({ "group": subject.group, "run": message.run, "error": error });
        let is_stale = batch
            .iter()
            .all(|note| between(note.message.at, SystemClock.now()) > FORGOTTEN_AFTER);
        match enqueue(server, subject, batch) {
            Ok(routes) if routes.is_empty() => done.extend_from_slice(batch),
            Ok(routes)
                if is_stale
                    && routes
                        .iter()
                        .all(|route| schedule.has_failed(&entry, &route.name)) =>
            {
                server.log(
                    Level::Error,
                    "note_given_up",
                    fields(match outbox {
                        OutboxId::Incident(_) => {
                            "undelivered for a day; try `lagbook post INCIDENT`"
                        }
                        _ => "undelivered for a day; try `lagbook post RUN`",
                    }),
                );
                done.extend_from_slice(batch);
            }
            Ok(routes) => {
                for PendingRoute {
                    name: route,
                    service_key,
                } in routes
                {
                    let (entry, group, since) = (entry.clone(), subject.group.clone(), message.at);
                    let new = Shipment {
                        entry,
                        group,
                        route: route.clone(),
                        service_key,
                        outboxes: vec![],
                        since,
                    };
                    shipments
                        .entry(route)
                        .or_insert(new)
                        .outboxes
                        .push(outbox.clone());
                }
            }
            Err(error) => {
                server.log(Level::Error, "note_not_stored", fields(&error.to_string()));
                filed = false;
            }
        }
    }
    schedule.replace(entry, shipments);
    if let Err(error) = server.queue.end_notes(subject, &done, filed) {
        server.log(
            Level::Error,
            "not_stored",
            json!({ "group": subject.group, "error": error.to_string() }),
        );
    }
}

/// The outbox skips what it has, so this may be repeated.
fn enqueue(
    server: &Server,
    subject: &Subject,
    notes: &[PendingNote],
) -> Result<Vec<PendingRoute>, DeliveryError> {
    let outbox = Outbox::new(server.runner.store(), notes[0].outbox.clone());
    let incident = notes
        .last()
        .and_then(|note| note.message.incident.as_deref());
    server.runner.add_routes(subject, incident, &outbox)?;
    notes.iter().try_for_each(|note| match &note.once {
        Some(name) => outbox.enqueue_for_step(name, &note.message),
        None => outbox.enqueue(&note.message),
    })?;
    outbox.pending_routes()
}

/// Whether all have arrived. It stops at the first that has not, so that they stay in order.
fn send(server: &Server, shipment: &Shipment, abort: &Interrupt) -> bool {
    let deliver = |outbox: &OutboxId| {
        Outbox::new(server.runner.store(), outbox.clone()).deliver_route(
            &shipment.route,
            &server.pacing,
            abort,
        )
    };
    let mut deliveries = shipment.outboxes.iter().flat_map(deliver);
    deliveries.all(|delivery| record(server, shipment.group.as_deref(), delivery))
}

/// Tries each route of an outbox that belongs to no entry, and says whether all has arrived.
pub fn send_all(server: &Server, outbox: &Outbox, abort: &Interrupt) -> bool {
    for route in outbox.pending_routes().unwrap_or_default() {
        for delivery in outbox.deliver_route(&route.name, &server.pacing, abort) {
            record(server, None, delivery);
        }
    }
    !outbox.pending()
}

/// In the log and the metrics. Says whether the note has arrived.
fn record(server: &Server, group: Option<&str>, delivery: Delivery) -> bool {
    let mut fields = json!({ "group": group, "destination": delivery.destination });
    let delivered = delivery.outcome.is_ok();
    let (level, event, outcome, detail) = match delivery.outcome {
        Ok(link) => (Level::Info, "note_delivered", "delivered", ("link", link)),
        Err(error) => (
            Level::Warn,
            "note_not_delivered",
            "failed",
            ("error", Some(error.to_string())),
        ),
    };
    fields[detail.0] = detail.1.into();
    server.metrics.deliveries.add(outcome, 1);
    server.log(level, event, fields);
    delivered
}

impl Schedule {
    /// A route keeps its count of failures, and one that is under way stays until it ends.
    fn replace(&mut self, entry: String, shipments: BTreeMap<String, Shipment>) {
        let mut routes = self.waiting.remove(&entry).unwrap_or_default();
        routes.retain(|route, (_, turn)| turn.taken || shipments.contains_key(route));
        for (route, shipment) in shipments {
            let turn = routes
                .remove(&route)
                .map(|(_, turn)| turn)
                .unwrap_or_default();
            routes.insert(route, (shipment, turn));
        }
        if !routes.is_empty() {
            self.waiting.insert(entry, routes);
        }
    }

    /// A note that has never failed goes first, and then the oldest.
    fn start_next(&mut self) -> Option<Shipment> {
        let has_room = |service: &String| {
            self.busy
                .get(service)
                .is_none_or(|busy| *busy < SENDERS_PER_SERVICE)
        };
        let all = self.waiting.values_mut().flat_map(BTreeMap::values_mut);
        let due = all.filter(|(shipment, turn)| has_room(&shipment.service_key) && turn.is_free());
        let (shipment, turn) =
            due.min_by_key(|(shipment, turn)| (turn.failures, shipment.since))?;
        turn.taken = true;
        *self.busy.entry(shipment.service_key.clone()).or_default() += 1;
        Some(shipment.clone())
    }

    fn end(&mut self, shipment: &Shipment, delivered: bool) {
        self.busy
            .entry(shipment.service_key.clone())
            .and_modify(|busy| *busy -= 1);
        let Some(routes) = self.waiting.get_mut(&shipment.entry) else {
            return;
        };
        match routes.get_mut(&shipment.route) {
            Some((_, turn)) if !delivered => turn.end(false),
            _ => drop(routes.remove(&shipment.route)),
        }
        if routes.is_empty() {
            self.waiting.remove(&shipment.entry);
        }
    }

    fn has_failed(&self, entry: &str, route: &str) -> bool {
        let waiting = self.waiting.get(entry).and_then(|routes| routes.get(route));
        waiting.is_some_and(|(_, turn)| turn.failures > 0 && !turn.taken)
    }

    fn is_at_rest(&self) -> bool {
        self.busy.values().all(|busy| *busy == 0)
    }
}
