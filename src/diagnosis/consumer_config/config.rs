//! A file's entries as the settings that its client would run with.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::consumer::{Consumer, Property, Spelling};
use super::error::ConfigError;
use super::key::{self, Definition, Takes};
use super::reading::{self, MAX_CONSUMERS};
use super::{Client, Finding, Severity, names};
use crate::model::names::nearest;
use crate::model::words::{code, counted, listed, number};

const MAX_SHOWN_LENGTH: usize = 255;

/// Keys and values in the order written. A file has several where it is split by `---`.
pub type Document = Vec<(String, String)>;

pub enum File {
    Documents(Vec<Document>),
    /// What each consumer wrote to a log as it started.
    Log(Vec<Document>),
    /// The options of each `kafka` input.
    Logstash(Vec<Document>),
}

/// What the file cannot say for itself.
#[derive(Default)]
pub struct Choices {
    pub client: Option<Client>,
    /// Of several consumers, only those in this group are meant.
    pub group: Option<String>,
    /// Only keys that start with this are the client's.
    pub prefix: Option<String>,
    pub spring_profiles: Vec<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Effective {
    #[serde(skip)]
    key: &'static str,
    /// As the file spells it, or would.
    pub setting: String,
    /// `None` when it is unset, refused, or comes from outside the file.
    pub value: Option<String>,
    pub in_file: bool,
    #[serde(skip)]
    is_variable: bool,
}

/// One consumer's.
pub struct Config {
    /// Tells it from the file's other consumers.
    pub name: String,
    pub client: Client,
    spelling: Spelling,
    pub settings: Vec<Effective>,
    /// The values of the application's own keys that end in `topic` or `topics`.
    pub(super) topics: Vec<String>,
    /// Faults of spelling and of values.
    pub(super) findings: Vec<Finding>,
    pub(super) gaps: Vec<String>,
}

impl Config {
    /// Each consumer of the file.
    pub fn read(file: File, choices: &Choices) -> Result<Vec<Self>, ConfigError> {
        let consumers = reading::consumers(file, choices)?;
        if consumers.len() > MAX_CONSUMERS {
            return Err(ConfigError::TooManyConsumers);
        }
        let mut configs: Vec<Self> = consumers.into_iter().map(Self::of).collect();
        let names: Vec<String> = configs.iter().map(|config| config.name.clone()).collect();
        for (index, config) in configs.iter_mut().enumerate() {
            if names.iter().filter(|name| **name == config.name).count() > 1 {
                config.name = format!("{} #{}", config.name, index + 1)
                    .trim_start()
                    .into();
            }
        }
        let Some(group) = choices.group.as_deref().filter(|_| configs.len() > 1) else {
            return Ok(configs);
        };
        let found = configs
            .iter()
            .filter_map(Self::group)
            .map(str::to_owned)
            .collect();
        let is_named = configs.iter().any(|config| config.group() == Some(group));
        configs.retain(|config| config.group() == Some(group).filter(|_| is_named));
        match configs.is_empty() {
            true => Err(ConfigError::NoSuchGroup {
                group: group.into(),
                found,
            }),
            false => Ok(configs),
        }
    }

    fn of(consumer: Consumer) -> Self {
        let Consumer {
            place,
            client,
            spelling,
            entries,
            defaults,
            topics,
            is_logged,
            findings,
            gaps,
        } = consumer;
        let (settings, topics) = (Vec::new(), topics.unwrap_or_default());
        let mut config = Self {
            name: place,
            client,
            spelling,
            settings,
            topics,
            findings,
            gaps,
        };
        config.check_names(&entries);
        for mut definition in key::definitions(client) {
            let own = defaults.iter().find(|(key, _)| *key == definition.key);
            definition.default = own.map(|(_, default)| *default).or(definition.default);
            config.settle(&definition, &entries);
        }
        // Another instance's log may well have another id.
        config
            .settings
            .iter_mut()
            .for_each(|setting| setting.is_variable |= is_logged);
        if config.name.is_empty() || !names::is_quotable(&config.name) {
            config.name = config.group().unwrap_or("consumer").into();
        }
        config
    }

    fn check_names(&mut self, entries: &[Property]) {
        let (mut seen, mut strangers) = (BTreeSet::new(), 0);
        for Property { key, written, .. } in
            entries.iter().filter(|entry| seen.insert(&entry.written))
        {
            match names::judge(self.client, &self.spelling, key, written) {
                Some(finding) => self.findings.push(finding),
                None => strangers += usize::from(!self.client.knows(key) && key != key::ACK_MODE),
            }
        }
        if strangers > 0 {
            let keys = counted(strangers, "key");
            self.gaps.push(format!(
                "{keys} unknown to the client, taken to be for the application or its plug-ins."
            ));
        }
    }

