use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::cluster::{only, sampling};
use crate::model::evidence::{Description, Observation, Sample};
use crate::model::time::{between, duration_text, roughly};
use crate::model::words::{code, listed, member, number};
use crate::runbook::spec::{Argument, Holds, Output, Role, StepSpec, Type};
use crate::steps::looking::describe;
use crate::steps::{Arguments, Context, Halt, StepKind, output};

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "wait_until",
        about: "Describes the group again and again until a condition holds, and shows who is still in it. Within the \
                condition, the output of its `describe` step is the fresh reading.",
        role: Role::ReadsGroup,
        arguments: &[
            Argument::required("condition", Type::Condition, "For example `steps.describe.members | length == 0`."),
            Argument::with_default("within", Type::Duration, "5m", "The longest wait."),
            Argument::with_default("every", Type::Duration, "1s", "The pause between readings; 100ms at least."),
            Argument::with_default(
                "otherwise",
                Type::Enum(&["fail", "continue"]),
                "fail",
                "What to do when time is up.",
            ),
        ],
        one_of: &[],
        outputs: &[
            Output::flag("met", "Whether the condition came to hold."),
            Output::number("waited_seconds", "How long it took."),
            Output::of("describe", Holds::Like(&describe::OUTPUTS), "The last reading, like the output of `describe`."),
        ],
    },
    run,
};

const SHORTEST_PAUSE: Duration = Duration::from_millis(100);

#[derive(Deserialize)]
struct Args {
    condition: String,
    #[serde(with = "duration_text")]
    within: Duration,
    #[serde(with = "duration_text")]
    every: Duration,
    otherwise: String,
}

fn run(cx: &mut Context, arguments: Arguments) -> Result<Value, Halt> {
    let args: Args = arguments.parse()?;
    let (group, reader, began) = (cx.group(None)?, cx.reader()?, cx.now());
    let mut scope = cx.scope.clone();
    let refreshed: Vec<String> =
        scope.steps.iter().filter(|(_, output)| describes(output, &group)).map(|(id, _)| id.clone()).collect();
    loop {
        let sample = only(sampling::sample(reader, &*cx.world.clock, std::slice::from_ref(&group), cx.within()?))?;
        let description = output(Description::of(&group, &sample))?;
        scope.steps.extend(refreshed.iter().map(|id| (id.clone(), description.clone())));
        let waited = between(began, cx.now());
        // `within` bounds the work of a wait.
        scope.work = Default::default();
        let met = match crate::runbook::condition(&args.condition, &scope) {
            // The condition may have used a reading that failed just this once.
            Err(_) if !sample.gaps.is_empty() && waited < args.within => false,
            met => met.map_err(Halt::Failed)?,
        };
        let now = standing(&sample);
        if met || waited >= args.within {
            cx.observe(&group, Observation::Sample(sample))?;
            if !met && args.otherwise == "fail" {
                return Err(Halt::Failed(format!(
                    "{} did not hold within {}; {now}",
                    code(&args.condition),
                    roughly(args.within)
                )));
            }
            return Ok(json!({ "met": met, "waited_seconds": waited.as_secs(), "describe": description }));
        }
        cx.progress(&format!("Waiting up to {} more; {now}", roughly(args.within - waited)));
        cx.sleep(args.every.max(SHORTEST_PAUSE).min(args.within - waited))?;
    }
}

fn describes(output: &Value, group: &str) -> bool {
    output["group"] == group && output.get("unknown_partitions").is_some()
}

fn standing(sample: &Sample) -> String {
    let members = match sample.members.as_deref() {
        None => "the members are unknown".into(),
        Some([]) => "no members".into(),
        Some(members) => {
            let names = members.iter().map(member);
            format!("still in the group: {}", listed(names))
        }
    };
    format!("{members}; lag {}", sample.total_lag().map_or("unknown".into(), number))
}
