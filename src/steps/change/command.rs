use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::plan_output::PLAN_ID;
use crate::host::subprocess::{self, End};
use crate::model::exhibit::Exhibit;
use crate::model::plan::{Action, CommandAction};
use crate::model::time::duration_text;
use crate::model::words::{code, command_line};
use crate::planning::Draft;
use crate::runbook::spec::{Argument, Output, Role, StepSpec, Type};
use crate::steps::{Arguments, Context, Halt, StepKind};

const ARGV: Type = Type::List(&Type::String);

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "command",
        about: "Runs one of the team's programs from an argument list, never through a shell, and keeps the first 64 KiB \
                of its output as evidence. One that only looks (`read_only`) runs at once. Any other makes a plan for \
                `confirm` and `execute`, and is never run twice. In a rehearsal the scenario answers for it.",
        role: Role::Plans,
        arguments: &[
            Argument::required("run", ARGV, "The program and its arguments."),
            Argument::with_default("read_only", Type::Boolean, "false", "It changes nothing, so it needs no approval."),
            Argument::optional(
                "inverse",
                ARGV,
                "What takes it back. The same approval covers it. It runs at a `revert` step, or when the run is \
                 declined, is refused or fails.",
            ),
            Argument::optional(
                "check",
                ARGV,
                "Exits 0 once the change holds. Without it, the exit status of `run` decides.",
            ),
            Argument::optional(
                "effect",
                Type::Message,
                "What holds until the inverse runs, for the report's first screen.",
            ),
            Argument::with_default("within", Type::Duration, "1m", "The deadline of each program."),
            Argument::with_default(
                "may_fail",
                Type::Boolean,
                "false",
                "With `read_only`: go on whatever the exit status.",
            ),
        ],
        one_of: &[],
        outputs: &[
            Output::new("stdout", "With `read_only`: its output, without surrounding white space."),
            Output::new("cut", "With `read_only`: whether `stdout` was cut, and so ends in `…`."),
            Output::new("stderr", "With `read_only`: its error output."),
            Output::new("exit_code", "With `read_only`: its exit status."),
            PLAN_ID,
        ],
    },
    run,
};

#[derive(Deserialize)]
struct Args {
    run: Vec<String>,
    read_only: bool,
    inverse: Option<Vec<String>>,
    check: Option<Vec<String>>,
    effect: Option<String>,
    #[serde(with = "duration_text")]
    within: Duration,
    may_fail: bool,
}

fn run(cx: &mut Context, arguments: Arguments) -> Result<Value, Halt> {
    let args: Args = arguments.parse()?;
    if [Some(&args.run), args.inverse.as_ref(), args.check.as_ref()].into_iter().flatten().any(Vec::is_empty) {
        return Err(Halt::BadInput("a command's argument list is empty; give the program first".into()));
    }
    if args.read_only {
        if args.inverse.is_some() || args.check.is_some() {
            return Err(Halt::BadInput(
                "a `read_only` command changes nothing, so it takes no `inverse` or `check`".into(),
            ));
        }
        return look(cx, &args);
    }
    let Args { run, inverse, check, effect, within, .. } = args;
    let subject = cx.state().group.clone().or(run.first().cloned()).unwrap_or_default();
    let warnings = inverse
        .is_none()
        .then(|| format!("{} has no inverse, so `undo` cannot take it back.", code(command_line(&run))));
    let folder = cx.state().start.working_dir.clone();
    let actions = vec![Action::Command(CommandAction { run, check, inverse, effect, folder, within })];
    cx.drafts.push(Draft { subject, warnings: warnings.into_iter().collect(), actions, ..Draft::default() });
    Ok(Value::Null)
}

fn look(cx: &mut Context, args: &Args) -> Result<Value, Halt> {
    let shown = code(command_line(&args.run));
    cx.progress(&format!("Running {shown}"));
    let within = cx.time_left().map_or(args.within, |left| left.min(args.within));
    let output = cx.world.run_program(&cx.state().start.working_dir, &args.run, within, &cx.world.interrupt);
    let output = output.map_err(|error| Halt::Failed(format!("cannot run {shown}: {error}")))?;
    exhibit_output(cx, &args.run, &output)?;
    match output.end {
        End::Exited(status) if status == 0 || args.may_fail => {
            let (stdout, stderr) = (output.stdout.trim(), output.stderr.trim());
            Ok(json!({ "stdout": stdout, "cut": output.is_cut(), "stderr": stderr, "exit_code": status }))
        }
        End::Interrupted => Err(Halt::Interrupted),
        end => Err(Halt::Failed(format!("{shown} {end}; its output is in the report"))),
    }
}

pub fn exhibit_output(cx: &mut Context, argv: &[String], output: &subprocess::Output) -> Result<(), Halt> {
    let printed = format!("{}\n{}", output.stdout.trim_end(), output.stderr.trim_end()).trim_matches('\n').to_owned();
    cx.exhibit(Exhibit {
        title: "Commands".into(),
        sentences: vec![format!("{} {}.", code(command_line(argv)), output.end)],
        verbatim: (!printed.is_empty()).then_some(printed),
        ..Exhibit::default()
    })
}
