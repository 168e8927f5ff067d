//! Runs the command, proves that the broker stopped, and follows it until it has caught up.

use std::collections::BTreeSet;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use super::plan::ready;
use super::watch::{self, POLL, Sign};
use crate::changes::checks::drift;
use crate::changes::command;
use crate::changes::effect::{Effect, NO_CLUSTER};
use crate::cluster::Writer;
use crate::context::{Context, Halt};
use crate::host::threads::together;
use crate::journal::{Headway, Outcome};
use crate::model::action::AdminAction;
use crate::model::admin::BrokerRestart;
use crate::model::time::roughly;
use crate::model::words::code;

/// How long a command that failed is given to show that it stopped the broker all the same.
const AFTER_FAILURE: Duration = Duration::from_secs(15);

/// How long a resumed run watches a broker whose earlier stop would have left no trace.
const WITHOUT_TRACE: Duration = Duration::from_secs(30);

impl Effect for BrokerRestart {
    fn check(&self, cx: &mut Context, items: &[usize]) -> Result<(), Halt> {
        if items.is_empty() {
            return Ok(());
        }
        let (id, now) = (self.broker, ready(cx, self.broker)?.broker);
        if now.host != self.host {
            return Err(drift(format!(
                "broker {id} has moved to {}",
                code(now.host)
            )));
        }
        match watch::has_lost_its_partitions(self, cx.reader()?, cx.within()?)? {
            true => Err(drift(format!(
                "broker {id} has restarted, or lost its partitions,"
            ))),
            false => Ok(()),
        }
    }

    fn apply(
        &self,
        cx: &mut Context,
        _: Option<&dyn Writer>,
        _: &str,
        _: &[usize],
    ) -> Vec<Outcome> {
        let Ok(reader) = cx.reader() else {
            return vec![Outcome::Unchanged(NO_CLUSTER.into())];
        };
        // The broker may be back by the time that the command ends.
        let (running, ended) = mpsc::channel::<()>();
        let watcher = move || {
            let mut gone = BTreeSet::new();
            while ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                gone.extend(watch::gone_now(self, reader, POLL * 4).unwrap_or_default());
            }
            gone
        };
        let (gone, ran) = together(watcher, || {
            let _running = running;
            command::effect::run(cx, &self.command, &self.command.run)
        });
        let (id, within) = (self.broker, self.command.within);
        vec![match ran {
            Outcome::Applied => match watch::await_stop(self, cx, gone, within) {
                Sign::Stopped => {
                    Outcome::UnderWay(Headway::new(format!("broker {id} has stopped")))
                }
                Sign::Running => Outcome::Unchanged(format!(
                    "the command succeeded, but broker {id} did not restart within {}",
                    roughly(within)
                )),
                Sign::Unclear(why) => Outcome::Unknown(why),
            },
            Outcome::Diverged(cause) => match watch::await_stop(self, cx, gone, AFTER_FAILURE) {
                Sign::Running => Outcome::Unchanged(format!("{cause}, and broker {id} runs on")),
                Sign::Stopped => Outcome::Unknown(format!("{cause} after broker {id} had stopped")),
                Sign::Unclear(why) => Outcome::Unknown(format!("{cause}, and {why}")),
            },
            other => other,
        }]
    }

    fn settle(&self, cx: &mut Context, plan: &str, items: &[usize]) -> Result<Vec<Outcome>, Halt> {
        if self.was_seen_to_stop(cx, plan) {
            return self.follow(cx, plan, items, Duration::ZERO);
        }
        // The command may have outlived the process that started it.
        let patience = match self.epochs.is_empty() {
            true => self.command.within.min(WITHOUT_TRACE),
            false => self.command.within,
        };
        match watch::await_stop(self, cx, BTreeSet::new(), patience) {
            Sign::Stopped => self.follow(cx, plan, items, Duration::ZERO),
            Sign::Running if self.epochs.is_empty() => Ok(vec![Outcome::Diverged(format!(
                "broker {} runs, and since it leads no partition, nothing tells whether it has restarted",
                self.broker
            ))]),
            Sign::Running => Ok(vec![Outcome::Unchanged(format!(
                "broker {} did not restart",
                self.broker
            ))]),
            Sign::Unclear(why) => {
                cx.world.interrupt.check()?;
                Err(Halt::Failed(why))
            }
        }
    }

    fn follow_limit(&self) -> Duration {
        self.command.within
    }

    fn follow(
        &self,
        cx: &mut Context,
        _: &str,
        _: &[usize],
        at_most: Duration,
    ) -> Result<Vec<Outcome>, Halt> {
        Ok(vec![watch::await_return(self, cx, at_most)?])
    }

    /// Only an item that the cluster shows as unchanged is sent again, and after the same checks.
    fn is_repeatable(&self) -> bool {
        true
    }
}

impl BrokerRestart {
    fn was_seen_to_stop(&self, cx: &Context, plan: &str) -> bool {
        cx.state().plan(plan).is_some_and(|state| {
            state.plan.admin().any(|(index, action)| {
                matches!(action, AdminAction::RestartBroker(it) if it == self)
                    && !state.under_way(index).is_empty()
            })
        })
    }
}
