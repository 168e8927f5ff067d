//! Plans a new value for one setting of a topic.

use std::time::Duration;

use super::loss::{self, Exposure};
use super::plan::disk_use;
use super::retention::{BY_AGE, BY_SIZE, describe, reach};
use super::risk;
use super::threat::Threat;
use crate::changes::Draft;
use crate::changes::checks::{refuse_internal, validate};
use crate::cluster::admin::AdminRequest;
use crate::context::{Context, Halt};
use crate::evidence::readers::Groups;
use crate::evidence::topics::{read_topic, topic_ids, topic_settings};
use crate::model::action::AdminAction;
use crate::model::admin::{
    Cleanup, Configuration, Loss, Purpose, Resource, SettingChange, is_same_value, own_settings,
    size_text, text_setting, whole_setting,
};
use crate::model::topic::{Settings, TopicInfo};
use crate::model::words::{code, counted, listed};

/// For finding the topic's readers. A broker that is down must not hold the change up.
const PATIENCE: Duration = Duration::from_secs(2);
const MAX_BYTES: usize = 32_767;

pub(super) struct Request<'a> {
    pub purpose: Purpose,
    pub key: &'a str,
    /// `None` has the topic inherit its value.
    pub own: Option<&'a str>,
    pub in_force: &'a str,
    pub readers: Vec<String>,
}

pub fn any_setting(cx: &mut Context, name: &str, key: &str, value: &str) -> Result<Draft, Halt> {
    let (key, value) = (key.trim(), value.trim());
    if key.is_empty() || key.len().max(value.len()) > MAX_BYTES {
        return Err(Halt::BadInput(
            "`key` must name a setting, such as `min.insync.replicas`, and neither it nor `value` \
             may be over 32,767 bytes"
                .into(),
        ));
    }
    let (topic, settings) = (read_topic(cx, name)?, topic_settings(cx, name)?);
    plan(cx, &topic, &settings, key, value)
}

pub fn shorten_retention(
    cx: &mut Context,
    name: &str,
    key: &str,
    wanted: i64,
) -> Result<Draft, Halt> {
    let (topic, settings) = (read_topic(cx, name)?, topic_settings(cx, name)?);
    refuse_internal(&topic)?;
    let name = code(name);
    let present = whole_setting(&settings, key)
        .ok_or_else(|| Halt::Failed(format!("the broker does not show `{key}` of {name}")))?;
    let (old, new) = (describe(key, present), describe(key, wanted));
    if reach(wanted) > reach(present) {
        return Err(Halt::Refused(format!(
            "`{key}` of {name} is {old}, and {new} is more; the runbook `extend-retention` does that"
        )));
    }
    if !Cleanup::of(&settings).deletes {
        return Err(Halt::Refused(format!(
            "`cleanup.policy` of {name} lacks `delete`, so a shorter retention would free nothing"
        )));
    }
    let mut draft = plan(cx, &topic, &settings, key, &wanted.to_string())?;
    if !draft.actions.is_empty() {
        let remark = format!("Retention of {name} goes from {old} to {new}.");
        draft.remarks.insert(0, remark);
    }
    Ok(draft)
}

fn plan(
    cx: &mut Context,
    topic: &TopicInfo,
    settings: &Settings,
    key: &str,
    value: &str,
) -> Result<Draft, Halt> {
    let name = &topic.topic;
    if text_setting(settings, key).is_some_and(|shown| is_same_value(shown, value)) {
        return Ok(Draft {
            remarks: vec![format!(
                "{} of {} is {}.",
                code(key),
                code(name),
                code(value)
            )],
            ..Draft::admin(cx, name, [])?
        });
    }
    if settings
        .get(key)
        .is_some_and(|it| it.overridden && it.value.is_none())
    {
        return Err(Halt::Refused(format!(
            "the broker hides the value of {}, so no undo could put it back",
            code(key)
        )));
    }
    let request = AdminRequest::Configure {
        resource: Resource::Topic(name.clone()),
        values: vec![(key.into(), Some(value.into()))],
    };
    validate(cx, &request)?;
    // The broker reads digits of any script, and the loss must be judged on the same number.
    if whole_setting(settings, key).is_some() && value.parse::<i64>().is_err() {
        return Err(Halt::BadInput(format!(
            "{} takes a whole number, not {}",
            code(key),
            code(value)
        )));
    }
    if Threat::of(topic, settings, key, value).is_some() {
        refuse_internal(topic)?;
    }
    let groups = Groups::all(cx.reader()?, cx.within()?.min(PATIENCE)).unwrap_or_default();
    let request = Request {
        purpose: Purpose::Setting,
        key,
        own: Some(value),
        in_force: value,
        readers: groups.reading(name).map(|it| it.name.clone()).collect(),
    };
    draft(cx, topic, settings, request)
}

