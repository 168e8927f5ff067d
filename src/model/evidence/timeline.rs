//! History and samples on one axis, for charts.

use chrono::TimeDelta;

use super::Evidence;
use crate::model::partition::TopicPartition;
use crate::model::time::Timestamp;

/// Rates are averaged over this many commit intervals, or the rate out would swing between zero and
/// a spike.
const SMOOTHED_COMMITS: i64 = 4;
const USUAL_COMMIT_INTERVAL_MS: i64 = 5000;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Timeline {
    /// Oldest first, and unevenly spaced. A paste has no time.
    pub times: Vec<Option<Timestamp>>,
    /// The partitions of the latest sample.
    pub tracks: Vec<Track>,
}

/// One partition's offsets at each of the timeline's times.
#[derive(Clone, Debug, PartialEq)]
pub struct Track {
    pub id: TopicPartition,
    pub committed: Vec<Option<i64>>,
    pub ends: Vec<Option<i64>>,
}

/// The whole group at one time. Rates are records a second.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moment {
    pub at: Option<Timestamp>,
    pub lag: Option<i64>,
    pub rate_in: Option<f64>,
    pub rate_out: Option<f64>,
}

impl Track {
    pub fn lag(&self, index: usize) -> Option<i64> {
        Some(
            (*self.ends.get(index)?)?
                .saturating_sub((*self.committed.get(index)?)?)
                .max(0),
        )
    }
}

impl Evidence {
    pub fn timeline(&self) -> Timeline {
        let samples = self.samples_since_history();
        let past_times = self
            .history
            .as_ref()
            .map_or(&[][..], |history| &history.times);
        let times = past_times
            .iter()
            .copied()
            .map(Some)
            .chain(samples.iter().map(|sample| sample.at))
            .collect();
        let track = |id: &TopicPartition| {
            let rows = || samples.iter().map(|sample| sample.partition(id));
            let first_commit = rows()
                .next()
                .flatten()
                .and_then(|row| row.committed.offset());
            let past = self
                .history
                .as_ref()
                .and_then(|history| Some((history, history.partition(id)?)));
            let past_commits = past_times.iter().map(|&time| {
                past.and_then(|(history, past)| history.committed_at(past, time, first_commit))
            });
            let past_ends = (0..past_times.len()).map(|index| *past?.1.ends.get(index)?);
            Track {
                id: id.clone(),
                committed: past_commits
                    .chain(rows().map(|row| row?.committed.offset()))
                    .collect(),
                ends: past_ends.chain(rows().map(|row| row?.log_end)).collect(),
            }
        };
        let tracks = self
            .latest()
            .iter()
            .flat_map(|sample| &sample.partitions)
            .map(|row| track(&row.id))
            .collect();
        Timeline { times, tracks }
    }

    /// Total lag, rate in and rate out, oldest first.
    pub fn series(&self) -> Vec<Moment> {
        let Timeline { times, tracks } = self.timeline();
        let interval = self
            .history
            .as_ref()
            .and_then(|history| history.commit_interval_ms);
        let smoothing = interval
            .unwrap_or(USUAL_COMMIT_INTERVAL_MS)
            .clamp(1000, 600_000)
            * SMOOTHED_COMMITS;
        let moment = |index: usize| {
            let at = times[index];
            let far_enough =
                at.and_then(|at| at.checked_sub_signed(TimeDelta::milliseconds(smoothing)));
            let earlier = times[..index]
                .iter()
                .rposition(|&time| time <= far_enough)
                .unwrap_or(0);
            let rate = |offsets: fn(&Track) -> &[Option<i64>]| {
                let seconds = (at? - times[earlier]?).as_seconds_f64();
                let gains = tracks
                    .iter()
                    .map(offsets)
                    .filter_map(|all| all[index]?.checked_sub(all[earlier]?));
                let gained = gains.map(|gain| gain.max(0)).reduce(i64::saturating_add)?;
                (seconds > 0.0).then(|| gained as f64 / seconds)
            };
            Moment {
                at,
                lag: tracks
                    .iter()
                    .filter_map(|track| track.lag(index))
                    .reduce(i64::saturating_add),
                rate_in: rate(|track| &track.ends),
                rate_out: rate(|track| &track.committed),
            }
        };
        (0..times.len()).map(moment).collect()
    }
}
