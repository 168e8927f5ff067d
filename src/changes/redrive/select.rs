//! Reads a dead-letter topic, and picks the records that were asked for.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::{ControlFlow, Range};

use super::headers::{self, Label};
use super::request::{Request, Roles};
use crate::changes::Draft;
use crate::cluster::OffsetQuery;
use crate::context::{Context, Halt};
use crate::evidence::records::pages::walk;
use crate::evidence::topics::{log_bounds, partition_ids, read_offsets};
use crate::model::digest::Salt;
use crate::model::partition::TopicPartition;
use crate::model::record::Record;
use crate::model::time::Timestamp;
use crate::model::topic::TopicInfo;
use crate::model::words::{code, counted, listed, number};

const MAX_OFFSETS: i64 = 500_000;

/// Which record this is. A recreated topic uses an offset again, so the content is part of it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Identity {
    pub origin: TopicPartition,
    pub offset: i64,
    pub content: String,
}

/// A record that is in the dead-letter topic once or more, without its contents.
pub struct Letter {
    pub id: Identity,
    /// Partition and offset of each copy. The first is the one to send.
    pub copies: Vec<(i32, i64)>,
    /// The earliest timestamp of a copy.
    pub written: Timestamp,
    /// The original's timestamp, in milliseconds.
    pub stamp: Option<i64>,
    /// Those that set it aside, as far as the headers say.
    pub groups: BTreeSet<String>,
    pub is_culprit: bool,
    pub is_aborted: bool,
    /// lagbook wrote it, and not a framework.
    pub is_own: bool,
    pub key_hash: Option<String>,
    pub sha256: String,
    pub size: usize,
}

#[derive(Default)]
pub struct Selected {
    /// In the order of their origin.
    pub letters: Vec<Letter>,
    /// Those of the role that was not asked for.
    pub others: Vec<Letter>,
    /// Each was redriven to that topic, as a later dead letter from there shows.
    pub returned: BTreeSet<(Identity, String)>,
}

#[derive(Default)]
struct Survey {
    letters: BTreeMap<Identity, Letter>,
    returned: BTreeSet<(Identity, String)>,
    unlabelled: usize,
    /// Of the dead letters that the request left out.
    plans: BTreeSet<String>,
    groups: BTreeSet<String>,
    topics: BTreeSet<String>,
}

/// Of key and value alone, since tracing libraries rewrite headers on the way.
pub fn content_hash(record: &mut Record, salt: &Salt) -> String {
    let headers = std::mem::take(&mut record.headers);
    let hash = record.sha256(salt);
    record.headers = headers;
    hash
}

/// Says in `draft` what it leaves.
pub fn select(
    cx: &mut Context,
    dlq: &TopicInfo,
    request: &Request,
    draft: &mut Draft,
) -> Result<Selected, Halt> {
    let (name, salt, mut survey) = (code(&dlq.topic), cx.salt()?, Survey::default());
    cx.progress(&format!("Reading {name}"));
    for (id, offsets) in partition_ids(dlq).zip(stretches(cx, dlq, request, draft)?) {
        walk(cx, &id, offsets, true, |record| {
            survey.add(id.partition, record, request, &salt);
            ControlFlow::Continue(())
        })?;
    }
    if survey.letters.is_empty() {
        survey.refuse_empty(&name)?;
        let remark = "No dead letter was found there.".into();
        draft.remarks.push(remark);
        return Ok(Selected::default());
    }
    if survey.unlabelled > 0 {
        let count = counted(survey.unlabelled, "record");
        let warning = format!("Left in {name}: {count} whose headers name no origin.");
        draft.warnings.push(warning);
    }
    let (aborted, sound): (Vec<_>, Vec<_>) =
        survey.letters.into_values().partition(|it| it.is_aborted);
    let (letters, others): (Vec<_>, Vec<_>) = sound.into_iter().partition(|it| {
        request.roles == Roles::All || it.is_culprit == (request.roles == Roles::Culprits)
    });
    let with_culprits = request.command_with(|it| it.roles = Roles::Culprits);
    if letters.is_empty() && others.iter().any(|it| !it.is_own) {
        return Err(Halt::Refused(format!(
            "{name} holds {} and no bystander, since Spring and Connect set aside only the \
             records that failed. Fix the consumer, then send them back with {with_culprits}",
            counted(others.len(), "culprit")
        )));
    }
    draft.remarks.extend(aborted_remark(aborted.len()));
    Ok(Selected {
        letters,
        others,
        returned: survey.returned,
    })
}

/// About so many letters of the role that was not asked for.
pub fn others_remark(request: &Request, count: usize) -> Option<String> {
    let name = code(&request.dlq);
    (count > 0).then(|| match request.roles {
        Roles::Culprits => format!("Left in {name}: {}.", counted(count, "bystander")),
        _ => format!(
            "Left in {name}: {}. Once the consumer is fixed, use {}.",
            counted(count, "culprit"),
            request.command_with(|it| it.roles = Roles::Culprits)
        ),
    })
}

pub fn aborted_remark(count: usize) -> Option<String> {
    let records = counted(count, "record");
    (count > 0).then(|| format!("Left out: {records} whose transaction did not commit."))
}

