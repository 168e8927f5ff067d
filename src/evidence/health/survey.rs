//! Reads a cluster that may be failing, without waiting on the brokers that have.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::transactions::{Hanging, STATE_TOPIC};
use crate::context::{Context, Halt};
use crate::evidence::readers::{Group, Groups};
use crate::evidence::topics::partitions_of;
use crate::host::threads::together;
use crate::model::admin::{LogFolder, Quorum, RunningMove, brokers_text};
use crate::model::cluster::ClusterInfo;
use crate::model::partition::TopicPartition;
use crate::model::reading::{Fault, FaultKind, Reading};
use crate::model::time::{Timestamp, after, between};
use crate::model::topic::TopicInfo;
use crate::model::words::{code, counted, listed};

/// A broker that takes longer over a question about its own disks is not serving clients either.
const PROBE_PATIENCE: Duration = Duration::from_secs(4);
const FAILOVER_POLL: Duration = Duration::from_millis(250);

pub struct Survey {
    pub at: Timestamp,
    pub cluster: ClusterInfo,
    /// With the sign of each.
    pub down: BTreeMap<i32, String>,
    pub folders: BTreeMap<i32, Vec<LogFolder>>,
    /// `None` on ZooKeeper, and until it is read.
    pub quorum: Option<Reading<Quorum>>,
    pub topics: Vec<TopicInfo>,
    /// `min.insync.replicas` as each partition's leader applies it.
    pub minimums: BTreeMap<TopicPartition, usize>,
    pub running: BTreeMap<TopicPartition, RunningMove>,
    pub transactions: Vec<Hanging>,
    pub groups: Vec<Group>,
    pub gaps: Vec<String>,
}

impl Survey {
    pub fn new(at: Timestamp, cluster: ClusterInfo) -> Self {
        Self {
            at,
            cluster,
            down: BTreeMap::new(),
            folders: BTreeMap::new(),
            quorum: None,
            topics: Vec::new(),
            minimums: BTreeMap::new(),
            running: BTreeMap::new(),
            transactions: Vec::new(),
            groups: Vec::new(),
            gaps: Vec::new(),
        }
    }

    pub fn take(
        cx: &mut Context,
        failover_wait: Duration,
        hanging_after: Duration,
    ) -> Result<Self, Halt> {
        let mut survey = Self::of_brokers(cx)?;
        let silent = survey.await_failover(cx, after(survey.at, failover_wait))?;
        survey.read_topics(cx)?;

        let (reader, within, live) = (cx.reader()?, cx.within()?, survey.live());
        let admin = reader.admin_reader();
        let (groups, (quorum, running)) = together(
            || Groups::read(reader, &live, &silent, within),
            || together(|| admin.quorum(within), || admin.reassignments(within)),
        );
        survey.take_quorum(quorum);
        survey.groups = groups.groups;
        survey.gaps.extend(groups.gaps);
        match running {
            Ok(running) => survey.running = running,
            Err(fault) => survey
                .gaps
                .push(format!("Running reassignments are not known: {fault}.")),
        }
        survey.read_transactions(cx, hanging_after)?;
        Ok(survey)
    }

    /// Only the brokers, and the transactions that are open on one partition of the topic.
    pub fn of_transactions(
        cx: &mut Context,
        topic: &TopicInfo,
        partition: i32,
    ) -> Result<Self, Halt> {
        let mut survey = Self::of_brokers(cx)?;
        // A broker that refuses to show its disks is up all the same.
        survey.gaps.clear();
        let states = cx.reader()?.topics(&[STATE_TOPIC.into()], cx.within()?);
        survey.topics = states
            .into_iter()
            .flatten()
            .chain([topic.clone()])
            .collect();
        survey.note_unlisted_brokers();
        let mut topic = topic.clone();
        topic.partitions.retain(|info| info.partition == partition);
        survey.topics = vec![topic];
        survey.read_transactions(cx, Duration::ZERO)?;
        Ok(survey)
    }

