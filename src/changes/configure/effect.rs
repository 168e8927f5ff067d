//! Changes single settings of topics and brokers.

use super::loss;
use crate::changes::absolute::{Absolute, Seen};
use crate::changes::checks::{drift, same_topics};
use crate::cluster::admin::AdminRequest;
use crate::context::{Context, Halt};
use crate::evidence::topics::settings_of;
use crate::model::action::AdminAction;
use crate::model::admin::{Configuration, Purpose, Resource, SettingChange, holds};
use crate::model::plan::Plan;
use crate::model::words::code;

impl Absolute for Configuration {
    /// A throttle is cleared whatever its rate has become, since people adjust it while the copying
    /// runs.
    fn expect(&self, cx: &mut Context, items: &[usize]) -> Result<(), Halt> {
        let topics = same_topics(cx, &self.topic_ids)?;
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
}

fn unreadable(resource: &Resource, fault: impl std::fmt::Display) -> Halt {
    Halt::Failed(format!("cannot read the settings of {resource}: {fault}"))
}
