//! A file's entries as the settings that its client would run with.

use std::collections::BTreeSet;

use serde::Serialize;

use super::key::{self, Definition, Takes};
use super::{Client, Finding, Severity, names, spring};
use crate::model::names::nearest;
use crate::model::words::{code, counted, listed, number};

const LONGEST_SHOWN: usize = 255;

/// Keys and values in the order written. A file has several where it is split by `---`.
pub type Document = Vec<(String, String)>;

/// What the file cannot say for itself.
#[derive(Default)]
pub struct Choices {
    pub client: Option<Client>,
    /// Only keys that start with this are the client's.
    pub prefix: Option<String>,
    pub spring_profiles: Vec<String>,
}

/// A setting on its way to the client.
pub(super) struct Entry {
    pub key: String,
    pub written: String,
    /// `None` when it comes from outside the file.
    pub value: Option<String>,
    /// A deployment can give each instance its own value.
    pub is_variable: bool,
}

#[derive(Clone, Debug, Serialize)]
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

pub struct Config {
    pub client: Client,
    pub settings: Vec<Effective>,
    /// The values of the application's own keys that end in `topic` or `topics`.
    pub(super) topics: Vec<String>,
    /// Faults of spelling and of values.
    pub(super) findings: Vec<Finding>,
    pub(super) gaps: Vec<String>,
}

impl Config {
    /// The error completes a sentence that starts with the file's name.
    pub fn read(documents: Vec<Document>, choices: &Choices) -> Result<Self, String> {
        let (file, skipped) = spring::active(documents, &choices.spring_profiles);
        let document = match choices.prefix.as_deref().map(|prefix| format!("{}.", prefix.trim_end_matches('.'))) {
            Some(prefix) => file
                .iter()
                .filter_map(|(key, value)| Some((key.strip_prefix(&prefix)?.into(), value.clone())))
                .collect(),
            None => file.clone(),
        };
        let detected = choices.client.or_else(|| Client::detect(&document));
        let client = detected.unwrap_or(Client::Java);
        let (entries, findings) = match client {
            Client::Spring if choices.prefix.is_none() => spring::translate(&document),
            _ => (document.iter().map(|(key, value)| plain_entry(client, key, value)).collect(), Vec::new()),
        };
        let mut config =
            Self { client, settings: Vec::new(), topics: named_topics(&file), findings, gaps: Vec::from_iter(skipped) };
        let is_for_client = |entry: &Entry| entry.key.contains('.') && client.knows(&entry.key);
        if config.findings.is_empty()
            && !entries.iter().any(|entry| is_for_client(entry) || config.is_judged(&entry.key))
        {
            return Err(nothing_found(&file, &config.gaps));
        }
        if detected.is_none() {
            let assumed = "Nothing in the file tells which client reads it, so the Java client is assumed; \
                           otherwise give `-i client=librdkafka`.";
            config.gaps.push(assumed.into());
        }
        if choices.prefix.is_none() && file.iter().any(|(key, _)| key.starts_with("spring.cloud.stream.")) {
            config.gaps.push("Spring Cloud Stream's settings, which can override these, were not read.".into());
        }
        config.check_names(&entries);
        for definition in key::definitions(client) {
            config.settle(&definition, &entries);
        }
        Ok(config)
    }

    fn is_judged(&self, key: &str) -> bool {
        key::definitions(self.client).iter().any(|definition| definition.key == key)
    }

    fn check_names(&mut self, entries: &[Entry]) {
        let (mut seen, mut strangers) = (BTreeSet::new(), 0);
        for entry in entries.iter().filter(|entry| seen.insert(&entry.written)) {
            let name = if self.client == Client::Spring { &entry.key } else { &entry.written };
            match names::judge(self.client, name, &entry.written) {
                Some(finding) => self.findings.push(finding),
                None => strangers += usize::from(!self.client.knows(name) && name != key::ACK_MODE),
            }
        }
        if strangers > 0 {
            let keys = counted(strangers, "key");
            self.gaps.push(format!("{keys} unknown to the client, taken to be for the application or its plug-ins."));
        }
    }

    fn settle(&mut self, definition: &Definition, entries: &[Entry]) {
        let (key, client) = (definition.key, self.client);
        let given: Vec<&Entry> = entries.iter().filter(|entry| entry.key == key).collect();
        let Some(entry) = given.last() else {
            let (setting, value) = (client.spell(key), definition.default.map(Into::into));
            return self.settings.push(Effective { key, setting, value, in_file: false, is_variable: false });
        };
        let setting = if names::is_quotable(&entry.written) { entry.written.clone() } else { client.spell(key) };
        let value = entry.value.as_deref().filter(|value| is_showable(value));
        let value = value.and_then(|value| definition.accept(client, value));
        match (&entry.value, &value) {
            (None, _) => self.gaps.push(format!("{} gets its value from outside the file.", code(&setting))),
            (Some(refused), None) => self.findings.push(bad_value(definition, client, &setting, refused)),
            _ if entry.is_variable => {
                self.gaps
                    .push(format!("{} was judged by its fallback, which a deployment can replace.", code(&setting)));
            }
            _ => {}
        }
        // Under Spring, a profile or the consumer's own section overrides on purpose.
        if client != Client::Spring && given.iter().any(|earlier| earlier.value != entry.value) {
            self.findings.push(Finding {
                kind: "repeated_key",
                severity: Severity::Warning,
                setting: setting.clone(),
                reason: format!("It is set {} with different values, and the last wins.", counted(given.len(), "time")),
                remedy: "Keep one.".into(),
            });
        }
        self.settings.push(Effective { key, setting, value, in_file: true, is_variable: entry.is_variable });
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
        self.get(key).map_or_else(|| self.client.spell(key), |setting| setting.setting.clone())
    }
}

