//! A store with a long past: real runs for each group, and then copies of them.

use lagbook::internals::app::{self, Options, Target, library};
use lagbook::internals::config::ConnectionRequest;
use lagbook::internals::host::identity::Surroundings;
use lagbook::internals::host::secret::Secret;
use lagbook::internals::incidents;
use lagbook::internals::journal::RunState;
use lagbook::internals::model::incident::Incident;
use lagbook::internals::rehearsal::Scenario;
use lagbook::internals::store::backend::{List, Row};
use lagbook::internals::store::{Store, encode};
use serde_json::json;

use crate::cli::Desk;
use crate::postgres::sql;

/// The first team. Each has as many groups.
pub const TEAM: &str = "team0";
const GROUPS_OF_A_TEAM: usize = 10;
const MAX_GROUPS: usize = 100;
/// Few enough that the copies, and not the real runs, are most of a small store.
const LEAST_RUNS_OF_A_GROUP: usize = 30;
const RUNS_OF_AN_INCIDENT: usize = 4;
/// So many incidents of the first team are opened at each size.
const SAMPLES: usize = 30;
const BATCH: usize = 250;

pub struct History {
    url: String,
    store: Store,
    /// For each group, its closed incident and the rows of that one's runs.
    originals: Vec<(Incident, Vec<Row>)>,
    runs: usize,
    copies: usize,
    /// Incidents of the first team, spread over the latest copies.
    pub samples: Vec<String>,
}

