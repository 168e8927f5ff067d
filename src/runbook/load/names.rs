//! Checks that an expression uses only what exists at its place in the runbook.

use serde_json::Value;

use super::comparisons;
use super::drafts::Draft;
use super::flow::Flow;
use super::shape::Shape;
use super::vars::Vars;
use crate::model::words::code;
use crate::runbook::coerce::{coerce, wanted};
use crate::runbook::expression::{
    self, Analysis, ExpressionError, Reference, Template, Unset, VARS,
};
use crate::runbook::fault::{Place, Problem};
use crate::runbook::input::{Input, InputType};
use crate::runbook::spec::Type;
use crate::runbook::value::{Filler, Resolved};
use crate::runbook::yaml::Node;

const KEYWORDS: [&str; 13] = [
    "true", "false", "none", "True", "False", "None", "and", "or", "not", "in", "is", "if", "else",
];

const STATUSES: [&str; 6] = [
    "finished",
    "waiting",
    "refused",
    "failed",
    "interrupted",
    "under_way",
];
const CHANGES: [&str; 5] = ["none", "applied", "partial", "under_way", "unknown"];

pub(super) struct Names<'a> {
    inputs: &'a [Input],
    faulty_inputs: Vec<String>,
    pub earlier: Vec<(String, Shape)>,
    /// The ids of all the file's steps.
    pub all: Vec<String>,
    /// The steps of the looped blocks above, each with the id of its block.
    in_loops: Vec<(String, String)>,
    pub vars: Vars,
    pub flow: Flow,
    /// How many loops are around this place.
    pub loops: usize,
    /// Within a step that has `for_each`.
    pub item: Option<Shape>,
    pub failing: bool,
}

impl<'a> Names<'a> {
    pub fn new(inputs: &'a [Input], faulty_inputs: Vec<String>) -> Self {
        Self {
            inputs,
            faulty_inputs,
            earlier: Vec::new(),
            all: Vec::new(),
            in_loops: Vec::new(),
            vars: Vars::default(),
            flow: Flow::default(),
            loops: 0,
            item: None,
            failing: false,
        }
    }

    pub fn add_step(&mut self, draft: &Draft, shape: Shape) {
        let alias = Some(&draft.name).filter(|name| **name != draft.id);
        for name in alias.into_iter().chain([&draft.id]) {
            self.flow.define("steps", name);
            self.earlier.push((name.clone(), shape.clone()));
        }
    }

    /// All but the first `outer_steps` belong to the passes of this block.
    pub fn leave_loop(&mut self, block: &str, outer_steps: usize) {
        let inner = self.earlier.drain(outer_steps..);
        self.in_loops
            .extend(inner.map(|(id, _)| (id, block.to_owned())));
    }

    pub fn is_input(&self, name: &str) -> bool {
        self.inputs.iter().any(|input| input.name == name)
            || self.faulty_inputs.iter().any(|input| input == name)
    }

    /// Checks a bare expression that must give this type.
    pub fn expression(&self, node: &Node, source: &str, of: Type) -> Vec<Problem> {
        self.template(&node.place, Template::expression(source), of, true)
    }

    fn template(
        &self,
        place: &Place,
        template: Result<Template, ExpressionError>,
        of: Type,
        exact: bool,
    ) -> Vec<Problem> {
        let Template {
            source, analysis, ..
        } = match template {
            Ok(template) => template,
            Err(cause) => return vec![place.problem(cause)],
        };
        let mut problems = vocabulary(&analysis, place);
        problems.extend(comparisons::check(&source, self, &|_| place.clone()).1);
        problems.extend(analysis.references.iter().filter_map(|reference| {
            self.reference(&reference.path, place)
                .or_else(|| self.maybe_undefined(reference, place))
        }));
        let input = self
            .inputs
            .iter()
            .find(|input| Some(&input.name) == analysis.sole_name.as_ref());
        problems.extend(input.filter(|input| !fits(input, of, exact)).map(|input| {
            let (name, declared) = (code(&input.name), input.type_name());
            place.problem(format!(
                "expected {}, but the input {name} has the type {declared}",
                wanted(of)
            ))
        }));
        problems
    }

