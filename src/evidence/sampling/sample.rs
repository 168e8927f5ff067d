//! Reads groups as they are now.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use super::logs::Logs;
use crate::cluster::Reader;
use crate::cluster::deadline::Deadline;
use crate::host::clock::Clock;
use crate::host::threads::together;
use crate::model::evidence::{Committed, PartitionSample, Sample, is_foreign, is_outage};
use crate::model::group::{Commit, Commits, GroupInfo, GroupKind, ShareOffset, ShareOffsets};
use crate::model::names::ITS_GROUPS_ARE;
use crate::model::names::did_you_mean;
use crate::model::partition::TopicPartition;
use crate::model::reading::{Fault, FaultKind, Reading};
use crate::model::words::{code, counted, listed};

/// One sample for each group, in order. A group fails only when nothing can be said of it; any
/// other failed reading becomes an unknown and a gap.
pub fn sample(
    reader: &dyn Reader,
    clock: &dyn Clock,
    groups: &[String],
    within: Duration,
) -> Vec<Reading<Sample>> {
    let deadline = Deadline::after(within);
    // Commits are read before log ends, so that a busy group's commit never seems to lie beyond the
    // end.
    let (infos, commits) = together(
        || reader.groups(groups, within / 2),
        || reader.commits(groups, within / 2),
    );
    let is_share =
        |info: &Reading<GroupInfo>| info.as_ref().is_ok_and(|it| it.kind == GroupKind::Share);
    let shares = groups.iter().zip(&infos).filter(|(_, info)| is_share(info));
    let shares: Vec<String> = shares.map(|(group, _)| group.clone()).collect();
    let mut share_offsets = reader
        .admin_reader()
        .share_offsets(&shares, deadline.half())
        .into_iter();
    let at = clock.now();
    let mut samples: Vec<_> = infos
        .into_iter()
        .zip(commits)
        .map(|(info, commits)| {
            let progress = match is_share(&info).then(|| share_offsets.next()).flatten() {
                Some(offsets) => offsets.map(of_share_offsets),
                None => commits.map(of_commits),
            };
            begin(info, progress)
        })
        .collect();
    explain_failures(reader, groups, &mut samples, deadline);

    let logs = Logs::read(reader, samples.iter().flatten(), deadline);
    for sample in samples.iter_mut().flatten() {
        sample.at = Some(at);
        logs.fill(sample);
        for row in &mut sample.partitions {
            row.out_of_order = sample.kind == GroupKind::Share;
        }
    }
    reread_out_of_range(reader, groups, &mut samples, deadline);
    for sample in samples.iter_mut().flatten() {
        sample.gaps.extend(unread_partitions(&sample.partitions));
        sample.gaps.extend(untold_lag(&sample.partitions));
    }
    samples
}

/// Each partition's commit or start offset, and the lag that the broker gives with it.
type Progress = Vec<(TopicPartition, Reading<(Committed, Option<i64>)>)>;

fn of_commits(commits: Commits) -> Progress {
    let position = |commit: Commit| (Committed::At(commit.offset), None);
    commits
        .into_iter()
        .map(|(id, commit)| (id, commit.map(position)))
        .collect()
}

fn of_share_offsets(offsets: ShareOffsets) -> Progress {
    let position = |it: ShareOffset| (it.start.map_or(Committed::Never, Committed::At), it.lag);
    offsets
        .into_iter()
        .map(|(id, offset)| (id, offset.map(position)))
        .collect()
}

/// The group's side of a sample: its members, and the partitions that it owns or has committed.
fn begin(info: Reading<GroupInfo>, commits: Reading<Progress>) -> Reading<Sample> {
    let mut sample = Sample::default();
    match (info, &commits) {
        (Ok(info), _) => {
            (sample.state, sample.kind) = (info.state, info.kind);
            // An empty list would call the group dead.
            sample.members = (!info.is_opaque()).then_some(info.members);
        }
        (Err(fault), Ok(commits)) if !commits.is_empty() => {
            sample
                .gaps
                .push(format!("The members could not be read: {fault}."));
            sample.fault = Some(fault);
        }
        (Err(fault), _) => return Err(fault),
    }

    let mut rows = BTreeMap::new();
    let absent = if commits.is_ok() {
        Committed::Never
    } else {
        Committed::Unknown
    };
    let blank = |id: &TopicPartition| PartitionSample {
        committed: absent,
        ..PartitionSample::unknown(id.clone())
    };
    for member in sample.members.iter().flatten() {
        for id in &member.assignment {
            let is_shared = sample.kind == GroupKind::Share && rows.contains_key(id);
            let member = (!is_shared).then(|| member.id.clone());
            rows.insert(
                id.clone(),
                PartitionSample {
                    member,
                    ..blank(id)
                },
            );
        }
    }
    match commits {
        Ok(commits) => {
            for (id, commit) in commits {
                let row = rows.entry(id).or_insert_with_key(blank);
                (row.committed, row.reported_lag) =
                    *commit.as_ref().unwrap_or(&(Committed::Unknown, None));
                row.fault = commit.err();
            }
        }
        Err(_) if is_foreign(sample.kind) => {}
        Err(fault) => {
            sample
                .gaps
                .push(format!("The commits could not be read: {fault}."));
            sample.fault = Some(fault);
        }
    }
    sample.partitions = rows.into_values().collect();
    Ok(sample)
}

