//! What happened to one group on one cluster, across the runs. Its times are the journals'.

use std::collections::{BTreeMap, BTreeSet};

use chrono::TimeDelta;

use super::Recorded;
use super::impact::Impact;
use super::story::Line;
use crate::journal::{Change, Event, Outcome, RunState};
use crate::model::cluster::Source;
use crate::model::evidence::{ClockCheck, Evidence, Moment};
use crate::model::finding::Diagnosis;
use crate::model::incident::{Alert, Incident};
use crate::model::time::Timestamp;
use crate::report::pictures::Chart;

/// A chart draws no line across a time with no reading that is longer than this.
const LONGEST_GUESS: TimeDelta = TimeDelta::minutes(2);

pub struct Course<'a> {
    pub group: &'a str,
    pub runs: Vec<&'a Recorded<'a>>,
    /// How far the journals' clock is ahead of the cluster's, by which evidence is dated.
    pub ahead: TimeDelta,
    /// Oldest first.
    pub diagnoses: Vec<(Timestamp, &'a Diagnosis)>,
    pub impact: Impact,
}

/// From a diagnosis of trouble to the next that the group keeps up.
#[derive(Default)]
pub struct Outage {
    /// With whether it may have begun earlier.
    pub began: Option<(Timestamp, bool)>,
    pub seen: Timestamp,
    pub recovered: Option<Timestamp>,
    /// The group kept up all along, by skipping records. Only reading them ends that.
    is_skip: bool,
}

