use serde_json::Value;

use super::{GROUP, seen_groups};
use crate::diagnosis::{self, Thresholds};
use crate::journal::Event;
use crate::model::exhibit::Exhibit;
use crate::model::finding::{Diagnosis, FindingKind, Shape, Trend};
use crate::runbook::spec::Type::{Duration, Integer, Number};
use crate::runbook::spec::{Argument, Holds, Output, Role, StepSpec, variants};
use crate::steps::{Arguments, Context, Halt, StepKind, bulky, output};

const ARGUMENTS: &[Argument] = &[
    GROUP,
    Argument::with_default(
        "healthy_delay",
        Duration,
        "10s",
        "A backlog of up to this much work, just after a commit, is healthy.",
    ),
    Argument::with_default(
        "marker_lag",
        Integer,
        "1",
        "This much lag on a partition passes for transaction markers, unless a record is found there.",
    ),
    Argument::with_default(
        "small_lag",
        Integer,
        "100",
        "For pastes without times: this much lag on a partition that moves is healthy.",
    ),
    Argument::with_default(
        "rate_window",
        Duration,
        "1m",
        "Rates are taken over this long, or over four commit intervals if that is longer.",
    ),
    Argument::with_default(
        "trend_share",
        Number,
        "0.05",
        "Rates in and out that differ by less than this share are flat.",
    ),
    Argument::with_default(
        "commit_interval",
        Duration,
        "5s",
        "The time between commits that is assumed until it has been seen.",
    ),
    Argument::with_default(
        "longest_commit_interval",
        Duration,
        "1m",
        "While no commits have been seen, only a backlog older than this can be a stall.",
    ),
    Argument::with_default(
        "stall_commits",
        Number,
        "2.5",
        "A commit stands still once a backlog has waited for this many commit intervals.",
    ),
    Argument::with_default(
        "shortest_stall",
        Duration,
        "5s",
        "However often the group commits, a shorter pause is no stall.",
    ),
    Argument::with_default(
        "hot_ratio",
        Number,
        "3",
        "A hot partition takes this many times the median input of its topic's others.",
    ),
    Argument::with_default("surge_ratio", Number, "2", "A surge is this many times the earlier input."),
    Argument::with_default(
        "surge_baseline",
        Duration,
        "1m",
        "A topic needs this much past before it can have a surge.",
    ),
    Argument::with_default("rebalances", Integer, "3", "This many rejoins in a row are `rebalancing`."),
    Argument::with_default(
        "retention_horizon",
        Duration,
        "1d",
        "Unread records that expire within this are a `retention_risk`.",
    ),
];

/// The kinds after `healthy` are only ever notes.
pub const VERDICT: Holds = Holds::OneOf(|| variants::<FindingKind>()[..=FindingKind::Healthy as usize].to_vec());

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "classify",
        about: "Says what is wrong, from all the evidence so far. Of several groups, each is diagnosed, and the output \
                is the most urgent one's. The other arguments are the thresholds of the rules.",
        role: Role::ReadsGroup,
        arguments: ARGUMENTS,
        one_of: &[],
        outputs: &[
            Output::text("group", "The group that the rest is about."),
            Output::of("verdict", VERDICT, "The kind of the most urgent finding."),
            Output::of(
                "shape",
                Holds::OneOf(variants::<Shape>),
                "`none`, `uniform`, `skewed`, `one_member` or `unowned`.",
            ),
            Output::of("trend", Holds::OneOf(variants::<Trend>), "`growing`, `shrinking`, `flat` or `unknown`."),
            Output::text("began", "When the trouble started."),
            Output::flag("began_is_bound", "True when it started then or earlier."),
            Output::number("rate_in", "Records written a second."),
            Output::number("rate_out", "Records committed a second."),
            Output::text("data_risk", "Whether data is lost or at risk, in a sentence."),
            Output::texts("gaps", "What could not be seen, a sentence each."),
            Output::of(
                "findings",
                Holds::Rows(&[("kind", Holds::OneOf(variants::<FindingKind>))]),
                "Each has `kind`, `partitions`, `summary`, `evidence`, `advice` and `avoid`.",
            ),
            Output::new(
                "outlook",
                "`oldest_unread_seconds`, `catch_up_seconds`, `expiry_seconds`, `deleted_records`, `readable_records`, \
                 `consumers_needed`, `commit_interval_seconds`, `window_needed_seconds`, and `sentences` that tell them.",
            ),
            Output::texts("shared_causes", "The brokers and topics behind several groups' trouble, a sentence each."),
        ],
    },
    run,
};

fn run(cx: &mut Context, arguments: Arguments) -> Result<Value, Halt> {
    let named = arguments.0.get("group").and_then(Value::as_str).map(str::to_owned);
    if let Some((name, _)) =
        arguments.0.iter().find(|(_, value)| value.as_f64().is_some_and(|number| !(0.0..=1e9).contains(&number)))
    {
        return Err(Halt::BadInput(format!("`{name}` must be from 0 to 1,000,000,000")));
    }
    let thresholds: Thresholds = arguments.parse()?;
    thresholds.check().map_err(Halt::BadInput)?;
    let groups = seen_groups(cx, named)?;
    let evidence = groups.iter().filter_map(|group| cx.evidence(group));
    let diagnosed: Vec<_> = evidence.map(|evidence| (evidence, diagnosis::classify(evidence, &thresholds))).collect();
    let causes = diagnosis::shared_causes(&diagnosed);
    let diagnosed: Vec<_> = diagnosed.into_iter().map(|(evidence, found)| (evidence.group.clone(), found)).collect();
    for (group, diagnosis) in diagnosed {
        cx.record(Event::Diagnosed { group, diagnosis })?;
    }
    if let Some(first) = causes.first() {
        let (title, headline) = ("Shared causes (inferred)".into(), Some(first.clone()));
        cx.exhibit(Exhibit { title, headline, sentences: causes.clone(), ..Exhibit::default() })?;
    }

    let ranked = cx.state().ranked();
    let (group, worst, _) = ranked
        .iter()
        .find(|(group, ..)| groups.iter().any(|own| own == group))
        .ok_or_else(|| Halt::Failed("there is no group to classify".into()))?;
    let mut output = output(Diagnosis { findings: Vec::new(), ..(*worst).clone() })?;
    output["findings"] = bulky(&worst.findings, worst.findings.iter().map(|finding| finding.partitions.len()).sum())?;
    (output["group"], output["shared_causes"]) = ((*group).into(), causes.into());
    Ok(output)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runbook::spec::Presence;

    #[test]
    fn every_threshold_is_an_argument_with_the_same_default() {
        let declared = ARGUMENTS.iter().filter_map(|argument| match argument.presence {
            Presence::Default(text) => {
                Some((argument.name.to_owned(), serde_json::from_str(text).unwrap_or(text.into())))
            }
            _ => None,
        });
        let declared = Arguments(declared.collect());
        let defaults = output(Thresholds::default()).unwrap();
        assert!(declared.0.keys().eq(defaults.as_object().unwrap().keys()));
        assert_eq!(declared.parse(), Ok(Thresholds::default()));
    }
}
