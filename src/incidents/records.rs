//! Finds incidents in the store, and makes the changes that people ask for.

use crate::host::clock::{Clock, SystemClock};
use crate::journal::Operator;
use crate::model::cluster::Source;
use crate::model::incident::{ID_PREFIX, Incident, Note, Turn, TurnKind};
use crate::model::time::Timestamp;
use crate::store::backend::{List, LockedIncidents};
use crate::store::{Document, Store, StoreError, encode};

pub fn get(store: &Store, id: &str) -> Result<Option<Incident>, StoreError> {
    let document = store.backend().incidents.get(id)?;
    document.map(Document::decode).transpose()
}

/// By its id, or by a unique start of one.
pub fn find(store: &Store, name: &str) -> Result<Incident, StoreError> {
    if let Some(incident) = get(store, name)? {
        return Ok(incident);
    }
    let ids = store.backend().incidents.newest_first(false)?;
    let ids: Vec<String> = ids.filter(|id| id.starts_with(name)).collect();
    let name = name.to_owned();
    let found = match &ids[..] {
        [] => None,
        [id] => get(store, id)?,
        _ => return Err(StoreError::SeveralIncidents { name, ids }),
    };
    let location = store.location();
    found.ok_or(StoreError::NoIncident { name, location })
}

/// Each is read only when the iterator comes to it.
pub fn newest_first(
    store: &Store,
    only_open: bool,
) -> Result<impl Iterator<Item = Result<Incident, StoreError>>, StoreError> {
    let ids = store.backend().incidents.newest_first(only_open)?;
    let incidents = ids.filter_map(move |id| get(store, &id).transpose());
    Ok(incidents.filter(move |it| !only_open || !it.as_ref().is_ok_and(|it| !it.is_open())))
}

/// The group's own, or a fault of the cluster that has blocked it.
pub fn is_about_group(incident: &Incident, group: &str) -> bool {
    incident.subject.group().as_deref() == Some(group) || incident.blocked.contains_key(group)
}

/// False if it was closed already.
pub fn close(store: &Store, id: &str, by: &Operator) -> Result<bool, StoreError> {
    change(store, id, |incident| {
        if incident.is_open() {
            incident.turns.push(Turn {
                at: now(store, incident),
                kind: TurnKind::Closed,
                by: by.name.clone(),
                run: None,
                reason: by.reason.clone(),
            });
            incident.is_faulty = false;
            incident
                .blocked
                .values_mut()
                .for_each(|is_blocked| *is_blocked = false);
        }
    })
}

pub fn add_note(store: &Store, id: &str, by: &Operator, text: String) -> Result<(), StoreError> {
    let add = |incident: &mut Incident| {
        let (at, by) = (now(store, incident), by.name.clone());
        incident.notes.push(Note { at, by, text });
    };
    change(store, id, add).map(drop)
}

/// False if it has changed since it was read, and so stays.
pub fn delete(store: &Store, judged: &Incident) -> Result<bool, StoreError> {
    let locked = store.backend().incidents.lock()?;
    if get(store, &judged.id)?.as_ref() != Some(judged) {
        return Ok(false);
    }
    locked.delete(&judged.id)?;
    let listings = &store.backend().listings;
    listings.remove(List::Incidents, &judged.id).map(|()| true)
}

/// Whether that made a difference.
pub(super) fn change(
    store: &Store,
    id: &str,
    change: impl FnOnce(&mut Incident),
) -> Result<bool, StoreError> {
    let locked = store.backend().incidents.lock()?;
    let stored = find(store, id)?;
    let mut incident = stored.clone();
    change(&mut incident);
    if incident == stored {
        return Ok(false);
    }
    put(store, &*locked, &incident, &[]).map(|()| true)
}

pub(super) fn latest(store: &Store, key: &str) -> Result<Option<Incident>, StoreError> {
    let document = store.backend().incidents.latest(key)?;
    document.map(Document::decode).transpose()
}

pub(super) fn put(
    store: &Store,
    locked: &dyn LockedIncidents,
    incident: &Incident,
    keys: &[String],
) -> Result<(), StoreError> {
    locked.put(&incident.id, keys, incident.is_open(), &encode(incident)?)?;
    // `serve` mends the index.
    let _ = super::add_to_list(store, incident);
    Ok(())
}

/// Its end counts up within the second, so that ids sort by time.
pub(super) fn new_id(store: &Store, taken: &[&str]) -> Result<String, StoreError> {
    loop {
        let now = SystemClock.now();
        let end = now.timestamp_subsec_millis() % 1000 * 64 + fastrand::u32(..64);
        let id = format!("{ID_PREFIX}{}-{end:04x}", now.format("%Y%m%d-%H%M%S"));
        if !taken.contains(&id.as_str()) && store.backend().incidents.get(&id)?.is_none() {
            return Ok(id);
        }
    }
}

/// A rehearsal's clock stands where its last run left it.
fn now(store: &Store, incident: &Incident) -> Timestamp {
    let last_run = incident
        .runs
        .last()
        .filter(|_| incident.source == Source::Rehearsal);
    let simulated = last_run.and_then(|run| Some(store.run(run).state().ok()?.updated));
    simulated.unwrap_or_else(|| SystemClock.now())
}
