//! What a step, a planner or an effect may use of the run that it is part of.

mod app;
mod gatekeeper;
mod halt;
mod world;

pub use gatekeeper::{Authority, Gatekeeper};
pub use halt::Halt;
pub use world::{Displayed, Replies, World};

use std::path::PathBuf;
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use serde_json::Value;

use crate::cluster::Reader;
use crate::cluster::clock::{self, ClusterClock, Traffic};
use crate::journal::{Event, PlanState, RunState, StoredBackup};
use crate::model::action::Action;
use crate::model::cluster::{ClusterInfo, Source};
use crate::model::digest::Salt;
use crate::model::evidence::{ClockCheck, Evidence, Observation, Sample};
use crate::model::finding::Diagnosis;
use crate::model::section::StepSection;
use crate::model::time::{self, Timestamp};
use crate::model::words::code;
use crate::runbook::Scope;
use crate::store::Journal;
use crate::store::backend::Held;

pub struct Context<'a> {
    pub world: &'a World,
    pub scope: &'a Scope,
    /// The step's path.
    pub step: &'a str,
    /// From the step's `timeout`.
    pub deadline: Option<Timestamp>,
    gate: &'a dyn Gatekeeper,
    journal: &'a mut Journal,
    contact: &'a mut Contact,
}

/// What this process has found out about the run's cluster, and need not ask again.
#[derive(Default)]
pub struct Contact {
    /// Set once it has made sure which cluster it talks to.
    cluster: Option<ClusterInfo>,
    clock: Option<ClockCheck>,
}

impl<'a> Context<'a> {
    pub fn new(
        world: &'a World,
        gate: &'a dyn Gatekeeper,
        journal: &'a mut Journal,
        contact: &'a mut Contact,
        step: &'a str,
        scope: &'a Scope,
    ) -> Self {
        Self {
            world,
            scope,
            step,
            deadline: None,
            gate,
            journal,
            contact,
        }
    }

    pub fn state(&self) -> &RunState {
        self.journal.state()
    }

    /// The run's lease, where that can run out.
    pub fn fence(&self) -> Option<Arc<dyn Held>> {
        self.journal.fence()
    }

    /// On this machine. Evidence goes by [`Self::cluster_clock`].
    pub fn now(&self) -> Timestamp {
        self.world.clock.now()
    }

    /// Private, so that steps record only what the methods below offer.
    fn record(&mut self, event: Event) -> Result<(), Halt> {
        Ok(self.journal.append(self.world.clock.now(), event)?)
    }

    pub fn observe(&mut self, group: &str, observation: Observation) -> Result<(), Halt> {
        self.record(Event::Observed {
            group: group.to_owned(),
            observation,
        })
    }

    /// With it goes the check of the clock by which it was stamped.
    pub fn observe_sample(&mut self, group: &str, sample: Sample) -> Result<(), Halt> {
        self.observe(group, Observation::Sample(sample))?;
        let recorded = self.evidence(group).and_then(|evidence| evidence.clock);
        match self.contact.clock.filter(|&check| Some(check) != recorded) {
            Some(check) => self.observe(group, Observation::Clock(check)),
            None => Ok(()),
        }
    }

    pub fn add_section(&mut self, section: StepSection) -> Result<(), Halt> {
        self.record(Event::SectionAdded {
            step: self.step.to_owned(),
            section,
        })
    }

    /// Later steps work on this group unless they name another.
    pub fn focus(&mut self, group: String) -> Result<(), Halt> {
        self.record(Event::Focused { group })
    }

    pub fn record_diagnosis(&mut self, group: String, diagnosis: Diagnosis) -> Result<(), Halt> {
        self.record(Event::Diagnosed { group, diagnosis })
    }

    pub fn record_backup(&mut self, backup: StoredBackup) -> Result<(), Halt> {
        self.record(Event::BackedUp(backup))
    }

    pub fn suggest(&mut self, answer: String) -> Result<(), Halt> {
        let step = self.step.to_owned();
        self.record(Event::Suggested { step, answer })
    }

    /// For a front that shows the question later. Once is enough.
    pub fn record_question(
        &mut self,
        instructions: String,
        choices: Vec<String>,
    ) -> Result<(), Halt> {
        let step = self.step.to_owned();
        self.record_once(Event::Asked {
            step,
            instructions,
            choices,
        })
    }

    pub fn record_contents_shown(&mut self, topic: String) -> Result<(), Halt> {
        self.record_once(Event::ContentsShown { topic })
    }

    fn record_once(&mut self, event: Event) -> Result<(), Halt> {
        match self
            .state()
            .timeline
            .iter()
            .any(|(_, known)| *known == event)
        {
            true => Ok(()),
            false => self.record(event),
        }
    }

    pub fn record_answer(&mut self, question: String, answer: Value) -> Result<(), Halt> {
        let (step, by) = (self.step.to_owned(), self.state().operator.name.clone());
        self.record(Event::Answered {
            step,
            question,
            by,
            answer,
        })
    }

