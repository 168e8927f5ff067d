//! What a step may use.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde_json::Value;

use super::Halt;
use crate::cluster::Reader;
use crate::cluster::rehearsal::StandIns;
use crate::host::clock::Clock;
use crate::host::interrupt::Interrupt;
use crate::host::person::Person;
use crate::host::subprocess;
use crate::journal::{Event, Journal, PlanState, RunState};
use crate::model::cluster::{ClusterInfo, Source};
use crate::model::digest::Salt;
use crate::model::evidence::{Evidence, Observation};
use crate::model::exhibit::Exhibit;
use crate::model::plan::Action;
use crate::model::time::{self, Timestamp};
use crate::model::words::code;
use crate::planning::Draft;
use crate::runbook::Scope;
use crate::store::{RunFolder, Store};

/// A run's surroundings, for as long as this process works on it.
pub struct World {
    /// `None` when the run was given no cluster.
    pub reader: Option<Arc<dyn Reader>>,
    /// The cluster that the profile expects.
    pub expected_cluster_id: Option<String>,
    pub clock: Arc<dyn Clock>,
    pub interrupt: Interrupt,
    pub person: Arc<dyn Person>,
    /// In a rehearsal, what answers for programs and services.
    pub stand_ins: Option<StandIns>,
    /// The front decides what is posted, so the run posts nothing.
    pub hold_reports: bool,
    pub replies: Replies,
    pub store: Store,
    pub folder: RunFolder,
    /// The most that one request may take.
    pub request_timeout: Duration,
    pub displayed: Mutex<Vec<Displayed>>,
}

/// What a step has for the person who ran it, and for no journal or ticket.
pub struct Displayed {
    pub step: String,
    pub exhibit: Exhibit,
    pub output: Value,
}

impl World {
    pub fn run_program(
        &self,
        folder: &Path,
        argv: &[String],
        within: Duration,
        interrupt: &Interrupt,
    ) -> std::io::Result<subprocess::Output> {
        let rehearsed = self.stand_ins.as_ref().and_then(|stand_ins| stand_ins.command(argv));
        rehearsed.unwrap_or_else(|| subprocess::run_in(folder, argv, within, interrupt))
    }
}

/// What a person said on the command line.
#[derive(Clone, Debug, Default)]
pub struct Replies {
    /// A plan's id.
    pub approve: Option<String>,
    /// Give the run up at its first unfinished step.
    pub decline: bool,
    /// By step.
    pub answers: BTreeMap<String, String>,
}

/// The steps' only way to a write. `plan` is a plan's id.
pub trait Gatekeeper {
    /// Refuses what `execute` would refuse now.
    fn check(&self, cx: &mut Context, plan: &str) -> Result<(), Halt>;

    /// Whether the present operator may approve a plan of this run.
    fn may_approve(&self, state: &RunState) -> bool;

    /// Checks, journals, writes and reads back. It returns once all of the plan has been read back as planned.
    fn execute(&self, cx: &mut Context, plan: &str) -> Result<(), Halt>;

    /// Runs the inverses of the plan's commands.
    fn revert(&self, cx: &mut Context, plan: &str) -> Result<(), Halt>;
}

pub struct Context<'a> {
    pub world: &'a World,
    pub gate: &'a dyn Gatekeeper,
    pub scope: &'a Scope,
    /// The step's path.
    pub step: &'a str,
    /// From the step's `timeout`.
    pub deadline: Option<Timestamp>,
    pub journal: &'a mut Journal,
    /// Set once this process has made sure which cluster it talks to.
    pub cluster: &'a mut Option<ClusterInfo>,
    /// What the step wants changed. The engine seals it into one plan, which becomes the step's output.
    pub drafts: &'a mut Vec<Draft>,
}

impl<'a> Context<'a> {
    pub fn state(&self) -> &RunState {
        self.journal.state()
    }

    pub fn now(&self) -> Timestamp {
        self.world.clock.now()
    }

    pub fn record(&mut self, event: Event) -> Result<(), Halt> {
        Ok(self.journal.append(self.world.clock.now(), event)?)
    }

    pub fn observe(&mut self, group: &str, observation: Observation) -> Result<(), Halt> {
        self.record(Event::Observed { group: group.to_owned(), observation })
    }

    pub fn exhibit(&mut self, exhibit: Exhibit) -> Result<(), Halt> {
        self.record(Event::Exhibited { step: self.step.to_owned(), exhibit })
    }

    pub fn progress(&self, sentence: &str) {
        self.world.person.progress(sentence);
    }

