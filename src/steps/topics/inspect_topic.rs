use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::groups::{Group, Groups};
use super::{TOPIC, reading};
use crate::cluster::{Budget, OffsetQuery, RecordRange, only};
use crate::model::admin::{brokers_text, own_settings, size_text};
use crate::model::exhibit::{Exhibit, Table};
use crate::model::group::GroupState;
use crate::model::partition::TopicPartition;
use crate::model::reading::Reading;
use crate::model::time::{Timestamp, after, before, between, duration_text, roughly, utc};
use crate::model::topic::TopicInfo;
use crate::model::words::{code, counted, listed, number, rate};
use crate::runbook::spec::{Argument, Holds, Output, Role, StepSpec, Type, variants};
use crate::steps::{Arguments, Context, Halt, StepKind, output};

const MOST_ROWS: usize = 100;
/// The last offsets may hold transaction markers, which are not records.
const TAIL: Budget = Budget { records: 8, bytes: 8 << 20 };
/// How long the log ends are watched, to test the records' stamps against.
const WATCH: Duration = Duration::from_secs(2);
/// How far ahead a producer's clock may be before its stamps are distrusted.
const CLOCK_SKEW: Duration = Duration::from_secs(30);

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "inspect_topic",
        about: "Shows a topic's layout, contents, input and settings, and the groups that read it. What cannot be read \
                is unknown.",
        role: Role::Other,
        arguments: &[
            TOPIC,
            Argument::with_default(
                "window",
                Type::Duration,
                "5m",
                "The input rate is that of records stamped this recently, unless the stamps prove wrong.",
            ),
        ],
        one_of: &[],
        outputs: &[
            Output::text("topic", "Its name."),
            Output::number("records", "The offsets between log starts and log ends: an upper bound on its records."),
            Output::number("bytes", "The size of one copy."),
            Output::number("rate", "Records a second."),
            Output::number("skew", "The busiest partition's input, as a multiple of an even share."),
            Output::new("settings", "Those set on the topic itself, by name."),
            Output::of(
                "partitions",
                Holds::Rows(&[
                    ("partition", Holds::Number),
                    ("leader", Holds::Number),
                    ("log_start", Holds::Number),
                    ("log_end", Holds::Number),
                    ("bytes", Holds::Number),
                    ("rate", Holds::Number),
                ]),
                "Each has `partition`, `leader`, `replicas`, `in_sync`, `log_start`, `log_end`, `earliest`, `latest`, \
                 `bytes` and `rate`.",
            ),
            Output::of(
                "groups",
                Holds::Rows(&[
                    ("members", Holds::Number),
                    ("lag", Holds::Number),
                    ("state", Holds::OneOf(variants::<GroupState>)),
                ]),
                "Each has `group`, `state`, `members`, `lag`, and `uncommitted_partitions` that hold records and are not in it.",
            ),
            Output::texts("gaps", "What could not be seen, a sentence each."),
        ],
    },
    run,
};

#[derive(Deserialize)]
struct Args {
    topic: String,
    #[serde(with = "duration_text")]
    window: Duration,
}

#[derive(Serialize)]
struct Inspection {
    topic: String,
    records: Option<i64>,
    bytes: Option<u64>,
    rate: Option<f64>,
    skew: Option<f64>,
    settings: Option<BTreeMap<String, String>>,
    partitions: Vec<Partition>,
    groups: Vec<Reader>,
    gaps: Vec<String>,
}

#[derive(Serialize)]
struct Partition {
    partition: i32,
    leader: Option<i32>,
    replicas: Vec<i32>,
    in_sync: Vec<i32>,
    log_start: Option<i64>,
    log_end: Option<i64>,
    earliest: Option<Timestamp>,
    latest: Option<Timestamp>,
    bytes: Option<u64>,
    rate: Option<f64>,
    /// Its stamps are not the times of arrival, so its rate is that at which its log end moved.
    #[serde(skip)]
    is_watched: bool,
}

#[derive(Serialize)]
struct Reader {
    group: String,
    state: Option<GroupState>,
    members: Option<usize>,
    lag: Option<i64>,
    uncommitted_partitions: usize,
}