    /// In `on_failure` anything may be undefined, and its author knows that.
    fn maybe_undefined(&self, reference: &Reference, place: &Place) -> Option<Problem> {
        let [holder, name, ..] = reference.path.as_slice() else {
            return None;
        };
        let is_tracked = holder == "steps" || holder == VARS && !self.is_input(VARS);
        if !is_tracked || reference.is_guarded || self.failing || self.flow.is_defined(holder, name)
        {
            return None;
        }
        let what = code(format!("{holder}.{name}"));
        let problem = match self.flow.has_seen(holder, name) {
            true => place
                .problem(format!("{what} may be undefined here: it comes from a branch or loop that may not have run"))
                .help("use it in the same branch, ask `is defined` first, or give it a `default`"),
            false => place
                .problem(format!("{what} has not been set yet at this point"))
                .help("put a `set` step above"),
        };
        Some(problem.focus(name))
    }

    /// Of any name but `steps`.
    pub fn shape(&self, name: &str) -> Option<Shape> {
        let (id, operator) = (("id".into(), Shape::Text), ("operator".into(), Shape::Text));
        let status = ("status".into(), Shape::words(&STATUSES));
        match name {
            "item" => self.item.clone(),
            VARS if !self.is_input(VARS) => Some(self.vars.shape(self.loops > 0)),
            "run" => Some(Shape::Fields(
                [
                    id,
                    operator,
                    status,
                    ("change".into(), Shape::words(&CHANGES)),
                ]
                .into(),
            )),
            _ => self
                .inputs
                .iter()
                .find(|input| input.name == name)
                .map(Shape::of_input),
        }
    }

    pub fn output(&self, step: &str) -> Shape {
        self.earlier
            .iter()
            .rfind(|(id, _)| id == step)
            .map_or(Shape::Unknown, |(_, shape)| shape.clone())
    }

    pub fn reference(&self, path: &[String], place: &Place) -> Option<Problem> {
        let name = path[0].as_str();
        let inputs = || {
            self.inputs
                .iter()
                .map(|input| &input.name)
                .chain(&self.faulty_inputs)
                .map(String::as_str)
        };
        let problem = match name {
            "steps" => {
                return self
                    .step(path.get(1)?, place)
                    .map_or_else(Some, |shape| shape.follow(path, 2, place));
            }
            "run" => {
                let fields =
                    &["id", "operator", "status", "reason"][..if self.failing { 4 } else { 2 }];
                return Shape::named(fields).follow(path, 1, place);
            }
            "item" if self.item.is_some() => return None,
            "item" => place.problem("`item` exists only inside a step that has `for_each`"),
            _ if self.is_input(name) => return None,
            VARS => {
                let unknown = self.vars.unknown(path.get(1)?, place);
                return unknown.or_else(|| self.shape(VARS)?.follow(path, 1, place));
            }
            _ => {
                let problem = place.problem(format!("nothing is called {}", code(name)));
                match path.get(1) {
                    _ if self.all.iter().any(|id| id == name) => {
                        problem.help(format!("did you mean `steps.{name}`?"))
                    }
                    _ if self.vars.unknown(name, place).is_none() => {
                        problem.help(format!("did you mean `vars.{name}`?"))
                    }
                    Some(input) if name == "inputs" => {
                        problem.help(format!("an input goes by its name: {}", code(input)))
                    }
                    _ => problem.suggest(
                        name,
                        inputs()
                            .chain(["steps", "run"])
                            .chain(self.item.as_ref().map(|_| "item")),
                    ),
                }
            }
        };
        Some(problem.focus(name))
    }

