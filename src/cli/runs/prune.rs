//! Deletes old runs that nobody needs any more.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::json;

use crate::app::{Error, Exit};
use crate::cli::output::{self, Format};
use crate::delivery::Outbox;
use crate::journal::{Cause, Change, Journal, RunState};
use crate::model::words::{code, counted, printable};
use crate::store::{RunFolder, Store};

#[derive(Default)]
pub struct Pruned {
    dry_run: bool,
    deleted: Vec<String>,
    /// Those that are old enough, with the reason.
    kept: Vec<(String, String)>,
    failed: bool,
}

pub fn prune(
    store: &Store,
    idle: Duration,
    chosen: impl Fn(&RunFolder, &RunState) -> bool,
    dry_run: bool,
) -> Result<Pruned, Error> {
    let mut pruned = Pruned { dry_run, ..Pruned::default() };
    let mut lent = BTreeSet::new();
    // Newest first, since a rehearsal's undo goes on with an older run's simulated cluster.
    for folder in store.newest_first(|_| true).map_err(Error::Failed)? {
        let changed = folder.journal().metadata().and_then(|journal| journal.modified()).ok();
        let is_old = changed.and_then(|time| time.elapsed().ok()).is_some_and(|age| age >= idle);
        let state = match folder.state() {
            Ok(state) => state,
            Err(error) => {
                pruned.kept.extend(is_old.then(|| (folder.id, error.to_string())));
                continue;
            }
        };
        if is_old && chosen(&folder, &state) {
            let need =
                need_for(&folder, &state).or(lent.contains(&folder.id).then_some("a later rehearsal uses its cluster"));
            let outcome = match need {
                Some(need) => Err(need.to_owned()),
                None if dry_run => Ok(()),
                None => delete(store, &folder, &state).inspect_err(|_| pruned.failed = true),
            };
            match outcome {
                Ok(()) => {
                    pruned.deleted.push(folder.id);
                    continue;
                }
                Err(reason) => pruned.kept.push((folder.id, reason)),
            }
        }
        lent.extend(state.start.rehearsal.map(|rehearsal| rehearsal.state_of));
    }
    if !dry_run && !pruned.deleted.is_empty() {
        // An entry with no run does no harm.
        let _ = store.index().forget(&pruned.deleted);
    }
    Ok(pruned)
}

fn need_for(folder: &RunFolder, state: &RunState) -> Option<&'static str> {
    let outbox = Outbox::at(&folder.outbox());
    let is_open = state.undone_by.is_none();
    let needs = [
        (folder.is_running(), "it is under way"),
        (is_open && state.cause() == Cause::Waiting, "it waits for a person"),
        (is_open && state.change() > Change::Applied, "its change is partial or unknown"),
        (is_open && state.plans.iter().any(|plan| plan.in_effect().next().is_some()), "a command of it is in effect"),
        (outbox.pending() || state.stop.is_none() && !outbox.routes().is_empty(), "it owes a report"),
    ];
    needs.into_iter().find_map(|(holds, need)| holds.then_some(need))
}

fn delete(store: &Store, folder: &RunFolder, judged: &RunState) -> Result<(), String> {
    let locked = Journal::open(&folder.journal()).map_err(|error| error.to_string())?;
    if locked.state().head != judged.head {
        return Err("it has just been resumed".into());
    }
    store.delete_run(folder).map_err(|error| format!("cannot delete it: {error}"))
}

impl Pruned {
    pub fn print(self, format: Format) -> Exit {
        if format == Format::Json {
            let kept: Vec<_> = self.kept.iter().map(|(run, reason)| json!({ "run": run, "reason": reason })).collect();
            output::print_json(&json!({ "format": 1, "dry_run": self.dry_run, "deleted": self.deleted, "kept": kept }));
        } else {
            for (run, reason) in &self.kept {
                output::print(&format!("Kept {}: {}.\n", code(run), printable(reason)));
            }
            let verb = if self.dry_run { "Would delete" } else { "Deleted" };
            output::print(&format!("{verb} {}.\n", counted(self.deleted.len(), "run")));
        }
        if self.failed { Exit::Failed } else { Exit::Finished }
    }
}
