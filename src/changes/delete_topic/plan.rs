//! Plans a deletion, and says what it loses.

use std::time::Duration;

use super::usage::Usage;
use crate::changes::Draft;
use crate::changes::checks::refuse_internal;
use crate::changes::unread::{self, Unread};
use crate::cluster::OffsetQuery;
use crate::context::{Context, Halt};
use crate::evidence::topics::{log_bounds, read_offsets, read_topic, topic_ids, topic_settings};
use crate::model::action::{AdminAction, TopicDeletion};
use crate::model::admin::own_settings;
use crate::model::time::{before, roughly};
use crate::model::topic::TopicInfo;
use crate::model::words::{code, counted, listed};

/// A producer that wrote this recently may only be pausing.
const RECENTLY: Duration = Duration::from_secs(86_400);

pub fn plan(
    cx: &mut Context,
    name: &str,
    watch: Duration,
    allow_loss: bool,
) -> Result<Draft, Halt> {
    let topic = read_topic(cx, name)?;
    let (draft, unread) = plan_with_losses(cx, &topic, watch)?;
    let losses = unread.losses();
    if !losses.is_empty() && !allow_loss {
        return Err(Halt::Refused(format!(
            "{} holds up to {}, and {}. Let its readers finish, or accept the loss with \
             `--allow-loss`",
            code(name),
            counted(unread.records, "record"),
            listed(losses)
        )));
    }
    Ok(draft)
}

pub fn plan_with_losses(
    cx: &mut Context,
    topic: &TopicInfo,
    watch: Duration,
) -> Result<(Draft, Unread), Halt> {
    refuse_internal(topic)?;
    let (name, mut usage) = (&topic.topic, Usage::read(cx, topic)?);
    if !watch.is_zero() {
        cx.progress(&format!("Watching {} for {}", code(name), roughly(watch)));
        cx.sleep(watch)?;
        let earlier = std::mem::replace(&mut usage, Usage::read(cx, topic)?);
        usage.idle_since(
            &earlier.activity,
            &format!("in the last {}", roughly(watch)),
        )?;
    }
    let starts = log_bounds(cx, topic, OffsetQuery::Start)?;
    let logs: Vec<_> = starts
        .into_iter()
        .zip(&usage.activity.log_ends)
        .map(|(start, &end)| start..end)
        .collect();
    let unread = unread::find(cx, name, &logs, &usage.activity.log_ends, &usage.groups)?;
    let losses = unread.losses();

    let mut warnings = Vec::new();
    if unread.records > 0 {
        let records = counted(unread.records, "record");
        warnings.push(format!(
            "{} holds up to {records}, and lagbook keeps no copy.",
            code(name)
        ));
    }
    if !losses.is_empty() {
        warnings.push(format!("Records are lost: {}.", listed(losses)));
    }
    let lately = read_offsets(cx, topic, OffsetQuery::Time(before(cx.now(), RECENTLY)))?;
    if lately.iter().flatten().any(Option::is_some) {
        warnings.push(
            "It was written to within the last day. Its producer may fail, or create it again."
                .into(),
        );
    }
    if !usage.activity.commits.is_empty() {
        let readers = listed(usage.activity.commits.keys().map(code));
        warnings.push(format!(
            "Groups that are not reading it now have commits on it: {readers}."
        ));
    }
    let removal = TopicDeletion {
        topic: name.clone(),
        topic_ids: topic_ids(std::slice::from_ref(topic)),
        replicas: topic
            .partitions
            .iter()
            .map(|info| info.replicas.clone())
            .collect(),
        settings: own_settings(&topic_settings(cx, name)?),
        activity: usage.activity,
    };
    let mut remarks = vec!["Readers that neither join nor commit cannot be seen.".to_owned()];
    match cx.reader()?.admin_reader().lists_every_group(cx.within()?) {
        Ok(true) => remarks.insert(0, "No group member reads it.".into()),
        _ => {
            warnings.push("This run may not see every group, so one may be reading it now.".into())
        }
    }
    Ok((
        Draft {
            warnings,
            remarks,
            ..Draft::admin(cx, name, [AdminAction::DeleteTopic(removal)])?
        },
        unread,
    ))
}
