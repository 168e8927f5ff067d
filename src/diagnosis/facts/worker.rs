//! One member's commits, taken together over its partitions.
//!
//! Some clients commit on a timer. Java's and most others commit only between polls, so under load
//! their gaps and steps grow together, and their partitions take turns, while they work all the
//! time. A silence is therefore measured against the work in hand, and not against a rhythm.

use super::PartitionFacts;

/// Commits this close together are one request.
const ONE_ROUND: f64 = 0.1;
/// Java's default `max.poll.records`.
pub const USUAL_POLL_RECORDS: f64 = 500.0;
const MAX_ROUNDS: usize = 40;
/// A member whose newest committed record had waited this long did not wait for input.
const BUSY_DELAY: f64 = 3.0;
/// A gap that is this much over the usual one is no timer's.
const IRREGULAR: f64 = 1.25;
/// A poll may take this much longer than the pace so far suggests.
const LEEWAY: f64 = 1.5;
/// A pace is measured over at most this many gaps, once they span the window.
const PACE_GAPS: usize = 4;

/// One commit request.
#[derive(Clone, Copy, Debug)]
pub struct Round {
    pub at: f64,
    /// Since the round before.
    pub gap: f64,
    pub step: f64,
    /// What the member's partitions still had to read.
    pub backlog: f64,
    /// How long the oldest record of the step had waited, within the gap.
    wait: f64,
    /// How long the newest record of the step had waited.
    delay: f64,
    /// A partition with a backlog took no part.
    passed_one_over: bool,
}

#[derive(Debug, Default)]
pub struct Worker {
    /// The latest, oldest first.
    pub rounds: Vec<Round>,
    /// Between its commits while it has little to do.
    pub shortest_gap: f64,
    /// When it joined, or else the first scrape. Earlier commits may be another member's.
    pub since: Option<f64>,
    /// Its commits are known from scrapes, which show no gap shorter than their own.
    is_blurred: bool,
}

impl Worker {
    pub fn of(parts: &[&PartitionFacts], since: Option<f64>, is_blurred: bool) -> Self {
        let whole = parts.iter().filter_map(|part| part.trace.whole_since);
        let whole = whole.fold(f64::NEG_INFINITY, f64::max);
        let mut times: Vec<f64> = (parts.iter().flat_map(|part| part.trace.moves()))
            .map(|commit| commit.at)
            .chain(since)
            .filter(|&at| at >= whole && Some(at) >= since)
            .collect();
        times.sort_by(|a, b| b.total_cmp(a));
        let blur = parts
            .iter()
            .filter_map(|part| part.trace.commits.last()?.blur);
        let together = blur.fold(0.0, f64::max);
        let together = if together > BUSY_DELAY {
            together
        } else {
            ONE_ROUND
        };
        times.dedup_by(|earlier, later| *later - *earlier < together);
        times.truncate(MAX_ROUNDS + 1);
        let rounds: Vec<_> = (times.windows(2).rev())
            .map(|pair| round(parts, pair[1], pair[0]))
            .collect();
        let mut gaps: Vec<_> = rounds.iter().map(|round| round.gap).collect();
        gaps.sort_by(f64::total_cmp);
        Self {
            shortest_gap: gaps.get(gaps.len() / 5).copied().unwrap_or(0.0),
            since,
            is_blurred,
            rounds,
        }
    }

    fn latest(&self, count: usize) -> &[Round] {
        &self.rounds[self.rounds.len().saturating_sub(count)..]
    }

    /// The longest that it has more than once taken to commit all that it had, as after a burst.
    pub fn usual_wait(&self) -> f64 {
        let drained = self.rounds.iter().filter(|it| it.backlog < it.step / 2.0);
        let mut waits: Vec<_> = drained.map(|round| round.wait).collect();
        waits.sort_by(|a, b| b.total_cmp(a));
        waits.get(1).copied().unwrap_or(0.0)
    }

    fn is_long(&self, round: &Round) -> bool {
        round.wait > self.shortest_gap * IRREGULAR + 1.0
    }

    /// The latest rounds in which it worked on a backlog without a pause, from `since` on, and no
    /// more of them than it takes to span `window`.
    pub fn busy_rounds(&self, since: f64, window: f64) -> &[Round] {
        let Some(last) = self.rounds.last() else {
            return &[];
        };
        let is_wanted = |&(count, round): &(usize, &Round)| {
            let is_busy = round.delay >= BUSY_DELAY && round.backlog > 0.0;
            let is_needed = count < PACE_GAPS || last.at - round.at < window;
            is_busy && is_needed && round.at - round.gap + ONE_ROUND >= since
        };
        let count = self.rounds.iter().rev().enumerate().take_while(is_wanted);
        self.latest(count.count())
    }