/// A fleet's healthy groups are no part of the incident, and are left out unless there is no other.
pub fn of<'a>(runs: &'a [Recorded<'a>]) -> Vec<Course<'a>> {
    let mut by_group: BTreeMap<(Option<&str>, &str), Vec<&Recorded>> = BTreeMap::new();
    for run in runs {
        for group in groups(&run.state) {
            let key = (cluster(&run.state), group.as_str());
            by_group.entry(key).or_default().push(run);
        }
    }
    let courses = (by_group.into_iter()).map(|((_, group), runs)| Course::new(group, runs));
    let (affected, others): (Vec<_>, Vec<_>) = courses.partition(Course::is_affected);
    if affected.is_empty() {
        others
    } else {
        affected
    }
}

fn groups(run: &RunState) -> BTreeSet<&String> {
    let plans = || run.plans.iter().map(|state| &state.plan);
    let moved = plans().flat_map(|plan| plan.offsets()).map(|it| &it.group);
    let redriven = (plans().flat_map(|plan| plan.redrives())).flat_map(|(_, it)| &it.groups);
    run.evidence.keys().chain(moved).chain(redriven).collect()
}

fn cluster(run: &RunState) -> Option<&str> {
    match run.start.source {
        // Its cluster id changes with every edit of the scenario, and its name does not.
        Source::Rehearsal => run.start.address.as_deref(),
        _ => run.cluster.as_ref().map(|cluster| cluster.id.as_str()),
    }
}

impl<'a> Course<'a> {
    fn new(group: &'a str, runs: Vec<&'a Recorded<'a>>) -> Self {
        let mut diagnoses: Vec<_> = runs.iter().flat_map(|run| run.diagnoses(group)).collect();
        diagnoses.sort_by_key(|(at, _)| *at);
        let clock = (runs.iter()).find_map(|run| run.state.evidence.get(group)?.clock);
        let ahead = TimeDelta::try_milliseconds(clock.map_or(0, ClockCheck::ahead_ms));
        Self {
            group,
            ahead: ahead.unwrap_or_default(),
            impact: Impact::of(group, &runs),
            diagnoses,
            runs,
        }
    }

    fn is_affected(&self) -> bool {
        self.diagnoses.iter().any(|(_, it)| !it.keeps_up())
            || !self.impact.ranges.is_empty()
            || !self.impact.unclear.is_empty()
    }

    pub fn troubles(&self) -> impl DoubleEndedIterator<Item = &(Timestamp, &'a Diagnosis)> {
        let all = self.diagnoses.iter();
        all.filter(|(_, diagnosis)| diagnosis.verdict.is_trouble())
    }

    /// The diagnosis that people acted on: the last before the first change, or else the first.
    pub fn cause(&self) -> Option<&'a Diagnosis> {
        let first_change = self.changes().min();
        let before = self.troubles().rfind(|(at, _)| Some(*at) <= first_change);
        before.or(self.troubles().next()).map(|(_, it)| *it)
    }

    /// A relapse begins a new one.
    pub fn outages(&self) -> Vec<Outage> {
        let mut outages: Vec<Outage> = Vec::new();
        for &(at, diagnosis) in &self.diagnoses {
            let began = (diagnosis
                .began
                .and_then(|it| it.checked_add_signed(self.ahead)))
            .map(|began| (began, diagnosis.began_is_bound));
            let (is_trouble, keeps_up) = (diagnosis.verdict.is_trouble(), diagnosis.keeps_up());
            let earlier_end = outages.iter().rev().find_map(|it| it.recovered);
            // A history that reaches back into the outage before says nothing of this one's start.
            let began = began.filter(|&(began, _)| is_trouble && Some(began) > earlier_end);
            match outages.last_mut().filter(|it| it.recovered.is_none()) {
                Some(open) if keeps_up && !(open.is_skip && is_trouble) => {
                    open.recovered = Some(at)
                }
                Some(open) => open.began = open.began.into_iter().chain(began).min(),
                // A skip stays in the history, and is found again by each triage.
                None if is_trouble && (!keeps_up || earlier_end.is_none()) => {
                    outages.push(Outage {
                        began,
                        seen: at,
                        recovered: None,
                        is_skip: keeps_up,
                    })
                }
                None => {}
            }
        }
        outages
    }

    /// Stands for the outage where no diagnosis found trouble, as after a bad deploy.
    pub fn unseen_outage(&self) -> Outage {
        let changed = self.changes().max();
        let mut later =
            (self.diagnoses.iter()).filter(|(at, _)| changed.is_some_and(|it| it <= *at));
        Outage {
            recovered: later.find(|(_, it)| it.keeps_up()).map(|(at, _)| *at),
            ..Outage::default()
        }
    }

    /// Of the first outage, with whether it may have begun earlier.
    pub fn began(&self) -> Option<(Timestamp, bool)> {
        self.outages().first()?.began
    }

    /// Of the last outage.
    pub fn recovered(&self) -> Option<Timestamp> {
        self.outages().last()?.recovered
    }

    /// By the first alert, or else by the first triage that found trouble.
    pub fn detected<'i>(
        &self,
        incident: Option<&'i Incident>,
    ) -> Option<(Timestamp, Option<&'i Alert>)> {
        let alerts = incident.into_iter().flat_map(|it| &it.alerts);
        let alerts = alerts.map(|it| (it.began.unwrap_or(it.received), Some(it)));
        let triage = self.troubles().next().map(|(at, _)| (*at, None));
        alerts.chain(triage).min_by_key(|(at, _)| *at)
    }

    /// The last change from its discovery to its recovery.
    pub fn fixed(&self, outage: &Outage) -> Option<Timestamp> {
        let is_within =
            |at: &Timestamp| outage.seen <= *at && outage.recovered.is_none_or(|end| *at <= end);
        self.changes().filter(is_within).max()
    }

    /// When each write was read back. A redrive tidies up after the fix, and is none.
    pub fn changes(&self) -> impl Iterator<Item = Timestamp> {
        self.runs.iter().flat_map(|run| {
            let is_fix = move |id: &str| {
                (run.state.plan(id)).is_some_and(|it| it.plan.redrives().next().is_none())
            };
            let events = run.state.timeline.iter();
            events.filter_map(move |(at, event)| match event {
                Event::WriteRead { plan, outcome, .. }
                | Event::RestartRead { plan, outcome, .. } => {
                    let has_changed = run.state.change() != Change::None;
                    (*outcome == Outcome::Applied && has_changed && is_fix(plan)).then_some(*at)
                }
                _ => None,
            })
        })
    }

    pub fn chart(&self, story: &[Line]) -> Option<Chart> {
        let evidence = (self.runs.iter()).filter_map(|run| run.state.evidence.get(self.group));
        let evidence: Vec<_> = evidence.collect();
        let mut moments: Vec<_> = evidence.iter().flat_map(|it| it.series()).collect();
        moments.retain(|it| it.at.is_some() && it.lag.is_some());
        moments.sort_by_key(|it| it.at);
        let mut moments = with_gaps(moments, &evidence);
        for moment in &mut moments {
            moment.at = moment.at.and_then(|at| at.checked_add_signed(self.ahead));
        }
        let marks = story.iter().filter_map(|line| Some((line.at, line.mark?)));
        Chart::across(moments, self.began(), marks.collect())
    }
}

/// Puts an unknown lag where nothing was sampled, and no history looks back.
fn with_gaps(known: Vec<Moment>, evidence: &[&Evidence]) -> Vec<Moment> {
    let histories = evidence.iter().filter_map(|it| it.history.as_ref());
    let spans: Vec<_> = histories
        .filter_map(|it| Some((it.commits_from?, it.until)))
        .collect();
    let mut moments: Vec<Moment> = Vec::new();
    for moment in known {
        if let Some((from, until)) = moments.last().and_then(|it| it.at).zip(moment.at)
            && until - from > LONGEST_GUESS
            && !spans.iter().any(|span| span.0 <= from && until <= span.1)
        {
            moments.push(Moment {
                at: Some(from + (until - from) / 2),
                lag: None,
                rate_in: None,
                rate_out: None,
            });
        }
        moments.push(moment);
    }
    moments
}
