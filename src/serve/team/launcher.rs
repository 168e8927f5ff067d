//! Gives each run that someone starts or resumes a thread, and keeps what it says of its progress.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Refusal, Team};
use crate::app::{Begun, Options};
use crate::host::clock::{Clock, SystemClock};
use crate::host::interrupt::{Interrupt, Interrupted, POLL};
use crate::host::person::{Person, Question};
use crate::model::digest::sha256;
use crate::model::time::after;
use crate::serve::Level;
use crate::store::Store;

/// On one replica. No caller can take them all.
const MAX_RUNS: usize = 128;
const MAX_RUNS_OF_ONE: usize = 32;
const PROGRESS_KEPT: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub(super) struct Launcher {
    /// The subject behind each run that is under way.
    seats: Mutex<Vec<String>>,
    stop: Interrupt,
}

/// What a run that is under way has last said. Both are Markdown.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub doing: Option<String>,
    /// Something for a person to act on, such as stopping the consumers.
    pub notice: Option<String>,
    /// Once it has stopped and tried to post its report: a sentence for each destination.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub posted: Option<Vec<String>>,
}

struct Seat {
    team: Arc<Team>,
    subject: String,
}

/// Nobody answers it, so a run stops where it needs a person.
struct Watcher {
    store: Store,
    run: OnceLock<String>,
    said: Mutex<Progress>,
}

impl Launcher {
    fn seats(&self) -> MutexGuard<'_, Vec<String>> {
        self.seats.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Team {
    /// Gives the run's id once its journal has the operator's request.
    pub(super) fn launch(
        self: &Arc<Self>,
        options: Options,
        begin: impl FnOnce(&Options) -> Result<Begun, Refusal>,
    ) -> Result<String, Refusal> {
        let login = options.login.as_ref();
        let seat = self.take_seat(login.map(|it| it.subject.clone()).unwrap_or_default())?;
        let watcher = Arc::new(Watcher {
            store: self.store().clone(),
            run: OnceLock::new(),
            said: Mutex::default(),
        });
        let options = Options {
            person: watcher.clone(),
            interrupt: self.launcher.stop.clone(),
            ..options
        };
        let begun = begin(&options)?;
        let id = watcher.run.get_or_init(|| begun.id().to_owned()).clone();
        watcher.keep(&Progress::default());
        let run = move || {
            let outcome = begun.run();
            let posted = outcome.deliveries.iter().map(ToString::to_string);
            watcher.say(|said| said.posted = Some(posted.collect()));
            let (state, error) = (&outcome.state, outcome.journal_error.as_ref());
            let fields = json!({
                "run": outcome.run.id, "by": state.operator.name, "status": state.cause().status(),
                "change": state.change(), "incident": state.incident(), "error": error.map(ToString::to_string),
            });
            seat.team.log(Level::Info, "run_ended", fields);
            drop(seat);
        };
        let spawned = std::thread::Builder::new().spawn(run);
        spawned
            .map(|_| id)
            .map_err(|error| Refusal::Unavailable(error.to_string()))
    }

    fn take_seat(self: &Arc<Self>, subject: String) -> Result<Seat, Refusal> {
        let mut seats = self.launcher.seats();
        if seats.len() >= MAX_RUNS
            || seats.iter().filter(|it| **it == subject).count() >= MAX_RUNS_OF_ONE
        {
            return Err(Refusal::Crowded);
        }
        seats.push(subject.clone());
        let team = Arc::clone(self);
        Ok(Seat { team, subject })
    }

    /// Lets the runs go on until the deadline, then interrupts them and waits for their end.
    pub(in crate::serve) fn drain(&self, deadline: Instant) {
        while !self.launcher.seats().is_empty() {
            if Instant::now() >= deadline {
                self.launcher.stop.raise();
            }
            std::thread::sleep(POLL);
        }
    }

    pub(super) fn progress(&self, run: &str) -> Progress {
        let kept = self
            .store()
            .backend()
            .expiring
            .get(&key(run), SystemClock.now());
        let progress = kept
            .ok()
            .flatten()
            .and_then(|it| serde_json::from_slice(&it).ok());
        progress.unwrap_or_default()
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut seats = self.team.launcher.seats();
        if let Some(place) = seats.iter().position(|it| *it == self.subject) {
            seats.swap_remove(place);
        }
    }
}

impl Watcher {
    fn say(&self, change: impl FnOnce(&mut Progress)) {
        let mut said = self.said.lock().unwrap_or_else(PoisonError::into_inner);
        let before = said.clone();
        change(&mut said);
        if *said != before {
            self.keep(&said);
        }
    }

    /// In the store, since another replica may serve the page. The run does not depend on it.
    fn keep(&self, progress: &Progress) {
        if let Some(run) = self.run.get() {
            let (bytes, expires) = (
                json!(progress).to_string(),
                after(SystemClock.now(), PROGRESS_KEPT),
            );
            let _ = self
                .store
                .backend()
                .expiring
                .put(&key(run), bytes.as_bytes(), expires);
        }
    }
}

impl Person for Watcher {
    fn ask(&self, _: &Question, _: Duration, _: &Interrupt) -> Result<Option<String>, Interrupted> {
        Ok(None)
    }

    fn progress(&self, sentence: &str) {
        self.say(|said| said.doing = Some(sentence.to_owned()));
    }

    fn tell(&self, markdown: &str) {
        self.say(|said| said.notice = Some(markdown.to_owned()));
    }
}

fn key(run: &str) -> String {
    sha256(format!("progress 1 {run}"))
}