/// With what the value puts at risk, and what it deletes.
pub(super) fn draft(
    cx: &mut Context,
    topic: &TopicInfo,
    settings: &Settings,
    request: Request,
) -> Result<Draft, Halt> {
    let (name, key, value) = (&topic.topic, request.key, request.in_force);
    let (mut remarks, mut warnings) = (Vec::new(), risk::of(topic, settings, key, value));
    let mut loss = Loss {
        value: value.into(),
        ..Loss::default()
    };
    if let Some(threat) = Threat::of(topic, settings, key, value) {
        let exposure = Exposure::read(cx, topic, settings, threat)?;
        let now = loss::cluster_time(cx)?;
        let freed;
        (loss, freed) = exposure.judge(cx, value, now, &[])?;
        if Cleanup::of(settings).deletes && threat.age.or(threat.size).is_some() {
            remarks.extend(freeing(&Cleanup::of(settings), freed));
        }
        if loss.records > 0 {
            warnings.push(format!(
                "Up to {} can then be deleted at once, for good.",
                counted(loss.records, "record")
            ));
        }
        let clauses = loss::clauses(&loss);
        if clauses.is_empty() {
            remarks.push("No group would lose a record that it has not read, as of now.".into());
        }
        warnings.extend(clauses.iter().map(|it| format!("Loss: {it}.")));
        warnings.extend(stopped_readers(&exposure.groups, name));
    } else if [BY_AGE, BY_SIZE].contains(&key) {
        remarks.extend(disk_use(cx, topic)?);
    }
    let from = own_settings(settings).remove(key);
    let inherited = text_setting(settings, key).filter(|_| from.is_none());
    let configuration = Configuration {
        purpose: request.purpose,
        topic_ids: topic_ids(std::slice::from_ref(topic)),
        changes: vec![SettingChange {
            resource: Resource::Topic(name.clone()),
            key: key.into(),
            inherited: inherited.map(String::from),
            from,
            to: request.own.map(String::from),
        }],
        loss: Some(loss),
        readers: request.readers,
    };
    Ok(Draft {
        remarks,
        warnings,
        ..Draft::admin(cx, name, [AdminAction::Configure(configuration)])?
    })
}

fn freeing(cleanup: &Cleanup, freed: Option<u64>) -> Vec<String> {
    if cleanup.is_tiered {
        return vec![
            "The topic is tiered, so this deletes from remote storage, and may free no disk. \
             `local.retention.ms` frees disk and deletes no record."
                .into(),
        ];
    }
    let segment = cleanup.segment_bytes.map(size_text);
    let segment = segment.map_or_else(String::new, |size| format!(" of up to {size}"));
    vec![
        match freed {
            Some(bytes) => format!("It frees about {}, over all replicas.", size_text(bytes)),
            None => "How much it frees is not known, since a broker did not give its sizes.".into(),
        },
        format!(
            "Brokers delete only whole segments{segment}, so they may free less at first. By \
             default they look every 5 minutes, and remove the files a minute later."
        ),
    ]
}

fn stopped_readers(groups: &Groups, topic: &str) -> Option<String> {
    let stopped = groups.reading(topic).filter(|it| it.members() == Some(0));
    let names: Vec<String> = stopped.map(|group| code(&group.name)).collect();
    (!names.is_empty()).then(|| {
        format!(
            "Groups with no members now lose more as time passes, unless they read on: {}.",
            listed(names)
        )
    })
}
