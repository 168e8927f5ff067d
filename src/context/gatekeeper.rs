//! The steps' only way to an approval or a write.

use super::{Context, Halt};
use crate::journal::Event;

/// The right to record any event. A [`Context`] lends it to its gate, and nothing else can make
/// one.
pub struct Authority(());

/// `plan` is a plan's id.
pub trait Gatekeeper {
    /// Refuses what `execute` would refuse now, and otherwise returns once a person has approved
    /// the plan.
    fn confirm(
        &self,
        cx: &mut Context,
        authority: &Authority,
        plan: &str,
        message: Option<String>,
    ) -> Result<(), Halt>;

    /// Checks, journals, writes and reads back. It returns once all of the plan has been read back
    /// as planned.
    fn execute(&self, cx: &mut Context, authority: &Authority, plan: &str) -> Result<(), Halt>;

    /// Runs the inverses of the plan's commands, and restarts an app that it stopped.
    fn revert(&self, cx: &mut Context, authority: &Authority, plan: &str) -> Result<(), Halt>;
}

impl Context<'_> {
    pub fn confirm(&mut self, plan: &str, message: Option<String>) -> Result<(), Halt> {
        self.gate.confirm(self, &Authority(()), plan, message)
    }

    pub fn execute(&mut self, plan: &str) -> Result<(), Halt> {
        self.gate.execute(self, &Authority(()), plan)
    }

    pub fn revert(&mut self, plan: &str) -> Result<(), Halt> {
        self.gate.revert(self, &Authority(()), plan)
    }
}

impl Authority {
    pub fn record(&self, cx: &mut Context, event: Event) -> Result<(), Halt> {
        let is_intent = matches!(
            event,
            Event::WriteBegun { .. } | Event::InverseBegun { .. } | Event::RestartBegun { .. }
        );
        cx.record(event)?;
        // The process may have been frozen while the store answered.
        match cx.fence().filter(|_| is_intent) {
            Some(lease) => Ok(lease.confirm(cx.world.request_timeout)?),
            None => Ok(()),
        }
    }
}
