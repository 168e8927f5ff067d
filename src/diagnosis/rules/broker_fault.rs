//! A partition without a leader, or an unreachable broker.

use std::collections::BTreeSet;

use super::Found;
use crate::diagnosis::facts::Facts;
use crate::diagnosis::phrases::names;
use crate::model::evidence::is_outage;
use crate::model::finding::FindingKind;
use crate::model::words::{counted, listed, number};

pub fn find(facts: &Facts) -> Option<Found> {
    let unread = facts.matching(|part| part.row.fault.as_ref().is_some_and(is_outage));
    let coordinator = facts.latest.fault.as_ref().filter(|fault| is_outage(fault));
    let down = &facts.latest.brokers_down;
    let silent: BTreeSet<i32> = unread.iter().filter_map(|part| part.row.leader).collect();
    let brokers = |ids: Vec<i32>| match ids[..] {
        [id] => format!("Broker {id} is"),
        _ => format!("Brokers {} are", listed(ids.iter().map(i32::to_string))),
    };
    let cause = if !down.is_empty() {
        format!("{} down", brokers(down.clone()))
    } else if !silent.is_empty() {
        format!("{} not answering", brokers(silent.into_iter().collect()))
    } else if !unread.is_empty() {
        "A broker is down or electing leaders".into()
    } else {
        coordinator?;
        "The group's coordinator is not answering".into()
    };
    let effect = match (&unread[..], coordinator) {
        ([], Some(_)) => {
            "the group cannot be read, and its consumers probably cannot commit".into()
        }
        ([], None) => "every partition still has a leader".into(),
        (unread, _) => format!("{} cannot be read", names(unread)),
    };
    let evidence = match unread
        .first()
        .and_then(|part| part.row.fault.as_ref())
        .or(coordinator)
    {
        Some(fault) if unread.is_empty() => {
            format!("The cluster answers, but not for this group: {fault}.")
        }
        Some(fault) => {
            let all = counted(facts.parts.len(), "partition");
            format!(
                "{} of {all} gave no offsets: {fault}.",
                number(unread.len())
            )
        }
        None => {
            "It holds replicas of this group's partitions, and the cluster does not list it.".into()
        }
    };
    let advice = "Fix the broker first, then triage again. `lagbook run cluster-health` shows all \
                  that it affects.";
    let found = Found::new(
        FindingKind::BrokerFault,
        &unread,
        format!("{cause}; {effect}."),
        evidence,
        advice,
    );
    Some(found.avoid(
        "Do not restart consumers or reset offsets for this: they go on when the broker is back.",
    ))
}
