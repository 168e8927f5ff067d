//! Refusals that several kinds of change share.

use crate::cluster::admin::AdminRequest;
use crate::context::{Context, Halt};
use crate::evidence::topics::existing_topics;
use crate::model::plan::{TopicIds, is_recreated};
use crate::model::reading::FaultKind;
use crate::model::topic::TopicInfo;
use crate::model::words::{code, number};

/// How Kafka's own topics begin, and those of Schema Registry and the Confluent Platform.
const INTERNAL_PREFIXES: [&str; 3] = ["__", "_schemas", "_confluent"];

pub fn refuse_internal(topic: &TopicInfo) -> Result<(), Halt> {
    if topic.internal
        || INTERNAL_PREFIXES
            .iter()
            .any(|prefix| topic.topic.starts_with(prefix))
    {
        return Err(Halt::Refused(format!(
            "{} is an internal topic, which the cluster or its services depend on as it is",
            code(&topic.topic)
        )));
    }
    Ok(())
}

/// Has the broker check a change without making it.
pub fn validate(cx: &mut Context, request: &AdminRequest) -> Result<(), Halt> {
    cx.reader()?
        .admin_reader()
        .validate(request, cx.within()?)
        .map_err(|fault| match fault.kind {
            FaultKind::Other | FaultKind::Denied => {
                Halt::Refused(format!("the cluster would not take it: {fault}"))
            }
            FaultKind::Unsupported => Halt::Failed(format!(
                "{fault}; on a hosted service that lacks this request, use the service's own tools"
            )),
            _ => fault.into(),
        })
}

/// The topics, provided that they are still the ones that were planned for.
pub fn same_topics(cx: &mut Context, then: &TopicIds) -> Result<Vec<TopicInfo>, Halt> {
    let names: Vec<String> = then.keys().cloned().collect();
    let topics = names
        .iter()
        .zip(existing_topics(cx, &names)?)
        .map(|(name, topic)| match topic {
            Some(topic) if !is_recreated(&topic, then) => Ok(topic),
            Some(_) => Err(drift(format!("the topic {} was recreated", code(name)))),
            None => Err(drift(format!("the topic {} was deleted", code(name)))),
        });
    topics.collect()
}

pub fn drift(what: String) -> Halt {
    Halt::Refused(format!("{what} since the plan; start a new run"))
}

pub const MAX_PARTITIONS: i64 = 100_000;

/// Kafka would take -1 for its default, and a plan holds absolute values.
pub fn checked_count(name: &str, value: i64, most: i64) -> Result<i64, Halt> {
    let outside = || {
        Halt::BadInput(format!(
            "`{name}` must be 1 to {}, not {}",
            number(most),
            number(value)
        ))
    };
    (1..=most)
        .contains(&value)
        .then_some(value)
        .ok_or_else(outside)
}