    /// The reader, once it is certain that it reads this run's cluster.
    pub fn reader(&mut self) -> Result<&'a dyn Reader, Halt> {
        self.cluster()?;
        self.unchecked_reader()
    }

    pub fn cluster(&mut self) -> Result<ClusterInfo, Halt> {
        if let Some(cluster) = self.cluster.as_ref() {
            return Ok(cluster.clone());
        }
        let found = self.unchecked_reader()?.cluster(self.within()?)?;
        let known = self.state().cluster.as_ref().map(|cluster| (&cluster.id, "this run began on"));
        let expected = self.world.expected_cluster_id.as_ref().map(|id| (id, "the profile expects"));
        if let Some((id, who)) = known.into_iter().chain(expected).find(|(id, _)| **id != found.id) {
            let (id, found) = (code(id), code(&found.id));
            return Err(Halt::Refused(format!(
                "this is another cluster: {who} {id}, but the brokers answer as {found}"
            )));
        }
        self.record(Event::Connected(found.clone()))?;
        Ok(self.cluster.insert(found).clone())
    }

    fn unchecked_reader(&self) -> Result<&'a dyn Reader, Halt> {
        self.world.reader.as_deref().ok_or_else(|| {
            Halt::BadInput(match self.state().start.source {
                Source::Paste => "a paste cannot be asked for more, and no change can be planned from one".into(),
                _ => "no cluster is named; give `--bootstrap-server`, `--profile` or `--rehearse`".into(),
            })
        })
    }

    /// How long the next request may take. It fails once the step is interrupted or out of time.
    pub fn within(&self) -> Result<Duration, Halt> {
        self.world.interrupt.check()?;
        match self.time_left() {
            Some(Duration::ZERO) => Err(out_of_time()),
            left => Ok(left.map_or(self.world.request_timeout, |left| left.min(self.world.request_timeout))),
        }
    }

    /// `None` when the step has no `timeout`.
    pub fn time_left(&self) -> Option<Duration> {
        self.deadline.map(|deadline| time::between(self.now(), deadline))
    }

    /// Fails when the step's `timeout` ends first.
    pub fn sleep(&self, duration: Duration) -> Result<(), Halt> {
        let allowed = self.time_left().map_or(duration, |left| left.min(duration));
        self.world.clock.sleep(allowed, &self.world.interrupt)?;
        if allowed < duration { Err(out_of_time()) } else { Ok(()) }
    }

    /// The group named, or else the one last described.
    pub fn group(&self, named: Option<String>) -> Result<String, Halt> {
        named.or_else(|| self.state().group.clone()).ok_or_else(|| {
            Halt::BadInput(
                "no group has been described; add a `describe` step before this one, or name a `group`".into(),
            )
        })
    }

    pub fn evidence(&self, group: &str) -> Option<&Evidence> {
        self.state().evidence.get(group)
    }

    /// `argument` is the step's own `allow_loss`.
    pub fn allows_loss(&self, argument: bool) -> bool {
        argument || self.state().start.allow_loss
    }

    /// For this process's own output, in place of the step's recorded exhibit and outputs.
    pub fn display(&self, exhibit: Exhibit, output: Value) {
        let displayed = Displayed { step: self.step.to_owned(), exhibit, output };
        self.world.displayed.lock().unwrap_or_else(PoisonError::into_inner).push(displayed);
    }

    /// For hashes of records. Once a plan holds some, a new salt would not match them.
    pub fn salt(&self) -> Result<Salt, Halt> {
        let state = self.state();
        if !state.start.salted {
            return Ok(Salt::default());
        }
        let is_needed = state.plans.iter().flat_map(|plan| &plan.plan.actions).any(Action::has_record_hashes);
        self.world.folder.salt(!is_needed).map_err(|error| {
            Halt::Failed(format!("cannot use the file `salt` in {}: {error}", code(self.world.folder.path.display())))
        })
    }

    /// A user's path, from the folder in which the run began.
    pub fn path(&self, path: &str) -> PathBuf {
        self.state().start.working_dir.join(path)
    }

    /// The plan that the step named made, or else the latest plan.
    pub fn plan(&self, step: Option<&str>) -> Result<&PlanState, Halt> {
        let state = self.state();
        let plan = match step {
            Some(step) => self.scope.steps.get(step).and_then(|output| state.plan(output.get("plan_id")?.as_str()?)),
            None => state.plans.last(),
        };
        plan.ok_or_else(|| Halt::Refused("there is no plan: the step that makes it did not run".into()))
    }
}

fn out_of_time() -> Halt {
    Halt::Failed("the step ran past its `timeout`".into())
}
