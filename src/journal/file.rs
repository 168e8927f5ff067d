//! Reads a journal file, and appends to it under a lock.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use super::event::{Event, Start};
use super::line::{Entry, is_intact};
use super::state::RunState;
use crate::model::time::Timestamp;
use crate::model::words::code;

#[derive(Debug, thiserror::Error)]
pub enum JournalError {
    #[error("cannot use the journal {}: {source}", code(.path.display()))]
    Io { path: PathBuf, source: io::Error },
    #[error("another lagbook process is working on this run; wait for it to end")]
    Busy,
    #[error("event {seq} of the journal {problem}")]
    Damaged { seq: usize, problem: String },
    #[error("the journal is empty: the run was cut off before it did anything")]
    Empty,
}

/// A journal's entries, checked against their chain.
pub struct Reading {
    pub entries: Vec<Entry>,
    /// The length of a last line that a crash cut short. Nothing was done on the strength of it.
    pub torn_bytes: usize,
}

impl Reading {
    pub fn into_state(self) -> Result<RunState, JournalError> {
        let mut entries = self.entries.into_iter();
        let mut state = RunState::begin(entries.next().ok_or(JournalError::Empty)?)?;
        entries.for_each(|entry| state.apply(entry));
        Ok(state)
    }
}

pub fn read(path: &Path) -> Result<Reading, JournalError> {
    parse(&std::fs::read(path).map_err(io_error(path))?)
}

pub fn parse(bytes: &[u8]) -> Result<Reading, JournalError> {
    let mut reading = Reading { entries: Vec::new(), torn_bytes: 0 };
    for line in bytes.split_inclusive(|&byte| byte == b'\n') {
        let line = match line.strip_suffix(b"\n") {
            Some(whole) => whole,
            None if is_intact(line) => line,
            None => {
                reading.torn_bytes = line.len();
                break;
            }
        };
        let seq = reading.entries.len() + 1;
        let entry =
            Entry::read(line, reading.entries.last()).map_err(|problem| JournalError::Damaged { seq, problem })?;
        reading.entries.push(entry);
    }
    Ok(reading)
}

/// The one writer of a run's journal. Its state holds only what is in the file.
pub struct Journal {
    path: PathBuf,
    file: File,
    length: u64,
    state: RunState,
}

impl Journal {
    /// Begins the journal in `path`, an empty file.
    pub fn begin(path: &Path, at: Timestamp, start: Start) -> Result<Self, JournalError> {
        let mut file = lock(path)?;
        let (entry, line) =
            Entry::after(None, at, Event::Started(Box::new(start))).map_err(|error| io_error(path)(error.into()))?;
        file.write_all(&line).map_err(io_error(path))?;
        Ok(Self { path: path.to_owned(), file, length: line.len() as u64, state: RunState::begin(entry)? })
    }

    /// Locks the run, and cuts off a torn last line.
    pub fn open(path: &Path) -> Result<Self, JournalError> {
        let mut file = lock(path)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(io_error(path))?;
        let reading = parse(&bytes)?;
        let (torn, mut length) = (reading.torn_bytes > 0, (bytes.len() - reading.torn_bytes) as u64);
        let state = reading.into_state()?;
        if torn {
            file.set_len(length).map_err(io_error(path))?;
        } else if !bytes.ends_with(b"\n") {
            file.write_all(b"\n").map_err(io_error(path))?;
            length += 1;
        }
        Ok(Self { path: path.to_owned(), file, length, state })
    }

    /// Whether a process holds the run now.
    pub fn is_held(path: &Path) -> bool {
        File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    pub fn append(&mut self, at: Timestamp, event: Event) -> Result<(), JournalError> {
        let (entry, line) = Entry::after(Some((self.state.events, &self.state.head)), at, event)
            .map_err(|error| io_error(&self.path)(error.into()))?;
        let sync = entry.event.must_sync();
        let written = self.file.write_all(&line).and_then(|()| if sync { self.file.sync_data() } else { Ok(()) });
        if let Err(error) = written {
            // Half a line in the middle would break the chain. If this fails too, the next reader finds a torn line.
            let _ = self.file.set_len(self.length);
            return Err(io_error(&self.path)(error));
        }
        self.length += line.len() as u64;
        self.state.apply(entry);
        Ok(())
    }

    pub fn state(&self) -> &RunState {
        &self.state
    }

    pub fn into_state(self) -> RunState {
        self.state
    }
}

fn lock(path: &Path) -> Result<File, JournalError> {
    // A listing takes the lock for an instant, and so does a child process until it has started.
    const TRIES: usize = 20;
    let file = OpenOptions::new().read(true).append(true).open(path).map_err(io_error(path))?;
    for _ in 0..TRIES {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => std::thread::sleep(std::time::Duration::from_millis(25)),
            Err(TryLockError::Error(error)) => return Err(io_error(path)(error)),
        }
    }
    Err(JournalError::Busy)
}

fn io_error(path: &Path) -> impl Fn(io::Error) -> JournalError {
    move |source| JournalError::Io { path: path.to_owned(), source }
}
