//! Restarts one broker with the team's command.

mod effect;
mod plan;
mod watch;

pub use plan::plan;

use super::kind::{Landed, Targets};
use super::{Draft, Kind, Lock, Progress};
use crate::context::{Context, Halt};
use crate::model::admin::BrokerRestart;
use crate::model::words::{code, command_line};

impl Kind for BrokerRestart {
    /// Two stops that are each safe alone may not be so together.
    fn locks(&self) -> Vec<Lock> {
        vec![Lock::Named("the cluster's", "brokers".into())]
    }

    fn targets(&self) -> Targets<'_> {
        Targets {
            brokers: vec![self.broker],
            is_of_cluster: true,
            runs_program: true,
            ..Targets::default()
        }
    }

    fn proposal(&self, progress: Progress) -> Option<String> {
        progress.with_result(format!(
            "Restart broker {} on {} with {}, and wait until its replicas are in sync again. This \
             cannot be undone.",
            self.broker,
            code(&self.host),
            code(command_line(&self.command.run))
        ))
    }

    fn summary(&self, progress: Progress) -> String {
        let how = if progress.is_applied() {
            "restarted"
        } else {
            "began to restart"
        };
        format!("{how} broker {}", self.broker)
    }

    fn stays(&self) -> Option<String> {
        Some(format!(
            "The restart of broker {} cannot be undone.",
            self.broker
        ))
    }

    fn plan_undo(_: &mut Context, _: &[Landed<Self>], _: &mut Vec<Draft>) -> Result<(), Halt> {
        Ok(())
    }
}
