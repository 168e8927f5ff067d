//! Whoever watches the demo: a person at a terminal, or a pipe.

use std::io::{IsTerminal, stderr, stdin, stdout};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::cli::output::{print, print_markdown};
use crate::cli::terminal::Terminal;
use crate::host::interrupt::{Interrupt, Interrupted};
use crate::host::person::{Person, Question};
use crate::model::words::printable;

const PATIENCE: Duration = Duration::from_secs(10 * 60);
/// Goes back over the prompt and the blank lines around it.
const ERASE_PROMPT: &str = "\x1b[3A\x1b[J";

/// With nobody there, the demo plays on by itself and types the approval.
pub struct Audience {
    present: AtomicBool,
}

impl Audience {
    pub fn new(pauses: bool) -> Self {
        Self {
            present: AtomicBool::new(
                pauses && stdin().is_terminal() && stdout().is_terminal() && stderr().is_terminal(),
            ),
        }
    }

    pub fn pause(&self, prompt: &str, interrupt: &Interrupt) -> Result<(), Interrupted> {
        let answer = self.consult(
            &Question {
                step: "",
                markdown: "",
                prompt,
                approving_answer: None,
            },
            interrupt,
        )?;
        if answer.is_some() && std::env::var_os("TERM").is_some_and(|term| term != "dumb") {
            print(ERASE_PROMPT);
        }
        interrupt.check()
    }

    fn consult(
        &self,
        question: &Question,
        interrupt: &Interrupt,
    ) -> Result<Option<String>, Interrupted> {
        if !self.present.load(Ordering::SeqCst) {
            return Ok(None);
        }
        let answer = Terminal.ask(question, PATIENCE, interrupt)?;
        self.present.store(answer.is_some(), Ordering::SeqCst);
        Ok(answer)
    }
}

impl Person for Audience {
    fn ask(
        &self,
        question: &Question,
        _: Duration,
        interrupt: &Interrupt,
    ) -> Result<Option<String>, Interrupted> {
        if let Some(answer) = self.consult(question, interrupt)? {
            return Ok(Some(answer));
        }
        print_markdown(question.markdown);
        let Some(answer) = question.approving_answer else {
            return Ok(None);
        };
        print(&format!("\n{}: {answer}\n", printable(question.prompt)));
        print_markdown("*The demo typed that for you. On a real cluster only a person can.*");
        print("\n");
        Ok(Some(answer.to_owned()))
    }
}
