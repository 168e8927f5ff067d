//! Looks for jobs that commit for a group without joining it, and so would overwrite a reset.
//!
//! One commit proves nothing: it may be a person's. A job shows as a rhythm, and has stopped once
//! it misses its beat.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use super::checks::WITHOUT_JOINING;
use crate::context::{Context, Halt};
use crate::evidence::sampling::{self, Activity, LoggedCommit, Rhythm};
use crate::journal::{Change, Event, RunState};
use crate::model::action::Action;
use crate::model::evidence::Sample;
use crate::model::partition::TopicPartition;
use crate::model::plan::Plan;
use crate::model::reading::Reading;
use crate::model::time::{Timestamp, after, before, between, roughly, utc};
use crate::model::words::code;
use crate::store::StoredRun;

const LOOK_BACK: Duration = Duration::from_secs(15 * 60);
/// A history that reaches back less far than this shows no rhythm.
const SHORTEST_HISTORY: Duration = Duration::from_secs(15);
const LONGEST_WATCH: Duration = Duration::from_secs(30);
const LOOK_EVERY: Duration = Duration::from_secs(1);
/// Between two samples where there is no history. Consumers commit every 5 s by default.
const BLIND_WATCH: Duration = Duration::from_secs(6);
/// A consumer that was active this recently is likely to be back.
const RECENTLY: Duration = Duration::from_secs(60);
const RUNS_SEARCHED: usize = 20;
const CLOCK_SKEW: Duration = Duration::from_secs(2);

pub struct Watched {
    /// Time has passed, so the commits must be compared with the backup again.
    pub has_waited: bool,
    pub cautions: Vec<String>,
}

/// By group, partition and offset, when lagbook may have made that commit.
type OwnCommits = BTreeMap<(String, TopicPartition, i64), Vec<RangeInclusive<Timestamp>>>;

/// Refuses while a job commits, and waits until one that seems to have stopped has missed its beat.
pub fn watch(cx: &mut Context, plan: &Plan) -> Result<Watched, Halt> {
    let changed = plan
        .offsets()
        .filter(|action| !action.purpose.allows_members())
        .filter(|action| action.moves.iter().any(|row| row.changes()));
    let groups: Vec<&str> = changed.map(|action| action.group.as_str()).collect();
    let mut watched = Watched {
        has_waited: false,
        cautions: Vec::new(),
    };
    if groups.is_empty() {
        return Ok(watched);
    }
    let began = cx.now();
    let (mut until, mut suspects, mut own) = (began, BTreeMap::new(), None);
    let activities = activity(cx, &groups, before(began, LOOK_BACK))?;
    for (group, activity) in groups.into_iter().zip(activities) {
        let Some(activity) = activity
            .ok()
            .filter(|it| between(it.known_since, began) >= SHORTEST_HISTORY)
        else {
            refuse_if_seen_moving(cx, group)?;
            let taken = cx
                .state()
                .backup_of(group)
                .map_or(began, |stored| stored.backup.taken);
            until = until.max(after(taken, BLIND_WATCH).min(after(began, BLIND_WATCH)));
            continue;
        };
        watched
            .cautions
            .extend(crash_loop(group, &activity, plan.made));
        if Rhythm::of(&activity.commits).is_none() {
            continue;
        }
        // Whatever committed before lagbook last did had stopped by then.
        let own = own.get_or_insert_with(|| own_commits(cx));
        let last_own = activity
            .commits
            .iter()
            .rposition(|commit| is_own(own, group, commit));
        let since_own = &activity.commits[last_own.map_or(0, |last| last + 1)..];
        let Some(Rhythm { rounds, last, gap }) = Rhythm::of(since_own) else {
            continue;
        };
        let missed = after(last, gap + gap / 2 + LOOK_EVERY);
        if between(began, missed) <= LONGEST_WATCH {
            until = until.max(missed);
            suspects.extend(
                activity
                    .commits
                    .last()
                    .filter(|_| missed > began)
                    .map(|newest| (group, newest.at)),
            );
        } else if rounds > 2 {
            return Err(Halt::Refused(format!(
                "something commits for {} about every {} without joining it, and last did {} ago. \
                 {WITHOUT_JOINING}; stop that job first. If it has stopped, try again after {}, \
                 when its next commit is overdue",
                code(group),
                roughly(gap),
                roughly(between(last, began)),
                utc(missed)
            )));
        }
    }
    while cx.now() < until {
        cx.progress(&format!(
            "Making sure that no job commits without members: {}",
            roughly(between(cx.now(), until))
        ));
        cx.sleep(between(cx.now(), until).min(LOOK_EVERY))?;
        watched.has_waited = true;
        refuse_newer_commits(cx, &suspects)?;
    }
    Ok(watched)
}

