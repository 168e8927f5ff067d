//! Run folders.

use std::io;
use std::path::{Path, PathBuf};

use super::files;
use crate::journal::{self, Journal, JournalError, RunState};
use crate::model::names::did_you_mean;
use crate::model::time::Timestamp;
use crate::model::words::{code, listed};

const JOURNAL: &str = "journal.jsonl";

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
            files::ensure_folder(&self.root)?;
            files::ensure_folder(&self.root.join("runs"))?;
            loop {
                let folder = self.run(&format!("{}-{:04x}", now.format("%Y%m%d-%H%M%S"), fastrand::u16(..)));
                match files::create_folder(&folder.path) {
                    Err(error) if error.kind() == io::ErrorKind::AlreadyExists => continue,
                    other => other?,
                }
                files::create_file(&folder.journal())?;
                files::sync_parent(&folder.journal())?;
                files::sync_parent(&folder.path)?;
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

    /// Oldest first.
    pub fn runs(&self) -> Result<Vec<RunFolder>, String> {
        let entries = match std::fs::read_dir(self.root.join("runs")) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            other => {
                other.map_err(|error| format!("cannot list the runs in {}: {error}", code(self.root.display())))?
            }
        };
        let mut runs: Vec<RunFolder> = entries
            .filter_map(|entry| Some(self.run(entry.ok()?.file_name().to_str()?)))
            .filter(|run| run.journal().metadata().is_ok_and(|journal| journal.len() > 0))
            .collect();
        // Within one second only the folders' own times tell the order.
        runs.sort_by_cached_key(|run| {
            let second = run.id.rsplit_once('-').map(|(second, _)| second.to_owned());
            (second, run.path.metadata().and_then(|folder| folder.created()).ok(), run.id.clone())
        });
        Ok(runs)
    }

    /// By id, by a unique start or end of one, as `last`, or by the path of a run's folder or journal.
    pub fn find(&self, name: &str) -> Result<RunFolder, String> {
        if name.contains('/') {
            return RunFolder::at(Path::new(name));
        }
        if !name.starts_with('.') && self.run(name).journal().is_file() {
            return Ok(self.run(name));
        }
        let runs = self.runs()?;
        let fits = |run: &&RunFolder| !name.is_empty() && (run.id.starts_with(name) || run.id.ends_with(name));
        let found: Vec<&RunFolder> =
            if name == "last" { runs.last().into_iter().collect() } else { runs.iter().filter(fits).collect() };
        match found[..] {
            [run] => Ok(run.clone()),
            [] => {
                let hint = did_you_mean(name, runs.iter().map(|run| run.id.as_str()))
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
        files::replace(&path, text.as_bytes(), true).map(|()| path)
    }

    /// The report is a convenience: it can always be rendered again.
    pub fn save_report(&self, markdown: &str) -> io::Result<()> {
        files::replace(&self.report(), markdown.as_bytes(), false)
    }
}
