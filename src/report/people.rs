//! Who acted, and how that is known.

use crate::journal::{Approval, Operator, PlanState};
use crate::model::access::{Identity, LoginKind};
use crate::model::time::utc;
use crate::model::words::code;

/// "`ana` (verified)".
pub fn named(name: &str, identity: Identity) -> String {
    format!("{} ({})", code(name), identity.name())
}

pub fn operator(who: &Operator) -> String {
    match who.login_kind() {
        Some(LoginKind::Token) => format!("the token {}", code(&who.name)),
        Some(LoginKind::Alert) => "an alert".into(),
        _ => named(&who.name, who.identity()),
    }
}

/// "Approved by … at …", where anyone has.
pub fn approvals(plan: &PlanState) -> Option<String> {
    let one = |it: &Approval| format!("{} at {}", named(&it.by.name, it.identity), utc(it.at));
    let all = Vec::from_iter(plan.approvals().map(one)).join(" and by ");
    match (&plan.endorsed, &plan.approved) {
        (_, Some(_)) => Some(format!("Approved by {all}")),
        (Some(_), None) => Some(format!("The first of two approvals was given by {all}")),
        (None, None) => None,
    }
}
