//! The health of a whole cluster.

mod exhibits;
mod findings;
mod survey;
mod transactions;

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use self::survey::Survey;
use crate::model::group::GroupState;
use crate::model::time::duration_text;
use crate::runbook::spec::{Argument, Holds, Output, Role, StepSpec, Type, variants};
use crate::steps::{Arguments, Context, Halt, StepKind};

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "cluster_health",
        about: "Asks every broker how it is, and names each fault with the partitions and groups that it touches. A \
                cluster of which a part could not be seen is never `healthy`.",
        role: Role::Other,
        arguments: &[
            Argument::with_default(
                "hanging_after",
                Type::Duration,
                "1m",
                "The age at which a running transaction counts as hanging.",
            ),
            Argument::with_default(
                "failover_wait",
                Type::Duration,
                "5s",
                "How long to wait for the cluster to drop a silent broker, so that its groups can be read.",
            ),
        ],
        one_of: &[],
        outputs: &[
            Output::of(
                "verdict",
                Holds::OneOf(|| vec!["healthy", "faulty", "unknown"]),
                "`healthy`, `faulty` or `unknown`.",
            ),
            Output::number("controller", "The controller's id. A KRaft cluster names any of its brokers."),
            Output::of(
                "brokers",
                Holds::Rows(&[
                    ("id", Holds::Number),
                    ("leaders", Holds::Number),
                    ("replicas", Holds::Number),
                    ("free_bytes", Holds::Number),
                    ("up", Holds::Boolean),
                ]),
                "Each has `id`, `address`, `rack`, `up`, `leaders`, `replicas` and `free_bytes`.",
            ),
            Output::of(
                "findings",
                Holds::Rows(&[("kind", Holds::OneOf(variants::<findings::Kind>))]),
                "The most urgent first. Each has `kind`, `summary`, `advice`, `brokers`, `partitions`, `topics` and `groups`.",
            ),
            Output::of(
                "topics",
                Holds::Rows(&[
                    ("partitions", Holds::Number),
                    ("replication_factor", Holds::Number),
                    ("topic", Holds::Text),
                ]),
                "Each has `topic`, `partitions` and `replication_factor`.",
            ),
            Output::of(
                "groups",
                Holds::Rows(&[("members", Holds::Number), ("state", Holds::OneOf(variants::<GroupState>))]),
                "Each has `group`, `state`, `members` and `topics`.",
            ),
            Output::texts("gaps", "What could not be seen, a sentence each."),
        ],
    },
    run,
};

#[derive(Deserialize)]
struct Args {
    #[serde(with = "duration_text")]
    hanging_after: Duration,
    #[serde(with = "duration_text")]
    failover_wait: Duration,
}

fn run(cx: &mut Context, arguments: Arguments) -> Result<Value, Halt> {
    let args: Args = arguments.parse()?;
    let survey = Survey::take(cx, args.failover_wait, args.hanging_after)?;
    let findings = findings::of(&survey);
    let verdict = match findings.iter().any(|finding| finding.kind.is_fault()) {
        true => "faulty",
        false if survey.gaps.is_empty() => "healthy",
        false => "unknown",
    };
    let inventory = exhibits::Inventory::of(&survey);
    exhibits::all(&survey, &findings, &inventory).into_iter().try_for_each(|exhibit| cx.exhibit(exhibit))?;
    Ok(json!({
        "verdict": verdict,
        "controller": survey.cluster.controller,
        "brokers": inventory.brokers,
        "findings": findings,
        "topics": inventory.topics,
        "groups": inventory.groups,
        "gaps": survey.gaps,
    }))
}
