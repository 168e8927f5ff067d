//! The usual remedy for each kind of finding.

use super::Action;
use crate::model::finding::FindingKind;

/// The action, and what to say where it is left to a person: what they must do, and why.
pub fn usual(kind: FindingKind) -> (Action, &'static str) {
    use FindingKind as Kind;
    let by_hand = |statement| (Action::ByHand, statement);
    match kind {
        Kind::Healthy
        | Kind::Recovered
        | Kind::Deploying
        | Kind::ScheduledJob
        | Kind::CommitsOneShort
        | Kind::CommitsWithoutMembers
        | Kind::CompactedTopic => (Action::Nothing, "Nothing needs a fix."),
        Kind::CatchingUp | Kind::OffsetsRewound => (
            Action::Wait,
            "Wait. The group is working off its backlog, and a change would only pause it.",
        ),
        Kind::CrashLoop | Kind::StuckPartition => (
            Action::Skip,
            "Read the consumer's log, and restart it if it hangs. No record stands out, so lagbook \
             proposes no skip.",
        ),
        Kind::DataLoss | Kind::OffsetBeyondEnd => (
            Action::ReadFromStart,
            "Stop the consumers, and reset those partitions to the start of the log.",
        ),
        Kind::OffsetsSkipped => (
            Action::Replay,
            "Tell the data's owner which records were skipped. lagbook can replay them only while \
             the log has them and it can read the group's own history.",
        ),
        Kind::RetentionRisk => (
            Action::ExtendRetention,
            "Raise the topic's retention. lagbook could not read the present limit.",
        ),
        Kind::NoConsumers => (
            Action::Start,
            "Start the consumers. lagbook can do that only with an app in the profile's `apps`.",
        ),
        Kind::StalledGroup => (
            Action::Restart,
            "Free what the consumers wait for, or restart them. lagbook can restart them only \
             with an app in the profile's `apps`.",
        ),
        Kind::UnderProvisioned | Kind::ProducerSurge | Kind::MembersLost | Kind::SlowPolls => (
            Action::Scale,
            "Add consumers, or make each one faster. lagbook can add them only with an app in the \
             profile's `apps`, and only while there are partitions for them.",
        ),
        Kind::BrokerFault | Kind::UnderReplicated => by_hand(
            "Bring the broker back, and then restore its leaders with the runbook `elect-leaders`. \
             If it is gone for good, `drain-broker` moves its replicas. No change to the group helps.",
        ),
        Kind::OpenTransaction => (
            Action::AbortTransaction,
            "Have the producer commit or abort its transaction. lagbook does not end a \
             transaction that may be live.",
        ),
        Kind::Rebalancing => by_hand(
            "Find the member that keeps leaving, and fix or stop it. A restart of all of them \
             would only be one more rebalance.",
        ),
        Kind::HotPartition => by_hand(
            "Spread the hot key, or make its consumer faster. Only the producer chooses keys, and \
             more consumers cannot share one partition.",
        ),
        Kind::SlowMember => by_hand(
            "Restart or replace the slow member. lagbook acts on a whole application, not on one \
             of its hosts.",
        ),
        Kind::NeverCommitted => by_hand(
            "Check that a consumer reads those partitions and commits. Where a group begins is \
             its owner's choice.",
        ),
        Kind::Inconclusive | Kind::BadTimestamps => by_hand(
            "Look again, or for longer. lagbook proposes no change while the evidence does not \
             decide.",
        ),
        Kind::ConnectorFailed => (
            Action::RestartConnector,
            "Fix what the task failed on, and restart it. lagbook can do that only with \
             `--connect URL`.",
        ),
        Kind::ConnectorPaused => by_hand(
            "Ask who paused the connector, and resume it through Kafka Connect. Somebody chose \
             this, and lagbook cannot see why.",
        ),
        Kind::CheckpointsStopped => by_hand(
            "Fix the job's checkpoints. It starts from those and not from the group's offsets, so \
             no change in Kafka helps.",
        ),
        Kind::PollIntervalExceeded => by_hand(
            "Lower `max.poll.records`, or make the work faster, and deploy that. lagbook cannot \
             change an application's settings, and no record is at fault.",
        ),
        Kind::StaticMemberAbsent => by_hand(
            "Start the missing instance, or wait for its session to end. Kafka cannot tell \
             lagbook whether it is gone or only restarting.",
        ),
        Kind::MixedApplications => by_hand(
            "Give one of the applications a `group.id` of its own. Only their owners know which.",
        ),
        Kind::Throttled => (
            Action::RaiseQuota,
            "Ask the cluster's owner to raise the quota, with the runbook `set-quota`. It is a \
             default that other clients have too, so lagbook proposes no value.",
        ),
        Kind::ThroughputCollapsed => by_hand(
            "Find what each record now waits for, or roll back the latest deploy. That lies \
             outside Kafka, and more consumers would wait for the same thing.",
        ),
        Kind::DelayedOnPurpose => by_hand(
            "Ask the owner whether the delay is meant, and set the alert above it. lagbook cannot \
             see what the application intends.",
        ),
        Kind::AbandonedTopic => by_hand(
            "Ask the owner whether the group should still read that topic. If not, the runbook \
             `delete-group` removes its commits. lagbook cannot see what the application intends.",
        ),
        Kind::IdleMembers => by_hand(
            "Change the assignor, or run fewer consumers. lagbook cannot change an application's \
             settings.",
        ),
        Kind::InputStopped => by_hand(
            "Check the producers. lagbook cannot see or start them, and the group has nothing to \
             read.",
        ),
    }
}
