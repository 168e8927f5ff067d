//! The `steps` and `on_failure` lists.

use std::collections::HashMap;
use std::time::Duration;

use super::fields::Fields;
use super::names::{Names, check_name};
use super::shape::Shape;
use super::{Loader, comparisons};
use crate::model::names::did_you_mean;
use crate::model::time::parse_duration;
use crate::model::words::{code, number};
use crate::runbook::bounds::{RETRY_ATTEMPTS, STEPS};
use crate::runbook::expression::Template;
use crate::runbook::fault::Problem;
use crate::runbook::spec::{StepSpec, Type};
use crate::runbook::value::Written;
use crate::runbook::yaml::{Content, KeyValue, Node};
use crate::runbook::{Retry, Step};

pub(super) const SETTINGS: [&str; 6] = ["id", "title", "when", "timeout", "retry", "for_each"];
const PAUSE_BETWEEN_ATTEMPTS: Duration = Duration::from_secs(1);

/// A step split into its kind and its settings. All are split first, so that the ids of later steps
/// are known.
struct Draft {
    id: String,
    /// No kind means that the fault has been reported.
    kind: Option<KeyValue>,
    settings: Vec<KeyValue>,
}

impl Loader<'_, '_> {
    pub(super) fn steps(
        &mut self,
        sections: [Option<&Node>; 2],
        names: &mut Names,
    ) -> [Vec<Step>; 2] {
        let [mut drafts, handlers] = sections.map(|section| self.drafts(section));
        let first_handler = drafts.len();
        drafts.extend(handlers);
        names.all = self.identify(&mut drafts);
        let mut steps = [Vec::new(), Vec::new()];
        for (index, draft) in drafts.into_iter().enumerate() {
            names.failing = index >= first_handler;
            let step = self.step(&draft, names);
            names
                .earlier
                .push((draft.id, step.as_ref().map_or(Shape::Unknown, Shape::of)));
            steps[usize::from(names.failing)].extend(step);
        }
        steps
    }