    /// Only which brokers are listed, and which of those answer.
    pub fn of_brokers(cx: &mut Context) -> Result<Self, Halt> {
        let (began, cluster) = (cx.now(), cx.reader()?.cluster(cx.within()?)?);
        let mut survey = Self::new(began, cluster);
        survey.probe_brokers(cx)?;
        Ok(survey)
    }

    /// The brokers, and every partition with its minimum.
    pub fn of_replicas(cx: &mut Context) -> Result<Self, Halt> {
        let mut survey = Self::of_brokers(cx)?;
        survey.read_topics(cx)?;
        Ok(survey)
    }

    pub fn live(&self) -> Vec<i32> {
        self.cluster
            .brokers
            .iter()
            .map(|broker| broker.id)
            .filter(|id| !self.down.contains_key(id))
            .collect()
    }

    fn probe_brokers(&mut self, cx: &mut Context) -> Result<(), Halt> {
        let (listed, mut unread) = (self.live(), Vec::new());
        let answers =
            cx.reader()?
                .admin_reader()
                .log_folders(&listed, &[], cx.within()?.min(PROBE_PATIENCE));
        for (broker, answer) in listed.into_iter().zip(answers) {
            match answer {
                Ok(folders) => drop(self.folders.insert(broker, folders)),
                Err(Fault {
                    kind: FaultKind::Unreachable | FaultKind::Timeout,
                    detail,
                }) => drop(self.down.insert(broker, detail)),
                Err(fault) => unread.push((format!("broker {broker}"), fault)),
            }
        }
        self.note("The log folders", unread);
        Ok(())
    }

    /// Until the controller drops a dead broker, some seconds later, nobody answers for the groups
    /// that it had. Gives the dead brokers that are still listed.
    pub fn await_failover(&mut self, cx: &mut Context, until: Timestamp) -> Result<Vec<i32>, Halt> {
        let mut silent: Vec<i32> = self.down.keys().copied().collect();
        while !silent.is_empty() && cx.now() < until {
            cx.progress(&format!(
                "No answer from broker {}; waiting for the cluster to notice",
                brokers_text(&silent)
            ));
            cx.sleep(FAILOVER_POLL)?;
            if let Ok(now) = cx
                .reader()?
                .cluster(cx.within()?.min(between(cx.now(), until)))
            {
                silent.retain(|id| now.brokers.iter().any(|broker| broker.id == *id));
                self.cluster.controller = now.controller;
            }
        }
        if !silent.is_empty() {
            self.gaps.push(format!(
                "The cluster still lists broker {}, so the groups that it coordinates are missing \
                 here.",
                brokers_text(&silent)
            ));
        }
        Ok(silent)
    }

    pub fn read_topics(&mut self, cx: &mut Context) -> Result<(), Halt> {
        let (reader, within) = (cx.reader()?, cx.within()?);
        let names = reader.list_topics(within)?;
        let (topics, minimums) = together(
            || reader.topics(&names, within),
            || reader.admin_reader().min_in_sync(&names, within),
        );
        self.topics = self
            .known("The layout", &names, topics)
            .into_values()
            .collect();
        let minimums = (self
            .known("`min.insync.replicas`", &names, minimums)
            .into_iter())
        .filter_map(|(topic, minimum)| Some((topic, minimum?)));
        self.apply_minimums(cx, &minimums.collect())?;
        self.count_hidden_topics(cx, &names)?;
        self.note_unlisted_brokers();
        Ok(())
    }

    fn note_unlisted_brokers(&mut self) {
        let holders = self
            .topics
            .iter()
            .flat_map(|topic| &topic.partitions)
            .flat_map(|info| &info.replicas);
        for broker in
            holders.filter(|id| self.cluster.brokers.iter().all(|listed| listed.id != **id))
        {
            self.down
                .insert(*broker, "the cluster no longer lists it".into());
        }
    }

