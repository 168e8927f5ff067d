//! What the history shows of the time before the present trouble, or of one that is over.

use super::onset::readings;
use super::{Facts, PartitionFacts};

/// An earlier pace is the mean of at least this long.
const SHORTEST_BASELINE: f64 = 20.0;
const LONGEST_BASELINE: f64 = 600.0;

/// A time when records waited too long, and that is over.
#[derive(Clone, Copy, Debug)]
pub struct Episode {
    pub began: f64,
    pub ended: f64,
    pub peak_lag: f64,
    pub longest_wait: f64,
}

impl Facts<'_> {
    /// The records a second that were committed on these partitions up to that time.
    pub fn pace_before(&self, parts: &[&PartitionFacts], until: f64) -> Option<f64> {
        let known = parts
            .iter()
            .map(|part| Some(part.trace.commits.first()?.at));
        let known = known
            .collect::<Option<Vec<_>>>()?
            .into_iter()
            .reduce(f64::max)?;
        let from = known.max(until - LONGEST_BASELINE);
        let gain = |part: &&PartitionFacts| {
            let position = |at| part.trace.position_at(at, self.grace());
            Some(position(until)? - position(from)?)
        };
        let gain = parts.iter().map(gain).sum::<Option<f64>>()?;
        (self.has_commit_history && until - from >= SHORTEST_BASELINE)
            .then(|| gain / (until - from))
    }

    /// The worst one in the history.
    pub fn episode(&self) -> Option<Episode> {
        let parts: Vec<_> = self.parts.iter().filter(|it| it.has_moved()).collect();
        let markers = f64::from(self.thresholds.marker_lag);
        let reading = |at: f64| {
            let (mut lag, mut wait) = (0.0, 0.0_f64);
            for trace in parts.iter().map(|part| &part.trace) {
                if let Some((end, committed)) = trace.end_at(at).zip(trace.committed_at(at)) {
                    lag += (end - committed).max(0.0);
                    wait = wait.max(trace.age_at(at, committed + markers + 1.0));
                }
            }
            (at, lag, wait)
        };
        let series: Vec<_> = readings(&parts).map(reading).collect();
        let usual = self
            .workers
            .values()
            .map(|it| it.usual_wait())
            .fold(0.0, f64::max);
        let calm = self.thresholds.healthy_delay.as_secs_f64() + self.rhythm().max(usual);
        let too_long = self
            .restart_allowance()
            .max(self.stall_limit())
            .max(usual * 2.0);
        let is_calm = |reading: &(f64, f64, f64)| reading.2 <= calm;
        let over = &series[..series.iter().rposition(is_calm)?];
        let (peak, worst) = over
            .iter()
            .enumerate()
            .max_by(|a, b| a.1.2.total_cmp(&b.1.2))?;
        let first = series[..peak]
            .iter()
            .rposition(is_calm)
            .map_or(0, |it| it + 1);
        let end = peak + series[peak..].iter().position(is_calm)?;
        let lags = series[first..end].iter().map(|reading| reading.1);
        let (seen, _, wait) = series[first];
        // After a rewind the oldest unread record is older than the trouble.
        let rewinds = parts.iter().flat_map(|part| &part.trace.rewinds);
        let rewinds = rewinds.map(|it| it.at).filter(|&at| at <= seen);
        (self.has_commit_history && worst.2 > too_long).then(|| Episode {
            began: rewinds.fold(seen - wait, f64::max),
            ended: series[end].0,
            peak_lag: lags.fold(0.0, f64::max),
            longest_wait: worst.2,
        })
    }
}
