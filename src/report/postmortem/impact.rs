//! What an incident cost one group: delay, and the offsets that were skipped, replayed and lost.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use super::Recorded;
use crate::journal::{Outcome, PlanState, RunState};
use crate::model::action::{Action, CopyAction};
use crate::model::evidence::{Evidence, Unread};
use crate::model::partition::TopicPartition;
use crate::model::plan::Move;
use crate::model::time::{Timestamp, between};

#[derive(Default)]
pub struct Impact {
    pub longest_delay: Option<Delay>,
    pub highest_lag: Option<(i64, Option<Timestamp>)>,
    pub ranges: Vec<Offsets>,
    /// Writes whose effect on the group cannot be stated, with the run and the reason.
    pub unclear: Vec<(TopicPartition, String, String)>,
}

/// A record had waited at least this long at `at`.
pub struct Delay {
    pub length: Duration,
    pub id: TopicPartition,
    pub at: Timestamp,
}

pub struct Offsets {
    pub fate: Fate,
    pub id: TopicPartition,
    pub range: Range<i64>,
    /// Some of the offsets may hold no record.
    pub up_to: bool,
    pub run: String,
    pub undone_by: Option<String>,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Fate {
    Skipped,
    /// By another tool, or by a consumer.
    SkippedElsewhere,
    /// Skipped, with a copy.
    SetAside {
        dlq: String,
        is_culprit: bool,
    },
    SentBack {
        to: TopicPartition,
    },
    Replayed,
    /// Deleted before the group committed them.
    Lost,
}

impl Fate {
    fn is_a_skip(&self) -> bool {
        matches!(
            self,
            Self::Skipped | Self::SkippedElsewhere | Self::SetAside { .. }
        )
    }
}

impl Offsets {
    pub fn count(&self) -> i64 {
        self.range.end.saturating_sub(self.range.start)
    }
}

impl Impact {
    /// The runs are of one cluster, oldest first.
    pub fn of(group: &str, recorded: &[&Recorded]) -> Self {
        let runs = &Vec::from_iter(recorded.iter().map(|run| &run.state));
        // An undo looks at offsets that the run before it made, so that lag is no part of the
        // incident.
        let evidence = || {
            runs.iter()
                .filter(|run| run.start.undoes.is_none())
                .filter_map(|run| run.evidence.get(group))
        };
        let lags = evidence()
            .flat_map(Evidence::series)
            .filter_map(|moment| Some((moment.lag?, moment.at)));
        let mut impact = Self {
            longest_delay: evidence().flat_map(delays).max_by_key(|delay| delay.length),
            highest_lag: lags.max_by_key(|(lag, _)| *lag),
            ranges: lost(group, runs),
            unclear: Vec::new(),
        };
        for run in runs {
            for (plan, change, outcome) in moves(group, run) {
                match copy_of(plan, &change.id).filter(|_| *outcome == Outcome::Applied) {
                    Some(copy) => impact.add_copies(run, copy),
                    None => impact.add_move(run, change, outcome),
                }
            }
            impact.add_redrives(run, group);
        }
        for run in recorded {
            impact.add_other_skips(run, group);
        }
        impact
    }

    /// Each with its dead-letter topic.
    pub fn set_aside(&self) -> impl Iterator<Item = (&Offsets, &str)> {
        self.ranges.iter().filter_map(|it| match &it.fate {
            Fate::SetAside { dlq, .. } => Some((it, dlq.as_str())),
            _ => None,
        })
    }

    pub fn culprits(&self) -> impl Iterator<Item = &Offsets> {
        let is_culprit = |it: &&Offsets| {
            matches!(
                it.fate,
                Fate::SetAside {
                    is_culprit: true,
                    ..
                }
            )
        };
        self.ranges.iter().filter(is_culprit)
    }

