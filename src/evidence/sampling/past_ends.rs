//! Log ends in the past, from look-ups by record timestamp.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::cluster::deadline::Deadline;
use crate::cluster::{OffsetAt, OffsetQuery, Reader};
use crate::model::evidence::{EarlierDay, PartitionSample};
use crate::model::partition::TopicPartition;
use crate::model::reading::{Fault, FaultKind, Reading};
use crate::model::time::{Timestamp, after, before, between};

/// The look-ups that one history may cost the brokers, unless that leaves fewer than `FEWEST_TIMES`
/// a partition.
const MAX_LOOKUPS: usize = 8000;
const FEWEST_TIMES: usize = 4;
const MAX_TIMES: usize = 96;
/// From half that many times on, more are added so that no step is wider than this many even ones.
const WIDEST_STEP: f64 = 1.6;
/// A close-up covers this many readings on either side of its time.
const CLOSE_UP_REACH: usize = 2;
const CLOSE_UP_STEPS: usize = 32;
const FINEST_STEP_MS: u128 = 300;
const EARLIER_DAYS: [u32; 3] = [1, 2, 7];
/// An hour's quarters have five edges.
const EDGES: usize = 5;
const CLOCK_TOLERANCE: Duration = Duration::from_secs(2);

pub struct PastEnds {
    pub times: Vec<Timestamp>,
    has_earlier_days: bool,
    /// At each of `times`, and then at the edges of each earlier day's hour.
    ends: BTreeMap<TopicPartition, Ends>,
}

impl PastEnds {
    /// `rows` are sorted, and each has a log end. They were read at `until`, and it is `now`.
    pub fn read(
        reader: &dyn Reader,
        rows: &[&PartitionSample],
        [from, until, now]: [Timestamp; 3],
        deadline: Deadline,
    ) -> Self {
        let edges = look_up(
            reader,
            rows,
            &[from, after(now, CLOCK_TOLERANCE)],
            deadline.half(),
        );
        let mut ends = BTreeMap::new();
        let mut usable = Vec::new();
        for (&row, answers) in rows.iter().zip(edges) {
            match answers.as_deref() {
                Err(fault) => drop(ends.insert(row.id.clone(), Err(fault.clone()))),
                Ok([_, Some(future)]) if Some(future.offset) < row.log_end => {
                    let fault = Fault::new(
                        FaultKind::Other,
                        "some of its records are stamped in the future",
                    );
                    ends.insert(row.id.clone(), Err(fault));
                }
                Ok(answers) => usable.push((row, oldest_record(row, answers[0], from))),
            }
        }

        // A young topic's times are spread over its own life.
        let first = usable
            .iter()
            .filter_map(|&(_, oldest)| oldest)
            .min()
            .unwrap_or(from)
            .clamp(from, until);
        let times = spread(
            first,
            until,
            (MAX_LOOKUPS / rows.len().max(1)).clamp(FEWEST_TIMES, MAX_TIMES),
        );
        let has_earlier_days =
            first == from && rows.len() * EARLIER_DAYS.len() * EDGES <= MAX_LOOKUPS;
        let asked: Vec<_> = times
            .iter()
            .copied()
            .chain(earlier_hours(until).filter(|_| has_earlier_days))
            .collect();
        let usable: Vec<_> = usable.into_iter().map(|(row, _)| row).collect();
        ends.extend(ends_at(reader, &usable, &asked, deadline.left()));
        Self {
            times,
            has_earlier_days,
            ends,
        }
    }

    /// Reads the steps around `time` again, more finely. It changes nothing unless every partition
    /// answers.
    pub fn close_up(
        &mut self,
        reader: &dyn Reader,
        rows: &[&PartitionSample],
        time: Timestamp,
        within: Duration,
    ) {
        let next = self.times.partition_point(|&at| at < time);
        let around = &self.times
            [next.saturating_sub(CLOSE_UP_REACH)..self.times.len().min(next + CLOSE_UP_REACH)];
        let [first, inner @ .., last] = around else {
            return;
        };
        let is_usable = |row: &&PartitionSample| self.ends.get(&row.id).is_some_and(Result::is_ok);
        let usable: Vec<_> = rows.iter().copied().filter(is_usable).collect();
        let span = between(*first, *last);
        let affordable = (MAX_LOOKUPS / 2 / usable.len().max(1)).min(CLOSE_UP_STEPS) as u128;
        let steps = affordable.min(span.as_millis() / FINEST_STEP_MS);
        if steps <= inner.len() as u128 + 1 {
            return;
        }
        let at = |step| {
            after(
                *first,
                Duration::from_millis((span.as_millis() * step / steps) as u64),
            )
        };
        let times: Vec<_> = (1..steps).map(at).collect();
        let read = ends_at(reader, &usable, &times, within)
            .into_iter()
            .map(|(id, ends)| Some((id, ends.ok()?)));
        let Some(read) = read.collect::<Option<Vec<_>>>() else {
            return;
        };

        let start = next.saturating_sub(CLOSE_UP_REACH) + 1;
        let replaced = start..start + inner.len();
        for (id, finer) in read {
            if let Some(Ok(ends)) = self.ends.get_mut(&id) {
                ends.splice(replaced.clone(), finer);
            }
        }
        self.times.splice(replaced, times);
    }

    pub fn of(&self, id: &TopicPartition) -> Option<Result<&[Option<i64>], &Fault>> {
        Some(
            self.ends
                .get(id)?
                .as_ref()
                .map(|ends| &ends[..self.times.len()]),
        )
    }