/// A missing group gets the nearest names. A silent coordinator in a cluster that answers is itself
/// evidence.
fn explain_failures(
    reader: &dyn Reader,
    groups: &[String],
    samples: &mut [Reading<Sample>],
    deadline: Deadline,
) {
    let (mut listing, mut cluster_answers) = (None, None);
    for (group, sample) in groups.iter().zip(samples) {
        let Err(fault) = sample else { continue };
        if fault.kind == FaultKind::NotFound {
            let known = listing
                .get_or_insert_with(|| reader.list_groups(deadline.half()).unwrap_or_default());
            let others = || {
                known
                    .iter()
                    .map(|listing| listing.group.as_str())
                    .filter(|name| name != group)
            };
            let hint = did_you_mean(group, others()).unwrap_or_else(|| match others().next() {
                Some(_) => format!("{ITS_GROUPS_ARE} {}", listed(others().map(code))),
                None => "it lists no other group either, so check the cluster's address and your \
                         ACLs"
                    .into(),
            });
            let stop = if hint.ends_with('?') { "" } else { "." };
            fault.detail = format!(
                "the cluster has no group {}; {hint}{stop} If the name is right, its commits may \
                 have expired or been deleted, and its next start then follows `auto.offset.reset`",
                code(group)
            );
        } else if is_outage(fault)
            && *cluster_answers.get_or_insert_with(|| reader.cluster(deadline.half()).is_ok())
        {
            *sample = Ok(Sample::unread(fault.clone()));
        }
    }
}

/// A commit outside the log may be a race with a leader change or a purge, so it must show on a
/// second read.
fn reread_out_of_range(
    reader: &dyn Reader,
    groups: &[String],
    samples: &mut [Reading<Sample>],
    deadline: Deadline,
) {
    let is_outside = |row: &PartitionSample| row.is_beyond_end() || row.deleted() > Some(0);
    let (names, mut doubtful): (Vec<String>, Vec<&mut Sample>) = groups
        .iter()
        .zip(samples)
        .filter_map(|(group, sample)| Some((group, sample.as_mut().ok()?)))
        .filter(|(_, sample)| sample.partitions.iter().any(is_outside))
        .map(|(group, sample)| (group.clone(), sample))
        .unzip();
    if names.is_empty() {
        return;
    }
    let commits = reader.commits(&names, deadline.half());
    let rows = doubtful.iter().flat_map(|sample| &sample.partitions);
    let ids: BTreeSet<_> = rows
        .filter(|row| is_outside(row))
        .map(|row| row.id.clone())
        .collect();
    let ends = super::logs::ends(reader, ids, deadline.left());
    for (sample, commits) in doubtful.iter_mut().zip(commits) {
        for row in sample.partitions.iter_mut().filter(|row| is_outside(row)) {
            if let Some(Ok(commit)) = commits
                .as_ref()
                .ok()
                .and_then(|commits| commits.get(&row.id))
            {
                row.committed = Committed::At(commit.offset);
            }
            match ends.get(&row.id) {
                Some(Ok(end)) => row.log_end = Some(*end),
                Some(Err(fault)) => (row.log_end, row.fault) = (None, Some(fault.clone())),
                None => {}
            }
        }
    }
}

/// One sentence for each kind of fault, however many partitions it hit.
fn unread_partitions(rows: &[PartitionSample]) -> Vec<String> {
    let mut kinds: Vec<(&Fault, Vec<&TopicPartition>)> = Vec::new();
    let mut places = HashMap::new();
    for (row, fault) in rows
        .iter()
        .filter_map(|row| Some((row, row.fault.as_ref()?)))
    {
        let place = *places
            .entry(std::mem::discriminant(&fault.kind))
            .or_insert(kinds.len());
        if place == kinds.len() {
            kinds.push((fault, Vec::new()));
        }
        kinds[place].1.push(&row.id);
    }
    let sentence = |(fault, ids): (&Fault, Vec<&TopicPartition>)| {
        format!(
            "{} could not be read ({}): {fault}.",
            counted(ids.len(), "partition"),
            listed(ids.iter().map(code))
        )
    };
    kinds.into_iter().map(sentence).collect()
}

fn untold_lag(rows: &[PartitionSample]) -> Option<String> {
    let is_untold = |row: &&PartitionSample| {
        row.out_of_order && row.committed.offset().is_some() && row.reported_lag.is_none()
    };
    let ids: Vec<_> = rows
        .iter()
        .filter(is_untold)
        .map(|row| code(&row.id))
        .collect();
    (!ids.is_empty()).then(|| {
        format!(
            "The broker gives no lag for this share group on {}. Brokers before Kafka 4.2 never do.",
            listed(ids)
        )
    })
}
