//! A run's reports, stored before they are sent.
//!
//! `routes.json` says where they go, and each `note-N.json` is one message on one route.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::attempt::{Sent, attempt};
use super::files::{make_dir, read_versioned, write_versioned};
use super::pacing::{Pacing, backoff};
use super::preview::{Preview, preview};
use super::routes::{Destinations, Route, Routes};
use super::{Delivery, Message};
use crate::host::clock::{Clock, SystemClock};
use crate::host::interrupt::{Interrupt, POLL};
use crate::host::secret::Secret;
use crate::model::time::{Timestamp, after, between, utc};
use crate::model::words::code;

const LOCK_WAIT: Duration = Duration::from_secs(30);

#[derive(Clone, Debug)]
pub struct Outbox {
    dir: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
struct StoredRoutes {
    routes: Vec<Route>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    number: usize,
    route: String,
    /// Random, so only a note that we posted can hold it.
    marker: String,
    state: State,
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
    Discarded,
}

impl Entry {
    fn is_pending(&self) -> bool {
        matches!(self.state, State::Unsent | State::Unsure)
    }

    fn carries(&self, message: &Message) -> bool {
        self.state != State::Discarded && self.message.markdown == message.markdown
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
        let _lock = self.lock(&Interrupt::default())?;
        let mut routes = self.stored_routes()?;
        for route in added {
            match routes.iter_mut().find(|known| known.name == route.name) {
                Some(known) => *known = route,
                None => routes.push(route),
            }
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
        let routes = self.stored_routes()?;
        if routes.is_empty() {
            return Ok(());
        }
        let _lock = self.lock(&Interrupt::default())?;
        let entries = self.entries()?;
        let has_it = |route: &Route| entries.iter().any(|entry| entry.route == route.name && entry.carries(message));
        let next = entries.last().map_or(1, |entry| entry.number + 1);
        for (number, route) in (next..).zip(routes.into_iter().filter(|route| !has_it(route))) {
            let (marker, message) = (new_marker()?, message.clone());
            self.save(&Entry { number, route: route.name, marker, state: State::Unsent, not_before: None, message })?;
        }
        Ok(())
    }

    /// Also true when the outbox cannot be read.
    pub fn pending(&self) -> bool {
        self.entries().map_or(true, |entries| entries.iter().any(Entry::is_pending))
    }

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

    /// Gives up on what is pending, and returns the routes that it was for.
    pub fn discard(&self) -> Result<Vec<String>, String> {
        let _lock = self.lock(&Interrupt::default())?;
        let give_up = |entry| {
            let entry = Entry { state: State::Discarded, ..entry };
            self.save(&entry).map(|()| entry.route)
        };
        self.entries()?.into_iter().filter(Entry::is_pending).map(give_up).collect()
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

    fn stored_routes(&self) -> Result<Vec<Route>, String> {
        Ok(read_versioned::<StoredRoutes>(&self.dir.join("routes.json"))?.unwrap_or_default().routes)
    }

    /// Oldest first.
    fn entries(&self) -> Result<Vec<Entry>, String> {
        if !self.dir.exists() {
            return Ok(Vec::new());
        }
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
        write_versioned(&self.dir.join(format!("note-{}.json", entry.number)), entry)
    }

    fn lock(&self, interrupt: &Interrupt) -> Result<File, String> {
        let folder = make_dir(&self.dir).and_then(|()| File::open(&self.dir)).map_err(|error| self.unusable(&error))?;
        let start = Instant::now();
        loop {
            match folder.try_lock() {
                Ok(()) => return Ok(folder),
                Err(TryLockError::Error(error)) => return Err(self.unusable(&error)),
                Err(TryLockError::WouldBlock) => {
                    if start.elapsed() > LOCK_WAIT || SystemClock.sleep(POLL, interrupt).is_err() {
                        return Err("another lagbook is delivering this run's reports; try again later".into());
                    }
                }
            }
        }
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
