//! Has the server do a task, and follows the run to its stop. What became of the run is only ever
//! the server's word.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::records::{form_of, print_document};
use super::reply::Reply;
use super::server::{Fault, Server};
use super::variable;
use crate::app::{Error, Exit, UndoSource};
use crate::cli::flags::RunFlags;
use crate::cli::output::{self, Format};
use crate::cli::task::Task;
use crate::cli::terminal::Terminal;
use crate::context::Replies;
use crate::host::clock::{Clock, SystemClock};
use crate::host::person::Person;
use crate::journal::Change;
use crate::model::words::code;
use crate::serve::api::screen::{Form, Screen};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

#[derive(Deserialize)]
struct Accepted {
    run: String,
}

struct Follower<'a> {
    server: &'a Server,
    flags: &'a RunFlags,
    /// Those given ahead of time. Each is sent once.
    answers: BTreeMap<String, String>,
    /// Once this command has set it going, or follows it.
    run: Option<String>,
    /// What was sent and may or may not have arrived, such as "approval".
    in_doubt: Option<&'static str>,
    may_have_written: bool,
    notice: Option<String>,
}

pub fn perform(server: &Server, task: &Task, flags: &RunFlags) -> Result<Exit, Error> {
    let form = match flags.format() {
        Format::Text if std::io::stdout().is_terminal() => Form::Terminal,
        format => form_of(format),
    };
    Follower::new(server, flags).perform(task, form, flags.format())
}

/// Prints the planned offsets in place of the report.
pub fn export(server: &Server, task: &Task, flags: &RunFlags) -> Result<Exit, Error> {
    Follower::new(server, flags).perform(task, Form::Csv, Format::Markdown)
}

impl<'a> Follower<'a> {
    fn new(server: &'a Server, flags: &'a RunFlags) -> Self {
        Self {
            server,
            flags,
            answers: BTreeMap::new(),
            run: None,
            in_doubt: None,
            may_have_written: false,
            notice: None,
        }
    }

    fn perform(mut self, task: &Task, form: Form, format: Format) -> Result<Exit, Error> {
        let screen = match self.begin(task).and_then(|run| self.follow(&run, form)) {
            Ok(screen) => screen,
            Err(fault) => return self.give_up(fault, format),
        };
        print_document(&screen.document.unwrap_or_default(), format);
        screen.ending.iter().for_each(|line| output::say(line));
        let exit = screen.exit_code.and_then(Exit::from_code);
        let is_applied = screen.change == Change::Applied.name();
        Ok(output::after_printing(
            exit.unwrap_or(Exit::PartialOrUnknown),
            is_applied,
        ))
    }

    /// Gives the run's id.
    fn begin(&mut self, task: &Task) -> Result<String, Fault> {
        let reason = self.flags.operator.reason.clone();
        match task {
            Task::Start(start) => {
                self.answers.clone_from(&start.answers);
                let profile = self.flags.connection.profile.clone();
                let proposal = json!({
                    "runbook": start.runbook, "inputs": start.inputs, "allow_loss": start.allow_loss,
                    "cluster": profile.or_else(|| variable("LAGBOOK_PROFILE")), "reason": reason,
                });
                self.post("request", &["runs"], &proposal)
            }
            Task::Resume { run, replies } => self.resume(run, replies),
            Task::Undo {
                source: UndoSource::Run(name),
                wait,
                allow_loss,
            } => {
                let run = self.server.run_id(name, true)?;
                let screen = self.server.screen(&run, None)?;
                if screen.exit_code.is_some() && screen.change == Change::None.name() {
                    let message = format!(
                        "run {} changed nothing, so there is nothing to undo",
                        code(run)
                    );
                    return Err(Error::Usage(message).into());
                }
                self.post(
                    "request",
                    &["runs", &run, "undo"],
                    &json!({ "wait": wait, "allow_loss": allow_loss, "reason": reason }),
                )
            }
            Task::Undo { .. } => Err(Error::usage("a server reads none of your files").into()),
        }
    }

    fn resume(&mut self, name: &str, replies: &Replies) -> Result<String, Fault> {
        let run = self.server.run_id(name, false)?;
        let screen = self.look(&run, None)?;
        self.answers.clone_from(&replies.answers);
        let question = screen.pending.as_ref().filter(|it| it.plan_id.is_none());
        if let Some((asked, other)) = question.zip(self.answers.keys().next())
            && !self.answers.contains_key(&asked.step)
        {
            let (asked, other) = (code(&asked.step), code(other));
            let message = format!("the run waits for an answer to {asked}, not to {other}");
            return Err(Error::Usage(message).into());
        }
        let unapproved = replies
            .approve
            .clone()
            .filter(|id| !screen.approved.contains(id));
        let is_left = screen.exit_code.is_some() && screen.pending.is_none();
        let reply = match unapproved {
            _ if screen.is_over => None,
            _ if replies.decline => Some(Reply::Decline {
                plan_id: None,
                why: None,
            }),
            Some(plan) => Some(Reply::Approve(plan)),
            None => is_left.then_some(Reply::Resume),
        };
        if let Some(reply) = reply {
            self.send(&screen, reply)?;
        }
        self.run = Some(run.clone());
        Ok(run)
    }