    /// How many of these offsets were neither sent back nor read again after a later rewind.
    pub fn still_waiting(&self, offsets: &Offsets) -> i64 {
        let later = self
            .ranges
            .iter()
            .skip_while(|it| !std::ptr::eq(*it, offsets));
        let returned: Vec<_> = later
            .filter(|it| it.id == offsets.id && it.undone_by.is_none())
            .filter(|it| matches!(it.fate, Fate::SentBack { .. } | Fate::Replayed))
            .collect();
        let waits = |offset: &i64| !returned.iter().any(|it| it.range.contains(offset));
        offsets.range.clone().filter(waits).count() as i64
    }

    /// Joins offsets that follow one another.
    fn add_offset(&mut self, run: &RunState, fate: Fate, id: &TopicPartition, offset: i64) {
        let goes_on = |last: &&mut Offsets| {
            (&last.fate, &last.id, &last.run, last.range.end) == (&fate, id, &run.start.run, offset)
        };
        match self.ranges.last_mut().filter(goes_on) {
            Some(last) => last.range.end = offset.saturating_add(1),
            None => self.ranges.push(Offsets {
                fate,
                id: id.clone(),
                range: offset..offset.saturating_add(1),
                up_to: false,
                run: run.start.run.clone(),
                undone_by: run.undone_by.clone(),
            }),
        }
    }

    /// No consumer would have processed an aborted record, unless it is the culprit.
    fn add_copies(&mut self, run: &RunState, copy: &CopyAction) {
        for record in copy.records.iter().filter(|it| it.culprit || !it.aborted) {
            let fate = Fate::SetAside {
                dlq: copy.destination.topic.clone(),
                is_culprit: record.culprit,
            };
            self.add_offset(run, fate, &copy.source, record.offset);
        }
    }

    fn add_redrives(&mut self, run: &RunState, group: &str) {
        for state in &run.plans {
            let redrives = state.plan.redrives();
            for (index, redrive) in redrives.filter(|(_, it)| it.groups.contains(group)) {
                let applied = state.items_where(index, |it| it == Some(&Outcome::Applied));
                for item in applied {
                    let fate = Fate::SentBack {
                        to: redrive.target.clone(),
                    };
                    self.add_offset(run, fate, &redrive.origin, redrive.records[item].offset);
                }
                if !state.unsettled(index).is_empty() {
                    let reason = "some dead letters may have been sent back".into();
                    self.unclear
                        .push((redrive.origin.clone(), run.start.run.clone(), reason));
                }
            }
        }
    }

    /// The jumps that the run's diagnoses saw, and that no range explains yet.
    fn add_other_skips(&mut self, recorded: &Recorded, group: &str) {
        let run = &recorded.state;
        for skip in recorded.diagnoses(group).flat_map(|(_, it)| &it.skipped) {
            let id = TopicPartition::new(&skip.topic, skip.partition);
            let is_known =
                |it: &Offsets| it.id == id && it.range.end == skip.until && it.fate.is_a_skip();
            if !self.ranges.iter().any(is_known) {
                self.ranges.push(Offsets {
                    fate: Fate::SkippedElsewhere,
                    id,
                    range: skip.from..skip.until,
                    up_to: true,
                    run: run.start.run.clone(),
                    undone_by: None,
                });
            }
        }
    }

    fn add_move(&mut self, run: &RunState, change: &Move, outcome: &Outcome) {
        let reason = match outcome {
            Outcome::Unchanged(_) => return,
            Outcome::Diverged(reason) | Outcome::Unknown(reason) => reason,
            Outcome::UnderWay(headway) => &headway.summary,
            Outcome::Applied if change.skipped().is_none() => {
                "a commit was made or removed, not moved"
            }
            // Taking back a rewind leaves nothing unread, and the rewind's own row says that it was
            // undone.
            Outcome::Applied if run.start.undoes.is_some() && change.skipped() > Some(0) => return,
            Outcome::Applied => {
                return self.ranges.extend(change.range().map(|range| Offsets {
                    fate: if change.skipped() > Some(0) {
                        Fate::Skipped
                    } else {
                        Fate::Replayed
                    },
                    id: change.id.clone(),
                    range,
                    up_to: change.up_to,
                    run: run.start.run.clone(),
                    undone_by: run.undone_by.clone(),
                }));
            }
        };
        self.unclear
            .push((change.id.clone(), run.start.run.clone(), reason.to_owned()));
    }
}

fn copy_of<'a>(state: &'a PlanState, id: &TopicPartition) -> Option<&'a CopyAction> {
    state.plan.actions.iter().find_map(|action| match action {
        Action::Produce(copy) if copy.source == *id => Some(copy),
        _ => None,
    })
}