/// In this machine's time, like the plans and journals that it is compared with.
pub fn activity(
    cx: &mut Context,
    groups: &[&str],
    since: Timestamp,
) -> Result<Vec<Reading<Activity>>, Halt> {
    let clock = cx.cluster_clock()?;
    let mut activities =
        sampling::activity(cx.reader()?, groups, clock.to_cluster(since), cx.within()?);
    for activity in activities.iter_mut().flatten() {
        let commits = activity.commits.iter_mut().map(|commit| &mut commit.at);
        for time in commits
            .chain(&mut activity.joins)
            .chain([&mut activity.known_since])
        {
            *time = clock.to_local(*time);
        }
    }
    Ok(activities)
}

/// Those of this run, and of the latest runs in its store that changed something.
fn own_commits(cx: &Context) -> OwnCommits {
    let (store, index) = (&cx.world.store, cx.world.store.index_of_writers());
    let may_have_changed =
        |run: &StoredRun| index.may_pass(run, |summary| summary.change != Change::None);
    let latest = store
        .writers_newest_first(may_have_changed)
        .into_iter()
        .flatten()
        .take(RUNS_SEARCHED);
    let mut own = OwnCommits::new();
    let mut add = |run: &RunState| {
        for (at, event) in &run.timeline {
            let Event::WriteBegun {
                plan,
                action,
                items,
            } = event
            else {
                continue;
            };
            let written = run
                .plan(plan)
                .and_then(|state| state.plan.actions.get(*action));
            let Some(Action::Offsets(written)) = written else {
                continue;
            };
            let period = before(*at, CLOCK_SKEW)
                ..=after(*at, CLOCK_SKEW + cx.world.request_timeout)
                    .min(after(run.updated, CLOCK_SKEW));
            for row in items.iter().filter_map(|&item| written.moves.get(item)) {
                let Some(offset) = row.new_offset() else {
                    continue;
                };
                own.entry((written.group.clone(), row.id.clone(), offset))
                    .or_default()
                    .push(period.clone());
            }
        }
    };
    add(cx.state());
    latest
        .filter_map(|run| index.read(&run).ok())
        .for_each(|run| add(&run));
    own
}

fn is_own(own: &OwnCommits, group: &str, commit: &LoggedCommit) -> bool {
    let periods = own.get(&(group.to_owned(), commit.id.clone(), commit.offset));
    periods
        .into_iter()
        .flatten()
        .any(|period| period.contains(&commit.at))
}

/// A commit that repeats its offset overwrites a reset too, and only the log shows it.
fn refuse_newer_commits(cx: &mut Context, newest: &BTreeMap<&str, Timestamp>) -> Result<(), Halt> {
    let Some(&since) = newest.values().min() else {
        return Ok(());
    };
    let groups: Vec<&str> = newest.keys().copied().collect();
    for (group, activity) in groups.iter().zip(activity(cx, &groups, since)?) {
        if let Some(commit) = activity?
            .commits
            .last()
            .filter(|commit| commit.at > newest[group])
        {
            return Err(moving(group, &commit.id));
        }
    }
    Ok(())
}

/// Goes by the run's samples since its last write.
fn refuse_if_seen_moving(cx: &Context, group: &str) -> Result<(), Halt> {
    let samples = cx
        .evidence(group)
        .map_or(&[][..], |evidence| &evidence.samples);
    let since_write = samples
        .get(
            cx.state()
                .samples_before_write
                .get(group)
                .copied()
                .unwrap_or(0)..,
        )
        .unwrap_or_default();
    let Some(latest) = since_write.last().and_then(|sample| sample.at) else {
        return Ok(());
    };
    let is_recent = |sample: &Sample| sample.at.is_some_and(|at| between(at, latest) <= RECENTLY);
    let mut pairs = since_write
        .windows(2)
        .filter(|pair| pair.iter().all(Sample::has_no_members) && is_recent(&pair[1]));
    let moved = pairs.find_map(|pair| {
        pair[1].partitions.iter().find(|now| {
            let then = pair[0]
                .partition(&now.id)
                .and_then(|then| then.committed.offset());
            then.zip(now.committed.offset())
                .is_some_and(|(then, now)| then != now)
        })
    });
    moved.map_or(Ok(()), |row| Err(moving(group, &row.id)))
}

fn moving(group: &str, id: &TopicPartition) -> Halt {
    let (group, id) = (code(group), code(id));
    Halt::Refused(format!(
        "commits of {group} are moving with no members (on {id}). {WITHOUT_JOINING}; stop that \
         job first"
    ))
}

/// A crash loop mostly reads as an empty group.
fn crash_loop(group: &str, activity: &Activity, planned: Timestamp) -> Option<String> {
    let ago = between(*activity.joins.last()?, planned);
    (ago <= RECENTLY).then(|| {
        format!(
            "A member joined {} only {} before this plan. A crash loop mostly reads as an empty \
             group: make sure that the consumers stay stopped.",
            code(group),
            roughly(ago)
        )
    })
}
