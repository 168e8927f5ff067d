//! Run folders.

use std::io;
use std::path::{Path, PathBuf};

use crate::host::private;
use crate::journal::{self, Journal, JournalError, RunState};
use crate::model::digest::Salt;
use crate::model::names::did_you_mean;
use crate::model::time::Timestamp;
use crate::model::words::{code, listed};

const JOURNAL: &str = "journal.jsonl";
const SALT: &str = "salt";
const ID_TIME: &str = "%Y%m%d-%H%M%S";

#[derive(Clone, Debug)]
pub struct Store {
    root: PathBuf,
}

#[derive(Clone, Debug)]
pub struct RunFolder {
    pub id: String,
    pub path: PathBuf,
}

impl Store {
    /// Nothing is created until a run begins.
    pub fn at(root: &Path) -> Self {
        Self { root: std::path::absolute(root).unwrap_or_else(|_| root.to_owned()) }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// A new folder with an empty journal. Ids sort by time.
    pub fn create_run(&self, now: Timestamp) -> Result<RunFolder, String> {
        let create = || {
            private::create_dir_all(&self.root)?;
            private::create_dir_all(&self.root.join("runs"))?;
            // It may be a colleague's, who closes it in their turn.
            let _ = private::close(&self.root.join("runs"));
            loop {
                let folder = self.run(&format!("{}-{:04x}", now.format(ID_TIME), fastrand::u16(..)));
                match private::create_dir(&folder.path) {
                    Err(error) if error.kind() == io::ErrorKind::AlreadyExists => continue,
                    other => other?,
                }
                private::create_file(&folder.journal())?;
                private::sync_parent(&folder.journal())?;
                private::sync_parent(&folder.path)?;
                return io::Result::Ok(folder);
            }
        };
        create().map_err(|error| {
            let root = code(self.root.display());
            format!("cannot write to the state folder {root}: {error}; name another with `--state-dir`")
        })
    }

    pub fn run(&self, id: &str) -> RunFolder {
        RunFolder { id: id.to_owned(), path: self.root.join("runs").join(id) }
    }

    /// Only the runs that are `wanted` by their ids are looked at, and only as far as the iterator is taken.
    pub fn newest_first(
        &self,
        mut wanted: impl FnMut(&RunFolder) -> bool,
    ) -> Result<impl Iterator<Item = RunFolder>, String> {
        let mut ids = self.ids()?;
        let second = |id: &String| id.rsplit_once('-').map(|(second, _)| second.to_owned());
        let seconds = std::iter::from_fn(move || {
            let newest = second(ids.last()?);
            let older = ids.iter().rposition(|id| second(id) != newest).map_or(0, |last| last + 1);
            let runs = ids.drain(older..).map(|id| self.run(&id)).filter(&mut wanted);
            let mut runs: Vec<_> = runs.filter(RunFolder::has_begun).collect();
            // Within one second only the folders' own times tell the order.
            runs.sort_by_cached_key(|run| run.path.metadata().and_then(|folder| folder.created()).ok());
            Some(runs.into_iter().rev())
        });
        Ok(seconds.flatten())
    }

    /// Sorted.
    fn ids(&self) -> Result<Vec<String>, String> {
        let entries = match std::fs::read_dir(self.root.join("runs")) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            other => {
                other.map_err(|error| format!("cannot list the runs in {}: {error}", code(self.root.display())))?
            }
        };
        let names = entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        let mut ids: Vec<String> = names.filter(|name| !name.starts_with('.')).collect();
        ids.sort_unstable();
        Ok(ids)
    }

    /// The folder loses its name first, so that a crash leaves no run that has lost its journal or its backup.
    pub fn delete_run(&self, folder: &RunFolder) -> io::Result<()> {
        let doomed = folder.path.with_file_name(format!(".{}.deleted", folder.id));
        std::fs::rename(&folder.path, &doomed)?;
        std::fs::remove_dir_all(doomed)?;
        self.claims()?.release(&folder.id)
    }

