//! Applies changes to topics and brokers, and watches until the cluster shows them.

use std::time::Duration;

use super::effect::{Effect, NO_CLUSTER};
use crate::cluster::admin::AdminRequest;
use crate::cluster::{WriteFault, Writer, Written};
use crate::context::{Context, Halt};
use crate::host::interrupt::Interrupt;
use crate::journal::Outcome;
use crate::model::time::between;

/// How long a write that nobody confirmed is given to show.
const LATE_LANDING: Duration = Duration::from_secs(3);
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// A change to an absolute state, which one request makes and a look can confirm.
pub trait Absolute {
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
pub enum Seen {
    AsPlanned,
    AsBefore,
    UnderWay,
    Otherwise(String),
}

impl<T: Absolute> Effect for T {
    fn check(&self, cx: &mut Context, items: &[usize]) -> Result<(), Halt> {
        if items.is_empty() {
            Ok(())
        } else {
            self.expect(cx, items)
        }
    }

    fn batches(&self, items: Vec<usize>) -> Vec<Vec<usize>> {
        self.split(items)
    }

    fn apply(
        &self,
        cx: &mut Context,
        writer: Option<&dyn Writer>,
        _: &str,
        items: &[usize],
    ) -> Vec<Outcome> {
        let answers = match writer {
            Some(writer) => writer
                .admin_writer()
                .change(&self.request(items), cx.world.request_timeout),
            None => return vec![Outcome::Unchanged(NO_CLUSTER.into()); items.len()],
        };
        let is_sent = |answer: &Written<()>| !matches!(answer, Err(WriteFault::Rejected(_)));
        let sent: Vec<usize> = items
            .iter()
            .zip(&answers)
            .filter(|(_, it)| is_sent(it))
            .map(|(item, _)| *item)
            .collect();
        let patience = if answers.iter().any(Result::is_ok) {
            cx.world.request_timeout
        } else {
            LATE_LANDING
        };
        let watched = if sent.is_empty() {
            None
        } else {
            watch(self, cx, &sent, patience).ok()
        };
        let mut seen = watched.into_iter().flatten();
        let outcomes = answers.into_iter().map(|answer| {
            let doubt = match answer {
                Err(WriteFault::Rejected(fault)) => return Outcome::Unchanged(fault.detail),
                Err(WriteFault::Unanswered(fault)) => format!("it got no answer: {fault}"),
                Ok(()) => "it was accepted, but could not be read back".into(),
            };
            seen.next()
                .and_then(conclusion)
                .unwrap_or(Outcome::Unknown(doubt))
        });
        outcomes.collect()
    }

    fn settle(&self, cx: &mut Context, _: &str, items: &[usize]) -> Result<Vec<Outcome>, Halt> {
        let unchanged = || Outcome::Unchanged("the cluster is as it was before".into());
        let seen = watch(self, cx, items, LATE_LANDING)?;
        Ok(seen
            .into_iter()
            .map(|seen| conclusion(seen).unwrap_or_else(unchanged))
            .collect())
    }

    fn is_repeatable(&self) -> bool {
        true
    }
}

fn conclusion(seen: Seen) -> Option<Outcome> {
    match seen {
        Seen::AsPlanned => Some(Outcome::Applied),
        Seen::AsBefore => None,
        Seen::UnderWay => Some(Outcome::Unknown(
            "the brokers are still copying, and go on by themselves".into(),
        )),
        Seen::Otherwise(cause) => Some(Outcome::Diverged(cause)),
    }
}

/// Brokers learn of a change one by one, so any sight but the planned one is believed only after
/// `patience`.
fn watch(
    change: &impl Absolute,
    cx: &mut Context,
    items: &[usize],
    mut patience: Duration,
) -> Result<Vec<Seen>, Halt> {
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
            _ => cx
                .world
                .clock
                .sleep(pause.min(patience / 4), &Interrupt::default())?,
        }
    }
}
