//! Files a run as it goes: before a step, so that no write and no `post` comes first, and before
//! its stop.
//!
//! The incident is stored first, and the journal told after. So a crash between the two leaves the
//! run in its incident, and filing it again changes nothing.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::concerns::{self, Concern, Tie};
use super::filing::{Draft, Filing, Occasion, keys};
use super::{Alerts, records, tickets};
use crate::delivery::{DeliveryError, Destinations, Outbox};
use crate::host::person::Person;
use crate::journal::{Cause, Change, Event, RunState, Stop};
use crate::model::cluster::Source;
use crate::model::incident::{Incident, Membership, Subject};
use crate::model::time::Timestamp;
use crate::model::words::code;
use crate::store::{Journal, StoreError, StoredRun};

pub struct Clerk {
    run: StoredRun,
    destinations: Destinations,
    alerts: Option<Alerts>,
    person: Arc<dyn Person>,
    /// The run has learnt or done something since it was last filed.
    has_news: bool,
    warned: BTreeSet<String>,
}

impl Clerk {
    pub fn new(
        run: StoredRun,
        destinations: Destinations,
        alerts: Option<Alerts>,
        person: Arc<dyn Person>,
    ) -> Self {
        Self {
            run,
            destinations,
            alerts,
            person,
            has_news: true,
            warned: BTreeSet::new(),
        }
    }

    /// A paste is of no known cluster, and so of no incident.
    pub fn attend(mut self, journal: &mut Journal) {
        if journal.state().start.source != Source::Paste {
            journal.set_prompter(Box::new(move |state, at, next| {
                self.before(state, at, next)
            }));
        }
    }

    fn before(&mut self, state: &RunState, at: Timestamp, next: &Event) -> Option<Event> {
        let stop = match next {
            Event::Stopped(stop) => Some(stop),
            Event::StepStarted { .. } if self.has_news => None,
            Event::Connected(_)
            | Event::Focused { .. }
            | Event::Diagnosed { .. }
            | Event::Planned(_)
            | Event::WriteBegun { .. } => {
                self.has_news = true;
                return None;
            }
            Event::StepFinished { output, .. } => {
                self.has_news |= output.get("verdict").is_some();
                return None;
            }
            _ => return None,
        };
        self.has_news = false;
        // An incident must not stand between a person and a fix.
        match self.file(state, at, stop) {
            Ok(incidents) => (incidents != state.incidents).then_some(Event::Filed { incidents }),
            Err(error) => {
                self.warn(format!("This run cannot join its incident: {error}."));
                None
            }
        }
    }

    fn file(
        &mut self,
        state: &RunState,
        now: Timestamp,
        stop: Option<&Stop>,
    ) -> Result<Vec<Membership>, DeliveryError> {
        // A run that was broken off has its job run again.
        let stop = stop.filter(|stop| stop.cause != Cause::Interrupted);
        let concerns = self.concerns(state, now, stop);
        let is_settled = state.change() <= Change::Applied
            && state
                .plans
                .iter()
                .all(|plan| plan.in_effect().next().is_none());
        let on = Occasion {
            store: &self.run.store,
            state,
            alerts: self.alerts.as_ref(),
            now,
            is_stopping: stop.is_some(),
            may_close: is_settled && stop.is_some_and(|stop| stop.cause == Cause::Finished),
        };
        let is_survey = concerns::is_survey(&concerns);
        let incidents = self.store(on, &concerns)?;
        if !is_survey {
            self.borrow_tickets(&incidents)?;
        }
        let mut memberships: Vec<_> = incidents
            .iter()
            .map(|it| membership(it, &self.run.id))
            .collect();
        let is_earlier = |known: &&Membership| incidents.iter().all(|it| it.id != known.incident);
        memberships.extend(state.incidents.iter().filter(is_earlier).cloned());
        Ok(memberships)
    }

    /// Without the cluster's id, only an alert has an incident.
    fn concerns(&self, state: &RunState, now: Timestamp, stop: Option<&Stop>) -> Vec<Concern> {
        let mut concerns = state
            .cluster
            .as_ref()
            .map(|_| concerns::of(state))
            .unwrap_or_default();
        if let Some((alerts, stop)) = self.alerts.as_ref().zip(stop)
            && concerns
                .iter()
                .all(|it| it.subject.group() != alerts.subject.group())
        {
            let has_failed = stop.cause == Cause::Failed && alerts.are_firing();
            concerns.push(Concern {
                subject: alerts.subject.clone(),
                tie: Tie::Looks,
                sighting: concerns::unreached(state, now).filter(|_| has_failed),
            });
        }
        concerns
    }

    /// Most runs change no incident, so it takes the lock only after a first look.
    fn store(&self, on: Occasion, concerns: &[Concern]) -> Result<Vec<Incident>, StoreError> {
        let work_out = || {
            let mut drafts = Filing::work_out(on, concerns)?;
            if let Some(main) = drafts.first_mut() {
                let given = self.tickets_for(&main.incident);
                tickets::add(&mut main.incident, given);
            }
            Ok::<_, StoreError>(drafts)
        };
        let has_changed = |draft: &&Draft| draft.stored.as_ref() != Some(&draft.incident);
        let mut drafts = work_out()?;
        if drafts.iter().any(|draft| has_changed(&draft)) {
            let locked = on.store.backend().incidents.lock()?;
            drafts = work_out()?;
            for Draft { incident, .. } in drafts.iter().filter(has_changed) {
                let keys = Vec::from_iter(keys(on.state, &incident.subject).into_iter().flatten());
                records::put(on.store, &*locked, incident, &keys)?;
            }
        }
        Ok(drafts.into_iter().map(|draft| draft.incident).collect())
    }

    /// A ticket that one group's alert names is not that of all the groups behind a fault.
    fn tickets_for(&self, incident: &Incident) -> Vec<String> {
        let mut tickets = Outbox::of(&self.run).routes().tickets;
        if let Some(alerts) = &self.alerts
            && incident.subject == Subject::Cluster
            && alerts.subject != Subject::Cluster
        {
            tickets.retain(|ticket| !alerts.tickets.contains(ticket));
        }
        tickets
    }

    fn borrow_tickets(&mut self, incidents: &[Incident]) -> Result<(), DeliveryError> {
        let outbox = Outbox::of(&self.run);
        // One that has yet to be opened would be opened for the main incident.
        for (index, incident) in incidents.iter().enumerate() {
            let unusable = tickets::lend_tickets(
                &self.run.store,
                incident,
                &outbox,
                &self.destinations,
                index == 0,
            )?;
            for (ticket, cause) in unusable {
                self.warn(format!(
                    "The incident's ticket {} gets no note: {cause}.",
                    code(ticket)
                ));
            }
        }
        Ok(())
    }

    fn warn(&mut self, warning: String) {
        if self.warned.insert(warning.clone()) {
            self.person.tell(&warning);
        }
    }
}

fn membership(incident: &Incident, run: &str) -> Membership {
    let own = incident
        .turns
        .iter()
        .filter(|turn| turn.run.as_deref() == Some(run));
    Membership {
        incident: incident.id.clone(),
        subject: incident.subject.clone(),
        status: incident.status(),
        turns: own.map(|turn| turn.kind).collect(),
    }
}
