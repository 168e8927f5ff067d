//! Judges what a setting's new value would delete, and who has yet to read it.

use std::ops::Range;
use std::time::Duration;

use super::threat::Threat;
use crate::changes::Draft;
use crate::changes::checks::drift;
use crate::changes::unread;
use crate::cluster::{Budget, OffsetQuery, RecordRange};
use crate::context::{Context, Halt};
use crate::evidence::readers::Groups;
use crate::evidence::topics::{leader_sizes, partition_ids, topic_settings};
use crate::model::action::{Action, AdminAction};
use crate::model::admin::{Cleanup, Loss, whole_setting};
use crate::model::reading::Reading;
use crate::model::record::Record;
use crate::model::time::{Timestamp, before};
use crate::model::topic::{Settings, TopicInfo};
use crate::model::words::{code, counted, listed};

/// What may be read, over all partitions, to weigh the records that groups have left.
const WEIGHED: Budget = Budget {
    records: 200_000,
    bytes: 32 << 20,
};
/// A transaction's marker, in the log.
const MARKER_BYTES: u64 = 78;

/// A topic's logs and readers, at one moment.
pub(super) struct Exposure<'a> {
    topic: &'a TopicInfo,
    threat: Threat,
    pub groups: Groups,
    /// By partition, and empty for one that could not be read.
    logs: Vec<Range<i64>>,
    /// By partition, on its leader. A tiered topic's are not known.
    sizes: Vec<Option<u64>>,
    /// By partition, up to where the size limit may delete.
    size_cuts: Vec<i64>,
    unreadable: Vec<String>,
}

impl<'a> Exposure<'a> {
    pub fn read(
        cx: &mut Context,
        topic: &'a TopicInfo,
        settings: &Settings,
        threat: Threat,
    ) -> Result<Self, Halt> {
        // Commits come first, so that none is beyond its log's end.
        let groups = Groups::all(cx.reader()?, cx.within()?)?;
        let starts = offsets(cx, topic, OffsetQuery::Start)?;
        let ends = offsets(cx, topic, OffsetQuery::End)?;
        let (mut logs, mut unreadable) = (Vec::new(), Vec::new());
        for ((id, start), end) in partition_ids(topic).zip(starts).zip(ends) {
            let log = start.flatten().zip(end.flatten());
            unreadable.extend(log.is_none().then(|| code(id)));
            logs.push(log.map_or(0..0, |(start, end)| start..end));
        }
        let is_local = !Cleanup::of(settings).is_tiered;
        let sizes = leader_sizes(cx, topic)?.into_iter();
        let mut exposure = Self {
            topic,
            threat,
            groups,
            sizes: sizes.map(|size| size.ok().filter(|_| is_local)).collect(),
            size_cuts: logs.iter().map(|log| log.start).collect(),
            logs,
            unreadable,
        };
        if let Some(limit) = threat.size {
            exposure.cut_to_size(cx, limit, whole_setting(settings, "max.message.bytes"))?;
        }
        Ok(exposure)
    }

