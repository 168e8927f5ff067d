//! A run's reports, stored before they are sent.

mod openings;
mod sending;

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::attempt::Sent;
use super::preview::{Preview, preview};
use super::routes::{Destinations, Route, Routes, with_id};
use super::services::Opens;
use super::{Delivery, DeliveryError, Message};
use crate::host::interrupt::Interrupt;
use crate::host::secret::Secret;
use crate::journal::{Event, RunState};
use crate::model::time::Timestamp;
use crate::model::words::code;
use crate::store::backend::{Held, LockedOutbox, NewNotes, Outboxes};
use crate::store::{
    Document, Journal, OutboxId, Store, StoreError, StoredRun, encode, random_bytes,
};

#[derive(Clone)]
pub struct Outbox {
    store: Store,
    id: OutboxId,
}

/// A route that has notes to deliver.
pub struct PendingRoute {
    pub name: String,
    /// The same for all routes to one service.
    pub service_key: String,
}

#[derive(Default, Serialize, Deserialize)]
struct StoredRoutes {
    routes: Vec<Route>,
}

/// One message on one route.
#[derive(Clone, Serialize, Deserialize)]
struct StoredNote {
    number: usize,
    route: String,
    /// The `post` step that made it, or another name under which a route gets only one.
    step: Option<String>,
    /// Random, so only a note that we posted can hold it.
    marker: String,
    state: State,
    /// The service took it, and does not show it. Posting it over and over could fill a ticket
    /// that we cannot read.
    #[serde(default)]
    unlisted: bool,
    /// When the first request that may have arrived left, and the last.
    #[serde(default)]
    first_tried: Option<Timestamp>,
    #[serde(default)]
    tried: Option<Timestamp>,
    /// When the service's rate limit ends.
    not_before: Option<Timestamp>,
    message: Message,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum State {
    Unsent,
    /// A request may have arrived. This is stored before the first one leaves.
    Unsure,
    Delivered(Sent),
}

impl StoredNote {
    fn is_pending(&self) -> bool {
        matches!(self.state, State::Unsent | State::Unsure)
    }

    fn delivery(&self, outcome: Result<Sent, DeliveryError>) -> Delivery {
        let left_out = outcome
            .as_ref()
            .map(|sent| sent.left_out.clone())
            .unwrap_or_default();
        let ticket = outcome.as_ref().ok().and_then(|sent| sent.ticket.as_ref());
        Delivery {
            destination: ticket.map_or_else(|| self.route.clone(), |id| with_id(&self.route, id)),
            outcome: outcome.map(|sent| sent.link),
            left_out,
        }
    }
}

impl Outbox {
    /// Nothing is stored until there is something to keep.
    pub fn new(store: &Store, id: OutboxId) -> Self {
        Self {
            store: store.clone(),
            id,
        }
    }

    pub fn of(run: &StoredRun) -> Self {
        Self::new(&run.store, OutboxId::Run(run.id.clone()))
    }

    /// Remembers the routes. One that is given again takes its destination's present settings.
    pub fn add_routes(
        &self,
        routes: &Routes,
        destinations: &Destinations,
    ) -> Result<(), DeliveryError> {
        if routes.is_empty() {
            return Ok(());
        }
        let added = routes.resolve(destinations)?;
        let locked = self.lock()?;
        let stored = self.stored_routes()?;
        let mut routes = stored.clone();
        for route in added {
            match routes.iter_mut().find(|known| known.name == route.name) {
                Some(known) => *known = route,
                None => routes.push(route),
            }
        }
        if routes == stored {
            return Ok(());
        }
        Ok(locked.put_routes(&encode(&StoredRoutes { routes })?)?)
    }

    /// Empty too when they cannot be read, which [`Outbox::enqueue`] reports. A ticket that was
    /// opened has its id.
    pub fn routes(&self) -> Routes {
        let mut routes = Routes::default();
        for route in self.stored_routes().unwrap_or_default() {
            match route.destination["url"]
                .as_str()
                .filter(|_| route.name.contains("://"))
            {
                Some(url) => routes.webhooks.push(Secret::new(url)),
                None => routes.tickets.push(self.opened_name(route)),
            }
        }
        routes
    }

