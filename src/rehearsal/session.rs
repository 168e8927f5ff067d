//! A world, what was done to it, and the state file through which processes share both.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::change::Change;
use super::error::{SessionError, StateError};
use super::log::Millis;
use super::scenario::Scenario;
use super::world::{Due, World};
use super::writes::{Outcome, Write};
use crate::host::clock::Clock;
use crate::host::interrupt::{Interrupt, Interrupted};
use crate::model::time::Timestamp;
use crate::store::StoredRun;

const FILE: &str = "rehearsal.json";
const VERSION: u32 = 1;
const MAX_WAIT: Millis = 3_600_000;
/// The clock stops ten years on, which bounds the time that a state file takes to replay.
const HORIZON: Millis = 3650 * 86_400_000;

pub struct Session {
    pub scenario: Scenario,
    /// The run that has the state file among its own.
    keeper: Option<StoredRun>,
    state: Mutex<State>,
}

struct State {
    world: World,
    acts: Vec<Timed>,
    /// The state file as this process last saw it.
    seen: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    version: u32,
    cluster: String,
    now: Millis,
    acts: Vec<Timed>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Timed {
    at: Millis,
    act: Act,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Act {
    Stage(Change),
    /// One of the scenario's `commands`.
    Command(usize),
    Write {
        write: Write,
        within: Millis,
    },
}

impl State {
    fn perform(&mut self, act: Act, scenario: &Scenario) -> Outcome {
        let at = self.world.now;
        let outcome = match &act {
            Act::Stage(change) => {
                self.world.apply(change);
                Vec::new()
            }
            Act::Command(index) => {
                for event in scenario
                    .spec
                    .commands
                    .get(*index)
                    .iter()
                    .flat_map(|command| &command.does)
                {
                    self.world
                        .schedule(at + event.at, Due::Change(event.change.clone()));
                }
                self.world.run_until(at);
                Vec::new()
            }
            Act::Write { write, within } => self.world.write(write, (*within).clamp(0, MAX_WAIT)),
        };
        self.acts.push(Timed { at, act });
        outcome
    }
}

impl Session {
    pub fn open(scenario: &Scenario, keeper: Option<StoredRun>) -> Result<Self, SessionError> {
        let state = Mutex::new(State {
            world: World::new(scenario),
            acts: Vec::new(),
            seen: Vec::new(),
        });
        let session = Self {
            scenario: scenario.clone(),
            keeper,
            state,
        };
        session.catch_up(&mut session.lock())?;
        Ok(session)
    }

    pub fn look<T>(&self, look: impl FnOnce(&World) -> T) -> T {
        let mut state = self.lock();
        // A file that went bad since `open` fails the next write; until then this process's own
        // view stands.
        let _ = self.catch_up(&mut state);
        look(&state.world)
    }

    pub fn stage(&self, change: Change) -> Result<(), SessionError> {
        self.update(|state| {
            state.world.known().admit(&change)?;
            state.perform(Act::Stage(change), &self.scenario);
            Ok(())
        })?
    }

    pub fn write(&self, write: Write, within: Duration) -> Result<Outcome, SessionError> {
        self.update(|state| {
            state.perform(
                Act::Write {
                    write,
                    within: millis(within),
                },
                &self.scenario,
            )
        })
    }

    pub fn run_command(&self, index: usize) -> Result<(), SessionError> {
        self.update(|state| drop(state.perform(Act::Command(index), &self.scenario)))
    }

    pub fn advance(&self, by: Duration) -> Result<(), SessionError> {
        self.update(|state| {
            state
                .world
                .run_until(self.bounded(state.world.now + millis(by)))
        })
    }

    fn bounded(&self, time: Millis) -> Millis {
        time.min(self.scenario.spec.now.timestamp_millis() + HORIZON)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn update<T>(&self, update: impl FnOnce(&mut State) -> T) -> Result<T, SessionError> {
        let mut state = self.lock();
        let Some(keeper) = &self.keeper else {
            return Ok(update(&mut state));
        };
        let failed = SessionError::Unsaved;
        let _turn = keeper.lock_blobs().map_err(failed)?;
        self.catch_up(&mut state)?;
        let result = update(&mut state);
        let saved = Saved {
            version: VERSION,
            cluster: state.world.id.clone(),
            now: state.world.now,
            acts: state.acts.clone(),
        };
        let bytes = serde_json::to_vec(&saved).map_err(|error| failed(error.into()))?;
        keeper.save_unsynced(FILE, &bytes).map_err(failed)?;
        state.seen = bytes;
        Ok(result)
    }

    /// Takes in what another process has saved.
    fn catch_up(&self, state: &mut State) -> Result<(), SessionError> {
        let Some(keeper) = &self.keeper else {
            return Ok(());
        };
        let unreadable = |cause| SessionError::Unreadable {
            place: keeper.place().file(FILE).to_string(),
            cause,
        };
        let Some(bytes) = keeper
            .blob(FILE)
            .map_err(|error| unreadable(error.into()))?
        else {
            return Ok(());
        };
        if bytes == state.seen {
            return Ok(());
        }
        let saved: Saved =
            serde_json::from_slice(&bytes).map_err(|error| unreadable(error.into()))?;
        if saved.version != VERSION {
            return Err(unreadable(StateError::Version {
                found: saved.version,
                supported: VERSION,
            }));
        }
        if saved.cluster == state.world.id {
            if saved.now < state.world.now || !saved.acts.starts_with(&state.acts) {
                (state.world, state.acts) = (World::new(&self.scenario), Vec::new());
            }
            for Timed { at, act } in saved.acts.into_iter().skip(state.acts.len()) {
                state.world.run_until(self.bounded(at));
                if let Act::Stage(change) = &act {
                    state
                        .world
                        .known()
                        .admit(change)
                        .map_err(|cause| unreadable(StateError::Invalid(cause.into())))?;
                }
                state.perform(act, &self.scenario);
            }
            state.world.run_until(self.bounded(saved.now));
        }
        state.seen = bytes;
        Ok(())
    }
}

fn millis(duration: Duration) -> Millis {
    duration.as_nanos().div_ceil(1_000_000).min(HORIZON as u128) as Millis
}

impl Clock for Session {
    fn now(&self) -> Timestamp {
        self.look(|world| Timestamp::from_timestamp_millis(world.now).unwrap_or_default())
    }

    fn sleep(&self, duration: Duration, interrupt: &Interrupt) -> Result<(), Interrupted> {
        interrupt.check()?;
        let until = self.look(|world| self.bounded(world.now + millis(duration)));
        // Time must pass even when it cannot be saved, or a wait would never reach its deadline.
        if self.advance(duration).is_err() {
            self.lock().world.run_until(until);
        }
        Ok(())
    }
}
