//! How a replica grows until retention holds it, and when the replicas together fill a disk.

use super::probe::{ProbedLog, ProbedTopic};

/// Further ahead than this, today's input says nothing.
const HORIZON_SECONDS: f64 = 365.0 * 86_400.0;

#[derive(Clone, Copy, Default)]
pub struct Growth {
    /// Bytes a second, less what retention deletes.
    pub rate: f64,
    /// The bytes that it gains before retention holds it.
    pub room: f64,
}

/// A topic's probed partitions, which stand in for the others.
pub struct Model<'a> {
    topic: &'a ProbedTopic,
    /// The share of its size that a partition takes in a second.
    relative_input: Option<f64>,
}

impl<'a> Model<'a> {
    pub fn of(topic: &'a ProbedTopic) -> Self {
        let known = (topic.logs.values()).filter_map(|log| Some((log.input?, log.bytes as f64)));
        let sums = known.reduce(|sum, log| (sum.0 + log.0, sum.1 + log.1));
        Self {
            topic,
            relative_input: sums.map(|(input, bytes)| input / bytes),
        }
    }

    /// `watched` is the input that the replica's size showed, where it was watched.
    pub fn growth(&self, partition: i32, bytes: u64, watched: Option<f64>) -> Option<Growth> {
        let (own, bytes) = (self.topic.logs.get(&partition), bytes as f64);
        let stamped = match own {
            Some(log) => log.input,
            None => self.relative_input.map(|share| share * bytes),
        };
        let input = watched.or(stamped)?;
        let log: Option<&ProbedLog> = own.or(self.topic.logs.values().next());
        let cleanup = &self.topic.cleanup;
        // A record from the future keeps the age limit from acting.
        let max_age = (cleanup.max_age).filter(|_| log.is_none_or(|log| log.future.is_none()));
        let max_age = max_age.map(|ms| ms as f64 / 1000.0);
        let age = log.and_then(|log| log.age).map(|age| age.as_secs_f64());
        let segment = cleanup.segment_bytes.unwrap_or(0) as f64;
        let segment_age = cleanup.segment_age.map_or(0.0, |ms| ms as f64 / 1000.0);
        // Only whole segments go, so a log outgrows its limit by one.
        let slack = segment.min(input * segment_age);
        let by_age = max_age.map(|seconds| input * seconds + slack);
        let by_size = cleanup.max_bytes.map(|limit| limit as f64 + slack);
        let ceiling = [by_age, by_size].into_iter().flatten().reduce(f64::min);
        let room = ceiling.map_or(f64::INFINITY, |ceiling| (ceiling - bytes).max(0.0));
        // A log that is as old as its limit loses what it took in, on average, once it has rolled.
        let has_rolled = |age: f64| bytes >= segment || age >= segment_age;
        let expiring = match max_age.zip(age) {
            Some((limit, age)) if age >= limit && has_rolled(age) => bytes / age.max(1.0),
            _ => 0.0,
        };
        let rate = if room > 0.0 { input - expiring } else { 0.0 };
        Some(Growth {
            rate: rate.max(0.0),
            room,
        })
    }
}

/// `None` when the replicas stop growing first.
pub fn seconds_until_full(mut replicas: Vec<Growth>, free: u64) -> Option<u64> {
    replicas.retain(|it| it.rate > 0.0);
    let stop = |it: &Growth| it.room / it.rate;
    replicas.sort_by(|a, b| stop(a).total_cmp(&stop(b)));
    let (mut rate, mut left) = (replicas.iter().map(|it| it.rate).sum::<f64>(), free as f64);
    for replica in &replicas {
        let full = left / rate;
        if full <= stop(replica) {
            return (0.0..HORIZON_SECONDS)
                .contains(&full)
                .then_some(full as u64);
        }
        (rate, left) = (rate - replica.rate, left - replica.room);
    }
    None
}
