//! Times at which an exporter gave nothing. Taken as they come, they would look like a standstill.

use std::time::Duration;

use crate::model::evidence::{MISSED_SCRAPE, PartitionSample, Sample};
use crate::prometheus::{ByPartition, Points, Scraped};

/// In intervals. A longer hole may hide a whole incident.
const LONGEST_BRIDGE: f64 = 3.5;
/// A commit whose pace across a hole differs by more than this factor may have been reset, or have
/// stopped.
const MAX_CHANGE_OF_PACE: f64 = 3.0;
/// Bounds the work, whatever times a server sends.
const MAX_STEPS: u32 = 240;

/// The length of a long hole that has not ended, if the group has moved in it.
pub fn open_hole(scraped: &Scraped, sample: &Sample) -> Option<Duration> {
    let has_moved = |row: &PartitionSample| {
        let last = |series: &ByPartition| Some(series.get(&row.id)?.last()?.1);
        last(&scraped.commits).is_some_and(|it| Some(it) != row.committed.offset())
            || last(&scraped.lags).is_some_and(|it| Some(it) != row.lag())
    };
    let longest = scraped.interval.mul_f64(LONGEST_BRIDGE) + scraped.delay;
    let newest = scraped.ages().pop()?;
    (newest > longest && sample.partitions.iter().any(has_moved)).then_some(newest)
}

/// Drops all that came before the latest long hole in which the group moved. It gives the length of
/// that hole.
pub fn cut_at_long_hole(scraped: &mut Scraped) -> Option<Duration> {
    let longest = scraped.interval.mul_f64(LONGEST_BRIDGE);
    let positions = scraped.commits.values().chain(scraped.lags.values());
    let steps = positions.flat_map(|points| points.windows(2));
    let holes = steps.filter(|two| two[0].0 - two[1].0 > longest && two[0].1 != two[1].1);
    // One partition's series can be missing while the exporter still reads the others.
    let ages = scraped.ages();
    let is_empty =
        |two: &&[(Duration, i64)]| !ages.iter().any(|&it| two[1].0 < it && it < two[0].0);
    let (resumed, stopped) = holes
        .filter(is_empty)
        .map(|two| (two[1].0, two[0].0))
        .min()?;
    for series in [&mut scraped.commits, &mut scraped.lags] {
        (series.values_mut()).for_each(|points| points.retain(|it| it.0 <= resumed));
        series.retain(|_, points| !points.is_empty());
    }
    scraped.members.retain(|it| it.0 <= resumed);
    Some(stopped - resumed)
}

/// Fills in the missing readings of one partition's commit. The last point is the sample.
///
/// A commit that kept its pace across the hole is taken to have moved evenly. Any other is taken to
/// have come in one step, at the first age at which it was `possible`.
pub fn bridged(
    points: &Points,
    interval: Duration,
    possible: impl Fn(Duration, i64) -> bool,
) -> Points {
    let pace = |from: usize| {
        let two = points.get(from..from + 2)?;
        let time = two[0].0.saturating_sub(two[1].0).as_secs_f64();
        Some(two[1].1.saturating_sub(two[0].1) as f64 / time.max(1.0))
    };
    let mut all = Points::new();
    for (place, &(age, offset)) in points.iter().enumerate() {
        all.push((age, offset));
        let Some(&(next_age, next)) = points.get(place + 1) else {
            break;
        };
        let gap = age.saturating_sub(next_age);
        let intervals = gap.div_duration_f64(interval);
        if intervals <= MISSED_SCRAPE || next <= offset {
            continue;
        }
        let steps = (intervals.round() as u32).min(MAX_STEPS);
        let missed = (1..steps).map(|step| (age - gap / steps * step, i64::from(step)));
        let before = [1, 2].map(|back| place.checked_sub(back).and_then(pace).unwrap_or(0.0));
        let (slowest, fastest) = (before[0].min(before[1]), before[0].max(before[1]));
        let usual = slowest / MAX_CHANGE_OF_PACE..=fastest * MAX_CHANGE_OF_PACE;
        let is_steady = slowest > 0.0
            && pace(place).is_some_and(|pace| usual.contains(&pace))
            && pace(place + 1).is_none_or(|pace| pace > 0.0);
        if is_steady {
            let each = (next - offset) / i64::from(steps);
            all.extend(missed.map(|(age, step)| (age, offset + each * step)));
        } else {
            all.extend(
                missed
                    .map(|it| (it.0, next))
                    .find(|it| possible(it.0, next)),
            );
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::partition::TopicPartition;

    const INTERVAL: Duration = Duration::from_secs(15);

    fn points(all: &[(u64, i64)]) -> Points {
        all.iter()
            .map(|it| (Duration::from_secs(it.0), it.1))
            .collect()
    }

    #[test]
    fn a_jump_from_a_standstill_is_not_smoothed_away() {
        let moving = points(&[(75, 0), (60, 10), (45, 20), (15, 40), (0, 50)]);
        let even = bridged(&moving, INTERVAL, |_, _| false);
        assert_eq!(even[3], (INTERVAL * 2, 30));
        let jump = points(&[(75, 10), (60, 20), (45, 20), (15, 900), (0, 910)]);
        assert_eq!(bridged(&jump, INTERVAL, |_, _| false), jump);
        let early = bridged(&jump, INTERVAL, |_, _| true);
        assert_eq!(early[3], (INTERVAL * 2, 900));
    }

    #[test]
    fn a_reset_of_a_moving_commit_stays_one_step() {
        let reset = points(&[(90, 0), (75, 10), (60, 20), (15, 9000), (0, 9010)]);
        for is_possible in [false, true] {
            let bridged = bridged(&reset, INTERVAL, |_, _| is_possible);
            assert!(bridged.iter().all(|it| it.1 <= 20 || it.1 >= 9000));
        }
    }

    #[test]
    fn a_commit_that_stopped_early_in_a_hole_does_not_creep() {
        let stop = points(&[(75, 0), (60, 100), (45, 200), (0, 210)]);
        let bridged = bridged(&stop, INTERVAL, |_, _| true);
        assert_eq!(bridged[3..], points(&[(30, 210), (0, 210)]));
    }

    #[test]
    fn a_commit_that_stood_through_a_hole_keeps_its_past() {
        let kept = |all: &[(u64, i64)]| {
            let id = TopicPartition::new("orders", 0);
            let mut scraped = Scraped {
                interval: INTERVAL,
                commits: [(id.clone(), points(all))].into(),
                ..Scraped::default()
            };
            let hole = cut_at_long_hole(&mut scraped).map(|it| it.as_secs());
            (hole, scraped.commits[&id].len())
        };
        assert_eq!(kept(&[(315, 1), (300, 2), (15, 2), (0, 2)]), (None, 4));
        assert_eq!(kept(&[(315, 1), (300, 2), (15, 8), (0, 9)]), (Some(285), 2));
    }
}
