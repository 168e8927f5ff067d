//! Starts new runs, undoing ones among them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::json;

use super::outcome::{self, Outcome};
use super::stage::Destination;
use super::{Error, Options, Target, library};
use crate::context::World;
use crate::delivery::{Outbox, Routes};
use crate::engine::{self, Gate};
use crate::host::clock::{Clock, SystemClock};
use crate::host::text;
use crate::journal::{Change, Journal, RunState, Start};
use crate::model::backup::BACKUP_FILE_LIMIT;
use crate::model::limits::Limits;
use crate::model::words::code;
use crate::runbook::{Map, Runbook, Scope};
use crate::store::backup::{self, BackupFault};
use crate::store::{RunFolder, Store};

/// The input that `--allow-loss` sets, where a runbook has it.
const ALLOW_LOSS: &str = "allow_loss";

/// A run whose journal is open and locked, and whose steps are yet to run.
pub(super) struct Begun {
    pub runbook: Runbook,
    pub world: World,
    pub gate: Gate,
    pub journal: Journal,
}

impl Begun {
    /// Runs the steps, renders the report and tries to deliver it.
    pub fn run(mut self) -> Outcome {
        let trouble = engine::run(&self.runbook, &self.world, &self.gate, &mut self.journal).err();
        self.world.store.add_to_index(&self.world.folder, self.journal.state());
        let outcome = outcome::conclude(
            self.world.folder,
            self.journal,
            trouble.map(|error| error.to_string()),
            &*self.world.person,
            self.world.hold_reports,
        );
        Outcome { displayed: self.world.displayed.into_inner().unwrap_or_default(), ..outcome }
    }
}

pub fn start(options: &Options, runbook: Runbook, inputs: &Map) -> Result<Outcome, Error> {
    Ok(begin(options, runbook, inputs, None)?.run())
}

fn begin(options: &Options, runbook: Runbook, inputs: &Map, undone: Option<&RunState>) -> Result<Begun, Error> {
    let mut inputs = inputs.clone();
    if options.allow_loss && runbook.inputs.iter().any(|input| input.name == ALLOW_LOSS) {
        inputs.insert(ALLOW_LOSS.into(), true.into());
    }
    let inputs = runbook.bind_inputs(&inputs).map_err(|error| Error::Usage(error.to_string()))?;
    let destination = Destination::resolve(options, undone.map(|state| &state.start))?;
    let mut routes = options.routes.clone();
    if !matches!(options.target, Target::Staged(..)) {
        routes.tickets.extend(
            runbook
                .tickets(&Scope { inputs: inputs.clone(), ..Scope::default() })
                .map_err(|error| Error::Usage(error.to_string()))?,
        );
    }
    routes.check(&destination.setup.destinations).map_err(Error::Usage)?;
    let working_dir =
        std::env::current_dir().map_err(|error| Error::Failed(format!("the working folder is gone: {error}")))?;

    // Undoing a replay skips records, so of the undone run's limits only this one carries over.
    let second_approver = undone.is_some_and(|state| state.start.limits.iter().any(|limits| limits.second_approver));
    let limits =
        [runbook.limits.clone(), destination.setup.limits.clone(), Limits { second_approver, ..Limits::default() }];
    let folder = options.store.create_run(SystemClock.now()).map_err(Error::Failed)?;
    let start = Start {
        run: folder.id.clone(),
        operator: options.operator(Some(&destination.setup)),
        state_dir: options.store.root().to_owned(),
        working_dir,
        runbook: runbook.name.clone(),
        description: runbook.description.clone(),
        sources: runbook.sources.clone(),
        template: runbook.template.clone(),
        inputs,
        limits: limits.into_iter().filter(|limits| *limits != Limits::default()).collect(),
        source: destination.source,
        address: destination.address(),
        connection: destination.connection.remembered(),
        rehearsal: destination.rehearsal(&folder.id),
        tickets: routes.tickets.clone(),
        undoes: undone.map(|state| state.start.run.clone()),
        salted: true,
        allow_loss: options.allow_loss,
    };
    let opened = open(options, &destination, &folder, &routes, start);
    let (stage, journal) = opened.inspect_err(|_| _ = std::fs::remove_dir_all(&folder.path))?;
    let (world, gate) = stage.split(options, destination, folder, &journal.state().start);
    Ok(Begun { runbook, world, gate, journal })
}

fn open(
    options: &Options,
    destination: &Destination,
    folder: &RunFolder,
    routes: &Routes,
    start: Start,
) -> Result<(super::stage::Stage, Journal), Error> {
    let stage = destination.stage(options, folder)?;
    Outbox::at(&folder.outbox()).add_routes(routes, &destination.setup.destinations).map_err(Error::Failed)?;
    let journal = Journal::begin(&folder.journal(), stage.clock.now(), start)?;
    Ok((stage, journal))
}

/// People triage between a change and its undo, so here `last` is the last run that changed something.
fn run_to_undo(store: &Store, name: &str) -> Result<RunFolder, Error> {
    if name == "last" {
        let index = store.index();
        let may_have_changed = |run: &RunFolder| index.may_pass(run, |summary| summary.change != Change::None);
        for folder in store.newest_first(may_have_changed).map_err(Error::Failed)? {
            let state = index.read(&folder).map_err(|error| {
                Error::Refused(format!(
                    "run {} may be the last that changed something, and cannot be read: {error}. Name the run to undo, \
                     or give its backup with `--backup`",
                    code(&folder.id)
                ))
            })?;
            if state.change() != Change::None {
                return Ok(folder);
            }
        }
    }
    store.find(name).map_err(Error::Usage)
}

pub enum UndoSource {
    Run(String),
    Backup(PathBuf),
}

/// Runs `restore-offsets`. `inputs` are its inputs besides those that name the source.
pub fn undo(options: &Options, source: &UndoSource, mut inputs: Map) -> Result<Outcome, Error> {
    let mut options = options.clone();
    let undone = match source {
        UndoSource::Backup(path) => {
            let backup = backup::parse(&text::read_document(path, BACKUP_FILE_LIMIT).map_err(Error::Usage)?).map_err(
                |fault| {
                    let error = if fault == BackupFault::Altered { Error::Refused } else { Error::Usage };
                    error(format!("{} {fault}", code(path.display())))
                },
            )?;
            inputs
                .extend([("backup".into(), json!(path.display().to_string())), ("group".into(), json!(backup.groups))]);
            None
        }
        UndoSource::Run(name) => {
            let folder = run_to_undo(&options.store, name)?;
            let state = folder.state()?;
            if folder.is_running() {
                return Err(Error::Refused(format!("run {} is under way; wait for it to stop", code(&folder.id))));
            }
            if state.change() == Change::None {
                return Err(Error::Usage(format!(
                    "run {} changed nothing, so there is nothing to undo",
                    code(&folder.id)
                )));
            }
            if options.store.run(&folder.id).path.canonicalize().ok() != folder.path.canonicalize().ok() {
                return Err(Error::Usage(
                    "that run is in another state folder; name the folder with `--state-dir`".into(),
                ));
            }
            if options.routes.is_empty() {
                options.routes = Outbox::at(&folder.outbox()).routes();
            }
            let written = state.plans.iter().filter(|plan| plan.is_begun()).flat_map(|plan| plan.plan.offsets());
            let groups: BTreeSet<&String> = written.map(|action| &action.group).collect();
            inputs.extend([("of_run".into(), json!(folder.id)), ("group".into(), json!(groups))]);
            Some(state)
        }
    };
    Ok(begin(&options, library::built_in("restore-offsets")?, &inputs, undone.as_ref())?.run())
}
