//! A run's reports, stored before they are sent.
//!
//! `routes.json` says where they go, and each `note-N.json` is one message on one route. See `locks` for who may
//! touch them when.

mod locks;
mod sending;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::attempt::Sent;
use super::files::{read_versioned, write_versioned};
use super::preview::{Preview, preview};
use super::routes::{Destinations, Route, Routes};
use super::{Delivery, Message};
use crate::host::interrupt::Interrupt;
use crate::host::secret::Secret;
use crate::model::time::Timestamp;
use crate::model::words::code;

#[derive(Clone, Debug)]
pub struct Outbox {
    dir: PathBuf,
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

#[derive(Serialize, Deserialize)]
struct Entry {
    number: usize,
    route: String,
    /// The `post` step that made it.
    step: Option<String>,
    /// Random, so only a note that we posted can hold it.
    marker: String,
    state: State,
    /// The service took it, and does not show it. Posting it over and over could fill a ticket that we cannot read.
    #[serde(default)]
    unlisted: bool,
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

impl Entry {
    fn is_pending(&self) -> bool {
        matches!(self.state, State::Unsent | State::Unsure)
    }

    fn delivery(&self, outcome: Result<Sent, String>) -> Delivery {
        let left_out = outcome.as_ref().map(|sent| sent.left_out.clone()).unwrap_or_default();
        Delivery { destination: self.route.clone(), outcome: outcome.map(|sent| sent.link), left_out }
    }
}

impl Outbox {
    /// The folder is made when there is something to keep.
    pub fn at(dir: &Path) -> Self {
        Self { dir: dir.to_owned() }
    }

    /// Remembers the routes. One that is given again takes its destination's present settings.
    pub fn add_routes(&self, routes: &Routes, destinations: &Destinations) -> Result<(), String> {
        if routes.is_empty() {
            return Ok(());
        }
        let added = routes.resolve(destinations)?;
        let _lock = self.lock_files()?;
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
        write_versioned(&self.dir.join("routes.json"), &StoredRoutes { routes })
    }

    /// Empty too when they cannot be read, which [`Outbox::enqueue`] reports.
    pub fn routes(&self) -> Routes {
        let mut routes = Routes::default();
        for route in self.stored_routes().unwrap_or_default() {
            match route.destination["url"].as_str().filter(|_| route.name.contains("://")) {
                Some(url) => routes.webhooks.push(Secret::new(url)),
                None => routes.tickets.push(route.name),
            }
        }
        routes
    }

    /// Stores the message for each route that has not had this very text, so a repeat doubles nothing.
    pub fn enqueue(&self, message: &Message) -> Result<(), String> {
        self.enqueue_unless(message, None, |entry| entry.message.markdown == message.markdown)
    }

    /// Only for the routes that have not been told that the run stands so.
    pub fn enqueue_news(&self, message: &Message) -> Result<(), String> {
        let standing = |message: &Message| [&message.run, &message.status, &message.change].map(String::clone);
        self.enqueue_unless(message, None, |entry| standing(&entry.message) == standing(message))
    }

    /// Once for each route, however often the step is tried.
    pub fn enqueue_for_step(&self, step: &str, message: &Message) -> Result<(), String> {
        self.enqueue_unless(message, Some(step), |entry| entry.step.as_deref() == Some(step))
    }

    /// The step's notes that have arrived, through this process or another.
    pub fn delivered_for_step(&self, step: &str) -> Result<Vec<Delivery>, String> {
        let delivered = |entry: Entry| match &entry.state {
            State::Delivered(sent) if entry.step.as_deref() == Some(step) => Some(entry.delivery(Ok(sent.clone()))),
            _ => None,
        };
        Ok(self.entries()?.into_iter().filter_map(delivered).collect())
    }

    fn enqueue_unless(
        &self,
        message: &Message,
        step: Option<&str>,
        has: impl Fn(&Entry) -> bool,
    ) -> Result<(), String> {
        let routes = self.stored_routes()?;
        if routes.is_empty() {
            return Ok(());
        }
        let _lock = self.lock_files()?;
        let entries = self.read_entries()?;
        let has_it = |route: &Route| entries.iter().any(|entry| entry.route == route.name && has(entry));
        let next = entries.last().map_or(1, |entry| entry.number + 1);
        for (number, route) in (next..).zip(routes.into_iter().filter(|route| !has_it(route))) {
            self.save(&Entry {
                number,
                route: route.name,
                step: step.map(str::to_owned),
                marker: new_marker()?,
                state: State::Unsent,
                unlisted: false,
                not_before: None,
                message: message.clone(),
            })?;
        }
        Ok(())
    }