fn run(cx: &mut Context, arguments: Arguments) -> Result<Value, Halt> {
    let args: Args = arguments.parse()?;
    if args.window.is_zero() {
        return Err(Halt::BadInput("`window` must be longer than zero".into()));
    }
    let (topic, mut gaps) = (reading::topic(cx, &args.topic)?, Vec::new());
    // Commits are read before log ends, so that a lag is never negative.
    let groups = Groups::all(cx.reader()?, cx.within()?)?;
    match cx.reader()?.admin_reader().lists_every_group(cx.within()?) {
        Ok(true) => {}
        Ok(false) => gaps.push("Groups may be missing: to list them all needs DESCRIBE on the cluster.".into()),
        Err(fault) => gaps.push(format!("Whether ACLs hide some groups is not known: {fault}.")),
    }
    let partitions = partitions(cx, &topic, args.window, &mut gaps)?;
    let settings = only(cx.reader()?.topic_settings(std::slice::from_ref(&args.topic), cx.within()?));
    let rate: Option<f64> = partitions.iter().map(|row| row.rate).sum();
    let busiest = partitions.iter().filter_map(|row| row.rate).reduce(f64::max);
    let inspection = Inspection {
        records: partitions.iter().try_fold(0_i64, |sum, row| Some(sum.saturating_add(row.log_end? - row.log_start?))),
        bytes: partitions.iter().try_fold(0_u64, |sum, row| Some(sum.saturating_add(row.bytes?))),
        skew: rate.filter(|rate| *rate > 0.0).zip(busiest).map(|(all, most)| most / all * partitions.len() as f64),
        settings: known("Settings", vec![settings], &mut gaps).swap_remove(0).as_ref().map(own_settings),
        groups: groups.reading(&args.topic).map(|group| reader(group, &args.topic, &partitions)).collect(),
        gaps: [gaps, groups.gaps].concat(),
        topic: args.topic,
        rate,
        partitions,
    };
    cx.exhibit(inspection.overview(args.window))?;
    cx.exhibit(inspection.readers())?;
    output(inspection)
}

/// Notes the first fault among the readings.
fn known<T>(what: &str, readings: Vec<Reading<T>>, gaps: &mut Vec<String>) -> Vec<Option<T>> {
    gaps.extend(
        readings.iter().find_map(|it| it.as_ref().err()).map(|fault| format!("{what} are not all known: {fault}.")),
    );
    readings.into_iter().map(Result::ok).collect()
}

fn partitions(
    cx: &mut Context,
    topic: &TopicInfo,
    window: Duration,
    gaps: &mut Vec<String>,
) -> Result<Vec<Partition>, Halt> {
    let ends: Vec<_> = reading::ids(topic).map(|id| (id, OffsetQuery::End)).collect();
    let (earlier_ends, watched_from) = (cx.reader()?.offsets(&ends, cx.within()?), cx.now());
    cx.sleep(WATCH)?;
    let since = before(cx.now(), window);
    let times = [Timestamp::UNIX_EPOCH, since].map(OffsetQuery::Time);
    let queries = [OffsetQuery::Start, times[0], times[1], OffsetQuery::End];
    let asked: Vec<_> = reading::ids(topic).flat_map(|id| queries.map(|query| (id.clone(), query))).collect();
    let offsets = known("Offsets", cx.reader()?.offsets(&asked, cx.within()?), gaps);
    let watched = between(watched_from, cx.now());
    let sizes = known("Sizes", reading::leader_sizes(cx, topic)?, gaps);
    let rows = topic.partitions.iter().zip(offsets.as_chunks().0).zip(sizes);
    let rows = rows.map(|((info, [start, oldest, recent, end]), bytes)| {
        let [log_start, log_end] = [start, end].map(|bound| bound.flatten().map(|found| found.offset));
        let written = recent.zip(log_end).map(|(first, end)| first.map_or(0, |first| (end - first.offset).max(0)));
        Partition {
            partition: info.partition,
            leader: info.leader,
            replicas: info.replicas.clone(),
            in_sync: info.in_sync.clone(),
            log_start,
            log_end,
            earliest: oldest.flatten().and_then(|found| found.time),
            latest: None,
            bytes,
            rate: written.map(|written| written as f64 / window.as_secs_f64()),
            is_watched: false,
        }
    });
    let mut rows: Vec<Partition> = rows.collect();
    let tails = rows.iter_mut().filter_map(|row| {
        let (partition, until) = (TopicPartition::new(&topic.topic, row.partition), row.log_end?);
        let from = row.log_start.filter(|start| *start < until)?.max(until - TAIL.records as i64);
        Some((RecordRange { partition, from, until, committed_only: false, budget: TAIL }, row))
    });
    let (ranges, filled): (Vec<_>, Vec<_>) = tails.unzip();
    let tails = known("The latest records' times", cx.reader()?.records(&ranges, cx.within()?), gaps);
    for (row, tail) in filled.into_iter().zip(tails) {
        row.latest = tail.and_then(|tail| tail.records.last()?.time);
    }
    let future = after(cx.now(), CLOCK_SKEW);
    for ((row, earlier), [_, _, recent, _]) in rows.iter_mut().zip(earlier_ends).zip(offsets.as_chunks().0) {
        let arrived = earlier.ok().flatten().zip(row.log_end).map(|(earlier, end)| (end - earlier.offset).max(0));
        let first_stamp = recent.flatten().and_then(|found| found.time);
        let is_ahead = [first_stamp, row.latest].into_iter().flatten().any(|stamp| stamp > future);
        // As when a producer replays old events.
        let is_behind = arrived > Some(0) && row.latest.map_or(row.rate == Some(0.0), |stamp| stamp < since);
        if is_ahead || is_behind {
            (row.rate, row.is_watched) = (arrived.map(|arrived| arrived as f64 / watched.as_secs_f64()), true);
        }
    }
    Ok(rows)
}

