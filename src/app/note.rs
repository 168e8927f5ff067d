//! Adds what someone did by hand to a run or an incident.

use super::{Error, Options};
use crate::incidents;
use crate::journal::Event;
use crate::model::cluster::Source;
use crate::model::incident::is_id;
use crate::model::words::{code, number};
use crate::report;
use crate::store::Journal;

const LONGEST: usize = 10_000;

/// Gives a sentence that says where the note went.
pub fn add_note(options: &Options, name: &str, text: &str) -> Result<String, Error> {
    let (store, by, text) = (
        &options.store,
        options.operator(None),
        text.trim().to_owned(),
    );
    if text.is_empty() || text.chars().count() > LONGEST {
        return Err(Error::Usage(format!(
            "a note has between 1 and {} characters",
            number(LONGEST)
        )));
    }
    if is_id(name) {
        let id = incidents::find(store, name)?.id;
        incidents::add_note(store, &id, &by, text)?;
        return Ok(format!("Added to incident {}.", code(id)));
    }
    let stored = store.find(name)?;
    let mut journal = Journal::open(&stored)?;
    let at = match journal.state().start.source {
        Source::Rehearsal => journal.state().updated,
        _ => options.clock.now(),
    };
    let note = Event::NoteAdded {
        by: by.clone(),
        text: text.clone(),
    };
    journal.append(at, note)?;
    let state = journal.state();
    // It can always be rendered again.
    let _ = stored.save_report(&report::render(state).markdown);
    let (run, event) = (code(&stored.id), state.events);
    let added = format!("Added to run {run} as event {event}");
    // `report last --postmortem` would be about that incident, and miss the note.
    let earlier = (name == "last").then(|| incidents::looked_back_at(store, state));
    Ok(match earlier.transpose()?.flatten() {
        Some(incident) if incidents::is_current(&incident, at) => {
            incidents::add_note(store, &incident.id, &by, text)?;
            format!("{added}, and to incident {}.", code(&incident.id))
        }
        Some(incident) => format!(
            "{added}. That run is part of no incident. For the post-mortem of the group's last \
             one, give `note` its id, {}.",
            code(&incident.id)
        ),
        None => format!("{added}."),
    })
}