impl History {
    /// Each group has had a crash loop. One in five has another, with a plan that waits.
    pub fn begin(url: &str, desk: &Desk, first_size: usize) -> Self {
        let store = Store::in_database(&Secret::new(url)).unwrap();
        let options = Options {
            connection: ConnectionRequest::of_config_file(&desk.write("empty.yaml", "version: 1")),
            ..Options::new(store.clone(), Surroundings::of_process())
        };
        let (mut originals, mut runs) = (Vec::new(), 0);
        for index in 0..(first_size / LEAST_RUNS_OF_A_GROUP).clamp(1, MAX_GROUPS) {
            let group = format!(
                "team{}-app-{}",
                index / GROUPS_OF_A_TEAM,
                index % GROUPS_OF_A_TEAM
            );
            let closed = play(&options, &group, true);
            let rows = store
                .backend()
                .listings
                .get(List::Runs, &closed.runs)
                .unwrap();
            assert!(!closed.is_open() && rows.len() == RUNS_OF_AN_INCIDENT);
            runs += RUNS_OF_AN_INCIDENT;
            originals.push((closed, rows));
            if index % 5 == 0 {
                runs += play(&options, &format!("{group}-retries"), false)
                    .runs
                    .len();
            }
        }
        // A copy of a compressed value is not compressed again.
        sql(url, "CREATE TABLE whole AS
            SELECT run, string_agg(bytes, ''::bytea ORDER BY start) AS bytes FROM journal_parts GROUP BY run;
            CREATE INDEX ON whole (run)");
        Self {
            url: url.into(),
            store,
            originals,
            runs,
            copies: 0,
            samples: Vec::new(),
        }
    }

    pub fn grow_to(&mut self, runs: usize) {
        let count = runs.saturating_sub(self.runs).div_ceil(RUNS_OF_AN_INCIDENT);
        let numbers = Vec::from_iter(self.copies..self.copies + count);
        let own = numbers
            .iter()
            .filter(|&it| it % self.originals.len() < GROUPS_OF_A_TEAM);
        let own = Vec::from_iter(own.copied());
        let sampled = Vec::from_iter(
            own.iter()
                .copied()
                .step_by(own.len().div_ceil(SAMPLES).max(1)),
        );
        for batch in numbers.chunks(BATCH) {
            let copy = |&number: &usize| self.copy(number, sampled.contains(&number));
            let pairs = Vec::from_iter(batch.iter().flat_map(copy)).join(",");
            // A journal that is read keeps a part for each append. The others only take up room.
            sql(&self.url, &format!(
                "CREATE TEMPORARY TABLE pairs (copy, original, is_read) AS VALUES {pairs};
                INSERT INTO runs (id, length, may_have_written, summary)
                    SELECT copy, length, may_have_written, summary FROM pairs JOIN runs ON id = original;
                INSERT INTO journal_parts
                    SELECT copy, start, bytes FROM pairs JOIN journal_parts ON run = original WHERE is_read
                    UNION ALL SELECT copy, 0, bytes FROM pairs JOIN whole ON run = original WHERE NOT is_read"
            ));
        }
        sql(&self.url, "VACUUM ANALYZE");
        // Gigabytes on their way to the disk would be measured with the pages.
        sql(&self.url, "CHECKPOINT");
        rustix::fs::sync();
        self.samples = sampled
            .iter()
            .map(|&it| format!("inc-{}", id(it, 0)))
            .collect();
        (self.runs, self.copies) = (self.runs + count * RUNS_OF_AN_INCIDENT, self.copies + count);
    }

    /// Stores an incident and the rows of its runs. Gives the journals to copy, as SQL.
    fn copy(&self, number: usize, is_read: bool) -> Vec<String> {
        let (original, rows) = &self.originals[number % self.originals.len()];
        let (mut text, mut pairs) = (json!(original).to_string(), Vec::new());
        let (backend, incident_id) = (self.store.backend(), format!("inc-{}", id(number, 0)));
        for (place, row) in rows.iter().enumerate() {
            let id = id(number, place);
            text = text.replace(&row.id, &id);
            pairs.push(format!("('{id}','{}',{is_read})", row.id));
            let json = row
                .json
                .replace(&original.id, &incident_id)
                .replace(&row.id, &id);
            backend
                .listings
                .put(
                    List::Runs,
                    &Row {
                        id,
                        json,
                        ..row.clone()
                    },
                )
                .unwrap();
        }
        let incident = Incident {
            id: incident_id,
            ..serde_json::from_str(&text).unwrap()
        };
        let locked = backend.incidents.lock().unwrap();
        locked
            .put(&incident.id, &[], false, &encode(&incident).unwrap())
            .unwrap();
        incidents::add_to_list(&self.store, &incident).unwrap();
        pairs
    }
}

/// One incident an hour from 2020 on.
fn id(incident: usize, run: usize) -> String {
    let seconds = 1_577_836_800 + 3600 * incident + 60 * run;
    let started = chrono::DateTime::from_timestamp(seconds as i64, 0).unwrap();
    format!("{}-0000", started.format("%Y%m%d-%H%M%S"))
}

/// Three triages and a fix, on a simulated cluster.
fn play(options: &Options, group: &str, is_approved: bool) -> Incident {
    let scenario = include_str!("../../scenarios/crash-loop.yaml").replace("billing", group);
    let mut options = Options {
        target: Target::Rehearse(Box::new(Scenario::parse(&scenario).unwrap())),
        ..options.clone()
    };
    let inputs = json!({ "group": group }).as_object().cloned().unwrap();
    let mut run = |runbook: &str| -> RunState {
        let state = app::start(&options, library::built_in(runbook).unwrap(), &inputs)
            .unwrap()
            .state;
        options.earlier.get_or_insert_with(|| state.start.clone());
        state
    };
    let [.., asking] = ["lag-triage", "lag-triage", "lag-triage", "fix"].map(&mut run);
    let suggested = asking.suggested_reply().unwrap();
    let (step, answer) = suggested.split_once('=').unwrap();
    options.replies.answers.insert(step.into(), answer.into());
    let waiting = app::resume(&options, &asking.start.run).unwrap().state;
    if is_approved {
        options.replies.answers.clear();
        options.replies.approve = waiting.waiting_plan().map(|it| it.plan.id.clone());
        app::resume(&options, &asking.start.run).unwrap();
    }
    incidents::get(&options.store, waiting.incident().unwrap())
        .unwrap()
        .unwrap()
}