    /// A broker keeps at least `limit` bytes, but does not tell which offset that reaches back to.
    /// Records differ in size, so only those count as kept that are sure to fit, or were weighed.
    fn cut_to_size(
        &mut self,
        cx: &mut Context,
        limit: u64,
        largest_batch: Option<i64>,
    ) -> Result<(), Halt> {
        let fitting = (limit as i64).checked_div(largest_batch.unwrap_or(0));
        let (mut rows, mut tails) = (Vec::new(), Vec::new());
        for (row, (id, log)) in partition_ids(self.topic).zip(&self.logs).enumerate() {
            if self.sizes[row].is_some_and(|size| size <= limit) {
                continue;
            }
            let cut = (log.end - fitting.unwrap_or(0).max(0)).max(log.start);
            self.size_cuts[row] = cut;
            let readers = self.groups.reading(&id.topic);
            let positions = readers.map(|group| unread::position(group.commits.get(&id), log));
            let least = self.likely_size_cut(row);
            if let Some(from) = positions.filter(|at| (least..cut).contains(at)).min() {
                rows.push(row);
                tails.push(RecordRange {
                    partition: id,
                    from,
                    until: log.end,
                    committed_only: false,
                    budget: WEIGHED,
                });
            }
        }
        for tail in &mut tails {
            tail.budget.records = WEIGHED.records.div_ceil(rows.len());
            tail.budget.bytes = WEIGHED.bytes.div_ceil(rows.len());
        }
        let answers = cx.reader()?.records(&tails, cx.within()?);
        for ((row, tail), answer) in rows.into_iter().zip(&tails).zip(answers) {
            let Some(read) = answer.ok().filter(|it| it.complete) else {
                continue;
            };
            let records: usize = read.records.iter().map(Record::batch_size).sum();
            let offsets = (tail.until - tail.from).unsigned_abs();
            let markers = offsets.saturating_sub(read.records.len() as u64);
            if markers
                .saturating_mul(MARKER_BYTES)
                .saturating_add(records as u64)
                <= limit
            {
                self.size_cuts[row] = tail.from;
            }
        }
        Ok(())
    }

    /// Where the size limit would cut a log whose records are all of one size.
    fn likely_size_cut(&self, row: usize) -> i64 {
        let log = &self.logs[row];
        let kept = self.threat.size.zip(self.sizes[row]);
        let kept = kept.map_or(1.0, |(limit, size)| limit as f64 / size.max(1) as f64);
        log.end - ((log.end - log.start) as f64 * kept.min(1.0)) as i64
    }

    /// By partition, up to where the age limit deletes. With no answer, that may be all of it.
    fn age_cuts(&self, cx: &mut Context, at: Timestamp) -> Result<Vec<i64>, Halt> {
        let Some(age) = self.threat.age else {
            return Ok(self.logs.iter().map(|log| log.start).collect());
        };
        let oldest = OffsetQuery::Time(before(at, Duration::from_millis(age)));
        let firsts = offsets(cx, self.topic, oldest)?.into_iter().zip(&self.logs);
        let cuts = firsts.map(|(first, log)| first.flatten().unwrap_or(log.end).min(log.end));
        Ok(cuts.collect())
    }

    /// As of a time, and of the log ends at that time. It also gives about how many bytes go, over
    /// all replicas.
    pub fn judge(
        &self,
        cx: &mut Context,
        value: &str,
        as_of: Timestamp,
        ends_then: &[i64],
    ) -> Result<(Loss, Option<u64>), Halt> {
        let (mut cuts, mut freed) = (self.age_cuts(cx, as_of)?, Some(0.0));
        for (row, (cut, log)) in cuts.iter_mut().zip(&self.logs).enumerate() {
            let gone = (*cut).max(self.likely_size_cut(row)) - log.start;
            let share = gone.max(0) as f64 / (log.end - log.start).max(1) as f64;
            let copies = self.topic.partitions[row].replicas.len() as f64;
            let sized = freed.zip(self.sizes[row]);
            freed = sized.map(|(sum, size)| sum + size as f64 * share * copies);

            let end_then = ends_then.get(row).map_or(log.end, |&end| end.min(log.end));
            let by_size = self.size_cuts[row] - (log.end - end_then);
            *cut = (*cut).max(if self.threat.any { end_then } else { by_size });
        }
        let mut found = unread::find(cx, &self.topic.topic, &self.logs, &cuts, &self.groups)?;
        if !self.unreadable.is_empty() {
            found.doubts.push(format!(
                "{} cannot be read, so what is lost there cannot be counted",
                listed(self.unreadable.iter().cloned())
            ));
        }
        let loss = Loss {
            value: value.into(),
            as_of,
            log_ends: self.logs.iter().map(|log| log.end).collect(),
            records: found.records,
            unread: found.by_group,
            doubts: found.doubts,
            is_uncounted: !self.unreadable.is_empty(),
        };
        Ok((loss, freed.map(|bytes| bytes as u64)))
    }
}

