//! Starts a reassignment, and follows it until the new replicas are in sync.

use std::collections::BTreeMap;
use std::time::Duration;

use super::plan::{refuse_other_moves, refuse_unfit_move};
use crate::changes::absolute::{Absolute, Seen};
use crate::changes::checks::{drift, same_topics};
use crate::cluster::admin::{AdminRequest, sizes};
use crate::context::{Context, Halt};
use crate::evidence::topics::{existing_topics, partitions_of};
use crate::journal::Headway;
use crate::model::admin::{Reassignment, ReplicaMove, brokers_text, size_text};
use crate::model::plan::is_recreated;
use crate::model::words::code;

/// Sizes only tell how far the copying is.
const SIZE_PATIENCE: Duration = Duration::from_secs(2);

impl Absolute for Reassignment {
    fn expect(&self, cx: &mut Context, items: &[usize]) -> Result<(), Halt> {
        let (reader, topics) = (cx.reader()?, same_topics(cx, &self.topic_ids)?);
        let (partitions, live) = (
            partitions_of(&topics),
            reader.cluster(cx.within()?)?.brokers,
        );
        let running = reader.admin_reader().reassignments(cx.within()?)?;
        let own: BTreeMap<_, _> = self.moves.iter().map(|row| (&row.id, row)).collect();
        refuse_other_moves(running.iter().filter_map(|(id, running)| {
            let is_own = |row: &&ReplicaMove| {
                running.target == row.to || row.under_way.is_some() && running.target == row.from
            };
            (!own.get(id).is_some_and(is_own)).then_some(id)
        }))?;
        for row in items.iter().map(|&item| &self.moves[item]) {
            let now = partitions
                .get(&row.id)
                .ok_or_else(|| drift(format!("{} has gone", code(&row.id))))?;
            // A move that was to be turned back may have finished, and dropped a replica that the
            // plan counts on.
            let lacks = |broker: &i32| {
                !now.replicas.contains(broker) && row.added().all(|added| added != *broker)
            };
            if !running.contains_key(&row.id)
                && (now.replicas != row.from || row.to.iter().any(lacks))
            {
                return Err(drift(elsewhere(row, &now.replicas)));
            }
            refuse_unfit_move(row, now, &live)?;
        }
        Ok(())
    }

    fn request(&self, items: &[usize]) -> AdminRequest {
        let rows = items.iter().map(|&item| &self.moves[item]);
        AdminRequest::Reassign {
            moves: rows
                .clone()
                .map(|row| (row.id.clone(), row.to.clone()))
                .collect(),
            cancel_first: rows
                .filter(|row| row.under_way.is_some())
                .map(|row| row.id.clone())
                .collect(),
        }
    }

    /// The layout lists new replicas from the start, so it proves nothing without the controller's
    /// list and the ISR.
    fn look(&self, cx: &mut Context, items: &[usize]) -> Result<Vec<Seen>, Halt> {
        let running = cx
            .reader()?
            .admin_reader()
            .reassignments(cx.world.request_timeout)?;
        let topics = existing_topics(cx, &self.topic_ids.keys().cloned().collect::<Vec<_>>())?
            .into_iter()
            .flatten();
        let topics: Vec<_> = topics
            .filter(|topic| !is_recreated(topic, &self.topic_ids))
            .collect();
        let partitions = partitions_of(&topics);
        let rows: Vec<&ReplicaMove> = items.iter().map(|&item| &self.moves[item]).collect();
        let judge = |row: &&ReplicaMove| match (running.get(&row.id), partitions.get(&row.id)) {
            (_, None) => Seen::Otherwise(format!(
                "the topic {} has been deleted",
                code(&row.id.topic)
            )),
            (Some(running), _) if running.target == row.to => Seen::UnderWay,
            (Some(running), _) if running.target == row.from => Seen::AsBefore,
            (Some(running), _) => Seen::Otherwise(elsewhere(row, &running.target)),
            (None, Some(now)) if now.replicas == row.from => Seen::AsBefore,
            (None, Some(now)) if now.replicas != row.to => {
                Seen::Otherwise(elsewhere(row, &now.replicas))
            }
            (None, Some(now)) if row.added().all(|broker| now.in_sync.contains(&broker)) => {
                Seen::AsPlanned
            }
            (None, Some(_)) => Seen::UnderWay,
        };
        Ok(rows.iter().map(judge).collect())
    }

    fn headway(&self, cx: &mut Context) -> Headway {
        let copies: Vec<_> = (self.moves.iter())
            .flat_map(|row| row.added().map(|broker| (row.id.clone(), broker)))
            .collect();
        let bytes_done = cx.reader().ok().and_then(|reader| {
            let known = sizes(reader, &copies, SIZE_PATIENCE).into_iter().flatten();
            known.reduce(u64::saturating_add)
        });
        let bytes_total = self.moves.iter().try_fold(0_u64, |sum, row| {
            Some(sum.saturating_add(row.bytes_to_copy()?))
        });
        let bytes = bytes_done.zip(bytes_total).map(|(done, total)| {
            format!(
                ", with {} of about {} done",
                size_text(done),
                size_text(total)
            )
        });
        Headway {
            summary: format!("the brokers are still copying{}", bytes.unwrap_or_default()),
            bytes_done,
            bytes_total,
        }
    }

    fn follow_for(&self) -> Duration {
        self.within
    }
}

fn elsewhere(row: &ReplicaMove, replicas: &[i32]) -> String {
    format!(
        "{} has been assigned to brokers {}",
        code(&row.id),
        brokers_text(replicas)
    )
}
