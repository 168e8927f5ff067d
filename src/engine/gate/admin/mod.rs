//! Applies changes to topics and brokers, and watches until the cluster shows them.

mod produce;
mod reassign;
mod settings;
mod topics;

use std::time::Duration;

use super::{Effect, Gate};
use crate::cluster::admin::AdminRequest;
use crate::cluster::{WriteFault, Written};
use crate::host::interrupt::Interrupt;
use crate::journal::Outcome;
use crate::model::admin::AdminAction;
use crate::model::plan::{TopicIds, is_recreated};
use crate::model::time::between;
use crate::model::topic::TopicInfo;
use crate::model::words::code;
use crate::steps::topics::existing;
use crate::steps::{Context, Halt};

/// How long a write that nobody confirmed is given to show.
const LATE_LANDING: Duration = Duration::from_secs(3);
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

pub(super) fn effect(action: &AdminAction) -> &dyn Effect {
    match action {
        AdminAction::CreateTopic(action) => action,
        AdminAction::AddPartitions(action) => action,
        AdminAction::DeleteTopic(action) => action,
        AdminAction::Configure(action) => action,
        AdminAction::Reassign(action) => action,
        AdminAction::Produce(action) => action,
    }
}

/// A change to an absolute state, which one request makes and a look can confirm.
trait Absolute {
    fn expect(&self, cx: &mut Context, items: &[usize]) -> Result<(), Halt>;

    fn split(&self, items: Vec<usize>) -> Vec<Vec<usize>> {
        vec![items]
    }

    fn request(&self, items: &[usize]) -> AdminRequest;

    /// It takes no notice of Ctrl-C, which must not keep a write from being read back.
    fn look(&self, cx: &mut Context, items: &[usize]) -> Result<Vec<Seen>, Halt>;

    /// How long to follow items that are under way.
    fn follow_for(&self) -> Duration {
        Duration::ZERO
    }
}

#[derive(Clone, PartialEq)]
enum Seen {
    AsPlanned,
    AsBefore,
    UnderWay,
    Otherwise(String),
}

impl<T: Absolute> Effect for T {
    fn check(&self, cx: &mut Context, items: &[usize]) -> Result<(), Halt> {
        if items.is_empty() { Ok(()) } else { self.expect(cx, items) }
    }

    fn batches(&self, items: Vec<usize>) -> Vec<Vec<usize>> {
        self.split(items)
    }

    fn apply(&self, cx: &mut Context, gate: &Gate, _: &str, items: &[usize]) -> Vec<Outcome> {
        let answers = match gate.writer() {
            Ok(writer) => writer.admin_writer().change(&self.request(items), cx.world.request_timeout),
            Err(cause) => return vec![Outcome::Unchanged(cause); items.len()],
        };
        let is_sent = |answer: &Written<()>| !matches!(answer, Err(WriteFault::Rejected(_)));
        let sent: Vec<usize> =
            items.iter().zip(&answers).filter(|(_, it)| is_sent(it)).map(|(item, _)| *item).collect();
        let patience = if answers.iter().any(Result::is_ok) { cx.world.request_timeout } else { LATE_LANDING };
        let watched = if sent.is_empty() { None } else { watch(self, cx, &sent, patience).ok() };
        let mut seen = watched.into_iter().flatten();
        let outcomes = answers.into_iter().map(|answer| {
            let doubt = match answer {
                Err(WriteFault::Rejected(fault)) => return Outcome::Unchanged(fault.detail),
                Err(WriteFault::Unanswered(fault)) => format!("it got no answer: {fault}"),
                Ok(()) => "it was accepted, but could not be read back".into(),
            };
            seen.next().and_then(conclusion).unwrap_or(Outcome::Unknown(doubt))
        });
        outcomes.collect()
    }

    fn settle(&self, cx: &mut Context, _: &str, items: &[usize]) -> Result<Vec<Outcome>, Halt> {
        let unchanged = || Outcome::Unchanged("the cluster is as it was before".into());
        let seen = watch(self, cx, items, LATE_LANDING)?;
        Ok(seen.into_iter().map(|seen| conclusion(seen).unwrap_or_else(unchanged)).collect())
    }

    fn is_repeatable(&self) -> bool {
        true
    }
}

fn conclusion(seen: Seen) -> Option<Outcome> {
    match seen {
        Seen::AsPlanned => Some(Outcome::Applied),
        Seen::AsBefore => None,
        Seen::UnderWay => Some(Outcome::Unknown("the brokers are still copying, and go on by themselves".into())),
        Seen::Otherwise(cause) => Some(Outcome::Diverged(cause)),
    }
}

/// Brokers learn of a change one by one, so any sight but the planned one is believed only after `patience`.
fn watch(change: &impl Absolute, cx: &mut Context, items: &[usize], mut patience: Duration) -> Result<Vec<Seen>, Halt> {
    let (began, mut last_moving) = (cx.now(), cx.now());
    loop {
        let seen = change.look(cx, items);
        let spent = between(began, cx.now());
        let pause = (spent / 10).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        match &seen {
            Ok(all) if all.iter().all(|one| *one == Seen::AsPlanned) => return seen,
            Ok(all) if all.contains(&Seen::UnderWay) => {
                if spent >= change.follow_for() || cx.sleep(pause).is_err() {
                    return seen;
                }
                (last_moving, patience) = (cx.now(), patience.max(cx.world.request_timeout));
            }
            _ if between(last_moving, cx.now()) >= patience => return seen,
            _ => cx.world.clock.sleep(pause.min(patience / 4), &Interrupt::default())?,
        }
    }
}

/// The topics, provided that they are still the ones that were planned for.
fn same_topics(cx: &mut Context, then: &TopicIds) -> Result<Vec<TopicInfo>, Halt> {
    let names: Vec<String> = then.keys().cloned().collect();
    let topics = names.iter().zip(existing(cx, &names)?).map(|(name, topic)| match topic {
        Some(topic) if !is_recreated(&topic, then) => Ok(topic),
        Some(_) => Err(drift(format!("the topic {} was recreated", code(name)))),
        None => Err(drift(format!("the topic {} was deleted", code(name)))),
    });
    topics.collect()
}

fn drift(what: String) -> Halt {
    Halt::Refused(format!("{what} since the plan; start a new run"))
}
