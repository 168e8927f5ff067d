//! Reads the size of every replica, and adds them up by folder and by topic.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use super::growth::{Growth, Model, seconds_until_full};
use super::probe::{self, MAX_TOPICS, Sizes, WINDOW};
use super::{DiskUsage, FolderUsage, Share, State, TopicUsage, obstacles};
use crate::context::{Context, Halt};
use crate::model::admin::LogFolder;
use crate::model::reading::{Fault, FaultKind};
use crate::model::time::{between, roughly};
use crate::model::words::{code, listed};

const TOPICS_PER_FOLDER: usize = 3;
/// Replicas of unknown growth may hold this share of a folder's bytes before its state is unknown.
const NEGLIGIBLE: f64 = 0.1;

/// Each with its broker.
type Folders = Vec<(i32, LogFolder)>;

/// With a `watch`, the growth is that of the sizes over so long. Without, it comes from the
/// records' timestamps, and takes no waiting.
pub fn take(cx: &mut Context, watch: Duration) -> Result<DiskUsage, Halt> {
    let mut earlier = None;
    if !watch.is_zero() {
        earlier = Some((read_folders(cx)?.0, cx.now()));
        cx.progress(&format!("Watching the disks for {}", roughly(watch)));
        cx.sleep(watch)?;
    }
    let (folders, mut gaps) = read_folders(cx)?;
    let earlier = earlier.map(|(folders, at)| (folders, between(at, cx.now()).max(watch)));

    let (mut topics, sizes) = by_topic(&folders);
    let answering = folders.iter().map(|(broker, _)| *broker).collect();
    let probes = probe::take(cx, &sizes, &answering)?;
    let models = probes.topics.iter();
    let mut tally = Tally {
        models: models
            .map(|(name, it)| (name.as_str(), Model::of(it)))
            .collect(),
        rates: HashMap::new(),
        unknown: BTreeSet::new(),
    };
    let usages = folders.iter().map(|(broker, folder)| {
        let then = earlier.as_ref().and_then(|(folders, period)| {
            let is_same = |(id, it): &&(i32, LogFolder)| id == broker && it.path == folder.path;
            Some((&folders.iter().find(is_same)?.1, *period))
        });
        tally.folder(*broker, folder, then)
    });
    let mut usages: Vec<FolderUsage> = usages.collect();
    usages.sort_by_key(|it| {
        (
            it.state,
            it.full_in_seconds.unwrap_or(u64::MAX),
            it.free_bytes,
        )
    });

    let mut obstacles = Vec::new();
    for topic in &mut topics {
        topic.bytes_per_second = tally.rates.get(topic.topic.as_str()).copied();
        if let Some(probed) = probes.topics.get(&topic.topic) {
            (topic.tiered, topic.cleanup) = (Some(probed.cleanup.is_tiered), Some(probed.cleanup));
            topic.age = probed.logs.values().filter_map(|log| log.age).max();
            obstacles.extend(obstacles::find(&topic.topic, probed));
        }
    }
    gaps.extend(probes.gaps.iter().cloned());
    if !tally.unknown.is_empty() {
        gaps.push(format!(
            "Timestamps do not give the growth of {}. `lagbook run disk-usage -i watch=30s` \
             measures it.",
            listed(tally.unknown.iter().map(code))
        ));
    }
    if (usages.iter()).any(|it| it.state != State::Failed && it.total_bytes.is_none()) {
        gaps.push("Brokers before Kafka 3.3 do not tell how large or full their disks are.".into());
    }
    Ok(DiskUsage {
        basis: basis(watch, topics.len()),
        folders: usages,
        topics,
        obstacles,
        gaps,
    })
}

fn basis(watch: Duration, topics: usize) -> Vec<String> {
    let mut sentences = vec![match watch.is_zero() {
        true => format!(
            "Growth is estimated from the records stamped in the last {}, less what retention \
             deletes. It misses a replay with old timestamps and a replica that is being copied; \
             `-i watch=30s` measures those too.",
            roughly(WINDOW)
        ),
        false => format!(
            "Growth is what the replicas gained in {}, less what retention deletes.",
            roughly(watch)
        ),
    }];
    sentences.extend((topics > MAX_TOPICS).then(|| {
        format!("Only the largest {MAX_TOPICS} topics were checked for retention and tiering.")
    }));
    sentences
}

/// With a sentence for the brokers that gave none.
fn read_folders(cx: &mut Context) -> Result<(Folders, Vec<String>), Halt> {
    let brokers: Vec<i32> = cx.cluster()?.brokers.iter().map(|it| it.id).collect();
    let answers = (cx.reader()?.admin_reader()).whole_log_folders(&brokers, cx.within()?);
    let (mut folders, mut unread) = (Folders::new(), Vec::<(i32, Fault)>::new());
    for (broker, answer) in brokers.into_iter().zip(answers) {
        match answer {
            Ok(found) => folders.extend(found.into_iter().map(|folder| (broker, folder))),
            Err(fault) => unread.push((broker, fault)),
        }
    }
    let Some((_, fault)) = unread.first() else {
        return Ok((folders, Vec::new()));
    };
    match fault.kind {
        _ if !folders.is_empty() => {
            let brokers = listed(unread.iter().map(|(broker, _)| broker.to_string()));
            let gap = format!("The disks of broker {brokers} could not be read: {fault}.");
            Ok((folders, vec![gap]))
        }
        FaultKind::Denied | FaultKind::Unsupported => Err(Halt::Failed(format!(
            "{fault}; hosted services such as Confluent Cloud and MSK Serverless show their disks \
             to no account, so use their own metrics there"
        ))),
        _ => Err(fault.clone().into()),
    }
}

