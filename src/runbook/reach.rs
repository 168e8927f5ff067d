//! Where the text of an input can end up, for a front whose inputs come from outside.
//!
//! It follows variables, items, includes and outputs, and errs towards finding too much: the output
//! of a step that was given the text counts as that text.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::expression::{ExpressionError, Template, Unset, VARS, is_template};
use super::spec::{Purpose, StepSpec};
use super::yaml::{Content, Node};
use super::{Action, Input, InputType, Runbook, Step};

/// Each of these runs its first word that is no option. A shell also runs the word after `-c`, and
/// counts anywhere in a command, as in `kubectl exec POD -- sh`.
const SHELLS: [&str; 6] = ["sh", "bash", "dash", "zsh", "ksh", "fish"];
const LAUNCHERS: [&str; 5] = ["python", "python3", "node", "perl", "ruby"];
/// These also take settings first, as in `sudo -u USER`, `env A=1` and `timeout 10`.
const WRAPPERS: [&str; 8] = [
    "env", "sudo", "doas", "nohup", "xargs", "timeout", "nice", "ssh",
];
const OPTIONS_WITH_A_VALUE: [&str; 9] = ["-u", "-g", "-i", "-l", "-n", "-o", "-p", "-s", "--user"];

/// In rising order of what the text decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sink {
    /// Of a program that the runbook names.
    Argument,
    /// On a host that the runbook names.
    UrlPath,
    Url,
    File,
    Program,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reach {
    pub sink: Sink,
    pub file: Arc<str>,
    pub line: usize,
}

impl Sink {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Argument => "an argument of a program",
            Self::UrlPath => "the path of a URL",
            Self::Url => "a URL",
            Self::File => "the name of a file",
            Self::Program => "a program",
        }
    }
}

impl Runbook {
    /// The place where the input decides the most. An input that only picks among the runbook's
    /// own words reaches nothing.
    pub fn reach_of(&self, input: &str) -> Option<Reach> {
        let mut walk = Walk::default();
        walk.runbook(self, [input.to_owned()].into());
        walk.furthest
    }

    /// What the input decides of the runbook's `tickets`: a ticket's id, or its destination too.
    pub fn reach_in_tickets(&self, input: &str) -> Option<Sink> {
        let is_closed = |it: &Input| it.name == input && it.of == InputType::Enum;
        let carriers = Carriers([input.to_owned()].into());
        let tickets = self.tickets.iter().map(|it| &it.node);
        let sinks = tickets.filter(|it| carriers.are_in(it)).map(|ticket| {
            let fixed = ticket.text().and_then(|text| text.split('{').next());
            match fixed.is_some_and(|it| it.contains(':')) {
                true => Sink::UrlPath,
                false => Sink::Url,
            }
        });
        sinks.max().filter(|_| !self.inputs.iter().any(is_closed))
    }

    /// The place where the answers to its questions decide the most.
    pub fn reach_of_answers(&self) -> Option<Reach> {
        let mut walk = Walk {
            follows_answers: true,
            ..Walk::default()
        };
        walk.runbook(self, BTreeSet::new());
        walk.furthest
    }
}

#[derive(Default)]
struct Walk {
    /// The group that steps work on by default may be the text.
    is_in_focus: bool,
    follows_answers: bool,
    furthest: Option<Reach>,
}

/// What may hold the text in one runbook: `name` for an input, `steps.id`, `vars.name`, `item`.
#[derive(Default)]
struct Carriers(BTreeSet<String>);

impl Carriers {
    fn carry(&self, path: &[String]) -> bool {
        match path {
            [name, ..] if self.0.contains(name) => true,
            [holder, name, ..] => self.0.contains(&format!("{holder}.{name}")),
            [holder] => self
                .0
                .iter()
                .any(|it| it.starts_with(&format!("{holder}."))),
            [] => false,
        }
    }

    fn are_read_by(&self, template: Result<Template, ExpressionError>) -> bool {
        template.is_ok_and(|it| it.analysis.references.iter().any(|it| self.carry(&it.path)))
    }

    fn are_in(&self, node: &Node) -> bool {
        match &node.content {
            Content::Scalar { text, .. } => {
                is_template(text) && self.are_read_by(Template::parse(text, Unset::Omitted))
            }
            Content::List(items) => items.iter().any(|item| self.are_in(item)),
            Content::Map(entries) => entries.iter().any(|entry| self.are_in(&entry.value)),
            Content::Null | Content::Faulty => false,
        }
    }
}

impl Walk {
    /// Says whether any output may hold the text.
    fn runbook(&mut self, runbook: &Runbook, mut given: BTreeSet<String>) -> bool {
        let is_closed = |input: &&Input| matches!(input.of, InputType::Enum | InputType::Boolean);
        for input in runbook.inputs.iter().filter(is_closed) {
            given.remove(&input.name);
        }
        // A failure's reason may quote what a step was given.
        let may_quote = !given.is_empty() || self.is_in_focus || self.follows_answers;
        given.extend(may_quote.then(|| "run.reason".into()));
        let mut carriers = Carriers(given);
        // A loop hands values from its last steps to its first.
        loop {
            let before = (carriers.0.len(), self.is_in_focus);
            self.steps(&runbook.steps, &mut carriers);
            self.steps(&runbook.on_failure, &mut carriers);
            if before == (carriers.0.len(), self.is_in_focus) {
                return carriers.carry(&["steps".into()]);
            }
        }
    }

