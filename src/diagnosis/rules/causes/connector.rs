//! The state of the sink connector whose group this is.

use std::collections::BTreeSet;

use super::{Symptoms, troubled};
use crate::diagnosis::facts::Facts;
use crate::diagnosis::phrases::NO_RESET_TO_LATEST;
use crate::diagnosis::rules::{Basis, Found, Weight};
use crate::model::connector::{WorkState, WorkStatus};
use crate::model::finding::FindingKind;
use crate::model::words::{code, listed, number, run_command};

pub fn find(facts: &Facts, _: &Symptoms) -> Option<Found> {
    let connector = facts.evidence.inspection.as_ref()?.connector.as_ref()?;
    let name = code(&connector.name);
    let is_failed = |it: &WorkStatus| it.state == WorkState::Failed;
    let failed: Vec<_> = connector
        .tasks
        .iter()
        .filter(|it| is_failed(&it.1))
        .collect();
    let told = |status: &WorkStatus| {
        let cause = status
            .cause
            .as_ref()
            .map(|it| format!(" with {}", code(it)));
        format!("on {}{}", code(&status.worker), cause.unwrap_or_default())
    };
    let (kind, summary, evidence, advice) = if !failed.is_empty() || is_failed(&connector.status) {
        let own = Some(&connector.status).filter(|it| is_failed(it));
        let failures: BTreeSet<_> = failed.iter().map(|it| &it.1).chain(own).map(told).collect();
        let summary = match failed.len() {
            0 => format!("The connector {name} has failed."),
            count if count == connector.tasks.len() => {
                format!("Every task of the connector {name} has failed.")
            }
            count => format!(
                "{} of the {} tasks of the connector {name} failed.",
                number(count),
                number(connector.tasks.len())
            ),
        };
        (
            FindingKind::ConnectorFailed,
            summary,
            format!("Connect reports a failure {}.", listed(failures)),
            format!(
                "Read the trace in the connector's status, and fix its cause. Then {} restarts \
                 what has failed. A plain restart in Connect leaves the tasks failed.",
                run_command("restart-connector", &[("connector", &connector.name)])
            ),
        )
    } else {
        let state = match connector.status.state {
            WorkState::Paused => "paused",
            WorkState::Stopped => "stopped",
            _ => return None,
        };
        (
            FindingKind::ConnectorPaused,
            format!("The connector {name} is {state}."),
            format!("Connect reports it as {state}, which it does only on request."),
            "Find out who did that and why, and then resume it. It goes on from its commits."
                .into(),
        )
    };
    let waiting = troubled(facts);
    let found = Found::new(kind, &waiting, summary, evidence, advice)
        .avoid(NO_RESET_TO_LATEST)
        .basis(Basis::Stated)
        .began(facts.stopped(&waiting));
    Some(found.weight(Weight::Harm(FindingKind::Inconclusive)))
}
