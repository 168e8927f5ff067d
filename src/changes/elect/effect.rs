//! Asks the controller for the election, unless the partitions have changed since the plan.

use crate::changes::absolute::{Absolute, Seen};
use crate::changes::checks::{drift, same_topics};
use crate::cluster::admin::AdminRequest;
use crate::context::{Context, Halt};
use crate::evidence::health::survey::Survey;
use crate::evidence::topics::{partitions_of, surviving_topics};
use crate::model::admin::{Election, LeaderChange, brokers_text};
use crate::model::words::code;

/// As many as Kafka's controller elects at once when it rebalances by itself.
const PARTITIONS_PER_REQUEST: usize = 1000;

impl Absolute for Election {
    /// Kafka moves leaders back by itself too, so a preferred leader that leads already is no drift.
    fn expect(&self, cx: &mut Context, items: &[usize]) -> Result<(), Halt> {
        let live = Survey::of_brokers(cx)?.live();
        let topics = same_topics(cx, &self.topic_ids)?;
        let partitions = partitions_of(&topics);
        for LeaderChange {
            id, replicas, to, ..
        } in items.iter().map(|&it| &self.partitions[it])
        {
            let name = code(id);
            let first_live = replicas.iter().find(|broker| live.contains(broker));
            return Err(drift(match partitions.get(id) {
                None => format!("{name} has gone"),
                Some(now) if now.replicas != *replicas => {
                    format!(
                        "{name} has been assigned to brokers {}",
                        brokers_text(&now.replicas)
                    )
                }
                Some(now) if self.unclean && now.leader.is_some() => {
                    format!("{name} has got a leader again")
                }
                Some(_) if !live.contains(to) => format!("broker {to} has gone down"),
                Some(_) if first_live != Some(to) => format!("a replica of {name} has come back"),
                Some(now) if !self.unclean && !now.in_sync.contains(to) => {
                    format!("broker {to} has fallen behind on {name}")
                }
                Some(_) => continue,
            }));
        }
        Ok(())
    }

    fn split(&self, items: Vec<usize>) -> Vec<Vec<usize>> {
        (items.chunks(PARTITIONS_PER_REQUEST))
            .map(<[usize]>::to_vec)
            .collect()
    }

    fn request(&self, items: &[usize]) -> AdminRequest {
        AdminRequest::Elect {
            partitions: (items.iter())
                .map(|&item| self.partitions[item].id.clone())
                .collect(),
            unclean: self.unclean,
        }
    }

    fn look(&self, cx: &mut Context, items: &[usize]) -> Result<Vec<Seen>, Halt> {
        let topics = surviving_topics(cx, &self.topic_ids)?;
        let partitions = partitions_of(&topics);
        let judge = |row: &LeaderChange| match partitions.get(&row.id).map(|now| now.leader) {
            None => Seen::Otherwise(format!(
                "the topic {} has been deleted",
                code(&row.id.topic)
            )),
            Some(leader) if leader == Some(row.to) => Seen::AsPlanned,
            Some(leader) if leader == row.from => Seen::AsBefore,
            Some(leader) => Seen::Otherwise(format!(
                "the leader of {} is {}",
                code(&row.id),
                brokers_text(leader.as_slice())
            )),
        };
        Ok(items
            .iter()
            .map(|&it| judge(&self.partitions[it]))
            .collect())
    }
}
