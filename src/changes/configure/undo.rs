//! Plans to put settings back.

use std::collections::{BTreeMap, BTreeSet};

use super::plan::configure_action;
use super::retention::{BY_AGE, BY_SIZE, describe};
use super::set;
use crate::changes::Draft;
use crate::changes::kind::Landed;
use crate::context::{Context, Halt};
use crate::evidence::topics::{settings_of, surviving_topics, topic_ids, topic_settings};
use crate::model::admin::{
    Configuration, Loss, Purpose, Resource, SettingChange, holds, own_settings,
};
use crate::model::reading::FaultKind;
use crate::model::words::code;

pub fn plan(
    cx: &mut Context,
    landed: &[Landed<Configuration>],
    drafts: &mut Vec<Draft>,
) -> Result<(), Halt> {
    let done = landed.iter().map(|Landed { action, items }| Configuration {
        changes: items
            .iter()
            .map(|&item| action.changes[item].clone())
            .collect(),
        ..(*action).clone()
    });
    let done: Vec<Configuration> = done.collect();
    let throttles = clear_throttles(cx, &done, drafts.last().map(|draft| draft.subject.clone()))?;
    drafts.extend(throttles);
    let mut seen = BTreeSet::new();
    for configuration in done.iter().filter(|it| it.purpose.is_lasting()) {
        for change in configuration
            .changes
            .iter()
            .filter(|change| seen.insert((&change.resource, &change.key)))
        {
            drafts.push(restore(cx, configuration, change)?);
        }
    }
    Ok(())
}

/// Those that the run set and did not get to clear.
fn clear_throttles(
    cx: &mut Context,
    done: &[Configuration],
    subject: Option<String>,
) -> Result<Option<Draft>, Halt> {
    let changes = |purpose| {
        done.iter()
            .filter(move |it| it.purpose == purpose)
            .flat_map(|it| &it.changes)
    };
    let set: BTreeMap<_, _> = changes(Purpose::Throttle)
        .rev()
        .map(|it| ((&it.resource, &it.key), it))
        .collect();
    let cleared: BTreeSet<_> = changes(Purpose::Unthrottle)
        .map(|it| (&it.resource, &it.key))
        .collect();
    let Some(first) = done.iter().find(|it| it.purpose == Purpose::Throttle) else {
        return Ok(None);
    };
    let found = settings_of(cx, set.keys().map(|(resource, _)| *resource))?;
    let (mut left, mut warnings) = (Vec::new(), Vec::new());
    for (place @ (resource, key), change) in set {
        match &found[resource] {
            Ok(settings) if holds(settings, key, change.from.as_deref()) => {}
            // The run cleared it, so this one is someone else's.
            Ok(settings)
                if cleared.contains(&place) && !holds(settings, key, change.to.as_deref()) => {}
            Ok(settings) => left.push(SettingChange {
                from: own_settings(settings).remove(key),
                ..change.reversed()
            }),
            Err(fault) if fault.kind == FaultKind::NotFound => {}
            Err(fault) => warnings.push(format!(
                "A throttle may stay on {resource}: {fault}. Once it answers, undo the same run \
                 again."
            )),
        }
    }
    let subject = subject
        .or_else(|| first.topic_ids.keys().next().cloned())
        .unwrap_or_default();
    let throttled = done
        .iter()
        .filter(|it| it.purpose == Purpose::Throttle)
        .flat_map(|it| it.topic_ids.clone());
    let topic_ids = topic_ids(&surviving_topics(cx, &throttled.collect())?);
    left.retain(|change| !matches!(&change.resource, Resource::Topic(topic) if !topic_ids.contains_key(topic)));
    Ok(Some(Draft {
        warnings,
        ..Draft::admin(
            cx,
            &subject,
            configure_action(Purpose::Unthrottle, &topic_ids, left),
        )?
    }))
}

fn restore(cx: &mut Context, run: &Configuration, done: &SettingChange) -> Result<Draft, Halt> {
    let (key, topics) = (done.key.as_str(), surviving_topics(cx, &run.topic_ids)?);
    let topic = topics
        .iter()
        .find(|topic| done.resource == Resource::Topic(topic.topic.clone()));
    let topic = topic.ok_or_else(|| {
        Halt::Refused(format!(
            "the {} has been deleted or recreated since",
            done.resource
        ))
    })?;
    let settings = topic_settings(cx, &topic.topic)?;
    if holds(&settings, key, done.from.as_deref()) {
        return Draft::admin(cx, &topic.topic, []);
    }
    let value = done.from.as_deref().or(done.inherited.as_deref());
    let request = set::Request {
        purpose: run.purpose,
        key,
        own: done.from.as_deref(),
        in_force: value.unwrap_or_default(),
        readers: run.readers.clone(),
    };
    let mut draft = set::draft(cx, topic, &settings, request)?;
    if !holds(&settings, key, done.to.as_deref()) {
        draft.warnings.push(format!(
            "{} has been changed again since, and this takes that back too.",
            code(key)
        ));
    }
    if run.loss.as_ref().is_some_and(Loss::deletes) {
        draft.warnings.push(
            "The records that the brokers have deleted since are gone. This brings none back."
                .into(),
        );
    }
    let limit = value.filter(|_| [BY_AGE, BY_SIZE].contains(&key));
    if let Some(limit) = limit.and_then(|value| value.parse().ok()) {
        let (name, limit) = (code(&topic.topic), describe(key, limit));
        let remark = format!("Retention of {name} goes back to {limit}.");
        draft.remarks.insert(0, remark);
    }
    Ok(draft)
}
