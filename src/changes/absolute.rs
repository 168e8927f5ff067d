//! Applies changes to topics and brokers, and watches until the cluster shows them.

use std::time::Duration;

use super::effect::{Effect, NO_CLUSTER};
use crate::cluster::admin::AdminRequest;
use crate::cluster::{WriteFault, Writer, Written};
use crate::context::{Context, Halt};
use crate::host::interrupt::Interrupt;
use crate::journal::{Headway, Outcome};
use crate::model::plan::Plan;
use crate::model::time::between;
use crate::model::words::number;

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

    fn headway(&self, _cx: &mut Context) -> Headway {
        Headway::new("the cluster is still carrying it out")
    }

    /// See [`Effect::cleans_up`].
    fn takes_back(&self, _plan: &Plan) -> Option<usize> {
        None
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
            watch(self, cx, &sent, patience, Duration::ZERO).ok()
        };
        let mut seen = watched.into_iter().flatten();
        let outcomes = answers.into_iter().map(|answer| {
            let doubt = match answer {
                Err(WriteFault::Rejected(fault)) => return Outcome::Unchanged(fault.detail),
                Err(WriteFault::Unanswered(fault)) => format!("it got no answer: {fault}"),
                Ok(()) => "it was accepted, but could not be read back".into(),
            };
            seen.next().flatten().unwrap_or(Outcome::Unknown(doubt))
        });
        outcomes.collect()
    }

    fn settle(&self, cx: &mut Context, _: &str, items: &[usize]) -> Result<Vec<Outcome>, Halt> {
        watch(self, cx, items, LATE_LANDING, Duration::ZERO).map(or_unchanged)
    }

    fn follow_limit(&self) -> Duration {
        self.follow_for()
    }

    fn follow(
        &self,
        cx: &mut Context,
        _: &str,
        items: &[usize],
        at_most: Duration,
    ) -> Result<Vec<Outcome>, Halt> {
        let patience = cx.world.request_timeout;
        watch(self, cx, items, patience, at_most).map(or_unchanged)
    }

    fn cleans_up(&self, plan: &Plan) -> Option<usize> {
        self.takes_back(plan)
    }

    fn is_repeatable(&self) -> bool {
        true
    }
}

fn or_unchanged(outcomes: Vec<Option<Outcome>>) -> Vec<Outcome> {
    let unchanged = || Outcome::Unchanged("the cluster is as it was before".into());
    (outcomes.into_iter())
        .map(|outcome| outcome.unwrap_or_else(unchanged))
        .collect()
}

/// `None` for an item that is as it was before.
fn conclusions(change: &impl Absolute, cx: &mut Context, seen: Vec<Seen>) -> Vec<Option<Outcome>> {
    let headway = seen.contains(&Seen::UnderWay).then(|| change.headway(cx));
    let conclusion = |seen| match seen {
        Seen::AsPlanned => Some(Outcome::Applied),
        Seen::AsBefore => None,
        Seen::UnderWay => headway.clone().map(Outcome::UnderWay),
        Seen::Otherwise(cause) => Some(Outcome::Diverged(cause)),
    };
    seen.into_iter().map(conclusion).collect()
}

/// Brokers learn of a change one by one, so a sight that the plan does not foresee is believed only
/// after `patience`. Items that are under way are given `follow_for`.
fn watch(
    change: &impl Absolute,
    cx: &mut Context,
    items: &[usize],
    patience: Duration,
    follow_for: Duration,
) -> Result<Vec<Option<Outcome>>, Halt> {
    let (began, mut last_foreseen) = (cx.now(), cx.now());
    let is_foreseen = |seen: &Seen| matches!(seen, Seen::AsPlanned | Seen::UnderWay);
    let seen = loop {
        let seen = change.look(cx, items);
        let spent = between(began, cx.now());
        let pause = (spent / 10).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        match &seen {
            Ok(all) if all.iter().all(is_foreseen) => {
                let left = all.iter().filter(|one| **one == Seen::UnderWay).count();
                if left == 0 || spent >= follow_for {
                    break seen;
                }
                let summary = change.headway(cx).summary;
                cx.progress(&format!("{} to go: {summary}", number(left)));
                if cx.sleep(pause).is_err() {
                    break seen;
                }
                last_foreseen = cx.now();
            }
            _ if between(last_foreseen, cx.now()) >= patience => break seen,
            _ => cx
                .world
                .clock
                .sleep(pause.min(patience / 4), &Interrupt::default())?,
        }
    };
    Ok(conclusions(change, cx, seen?))
}
