//! A cluster as someone with limited rights sees it. It hides other teams' groups as Kafka's own
//! ACLs would, so whatever copes with those copes with this.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use super::admin::{AdminReader, AdminRequest};
use super::{Fetched, OffsetAt, OffsetQuery, Reader, RecordRange};
use crate::model::access::{Resource, Right, Rights};
use crate::model::admin::{LogFolder, OpenTransaction, Quorum, RunningMove, RunningTransaction};
use crate::model::cluster::ClusterInfo;
use crate::model::group::{Commit, Commits, GroupInfo, GroupListing, ShareOffsets};
use crate::model::partition::TopicPartition;
use crate::model::quota::{FetchQuota, Quotas};
use crate::model::reading::{Fault, FaultKind, Reading};
use crate::model::time::Timestamp;
use crate::model::topic::{Settings, TopicInfo};
use crate::model::words::code;

pub const ROLE_HIDES_GROUPS: &str = "your role hides other teams' groups";

pub struct Scoped {
    pub reader: Arc<dyn Reader>,
    /// Over the groups that may be asked about.
    pub rights: Rights,
    /// Over the names that lists show.
    pub listed: Rights,
}

/// Questions whose answers name no group. The engine decides which steps may ask them.
macro_rules! pass_on {
    ($inner:ident: $($name:ident($($argument:ident: $type:ty),*) -> $answer:ty;)*) => {$(
        fn $name(&self, $($argument: $type,)* within: Duration) -> $answer {
            self.$inner().$name($($argument,)* within)
        }
    )*};
}

impl Scoped {
    fn inner(&self) -> &dyn Reader {
        &*self.reader
    }

    fn admin(&self) -> &dyn AdminReader {
        self.reader.admin_reader()
    }

    fn lists(&self, resource: Resource) -> bool {
        self.listed.allow(Right::View, resource)
    }

    fn admit(&self, group: &str) -> Reading<()> {
        match self.rights.allow(Right::View, Resource::Group(group)) {
            true => Ok(()),
            false => Err(Fault::new(
                FaultKind::Denied,
                format!("it takes the right `view` on group {}", code(group)),
            )),
        }
    }

    /// Asks only about the groups that are admitted.
    fn of_each<T>(
        &self,
        groups: &[String],
        ask: impl FnOnce(&[String]) -> Vec<Reading<T>>,
    ) -> Vec<Reading<T>> {
        let admitted = groups.iter().filter(|it| self.admit(it).is_ok());
        let mut answers = ask(&Vec::from_iter(admitted.cloned())).into_iter();
        let answer = |group: &String| {
            self.admit(group)?;
            super::only(Vec::from_iter(answers.next()))
        };
        groups.iter().map(answer).collect()
    }
}

impl Reader for Scoped {
    pass_on! { inner:
        cluster() -> Reading<ClusterInfo>;
        topics(topics: &[String]) -> Vec<Reading<TopicInfo>>;
        topic_settings(topics: &[String]) -> Vec<Reading<Settings>>;
        offsets(queries: &[(TopicPartition, OffsetQuery)]) -> Vec<Reading<Option<OffsetAt>>>;
        records(ranges: &[RecordRange]) -> Vec<Reading<Fetched>>;
    }

    fn list_groups(&self, within: Duration) -> Reading<Vec<GroupListing>> {
        let mut groups = self.reader.list_groups(within)?;
        groups.retain(|it| self.lists(Resource::Group(&it.group)));
        Ok(groups)
    }

    fn groups(&self, groups: &[String], within: Duration) -> Vec<Reading<GroupInfo>> {
        self.of_each(groups, |groups| self.reader.groups(groups, within))
    }

    fn commits(&self, groups: &[String], within: Duration) -> Vec<Reading<Commits>> {
        self.of_each(groups, |groups| self.reader.commits(groups, within))
    }

    fn stable_commits(
        &self,
        group: &str,
        partitions: &[TopicPartition],
        within: Duration,
    ) -> Vec<Reading<Option<Commit>>> {
        match self.admit(group) {
            Ok(()) => self.reader.stable_commits(group, partitions, within),
            Err(fault) => vec![Err(fault); partitions.len()],
        }
    }

    fn list_topics(&self, within: Duration) -> Reading<Vec<String>> {
        let mut topics = self.reader.list_topics(within)?;
        topics.retain(|it| self.lists(Resource::Topic(it)));
        Ok(topics)
    }

    fn admin_reader(&self) -> &dyn AdminReader {
        self
    }
}

impl AdminReader for Scoped {
    pass_on! { admin:
        reassignments() -> Reading<BTreeMap<TopicPartition, RunningMove>>;
        log_folders(brokers: &[i32], sizes_of: &[TopicPartition]) -> Vec<Reading<Vec<LogFolder>>>;
        whole_log_folders(brokers: &[i32]) -> Vec<Reading<Vec<LogFolder>>>;
        broker_settings(brokers: &[i32]) -> Vec<Reading<Settings>>;
        groups_are_served(leaders: &[Option<i32>]) -> Reading<()>;
        fetch_quotas() -> Reading<Vec<FetchQuota>>;
        quorum() -> Reading<Option<Quorum>>;
        leader_epochs(partitions: &[TopicPartition]) -> Vec<Reading<i32>>;
        min_in_sync(topics: &[String]) -> Vec<Reading<Option<usize>>>;
        quotas() -> Reading<Quotas>;
        controller_time() -> Reading<Timestamp>;
        open_transactions(led: &[(TopicPartition, i32)]) -> Vec<Reading<Vec<OpenTransaction>>>;
        running_transactions(brokers: &[i32]) -> Vec<Reading<Vec<RunningTransaction>>>;
        lists_every_transaction() -> Reading<bool>;
        caps_min_in_sync(brokers: &[i32]) -> Vec<Reading<bool>>;
        topics_on(brokers: &[i32]) -> Vec<Reading<BTreeSet<String>>>;
        validate(request: &AdminRequest) -> Reading<()>;
    }

    fn groups_on(&self, brokers: &[i32], within: Duration) -> Vec<Reading<Vec<String>>> {
        let mut answers = self.admin().groups_on(brokers, within);
        for groups in answers.iter_mut().flatten() {
            groups.retain(|it| self.lists(Resource::Group(it)));
        }
        answers
    }

    fn lists_every_group(&self, _: Duration) -> Reading<bool> {
        Err(Fault::new(FaultKind::Denied, ROLE_HIDES_GROUPS))
    }

    fn group_epoch(&self, group: &str, coordinator: i32, within: Duration) -> Reading<i32> {
        self.admit(group)?;
        self.admin().group_epoch(group, coordinator, within)
    }

    fn share_offsets(&self, groups: &[String], within: Duration) -> Vec<Reading<ShareOffsets>> {
        self.of_each(groups, |groups| self.admin().share_offsets(groups, within))
    }
}
