//! Which dead letters have gone back already, by the journals and by the target itself.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::time::Duration;

use super::effect::NOT_LANDED;
use super::headers::Mark;
use super::route::Route;
use super::select::{Identity, Letter, content_hash};
use crate::changes::Draft;
use crate::cluster::{OffsetQuery, only};
use crate::context::{Context, Halt};
use crate::evidence::past_plans::PastPlan;
use crate::evidence::records::pages::{log_range, walk};
use crate::evidence::topics::partition_ids;
use crate::journal::Outcome;
use crate::model::action::RedriveAction;
use crate::model::plan::is_recreated;
use crate::model::time::{Timestamp, before};
use crate::model::topic::TopicInfo;
use crate::model::words::{code, counted};

/// Between the machine that wrote a dead letter and the one that sent it back.
const CLOCK_SKEW: Duration = Duration::from_secs(3600);

/// One write of a dead letter, as a journal has it.
struct Attempt<'a> {
    run: &'a str,
    action: &'a RedriveAction,
    outcome: &'a Outcome,
}

/// By the dead letter's partition and offset, and its offset of origin.
pub struct Attempts<'a>(BTreeMap<(i32, i64, i64), Vec<Attempt<'a>>>);

impl<'a> Attempts<'a> {
    pub fn on(dlq: &TopicInfo, past: &'a [PastPlan]) -> Self {
        let mut attempts = BTreeMap::<_, Vec<_>>::new();
        for PastPlan { run, state, .. } in past {
            let of_dlq = (state.plan.redrives())
                .filter(|(_, it)| it.dlq == dlq.topic && !is_recreated(dlq, &it.topic_ids));
            for (index, action) in of_dlq {
                for (item, record) in action.records.iter().enumerate() {
                    let key = (record.dlq_partition, record.dlq_offset, record.offset);
                    let attempt = state.outcome(index, item).map(|outcome| Attempt {
                        run,
                        action,
                        outcome,
                    });
                    attempts.entry(key).or_default().extend(attempt);
                }
            }
        }
        Self(attempts)
    }

    fn of(&self, letter: &Letter) -> impl Iterator<Item = &Attempt<'a>> {
        let keys = (letter.copies.iter()).map(|&(partition, at)| (partition, at, letter.id.offset));
        keys.filter_map(|key| self.0.get(&key)).flatten()
    }

    /// To any topic.
    pub fn have_sent(&self, letter: &Letter) -> bool {
        self.of(letter).any(|it| *it.outcome == Outcome::Applied)
    }

    /// Of the letters that are still to be sent.
    pub fn warn(&self, routes: &[Route], draft: &mut Draft) {
        let (mut elsewhere, mut unsure) = (BTreeMap::new(), BTreeMap::new());
        for attempt in (routes.iter().flat_map(|it| &it.letters)).flat_map(|it| self.of(it)) {
            let counts = match attempt.outcome {
                Outcome::Applied => &mut elsewhere,
                Outcome::Unchanged(cause) if cause != NOT_LANDED => continue,
                _ => &mut unsure,
            };
            *counts
                .entry((attempt.run, &attempt.action.target.topic))
                .or_insert(0) += 1;
        }
        for ((run, topic), count) in elsewhere {
            let (run, topic, records) = (code(run), code(topic), counted(count, "record"));
            let warning = format!("Run {run} has already sent {records} of these to {topic}.");
            draft.warnings.push(warning);
        }
        for ((run, topic), count) in unsure {
            draft.warnings.push(format!(
                "Run {} began to send {} of these to {}, where they were not found. Kafka cannot \
                 rule out that write, so whether they arrive twice is unknown.",
                code(run),
                counted(count, "record"),
                code(topic)
            ));
        }
    }
}

/// Takes the letters that were sent to their target off the routes.
pub fn leave_out_sent(
    cx: &mut Context,
    routes: &mut [Route],
    attempts: &Attempts,
    returned: &BTreeSet<(Identity, String)>,
    draft: &mut Draft,
) -> Result<(), Halt> {
    let mut sent = 0;
    for route in routes.iter_mut() {
        let topic = route.topic.clone();
        let has_landed = |attempt: &Attempt| {
            *attempt.outcome == Outcome::Applied
                && attempt.action.target.topic == topic.topic
                && !is_recreated(&topic, &attempt.action.topic_ids)
        };
        sent += route.leave_out(|letter| {
            attempts.of(letter).any(has_landed)
                || returned.contains(&(letter.id.clone(), topic.topic.clone()))
        });
    }
    // Only at home is the partition certain to be the one that an earlier run chose.
    let together = match routes.iter().all(Route::is_home) {
        true => 1,
        false => routes.len(),
    };
    for routes in routes.chunks_mut(together) {
        sent += search(cx, routes, draft)?;
    }
    if sent > 0 {
        let remark = format!("Sent before, and not again: {}.", counted(sent, "record"));
        draft.remarks.push(remark);
    }
    Ok(())
}

/// Looks for the letters' marks in the routes' one topic, and gives how many it found.
fn search(cx: &mut Context, routes: &mut [Route], draft: &mut Draft) -> Result<usize, Halt> {
    let letters = || routes.iter().flat_map(|route| &route.letters);
    let Some(written) = letters().map(|letter| letter.written).min() else {
        return Ok(0);
    };
    let mut missing: BTreeSet<Identity> = letters().map(|letter| letter.id.clone()).collect();
    let written = written.min(cx.now());
    // A record goes back after its dead letter was written, and at home also after its original.
    let (partitions, since, first_original) = match &*routes {
        [home] if home.is_home() => {
            let first = home.letters.first().map(|letter| letter.id.offset);
            (vec![home.target.clone()], written, first)
        }
        _ => {
            let all = partition_ids(&routes[0].topic).collect();
            (all, before(written, CLOCK_SKEW), None)
        }
    };
    let (salt, mut is_blind) = (cx.salt()?, false);
    for id in partitions {
        let reader = cx.reader()?;
        let log = log_range(reader, &id, cx.within()?)?;
        let query = (
            id.clone(),
            OffsetQuery::Time(since.max(Timestamp::UNIX_EPOCH)),
        );
        let by_time = only(reader.offsets(&[query], cx.within()?))?.map_or(log.end, |it| it.offset);
        let from = first_original.map_or(by_time, |first| first.min(by_time));
        cx.progress(&format!("Looking in {} for records sent before", code(&id)));
        walk(
            cx,
            &id,
            from.max(log.start)..log.end,
            false,
            |mut record| {
                if let Some(Mark { origin, offset, .. }) = Mark::of(&record) {
                    missing.remove(&Identity {
                        origin,
                        offset,
                        content: content_hash(&mut record, &salt),
                    });
                }
                match missing.is_empty() {
                    true => ControlFlow::Break(()),
                    false => ControlFlow::Continue(()),
                }
            },
        )?;
        is_blind |= match first_original {
            Some(_) => missing.first().is_some_and(|it| it.offset + 1 < log.start),
            None => log.start > 0 && from <= log.start,
        };
    }
    if is_blind && !missing.is_empty() {
        draft.warnings.push(format!(
            "Retention has deleted records of {} that may have been sent back earlier. Whether \
             someone has redriven these before is unknown.",
            code(&routes[0].topic.topic)
        ));
    }
    let found = (routes.iter_mut()).map(|route| route.leave_out(|it| !missing.contains(&it.id)));
    Ok(found.sum())
}
