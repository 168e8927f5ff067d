//! Reads all that a state folder holds, and changes nothing in it.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;
use std::time::SystemTime;

use sha2::{Digest, Sha256};

use super::lock::Lock;
use super::outboxes::{OPENINGS, ROUTES};
use super::{Folder, cannot, claims, names_in, read, staging};
use crate::journal::JOURNAL;
use crate::model::incident::is_id;
use crate::store::backend::{Incidents, Journals, List, Listings, Row, RowQuery};
use crate::store::claim::Key;
use crate::store::run::REPORT;
use crate::store::{OutboxId, StoreError};

pub enum Item {
    Run {
        id: String,
        journal: Vec<u8>,
        modified: SystemTime,
        blobs: BTreeMap<String, Vec<u8>>,
    },
    Outbox {
        id: OutboxId,
        routes: Option<Vec<u8>>,
        openings: Option<Vec<u8>>,
        notes: BTreeMap<usize, Vec<u8>>,
    },
    Incident {
        id: String,
        is_open: bool,
        bytes: Vec<u8>,
    },
    IncidentKey {
        key: String,
        incident: String,
    },
    Entry {
        key: String,
        bytes: Vec<u8>,
    },
    EntrySetAside {
        key: String,
        bytes: Vec<u8>,
    },
    Claim {
        run: String,
        /// `None` when it cannot be read.
        keys: Option<BTreeSet<Key>>,
    },
    Row(List, Row),
}

type Visit<'a> = &'a mut dyn FnMut(Item) -> Result<(), StoreError>;

impl Item {
    pub fn name(&self) -> String {
        match self {
            Self::Run { id, .. } => format!("run {id}"),
            Self::Outbox { id, .. } => format!("outbox {}", String::from(id.clone())),
            Self::Incident { id, .. } => format!("incident {id}"),
            Self::IncidentKey { key, incident } => format!("key {key} of {incident}"),
            Self::Entry { key, .. } => format!("queue entry {key}"),
            Self::EntrySetAside { key, .. } => format!("unreadable queue entry {key}"),
            Self::Claim { run, .. } => format!("claim of {run}"),
            Self::Row(_, row) => format!("row of {}", row.id),
        }
    }

    /// Whether it can be made again from the others.
    pub fn is_derived(&self) -> bool {
        matches!(self, Self::Row(..))
    }

    /// Of what its name does not say.
    pub fn digest(&self) -> String {
        let parts: Vec<&[u8]> = match self {
            Self::Run { journal, blobs, .. } => {
                let kept = blobs.iter().filter(|(name, _)| *name != REPORT);
                let kept = kept.flat_map(|(name, bytes)| [name.as_bytes(), bytes.as_slice()]);
                kept.chain([journal.as_slice()]).collect()
            }
            Self::Outbox {
                routes,
                openings,
                notes,
                ..
            } => {
                let all = routes.iter().chain(openings).chain(notes.values());
                all.map(Vec::as_slice).collect()
            }
            Self::Incident { bytes, .. }
            | Self::Entry { bytes, .. }
            | Self::EntrySetAside { bytes, .. } => vec![bytes.as_slice()],
            Self::Claim { keys, .. } => keys.iter().flatten().map(|key| key.0.as_bytes()).collect(),
            Self::IncidentKey { .. } | Self::Row(..) => Vec::new(),
        };
        let digest = parts.into_iter().fold(Sha256::new(), |digest, part| {
            let length = (part.len() as u64).to_be_bytes();
            digest.chain_update(length).chain_update(part)
        });
        hex::encode(digest.finalize())
    }
}

impl Folder {
    /// It fails while a process works in the folder.
    pub fn each_item(&self, visit: Visit) -> Result<(), StoreError> {
        let location = self.location();
        if ![self.runs.clone(), self.queue()]
            .iter()
            .any(|it| it.is_dir())
        {
            return Err(StoreError::NotAStateFolder { location });
        }
        if Lock::is_held(&self.queue()) {
            return Err(StoreError::QueueBusy { location });
        }
        self.each_run(visit)?;
        self.each_incident(visit)?;
        self.each_entry(visit)?;
        let folder = self.root.join("claims");
        let all = claims::read_all(&folder, names(&folder)?).map_err(StoreError::Claims)?;
        for (run, keys) in all {
            visit(Item::Claim { run, keys })?;
        }
        let everything = RowQuery {
            limit: usize::MAX,
            ..RowQuery::default()
        };
        for list in [List::Runs, List::Incidents] {
            for row in self.page(list, &everything)? {
                visit(Item::Row(list, row))?;
            }
        }
        Ok(())
    }

