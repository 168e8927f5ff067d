//! The groups that a caller may view, with their lag now. This is one look, and no run.

use serde::Serialize;

use super::{Refusal, Team};
use crate::app;
use crate::cluster::Scoped;
use crate::evidence::{group_scan, sampling};
use crate::model::access::{Resource, Right};
use crate::model::evidence::Sample;
use crate::model::finding::name_of;
use crate::model::reading::Reading;
use crate::model::words::counted;
use crate::serve::auth::Caller;

const MAX_GROUPS: usize = 500;

#[derive(Serialize)]
pub struct Groups {
    pub cluster: String,
    /// The most lag first, after those whose lag is not known.
    pub groups: Vec<GroupLag>,
    /// Sentences on why some may be missing.
    pub gaps: Vec<String>,
}

#[derive(Serialize)]
pub struct GroupLag {
    pub group: String,
    pub state: Option<String>,
    pub members: Option<usize>,
    pub partitions: usize,
    /// Of the partitions whose lag is known.
    pub total_lag: Option<i64>,
    pub unknown_partitions: usize,
    /// Why it could not be read.
    pub fault: Option<String>,
}

impl Team {
    /// Those with `part` in their name.
    pub fn groups(
        &self,
        caller: &Caller,
        cluster: Option<&str>,
        part: &str,
    ) -> Result<Groups, Refusal> {
        let cluster = self.cluster_named(caller, cluster)?;
        let (rights, within) = (self.rights_on(caller, cluster), self.options.timeout);
        let (reader, clock) = app::reader(&self.options_on(cluster))?;
        let listed = group_scan::reachable_groups(&*reader, within);
        let (listed, mut gaps) = listed.map_err(|fault| Refusal::Upstream(fault.detail))?;
        let part = part.trim().to_lowercase();
        let is_wanted = |name: &String| {
            rights.allow(Right::View, Resource::Group(name)) && name.to_lowercase().contains(&part)
        };
        let mut names = Vec::from_iter(listed.into_iter().map(|it| it.group).filter(is_wanted));
        names.sort();
        if names.len() > MAX_GROUPS {
            let more = counted(names.split_off(MAX_GROUPS).len(), "more group");
            gaps.push(format!("Search by name to see {more}."));
        }
        // A group that has just gone would bring the names of those like it.
        let reader = Scoped {
            reader,
            listed: rights.clone(),
            rights,
        };
        let samples = sampling::sample(&reader, &*clock, &names, within);
        let mut groups = Vec::from_iter(names.into_iter().zip(samples).map(lag));
        groups.sort_by_key(|it| std::cmp::Reverse(it.total_lag.unwrap_or(i64::MAX)));
        let cluster = cluster.name.clone();
        Ok(Groups {
            cluster,
            groups,
            gaps,
        })
    }
}

fn lag((group, sample): (String, Reading<Sample>)) -> GroupLag {
    let (fault, sample) = (sample.as_ref().err(), sample.as_ref().ok());
    let fault = fault.or(sample.and_then(|it| it.fault.as_ref()));
    GroupLag {
        group,
        state: sample.map(|it| name_of(it.state)),
        members: sample.and_then(|it| Some(it.members.as_ref()?.len())),
        partitions: sample.map_or(0, |it| it.partitions.len()),
        total_lag: sample.and_then(Sample::total_lag),
        unknown_partitions: sample.map_or(0, Sample::unknown_partitions),
        fault: fault.map(ToString::to_string),
    }
}