/// Both are the largest topic first.
fn by_topic(folders: &Folders) -> (Vec<TopicUsage>, Vec<(&str, Sizes)>) {
    let mut found: HashMap<&str, (u64, BTreeMap<i32, u64>)> = HashMap::new();
    for (id, &bytes) in folders.iter().flat_map(|(_, folder)| &folder.sizes) {
        let (total, partitions) = found.entry(&id.topic).or_default();
        *total = total.saturating_add(bytes);
        let largest = partitions.entry(id.partition).or_default();
        *largest = bytes.max(*largest);
    }
    let mut found = Vec::from_iter(found);
    found.sort_by_key(|(name, (total, _))| (Reverse(*total), *name));
    let topics = found.into_iter().map(|(name, (bytes, partitions))| {
        let mut sizes = Vec::from_iter(partitions);
        sizes.sort_by_key(|(_, bytes)| Reverse(*bytes));
        let usage = TopicUsage {
            topic: name.into(),
            bytes,
            bytes_per_second: None,
            tiered: None,
            cleanup: None,
            age: None,
        };
        (usage, (name, sizes))
    });
    topics.unzip()
}

struct Tally<'a> {
    models: HashMap<&'a str, Model<'a>>,
    /// By topic, over the folders so far.
    rates: HashMap<&'a str, f64>,
    /// The topics whose unknown growth leaves a folder's future open.
    unknown: BTreeSet<&'a str>,
}

impl<'a> Tally<'a> {
    /// `then` is the same folder, so long ago.
    fn folder(
        &mut self,
        broker: i32,
        folder: &'a LogFolder,
        then: Option<(&LogFolder, Duration)>,
    ) -> FolderUsage {
        let mut shares: BTreeMap<&str, (u64, f64)> = BTreeMap::new();
        let (mut growths, mut unknown, mut unknown_bytes) = (Vec::new(), BTreeSet::new(), 0.0);
        for (id, &bytes) in &folder.sizes {
            let topic = id.topic.as_str();
            // A replica that has just lost a segment shows nothing of its input.
            let watched = then.and_then(|(folder, period)| {
                let gain = bytes.checked_sub(folder.sizes.get(id).copied().unwrap_or(0))?;
                Some(gain as f64 / period.as_secs_f64())
            });
            let growth = match self.models.get(topic) {
                _ if bytes == 0 => Some(Growth::default()),
                Some(model) => model.growth(id.partition, bytes, watched),
                None => watched.map(|rate| Growth {
                    rate,
                    room: f64::INFINITY,
                }),
            };
            let share = shares.entry(topic).or_default();
            share.0 = share.0.saturating_add(bytes);
            match growth {
                Some(growth) => {
                    share.1 += growth.rate;
                    if bytes > 0 {
                        *self.rates.entry(topic).or_default() += growth.rate;
                    }
                    growths.push(growth);
                }
                None => {
                    unknown.insert(topic);
                    unknown_bytes += bytes as f64;
                }
            }
        }
        let bytes = (shares.values().map(|it| it.0)).fold(0, u64::saturating_add);
        // A share of next to nothing does not matter either.
        let yardstick = bytes.max(folder.free_bytes.unwrap_or(0) / 100);
        let is_growth_known = unknown_bytes <= yardstick as f64 * NEGLIGIBLE;
        if !is_growth_known {
            self.unknown.extend(unknown);
        }
        let mut usage = FolderUsage {
            broker,
            path: folder.path.clone(),
            state: State::Failed,
            bytes,
            free_bytes: folder.free_bytes,
            total_bytes: folder.total_bytes,
            bytes_per_second: growths.iter().fold(0.0, |sum, it| sum + it.rate),
            full_in_seconds: (folder.free_bytes).and_then(|free| seconds_until_full(growths, free)),
            topics: leading(shares),
        };
        if !folder.failed {
            usage.state = usage.judge(is_growth_known);
        }
        usage
    }
}

/// The largest few, and the one that grows fastest.
fn leading(shares: BTreeMap<&str, (u64, f64)>) -> Vec<Share> {
    let mut shares = Vec::from_iter(shares.into_iter().filter(|(_, (bytes, _))| *bytes > 0));
    shares.sort_by_key(|(_, (bytes, _))| Reverse(*bytes));
    let fastest = shares
        .iter()
        .fold(0.0, |most, (_, (_, rate))| rate.max(most));
    let fastest = (shares.iter()).position(|(_, (_, rate))| *rate >= fastest);
    let kept = (shares.into_iter().enumerate())
        .filter(|(place, _)| *place < TOPICS_PER_FOLDER || Some(*place) == fastest);
    kept.map(|(_, (topic, (bytes, bytes_per_second)))| Share {
        topic: topic.into(),
        bytes,
        bytes_per_second,
    })
    .collect()
}
