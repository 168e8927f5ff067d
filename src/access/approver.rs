//! Whose approval counts for a plan.

use super::plan;
use crate::journal::{Event, Operator, PlanState, RunState};
use crate::model::access::{Identity, Lack, Right};
use crate::model::limits::Limits;
use crate::model::words::code;

/// Why this operator cannot approve.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Objection {
    #[error("only a person can approve a plan, and a token never can")]
    NoPerson,
    #[error(
        "the limit `verified_approver` asks for a login; approve on the pages of `serve`, or with `--server`"
    )]
    Unverified,
    #[error("you cannot approve this plan: {0}")]
    Lacks(Lack),
    #[error("{} started this run, so someone else must approve it{}", code(.author), if *.at_shell { ", with `--as NAME`" } else { "" })]
    IsAuthor { author: String, at_shell: bool },
    #[error("{} has approved this plan, and a second person must approve it too", code(.0))]
    HasEndorsed(String),
}

impl Objection {
    /// What the report says of a run that waits for this reason.
    pub fn wanted(&self) -> Option<String> {
        match self {
            Self::NoPerson | Self::Lacks(_) => None,
            Self::Unverified => Some("Someone who has logged in must approve.".into()),
            Self::IsAuthor { author, .. } => {
                Some(format!("Someone other than {} must approve.", code(author)))
            }
            Self::HasEndorsed(first) => Some(format!(
                "{} has approved. A second person must approve too.",
                code(first)
            )),
        }
    }
}

pub fn objection(
    limits: &[Limits],
    run: &RunState,
    plan: &PlanState,
    operator: &Operator,
) -> Option<Objection> {
    if operator.login_kind().is_some_and(|kind| !kind.is_human()) {
        return Some(Objection::NoPerson);
    }
    if limits.iter().any(|it| it.verified_approver) && operator.identity() != Identity::Verified {
        return Some(Objection::Unverified);
    }
    if let Some(rights) = operator.rights()
        && let Err(lack) = plan::check(rights, Right::Approve, &run.start, &plan.plan)
    {
        return Some(Objection::Lacks(lack));
    }
    let author = &run.start.operator;
    let is_sole_author = operator.is_same_as(author) && !has_coauthor(run);
    if limits.iter().any(|it| it.second_approver) && is_sole_author {
        return Some(Objection::IsAuthor {
            author: author.name.clone(),
            at_shell: operator.login.is_none(),
        });
    }
    let first = plan.endorsed.as_ref().map(|approval| &approval.by);
    let first = first.filter(|first| operator.is_same_as(first));
    first.map(|first| Objection::HasEndorsed(first.name.clone()))
}

/// `second_approver` means that two people have seen the plan. The author is one of them, unless it
/// is a token or an alert, may be the approver under another name, or did not choose it alone.
pub fn needs_two_people(limits: &[Limits], run: &RunState) -> bool {
    let author = &run.start.operator;
    let is_unknown = match author.login_kind() {
        Some(kind) => !kind.is_human(),
        None => limits.iter().any(|it| it.verified_approver),
    };
    limits.iter().any(|it| it.second_approver) && (is_unknown || has_coauthor(run))
}

/// Whether someone else has logged in and answered one of its questions.
fn has_coauthor(run: &RunState) -> bool {
    let (author, mut acting) = (&run.start.operator, &run.start.operator);
    run.timeline.iter().any(|(_, event)| {
        if let Event::Resumed(operator) = event {
            acting = operator;
        }
        matches!(event, Event::Answered { .. })
            && acting.login.is_some()
            && !acting.is_same_as(author)
    })
}
