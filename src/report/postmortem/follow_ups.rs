//! What is left to do, and what would keep the incident from coming back.

use std::time::Duration;

use super::course::Course;
use super::impact::Fate;
use super::{Recorded, bullets};
use crate::changes::{Progress, kind_of};
use crate::model::action::{Action, AdminAction};
use crate::model::app::AppTask;
use crate::model::finding::FindingKind;
use crate::model::incident::Incident;
use crate::model::time::{between, roughly};
use crate::model::words::{code, counted};
use crate::report::layout::Section;

const LATE_DETECTION: Duration = Duration::from_secs(10 * 60);

pub fn section(
    runs: &[Recorded],
    courses: &[Course],
    incident: Option<&Incident>,
) -> Option<Section> {
    let mut sentences = standing_changes(runs);
    for course in courses {
        sentences.extend(open_records(course));
        // A crash loop empties the group between its restarts.
        let findings = course.troubles().flat_map(|(_, diagnosis)| {
            let is_crashing = diagnosis.cause() == FindingKind::CrashLoop;
            (diagnosis.findings.iter())
                .filter(move |it| !(is_crashing && it.kind == FindingKind::NoConsumers))
        });
        sentences.extend(
            findings
                .filter_map(|it| prevention(it.kind))
                .map(String::from),
        );
        let waited = (course.began().zip(course.detected(incident)))
            .map(|((began, _), (detected, _))| between(began, detected));
        sentences.extend(waited.filter(|&it| it > LATE_DETECTION).map(|waited| {
            format!(
                "It went unnoticed for {}. Alert on the age of the oldest unread record of {}.",
                roughly(waited),
                code(course.group)
            )
        }));
    }
    (!sentences.is_empty()).then(|| bullets("Follow-ups", sentences))
}

fn open_records(course: &Course) -> Vec<String> {
    let impact = &course.impact;
    let open = impact.ranges.iter().filter(|it| it.undone_by.is_none());
    open.filter_map(|offsets| {
        let id = code(&offsets.id);
        let is_copied = matches!(offsets.fate, Fate::SetAside { .. });
        let waiting = if is_copied { impact.still_waiting(offsets) } else { 0 };
        Some(match &offsets.fate {
            Fate::SetAside { .. } if waiting == 0 => return None,
            Fate::SetAside { dlq, is_culprit: true } => format!(
                "Offset {} of {id} was never processed, and its copy is in {}. Find its producer, \
                 and repair or drop it.",
                offsets.range.start,
                code(dlq)
            ),
            Fate::SetAside { dlq, .. } => format!(
                "Redrive {} of {id} from {}, before that topic's retention ends.",
                counted(waiting, "bystander"),
                code(dlq)
            ),
            Fate::Skipped | Fate::SkippedElsewhere | Fate::Lost => {
                "Tell the data's owner which records were skipped or lost.".into()
            }
            Fate::Replayed => "Look downstream for duplicates of the replayed records.".into(),
            Fate::SentBack { .. } => {
                "Check what depends on order: the records that were sent back came after newer ones."
                    .into()
            }
        })
    })
    .collect()
}

/// Those that are meant for the time of an incident.
fn standing_changes(runs: &[Recorded]) -> Vec<String> {
    let runs = runs.iter().map(|run| &run.state);
    let standing = runs.filter(|run| run.undone_by.is_none() && run.start.undoes.is_none());
    let is_temporary = |action: &Action| match action {
        Action::Admin(AdminAction::Configure(it)) => it.purpose.is_lasting(),
        Action::Admin(AdminAction::SetQuota(_)) => true,
        Action::App(app) => matches!(app.task, AppTask::Scale(_)),
        _ => false,
    };
    let of_run = standing.flat_map(|run| {
        let all = run.plans.iter().flat_map(Progress::of_each);
        let landed = all.filter(|it| is_temporary(it.action()) && !it.touched().is_empty());
        landed.map(|progress| {
            let done = kind_of(progress.action()).summary(progress);
            format!(
                "Run {} {done}. Keep that, or undo it.",
                code(&run.start.run)
            )
        })
    });
    of_run.collect()
}

fn prevention(kind: FindingKind) -> Option<&'static str> {
    use FindingKind as Kind;
    Some(match kind {
        Kind::CrashLoop => {
            "Have the consumer send a record that it cannot process to a dead-letter topic, in \
             place of crashing."
        }
        Kind::StuckPartition | Kind::StalledGroup | Kind::ThroughputCollapsed => {
            "Give the consumer's calls and retries a time limit, and alert on what it depends on."
        }
        Kind::BrokerFault | Kind::UnderReplicated => {
            "Check that the group's topics have three replicas, on different racks."
        }
        Kind::DataLoss | Kind::RetentionRisk => {
            "Keep records for longer than it takes to notice and repair an outage."
        }
        Kind::OffsetBeyondEnd => "Reset a topic's groups whenever it is recreated or restored.",
        Kind::NoConsumers | Kind::MembersLost | Kind::StaticMemberAbsent => {
            "Alert when the application has fewer instances than it should."
        }
        Kind::Rebalancing | Kind::PollIntervalExceeded | Kind::SlowPolls => {
            "Size `max.poll.records` so that the slowest batch fits well within \
             `max.poll.interval.ms`; the runbook `audit-consumer-config` checks that."
        }
        Kind::OpenTransaction => "Review the producer's `transaction.timeout.ms`.",
        Kind::HotPartition => "Choose a key that spreads the records more evenly.",
        Kind::SlowMember => "Find what made one host slower than the others.",
        Kind::ProducerSurge => "Ask the producer's owner whether such a surge will come again.",
        Kind::UnderProvisioned => "Size the consumers for the peak input, with room to catch up.",
        Kind::OffsetsSkipped => "Review who may reset the group, and its `auto.offset.reset`.",
        Kind::ConnectorFailed | Kind::ConnectorPaused => {
            "Alert on the state of the connector's tasks."
        }
        Kind::CheckpointsStopped => "Alert on the job's failed checkpoints.",
        Kind::MixedApplications => "Give each application a `group.id` of its own.",
        Kind::Throttled => "Size the quota for the peak input, with room to catch up.",
        _ => return None,
    })
}