    pub(super) fn spec(&self, kind: &str) -> Option<&'static StepSpec> {
        self.catalog.iter().copied().find(|spec| spec.kind == kind)
    }

    fn drafts(&mut self, section: Option<&Node>) -> Vec<Draft> {
        let Some(section) = section else {
            return Vec::new();
        };
        let Content::List(nodes) = &section.content else {
            self.report(section.mismatch("a list of steps, each beginning with `- `"));
            return Vec::new();
        };
        let room = STEPS.saturating_sub(self.steps_read);
        if let Some(excess) = nodes.get(room).filter(|_| self.steps_read <= STEPS) {
            let message = format!(
                "the runbook has more than the limit of {} steps, with its includes",
                number(STEPS)
            );
            self.report([excess.place.problem(message)]);
        }
        self.steps_read += nodes.len();
        nodes
            .iter()
            .take(room)
            .filter_map(|node| self.draft(node))
            .collect()
    }

    fn draft(&mut self, node: &Node) -> Option<Draft> {
        let entries = match node.text() {
            Some(kind) => {
                let value = Node {
                    place: node.place.clone(),
                    content: Content::Null,
                };
                vec![KeyValue {
                    key: kind.into(),
                    place: node.place.clone(),
                    value,
                }]
            }
            None => self
                .mapping(node, "a step, such as `classify:`")?
                .0
                .to_vec(),
        };
        let (settings, others): (Vec<_>, Vec<_>) = entries
            .into_iter()
            .partition(|entry| SETTINGS.contains(&&*entry.key));
        let (kinds, strays): (Vec<_>, Vec<_>) = others
            .into_iter()
            .partition(|entry| entry.key == "include" || self.spec(&entry.key).is_some());
        let mut kinds = kinds.into_iter();
        let kind = kinds.next();
        self.report(kinds.map(|second| {
            let problem = second.place.problem(format!(
                "{} is a second kind in one step",
                code(&second.key)
            ));
            problem.help("begin a new step with `- `")
        }));
        for stray in &strays {
            self.report([self.stray(stray, kind.as_ref())]);
        }
        if kind.is_none() && strays.is_empty() {
            self.report([node
                .place
                .problem("this step does not say what to do")
                .help("add a kind, such as `describe:`")]);
        }
        let id = kind
            .as_ref()
            .or(strays.first())
            .map(|entry| entry.key.clone())
            .unwrap_or_default();
        Some(Draft { id, kind, settings })
    }

    fn stray(&self, stray: &KeyValue, kind: Option<&KeyValue>) -> Problem {
        let key = stray.key.as_str();
        let Some(kind) = kind else {
            let kinds = self.catalog.iter().map(|spec| spec.kind).chain(["include"]);
            let help = did_you_mean(key, kinds)
                .unwrap_or_else(|| "`lagbook runbooks --steps` lists them".into());
            return stray
                .place
                .problem(format!("there is no kind of step called {}", code(key)))
                .help(help);
        };
        let problem = stray
            .place
            .problem(format!("a step has no key {}", code(key)));
        match self.spec(&kind.key) {
            Some(spec) if spec.arguments().iter().any(|argument| argument.name == key) => problem
                .help(format!(
                    "it is an argument of {}, so indent it further",
                    code(spec.kind)
                )),
            _ => problem.suggest(key, SETTINGS),
        }
    }

    /// Gives each draft its id, and returns them all.
    fn identify(&mut self, drafts: &mut [Draft]) -> Vec<String> {
        let mut taken: Vec<String> = Vec::new();
        let mut free_to_repeat = Vec::new();
        for draft in drafts {
            let named = Fields(&draft.settings)
                .entry("id")
                .map(|entry| &entry.value);
            let place = match (named, &draft.kind) {
                (Some(node), _) => {
                    let Some(id) = self.constant_text(node) else {
                        continue;
                    };
                    self.report(check_name(&id, &node.place));
                    draft.id = id;
                    &node.place
                }
                (None, Some(kind))
                    if self
                        .spec(&kind.key)
                        .is_none_or(|spec| !spec.outputs().is_empty()) =>
                {
                    &kind.place
                }
                (None, _) => {
                    free_to_repeat.push(draft);
                    continue;
                }
            };
            if taken.contains(&draft.id) {
                let problem = place.problem(format!(
                    "an earlier step also has the id {}",
                    code(&draft.id)
                ));
                self.report([problem.help("give one of them an `id` of its own")]);
            }
            taken.push(draft.id.clone());
        }
        let mut repeats = HashMap::new();
        for draft in free_to_repeat {
            let kind = draft.id.clone();
            let repeat = repeats.entry(kind.clone()).or_insert(1);
            while taken.contains(&draft.id) {
                *repeat += 1;
                draft.id = format!("{kind}_{repeat}");
            }
            taken.push(draft.id.clone());
        }
        taken
    }

    fn step(&mut self, draft: &Draft, names: &mut Names) -> Option<Step> {
        let settings = Fields(&draft.settings);
        names.item = None;
        let for_each = settings
            .entry("for_each")
            .map(|entry| self.for_each(&entry.value, names));
        names.item = for_each.as_ref().map(|list| item_shape(&list.node, names));
        // An empty `when` must not pass for an absent one: the step would run.
        let empty = settings.entry("when").filter(|entry| entry.value.is_null());
        self.report(empty.and_then(|entry| entry.value.mismatch("a condition")));
        let [title, when, timeout] = [
            ("title", Type::Message),
            ("when", Type::Condition),
            ("timeout", Type::Duration),
        ]
        .map(|(key, of)| {
            let node = settings.get(key)?;
            self.resolved(node, of, names);
            Some(self.written(node))
        });
        let retry = settings.get("retry").and_then(|node| self.retry(node));
        let kind = draft.kind.as_ref()?;
        let (action, arguments) = self.action(kind, names)?;
        let (id, file, place) = (draft.id.clone(), self.file(), kind.place.clone());
        Some(Step {
            id,
            action,
            retry,
            file,
            place,
            title,
            when,
            timeout,
            for_each,
            arguments,
        })
    }

    fn for_each(&mut self, node: &Node, names: &Names) -> Written {
        match &node.content {
            Content::Scalar { text, .. } => {
                self.report(names.expression(node, text, Type::List(&Type::Any)))
            }
            Content::List(_) => drop(self.resolved(node, Type::Any, names)),
            _ => self.report(node.mismatch("a list, or an expression that gives one")),
        }
        self.written(node)
    }

    fn retry(&mut self, node: &Node) -> Option<Retry> {
        let (count, every) = match node.text() {
            Some(_) => (Some(node), None),
            None => {
                let fields = self.fields(node, "`retry`", &["attempts", "every"])?;
                (fields.get("attempts"), fields.get("every"))
            }
        };
        let every = every
            .and_then(|node| parse_duration(self.constant(node, Type::Duration)?.as_str()?).ok());
        let count = count.or_else(|| self.fail(node.place.problem("`retry` needs `attempts`")))?;
        match self
            .constant(count, Type::Integer)?
            .as_u64()
            .and_then(|attempts| u32::try_from(attempts).ok())
        {
            Some(attempts @ 1..=RETRY_ATTEMPTS) => Some(Retry {
                attempts,
                every: every.unwrap_or(PAUSE_BETWEEN_ATTEMPTS),
            }),
            _ => self.fail(
                count
                    .place
                    .problem(format!("a step makes from 1 to {RETRY_ATTEMPTS} attempts")),
            ),
        }
    }
}

fn item_shape(list: &Node, names: &Names) -> Shape {
    let template = list
        .text()
        .and_then(|source| Template::expression(source).ok());
    template.map_or(Shape::Unknown, |it| {
        comparisons::check(&it.source, names, &|_| list.place.clone())
            .0
            .item()
    })
}
