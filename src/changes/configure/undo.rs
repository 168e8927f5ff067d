//! Plans to put settings back.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::plan::configure_action;
use super::retention::{BY_AGE, describe, reach};
use crate::changes::Draft;
use crate::changes::kind::Landed;
use crate::cluster::OffsetQuery;
use crate::context::{Context, Halt};
use crate::evidence::readers::Groups;
use crate::evidence::topics::{
    leader_sizes, log_bounds, partition_ids, read_offsets, settings_of, surviving_topics,
    topic_ids, topic_settings,
};
use crate::model::admin::{
    Configuration, Purpose, Resource, SettingChange, holds, own_settings, whole_setting,
};
use crate::model::plan::TopicIds;
use crate::model::reading::FaultKind;
use crate::model::time::before;
use crate::model::topic::TopicInfo;
use crate::model::words::{code, counted};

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
    for configuration in done.iter().filter(|it| it.purpose == Purpose::Retention) {
        for change in configuration
            .changes
            .iter()
            .filter(|change| seen.insert((&change.resource, &change.key)))
        {
            drafts.push(restore_retention(cx, &configuration.topic_ids, change)?);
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

fn restore_retention(
    cx: &mut Context,
    topic_ids: &TopicIds,
    done: &SettingChange,
) -> Result<Draft, Halt> {
    let (key, topics) = (done.key.as_str(), surviving_topics(cx, topic_ids)?);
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
    let mut warnings = Vec::new();
    if !holds(&settings, key, done.to.as_deref()) {
        warnings.push(format!(
            "`{key}` has been changed again since, and this takes that back too."
        ));
    }
    let limit = done
        .from
        .as_ref()
        .or(done.inherited.as_ref())
        .and_then(|value| value.parse::<i64>().ok());
    let deletes = settings
        .get("cleanup.policy")
        .and_then(|it| it.value.as_ref())
        .is_none_or(|it| it.contains("delete"));
    let present = whole_setting(&settings, key).unwrap_or(-1);
    if let Some(limit) = limit.filter(|limit| deletes && reach(*limit) < reach(present)) {
        match losses(cx, topic, key, limit.unsigned_abs()) {
            Ok(losses) => warnings.extend(losses),
            Err(Halt::Failed(cause)) => {
                warnings.push(format!("Unread records may expire, unseen: {cause}."))
            }
            Err(halt) => return Err(halt),
        }
    }
    let remarks = limit.map(|limit| {
        format!(
            "Retention of {} goes back to {}.",
            code(&topic.topic),
            describe(key, limit)
        )
    });
    let from = own_settings(&settings).remove(key);
    let change = SettingChange {
        inherited: from.is_none().then(|| present.to_string()),
        from,
        ..done.reversed()
    };
    let draft = Draft::admin(
        cx,
        &topic.topic,
        configure_action(Purpose::Retention, topic_ids, vec![change]),
    )?;
    Ok(Draft {
        warnings,
        remarks: Vec::from_iter(remarks),
        ..draft
    })
}

/// What a lower limit lets the brokers delete, and who has yet to read it.
fn losses(cx: &mut Context, topic: &TopicInfo, key: &str, limit: u64) -> Result<Vec<String>, Halt> {
    let (starts, ends) = (
        log_bounds(cx, topic, OffsetQuery::Start)?,
        log_bounds(cx, topic, OffsetQuery::End)?,
    );
    let mut first_kept = Vec::new();
    if key == BY_AGE {
        let cutoff = OffsetQuery::Time(before(cx.now(), Duration::from_millis(limit)));
        for (found, end) in read_offsets(cx, topic, cutoff)?.into_iter().zip(&ends) {
            first_kept.push(found?.map_or(*end, |found| found.offset));
        }
    } else {
        for ((size, start), end) in leader_sizes(cx, topic)?.into_iter().zip(&starts).zip(&ends) {
            let share = (limit as f64 / size?.max(1) as f64).min(1.0);
            first_kept.push(end - ((end - start) as f64 * share) as i64);
        }
    }
    let expiring = |commit: &dyn Fn(usize) -> Option<i64>| {
        let rows = starts.iter().zip(&first_kept).enumerate();
        rows.map(|(row, (start, kept))| (kept - commit(row).unwrap_or(0).max(*start)).max(0))
            .fold(0, i64::saturating_add)
    };
    let total = expiring(&|_| None);
    if total == 0 {
        return Ok(Vec::new());
    }
    let (groups, ids) = (
        Groups::all(cx.reader()?, cx.within()?)?,
        partition_ids(topic).collect::<Vec<_>>(),
    );
    let mut warnings = vec![format!(
        "Up to {} can then expire at once, for good.",
        counted(total, "record")
    )];
    for group in groups.reading(&topic.topic) {
        let unread = expiring(&|row| group.commits.get(&ids[row]).copied());
        if unread > 0 {
            let (name, unread) = (code(&group.name), counted(unread, "unread record"));
            warnings.push(format!(
                "{name} would lose up to {unread}. Let it catch up first."
            ));
        }
    }
    Ok([warnings, groups.gaps].concat())
}
