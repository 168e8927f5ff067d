use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::context::{Context, Halt};
use crate::host::person::Question;
use crate::journal::Event;
use crate::model::words::code;
use crate::report;
use crate::runbook::spec::{Answer, Message, Purpose, Role};
use crate::steps::Step;

const DEFAULT_PATIENCE: Duration = Duration::from_secs(30 * 60);
const TRIES: usize = 5;

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum AnswerType {
    Text,
    Integer,
    Boolean,
}

/// Has a person do or answer something, and journals who answered what. With no terminal, or no
/// answer within the step's `timeout` (30m if not given), the run waits for `resume --answer
/// ID=VALUE`.
#[derive(Deserialize, JsonSchema)]
pub struct Manual {
    /// What to do or find out, in Markdown.
    #[schemars(with = "Message")]
    instructions: String,
    /// The answer's type.
    #[schemars(extend("default" = "text"))]
    #[schemars(extend("purpose" = Purpose::AnswerType))]
    answer: AnswerType,
    /// The only answers that are accepted.
    #[serde(default)]
    #[schemars(extend("purpose" = Purpose::Choices))]
    choices: Vec<String>,
    /// The likely answer. A person must still accept it, with Enter.
    suggest: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// What they said.
    #[schemars(with = "Answer")]
    answer: Value,
    /// Who said it.
    by: String,
}

impl Step for Manual {
    const KIND: &str = "manual";
    const ROLE: Role = Role::Acts;
    type Output = Output;

    fn run(self, cx: &mut Context) -> Result<Output, Halt> {
        let recorded = cx
            .state()
            .timeline
            .iter()
            .find_map(|(_, event)| match event {
                Event::Answered {
                    step, by, answer, ..
                } if step == cx.step => Some(Output {
                    answer: answer.clone(),
                    by: by.clone(),
                }),
                _ => None,
            });
        if let Some(output) = recorded {
            return Ok(output);
        }
        if let Some(answer) = self.suggestion() {
            cx.suggest(answer.to_owned())?;
        }
        let obtained = obtain(cx, &self);
        if matches!(obtained, Err(Halt::Waiting { .. })) {
            cx.record_question(self.instructions.clone(), self.closed_choices())?;
        }
        let (answer, by) = (obtained?, cx.state().operator.name.clone());
        cx.record_answer(self.instructions, answer.clone())?;
        Ok(Output { answer, by })
    }
}

/// A mistyped answer leaves the run waiting, so that nothing is lost by it.
fn obtain(cx: &Context, args: &Manual) -> Result<Value, Halt> {
    let expected = args.expected();
    let waiting = |fault: String| Halt::Waiting {
        reason: format!("{fault}{} ({expected})", args.instructions.trim()),
        plan: None,
    };
    let wrong = |text: &str| format!("{} is not an answer to this. ", code(text));
    if let Some(text) = cx.world.replies.answers.get(cx.step) {
        return args.read(text).ok_or_else(|| waiting(wrong(text)));
    }
    let mut markdown = format!(
        "{}\n{}",
        report::since_last_reply(cx.state()),
        args.instructions
    );
    let prompt = report::shell::with_suggestion(&expected, args.suggestion());
    for _ in 0..TRIES {
        let question = Question {
            step: cx.step,
            markdown: &markdown,
            prompt: &prompt,
            approving_answer: None,
        };
        let within = cx.time_left().unwrap_or(DEFAULT_PATIENCE);
        let Some(text) = cx
            .world
            .person
            .ask(&question, within, &cx.world.interrupt)?
        else {
            break;
        };
        let suggested = args.suggestion().filter(|_| text.trim().is_empty());
        match args.read(suggested.unwrap_or(&text)) {
            Some(answer) => return Ok(answer),
            None => markdown = wrong(&text),
        }
    }
    Err(waiting(String::new()))
}

impl Manual {
    fn suggestion(&self) -> Option<&str> {
        self.suggest.as_deref().filter(|it| self.read(it).is_some())
    }

    fn closed_choices(&self) -> Vec<String> {
        match self.answer {
            AnswerType::Boolean if self.choices.is_empty() => vec!["yes".into(), "no".into()],
            _ => self.choices.clone(),
        }
    }

    fn expected(&self) -> String {
        match self.answer {
            _ if !self.choices.is_empty() => {
                format!(
                    "Answer {}",
                    self.choices
                        .iter()
                        .map(code)
                        .collect::<Vec<_>>()
                        .join(" or ")
                )
            }
            AnswerType::Text => "Answer in a line, or with `done`".into(),
            AnswerType::Integer => "Answer with a whole number".into(),
            AnswerType::Boolean => "Answer `yes` or `no`".into(),
        }
    }

    fn read(&self, text: &str) -> Option<Value> {
        let mut text = text.trim();
        if !self.choices.is_empty() {
            text = self
                .choices
                .iter()
                .find(|choice| choice.eq_ignore_ascii_case(text))?;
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