    /// By id, by a unique start or end of one, as `last`, or by the path of a run's folder or journal.
    pub fn find(&self, name: &str) -> Result<RunFolder, String> {
        if name.contains('/') {
            return RunFolder::at(Path::new(name));
        }
        if !name.starts_with('.') && self.run(name).journal().is_file() {
            return Ok(self.run(name));
        }
        let fits = |run: &RunFolder| !name.is_empty() && (run.id.starts_with(name) || run.id.ends_with(name));
        let found: Vec<RunFolder> = match name {
            "last" => self.newest_first(|_| true)?.take(1).collect(),
            _ => self.newest_first(fits)?.collect(),
        };
        match &found[..] {
            [run] => Ok(run.clone()),
            [] => {
                let hint = did_you_mean(name, self.ids()?.iter().map(String::as_str).filter(|id| *id != name))
                    .unwrap_or_else(|| "`lagbook runs` lists them, and `--state-dir` names another folder".into());
                Err(format!("there is no run {} in {}; {hint}", code(name), code(self.root.display())))
            }
            _ => Err(format!("{} fits several runs: {}", code(name), listed(found.iter().map(|run| code(&run.id))))),
        }
    }
}

impl RunFolder {
    fn at(path: &Path) -> Result<Self, String> {
        let folder = if path.ends_with(JOURNAL) { path.parent().unwrap_or(path) } else { path };
        let found = || {
            let path = folder.canonicalize().ok().filter(|path| path.join(JOURNAL).is_file())?;
            Some(Self { id: path.file_name()?.to_str()?.to_owned(), path })
        };
        found().ok_or_else(|| format!("{} is not a run's folder: it holds no `{JOURNAL}`", code(path.display())))
    }

    pub fn journal(&self) -> PathBuf {
        self.path.join(JOURNAL)
    }

    /// From the id, since a rehearsal's journal has simulated times.
    pub fn started(&self) -> Option<Timestamp> {
        chrono::NaiveDateTime::parse_and_remainder(&self.id, ID_TIME).ok().map(|(time, _)| time.and_utc())
    }

    /// A journal that cannot be looked at is no sign that there is none.
    fn has_begun(&self) -> bool {
        match self.journal().metadata() {
            Ok(journal) => journal.len() > 0 || self.has_backup(),
            Err(error) => error.kind() == io::ErrorKind::PermissionDenied || self.has_backup(),
        }
    }

    fn has_backup(&self) -> bool {
        self.path.join("backup-1.json").exists()
    }

    /// What the run's hashes of records are salted with. It is made on first use, and stays out of reports and exports.
    pub fn salt(&self, may_create: bool) -> io::Result<Salt> {
        let path = self.path.join(SALT);
        if may_create && !path.try_exists()? {
            let mut bytes = [0; 32];
            openssl::rand::rand_bytes(&mut bytes)?;
            private::replace(&path, &bytes, true)?;
        }
        std::fs::read(path).map(Salt::new)
    }

    pub fn outbox(&self) -> PathBuf {
        self.path.join("outbox")
    }

    pub fn rehearsal_state(&self) -> PathBuf {
        self.path.join("rehearsal.json")
    }

    pub fn report(&self) -> PathBuf {
        self.path.join("report.md")
    }

    /// Reads the run without locking it.
    pub fn state(&self) -> Result<RunState, JournalError> {
        journal::read(&self.journal())?.into_state()
    }

    pub fn is_running(&self) -> bool {
        Journal::is_held(&self.journal())
    }

    /// Keeps a file with the run, durably, and gives its path.
    pub fn save(&self, name: &str, text: &str) -> io::Result<PathBuf> {
        let path = self.path.join(name);
        private::replace(&path, text.as_bytes(), true).map(|()| path)
    }

    /// The report is a convenience: it can always be rendered again.
    pub fn save_report(&self, markdown: &str) -> io::Result<()> {
        private::replace(&self.report(), markdown.as_bytes(), false)
    }
}