    /// Also true when the outbox cannot be read.
    pub fn pending(&self) -> bool {
        self.entries().map_or(true, |entries| entries.iter().any(Entry::is_pending))
    }

    /// In the order in which the routes were given.
    pub fn pending_routes(&self) -> Result<Vec<PendingRoute>, String> {
        let mut names: BTreeSet<_> = self.entries()?.into_iter().filter(Entry::is_pending).map(|it| it.route).collect();
        let stored = self.stored_routes()?.into_iter().filter(|route| names.remove(&route.name));
        let mut pending: Vec<_> =
            stored.map(|route| PendingRoute { service_key: route.service_key(), name: route.name }).collect();
        // Trying one whose settings are gone says so.
        pending.extend(names.into_iter().map(|name| PendingRoute { name, service_key: String::new() }));
        Ok(pending)
    }

    /// Gives up on the routes that have notes pending, and returns their names.
    pub fn discard(&self) -> Result<Vec<String>, String> {
        let pending: BTreeSet<String> = self.pending_routes()?.into_iter().map(|route| route.name).collect();
        if pending.is_empty() {
            return Ok(Vec::new());
        }
        let lock_route = |name: &String| self.lock_route(name, &Interrupt::default());
        let _nobody_sends = pending.iter().map(lock_route).collect::<Result<Vec<_>, _>>()?;
        let _lock = self.lock_files()?;
        let (mut routes, mut names) = (self.stored_routes()?, BTreeSet::new());
        for entry in self.read_entries()?.into_iter().filter(|it| it.is_pending() && pending.contains(&it.route)) {
            std::fs::remove_file(self.file_of(&entry)).map_err(|error| self.unusable(&error))?;
            names.insert(entry.route);
        }
        routes.retain(|route| !names.contains(&route.name));
        write_versioned(&self.dir.join("routes.json"), &StoredRoutes { routes })?;
        Ok(names.into_iter().collect())
    }

    /// The requests that would carry `message` on the remembered routes and on `added`. Nothing is stored or sent.
    pub fn preview(
        &self,
        message: &Message,
        added: &Routes,
        destinations: &Destinations,
    ) -> Result<Vec<Preview>, String> {
        let added = added.resolve(destinations)?;
        let mut routes = self.stored_routes()?;
        routes.retain(|known| added.iter().all(|route| route.name != known.name));
        routes.iter().chain(&added).map(|route| preview(route, message)).collect()
    }

    fn stored_routes(&self) -> Result<Vec<Route>, String> {
        Ok(read_versioned::<StoredRoutes>(&self.dir.join("routes.json"))?.unwrap_or_default().routes)
    }

    /// Oldest first.
    fn entries(&self) -> Result<Vec<Entry>, String> {
        if !self.dir.exists() {
            return Ok(Vec::new());
        }
        let _lock = self.lock_files()?;
        self.read_entries()
    }

    /// For a caller that has locked the files.
    fn read_entries(&self) -> Result<Vec<Entry>, String> {
        let mut entries: Vec<Entry> = Vec::new();
        for file in std::fs::read_dir(&self.dir).map_err(|error| self.unusable(&error))? {
            let file = file.map_err(|error| self.unusable(&error))?;
            if file.file_name().to_str().is_some_and(|name| name.starts_with("note-") && name.ends_with(".json")) {
                entries.extend(read_versioned::<Entry>(&file.path())?);
            }
        }
        entries.sort_by_key(|entry| entry.number);
        Ok(entries)
    }

    fn save(&self, entry: &Entry) -> Result<(), String> {
        write_versioned(&self.file_of(entry), entry)
    }

    fn file_of(&self, entry: &Entry) -> PathBuf {
        self.dir.join(format!("note-{}.json", entry.number))
    }

    fn unusable(&self, error: &std::io::Error) -> String {
        format!("cannot use the outbox {}: {error}", code(self.dir.display()))
    }
}

/// Letters and digits only, which no dialect rewrites.
fn new_marker() -> Result<String, String> {
    let mut random = [0; 10];
    openssl::rand::rand_bytes(&mut random).map_err(|error| format!("cannot get random bytes: {error}"))?;
    Ok(format!("lagbook{}", hex::encode(random)))
}