    fn settle(&mut self, definition: &Definition, entries: &[Property]) {
        let (key, client) = (definition.key, self.client);
        let mut given: Vec<&Property> = entries
            .iter()
            .filter(|entry| client.java_name(&entry.key) == Some(key))
            .collect();
        let Some(&entry) = given.last() else {
            let (setting, value) = (
                self.spelling.key(client, key),
                definition.default.map(Into::into),
            );
            return self.settings.push(Effective {
                key,
                setting,
                value,
                in_file: false,
                is_variable: false,
            });
        };
        given.retain(|earlier| earlier.layer == entry.layer);
        let setting = if names::is_quotable(&entry.written) {
            entry.written.clone()
        } else {
            self.spelling.key(client, key)
        };
        let value = entry.value.as_deref().filter(|value| is_showable(value));
        let value = value.and_then(|value| definition.accept(client, value));
        match (&entry.value, &value) {
            (None, _) => self.gaps.push(format!(
                "{} gets its value from outside the file.",
                code(&setting)
            )),
            (Some(refused), None) => self.findings.push(bad_value(
                definition,
                client,
                &self.spelling,
                &setting,
                refused,
            )),
            _ if entry.is_variable => {
                self.gaps.push(format!(
                    "{} was judged by its fallback, which a deployment can replace.",
                    code(&setting)
                ));
            }
            _ => {}
        }
        // Under Spring, a profile overrides on purpose.
        if client != Client::Spring && given.iter().any(|earlier| earlier.value != entry.value) {
            self.findings.push(Finding {
                kind: "repeated_key",
                severity: Severity::Warning,
                setting: setting.clone(),
                reason: format!(
                    "It is set {} with different values, and the last wins.",
                    counted(given.len(), "time")
                ),
                remedy: "Keep one.".into(),
            });
        }
        self.settings.push(Effective {
            key,
            setting,
            value,
            in_file: true,
            is_variable: entry.is_variable,
        });
    }

    fn get(&self, key: &str) -> Option<&Effective> {
        self.settings.iter().find(|setting| setting.key == key)
    }

    pub fn group(&self) -> Option<&str> {
        self.text(key::GROUP).filter(|group| !group.is_empty())
    }

    pub(super) fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.value.as_deref()
    }

    pub(super) fn number(&self, key: &str) -> Option<i64> {
        self.text(key)?.parse().ok()
    }

    pub(super) fn flag(&self, key: &str) -> Option<bool> {
        self.text(key)?.parse().ok()
    }

    pub(super) fn is_set(&self, key: &str) -> bool {
        self.get(key).is_some_and(|setting| setting.in_file)
    }

    pub(super) fn is_variable(&self, key: &str) -> bool {
        self.get(key).is_some_and(|setting| setting.is_variable)
    }

    pub(super) fn spelt(&self, key: &str) -> String {
        self.get(key).map_or_else(
            || self.spelling.key(self.client, key),
            |setting| setting.setting.clone(),
        )
    }

    /// A line for the user's file.
    pub(super) fn line(&self, key: &str, value: &str) -> String {
        // The name of an application or a connector gives the group, and is no place to change it.
        let is_borrowed = key == key::GROUP && self.spelt(key).ends_with("name");
        self.spelling.line(
            &if is_borrowed {
                self.spelling.key(self.client, key)
            } else {
                self.spelt(key)
            },
            value,
        )
    }

    pub(super) fn is_binding(&self) -> bool {
        matches!(self.spelling, Spelling::Binding(_))
    }
}

/// A stray backslash joins the next line to a value, and that line may be a password.
fn is_showable(value: &str) -> bool {
    let holds_a_secret = ["password", "secret", "jaas"]
        .iter()
        .any(|word| value.contains(word));
    value.len() <= MAX_SHOWN_LENGTH
        && !value.contains(['=', '\n'])
        && !(holds_a_secret && value.contains([' ', ':']))
}

fn bad_value(
    definition: &Definition,
    client: Client,
    spelling: &Spelling,
    setting: &str,
    value: &str,
) -> Finding {
    let bare = value
        .split('#')
        .next()
        .unwrap_or(value)
        .trim_matches([' ', '"', '\'', ';', ',']);
    let (wanted, meant) = match &definition.takes {
        Takes::Number(range) => {
            let duration = crate::model::time::parse_duration(bare)
                .ok()
                .filter(|_| definition.key.ends_with(".ms"));
            let meant = duration.map_or_else(
                || bare.replace([',', '_', ' '], ""),
                |it| it.as_millis().to_string(),
            );
            (
                format!(
                    "a plain number from {} to {}",
                    number(*range.start()),
                    number(*range.end())
                ),
                Some(meant),
            )
        }
        Takes::Flag => ("`true` or `false`".into(), Some(bare.into())),
        Takes::Word(words) => {
            let old = [("smallest", "earliest"), ("beginning", "earliest")]
                .iter()
                .find(|(old, _)| *old == bare);
            let meant = old
                .map(|(_, new)| *new)
                .or(nearest(bare, words.iter().copied()).first().copied());
            (
                format!("one of {}", listed(words.iter().map(code))),
                meant.map(Into::into),
            )
        }
        Takes::Text => ("a name".into(), None),
    };
    let reason = match (is_showable(value), value.contains('#')) {
        (false, _) => "Its value seems to run on into another setting; look for a `\\` at the end \
                       of its line."
            .into(),
        (_, true) => "A `#` after a value starts no comment, so the rest of the line is part of \
                      the value."
            .into(),
        _ => format!(
            "It takes {wanted}, not {}: the client refuses or misreads that.",
            code(value)
        ),
    };
    let meant = meant.and_then(|meant| definition.accept(client, &meant));
    let remedy = match meant.as_deref().or(definition
        .default
        .filter(|_| definition.key != key::STRATEGY))
    {
        Some(value) => code(spelling.line(setting, value)),
        None => "Keep the value to one line.".into(),
    };
    Finding {
        kind: "bad_value",
        severity: Severity::Error,
        setting: setting.into(),
        reason,
        remedy,
    }
}
