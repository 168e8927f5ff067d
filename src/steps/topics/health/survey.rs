//! Reads a cluster that may be failing, without waiting on the brokers that have.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::super::groups::{Group, Groups};
use super::super::reading::partitions_of;
use crate::host::threads::together;
use crate::model::admin::{LogFolder, OpenTransaction, RunningMove, brokers_text, whole_setting};
use crate::model::cluster::ClusterInfo;
use crate::model::partition::TopicPartition;
use crate::model::reading::{Fault, FaultKind, Reading};
use crate::model::time::{Timestamp, after, between};
use crate::model::topic::TopicInfo;
use crate::model::words::{code, listed};
use crate::steps::{Context, Halt};

/// A broker that takes longer over a question about its own disks is not serving clients either.
const PROBE_PATIENCE: Duration = Duration::from_secs(4);
const FAILOVER_POLL: Duration = Duration::from_millis(250);

pub struct Survey {
    pub at: Timestamp,
    pub cluster: ClusterInfo,
    /// With the sign of each.
    pub down: BTreeMap<i32, String>,
    pub folders: BTreeMap<i32, Vec<LogFolder>>,
    pub topics: Vec<TopicInfo>,
    /// `min.insync.replicas`, by topic.
    pub minimums: BTreeMap<String, i64>,
    pub running: BTreeMap<TopicPartition, RunningMove>,
    /// Those that have been silent for too long.
    pub transactions: Vec<(TopicPartition, OpenTransaction)>,
    /// By producer id. `None` when the coordinators could not be asked.
    pub transactional_ids: Option<BTreeMap<i64, String>>,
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
            topics: Vec::new(),
            minimums: BTreeMap::new(),
            running: BTreeMap::new(),
            transactions: Vec::new(),
            transactional_ids: None,
            groups: Vec::new(),
            gaps: Vec::new(),
        }
    }

    pub fn take(cx: &mut Context, failover_wait: Duration, hanging_after: Duration) -> Result<Self, Halt> {
        let (began, cluster) = (cx.now(), cx.reader()?.cluster(cx.within()?)?);
        let mut survey = Self::new(began, cluster);
        survey.probe_brokers(cx)?;
        let silent = survey.await_failover(cx, after(began, failover_wait))?;
        survey.read_topics(cx)?;

        let (reader, within, live) = (cx.reader()?, cx.within()?, survey.live());
        let (groups, running) =
            together(|| Groups::read(reader, &live, &silent, within), || reader.admin_reader().reassignments(within));
        survey.groups = groups.groups;
        survey.gaps.extend(groups.gaps);
        match running {
            Ok(running) => survey.running = running,
            Err(fault) => survey.gaps.push(format!("Running reassignments are not known: {fault}.")),
        }
        survey.at = cx.now();
        survey.read_transactions(cx, hanging_after)?;
        Ok(survey)
    }

    pub fn live(&self) -> Vec<i32> {
        self.cluster.brokers.iter().map(|broker| broker.id).filter(|id| !self.down.contains_key(id)).collect()
    }

    fn probe_brokers(&mut self, cx: &mut Context) -> Result<(), Halt> {
        let (listed, mut unread) = (self.live(), Vec::new());
        let answers = cx.reader()?.admin_reader().log_folders(&listed, &[], cx.within()?.min(PROBE_PATIENCE));
        for (broker, answer) in listed.into_iter().zip(answers) {
            match answer {
                Ok(folders) => drop(self.folders.insert(broker, folders)),
                Err(Fault { kind: FaultKind::Unreachable | FaultKind::Timeout, detail }) => {
                    drop(self.down.insert(broker, detail))
                }
                Err(fault) => unread.push((format!("broker {broker}"), fault)),
            }
        }
        self.note("The log folders", unread);
        Ok(())
    }

    /// Until the controller drops a dead broker, some seconds later, nobody answers for the groups that it had.
    /// Gives the dead brokers that are still listed.
    fn await_failover(&mut self, cx: &mut Context, until: Timestamp) -> Result<Vec<i32>, Halt> {
        let mut silent: Vec<i32> = self.down.keys().copied().collect();
        while !silent.is_empty() && cx.now() < until {
            cx.progress(&format!("No answer from broker {}; waiting for the cluster to notice", brokers_text(&silent)));
            cx.sleep(FAILOVER_POLL)?;
            if let Ok(now) = cx.reader()?.cluster(cx.within()?.min(between(cx.now(), until))) {
                silent.retain(|id| now.brokers.iter().any(|broker| broker.id == *id));
                self.cluster.controller = now.controller;
            }
        }
        if !silent.is_empty() {
            self.gaps.push(format!(
                "The cluster still lists broker {}, so the groups that it coordinates are missing here.",
                brokers_text(&silent)
            ));
        }
        Ok(silent)
    }

    fn read_topics(&mut self, cx: &mut Context) -> Result<(), Halt> {
        let (reader, within) = (cx.reader()?, cx.within()?);
        let names = reader.list_topics(within)?;
        let (topics, settings) = together(|| reader.topics(&names, within), || reader.topic_settings(&names, within));
        self.topics = self.known("The layout", &names, topics).into_values().collect();
        let settings = self.known("`min.insync.replicas`", &names, settings).into_iter();
        self.minimums =
            settings.filter_map(|(topic, it)| Some((topic, whole_setting(&it, "min.insync.replicas")?))).collect();
        let holders = self.topics.iter().flat_map(|topic| &topic.partitions).flat_map(|info| &info.replicas);
        for broker in holders.filter(|id| self.cluster.brokers.iter().all(|listed| listed.id != **id)) {
            self.down.insert(*broker, "the cluster no longer lists it".into());
        }
        Ok(())
    }

    fn read_transactions(&mut self, cx: &mut Context, hanging_after: Duration) -> Result<(), Halt> {
        let live: BTreeSet<i32> = self.live().into_iter().collect();
        let partitions = partitions_of(&self.topics).into_iter();
        let led: Vec<_> =
            partitions.filter_map(|(id, info)| Some((id, info.leader.filter(|it| live.contains(it))?))).collect();
        let (admin, mut unread) = (cx.reader()?.admin_reader(), Vec::new());
        for ((id, _), answer) in led.iter().zip(admin.open_transactions(&led, cx.within()?)) {
            let open = answer.unwrap_or_else(|fault| {
                unread.push((code(id), fault));
                Vec::new()
            });
            let is_silent =
                |open: &OpenTransaction| open.last_write.is_none_or(|at| between(at, self.at) >= hanging_after);
            self.transactions.extend(open.into_iter().filter(is_silent).map(|open| (id.clone(), open)));
        }
        self.note("Open transactions", unread);
        if !self.transactions.is_empty() {
            self.transactional_ids = admin.running_transactions(cx.within()?).ok();
        }
        Ok(())
    }

    /// By topic. One that has been deleted since it was listed is no gap.
    fn known<T>(&mut self, what: &str, topics: &[String], readings: Vec<Reading<T>>) -> BTreeMap<String, T> {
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

    fn note(&mut self, what: &str, unread: Vec<(String, Fault)>) {
        if let Some((_, fault)) = unread.first() {
            let places = listed(unread.iter().map(|(place, _)| place.clone()));
            self.gaps.push(format!("{what} of {places} could not be read: {fault}."));
        }
    }
}