/// The lag is over the partitions that have a commit, and unknown when none has.
fn reader(group: &Group, topic: &str, partitions: &[Partition]) -> Reader {
    let lags = partitions.iter().filter_map(|row| {
        let commit = *group.commits.get(&TopicPartition::new(topic, row.partition))?;
        Some(row.log_start.zip(row.log_end).map(|(start, end)| (end - commit.max(start)).max(0)))
    });
    let lag = lags.reduce(|sum, lag| Some(sum?.saturating_add(lag?))).flatten();
    let uncommitted = partitions.iter().filter(|row| {
        row.log_start != row.log_end && !group.commits.contains_key(&TopicPartition::new(topic, row.partition))
    });
    Reader {
        uncommitted_partitions: uncommitted.count(),
        group: group.name.clone(),
        state: group.info.as_ref().map(|info| info.state),
        members: group.members(),
        lag,
    }
}

fn or_unknown<T>(value: Option<T>, text: impl Fn(T) -> String) -> String {
    value.map_or_else(|| "unknown".into(), text)
}

impl Inspection {
    fn overview(&self, window: Duration) -> Exhibit {
        let copies: BTreeSet<usize> = self.partitions.iter().map(|row| row.replicas.len()).collect();
        let short = self.partitions.iter().filter(|row| row.in_sync.len() < row.replicas.len() || row.leader.is_none());
        let short: Vec<String> = short.map(|row| row.partition.to_string()).collect();
        let mut headline = format!(
            "{} has {}, replication factor {}. Records: {}. Size: {}. Input{}: {}.",
            code(&self.topic),
            counted(self.partitions.len(), "partition"),
            copies.into_iter().map(number).collect::<Vec<_>>().join(" or "),
            or_unknown(self.records, number),
            or_unknown(self.bytes, size_text),
            match self.partitions.iter().any(|row| row.is_watched) {
                true => String::new(),
                false => format!(", averaged over {}", roughly(window)),
            },
            or_unknown(self.rate, rate),
        );
        if !short.is_empty() {
            headline += &format!(" Short of replicas or a leader: partition {}.", listed(short));
        }
        let mut sentences = vec![format!("Input counts the records stamped in the last {}.", roughly(window))];
        let watched: Vec<_> = self.partitions.iter().filter(|row| row.is_watched).collect();
        if !watched.is_empty() {
            sentences.push(format!(
                "On partition {} the stamps are not the times of arrival, so it counts what arrived in {}.",
                listed(watched.iter().map(|row| row.partition.to_string())),
                roughly(WATCH)
            ));
        }
        sentences.extend(self.skew.map(|skew| format!("The busiest partition takes {skew:.1} times an even share.")));
        sentences.extend(self.settings.as_ref().map(|settings| {
            let own: Vec<String> = settings.iter().map(|(key, value)| code(format!("{key}={value}"))).collect();
            let own = if own.is_empty() { "none".into() } else { own.join(", ") };
            format!("Settings in place of the brokers' defaults: {own}.")
        }));
        sentences.extend(self.gaps.iter().cloned());
        let mut rows: Vec<&Partition> = self.partitions.iter().collect();
        if rows.len() > MOST_ROWS {
            rows.sort_by_key(|row| std::cmp::Reverse((row.in_sync.len() < row.replicas.len(), row.bytes)));
            sentences.push(format!(
                "The table has {MOST_ROWS} partitions, troubled and large ones first; `--format json` has all."
            ));
        }
        let columns =
            ["Partition", "Leader", "Replicas", "In sync", "Start", "End", "Earliest", "Latest", "Size", "Input"];
        let table = Some(Table::new(&columns, rows.into_iter().take(MOST_ROWS).map(Partition::cells)));
        Exhibit {
            title: format!("Topic {}", code(&self.topic)),
            headline: Some(headline),
            sentences,
            table,
            verbatim: None,
        }
    }

    fn readers(&self) -> Exhibit {
        let rows = self.groups.iter().map(|Reader { group, state, members, lag, uncommitted_partitions }| {
            let state = or_unknown(*state, |state| format!("{state:?}"));
            let lag = or_unknown(*lag, |lag| match *uncommitted_partitions {
                0 => number(lag),
                count => format!("{}, and {} with no commit", number(lag), counted(count, "partition")),
            });
            vec![code(group), state, or_unknown(*members, number), lag]
        });
        let none = self.groups.is_empty().then(|| "No group that could be seen reads it or has commits on it.".into());
        Exhibit {
            title: format!("Groups that read {}", code(&self.topic)),
            table: none.is_none().then(|| Table::new(&["Group", "State", "Members", "Lag"], rows)),
            sentences: Vec::from_iter(none),
            ..Exhibit::default()
        }
    }
}

impl Partition {
    fn cells(&self) -> Vec<String> {
        let is_empty = self.log_end.is_some() && self.log_start == self.log_end;
        let time = |time| if is_empty { "none".into() } else { or_unknown(time, utc) };
        vec![
            self.partition.to_string(),
            brokers_text(self.leader.as_slice()),
            brokers_text(&self.replicas),
            brokers_text(&self.in_sync),
            or_unknown(self.log_start, |offset| offset.to_string()),
            or_unknown(self.log_end, |offset| offset.to_string()),
            time(self.earliest),
            time(self.latest),
            or_unknown(self.bytes, size_text),
            or_unknown(self.rate, rate),
        ]
    }
}
