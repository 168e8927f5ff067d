//! Deletes the topic, unless it has been used since the plan.

use super::usage::Usage;
use crate::changes::absolute::{Absolute, Seen};
use crate::changes::checks::same_topics;
use crate::cluster::admin::AdminRequest;
use crate::context::{Context, Halt};
use crate::evidence::topics::existing_topic;
use crate::model::action::TopicDeletion;
use crate::model::plan::is_recreated;
use crate::model::words::code;

impl Absolute for TopicDeletion {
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
        Ok(vec![match existing_topic(cx, &self.topic)? {
            None => Seen::AsPlanned,
            Some(found) if is_recreated(&found, &self.topic_ids) => Seen::Otherwise(format!(
                "{} was deleted, and a client has created it again; see \
                 `auto.create.topics.enable`",
                code(&self.topic)
            )),
            Some(_) => Seen::AsBefore,
        }])
    }
}