    /// When the log went past this end, if its input was even between the two nearest times.
    pub fn passed(&self, id: &TopicPartition, end: i64) -> Option<Timestamp> {
        let ends = self.of(id)?.ok()?;
        let next = ends.iter().position(|&it| it > Some(end))?;
        let (before, later) = (ends[next.checked_sub(1)?]?, ends[next]?);
        let share = (end - before + 1) as f64 / (later - before) as f64;
        let step = between(self.times[next - 1], self.times[next]);
        Some(after(self.times[next - 1], step.mul_f64(share.min(1.0))))
    }

    /// The days for which every one of these partitions still holds its records.
    pub fn earlier_days(&self, rows: &[PartitionSample]) -> Vec<EarlierDay> {
        let day = |(day, &days_ago): (usize, &u32)| {
            let end = |row: &PartitionSample, edge: usize| -> Option<i64> {
                self.ends.get(&row.id)?.as_ref().ok()?[self.times.len() + day * EDGES + edge]
            };
            let written = |quarter: usize| {
                rows.iter()
                    .map(|row| end(row, quarter + 1)?.checked_sub(end(row, quarter)?))
                    .sum::<Option<i64>>()
            };
            let quarters: Option<Vec<i64>> = (0..EDGES - 1).map(written).collect();
            Some(EarlierDay {
                days_ago,
                busiest_quarter: quarters?.into_iter().max()?,
            })
        };
        EARLIER_DAYS
            .iter()
            .enumerate()
            .filter(|_| self.has_earlier_days && !rows.is_empty())
            .filter_map(day)
            .collect()
    }
}

fn ends_at(
    reader: &dyn Reader,
    rows: &[&PartitionSample],
    times: &[Timestamp],
    within: Duration,
) -> Vec<(TopicPartition, Ends)> {
    let answered: Vec<_> = rows
        .iter()
        .copied()
        .zip(look_up(reader, rows, times, within))
        .collect();
    let mut ends = Vec::new();
    for topic in answered.chunk_by(|a, b| a.0.id.topic == b.0.id.topic) {
        let existed: Vec<bool> = (0..times.len())
            .map(|index| existed(topic, index, times[index]))
            .collect();
        for (row, answers) in topic {
            let known = |(&answer, &existed)| end(row, answer).filter(|_| existed);
            let read = answers
                .as_ref()
                .map(|answers| answers.iter().zip(&existed).map(known).collect());
            ends.push((row.id.clone(), read.map_err(Fault::clone)));
        }
    }
    ends
}

type Ends = Reading<Vec<Option<i64>>>;
type Answers = Reading<Vec<Option<OffsetAt>>>;

fn look_up(
    reader: &dyn Reader,
    rows: &[&PartitionSample],
    times: &[Timestamp],
    within: Duration,
) -> Vec<Answers> {
    let ask = |row: &&PartitionSample| {
        times
            .iter()
            .map(|&time| (row.id.clone(), OffsetQuery::Time(time)))
            .collect::<Vec<_>>()
    };
    let queries: Vec<_> = rows.iter().flat_map(ask).collect();
    let mut answers = reader.offsets(&queries, within).into_iter();
    let of_one = |_| {
        answers
            .by_ref()
            .take(times.len())
            .collect::<Vec<_>>()
            .into_iter()
            .collect()
    };
    rows.iter().map(of_one).collect()
}

/// The time of the partition's first record, or `from` if there are older ones; `None` when it has
/// none at all.
fn oldest_record(
    row: &PartitionSample,
    first_since: Option<OffsetAt>,
    from: Timestamp,
) -> Option<Timestamp> {
    match first_since {
        Some(found) if Some(found.offset) <= row.log_start => found.time,
        _ => (row.log_end > row.log_start).then_some(from),
    }
}

/// Before its first record a topic was not idle: it has no past, and so no baseline.
fn existed(topic: &[(&PartitionSample, Answers)], index: usize, time: Timestamp) -> bool {
    let oldest = topic
        .iter()
        .filter_map(|(row, answers)| oldest_record(row, answers.as_ref().ok()?[index], time))
        .min();
    oldest.is_none_or(|oldest| oldest <= time)
}

fn end(row: &PartitionSample, answer: Option<OffsetAt>) -> Option<i64> {
    match answer {
        // Nothing was written since.
        None => row.log_end,
        // The records of that time have been deleted.
        Some(found) if found.offset > 0 && Some(found.offset) <= row.log_start => None,
        Some(found) => row.log_end.map(|end| end.min(found.offset)),
    }
}

/// About `count` times from `first` on, each a fixed share closer to `until` than the one before.
fn spread(first: Timestamp, until: Timestamp, count: usize) -> Vec<Timestamp> {
    let span = between(first, until).as_secs_f64();
    let nearest = (40.0 / count as f64).clamp(1.0, 10.0);
    let ratio = (span / nearest).powf(1.0 / (count - 1) as f64);
    let widest = if count >= MAX_TIMES / 2 {
        span / count as f64 * WIDEST_STEP
    } else {
        span
    };
    let ages = std::iter::successors(Some(nearest), |age| {
        Some((age * ratio).min(age + widest).max(age + 1.0))
    });
    let ages = ages.take_while(|&age| age < span - 0.5);
    let mut times: Vec<_> = ages
        .map(|age| before(until, Duration::from_millis((age * 1000.0) as u64)))
        .collect();
    times.extend((first < until).then_some(first));
    times.reverse();
    times
}

fn earlier_hours(until: Timestamp) -> impl Iterator<Item = Timestamp> {
    let edges = move |days: u32| {
        let start = before(until, Duration::from_secs(u64::from(days) * 86_400 + 1800));
        (0..EDGES as u64).map(move |edge| after(start, Duration::from_secs(edge * 900)))
    };
    EARLIER_DAYS.into_iter().flat_map(edges)
}