/// By partition; `None` for one that gives no answer. One with no leader is not waited for.
fn offsets(
    cx: &mut Context,
    topic: &TopicInfo,
    query: OffsetQuery,
) -> Result<Vec<Option<Option<i64>>>, Halt> {
    let rows = partition_ids(topic).zip(&topic.partitions);
    let led = rows.filter(|(_, info)| info.leader.is_some());
    let queries: Vec<_> = led.map(|(id, _)| (id, query)).collect();
    let mut answers = cx.reader()?.offsets(&queries, cx.within()?).into_iter();
    let found = topic.partitions.iter().map(|info| {
        let answer = info.leader.and_then(|_| answers.next());
        Some(answer.and_then(Reading::ok)?.map(|found| found.offset))
    });
    Ok(found.collect())
}

pub(super) fn cluster_time(cx: &mut Context) -> Result<Timestamp, Halt> {
    Ok(cx.cluster_clock()?.to_cluster(cx.now()))
}

/// A clause for each group that would lose records, and for each doubt.
pub(super) fn clauses(loss: &Loss) -> Vec<String> {
    let groups = loss.unread.iter();
    let groups = groups.map(|(group, unread)| would_lose(group, *unread));
    groups.chain(loss.doubts.iter().cloned()).collect()
}

fn would_lose(group: &str, unread: i64) -> String {
    let unread = counted(unread, "unread record");
    format!("{} would lose up to {unread}", code(group))
}

/// Refuses a draft whose settings delete records that a group has not read, or may not have.
pub fn require_consent(draft: &Draft, allow_loss: bool) -> Result<(), Halt> {
    let losses = draft.actions.iter().filter_map(|action| match action {
        Action::Admin(AdminAction::Configure(configuration)) => configuration.loss.as_ref(),
        _ => None,
    });
    let clauses: Vec<String> = losses.flat_map(clauses).collect();
    if allow_loss || clauses.is_empty() {
        return Ok(());
    }
    Err(Halt::Refused(format!(
        "the brokers would delete records of {}, and {}. Let its readers catch up, or accept the \
         loss with `--allow-loss`",
        code(&draft.subject),
        listed(clauses)
    )))
}

/// Refuses unless the plan still says what is lost. Time and new records move a limit on, so a
/// group that the plan names is held to its count as of then. No other may lose anything by now.
pub(super) fn recheck(
    cx: &mut Context,
    topic: &TopicInfo,
    key: &str,
    planned: &Loss,
) -> Result<(), Halt> {
    let settings = topic_settings(cx, &topic.topic)?;
    let Some(threat) = Threat::of(topic, &settings, key, &planned.value) else {
        return Ok(());
    };
    let name = code(&topic.topic);
    if !planned.deletes() {
        return Err(drift(format!(
            "{} would now delete records, as {name} has changed",
            code(key)
        )));
    }
    let exposure = Exposure::read(cx, topic, &settings, threat)?;
    let (then, _) = exposure.judge(cx, &planned.value, planned.as_of, &planned.log_ends)?;
    // Compaction has no limit that moves.
    let ends: &[i64] = if threat.any { &planned.log_ends } else { &[] };
    let at = cluster_time(cx)?;
    let (now, _) = exposure.judge(cx, &planned.value, at, ends)?;

    let allowed = |group: &String| planned.unread.get(group).copied();
    let grown = (then.unread.iter()).filter(|&(group, &unread)| Some(unread) > allowed(group));
    let new = (now.unread.iter()).filter(|&(group, _)| allowed(group).is_none());
    let worse = grown.chain(new).next();
    let mut worse = worse.map(|(group, unread)| would_lose(group, *unread));
    if planned.doubts.is_empty() {
        worse = worse.or(now.doubts.first().cloned());
    } else if then.most_unread() > planned.most_unread() {
        worse = worse.or(then.doubts.last().cloned());
    }
    match worse {
        Some(clause) => Err(drift(format!(
            "by now {clause}: the loss on {name} has grown"
        ))),
        None => Ok(()),
    }
}
