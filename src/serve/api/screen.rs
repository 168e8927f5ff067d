//! A run as a terminal shows it. All of one answer is from one reading of the journal, so the
//! report and the exit code agree. The command line reads these same types.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::journal::RunState;
use crate::model::time::Timestamp;
use crate::model::words::{code, listed};
use crate::report::{self, shell};
use crate::serve::team::{Progress, Refusal, RunView, Standing, Team};

#[derive(Serialize, Deserialize)]
pub struct Screen {
    pub run: String,
    /// `None` for as long as the server works on it.
    pub exit_code: Option<u8>,
    pub change: String,
    /// Whether `resume` has nothing left to do.
    pub is_over: bool,
    /// The plans that may be written.
    pub approved: Vec<String>,
    pub progress: Progress,
    pub pending: Option<Pending>,
    /// `None` unless the caller may reply.
    pub prompt: Option<Prompt>,
    /// Plain text, for standard error.
    pub ending: Vec<String>,
    /// In the form that was asked for.
    pub document: Option<Value>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Pending {
    pub step: String,
    /// `None` at a question.
    pub plan_id: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Prompt {
    /// What to read first.
    pub markdown: String,
    pub text: String,
    pub approving_answer: Option<String>,
    pub suggestion: Option<String>,
    pub expires: Option<Timestamp>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    Markdown,
    /// Markdown in the order that suits a terminal.
    Terminal,
    Html,
    Json,
    /// The planned offsets.
    Csv,
}

pub(super) fn of(team: &Team, mut run: RunView, form: Option<Form>) -> Result<Screen, Refusal> {
    // A run from a shell would name a state folder that the caller does not have.
    if let Some(url) = team.auth.public_url() {
        run.state.start.server = Some(url.to_owned());
        run.state.place.flags = vec!["--server".into(), url.to_owned()];
    }
    let state = &run.state;
    let (standing, mut ending) = (team.standing(&run)?, Vec::new());
    let document = form.map(|form| document(&run, form, &mut ending));
    let exit_code = standing.exit_code();
    let progress = match standing {
        Standing::Busy(progress) => progress,
        Standing::Stopped {
            posted,
            is_undelivered,
            ..
        } => {
            ending.extend(posted);
            let again = "The server keeps the report, and will try again to deliver it.";
            ending.extend(is_undelivered.then(|| again.to_owned()));
            ending.extend(who_must_approve(team, &run));
            ending.extend(shell::ending(state));
            let url = team.auth.public_url().filter(|_| state.waiting().is_some());
            ending.extend(url.map(|url| format!("Or open {url}/runs/{}", state.start.run)));
            Progress::default()
        }
    };
    let approved = state.plans.iter().filter(|it| it.is_authorized());
    Ok(Screen {
        run: state.start.run.clone(),
        exit_code,
        change: state.change().name().into(),
        is_over: state.is_over() || state.undone_by.is_some(),
        approved: approved.map(|it| it.plan.id.clone()).collect(),
        progress,
        pending: state.waiting().map(|stop| Pending {
            step: stop.step.clone().unwrap_or_default(),
            plan_id: stop.plan.clone(),
        }),
        prompt: plan_prompt(&run).or_else(|| question_prompt(&run)),
        ending,
        document,
    })
}

fn document(run: &RunView, form: Form, warnings: &mut Vec<String>) -> Value {
    let state = &run.state;
    match form {
        Form::Terminal if !run.is_running => json!(report::render_for_terminal(state)),
        Form::Terminal | Form::Markdown => json!(run.report().markdown),
        Form::Html => json!(report::html_of(state, &run.report())),
        Form::Json => super::bodies::as_printed(run),
        Form::Csv => {
            let (csv, notes) = shell::export(state);
            warnings.extend(notes);
            json!(csv)
        }
    }
}

fn who_must_approve(team: &Team, run: &RunView) -> Option<String> {
    let why = run.cannot_approve.as_ref()?;
    let teams = team.approving_teams(run);
    let who = match teams.len() {
        _ if run.has_expired() => String::new(),
        0 => " No team has the right to approve it.".into(),
        _ => format!(
            " The teams that can approve it: {}.",
            listed(teams.iter().map(code))
        ),
    };
    Some(format!("Not approved: {why}.{who}"))
}

fn reason(state: &RunState) -> &str {
    let stop = state.waiting();
    stop.and_then(|it| it.reason.as_deref()).unwrap_or_default()
}

fn plan_prompt(run: &RunView) -> Option<Prompt> {
    let state = &run.state;
    let plan = &state.waiting_plan().filter(|_| run.may.approve)?.plan;
    let (name, text) = shell::confirmation(plan);
    Some(Prompt {
        markdown: format!(
            "{}{}\n{}",
            report::since_last_reply(state),
            report::plan_for_approval(state, &plan.id),
            reason(state)
        ),
        text,
        approving_answer: Some(name),
        suggestion: None,
        expires: (state.start.rehearsal.is_none()).then_some(plan.expires),
    })
}

fn question_prompt(run: &RunView) -> Option<Prompt> {
    let (state, question) = (
        &run.state,
        run.question.as_ref().filter(|_| run.may.answer)?,
    );
    // The stop's reason has the instructions between the last answer's fault and what is expected.
    let parts = reason(state).rsplit_once(&format!("{} (", question.instructions.trim()));
    let parts = parts.and_then(|(fault, rest)| Some((fault, rest.strip_suffix(')')?)));
    let (fault, expected) = parts.unwrap_or(("", "Answer"));
    Some(Prompt {
        markdown: format!(
            "{}\n{fault}\n\n{}",
            report::since_last_reply(state),
            question.instructions
        ),
        text: shell::with_suggestion(expected, question.suggestion.as_deref()),
        approving_answer: None,
        suggestion: question.suggestion.clone(),
        expires: None,
    })
}
