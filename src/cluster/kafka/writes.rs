//! Changes. Each is sent once, after a read has shown the way to be open, so that an unreachable cluster is a plain
//! rejection. Once it is sent, only an answer that proves the opposite keeps it from being `Unanswered`.

use std::collections::{HashMap, HashSet};
use std::sync::mpsc::channel;

use super::client::{Client, Failed};
use super::faults::Subject;
use super::ffi::{Answer, Code, Request, Role};
use super::names::{check_group, check_partition};
use crate::cluster::deadline::Deadline;
use crate::cluster::{WriteFault, Written, only};
use crate::model::group::Commit;
use crate::model::partition::TopicPartition;
use crate::model::reading::{Fault, FaultKind, Reading};
use crate::model::record::Record;
use crate::model::words::code;

const LONGEST_METADATA: usize = i16::MAX as usize;

/// No retries, so that no record is ever appended twice; one request at a time, so that they stay in order.
const PRODUCER: [(&str, &str); 10] = [
    ("acks", "all"),
    ("retries", "0"),
    ("max.in.flight", "1"),
    ("linger.ms", "2"),
    ("partitioner", "murmur2_random"),
    // The broker is the judge of a record's size, and batches stay well below its usual limit.
    ("message.max.bytes", "100000000"),
    ("batch.size", "262144"),
    ("queue.buffering.max.messages", "0"),
    ("queue.buffering.max.kbytes", "2147483647"),
    ("enable.sparse.connections", "false"),
];

impl Client {
    pub fn commit(&self, group: &str, commits: &[(TopicPartition, Commit)], deadline: Deadline) -> Vec<Written<()>> {
        let subject = Subject::group(group).needing("READ");
        let rows = commits.iter().map(|(partition, commit)| {
            let fit = if commit.offset < 0 {
                Err(Fault::new(FaultKind::Other, format!("the offset for {} is negative", code(partition))))
            } else if commit.metadata.len() > LONGEST_METADATA {
                Err(subject.on(partition).fault(Code::OffsetMetadataTooLarge))
            } else {
                Ok(())
            };
            (partition, fit)
        });
        let request = |sent: &[usize]| Request::Commit {
            group: group.to_owned(),
            commits: sent.iter().map(|&index| commits[index].clone()).collect(),
        };
        self.change_commits(subject, rows.collect(), request, &[], deadline)
    }

    pub fn remove_commits(&self, group: &str, partitions: &[TopicPartition], deadline: Deadline) -> Vec<Written<()>> {
        let request = |sent: &[usize]| Request::RemoveCommits {
            group: group.to_owned(),
            partitions: sent.iter().map(|&index| partitions[index].clone()).collect(),
        };
        let rows = partitions.iter().map(|partition| (partition, Ok(()))).collect();
        let nothing_there = [Code::GroupIdNotFound, Code::UnknownTopicOrPartition];
        self.change_commits(Subject::group(group).needing("DELETE"), rows, request, &nothing_there, deadline)
    }

    /// Sends the rows that are fit to be sent. The `harmless` errors count as success.
    fn change_commits(
        &self,
        subject: Subject,
        mut rows: Vec<(&TopicPartition, Reading<()>)>,
        request: impl Fn(&[usize]) -> Request,
        harmless: &[Code],
        deadline: Deadline,
    ) -> Vec<Written<()>> {
        let (group, mut seen) = (subject.group.unwrap_or_default(), HashSet::new());
        for (partition, fit) in &mut rows {
            let twice = || Fault::new(FaultKind::Other, format!("{} is named twice in one change", code(&partition)));
            let once = seen.insert(*partition).then_some(()).ok_or_else(twice);
            *fit = check_group(group).and(check_partition(partition)).and(once).and(fit.clone());
        }
        let sent: Vec<usize> = (0..rows.len()).filter(|&index| rows[index].1.is_ok()).collect();
        let way = sent.first().map_or(Ok(()), |&first| self.reach_coordinator(group, rows[first].0, deadline));
        let outcome = (way.is_ok() && !sent.is_empty()).then(|| self.tell(request(&sent), deadline));
        let errors: HashMap<&TopicPartition, Option<Code>> = match &outcome {
            Some(Ok(Answer::Rows(rows))) => rows.iter().map(|row| (&row.partition, row.error)).collect(),
            _ => HashMap::new(),
        };
        let written = |(partition, fit): (&TopicPartition, Reading<()>)| {
            fit.and(way.clone()).map_err(WriteFault::Rejected)?;
            let error = match &outcome {
                Some(Err(Failed::Silent(fault))) => return Err(WriteFault::Unanswered(fault.clone())),
                Some(Err(Failed::Refused(refusal))) => Some(refusal.code),
                _ => errors.get(partition).copied().unwrap_or(Some(Code::BadMessage)),
            };
            let error = error.filter(|error| !harmless.contains(error));
            error.map_or(Ok(()), |error| Err(subject.on(partition).write_fault(error)))
        };
        rows.into_iter().map(written).collect()
    }

    /// Leaves the current handle connected to the group's present coordinator.
    fn reach_coordinator(&self, group: &str, partition: &TopicPartition, deadline: Deadline) -> Reading<()> {
        // The change needs time of its own: sent at the last moment, it could only end unanswered.
        let deadline = deadline.at_most(deadline.left() * 3 / 4);
        match only(self.stable_commits(group, std::slice::from_ref(partition), deadline)) {
            Err(fault) if matches!(fault.kind, FaultKind::Unreachable | FaultKind::Timeout | FaultKind::NoLeader) => {
                Err(fault)
            }
            _ => Ok(()),
        }
    }

    pub fn produce(
        &self,
        topic: &str,
        partition: Option<i32>,
        records: &[Record],
        deadline: Deadline,
    ) -> Vec<Written<(i32, i64)>> {
        if records.is_empty() {
            return Vec::new();
        }
        let subject = Subject { partition, ..Subject::topic(topic).needing("WRITE") };
        let ready = self.open(Role::Producer, &PRODUCER).and_then(|producer| {
            let deadline = deadline.at_most(deadline.left() * 3 / 4);
            only(self.topics(&[topic.to_owned()], false, deadline))?;
            let target = partition.map(|partition| TopicPartition::new(topic, partition));
            target.map_or(Ok(0), |target| only(self.leaders_of(&[&target], deadline))).map(|_| producer)
        });
        let producer = match ready {
            Ok(producer) => producer,
            Err(fault) => return vec![Err(WriteFault::Rejected(fault)); records.len()],
        };
        let mut written = vec![Err(subject.write_fault(Code::MessageTimedOut)); records.len()];
        let ((sender, receipts), mut open) = (channel(), 0);
        for (index, record) in records.iter().enumerate() {
            let sender = sender.clone();
            let number = producer.expect(move |answer| drop(sender.send((index, answer))));
            let queued = match record.headers.iter().any(|header| header.name.contains('\0')) {
                true => Err(Code::InvalidRecord),
                false => producer.native().produce(topic, partition, record, number),
            };
            match queued {
                Ok(()) => open += 1,
                Err(error) => written[index] = Err(WriteFault::Rejected(subject.fault(error))),
            }
        }
        for (index, answer) in std::iter::from_fn(|| receipts.recv_timeout(deadline.left()).ok()).take(open) {
            written[index] = match answer {
                Ok(Answer::Delivered { partition, offset }) if offset >= 0 => Ok((partition, offset)),
                Ok(_) => Err(WriteFault::Unanswered(subject.unanswered())),
                Err(refusal) => Err(subject.write_fault(refusal.code)),
            };
        }
        written
    }
}