    /// Says so if the message is worth none of the tickets that the routes would open.
    pub fn unopened(&self, message: &Message) -> Option<String> {
        let routes = self.stored_routes().unwrap_or_default();
        let route = routes.iter().find(|route| !takes(route, message))?;
        Some(format!(
            "No ticket is opened for {}: this run is part of no incident, and plans no change.",
            code(&route.name)
        ))
    }

    /// Stores the message for each route that has not had this very text, so a repeat doubles
    /// nothing.
    pub fn enqueue(&self, message: &Message) -> Result<(), DeliveryError> {
        self.enqueue_unless(message, None, |note| {
            note.message.markdown == message.markdown
        })
    }

    /// Only for the routes that have not been told that the run stands so.
    pub fn enqueue_news(&self, message: &Message) -> Result<(), DeliveryError> {
        let standing =
            |message: &Message| [&message.run, &message.status, &message.change].map(String::clone);
        self.enqueue_unless(message, None, |note| {
            standing(&note.message) == standing(message)
        })
    }

    /// Once for each route, however often the step is tried.
    pub fn enqueue_for_step(&self, step: &str, message: &Message) -> Result<(), DeliveryError> {
        self.enqueue_unless(message, Some(step), |note| {
            note.step.as_deref() == Some(step)
        })
    }

    /// The step's notes that have arrived, through this process or another.
    pub fn delivered_for_step(&self, step: &str) -> Result<Vec<Delivery>, DeliveryError> {
        let delivered = |note: StoredNote| match &note.state {
            State::Delivered(sent) if note.step.as_deref() == Some(step) => {
                Some(note.delivery(Ok(sent.clone())))
            }
            _ => None,
        };
        Ok(self.notes()?.into_iter().filter_map(delivered).collect())
    }

    /// Stores an event of this outbox's run together with the message that tells of it, or neither.
    pub fn enqueue_with_event(
        &self,
        journal: &mut Journal,
        at: Timestamp,
        event: Event,
        message: impl Fn(&RunState) -> Message,
    ) -> Result<(), StoreError> {
        let routes = self.stored_routes()?;
        if routes.is_empty() {
            return journal.append(at, event);
        }
        journal.append_with_notes(at, event, |state, held| {
            new_notes(&routes, held, &message(state), None, |_| false)
        })
    }

    fn enqueue_unless(
        &self,
        message: &Message,
        step: Option<&str>,
        has: impl Fn(&StoredNote) -> bool,
    ) -> Result<(), DeliveryError> {
        let routes = self.stored_routes()?;
        if routes.is_empty() {
            return Ok(());
        }
        let locked = self.lock()?;
        for (number, bytes) in new_notes(&routes, locked.notes()?, message, step, has)? {
            locked.put_note(number, &bytes)?;
        }
        Ok(())
    }

    /// A colleague's outbox cannot be read, which is no sign of an outage.
    pub fn is_seen_pending(&self) -> bool {
        self.outboxes().is_readable(&self.id) && self.pending()
    }

    /// Also true when the outbox cannot be read.
    pub fn pending(&self) -> bool {
        self.notes()
            .map_or(true, |notes| notes.iter().any(StoredNote::is_pending))
    }

    /// In the order in which the routes were given.
    pub fn pending_routes(&self) -> Result<Vec<PendingRoute>, DeliveryError> {
        let mut names: BTreeSet<_> = self
            .notes()?
            .into_iter()
            .filter(StoredNote::is_pending)
            .map(|it| it.route)
            .collect();
        let stored = self
            .stored_routes()?
            .into_iter()
            .filter(|route| names.remove(&route.name));
        let mut pending: Vec<_> = stored
            .map(|route| PendingRoute {
                service_key: route.service_key(),
                name: route.name,
            })
            .collect();
        // Trying one whose settings are gone says so.
        pending.extend(names.into_iter().map(|name| PendingRoute {
            name,
            service_key: String::new(),
        }));
        Ok(pending)
    }