    /// Gives the screen of the stop at which nobody here has more to say.
    fn follow(&mut self, run: &str, form: Form) -> Result<Screen, Fault> {
        let mut pause = FIRST_PAUSE;
        loop {
            let screen = self.look(run, None)?;
            if screen.exit_code.is_none() {
                self.show_progress(screen);
                SystemClock.sleep(pause, &self.server.interrupt)?;
                pause = LONGEST_PAUSE.min(pause + pause / 2);
            } else if let Some(reply) = self.reply_to(&screen)? {
                self.send(&screen, reply)?;
                pause = FIRST_PAUSE;
            } else {
                // A colleague may have replied meanwhile.
                let last = self.look(run, Some(form))?;
                if last.exit_code.is_some() {
                    return Ok(last);
                }
            }
        }
    }

    fn look(&mut self, run: &str, form: Option<Form>) -> Result<Screen, Fault> {
        let screen = self.server.screen(run, form)?;
        self.may_have_written |=
            !screen.approved.is_empty() || screen.change != Change::None.name();
        Ok(screen)
    }

    fn show_progress(&mut self, Screen { progress, .. }: Screen) {
        if progress.notice != self.notice {
            self.notice = progress.notice;
            self.notice.iter().for_each(|notice| Terminal.tell(notice));
        }
        progress
            .doing
            .iter()
            .for_each(|doing| Terminal.progress(doing));
    }

    /// From the flags, or else from the person at the terminal.
    fn reply_to(&mut self, screen: &Screen) -> Result<Option<Reply>, Fault> {
        let Some(pending) = &screen.pending else {
            return Ok(None);
        };
        if pending.plan_id.is_none()
            && let Some((step, answer)) = self.answers.remove_entry(&pending.step)
        {
            return Ok(Some(Reply::Answer { step, answer }));
        }
        match &screen.prompt {
            Some(prompt) => Ok(Reply::ask_for(pending, prompt, &self.server.interrupt)?),
            None => Ok(None),
        }
    }

    fn send(&mut self, seen: &Screen, reply: Reply) -> Result<(), Fault> {
        let may_write = matches!(reply, Reply::Approve(_));
        let (what, action, body) = reply.into_request(self.flags.operator.reason.clone());
        let sent = self.post(what, &["runs", &seen.run, action], &body);
        if sent.is_ok() || self.in_doubt.is_some() {
            self.run = Some(seen.run.clone());
            self.may_have_written |= may_write;
        }
        match sent {
            // A colleague was quicker, and what they set going is the run's outcome.
            Err(Fault::Refused { status: 409, .. })
                if seen.pending.is_some()
                    && self.look(&seen.run, None)?.pending != seen.pending =>
            {
                output::say(&format!(
                    "Someone else replied first, so your {what} was not taken."
                ));
                Ok(())
            }
            sent => sent.map(drop),
        }
    }

    fn post(&mut self, what: &'static str, path: &[&str], body: &Value) -> Result<String, Fault> {
        let accepted = self.server.post::<Accepted>(path, body);
        let is_lost = matches!(accepted, Err(Fault::Unanswered(_) | Fault::Interrupted));
        self.in_doubt = is_lost.then_some(what);
        Ok(self.run.insert(accepted?.run).clone())
    }

    /// Every exit code but one says what has changed, so it takes that one unless it knows.
    fn give_up(self, fault: Fault, format: Format) -> Result<Exit, Error> {
        let is_interrupted = matches!(fault, Fault::Interrupted | Fault::LoginInterrupted);
        let error = Error::from(fault);
        let is_engaged = self.run.is_some() || self.in_doubt.is_some();
        let is_unknown = is_engaged && self.may_have_written;
        if format == Format::Json {
            let mut json = output::error_json(&error);
            json["run"] = json!(self.run);
            if is_interrupted {
                json["status"] = json!("interrupted");
            }
            if is_unknown {
                json["change"] = json!(Change::Unknown);
            }
            output::print_json(&json);
        }
        if !is_interrupted {
            output::print_error(&error);
        }
        if let Some(what) = self.in_doubt {
            output::say(&format!(
                "It is not known whether the server took your {what}."
            ));
        }
        let line = |words: &[&str]| self.server.command(words);
        match (self.run.as_deref(), self.in_doubt) {
            (Some(run), _) => output::say(&format!(
                "No longer following run {}, which goes on at the server.{}\nSee how it stands \
                 with:\n  {}\nGo on with:\n  {}",
                code(run),
                if is_unknown {
                    " What it has changed is not known here."
                } else {
                    ""
                },
                line(&["report", run]),
                line(&["resume", run]),
            )),
            (None, Some(_)) => {
                output::say(&format!("Look for its run with:\n  {}", line(&["runs"])))
            }
            (None, None) => {}
        }
        Ok(match () {
            () if is_unknown => Exit::PartialOrUnknown,
            () if is_interrupted => Exit::Interrupted,
            () => error.exit(),
        })
    }
}
