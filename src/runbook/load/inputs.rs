//! The `inputs` section.

use std::cmp::Ordering;

use regex::RegexBuilder;
use serde_json::Value;

use super::Loader;
use super::fields::Fields;
use super::names::check_name;
use crate::model::words::{code, printable};
use crate::runbook::expression::RESERVED;
use crate::runbook::input::{Input, InputType, compare};
use crate::runbook::yaml::{KeyValue, Node};

const KEYS: [&str; 9] = [
    "type",
    "description",
    "default",
    "optional",
    "values",
    "of",
    "pattern",
    "min",
    "max",
];
const MAX_COMPILED_PATTERN: usize = 1 << 22;

impl Loader<'_, '_> {
    /// Also returns the names of the inputs too faulty to keep, so that their uses raise no further
    /// faults.
    pub(super) fn inputs(&mut self, node: Option<&Node>) -> (Vec<Input>, Vec<String>) {
        let declared = node
            .and_then(|node| self.mapping(node, "inputs by name, as in `group: { type: string }`"));
        let (mut inputs, mut faulty) = (Vec::new(), Vec::new());
        for entry in declared.unwrap_or_default().0 {
            self.report(check_name(&entry.key, &entry.place));
            if RESERVED.contains(&entry.key.as_str()) {
                let problem = entry.place.problem(format!(
                    "expressions already use the name {}",
                    code(&entry.key)
                ));
                self.report([problem.help("call the input something else")]);
            }
            match self.input(entry) {
                Some(input) => inputs.push(input),
                None => faulty.push(entry.key.clone()),
            }
        }
        (inputs, faulty)
    }

    fn input(&mut self, entry: &KeyValue) -> Option<Input> {
        let (fields, named_type) = match entry.value.text() {
            Some(_) => (Fields::default(), Some(&entry.value)),
            None => self
                .fields(&entry.value, "an input", &KEYS)
                .map(|fields| (fields, fields.get("type")))?,
        };
        let Some(named_type) = named_type else {
            let problem = entry
                .place
                .problem(format!("the input {} has no `type`", code(&entry.key)));
            return self.fail(problem.help("add one, as in `type: string`"));
        };
        let list = named_type.text() == Some("list");
        let of = match fields.get("of") {
            _ if !list => self.input_type(named_type, Some("list"))?,
            Some(item_type) => self.input_type(item_type, None)?,
            None => InputType::String,
        };
        self.refuse_idle_keys(fields, of, list);
        let mut input = Input {
            name: entry.key.clone(),
            description: self.prose(fields.get("description")).unwrap_or_default(),
            of,
            list,
            default: None,
            optional: self.flag(fields.get("optional")),
            values: self.constant_texts(fields.get("values")),
            pattern: fields.get("pattern").and_then(|node| self.pattern(node)),
            min: fields
                .get("min")
                .and_then(|node| self.constant(node, *of.read_as())),
            max: fields
                .get("max")
                .and_then(|node| self.constant(node, *of.read_as())),
        };
        if of == InputType::Enum && input.values.is_empty() {
            return self.fail(
                entry
                    .place
                    .problem("an enum needs `values`")
                    .help("as in `values: [earliest, latest]`"),
            );
        }
        if input
            .min
            .as_ref()
            .zip(input.max.as_ref())
            .and_then(|(min, max)| compare(min, max))
            == Some(Ordering::Greater)
        {
            return self.fail(
                entry
                    .place
                    .problem("`min` is above `max`, so that no value would do"),
            );
        }
        input.default = fields
            .get("default")
            .and_then(|node| self.default(node, &input));
        Some(input)
    }

    fn input_type(&mut self, node: &Node, also: Option<&'static str>) -> Option<InputType> {
        let name = self.constant_text(node)?;
        InputType::ALL
            .into_iter()
            .find(|of| of.name() == name)
            .or_else(|| {
                let problem = node
                    .place
                    .problem(format!("there is no input type {}", code(&name)));
                self.fail(problem.suggest(
                    &name,
                    InputType::ALL.map(InputType::name).into_iter().chain(also),
                ))
            })
    }

    fn refuse_idle_keys(&mut self, fields: Fields, of: InputType, list: bool) {
        use InputType::{Datetime, Duration, Enum, Integer, Number, String};
        let ordered = (
            matches!(of, Integer | Number | Duration | Datetime),
            "a number, a duration or a datetime",
        );
        for (key, (applies, to)) in [
            ("of", (list, "a list")),
            ("values", (of == Enum, "an enum")),
            ("pattern", (of == String, "a string")),
            ("min", ordered),
            ("max", ordered),
        ] {
            let idle = fields.entry(key).filter(|_| !applies);
            self.report(idle.map(|entry| {
                entry
                    .place
                    .problem(format!("{} applies only to {to}", code(key)))
            }));
        }
    }

    fn pattern(&mut self, node: &Node) -> Option<(String, regex::Regex)> {
        let pattern = self.prose(Some(node))?;
        let compile = |source: &str| {
            RegexBuilder::new(source)
                .size_limit(MAX_COMPILED_PATTERN)
                .build()
        };
        match compile(&pattern).and_then(|_| compile(&format!("^(?:{pattern})$"))) {
            Ok(whole) => Some((pattern, whole)),
            Err(error) => {
                let error = error.to_string();
                let cause = error
                    .lines()
                    .last()
                    .unwrap_or_default()
                    .trim_start_matches("error: ");
                self.fail(node.place.problem(format!(
                    "this is not a regular expression: {}",
                    printable(cause)
                )))
            }
        }
    }

    fn default(&mut self, node: &Node, input: &Input) -> Option<Value> {
        let value = self.constant(node, input.read_as())?;
        input
            .accept(&value)
            .map_err(|cause| self.report([node.place.problem(cause)]))
            .ok()
    }
}