    /// Gives up on the routes that have notes pending, and returns their names.
    pub fn discard(&self) -> Result<Vec<String>, DeliveryError> {
        let pending: BTreeSet<String> = self
            .pending_routes()?
            .into_iter()
            .map(|route| route.name)
            .collect();
        if pending.is_empty() {
            return Ok(Vec::new());
        }
        let lock_route = |name: &String| {
            self.outboxes()
                .lock_route(&self.id, name, &Interrupt::default())
        };
        let _nobody_sends = pending
            .iter()
            .map(lock_route)
            .collect::<Result<Vec<_>, _>>()?;
        let locked = self.lock()?;
        let (mut routes, mut names) = (self.stored_routes()?, BTreeSet::new());
        for note in oldest_first(locked.notes()?)?
            .into_iter()
            .filter(|it| it.is_pending() && pending.contains(&it.route))
        {
            locked.remove_note(note.number)?;
            names.insert(note.route);
        }
        routes.retain(|route| !names.contains(&route.name));
        locked.put_routes(&encode(&StoredRoutes { routes })?)?;
        Ok(names.into_iter().collect())
    }

    /// The requests that would carry `message` on the remembered routes and on `added`. Nothing is
    /// stored or sent.
    pub fn preview(
        &self,
        message: &Message,
        added: &Routes,
        destinations: &Destinations,
    ) -> Result<Vec<Preview>, DeliveryError> {
        let added = added.resolve(destinations)?;
        let mut routes = self.stored_routes()?;
        routes.retain(|known| added.iter().all(|route| route.name != known.name));
        routes
            .iter()
            .chain(&added)
            .filter(|route| takes(route, message))
            .map(|route| preview(&self.on_its_ticket(route, message)?, message))
            .collect()
    }

    fn stored_routes(&self) -> Result<Vec<Route>, StoreError> {
        let stored = self
            .outboxes()
            .routes(&self.id)?
            .map(Document::decode::<StoredRoutes>);
        Ok(stored.transpose()?.unwrap_or_default().routes)
    }

    fn notes(&self) -> Result<Vec<StoredNote>, StoreError> {
        if self.outboxes().exists(&self.id) {
            oldest_first(self.lock()?.notes()?)
        } else {
            Ok(Vec::new())
        }
    }

    fn save(&self, note: &StoredNote, turn: &dyn Held) -> Result<(), StoreError> {
        (self.lock_to_save(note, turn)?).put_note(note.number, &encode(note)?)
    }

    /// A sender that has lost its turn may still say that a note has arrived, and nothing else.
    fn lock_to_save(
        &self,
        note: &StoredNote,
        turn: &dyn Held,
    ) -> Result<Box<dyn LockedOutbox>, StoreError> {
        let locked = self.lock()?;
        if note.is_pending() {
            turn.confirm(Duration::ZERO)?;
        }
        Ok(locked)
    }

    fn lock(&self) -> Result<Box<dyn LockedOutbox>, StoreError> {
        self.outboxes().lock(&self.id)
    }

    fn outboxes(&self) -> &dyn Outboxes {
        &*self.store.backend().outboxes
    }
}

fn takes(route: &Route, message: &Message) -> bool {
    message.incident.is_some() || message.needs_a_ticket || route.opens() != Opens::Ticket
}

fn oldest_first(documents: Vec<Document>) -> Result<Vec<StoredNote>, StoreError> {
    let mut notes = documents
        .into_iter()
        .map(Document::decode)
        .collect::<Result<Vec<StoredNote>, _>>()?;
    notes.sort_by_key(|note| note.number);
    Ok(notes)
}

/// One for each route that `has` no such note among those `held`.
fn new_notes(
    routes: &[Route],
    held: Vec<Document>,
    message: &Message,
    step: Option<&str>,
    has: impl Fn(&StoredNote) -> bool,
) -> Result<NewNotes, StoreError> {
    let held = oldest_first(held)?;
    let lacking = routes.iter().filter(|route| {
        takes(route, message)
            && !held
                .iter()
                .any(|note| note.route == route.name && has(note))
    });
    let mut notes = Vec::new();
    for (number, route) in (held.last().map_or(1, |note| note.number + 1)..).zip(lacking) {
        let note = StoredNote {
            number,
            route: route.name.clone(),
            step: step.map(str::to_owned),
            // Letters and digits only, which no dialect rewrites.
            marker: format!("lagbook{}", hex::encode(random_bytes::<10>()?)),
            state: State::Unsent,
            unlisted: false,
            first_tried: None,
            tried: None,
            not_before: None,
            message: message.clone(),
        };
        notes.push((number, encode(&note)?));
    }
    Ok(notes)
}
