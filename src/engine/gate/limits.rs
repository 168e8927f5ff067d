//! Holds a plan to the team's limits.

use wildmatch::WildMatch;

use crate::changes::kind_of;
use crate::model::limits::Limits;
use crate::model::plan::{Move, Plan};
use crate::model::words::{code, counted, number};

#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum OverLimit {
    #[error("the plan skips up to {}, and the limit `max_skipped` is {}", counted(*.skipped, "record"), number(*.limit))]
    Skipped { skipped: i64, limit: u64 },
    #[error("what the plan discards cannot be counted, and the limit `max_skipped` is {}", number(*.limit))]
    Uncounted { limit: u64 },
    #[error("the {noun} {} is protected by {} in `protected_{noun}s`", code(.name), code(.pattern))]
    Protected {
        noun: &'static str,
        name: String,
        pattern: String,
    },
    #[error("broker {id} is protected by `protected_brokers`")]
    ProtectedBroker { id: i32 },
}

/// Bounds allow no move that skips more than their plan shows, so that is the worst case.
pub(super) fn check(limits: &[Limits], plan: &Plan) -> Result<(), OverLimit> {
    let (mut groups, mut topics) = (Vec::new(), Vec::new());
    let (mut connectors, mut brokers) = (Vec::new(), Vec::new());
    for action in plan.all_actions() {
        let targets = kind_of(action).targets();
        groups.extend(targets.groups);
        topics.extend(targets.topics);
        connectors.extend(targets.connectors);
        brokers.extend(targets.brokers);
    }
    topics.dedup();
    let skipped = plan
        .moves()
        .map(Move::most_skipped)
        .chain(plan.all_actions().map(|it| kind_of(it).discarded()))
        .fold(0, i64::saturating_add);
    for limits in limits {
        protect("group", &limits.protected_groups, &groups)?;
        protect("topic", &limits.protected_topics, &topics)?;
        protect("connector", &limits.protected_connectors, &connectors)?;
        if let Some(&id) = (brokers.iter()).find(|id| limits.protected_brokers.contains(id)) {
            return Err(OverLimit::ProtectedBroker { id });
        }
        if let Some(most) = limits
            .max_skipped
            .filter(|&most| skipped.unsigned_abs() > most)
        {
            return Err(match skipped {
                i64::MAX => OverLimit::Uncounted { limit: most },
                _ => OverLimit::Skipped {
                    skipped,
                    limit: most,
                },
            });
        }
    }
    Ok(())
}

fn protect(noun: &'static str, patterns: &[String], names: &[&String]) -> Result<(), OverLimit> {
    for pattern in patterns {
        let matcher = WildMatch::new(pattern);
        if let Some(name) = names.iter().find(|name| matcher.matches(name)) {
            return Err(OverLimit::Protected {
                noun,
                name: name.to_string(),
                pattern: pattern.clone(),
            });
        }
    }
    Ok(())
}