/// The group's moves that were sent.
fn moves<'a>(group: &str, run: &'a RunState) -> Vec<(&'a PlanState, &'a Move, &'a Outcome)> {
    let mut sent = Vec::new();
    for state in &run.plans {
        for (index, action) in state.plan.actions.iter().enumerate() {
            if let Action::Offsets(offsets) = action
                && offsets.group == group
            {
                let items = offsets.moves.iter().enumerate();
                sent.extend(items.filter_map(|(item, change)| {
                    Some((state, change, state.outcome(index, item)?))
                }));
            }
        }
    }
    sent
}

/// Every sample of a lasting loss shows it again, so ranges that overlap are joined.
fn lost(group: &str, runs: &[&RunState]) -> Vec<Offsets> {
    let mut by_partition: BTreeMap<&TopicPartition, Vec<(Range<i64>, &str)>> = BTreeMap::new();
    for run in runs {
        let samples = run
            .evidence
            .get(group)
            .into_iter()
            .flat_map(|evidence| &evidence.samples);
        for row in samples.flat_map(|sample| &sample.partitions) {
            let range = row
                .committed
                .offset()
                .zip(row.log_start)
                .map(|(committed, start)| committed..start);
            let seen = range
                .filter(|range| !range.is_empty())
                .map(|range| (range, run.start.run.as_str()));
            by_partition.entry(&row.id).or_default().extend(seen);
        }
    }
    let mut joined: Vec<Offsets> = Vec::new();
    for (id, mut ranges) in by_partition {
        ranges.sort_by_key(|(range, _)| range.start);
        for (range, run) in ranges {
            match joined
                .last_mut()
                .filter(|last| last.id == *id && range.start <= last.range.end)
            {
                Some(last) => last.range.end = last.range.end.max(range.end),
                None => {
                    let (id, run) = (id.clone(), run.to_owned());
                    joined.push(Offsets {
                        fate: Fate::Lost,
                        id,
                        range,
                        up_to: true,
                        run,
                        undone_by: None,
                    });
                }
            }
        }
    }
    joined
}

/// From the oldest unread record's own time, and from how long the commit stayed below an earlier
/// log end.
fn delays(evidence: &Evidence) -> Vec<Delay> {
    let mut delays = Vec::new();
    let mut add = |id: &TopicPartition, since: Timestamp, at: Timestamp| {
        delays.extend((since < at).then(|| Delay {
            length: between(since, at),
            id: id.clone(),
            at,
        }));
    };
    if let Some(inspection) = &evidence.inspection {
        for head in &inspection.heads {
            if let Unread::Record(Some(written)) = head.unread {
                add(&head.id, written, inspection.at);
            }
        }
    }
    // A transaction marker stays ahead of a commit for ever, and nobody waits for it.
    let is_empty = |id| {
        evidence
            .inspection
            .as_ref()
            .and_then(|seen| seen.head(id))
            .is_some_and(|head| head.unread == Unread::Nothing)
    };
    let is_pasted = evidence.samples.iter().any(|sample| sample.pasted);
    let timeline = evidence.timeline();
    for track in timeline
        .tracks
        .iter()
        .filter(|track| !is_pasted && !is_empty(&track.id))
    {
        for (committed, at) in track.committed.iter().zip(&timeline.times) {
            let first_beyond = committed
                .and_then(|committed| track.ends.iter().position(|&end| end > Some(committed)));
            if let Some((since, at)) = first_beyond
                .and_then(|index| timeline.times[index])
                .zip(*at)
            {
                add(&track.id, since, at);
            }
        }
    }
    delays
}