    /// From Kafka 3.7 a leader asks for no more replicas than the partition has.
    fn apply_minimums(
        &mut self,
        cx: &mut Context,
        by_topic: &BTreeMap<String, usize>,
    ) -> Result<(), Halt> {
        let (live, mut short) = (self.live(), BTreeMap::<i32, Vec<_>>::new());
        for (id, info) in partitions_of(&self.topics) {
            let Some(&minimum) = by_topic.get(&id.topic) else {
                continue;
            };
            if let Some(leader) = info
                .leader
                .filter(|leader| minimum > info.replicas.len() && live.contains(leader))
            {
                short.entry(leader).or_default().push((id.clone(), minimum));
            }
            self.minimums.insert(id, minimum.min(info.replicas.len()));
        }
        let (leaders, mut unread) = (Vec::from_iter(short.keys().copied()), Vec::new());
        let answers = cx
            .reader()?
            .admin_reader()
            .caps_min_in_sync(&leaders, cx.within()?);
        for ((leader, uncapped), caps) in short.into_iter().zip(answers) {
            match caps {
                Ok(true) => {}
                Ok(false) => self.minimums.extend(uncapped),
                Err(fault) => unread.push((format!("broker {leader}"), fault)),
            }
        }
        self.note(
            "What `min.insync.replicas` above the replica count means is not known: the version",
            unread,
        );
        Ok(())
    }

    /// Brokers leave the topics that the account may not describe off their list, but not off that
    /// of their disks.
    fn count_hidden_topics(&mut self, cx: &mut Context, listed: &[String]) -> Result<(), Halt> {
        let (reader, brokers) = (cx.reader()?, Vec::from_iter(self.folders.keys().copied()));
        let (mut unlisted, mut unread) = (BTreeSet::new(), Vec::new());
        for (broker, answer) in brokers
            .iter()
            .zip(reader.admin_reader().topics_on(&brokers, cx.within()?))
        {
            match answer {
                Ok(topics) => unlisted.extend(topics),
                Err(fault) => unread.push((format!("broker {broker}"), fault)),
            }
        }
        self.note("The topics", unread);
        listed.iter().for_each(|topic| _ = unlisted.remove(topic));
        if unlisted.is_empty() {
            return Ok(());
        }
        // The others have just been made or deleted.
        let readings = reader.topics(&Vec::from_iter(unlisted), cx.within()?);
        let hidden = readings
            .iter()
            .filter(|it| it.as_ref().is_err_and(|it| it.kind != FaultKind::NotFound))
            .count();
        if hidden > 0 {
            let topics = counted(hidden, "topic");
            self.gaps.push(format!(
                "The brokers hold {topics} that could not be seen; that needs DESCRIBE on each."
            ));
        }
        Ok(())
    }

    /// By topic. One that has been deleted since it was listed is no gap.
    fn known<T>(
        &mut self,
        what: &str,
        topics: &[String],
        readings: Vec<Reading<T>>,
    ) -> BTreeMap<String, T> {
        let (mut known, mut unread) = (BTreeMap::new(), Vec::new());
        for (topic, reading) in topics.iter().zip(readings) {
            match reading {
                Ok(value) => drop(known.insert(topic.clone(), value)),
                Err(fault) if fault.kind == FaultKind::NotFound => {}
                Err(fault) => unread.push((code(topic), fault)),
            }
        }
        self.note(what, unread);
        known
    }

    pub fn note(&mut self, what: &str, unread: Vec<(String, Fault)>) {
        if let Some((_, fault)) = unread.first() {
            let places = listed(unread.iter().map(|(place, _)| place.clone()));
            let cause = explained(fault);
            self.gaps
                .push(format!("{what} of {places} could not be read: {cause}."));
        }
    }
}

/// For a request about the brokers themselves.
pub fn explained(fault: &Fault) -> String {
    match fault.kind {
        FaultKind::Unsupported => {
            format!("{fault}, as is usual for a hosted service that manages its own brokers")
        }
        _ => fault.to_string(),
    }
}
