//! How a run ended: its report, its delivery and its exit code.

use std::borrow::Cow;

use crate::context::Displayed;
use crate::delivery::{Delivery, Outbox};
use crate::host::interrupt::Interrupt;
use crate::host::person::Person;
use crate::journal::{Cause, Change, RunState};
use crate::report::{self, Report};
use crate::store::{Journal, StoreError, StoredRun};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Finished = 0,
    Failed = 1,
    Usage = 2,
    Waiting = 3,
    Refused = 4,
    PartialOrUnknown = 5,
    Undelivered = 6,
    AppliedThenStopped = 7,
    Interrupted = 130,
}

pub struct Outcome {
    pub run: StoredRun,
    pub state: RunState,
    pub report: Report,
    pub deliveries: Vec<Delivery>,
    pub undelivered: bool,
    /// Why the journal lacks the run's end.
    pub journal_error: Option<StoreError>,
    pub displayed: Vec<Displayed>,
}

impl Outcome {
    /// The run with what its steps only displayed, such as the contents of records. It is for this
    /// process's output.
    pub fn as_displayed(&self) -> Cow<'_, RunState> {
        let mut state = Cow::Borrowed(&self.state);
        for Displayed {
            step,
            section,
            output,
        } in &self.displayed
        {
            state
                .to_mut()
                .overlay(step, section.clone(), output.clone());
        }
        state
    }

    pub fn exit(&self) -> Exit {
        let cause = if self.journal_error.is_some() {
            Cause::Failed
        } else {
            self.state.cause()
        };
        Exit::of(self.state.change(), cause, self.undelivered)
    }
}

impl Exit {
    pub fn from_code(code: u8) -> Option<Self> {
        let all = [
            Self::Finished,
            Self::Failed,
            Self::Usage,
            Self::Waiting,
            Self::Refused,
            Self::PartialOrUnknown,
            Self::Undelivered,
            Self::AppliedThenStopped,
            Self::Interrupted,
        ];
        all.into_iter().find(|exit| *exit as u8 == code)
    }

    pub fn of(change: Change, cause: Cause, undelivered: bool) -> Self {
        match (change, cause) {
            (Change::Partial | Change::UnderWay | Change::Unknown, _) | (_, Cause::UnderWay) => {
                Exit::PartialOrUnknown
            }
            (_, Cause::Waiting) => Exit::Waiting,
            (_, Cause::Finished) if undelivered => Exit::Undelivered,
            (_, Cause::Finished) => Exit::Finished,
            (Change::Applied, _) => Exit::AppliedThenStopped,
            (_, Cause::Interrupted) => Exit::Interrupted,
            (_, Cause::Declined | Cause::Refused) => Exit::Refused,
            (_, Cause::BadInput) => Exit::Usage,
            (_, Cause::Failed) => Exit::Failed,
        }
    }
}

/// The report is in the outbox before the run is unlocked, and is sent after, so that an outage
/// blocks nobody.
pub(super) fn conclude(
    run: StoredRun,
    journal: Journal,
    journal_error: Option<StoreError>,
    person: &dyn Person,
    hold_reports: bool,
) -> Outcome {
    let report = report::render(journal.state());
    // `lagbook report` renders it again from the journal, so a full disk loses nothing here.
    let _ = run.save_report(&report.markdown);
    if hold_reports {
        return Outcome {
            run,
            state: journal.into_state(),
            report,
            deliveries: Vec::new(),
            undelivered: false,
            journal_error,
            displayed: Vec::new(),
        };
    }
    let outbox = Outbox::of(&run);
    let message = report::message(journal.state(), &report);
    let stored = outbox.enqueue(&message);
    if let Some(notice) = outbox.unopened(&message) {
        person.tell(&notice);
    }
    let state = journal.into_state();
    let mut deliveries = Vec::new();
    if outbox.pending() {
        person.progress("Posting the report");
        // An interrupted run's report matters too, and the attempts take a few seconds at most.
        deliveries = outbox.deliver(&Interrupt::default());
    }
    let undelivered = stored.is_err() || outbox.pending();
    deliveries.extend(stored.err().map(|cause| Delivery {
        destination: "the outbox".into(),
        outcome: Err(cause),
        left_out: Vec::new(),
    }));
    Outcome {
        run,
        state,
        report,
        deliveries,
        undelivered,
        journal_error,
        displayed: Vec::new(),
    }
}