fn plain_entry(client: Client, written: &str, value: &str) -> Entry {
    let key = match key::LIBRDKAFKA_NAMES.iter().find(|(own, java)| *own == written || *java == written) {
        Some((_, java)) if client.knows(written) => java,
        Some(_) => "",
        None => written,
    };
    let is_variable = value.contains("${") || value.contains("{{") || value.starts_with('$');
    Entry { key: key.into(), written: written.into(), value: (!is_variable).then(|| value.into()), is_variable }
}

/// A stray backslash joins the next line to a value, and that line may be a password.
fn is_showable(value: &str) -> bool {
    let holds_a_secret = ["password", "secret", "jaas"].iter().any(|word| value.contains(word));
    value.len() <= LONGEST_SHOWN && !value.contains(['=', '\n']) && !(holds_a_secret && value.contains([' ', ':']))
}

fn bad_value(definition: &Definition, client: Client, setting: &str, value: &str) -> Finding {
    let bare = value.split('#').next().unwrap_or(value).trim_matches([' ', '"', '\'', ';', ',']);
    let (wanted, meant) = match &definition.takes {
        Takes::Number(range) => {
            let duration = crate::model::time::parse_duration(bare).ok().filter(|_| definition.key.ends_with(".ms"));
            let meant = duration.map_or_else(|| bare.replace([',', '_', ' '], ""), |it| it.as_millis().to_string());
            (format!("a plain number from {} to {}", number(*range.start()), number(*range.end())), Some(meant))
        }
        Takes::Flag => ("`true` or `false`".into(), Some(bare.into())),
        Takes::Word(words) => {
            let old = [("smallest", "earliest"), ("beginning", "earliest")].iter().find(|(old, _)| *old == bare);
            let meant = old.map(|(_, new)| *new).or(nearest(bare, words.iter().copied()).first().copied());
            (format!("one of {}", listed(words.iter().map(code))), meant.map(Into::into))
        }
        Takes::Text => ("a name".into(), None),
    };
    let reason = match (is_showable(value), value.contains('#')) {
        (false, _) => "Its value seems to run on into another setting; look for a `\\` at the end of its line.".into(),
        (_, true) => "A `#` after a value starts no comment, so the rest of the line is part of the value.".into(),
        _ => format!("It takes {wanted}, not {}: the client refuses or misreads that.", code(value)),
    };
    let meant = meant.and_then(|meant| definition.accept(client, &meant));
    let remedy = match meant.as_deref().or(definition.default.filter(|_| definition.key != key::STRATEGY)) {
        Some(value) => code(format!("{setting}={value}")),
        None => "Keep the value to one line.".into(),
    };
    Finding { kind: "bad_value", severity: Severity::Error, setting: setting.into(), reason, remedy }
}

fn named_topics(file: &Document) -> Vec<String> {
    let is_for_input = |key: &str| {
        let key = names::squashed(key);
        let key = key.trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches("name").trim_end_matches('s');
        key.ends_with("topic") && !["produc", "template", "out", "dlq", "dead"].iter().any(|word| key.contains(word))
    };
    let is_topic = |name: &&str| !name.is_empty() && names::is_quotable(name);
    let values = file.iter().filter(|(key, _)| is_for_input(key)).flat_map(|(_, value)| value.split(','));
    values.map(str::trim).filter(is_topic).map(Into::into).collect()
}

/// Judging the defaults of a file that was not understood would be a false all-clear.
fn nothing_found(file: &Document, gaps: &[String]) -> String {
    let prefixes: BTreeSet<&str> = file.iter().filter_map(|(key, _)| names::prefix_of(key)).collect();
    let hint = match (prefixes.is_empty(), gaps.first()) {
        (false, _) => {
            let flags = prefixes.iter().map(|prefix| code(format!("-i prefix={prefix}")));
            format!("To read those under a prefix, give {}.", listed(flags))
        }
        (_, Some(gap)) => gap.clone(),
        _ => "It should be Java or librdkafka properties, or Spring Boot properties or YAML.".into(),
    };
    format!("holds no Kafka client setting. {hint}")
}