    /// Once, also if the run was cut off between the note and the end of its step.
    pub fn note(&mut self, markdown: String) -> Result<(), Halt> {
        if self.state().has_just_noted(&markdown) {
            return Ok(());
        }
        self.record(Event::Noted { markdown })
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
        if let Some(cluster) = self.contact.cluster.as_ref() {
            return Ok(cluster.clone());
        }
        let found = self.unchecked_reader()?.cluster(self.within()?)?;
        let known = self
            .state()
            .cluster
            .as_ref()
            .map(|cluster| (&cluster.id, "this run began on"));
        let expected = self
            .world
            .expected_cluster_id
            .as_ref()
            .map(|id| (id, "the profile expects"));
        if let Some((id, who)) = known
            .into_iter()
            .chain(expected)
            .find(|(id, _)| **id != found.id)
        {
            let (id, found) = (code(id), code(&found.id));
            return Err(Halt::Refused(format!(
                "this is another cluster: {who} {id}, but the brokers answer as {found}"
            )));
        }
        self.record(Event::Connected(found.clone()))?;
        Ok(self.contact.cluster.insert(found).clone())
    }

    /// The clock of all evidence. The first call measures how far this machine's is off.
    pub fn cluster_clock(&mut self) -> Result<ClusterClock, Halt> {
        self.cluster_clock_with(&[])
    }

    /// `unrecorded` are samples that the evidence does not hold yet. Records on their topics may
    /// have to tell the time.
    pub fn cluster_clock_with(&mut self, unrecorded: &[&Sample]) -> Result<ClusterClock, Halt> {
        let check = match self.contact.clock {
            Some(check) => check,
            None if self.world.reader.is_none() => ClockCheck::Unchecked,
            None => {
                let (reader, world) = (self.reader()?, self.world);
                let recorded = self.state().evidence.values().filter_map(Evidence::latest);
                let traffic = Traffic::of(unrecorded.iter().copied().chain(recorded));
                clock::compare(
                    reader,
                    &*world.clock,
                    &traffic,
                    self.within()?,
                    &world.interrupt,
                )?
            }
        };
        self.contact.clock = Some(check);
        Ok(ClusterClock::new(self.world.clock.clone(), check))
    }

    fn unchecked_reader(&self) -> Result<&'a dyn Reader, Halt> {
        self.world.reader.as_deref().ok_or_else(|| {
            Halt::BadInput(match self.state().start.source {
                Source::Paste => {
                    "a paste cannot be asked for more, and no change can be planned from one".into()
                }
                _ => "no cluster is named; give `--bootstrap-server`, `--profile` or `--rehearse`"
                    .into(),
            })
        })
    }

    /// How long the next request may take. It fails once the step is interrupted or out of time.
    pub fn within(&self) -> Result<Duration, Halt> {
        self.world.interrupt.check()?;
        match self.time_left() {
            Some(Duration::ZERO) => Err(out_of_time()),
            left => Ok(left.map_or(self.world.request_timeout, |left| {
                left.min(self.world.request_timeout)
            })),
        }
    }

    /// `None` when the step has no `timeout`.
    pub fn time_left(&self) -> Option<Duration> {
        self.deadline
            .map(|deadline| time::between(self.now(), deadline))
    }

    /// Fails when the step's `timeout` ends first.
    pub fn sleep(&self, duration: Duration) -> Result<(), Halt> {
        let allowed = self.time_left().map_or(duration, |left| left.min(duration));
        self.world.clock.sleep(allowed, &self.world.interrupt)?;
        if allowed < duration {
            Err(out_of_time())
        } else {
            Ok(())
        }
    }

    /// The group named, or else the one last described.
    pub fn group(&self, named: Option<String>) -> Result<String, Halt> {
        named.or_else(|| self.state().group.clone()).ok_or_else(|| {
            Halt::BadInput(
                "no group has been described; add a `describe` step before this one, or name a \
                 `group`"
                    .into(),
            )
        })
    }

    pub fn evidence(&self, group: &str) -> Option<&Evidence> {
        self.state().evidence.get(group)
    }

    /// For this process's own output, in place of the step's recorded section and outputs.
    pub fn display(&self, section: StepSection, output: Value) {
        let displayed = Displayed {
            step: self.step.to_owned(),
            section,
            output,
        };
        self.world
            .displayed
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(displayed);
    }

    /// For hashes of records. Once a plan holds some, a new salt would not match them.
    pub fn salt(&self) -> Result<Salt, Halt> {
        let state = self.state();
        if !state.start.salted {
            return Ok(Salt::default());
        }
        let is_needed = state
            .plans
            .iter()
            .flat_map(|plan| plan.plan.all_actions())
            .any(Action::has_record_hashes);
        Ok(self.world.run.salt(!is_needed)?)
    }

    /// A user's path, from the folder in which the run began.
    pub fn path(&self, path: &str) -> PathBuf {
        self.state().start.working_dir.join(path)
    }

    /// The plan that the step named made, or else the latest that any step made.
    pub fn plan(&self, step: Option<&str>) -> Result<&PlanState, Halt> {
        let state = self.state();
        let plan = match step {
            Some(step) => self
                .scope
                .steps
                .get(step)
                .and_then(|output| state.plan(output.get("plan_id")?.as_str()?)),
            None => state.plans.iter().rfind(|it| it.plan.follows.is_none()),
        };
        plan.ok_or_else(|| {
            Halt::Refused("there is no plan: the step that makes it did not run".into())
        })
    }
}

fn out_of_time() -> Halt {
    Halt::Failed("the step ran past its `timeout`".into())
}