    fn steps(&mut self, steps: &[Step], carriers: &mut Carriers) -> bool {
        let mut any = false;
        for step in steps {
            let outer_item = carriers.0.contains("item");
            if let Some(list) = &step.for_each {
                let is_item = match list.node.text() {
                    Some(source) => carriers.are_read_by(Template::expression(source)),
                    None => carriers.are_in(&list.node),
                };
                mark(carriers, "item", is_item);
            }
            if self.step(step, carriers) {
                any = true;
                carriers
                    .0
                    .extend([&step.id, &step.name].map(|id| format!("steps.{id}")));
            }
            mark(carriers, "item", outer_item);
        }
        any
    }

    /// Says whether its output may hold the text.
    fn step(&mut self, step: &Step, carriers: &mut Carriers) -> bool {
        let arguments = step.arguments.iter();
        let given = arguments.filter(|(_, written)| carriers.are_in(&written.node));
        let given: BTreeSet<String> = given.map(|(name, _)| name.clone()).collect();
        match &step.action {
            Action::Block(block) => {
                self.steps(&block.steps, carriers) | self.steps(&block.otherwise, carriers)
            }
            Action::Include(included) => self.runbook(included, given),
            Action::Set => {
                carriers
                    .0
                    .extend(given.iter().map(|name| format!("{VARS}.{name}")));
                !given.is_empty()
            }
            Action::Kind(spec) => {
                self.look_for_sinks(step, spec, carriers);
                self.is_in_focus |= spec.role.describes() && !given.is_empty();
                let asks = spec.argument_for(Purpose::AnswerType).is_some();
                !given.is_empty()
                    || self.is_in_focus && spec.role.needs_group()
                    || self.follows_answers && asks
            }
        }
    }

    fn look_for_sinks(&mut self, step: &Step, spec: &StepSpec, carriers: &Carriers) {
        for (name, written) in &step.arguments {
            let node = &written.node;
            let declared = spec.arguments().iter().find(|it| it.name == *name);
            let sink = match declared.and_then(|it| it.purpose) {
                _ if !carriers.are_in(node) => None,
                Some(Purpose::File) => Some(Sink::File),
                Some(Purpose::Program) => Some(in_command(node, carriers)),
                Some(Purpose::Url) if has_fixed_origin(node) => Some(Sink::UrlPath),
                Some(Purpose::Url) => Some(Sink::Url),
                Some(Purpose::Secret) => may_name_a_secret(node, carriers).then_some(Sink::File),
                _ => None,
            };
            if sink > self.furthest.as_ref().map(|reach| reach.sink) {
                self.furthest = sink.map(|sink| Reach {
                    sink,
                    file: written.file.clone(),
                    line: node.place.line,
                });
            }
        }
    }
}

fn mark(carriers: &mut Carriers, name: &str, carries: bool) {
    match carries {
        true => carriers.0.insert(name.into()),
        false => carriers.0.remove(name),
    };
}

/// A word that is an expression may be left out, and the next one then takes its place.
fn in_command(command: &Node, carriers: &Carriers) -> Sink {
    let Content::List(words) = &command.content else {
        return Sink::Program;
    };
    let fixed = |word: &Node| {
        word.text()
            .filter(|text| !is_template(text))
            .map(str::to_owned)
    };
    let (mut names_program, mut in_shell) = (true, false);
    // The words before, while a wrapper has yet to get its program.
    let (mut in_wrapper, mut settings_left, mut has_exec) = (false, 0, false);
    for word in words {
        match fixed(word) {
            Some(word) => {
                let program = word.rsplit('/').next().unwrap_or_default();
                let (is_shell, is_option) = (SHELLS.contains(&program), word.starts_with('-'));
                let is_wrapper = WRAPPERS.contains(&program);
                let is_setting = in_wrapper
                    && !is_option
                    && !is_wrapper
                    && (settings_left > 0 || word.contains('='));
                settings_left -= usize::from(is_setting && settings_left > 0);
                settings_left += usize::from(
                    ["timeout", "ssh"].contains(&program)
                        || in_wrapper && OPTIONS_WITH_A_VALUE.contains(&word.as_str()),
                );
                in_shell |= is_shell;
                has_exec |= word == "exec";
                names_program = is_shell
                    || names_program
                        && (is_option || is_setting || is_wrapper || LAUNCHERS.contains(&program))
                    || in_shell && is_option && word.ends_with('c')
                    || has_exec && word == "--";
                in_wrapper =
                    names_program && (is_wrapper || in_wrapper && (is_option || is_setting));
            }
            // Such as the host of `ssh`.
            None if in_wrapper && settings_left > 0 && !carriers.are_in(word) => settings_left -= 1,
            None if names_program && carriers.are_in(word) => return Sink::Program,
            None => {}
        }
    }
    Sink::Argument
}

/// Whether the scheme, the host and the slash after it are written out.
fn has_fixed_origin(url: &Node) -> bool {
    let fixed = url.text().and_then(|text| text.split('{').next());
    let after_scheme = fixed.and_then(|fixed| fixed.split_once("://"));
    after_scheme.is_some_and(|(_, rest)| rest.find('/').is_some_and(|end| end > 0))
}

/// A secret is a mapping, such as `{ file: PATH }`. A header that is sure to be text is none.
fn may_name_a_secret(node: &Node, carriers: &Carriers) -> bool {
    let Content::Map(entries) = &node.content else {
        return true;
    };
    let is_text = |text: &str| {
        Template::parse(text, Unset::Omitted).is_ok_and(|template| {
            let bare = template.analysis.sole_name.as_deref();
            !template.sole || bare.is_some_and(|name| !["item", "steps", VARS].contains(&name))
        })
    };
    let mut carrying = entries.iter().filter(|entry| carriers.are_in(&entry.value));
    carrying.any(|entry| {
        ["file", "env"].contains(&entry.key.as_str()) || !entry.value.text().is_some_and(is_text)
    })
}
