//! Creates, grows and deletes a topic.

use super::{Absolute, Seen, drift, same_topics};
use crate::cluster::admin::AdminRequest;
use crate::cluster::only;
use crate::model::admin::{Growth, NewTopic, Removal, holds};
use crate::model::plan::is_recreated;
use crate::model::topic::TopicInfo;
use crate::model::words::{code, counted};
use crate::steps::topics::{Usage, existing, validate};
use crate::steps::{Context, Halt};

fn topic(cx: &mut Context, name: &str) -> Result<Option<TopicInfo>, Halt> {
    Ok(existing(cx, &[name.to_owned()])?.pop().flatten())
}

impl Absolute for NewTopic {
    fn expect(&self, cx: &mut Context, items: &[usize]) -> Result<(), Halt> {
        validate(cx, &self.request(items))
    }

    fn request(&self, _: &[usize]) -> AdminRequest {
        AdminRequest::CreateTopic(self.clone())
    }

    fn look(&self, cx: &mut Context, _: &[usize]) -> Result<Vec<Seen>, Halt> {
        let Some(found) = topic(cx, &self.topic)? else { return Ok(vec![Seen::AsBefore]) };
        let mut fits = found.partitions.len() == self.partitions as usize
            && found.partitions.iter().all(|it| it.replicas.len() == self.replication_factor as usize);
        if fits && !self.settings.is_empty() {
            let settings = only(cx.reader()?.topic_settings(&[found.topic], cx.world.request_timeout))?;
            // Brokers respell values, such as lists and booleans.
            fits = self.settings.keys().all(|key| !holds(&settings, key, None));
        }
        let other = || Seen::Otherwise(format!("{} exists, but differs from the plan", code(&self.topic)));
        Ok(vec![if fits { Seen::AsPlanned } else { other() }])
    }
}

impl Absolute for Growth {
    fn expect(&self, cx: &mut Context, _: &[usize]) -> Result<(), Halt> {
        match same_topics(cx, &self.topic_ids)?.iter().find(|topic| topic.partitions.len() != self.from as usize) {
            Some(topic) => Err(drift(format!("{} has grown to {}", code(&self.topic), partitions(topic)))),
            None => Ok(()),
        }
    }

    fn request(&self, _: &[usize]) -> AdminRequest {
        AdminRequest::AddPartitions { topic: self.topic.clone(), total: self.to }
    }

    fn look(&self, cx: &mut Context, _: &[usize]) -> Result<Vec<Seen>, Halt> {
        Ok(vec![match topic(cx, &self.topic)?.filter(|found| !is_recreated(found, &self.topic_ids)) {
            Some(found) if found.partitions.len() == self.to as usize => Seen::AsPlanned,
            Some(found) if found.partitions.len() == self.from as usize => Seen::AsBefore,
            Some(found) => Seen::Otherwise(format!("{} now has {}", code(&self.topic), partitions(&found))),
            None => Seen::Otherwise(format!("{} has been deleted", code(&self.topic))),
        }])
    }
}

fn partitions(topic: &TopicInfo) -> String {
    counted(topic.partitions.len(), "partition")
}

impl Absolute for Removal {
    fn expect(&self, cx: &mut Context, _: &[usize]) -> Result<(), Halt> {
        for topic in same_topics(cx, &self.topic_ids)? {
            Usage::read(cx, &topic)?.idle_since(&self.activity, "since the plan")?;
        }
        Ok(())
    }

    fn request(&self, _: &[usize]) -> AdminRequest {
        AdminRequest::DeleteTopic(self.topic.clone())
    }

    fn look(&self, cx: &mut Context, _: &[usize]) -> Result<Vec<Seen>, Halt> {
        Ok(vec![match topic(cx, &self.topic)? {
            None => Seen::AsPlanned,
            Some(found) if is_recreated(&found, &self.topic_ids) => Seen::Otherwise(format!(
                "{} was deleted, and a client has created it again; see `auto.create.topics.enable`",
                code(&self.topic)
            )),
            Some(_) => Seen::AsBefore,
        }])
    }
}
