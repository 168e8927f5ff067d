//! Changes single settings of topics and brokers.

use super::loss;
use crate::changes::absolute::{Absolute, Seen};
use crate::changes::checks::{drift, same_topics};
use crate::cluster::admin::AdminRequest;
use crate::context::{Context, Halt};
use crate::evidence::topics::settings_of;
use crate::model::action::AdminAction;
use crate::model::admin::{Configuration, Purpose, Resource, SettingChange, holds};
use crate::model::plan::{Plan, TopicIds};
use crate::model::words::code;

impl Absolute for Configuration {
    /// A throttle is cleared whatever its rate has become, since people adjust it while the copying
    /// runs.
    fn expect(&self, cx: &mut Context, items: &[usize]) -> Result<(), Halt> {
        let topics = same_topics(cx, &self.topics_of(items))?;
        if self.purpose == Purpose::Unthrottle {
            return Ok(());
        }
        // The planned value is this run's doing only if it has sent it.
        let holds_this = |plan: &Plan| {
            plan.admin()
                .any(|(_, it)| matches!(it, AdminAction::Configure(it) if it == self))
        };
        let is_sent = cx
            .state()
            .plans
            .iter()
            .any(|state| state.is_begun() && holds_this(&state.plan));
        let moved = items
            .iter()
            .zip(self.look(cx, items)?)
            .find_map(|(&item, seen)| match seen {
                Seen::Otherwise(what) => Some(drift(what)),
                Seen::AsPlanned if !is_sent && self.purpose.is_lasting() => {
                    let SettingChange { resource, key, .. } = &self.changes[item];
                    Some(drift(format!(
                        "someone else has given {} of {resource} the planned value",
                        code(key)
                    )))
                }
                _ => None,
            });
        moved.map_or(Ok(()), Err)?;
        match (&self.loss, &topics[..], &self.changes[..]) {
            (Some(planned), [topic], [change]) => loss::recheck(cx, topic, &change.key, planned),
            _ => Ok(()),
        }
    }

    fn split(&self, items: Vec<usize>) -> Vec<Vec<usize>> {
        let together =
            |a: &usize, b: &usize| self.changes[*a].resource == self.changes[*b].resource;
        items.chunk_by(together).map(<[usize]>::to_vec).collect()
    }

    fn request(&self, items: &[usize]) -> AdminRequest {
        let changes: Vec<&SettingChange> = items.iter().map(|&item| &self.changes[item]).collect();
        let values = changes
            .iter()
            .map(|change| (change.key.clone(), change.to.clone()))
            .collect();
        AdminRequest::Configure {
            resource: changes[0].resource.clone(),
            values,
        }
    }

    fn look(&self, cx: &mut Context, items: &[usize]) -> Result<Vec<Seen>, Halt> {
        let changes = items.iter().map(|&item| &self.changes[item]);
        let found = settings_of(cx, changes.clone().map(|change| &change.resource))?;
        let seen = changes.map(
            |SettingChange {
                 resource,
                 key,
                 from,
                 to,
                 inherited,
             }| {
                let settings = found[resource]
                    .as_ref()
                    .map_err(|fault| unreadable(resource, fault))?;
                let in_force = settings.get(key).and_then(|setting| setting.value.as_ref());
                let is_as_before = holds(settings, key, from.as_deref())
                    && inherited.iter().all(|it| in_force == Some(it));
                Ok(if holds(settings, key, to.as_deref()) {
                    Seen::AsPlanned
                } else if is_as_before || self.purpose == Purpose::Unthrottle {
                    Seen::AsBefore
                } else {
                    let now = in_force.map_or_else(|| "nothing".into(), code);
                    Seen::Otherwise(format!("{} of {resource} has changed to {now}", code(key)))
                })
            },
        );
        seen.collect()
    }

    /// A move that the plan failed to turn back goes on copying, and needs its throttle.
    fn takes_back(&self, plan: &Plan) -> Option<usize> {
        let turns_back = |(_, action): (usize, &AdminAction)| matches!(action, AdminAction::Reassign(it) if it.moves.iter().any(|row| row.under_way.is_some()));
        if self.purpose != Purpose::Unthrottle || plan.admin().any(turns_back) {
            return None;
        }
        let is_reverse = |set: &Configuration| {
            let reversed = set.changes.iter().map(SettingChange::reversed);
            set.purpose == Purpose::Throttle && reversed.eq(self.changes.iter().cloned())
        };
        let mut actions = plan.admin();
        actions
            .find(|(_, action)| matches!(action, AdminAction::Configure(set) if is_reverse(set)))
            .map(|(index, _)| index)
    }
}

impl Configuration {
    /// A topic that has gone must not keep the throttle on the others, or on the brokers.
    fn topics_of(&self, items: &[usize]) -> TopicIds {
        let topics = items
            .iter()
            .filter_map(|&item| match &self.changes[item].resource {
                Resource::Topic(topic) => self.topic_ids.get_key_value(topic),
                Resource::Broker(_) => None,
            });
        topics
            .map(|(topic, id)| (topic.clone(), id.clone()))
            .collect()
    }
}

fn unreadable(resource: &Resource, fault: impl std::fmt::Display) -> Halt {
    Halt::Failed(format!("cannot read the settings of {resource}: {fault}"))
}
