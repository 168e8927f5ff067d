//! Plans the way back from changes to topics and brokers.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::groups::Groups;
use super::moving::{self, Manner};
use super::unread::Unread;
use super::{delete_topic, draft, reading};
use crate::cluster::OffsetQuery;
use crate::model::admin::{
    AdminAction, Configuration, Purpose, Reassignment, Resource, SettingChange, holds, own_settings, whole_setting,
};
use crate::model::plan::{Action, TopicIds, is_recreated};
use crate::model::reading::FaultKind;
use crate::model::time::before;
use crate::model::topic::TopicInfo;
use crate::model::words::{code, counted, listed};
use crate::planning::Draft;
use crate::planning::topics::Layout;
use crate::planning::topics::retention::{BY_AGE, describe, reach};
use crate::steps::change::topic_ids;
use crate::steps::{Context, Halt};

/// `done` holds the parts of a run's actions that may have landed, the earliest first.
pub fn plan_undo(cx: &mut Context, cluster_id: Option<&str>, done: &[AdminAction]) -> Result<(), Halt> {
    if done.is_empty() {
        return Ok(());
    }
    let found = cx.cluster()?.id;
    if let Some(then) = cluster_id.filter(|then| *then != found) {
        let (then, found) = (code(then), code(found));
        return Err(Halt::Refused(format!("this is another cluster: the run changed {then}, not {found}")));
    }
    let (mut created, mut reassigned, mut configured, mut stays) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for action in done {
        let topics = listed(action.topics().into_iter().map(code));
        match action {
            AdminAction::CreateTopic(new) => created.push(&new.topic),
            AdminAction::Reassign(reassignment) => reassigned.push(reassignment),
            AdminAction::Configure(configuration) => configured.push(configuration),
            AdminAction::AddPartitions(_) => stays.push(format!("The partitions added to {topics} stay.")),
            AdminAction::DeleteTopic(_) => stays.push(format!("{topics} stays deleted.")),
            AdminAction::Produce(_) => stays.push(format!("The records produced to {topics} stay there.")),
        }
    }
    let mut drafts = Vec::from_iter(move_back(cx, &reassigned)?);
    let throttles = clear_throttles(cx, &configured, drafts.first().map(|draft| draft.subject.clone()))?;
    drafts.extend(throttles);
    let mut seen = BTreeSet::new();
    for configuration in configured.iter().filter(|it| it.purpose == Purpose::Retention) {
        for change in configuration.changes.iter().filter(|change| seen.insert((&change.resource, &change.key))) {
            drafts.push(restore_retention(cx, &configuration.topic_ids, change)?);
        }
    }
    for topic in created {
        drafts.push(delete_created(cx, topic)?);
    }
    if let Some(draft) = drafts.first_mut().or(cx.drafts.first_mut()) {
        draft.warnings.extend(stays);
    }
    cx.drafts.extend(drafts);
    Ok(())
}

/// One that has been deleted since has nothing left to undo, though the brokers may still be throttled.
fn surviving_topics(cx: &mut Context, then: &TopicIds) -> Result<Vec<TopicInfo>, Halt> {
    let topics = reading::existing(cx, &then.keys().cloned().collect::<Vec<_>>())?.into_iter().flatten();
    Ok(topics.filter(|topic| !is_recreated(topic, then)).collect())
}

fn move_back(cx: &mut Context, done: &[&Reassignment]) -> Result<Option<Draft>, Halt> {
    let Some(last) = done.last() else { return Ok(None) };
    let rows = || done.iter().flat_map(|it| &it.moves);
    let topics = surviving_topics(cx, &done.iter().flat_map(|it| it.topic_ids.clone()).collect())?;
    let partitions = reading::partitions_of(&topics);
    let surviving = rows().rev().filter(|row| partitions.contains_key(&row.id));
    let earliest: Layout = surviving.map(|row| (row.id.clone(), row.from.clone())).collect();
    if earliest.is_empty() {
        return Ok(None);
    }
    let manner = Manner { throttle: last.throttle, within: last.within, valid_for: None, turning_back: true };
    let mut draft = moving::plan(cx, &topics, &earliest, &manner)?;
    let latest: BTreeMap<_, _> = rows().map(|row| (&row.id, &row.to)).collect();
    let planned = draft.actions.iter().flat_map(|action| match action {
        Action::Admin(AdminAction::Reassign(back)) => &back.moves[..],
        _ => &[],
    });
    let others: Vec<String> = planned.filter(|row| latest[&row.id] != &row.from).map(|row| code(&row.id)).collect();
    if !others.is_empty() {
        draft.warnings.push(format!("Someone has moved {} since, and this takes that back too.", listed(others)));
    }
    Ok(Some(draft))
}