    /// Whether its polls, and no timer, decide when it commits and where.
    pub fn is_paced_by_polls(&self, busy: &[Round], stall_limit: f64) -> bool {
        let latest = &busy[busy.len().saturating_sub(3)..];
        let long = latest.iter().filter(|round| self.is_long(round)).count();
        // One long gap may be a stall that has just ended, until the next commit fails to come.
        let goes_on = long > 0 && latest.last().is_some_and(|last| -last.at > stall_limit);
        // The last poll of a fetch is a short one.
        let was_full = [busy, &busy[..busy.len().saturating_sub(1)]]
            .iter()
            .any(|it| self.full_poll(it).is_some());
        let takes_turns = latest.len() > 1 && latest.iter().any(|round| round.passed_one_over);
        let is_first = |round: &&Round| {
            self.since
                .is_some_and(|at| round.at - round.gap <= at + ONE_ROUND)
        };
        let began_slowly = latest
            .iter()
            .filter(is_first)
            .any(|first| first.gap > stall_limit);
        // A member that joined to a backlog has no short gap of its own to compare with.
        let stays_slow = latest.len() > 1 && latest.iter().all(|round| round.gap > stall_limit);
        let is_seen = long > 1 || goes_on || began_slowly || stays_slow || takes_turns || was_full;
        let is_late =
            long > 0 || (latest.last()).is_some_and(|it| -it.at > self.shortest_gap * 2.0);
        is_seen || is_late && self.may_grow_unseen(busy)
    }

    /// Scrapes hide how the gaps grow, and show only that it was losing ground.
    fn may_grow_unseen(&self, busy: &[Round]) -> bool {
        let [.., before, last] = busy else {
            return false;
        };
        self.is_blurred && last.backlog > before.backlog + last.step / 4.0
    }

    /// The size of its polls, if each is full and takes long.
    pub fn full_poll(&self, busy: &[Round]) -> Option<f64> {
        let (last, earlier) = busy.split_last()?;
        // A KIP-848 member under load commits only after some of its polls.
        let is_full = |round: &Round| round.step > 0.0 && round.step % 100.0 == 0.0;
        let is_repeated = earlier.last().is_some_and(|before| {
            let is_timer =
                (before.gap - last.gap).abs() < 0.05 && !last.passed_one_over && !self.is_blurred;
            !is_timer
                && (is_full(before) && is_full(last)
                    || before.step == last.step && last.step % 50.0 == 0.0)
        });
        let is_default = earlier.is_empty() && last.step % USUAL_POLL_RECORDS == 0.0;
        ((is_repeated || is_default) && last.gap > BUSY_DELAY).then_some(last.step)
    }

    /// Whether each commit waits for a poll that takes many seconds. A member that joined to a
    /// backlog has only the group's `rhythm` to compare with.
    pub fn has_slow_polls(&self, busy: &[Round], shortest: f64, rhythm: f64) -> bool {
        let latest = &busy[busy.len().saturating_sub(2)..];
        let longest = latest.iter().map(|round| round.gap).fold(0.0, f64::max);
        longest >= shortest
            && (longest >= self.shortest_gap.min(rhythm) * 2.0 || self.full_poll(busy).is_some())
    }

    /// How long after its last commit the next one is overdue. While its steps still grow, the poll
    /// in hand may hold the whole backlog.
    pub fn patience(&self, busy: &[Round], stall_commits: f64, is_surely_there: bool) -> f64 {
        let (Some(last), Some(pace)) = (busy.last(), pace(busy)) else {
            return 0.0;
        };
        let latest = &busy[busy.len().saturating_sub(3)..];
        let longest = latest.iter().map(|round| round.gap).fold(0.0, f64::max);
        let grows = latest.iter().any(|round| self.is_long(round))
            || is_surely_there && self.may_grow_unseen(busy);
        let grows = grows && self.full_poll(busy).is_none();
        let in_hand = if grows { last.backlog / pace } else { 0.0 };
        (longest * stall_commits).max(in_hand * LEEWAY + self.shortest_gap)
    }
}

/// Records a second.
fn pace(rounds: &[Round]) -> Option<f64> {
    let (steps, gaps) =
        (rounds.iter()).fold((0.0, 0.0), |sum, it| (sum.0 + it.step, sum.1 + it.gap));
    (steps > 0.0 && gaps > 0.0).then(|| steps / gaps)
}

fn round(parts: &[&PartitionFacts], before: f64, at: f64) -> Round {
    let mut round = Round {
        at,
        gap: at - before,
        step: 0.0,
        backlog: 0.0,
        wait: 0.0,
        delay: 0.0,
        passed_one_over: false,
    };
    for trace in parts.iter().map(|part| &part.trace) {
        let Some(commit) = trace.commit_by(at) else {
            continue;
        };
        let offset = commit.offset;
        let backlog = trace.end_at(at).map_or(0.0, |end| (end - offset).max(0.0));
        round.backlog += backlog;
        match trace
            .committed_at(before)
            .filter(|&earlier| earlier < offset)
        {
            Some(earlier) => {
                round.step += offset - earlier;
                round.wait = round
                    .wait
                    .max(trace.age_at(at, earlier + 1.0).min(round.gap));
                round.delay = round.delay.max(trace.age_at(commit.at, offset));
            }
            None => round.passed_one_over |= trace.end_before(before) > Some(offset + 1.0),
        }
    }
    round
}
