//! Opens a ticket once for an incident. The first note is the ticket's description, and is kept in
//! the incident's outbox while it is sent. So whoever comes next, after a crash or at the same
//! time, finishes that opening in place of making another.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::sending::{Sender, send};
use super::{Outbox, State, StoredNote};
use crate::delivery::attempt::Sent;
use crate::delivery::routes::{Route, with_id};
use crate::delivery::services::{NEW, Opens};
use crate::delivery::{DeliveryError, Message};
use crate::store::{Document, OutboxId, StoreError, encode};

#[derive(Default, Serialize, Deserialize)]
struct Openings {
    /// By [`key`].
    openings: BTreeMap<String, StoredNote>,
}

impl Outbox {
    /// The tickets, each with the id that it got if this outbox has opened it.
    pub fn with_ids(&self, tickets: &[String]) -> Vec<String> {
        let openings = self.openings().unwrap_or_default();
        let named = |ticket: &String| {
            let id = openings.get(key(ticket)).and_then(ticket_id);
            id.map_or_else(|| ticket.clone(), |id| with_id(ticket, id))
        };
        tickets.iter().map(named).collect()
    }

    /// The route's name, with the id of the ticket that its last note went to.
    pub(super) fn opened_name(&self, route: Route) -> String {
        if route.opens() == Opens::Nothing {
            return route.name;
        }
        let notes = self.notes().unwrap_or_default();
        let mut own = notes.iter().rev().filter(|note| note.route == route.name);
        own.find_map(ticket_id)
            .map_or_else(|| route.name.clone(), |id| with_id(&route.name, id))
    }

    /// The route itself, unless its ticket has been opened.
    pub(super) fn on_its_ticket(
        &self,
        route: &Route,
        message: &Message,
    ) -> Result<Route, StoreError> {
        let openings = self.keeper(route, message)?.openings()?;
        let id = openings.get(key(&route.name)).and_then(ticket_id);
        Ok(id.map_or_else(|| route.clone(), |id| route.on(id)))
    }

    pub(super) fn send_to_new_ticket(
        &self,
        route: &Route,
        note: &mut StoredNote,
        sender: Sender,
    ) -> Result<Sent, DeliveryError> {
        let (marker, opened) = self
            .keeper(route, &note.message)?
            .open(route, note, sender)?;
        if marker == note.marker {
            note.state = State::Delivered(opened.clone());
            self.save(note, sender.turn)?;
            return Ok(opened);
        }
        let id = opened.ticket.ok_or(DeliveryError::NoTicketId)?;
        let with_ticket = |sent: &Sent| Sent {
            ticket: Some(id.clone()),
            ..sent.clone()
        };
        let save = |note: &StoredNote| match &note.state {
            State::Delivered(sent) => self.save(
                &StoredNote {
                    state: State::Delivered(with_ticket(sent)),
                    ..note.clone()
                },
                sender.turn,
            ),
            _ => self.save(note, sender.turn),
        };
        send(&route.on(&id), note, sender, save).map(|sent| with_ticket(&sent))
    }

    /// The outbox that keeps the ticket. One that began to open it before there was an incident
    /// stays with that ticket.
    fn keeper(&self, route: &Route, message: &Message) -> Result<Self, StoreError> {
        let has_begun = self.openings()?.contains_key(key(&route.name));
        Ok(match message.incident.clone().filter(|_| !has_begun) {
            Some(incident) => Self::new(&self.store, OutboxId::Incident(incident)),
            None => self.clone(),
        })
    }

    /// Gives the marker of the note that opened the ticket, and the receipt for it.
    fn open(
        &self,
        route: &Route,
        note: &StoredNote,
        sender: Sender,
    ) -> Result<(String, Sent), DeliveryError> {
        let key = key(&route.name);
        // This makes the outbox, if it is new.
        drop(self.lock()?);
        let turn =
            self.outboxes()
                .lock_route(&self.id, &format!("opening {key}"), sender.interrupt)?;
        let mut opening = match self.openings()?.remove(key) {
            Some(StoredNote {
                state: State::Delivered(sent),
                marker,
                ..
            }) => return Ok((marker, sent)),
            Some(unsent) if unsent.state == State::Unsent => StoredNote {
                not_before: unsent.not_before,
                ..note.clone()
            },
            unsure => unsure.unwrap_or_else(|| note.clone()),
        };
        let save = |opening: &StoredNote| {
            let locked = self.lock_to_save(opening, &*turn)?;
            let mut openings = self.openings()?;
            openings.insert(key.into(), opening.clone());
            locked.put_openings(&encode(&Openings { openings })?)
        };
        let mut sender = sender;
        sender.turn = &*turn;
        let sent = send(route, &mut opening, sender, save)?;
        Ok((opening.marker, sent))
    }

    fn openings(&self) -> Result<BTreeMap<String, StoredNote>, StoreError> {
        let stored = self
            .outboxes()
            .openings(&self.id)?
            .map(Document::decode::<Openings>);
        Ok(stored.transpose()?.unwrap_or_default().openings)
    }
}

/// `slack` and `slack:new` are one thread.
fn key(ticket: &str) -> &str {
    let rest = ticket
        .strip_suffix(NEW)
        .filter(|rest| rest.ends_with([':', '#']));
    rest.map_or(ticket, |rest| rest.trim_end_matches([':', '#']))
}

fn ticket_id(note: &StoredNote) -> Option<&str> {
    match &note.state {
        State::Delivered(sent) => sent.ticket.as_deref(),
        State::Unsent | State::Unsure => None,
    }
}
