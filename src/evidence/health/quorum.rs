//! The health of the KRaft quorum.

use super::findings::{Finding, Kind};
use super::survey::{Survey, explained};
use crate::context::{Context, Halt};
use crate::model::admin::{Quorum, brokers_text};
use crate::model::reading::{FaultKind, Reading};
use crate::model::words::counted;

const UNAVAILABLE: &str = "Stop no broker. Check that a majority of the controllers run and reach \
                           each other. Until they do, no leader can be elected and nothing can be \
                           changed.";
const DEGRADED: &str = "Start that controller again, or check its disk and network. Before you \
                        stop any other, ask `lagbook run check-broker-stop -i brokers=";

impl Survey {
    pub fn read_quorum(&mut self, cx: &mut Context) -> Result<(), Halt> {
        self.take_quorum(cx.reader()?.admin_reader().quorum(cx.within()?));
        Ok(())
    }

    pub(super) fn take_quorum(&mut self, reading: Reading<Option<Quorum>>) {
        if let Err(fault) = &reading {
            let cause = explained(fault);
            (self.gaps).push(format!("The KRaft quorum could not be read: {cause}."));
        }
        self.quorum = reading.transpose();
    }

    pub fn known_quorum(&self) -> Option<&Quorum> {
        self.quorum.as_ref()?.as_ref().ok()
    }

    /// A broker that has just died still looks caught up to the quorum's leader.
    pub fn sound_voters(&self) -> Vec<i32> {
        let voters = self.known_quorum().into_iter().flat_map(|it| &it.voters);
        voters
            .filter(|voter| voter.is_caught_up() && !self.down.contains_key(&voter.id))
            .map(|voter| voter.id)
            .collect()
    }

    /// Under KRaft, the controller that the cluster names to clients is any broker.
    pub fn active_controller(&self) -> Option<i32> {
        match &self.quorum {
            None => self.cluster.controller,
            Some(_) => self.known_quorum().map(|quorum| quorum.leader),
        }
    }
}

pub(super) fn finding(survey: &Survey) -> Option<Finding> {
    let (kind, summary, advice, brokers) = match survey.quorum.as_ref()? {
        Err(fault) if matches!(fault.kind, FaultKind::Timeout | FaultKind::NoLeader) => (
            Kind::QuorumUnavailable,
            "No controller answers, so the KRaft quorum may have lost its majority.".to_owned(),
            UNAVAILABLE.to_owned(),
            Vec::new(),
        ),
        Err(_) => return None,
        Ok(quorum) => {
            let sound = survey.sound_voters();
            let voters = quorum.voters.iter().map(|voter| voter.id);
            let failed: Vec<i32> = voters.filter(|id| !sound.contains(id)).collect();
            failed.first()?;
            let summary = format!(
                "Controller {} is down or behind: the KRaft quorum has {} of {}, and needs {}.",
                brokers_text(&failed),
                sound.len(),
                counted(quorum.voters.len(), "voter"),
                quorum.majority()
            );
            let advice = format!("{DEGRADED}{}`.", quorum.leader);
            (Kind::QuorumDegraded, summary, advice, failed)
        }
    };
    Some(Finding {
        kind,
        summary,
        advice,
        brokers: brokers.into_iter().collect(),
        partitions: Default::default(),
        topics: Default::default(),
        groups: Vec::new(),
    })
}

/// For the report.
pub fn sentence(survey: &Survey) -> Option<String> {
    let quorum = survey.known_quorum()?;
    Some(format!(
        "Node {} is the active controller. The KRaft quorum has {} of {} caught up.",
        quorum.leader,
        survey.sound_voters().len(),
        counted(quorum.voters.len(), "voter")
    ))
}