/// Those that the run set and did not get to clear.
fn clear_throttles(cx: &mut Context, done: &[&Configuration], subject: Option<String>) -> Result<Option<Draft>, Halt> {
    let changes = |purpose| done.iter().filter(move |it| it.purpose == purpose).flat_map(|it| &it.changes);
    let set: BTreeMap<_, _> = changes(Purpose::Throttle).rev().map(|it| ((&it.resource, &it.key), it)).collect();
    let cleared: BTreeSet<_> = changes(Purpose::Unthrottle).map(|it| (&it.resource, &it.key)).collect();
    let Some(first) = done.iter().find(|it| it.purpose == Purpose::Throttle) else { return Ok(None) };
    let found = reading::settings_of(cx, set.keys().map(|(resource, _)| *resource))?;
    let (mut left, mut warnings) = (Vec::new(), Vec::new());
    for (place @ (resource, key), change) in set {
        match &found[resource] {
            Ok(settings) if holds(settings, key, change.from.as_deref()) => {}
            // The run cleared it, so this one is someone else's.
            Ok(settings) if cleared.contains(&place) && !holds(settings, key, change.to.as_deref()) => {}
            Ok(settings) => left.push(SettingChange { from: own_settings(settings).remove(key), ..change.reversed() }),
            Err(fault) if fault.kind == FaultKind::NotFound => {}
            Err(fault) => warnings
                .push(format!("A throttle may stay on {resource}: {fault}. Once it answers, undo the same run again.")),
        }
    }
    let subject = subject.or_else(|| first.topic_ids.keys().next().cloned()).unwrap_or_default();
    let throttled = done.iter().filter(|it| it.purpose == Purpose::Throttle).flat_map(|it| it.topic_ids.clone());
    let topic_ids = topic_ids(&surviving_topics(cx, &throttled.collect())?);
    left.retain(|change| !matches!(&change.resource, Resource::Topic(topic) if !topic_ids.contains_key(topic)));
    Ok(Some(Draft { warnings, ..draft(cx, &subject, moving::configure(Purpose::Unthrottle, &topic_ids, left))? }))
}

fn restore_retention(cx: &mut Context, topic_ids: &TopicIds, done: &SettingChange) -> Result<Draft, Halt> {
    let (key, topics) = (done.key.as_str(), surviving_topics(cx, topic_ids)?);
    let topic = topics.iter().find(|topic| done.resource == Resource::Topic(topic.topic.clone()));
    let topic =
        topic.ok_or_else(|| Halt::Refused(format!("the {} has been deleted or recreated since", done.resource)))?;
    let settings = reading::topic_settings(cx, &topic.topic)?;
    if holds(&settings, key, done.from.as_deref()) {
        return draft(cx, &topic.topic, []);
    }
    let mut warnings = Vec::new();
    if !holds(&settings, key, done.to.as_deref()) {
        warnings.push(format!("`{key}` has been changed again since, and this takes that back too."));
    }
    let limit = done.from.as_ref().or(done.inherited.as_ref()).and_then(|value| value.parse::<i64>().ok());
    let deletes =
        settings.get("cleanup.policy").and_then(|it| it.value.as_ref()).is_none_or(|it| it.contains("delete"));
    let present = whole_setting(&settings, key).unwrap_or(-1);
    if let Some(limit) = limit.filter(|limit| deletes && reach(*limit) < reach(present)) {
        match losses(cx, topic, key, limit.unsigned_abs()) {
            Ok(losses) => warnings.extend(losses),
            Err(Halt::Failed(cause)) => warnings.push(format!("Unread records may expire, unseen: {cause}.")),
            Err(halt) => return Err(halt),
        }
    }
    let remarks =
        limit.map(|limit| format!("Retention of {} goes back to {}.", code(&topic.topic), describe(key, limit)));
    let from = own_settings(&settings).remove(key);
    let change = SettingChange { inherited: from.is_none().then(|| present.to_string()), from, ..done.reversed() };
    let draft = draft(cx, &topic.topic, moving::configure(Purpose::Retention, topic_ids, vec![change]))?;
    Ok(Draft { warnings, remarks: Vec::from_iter(remarks), ..draft })
}

/// What a lower limit lets the brokers delete, and who has yet to read it.
fn losses(cx: &mut Context, topic: &TopicInfo, key: &str, limit: u64) -> Result<Vec<String>, Halt> {
    let (starts, ends) =
        (reading::bounds(cx, topic, OffsetQuery::Start)?, reading::bounds(cx, topic, OffsetQuery::End)?);
    let mut first_kept = Vec::new();
    if key == BY_AGE {
        let cutoff = OffsetQuery::Time(before(cx.now(), Duration::from_millis(limit)));
        for (found, end) in reading::offsets(cx, topic, cutoff)?.into_iter().zip(&ends) {
            first_kept.push(found?.map_or(*end, |found| found.offset));
        }
    } else {
        for ((size, start), end) in reading::leader_sizes(cx, topic)?.into_iter().zip(&starts).zip(&ends) {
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
    let (groups, ids) = (Groups::all(cx.reader()?, cx.within()?)?, reading::ids(topic).collect::<Vec<_>>());
    let mut warnings = vec![format!("Up to {} can then expire at once, for good.", counted(total, "record"))];
    for group in groups.reading(&topic.topic) {
        let unread = expiring(&|row| group.commits.get(&ids[row]).copied());
        if unread > 0 {
            let (name, unread) = (code(&group.name), counted(unread, "unread record"));
            warnings.push(format!("{name} would lose up to {unread}. Let it catch up first."));
        }
    }
    Ok([warnings, groups.gaps].concat())
}

fn delete_created(cx: &mut Context, name: &str) -> Result<Draft, Halt> {
    let Some(topic) = reading::existing(cx, &[name.to_owned()])?.pop().flatten() else { return draft(cx, name, []) };
    match delete_topic::plan(cx, &topic, Duration::ZERO)? {
        (draft, Unread { records: 0, .. }) => Ok(draft),
        (_, Unread { records, .. }) => Err(Halt::Refused(format!(
            "{} holds {} by now, and an undo deletes none; `lagbook run delete-topic` does",
            code(name),
            counted(records, "record")
        ))),
    }
}
