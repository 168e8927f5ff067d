//! A runbook that was checked at the start, and the inputs that alerts give it. An alert's text
//! is data: it never decides which program runs, which file is read or which host is asked.

use std::collections::BTreeMap;

use serde_json::json;

use super::alert::Alert;
use super::rules::{LabelNames, RunbookChoice, Subject, bounded_value};
use crate::runbook::{Input, InputType, Map, Reach, Runbook, Sink};
use crate::serve::error::{NotStarted, SetupError, Unservable, UnusableAlert};

pub(super) const GROUP: &str = "group";

pub(super) struct Prepared {
    pub runbook: Runbook,
    /// Those of the rule. What an alert gives comes first.
    pub inputs: Map,
    labels: BTreeMap<String, LabelNames>,
    /// The inputs that take only a plain word, and why.
    plain: BTreeMap<String, Reach>,
}

impl Prepared {
    pub fn new(runbook: Runbook, choice: &RunbookChoice) -> Result<Self, SetupError> {
        let mut prepared = Self {
            runbook,
            inputs: choice.inputs.clone().into_iter().collect(),
            labels: choice.labels.clone(),
            plain: BTreeMap::new(),
        };
        match prepared
            .check_inputs()
            .and_then(|()| prepared.check_reach())
        {
            Ok(plain) => prepared.plain = plain,
            Err(cause) => return Err(prepared.unservable(cause)),
        }
        Ok(prepared)
    }

    pub fn unservable(&self, cause: Unservable) -> SetupError {
        let runbook = self.runbook.name.clone();
        SetupError::Runbook { runbook, cause }
    }

    /// Those that alerts fill are checked when there is an alert.
    fn check_inputs(&self) -> Result<(), Unservable> {
        let mut fixed = self.runbook.clone();
        for input in &mut fixed.inputs {
            input.optional |= self.is_from_alerts(&input.name);
        }
        // A null stands for the label, so that a misspelt input is found.
        let mut given: Map = self
            .labels
            .keys()
            .map(|name| (name.clone(), json!(null)))
            .collect();
        given.extend(self.inputs.clone());
        fixed.bind_inputs(&given)?;
        Ok(())
    }

    fn check_reach(&self) -> Result<BTreeMap<String, Reach>, Unservable> {
        let mut plain = BTreeMap::new();
        let inputs = self.runbook.inputs.iter();
        for input in inputs.filter(|input| self.is_from_alerts(&input.name)) {
            let name = input.name.clone();
            let Some(reach) = self.runbook.reach_of(&name) else {
                continue;
            };
            let remedy = match reach.sink {
                Sink::Program | Sink::File | Sink::Url => {
                    "make the input an `enum`, so that an alert only picks among its values"
                }
                _ if !takes_any_text(input) => continue,
                _ if self.labels.contains_key(&name) => "give the input a `pattern`",
                Sink::Argument | Sink::UrlPath => {
                    plain.insert(name, reach);
                    continue;
                }
            };
            return Err(Unservable::Reaches {
                input: name,
                reach,
                remedy,
            });
        }
        Ok(plain)
    }

    fn is_from_alerts(&self, name: &str) -> bool {
        self.labels.contains_key(name)
            || name == GROUP
            || ["topic", "partition"].contains(&name) && self.needs(name)
    }

    pub fn takes(&self, name: &str) -> bool {
        self.runbook.inputs.iter().any(|input| input.name == name)
    }

    /// Whether it cannot run unless an alert gives this input.
    pub fn requires(&self, name: &str) -> bool {
        let is_required = |input: &Input| input.name == name && input.required();
        !self.inputs.contains_key(name) && self.runbook.inputs.iter().any(is_required)
    }

    /// The same, where the rule names no label for it.
    fn needs(&self, name: &str) -> bool {
        self.requires(name) && !self.labels.contains_key(name)
    }

    /// Keeps of the subject what this runbook takes, and adds what its rule passes. It is `None` if
    /// the runbook needs a group and the alert names none.
    pub fn narrow(
        &self,
        mut subject: Subject,
        alert: &Alert,
    ) -> Result<Option<Subject>, UnusableAlert> {
        subject.group = subject.group.filter(|_| self.takes(GROUP));
        subject.topic = subject.topic.filter(|_| self.needs("topic"));
        subject.partition = subject.partition.filter(|_| self.needs("partition"));
        for (input, names) in &self.labels {
            let value = bounded_value(alert, names.as_slice())?;
            let passed = match alert.has_label(names.as_slice()) {
                _ if input == GROUP => {
                    subject.group = value;
                    continue;
                }
                true => &mut subject.labels,
                false => &mut subject.annotations,
            };
            passed.extend(value.map(|value| (input.clone(), value)));
        }
        subject.alert = (!subject.annotations.is_empty()).then(|| alert.identity());
        Ok((subject.group.is_some() || !self.requires(GROUP)).then_some(subject))
    }

    /// Each value is a list of one, so that a comma in a name splits nothing.
    pub fn inputs_for(&self, subject: &Subject) -> Result<Map, NotStarted> {
        let usual = [
            (GROUP, &subject.group),
            ("topic", &subject.topic),
            ("partition", &subject.partition),
        ];
        let usual = usual
            .into_iter()
            .filter_map(|(name, value)| Some((name, value.as_ref()?)));
        let passed = subject.labels.iter().chain(&subject.annotations);
        let passed = passed.map(|(name, value)| (name.as_str(), value));
        let mut inputs = self.inputs.clone();
        // The subject may have been stored under other rules, so only what was checked is taken.
        for (name, value) in usual.chain(passed) {
            if !self.takes(name) || !self.is_from_alerts(name) {
                continue;
            }
            if let Some(reach) = self.plain.get(name).filter(|_| !is_plain(value)) {
                return Err(NotStarted::NotPlain {
                    input: name.into(),
                    value: value.clone(),
                    reach: reach.clone(),
                });
            }
            inputs.insert(name.into(), json!([value]));
        }
        Ok(inputs)
    }
}

pub(in crate::serve) fn takes_any_text(input: &Input) -> bool {
    input.of == InputType::String && input.pattern.is_none()
}

/// No option, no path and no URL.
pub(in crate::serve) fn is_plain(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphanumeric())
        && word
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}
