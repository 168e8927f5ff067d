//! Plans to move one partition just past a record, after copying all that it passes over.

use std::time::Duration;

use super::target::{self, Forward, Target};
use crate::changes::Draft;
use crate::changes::app::stop::{self, Stopping};
use crate::changes::configure::retention::BY_AGE;
use crate::changes::copy::new_topic;
use crate::changes::copy::plan::{COPY_BUDGET, plan_copy};
use crate::cluster::only;
use crate::context::{Context, Halt};
use crate::evidence::positions::{Position, Positions, locate, read_groups};
use crate::evidence::records::range::fetch_all;
use crate::evidence::topics::{existing_topic, topic_ids};
use crate::model::action::{Action, OffsetsAction, OffsetsPurpose};
use crate::model::admin::whole_setting;
use crate::model::bounds::{Aim, Direction};
use crate::model::partition::TopicPartition;
use crate::model::plan::TARGET;
use crate::model::record::Record;
use crate::model::time::roughly;
use crate::model::words::{code, counted};

/// Copies that are kept for less are gone before anyone has looked at them.
const MIN_RETENTION: Duration = Duration::from_secs(6 * 3600);

pub struct Skip {
    pub group: String,
    pub id: TopicPartition,
    pub culprit: i64,
    pub dlq: Option<String>,
    pub allow_loss: bool,
    /// Set when the plan is to stop consumers that run.
    pub stopping: Option<Stopping>,
}

pub fn plan(cx: &mut Context, skip: Skip) -> Result<Draft, Halt> {
    let Skip {
        group: name,
        id,
        culprit,
        dlq,
        allow_loss,
        stopping,
    } = skip;
    let group = read_groups(cx, std::slice::from_ref(&name), false)?
        .pop()
        .unwrap_or_default();
    let (topics, position) = locate(cx, &group, &id)?;
    let records = through_culprit(cx, &id, &position, culprit)?;

    let positions = Positions::from([(id.clone(), position)]);
    let mut moves = target::moves(&Target::Offset(culprit + 1), &positions, Forward::Allowed)
        .map_err(Halt::failed)?;
    for row in &mut moves {
        row.span = records
            .first()
            .and_then(|first| first.time)
            .zip(records.last().and_then(|last| last.time));
        row.up_to = row.most_skipped() != records.len() as i64;
        row.aim = stopping.as_ref().map(|_| Aim {
            target: culprit + 1,
            direction: Direction::Forward,
        });
    }
    let passed = match records.len() {
        1 => "the culprit alone".into(),
        count => format!(
            "the culprit and {} before it",
            counted(count - 1, "bystander")
        ),
    };
    let all = counted(records.len(), "record");
    let mut draft = Draft {
        subject: name.clone(),
        cluster_id: Some(cx.cluster()?.id),
        remarks: vec![format!(
            "{TARGET}just past offset {} of {}, which passes over {passed}.",
            culprit,
            code(&id)
        )],
        ..Draft::default()
    };
    stop::plan(cx, &mut draft, &group, stopping.as_ref())?;
    let loss = match dlq {
        Some(dlq) => {
            let is_new = existing_topic(cx, &dlq)?.is_none();
            let copy = plan_copy(cx, &name, &id, &dlq, is_new, &records)?;
            let loss = if is_new {
                draft.actions.push(new_topic::plan(cx, &copy, &records)?);
                None
            } else {
                retention(cx, &dlq, &mut draft.remarks)?
            };
            draft.actions.push(Action::Produce(copy));
            loss
        }
        None => Some((
            format!("With no dead-letter topic this drops {all}: {passed}"),
            "Name one with `dlq`",
        )),
    };
    if let Some((loss, remedy)) = loss {
        if !allow_loss {
            return Err(Halt::Refused(format!(
                "{loss}. {remedy}, or accept that with `--allow-loss`"
            )));
        }
        draft.warnings.push(format!("{loss}."));
    }
    draft.actions.push(Action::Offsets(OffsetsAction {
        group: name,
        topic_ids: topic_ids(&topics),
        moves,
        purpose: OffsetsPurpose::Move,
    }));
    Ok(draft)
}

/// How the dead-letter topic may lose the copies, and the remedy.
fn retention(
    cx: &mut Context,
    dlq: &str,
    remarks: &mut Vec<String>,
) -> Result<Option<(String, &'static str)>, Halt> {
    let name = code(dlq);
    let settings = match only(cx.reader()?.topic_settings(&[dlq.into()], cx.within()?)) {
        Ok(settings) => settings,
        Err(fault) => {
            let loss = format!(
                "{name} may be compacted, and then drops copies that share a key: its settings \
                 cannot be read ({fault})"
            );
            return Ok(Some((loss, "Grant DESCRIBE_CONFIGS on it")));
        }
    };
    let kept = whole_setting(&settings, BY_AGE).and_then(|ms| u64::try_from(ms).ok());
    let Some(kept) = kept.map(Duration::from_millis) else {
        return Ok(None);
    };
    let keeps = format!("{name} keeps the copies for {}", roughly(kept));
    if kept < MIN_RETENTION {
        let remedy = "Lengthen that with the runbook `extend-retention`";
        return Ok(Some((keeps, remedy)));
    }
    remarks.push(keeps + ".");
    Ok(None)
}

/// The records from the commit on, of which the last is the culprit.
pub fn through_culprit(
    cx: &mut Context,
    id: &TopicPartition,
    position: &Position,
    culprit: i64,
) -> Result<Vec<Record>, Halt> {
    let from = position
        .commit
        .as_ref()
        .map_or(position.log_start, |commit| {
            commit.offset.max(position.log_start)
        });
    let (name, end) = (code(id), position.log_end);
    if !(from..end).contains(&culprit) {
        let unread = if from < end {
            format!("they run from {from} to {}", end - 1)
        } else {
            "there are none".into()
        };
        return Err(Halt::BadInput(format!(
            "offset {culprit} is not among the unread offsets of {name}: {unread}"
        )));
    }
    let records = fetch_all(
        cx.reader()?,
        id,
        from..culprit + 1,
        false,
        COPY_BUDGET,
        cx.within()?,
    )?;
    if records.last().is_none_or(|last| last.offset != culprit) {
        let cause = "it is a transaction marker, or was compacted away. Give the offset from the \
                     consumer's error";
        return Err(Halt::BadInput(format!(
            "offset {culprit} of {name} holds no record: {cause}"
        )));
    }
    Ok(records)
}
