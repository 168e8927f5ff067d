use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::host::person::Question;
use crate::journal::Event;
use crate::model::words::code;
use crate::report;
use crate::runbook::spec::{Argument, Output, Role, StepSpec, Type};
use crate::steps::{Arguments, Context, Halt, StepKind};

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "manual",
        about: "Has a person do or answer something, and journals who answered what. With no terminal, or no answer \
                within the step's `timeout` (30m if not given), the run waits for `resume --answer ID=VALUE`.",
        role: Role::Other,
        arguments: &[
            Argument::required("instructions", Type::Message, "What to do or find out, in Markdown."),
            Argument::with_default("answer", Type::Enum(&["text", "integer", "boolean"]), "text", "The answer's type."),
            Argument::optional("choices", Type::List(&Type::String), "The only answers that are accepted."),
        ],
        one_of: &[],
        outputs: &[Output::new("answer", "What they said."), Output::text("by", "Who said it.")],
    },
    run,
};

const DEFAULT_PATIENCE: Duration = Duration::from_secs(30 * 60);
const TRIES: usize = 5;

#[derive(Deserialize)]
struct Args {
    instructions: String,
    answer: AnswerType,
    #[serde(default)]
    choices: Vec<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum AnswerType {
    Text,
    Integer,
    Boolean,
}

fn run(cx: &mut Context, arguments: Arguments) -> Result<Value, Halt> {
    let args: Args = arguments.parse()?;
    let recorded = cx.state().timeline.iter().find_map(|(_, event)| match event {
        Event::Answered { step, by, answer, .. } if step == cx.step => Some(json!({ "answer": answer, "by": by })),
        _ => None,
    });
    if let Some(output) = recorded {
        return Ok(output);
    }
    let (answer, by) = (obtain(cx, &args)?, cx.state().operator.name.clone());
    let output = json!({ "answer": answer, "by": by });
    cx.record(Event::Answered { step: cx.step.to_owned(), question: args.instructions, by, answer })?;
    Ok(output)
}

/// A mistyped answer leaves the run waiting, so that nothing is lost by it.
fn obtain(cx: &Context, args: &Args) -> Result<Value, Halt> {
    let expected = args.expected();
    let waiting = |fault: String| Halt::Waiting {
        reason: format!("{fault}{} ({expected})", args.instructions.trim()),
        plan: None,
    };
    let wrong = |text: &str| format!("{} is not an answer to this. ", code(text));
    if let Some(text) = cx.world.replies.answers.get(cx.step) {
        return args.read(text).ok_or_else(|| waiting(wrong(text)));
    }
    let mut markdown = format!("{}\n{}", report::since_last_reply(cx.state()), args.instructions);
    for _ in 0..TRIES {
        let question = Question { step: cx.step, markdown: &markdown, prompt: &expected, approving_answer: None };
        let within = cx.time_left().unwrap_or(DEFAULT_PATIENCE);
        let Some(text) = cx.world.person.ask(&question, within, &cx.world.interrupt)? else { break };
        match args.read(&text) {
            Some(answer) => return Ok(answer),
            None => markdown = wrong(&text),
        }
    }
    Err(waiting(String::new()))
}

impl Args {
    fn expected(&self) -> String {
        match self.answer {
            _ if !self.choices.is_empty() => {
                format!("Answer {}", self.choices.iter().map(code).collect::<Vec<_>>().join(" or "))
            }
            AnswerType::Text => "Answer in a line, or with `done`".into(),
            AnswerType::Integer => "Answer with a whole number".into(),
            AnswerType::Boolean => "Answer `yes` or `no`".into(),
        }
    }

    fn read(&self, text: &str) -> Option<Value> {
        let mut text = text.trim();
        if !self.choices.is_empty() {
            text = self.choices.iter().find(|choice| choice.eq_ignore_ascii_case(text))?;
        }
        match (self.answer, text.to_lowercase().as_str()) {
            (AnswerType::Text, "") => None,
            (AnswerType::Text, _) => Some(text.into()),
            (AnswerType::Integer, _) => text.parse::<i64>().ok().map(Value::from),
            (AnswerType::Boolean, "yes" | "y" | "true") => Some(true.into()),
            (AnswerType::Boolean, "no" | "n" | "false") => Some(false.into()),
            (AnswerType::Boolean, _) => None,
        }
    }
}
