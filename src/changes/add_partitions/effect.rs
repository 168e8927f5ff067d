//! Grows the topic, unless it has changed since the plan.

use crate::changes::absolute::{Absolute, Seen};
use crate::changes::checks::{drift, same_topics};
use crate::cluster::admin::AdminRequest;
use crate::context::{Context, Halt};
use crate::evidence::topics::existing_topic;
use crate::model::action::NewPartitions;
use crate::model::plan::is_recreated;
use crate::model::topic::TopicInfo;
use crate::model::words::{code, counted};

impl Absolute for NewPartitions {
    fn expect(&self, cx: &mut Context, _: &[usize]) -> Result<(), Halt> {
        match same_topics(cx, &self.topic_ids)?
            .iter()
            .find(|topic| topic.partitions.len() != self.from as usize)
        {
            Some(topic) => Err(drift(format!(
                "{} has grown to {}",
                code(&self.topic),
                partitions(topic)
            ))),
            None => Ok(()),
        }
    }

    fn request(&self, _: &[usize]) -> AdminRequest {
        AdminRequest::AddPartitions {
            topic: self.topic.clone(),
            total: self.to,
        }
    }

    fn look(&self, cx: &mut Context, _: &[usize]) -> Result<Vec<Seen>, Halt> {
        Ok(vec![match existing_topic(cx, &self.topic)?
            .filter(|found| !is_recreated(found, &self.topic_ids))
        {
            Some(found) if found.partitions.len() == self.to as usize => Seen::AsPlanned,
            Some(found) if found.partitions.len() == self.from as usize => Seen::AsBefore,
            Some(found) => Seen::Otherwise(format!(
                "{} now has {}",
                code(&self.topic),
                partitions(&found)
            )),
            None => Seen::Otherwise(format!("{} has been deleted", code(&self.topic))),
        }])
    }
}

fn partitions(topic: &TopicInfo) -> String {
    counted(topic.partitions.len(), "partition")
}
