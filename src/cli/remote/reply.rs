//! What a person says to a run that has stopped at the server.

use std::time::Duration;

use serde_json::{Value, json};

use crate::cli::terminal::Terminal;
use crate::host::clock::{Clock, SystemClock};
use crate::host::interrupt::{Interrupt, Interrupted};
use crate::host::person::{Person, Question};
use crate::model::time::between;
use crate::model::words::code;
use crate::report::shell;
use crate::serve::api::screen::{Pending, Prompt};

const PATIENCE: Duration = Duration::from_secs(30 * 60);

pub enum Reply {
    Approve(String),
    Decline {
        plan_id: Option<String>,
        why: Option<String>,
    },
    Answer {
        step: String,
        answer: String,
    },
    Resume,
}

impl Reply {
    /// `None` when nobody is at a terminal, or nobody answers in time.
    pub fn ask_for(
        pending: &Pending,
        prompt: &Prompt,
        interrupt: &Interrupt,
    ) -> Result<Option<Self>, Interrupted> {
        let question = Question {
            step: &pending.step,
            markdown: &prompt.markdown,
            prompt: &prompt.text,
            approving_answer: prompt.approving_answer.as_deref(),
        };
        let within = prompt
            .expires
            .map_or(PATIENCE, |at| between(SystemClock.now(), at));
        let Some(typed) = Terminal.ask(&question, within, interrupt)? else {
            return Ok(None);
        };
        let name = question.approving_answer.unwrap_or_default();
        let suggested = prompt
            .suggestion
            .clone()
            .filter(|_| typed.trim().is_empty());
        Ok(Some(match pending.plan_id.clone() {
            Some(plan) if shell::approves(&typed, name) => Self::Approve(plan),
            Some(plan) => Self::Decline {
                plan_id: Some(plan),
                why: Some(format!("the answer was not {}", code(name))),
            },
            None => Self::Answer {
                step: pending.step.clone(),
                answer: suggested.unwrap_or(typed),
            },
        }))
    }

    /// What to call it, the last part of its route, and its body.
    pub fn into_request(self, reason: Option<String>) -> (&'static str, &'static str, Value) {
        match self {
            Self::Approve(plan_id) => (
                "approval",
                "approve",
                json!({ "plan_id": plan_id, "reason": reason }),
            ),
            Self::Decline { plan_id, why } => (
                "cancellation",
                "decline",
                json!({ "plan_id": plan_id, "reason": why.or(reason) }),
            ),
            Self::Answer { step, answer } => (
                "answer",
                "answer",
                json!({ "step": step, "answer": answer, "reason": reason }),
            ),
            Self::Resume => ("request", "resume", json!({ "reason": reason })),
        }
    }
}
