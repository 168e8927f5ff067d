//! A run shows as stopped a moment before its holder releases it.

use std::time::Duration;

use lagbook::internals::app::{self, Exit, Outcome, UndoSource};
use lagbook::internals::journal::Event;
use lagbook::internals::store::{Journal, StoreError};

use crate::rig::{Expect, Rig};

/// Longer than a store itself waits for a lease.
const HELD_FOR: Duration = Duration::from_millis(1500);
/// Shorter than the wait for the lease of a run that has stopped.
const WITHIN_A_HANDOVER: Duration = Duration::from_secs(9);

fn while_held<T>(stopped: &Outcome, work: impl FnOnce() -> T) -> T {
    let (held, is_held) = std::sync::mpsc::channel();
    let run = &stopped.run;
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let _journal = Journal::open(run).unwrap();
            held.send(()).unwrap();
            std::thread::sleep(HELD_FOR);
        });
        is_held.recv().unwrap();
        work()
    })
}

#[test]
fn a_note_an_approval_and_an_undo_wait_for_the_lease_of_a_stopped_run() {
    let rig = Rig::new();
    let waiting = rig.reset();
    let id = &waiting.run.id;
    while_held(&waiting, || app::add_note(&rig.options, id, "Seen")).unwrap();
    let done = while_held(&waiting, || rig.approve(&waiting));
    done.ends(Exit::Finished).says("Seen");
    let source = UndoSource::Run(id.clone());
    while_held(&done, || {
        app::undo(&rig.options, &source, Default::default())
    })
    .unwrap()
    .ends(Exit::Waiting);
}

#[test]
fn nobody_waits_to_open_or_undo_a_run_under_way() {
    let rig = Rig::new();
    let Outcome { run, state, .. } = rig.reset();
    let mut journal = Journal::open(&run).unwrap();
    let resumed = Event::Resumed(state.operator.clone());
    journal.append(state.updated, resumed).unwrap();
    let (_asking, has_asked) = std::sync::mpsc::channel::<()>();
    // Whoever waited would get the lease in the end.
    std::thread::spawn(move || {
        let _ = has_asked.recv_timeout(WITHIN_A_HANDOVER);
        drop(journal);
    });
    assert!(matches!(Journal::open(&run), Err(StoreError::Busy)));
    let undo = app::undo(&rig.options, &UndoSource::Run(run.id), Default::default());
    assert!(undo.is_err_and(|error| error.to_string().contains("is under way")));
}