/// By partition, the offsets to read.
fn stretches(
    cx: &mut Context,
    dlq: &TopicInfo,
    request: &Request,
    draft: &mut Draft,
) -> Result<Vec<Range<i64>>, Halt> {
    let starts = log_bounds(cx, dlq, OffsetQuery::Start)?;
    let ends = log_bounds(cx, dlq, OffsetQuery::End)?;
    let stable = log_bounds(cx, dlq, OffsetQuery::StableEnd)?;
    if stable.iter().zip(&ends).any(|(stable, end)| stable < end) {
        draft.warnings.push(format!(
            "An open transaction hides the latest records of {}. Redrive again when it has ended.",
            code(&dlq.topic)
        ));
    }
    let mut at = |time: Option<Timestamp>, otherwise: &[i64]| -> Result<Vec<i64>, Halt> {
        let Some(time) = time else {
            return Ok(otherwise.to_vec());
        };
        let query = OffsetQuery::Time(time.max(Timestamp::UNIX_EPOCH));
        let found = read_offsets(cx, dlq, query)?.into_iter().zip(&ends);
        found
            .map(|(found, &end)| Ok(found?.map_or(end, |it| it.offset)))
            .collect()
    };
    let (from, until) = (at(request.since, &starts)?, at(request.until, &ends)?);
    let stretches: Vec<_> = from.into_iter().zip(until).map(|(a, b)| a..b).collect();
    let total = (stretches.iter())
        .map(|it| (it.end - it.start).max(0))
        .fold(0, i64::saturating_add);
    if total > MAX_OFFSETS {
        return Err(Halt::Refused(format!(
            "{} has {} to read, and the limit is {}. Take a part with `--since` and `--until`",
            code(&dlq.topic),
            counted(total, "offset"),
            number(MAX_OFFSETS)
        )));
    }
    Ok(stretches)
}

impl Request {
    /// A dead letter that names no group is taken to be the named group's.
    fn takes(&self, label: &Label) -> bool {
        (self.plan.is_none() || self.plan == label.plan)
            && (self.group.is_none() || label.group.is_none() || self.group == label.group)
            && self.topic.as_ref().is_none_or(|it| *it == label.topic)
    }
}

impl Survey {
    fn add(&mut self, partition: i32, record: Record, request: &Request, salt: &Salt) {
        let Some((mut label, mut original)) = headers::open(record) else {
            self.unlabelled += 1;
            return;
        };
        let content = content_hash(&mut original, salt);
        if let Some(mark) = label.mark.take() {
            let earlier = Identity {
                origin: mark.origin,
                offset: mark.offset,
                content: content.clone(),
            };
            self.returned.insert((earlier, label.topic.clone()));
        }
        if !request.takes(&label) {
            self.plans.extend(label.plan);
            self.groups.extend(label.group);
            self.topics.insert(label.topic);
            return;
        }
        let letter = Letter {
            id: Identity {
                origin: TopicPartition::new(label.topic, label.partition),
                offset: label.offset,
                content,
            },
            copies: vec![(partition, original.offset)],
            written: original.time.unwrap_or_default(),
            stamp: label.stamp,
            groups: label.group.or(request.group.clone()).into_iter().collect(),
            is_culprit: !label.is_bystander,
            is_aborted: label.is_aborted,
            is_own: label.plan.is_some(),
            key_hash: original.key.as_ref().map(|key| salt.sha256(key)),
            sha256: original.sha256(salt),
            size: original.batch_size(),
        };
        match self.letters.entry(letter.id.clone()) {
            Entry::Vacant(place) => _ = place.insert(letter),
            Entry::Occupied(first) => first.into_mut().merge(letter),
        }
    }

    /// When no dead letter was picked from a topic that holds records.
    fn refuse_empty(&self, name: &str) -> Result<(), Halt> {
        if !self.topics.is_empty() {
            let kinds = [
                ("topics", &self.topics),
                ("groups", &self.groups),
                ("plans", &self.plans),
            ];
            let known = kinds.iter().filter(|(_, names)| !names.is_empty());
            let known: Vec<_> = known
                .map(|(kind, names)| format!("{kind} {}", listed(names.iter().map(code))))
                .collect();
            return Err(Halt::BadInput(format!(
                "no dead letter in {name} matches. It has those of {}",
                known.join("; ")
            )));
        }
        if self.unlabelled > 0 {
            return Err(Halt::Refused(format!(
                "{name} holds {}, and none has the headers in which lagbook, Spring or Connect \
                 name its origin. Check the topic's name. Connect writes them only with \
                 `errors.deadletterqueue.context.headers.enable=true`",
                counted(self.unlabelled, "record")
            )));
        }
        Ok(())
    }
}

impl Letter {
    /// A record that was a culprit once is one.
    fn merge(&mut self, other: Self) {
        self.copies.extend(other.copies);
        self.written = self.written.min(other.written);
        self.groups.extend(other.groups);
        self.is_culprit |= other.is_culprit;
        self.is_aborted |= other.is_aborted;
        self.is_own &= other.is_own;
    }
}
