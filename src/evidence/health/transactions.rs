//! Which open transactions are a fault.
//!
//! Only a coordinator knows a transaction's age, and whether anyone will end it. Aborting one that
//! it still runs loses records that the producer then believes committed, so a transaction counts
//! as an orphan only on proof.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::survey::Survey;
use crate::cluster::only;
use crate::context::{Context, Halt};
use crate::evidence::topics::partitions_of;
use crate::model::admin::{OpenTransaction, RunningTransaction, brokers_text};
use crate::model::partition::TopicPartition;
use crate::model::reading::{Fault, FaultKind};
use crate::model::time::between;
use crate::model::words::{code, listed};

pub(super) const STATE_TOPIC: &str = "__transaction_state";
/// Lets short transactions end, and a coordinator that is moving arrive.
const BETWEEN_LOOKS: Duration = Duration::from_secs(1);

type Open = Vec<(TopicPartition, OpenTransaction)>;

/// One producer's transaction.
pub struct Hanging {
    pub producer: i64,
    /// Where it begins on each partition.
    pub offsets: BTreeMap<TopicPartition, i64>,
    /// `None` for an orphan.
    pub running: Option<RunningTransaction>,
}

impl Survey {
    pub fn read_transactions(
        &mut self,
        cx: &mut Context,
        hanging_after: Duration,
    ) -> Result<(), Halt> {
        let open = self.open_on(cx, |_| true)?;
        if open.is_empty() {
            return Ok(());
        }
        let (unclaimed, first_fault) = self.ask_coordinators(cx, open, hanging_after)?;
        if unclaimed.is_empty() {
            return Ok(());
        }
        cx.sleep(BETWEEN_LOOKS)?;
        let (mut unclaimed, fault) = self.ask_coordinators(cx, unclaimed, hanging_after)?;
        // A coordinator ends a transaction on its partitions before it stops listing it, so this
        // look comes last.
        let places: BTreeSet<_> = unclaimed.iter().map(|(id, _)| id.clone()).collect();
        let still_open = self.open_on(cx, |id| places.contains(id))?;
        unclaimed.retain(|(id, open)| {
            (still_open.iter()).any(|(at, it)| at == id && it.is_same_as(open))
        });
        if unclaimed.is_empty() {
            return Ok(());
        }
        let doubt = match fault.or(first_fault) {
            Some(fault) => Some(format!("a coordinator gave no list ({fault})")),
            None => self.doubt(cx)?,
        };
        match doubt {
            None => unclaimed
                .into_iter()
                .for_each(|(id, open)| self.add_hanging(id, open, None)),
            Some(doubt) => self.gaps.push(format!(
                "A transaction is open on {}, and its age and owner are not known: {doubt}. It \
                 may be live, so do not abort it.",
                listed(unclaimed.iter().map(|(id, open)| format!(
                    "{} (producer {})",
                    code(id),
                    open.producer_id
                )))
            )),
        }
        Ok(())
    }

    fn open_on(
        &mut self,
        cx: &mut Context,
        wanted: impl Fn(&TopicPartition) -> bool,
    ) -> Result<Open, Halt> {
        let live: BTreeSet<i32> = self.live().into_iter().collect();
        let partitions = partitions_of(&self.topics)
            .into_iter()
            .filter(|(id, _)| wanted(id));
        let led: Vec<_> = partitions
            .filter_map(|(id, info)| Some((id, info.leader.filter(|it| live.contains(it))?)))
            .collect();
        let (mut open, mut unread) = (Vec::new(), Vec::new());
        for ((id, _), answer) in led.iter().zip(
            cx.reader()?
                .admin_reader()
                .open_transactions(&led, cx.within()?),
        ) {
            match answer {
                Ok(found) => open.extend(
                    found
                        .into_iter()
                        .map(|transaction| (id.clone(), transaction)),
                ),
                Err(fault) => unread.push((code(id), fault)),
            }
        }
        self.note("Open transactions", unread);
        Ok(open)
    }

    /// Keeps the transactions that have run for too long. Gives back those that no coordinator
    /// claims.
    fn ask_coordinators(
        &mut self,
        cx: &mut Context,
        open: Open,
        hanging_after: Duration,
    ) -> Result<(Open, Option<Fault>), Halt> {
        let lists = cx
            .reader()?
            .admin_reader()
            .running_transactions(&self.live(), cx.within()?);
        self.at = cx.now();
        let by_producer: BTreeMap<_, _> = lists
            .iter()
            .flatten()
            .flatten()
            .map(|it| (it.producer_id, it))
            .collect();
        let mut unclaimed = Vec::new();
        for (id, open) in open {
            // An orphan's producer may have gone on to other transactions, which do not end this
            // one.
            match by_producer
                .get(&open.producer_id)
                .filter(|running| running.partitions.contains(&id))
            {
                Some(running)
                    if running
                        .began
                        .is_some_and(|at| between(at, self.at) < hanging_after) => {}
                Some(&running) => self.add_hanging(id, open, Some(running.clone())),
                None => unclaimed.push((id, open)),
            }
        }
        Ok((unclaimed, lists.into_iter().find_map(Result::err)))
    }

    /// Why a transaction may be running though no coordinator lists it.
    fn doubt(&self, cx: &mut Context) -> Result<Option<String>, Halt> {
        if !self.down.is_empty() {
            let down = Vec::from_iter(self.down.keys().copied());
            return Ok(Some(format!(
                "its coordinator may be broker {}, which is down",
                brokers_text(&down)
            )));
        }
        let (reader, live) = (cx.reader()?, self.live());
        match reader.admin_reader().lists_every_transaction(cx.within()?) {
            Ok(true) => {}
            Ok(false) => {
                return Ok(Some(
                    "the ACLs do not allow DESCRIBE on every transactional id".into(),
                ));
            }
            Err(fault) => {
                return Ok(Some(format!(
                    "ACLs may hide it, and they could not be read ({fault})"
                )));
            }
        }
        Ok(
            match only(reader.topics(&[STATE_TOPIC.into()], cx.within()?)) {
                Ok(topic) => {
                    let is_served = topic
                        .partitions
                        .iter()
                        .all(|info| info.leader.is_some_and(|it| live.contains(&it)));
                    (!is_served).then(|| format!("a partition of `{STATE_TOPIC}` has no leader"))
                }
                // No coordinator has ever run.
                Err(fault) if fault.kind == FaultKind::NotFound => None,
                Err(fault) => Some(format!(
                    "its coordinator may be down, as `{STATE_TOPIC}` could not be seen ({fault})"
                )),
            },
        )
    }

    fn add_hanging(
        &mut self,
        id: TopicPartition,
        open: OpenTransaction,
        running: Option<RunningTransaction>,
    ) {
        let producer = open.producer_id;
        let is_same = |it: &&mut Hanging| {
            it.producer == producer && it.running.is_some() == running.is_some()
        };
        match self.transactions.iter_mut().find(is_same) {
            Some(hanging) => drop(hanging.offsets.insert(id, open.first_offset)),
            None => self.transactions.push(Hanging {
                producer,
                offsets: [(id, open.first_offset)].into(),
                running,
            }),
        }
    }
}
