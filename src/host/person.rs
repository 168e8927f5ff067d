//! The person at the keyboard, if there is one.

use std::time::Duration;

use super::interrupt::{Interrupt, Interrupted};

pub trait Person: Send + Sync {
    /// Gives the line typed, or `None` when nobody is there or nobody answers in time.
    fn ask(
        &self,
        question: &Question,
        within: Duration,
        interrupt: &Interrupt,
    ) -> Result<Option<String>, Interrupted>;

    /// Says what the run is doing now, in place of what was said before.
    fn progress(&self, _sentence: &str) {}

    /// Says something that should stay on the screen.
    fn tell(&self, _markdown: &str) {}
}

pub struct Question<'a> {
    /// The step that asks.
    pub step: &'a str,
    /// What to read before answering.
    pub markdown: &'a str,
    pub prompt: &'a str,
    /// For a plan, the answer that approves it.
    pub approving_answer: Option<&'a str>,
}

/// A run that nobody watches.
pub struct Nobody;

impl Person for Nobody {
    fn ask(&self, _: &Question, _: Duration, _: &Interrupt) -> Result<Option<String>, Interrupted> {
        Ok(None)
    }
}
