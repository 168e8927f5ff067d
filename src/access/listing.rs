//! A run as lists show it, and its row in the index of `serve`.

use serde::{Deserialize, Serialize};

use super::audience;
use crate::delivery::Outbox;
use crate::journal::{Cause, RunState};
use crate::model::access::{Login, Resources};
use crate::model::cluster::Source;
use crate::model::digest::sha256;
use crate::model::finding::{FindingKind, name_of};
use crate::model::time::Timestamp;
use crate::report;
use crate::store::backend::{List, Row, RowQuery};
use crate::store::{Store, StoreError, StoredRun};

/// Someone set it going through `serve`, and when it was listed it was under way, was broken off,
/// or owed a report.
pub const TENDED: &str = "tended";
const MAX_TAGGED: usize = 500;

/// An item of `runs[]` in the JSON.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListedRun {
    pub run: String,
    pub incident: Option<String>,
    pub started: Timestamp,
    pub runbook: String,
    pub source: Source,
    pub operator: String,
    pub groups: Vec<String>,
    pub verdict: Option<FindingKind>,
    pub status: String,
    pub change: String,
    /// The undo that took over from it, whose own row says how far it got.
    pub undone_by: Option<String>,
    pub tickets: Vec<String>,
    /// The command that goes on with it.
    pub resume: Option<String>,
    /// The command that delivers its pending notes.
    pub post: Option<String>,
    /// When the plan that it waits with can no longer be approved, on the real clock.
    pub expires: Option<Timestamp>,
}

impl ListedRun {
    /// The verdict is that of `group` where one is asked for, and else the most urgent.
    pub fn of(stored: &StoredRun, state: &RunState, group: Option<&str>) -> Self {
        let start = &state.start;
        let diagnoses = state.diagnoses.iter();
        let diagnoses = diagnoses.filter(|(name, _)| group.is_none_or(|group| group == *name));
        let running = state.stop.is_none() && stored.is_running();
        let waiting = state
            .waiting_plan()
            .filter(|_| start.source == Source::Live);
        Self {
            run: stored.id.clone(),
            incident: state.incident().map(str::to_owned),
            started: started(stored, state),
            runbook: start.runbook.clone(),
            source: start.source,
            operator: start.operator.name.clone(),
            groups: groups_of(state),
            verdict: diagnoses.map(|(_, diagnosis)| diagnosis.verdict).min(),
            status: (if running {
                "running"
            } else {
                state.cause().status()
            })
            .into(),
            change: state.change().name().into(),
            undone_by: state.undone_by.clone(),
            tickets: tickets_of(stored, state),
            resume: report::resume_line(state).filter(|_| !running),
            post: (Outbox::of(stored).is_seen_pending())
                .then(|| report::lagbook_line(state, "post", &[])),
            expires: waiting.map(|it| it.plan.expires),
        }
    }

    pub fn is_waiting(&self) -> bool {
        self.status == "waiting" && self.resume.is_some()
    }
}

/// What the index can filter by, such as `status:waiting`.
pub fn tag(field: &str, value: &str) -> String {
    format!("{field}:{value}")
}

/// That of the runs which this login started.
pub fn author_tag(login: &Login) -> String {
    tag("author", &sha256(&login.subject))
}

pub fn row(stored: &StoredRun, state: &RunState) -> Result<Row, StoreError> {
    let mut listed = ListedRun::of(stored, state, None);
    let mut tags = vec![
        tag("status", &listed.status),
        tag("change", &listed.change),
        tag("runbook", &listed.runbook),
    ];
    tags.extend(listed.verdict.map(|it| tag("verdict", &name_of(it))));
    tags.extend(state.start.operator.login.as_ref().map(author_tag));
    // Notes go out without a word to the index, so it would soon be wrong.
    let is_undelivered = listed.post.take().is_some();
    let is_open = !state.is_over() && state.undone_by.is_none();
    let is_unfinished = is_undelivered || is_open && state.cause() == Cause::Interrupted;
    tags.extend((is_unfinished && state.operator.rights().is_some()).then(|| TENDED.into()));
    Ok(Row {
        id: stored.id.clone(),
        scope: serde_json::to_string(&audience(state))?,
        tags,
        json: serde_json::to_string(&listed)?,
    })
}

/// The latest of the runs with that tag.
pub fn tagged(store: &Store, tag: &str) -> Result<Vec<StoredRun>, StoreError> {
    let query = RowQuery {
        tags: vec![tag.to_owned()],
        limit: MAX_TAGGED,
        ..RowQuery::default()
    };
    let rows = store.backend().listings.page(List::Runs, &query)?;
    Ok(rows.iter().map(|row| store.run(&row.id)).collect())
}

/// It may fail: `serve` adds the rows that are missing, and reads a run before it acts on one.
pub fn update(stored: &StoredRun, state: &RunState) {
    let listings = &stored.store.backend().listings;
    let _ = row(stored, state).and_then(|row| listings.put(List::Runs, &row));
}

/// A run that failed early has only its inputs to say what it was about.
pub fn groups_of(state: &RunState) -> Vec<String> {
    let mut groups = Resources::named_by(&state.start.inputs).groups;
    groups.extend(state.evidence.keys().cloned());
    groups.into_iter().collect()
}

pub fn started(stored: &StoredRun, state: &RunState) -> Timestamp {
    stored.started().unwrap_or(state.started)
}

/// Those that it began with, and those that `post` or `resume` added.
pub fn tickets_of(stored: &StoredRun, state: &RunState) -> Vec<String> {
    let mut tickets = [
        state.start.tickets.clone(),
        Outbox::of(stored).routes().tickets,
    ]
    .concat();
    tickets.sort();
    tickets.dedup();
    tickets
}
