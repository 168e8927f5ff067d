//! Plans a longer retention.

use super::retention::{BY_AGE, BY_SIZE, describe, reach};
use crate::changes::Draft;
use crate::changes::checks::validate;
use crate::cluster::admin::AdminRequest;
use crate::context::{Context, Halt};
use crate::evidence::topics::{leader_sizes, read_topic, topic_ids, topic_settings};
use crate::model::action::AdminAction;
use crate::model::admin::{
    Configuration, Purpose, Resource, SettingChange, own_settings, size_text, whole_setting,
};
use crate::model::plan::TopicIds;
use crate::model::topic::{Settings, TopicInfo};
use crate::model::words::code;

pub fn extend_retention(
    cx: &mut Context,
    topic_name: &str,
    key: &str,
    wanted: i64,
) -> Result<Draft, Halt> {
    let (topic, name) = (read_topic(cx, topic_name)?, code(topic_name));
    let settings = topic_settings(cx, topic_name)?;
    let present = whole_setting(&settings, key)
        .ok_or_else(|| Halt::Failed(format!("the broker does not show `{key}` of {name}")))?;
    let (old, new) = (describe(key, present), describe(key, wanted));
    if reach(wanted) < reach(present) {
        return Err(Halt::Refused(format!(
            "`{key}` of {name} is {old}, and {new} is less; this never shortens retention, \
             since that deletes records. The runbook `shorten-retention` does"
        )));
    }
    let (resource, from, to) = (
        Resource::Topic(topic_name.to_owned()),
        own_settings(&settings).remove(key),
        Some(wanted.to_string()),
    );
    let mut remarks = vec![format!("Retention of {name} is {old}.")];
    let mut changes = Vec::new();
    if reach(wanted) > reach(present) {
        let values = vec![(key.to_owned(), to.clone())];
        validate(
            cx,
            &AdminRequest::Configure {
                resource: resource.clone(),
                values,
            },
        )?;
        remarks = vec![format!(
            "Retention of {name} goes from {old} to {new}. What has expired does not come back."
        )];
        remarks.extend(disk_use(cx, &topic)?);
        let inherited = from.is_none().then(|| present.to_string());
        changes.push(SettingChange {
            resource,
            key: key.into(),
            from,
            to,
            inherited,
        });
    }
    let configuration = Configuration {
        purpose: Purpose::Retention,
        topic_ids: topic_ids(&[topic]),
        changes,
        loss: None,
        readers: Vec::new(),
    };
    let draft = Draft::admin(cx, topic_name, [AdminAction::Configure(configuration)])?;
    let warnings = Vec::from_iter(other_limit(&settings, key));
    Ok(Draft {
        remarks,
        warnings,
        ..draft
    })
}

pub(super) fn disk_use(cx: &mut Context, topic: &TopicInfo) -> Result<Option<String>, Halt> {
    let sizes = leader_sizes(cx, topic)?.into_iter().zip(&topic.partitions);
    let mut copies =
        sizes.map(|(size, info)| Some(size.ok()?.saturating_mul(info.replicas.len() as u64)));
    let total = copies.try_fold(0_u64, |sum, size| Some(sum.saturating_add(size?)));
    Ok(total.map(|total| {
        format!(
            "Its replicas take {} of the brokers' disks now, and will take more.",
            size_text(total)
        )
    }))
}

/// Why the change may not keep what it is meant to.
fn other_limit(settings: &Settings, key: &str) -> Option<String> {
    let policy = settings.get("cleanup.policy")?.value.as_ref()?;
    if !policy.contains("delete") {
        return Some(format!(
            "With {}, retention has no effect.",
            code(format!("cleanup.policy={policy}"))
        ));
    }
    let other = if key == BY_AGE { BY_SIZE } else { BY_AGE };
    let limit = whole_setting(settings, other).filter(|limit| *limit >= 0)?;
    Some(format!(
        "`{other}` stays at {}, and deletes records too.",
        describe(other, limit)
    ))
}

pub fn configure_action(
    purpose: Purpose,
    topic_ids: &TopicIds,
    changes: Vec<SettingChange>,
) -> Option<AdminAction> {
    (!changes.is_empty()).then(|| {
        AdminAction::Configure(Configuration {
            purpose,
            topic_ids: topic_ids.clone(),
            changes,
            loss: None,
            readers: Vec::new(),
        })
    })
}
