//! Creates the topic, and checks that it is the planned one.

use crate::changes::absolute::{Absolute, Seen};
use crate::changes::checks::validate;
use crate::cluster::admin::AdminRequest;
use crate::cluster::only;
use crate::context::{Context, Halt};
use crate::evidence::topics::existing_topic;
use crate::model::action::NewTopic;
use crate::model::admin::holds;
use crate::model::words::code;

impl Absolute for NewTopic {
    fn expect(&self, cx: &mut Context, items: &[usize]) -> Result<(), Halt> {
        validate(cx, &self.request(items))
    }

    fn request(&self, _: &[usize]) -> AdminRequest {
        AdminRequest::CreateTopic(self.clone())
    }

    fn look(&self, cx: &mut Context, _: &[usize]) -> Result<Vec<Seen>, Halt> {
        let Some(found) = existing_topic(cx, &self.topic)? else {
            return Ok(vec![Seen::AsBefore]);
        };
        let mut fits = found.partitions.len() == self.partitions as usize
            && found
                .partitions
                .iter()
                .all(|it| it.replicas.len() == self.replication_factor as usize);
        if fits && !self.settings.is_empty() {
            let settings = only(
                cx.reader()?
                    .topic_settings(&[found.topic], cx.world.request_timeout),
            )?;
            // Brokers respell values, such as lists and booleans.
            fits = self.settings.keys().all(|key| !holds(&settings, key, None));
        }
        let other = || {
            Seen::Otherwise(format!(
                "{} exists, but differs from the plan",
                code(&self.topic)
            ))
        };
        Ok(vec![if fits { Seen::AsPlanned } else { other() }])
    }
}