    fn step(&self, id: &str, place: &Place) -> Result<&Shape, Problem> {
        if let Some((_, shape)) = self.earlier.iter().rfind(|(earlier, _)| earlier == id) {
            return Ok(shape);
        }
        let problem = if let Some((_, block)) = self.in_loops.iter().rfind(|(inner, _)| inner == id)
        {
            place
                .problem(format!(
                    "the step {} belongs to the passes of {}",
                    code(id),
                    code(block)
                ))
                .help(format!("the first pass's is `steps.{block}[0].{id}`"))
        } else if self.all.iter().any(|later| later == id) {
            place
                .problem(format!(
                    "the step {} has not run yet at this point",
                    code(id)
                ))
                .help("refer to a step above")
        } else {
            let problem = place.problem(format!("there is no step {} before this point", code(id)));
            problem.suggest(
                id,
                self.earlier
                    .iter()
                    .map(|(id, _)| id.as_str())
                    .filter(|id| is_usable(id)),
            )
        };
        Err(problem.focus(id))
    }
}

impl Filler for Names<'_> {
    fn fill(&self, node: &Node, text: &str, of: Type, unset: Unset) -> Resolved {
        let problems = match of {
            Type::Condition => self.expression(node, text, Type::Boolean),
            Type::StepId => self
                .step(text.trim(), &node.place)
                .err()
                .into_iter()
                .collect(),
            _ => self.template(&node.place, Template::parse(text, unset), of, false),
        };
        if problems.is_empty() {
            Ok(None)
        } else {
            Err(problems)
        }
    }
}

fn vocabulary(analysis: &Analysis, place: &Place) -> Vec<Problem> {
    let mut problems = Vec::new();
    for (what, used, known) in [
        (
            "filter",
            &analysis.filters,
            expression::filters().collect::<Vec<_>>(),
        ),
        ("test", &analysis.tests, expression::tests().collect()),
    ] {
        problems.extend(
            used.iter()
                .filter(|name| !known.contains(&name.as_str()))
                .map(|name| {
                    place
                        .problem(format!("there is no {what} {}", code(name)))
                        .suggest(name, known.iter().copied())
                        .focus(name)
                }),
        );
    }
    problems.extend(
        analysis
            .calls
            .iter()
            .filter(|name| *name != "range")
            .map(|name| {
                let problem =
                    place.problem(format!("there is no function or method {}", code(name)));
                problem
                    .help(
                        "use a filter or a test, as in `topics | length` or `group is \
                         startingwith(\"a\")`",
                    )
                    .focus(name)
            }),
    );
    problems
}

/// Whether some value of the input could serve as this type. Unless `exact`, text is read as
/// whatever is wanted.
fn fits(input: &Input, of: Type, exact: bool) -> bool {
    if exact {
        return if of == Type::Boolean {
            input.of == InputType::Boolean && !input.list
        } else {
            input.list
        };
    }
    let samples: &[&str] = match input.of {
        _ if matches!(of, Type::Message | Type::Enum(_)) => return true,
        InputType::String | InputType::Enum => {
            return !input.list || matches!(of, Type::List(_) | Type::Any);
        }
        InputType::Integer | InputType::Number => &["1"],
        InputType::Boolean => &["true"],
        InputType::Duration => &["1s"],
        InputType::Datetime => &["2026-01-01"],
        InputType::Moment => &["1s", "2026-01-01"],
    };
    let shaped = |sample: &str| {
        if input.list {
            Value::from(vec![sample])
        } else {
            Value::from(sample)
        }
    };
    samples
        .iter()
        .any(|sample| coerce(&shaped(sample), of).is_ok())
}

fn is_usable(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !KEYWORDS.contains(&name)
}

/// An input's name and a step's id must be usable in an expression.
pub(super) fn check_name(name: &str, place: &Place) -> Option<Problem> {
    let joined = name.replace(['-', ' ', '.'], "_");
    let help = match is_usable(&joined) {
        true => format!("call it {}", code(joined)),
        false => "use letters, digits and `_`, begin with a letter, and avoid words such as `not` \
                  and `true`"
            .into(),
    };
    (!is_usable(name)).then(|| {
        place
            .problem(format!("{} cannot be written in an expression", code(name)))
            .help(help)
    })
}