    /// The oldest first.
    fn each_run(&self, visit: Visit) -> Result<(), StoreError> {
        let mut ids = names(&self.runs)?;
        ids.retain(|id| self.run(id).is_dir());
        ids.sort_by_cached_key(|id| {
            let made = self.run(id).metadata().and_then(|it| it.created());
            (id.rsplit_once('-').map(|it| it.0.to_owned()), made.ok())
        });
        for id in ids {
            if self.is_leased(&id) {
                return Err(StoreError::UnderWay { run: id });
            }
            let (folder, mut blobs) = (self.run(&id), BTreeMap::new());
            for name in names(&folder)? {
                if !folder.join(&name).is_dir() {
                    blobs.extend(bytes(&folder.join(&name))?.map(|bytes| (name, bytes)));
                }
            }
            visit(Item::Run {
                journal: blobs.remove(JOURNAL).unwrap_or_default(),
                modified: (self.metadata(&id)).map_or_else(SystemTime::now, |it| it.modified),
                id: id.clone(),
                blobs,
            })?;
            self.visit_outbox(OutboxId::Run(id), visit)?;
        }
        Ok(())
    }

    fn each_incident(&self, visit: Visit) -> Result<(), StoreError> {
        let open = BTreeSet::from_iter(Incidents::newest_first(self, true)?);
        let mut ids = BTreeSet::new();
        for id in names(&self.incident_log())?
            .into_iter()
            .filter(|id| is_id(id))
        {
            if let Some(document) = Incidents::get(self, &id)? {
                ids.insert(id.clone());
                visit(Item::Incident {
                    id: id.clone(),
                    is_open: open.contains(&id),
                    bytes: document.bytes,
                })?;
            }
            self.visit_outbox(OutboxId::Incident(id), visit)?;
        }
        for key in names(&self.incident_keys())? {
            if let Some(incident) = self.latest_id(&key)?.filter(|id| ids.contains(id)) {
                visit(Item::IncidentKey { key, incident })?;
            }
        }
        Ok(())
    }

    fn each_entry(&self, visit: Visit) -> Result<(), StoreError> {
        for name in names(&self.queue())? {
            let path = self.queue().join(&name);
            if path.is_dir() {
                self.visit_outbox(OutboxId::Queue(name), visit)?;
            } else if let Some(((key, ending), bytes)) = name.rsplit_once('.').zip(bytes(&path)?) {
                let key = key.to_owned();
                match ending {
                    "json" => visit(Item::Entry { key, bytes })?,
                    "unreadable" => visit(Item::EntrySetAside { key, bytes })?,
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn visit_outbox(&self, id: OutboxId, visit: Visit) -> Result<(), StoreError> {
        let (folder, mut notes) = (self.outbox(&id), BTreeMap::new());
        if !folder.is_dir() {
            return Ok(());
        }
        for name in names(&folder)? {
            let number = name
                .strip_prefix("note-")
                .and_then(|it| it.strip_suffix(".json"));
            if let Some(number) = number.and_then(|it| it.parse::<usize>().ok()) {
                notes.extend(bytes(&folder.join(&name))?.map(|bytes| (number, bytes)));
            }
        }
        if let OutboxId::Run(run) = &id {
            notes.extend(staging::due(&folder, &self.journal(run))?.unwrap_or_default());
        }
        visit(Item::Outbox {
            id,
            routes: bytes(&folder.join(ROUTES))?,
            openings: bytes(&folder.join(OPENINGS))?,
            notes,
        })
    }
}

/// Sorted, and without what a crash left half written or half deleted.
fn names(folder: &Path) -> Result<Vec<String>, StoreError> {
    let mut names = match names_in(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        names => names.map_err(cannot("read", folder))?,
    };
    names.retain(|name| !name.starts_with('.'));
    names.sort_unstable();
    Ok(names)
}

fn bytes(path: &Path) -> Result<Option<Vec<u8>>, StoreError> {
    Ok(read(path)?.map(|file| file.bytes))
}
