//! One consumer of a file, before its settings are judged.

use super::key::GROUP;
use super::reading::{cloud_stream, spring};
use super::{Client, Finding, names};

/// Values that .NET spells as the names of enums.
const ENUMS: [&str; 5] = [
    "earliest",
    "latest",
    "classic",
    "consumer",
    "cooperative-sticky",
];

pub(super) struct Consumer {
    /// Where in the file it is, as `prefix` picks it. Empty for the whole file.
    pub place: String,
    pub client: Client,
    pub spelling: Spelling,
    pub entries: Vec<Property>,
    /// Those that differ from its client's.
    pub defaults: Vec<(&'static str, &'static str)>,
    /// Where it differs from the file's.
    pub topics: Option<Vec<String>>,
    /// The entries are those of one running instance.
    pub is_logged: bool,
    pub findings: Vec<Finding>,
    pub gaps: Vec<String>,
}

impl Consumer {
    pub fn new(place: &str, client: Client, spelling: Spelling, entries: Vec<Property>) -> Self {
        let (place, defaults, findings, gaps) = (
            place.trim_end_matches('.').into(),
            Vec::new(),
            Vec::new(),
            Vec::new(),
        );
        Self {
            place,
            client,
            spelling,
            entries,
            defaults,
            topics: None,
            is_logged: false,
            findings,
            gaps,
        }
    }
}

/// A setting on its way to the client.
#[derive(Clone)]
pub(super) struct Property {
    /// As the client gets it.
    pub key: String,
    pub written: String,
    /// `None` when it comes from outside the file.
    pub value: Option<String>,
    /// A deployment can give each instance its own value.
    pub is_variable: bool,
    /// A higher layer overrides a lower one, wherever it stands in the file.
    pub layer: u8,
}

impl Property {
    pub fn new(key: &str, written: &str, value: &str, layer: u8) -> Self {
        let is_variable = value.contains("${") || value.contains("{{") || value.starts_with('$');
        // A shell or Compose takes the quotes off a variable's value.
        let value = if names::is_variable_name(written) {
            value.trim_matches(['"', '\''])
        } else {
            value
        };
        Self {
            key: key.into(),
            written: written.into(),
            value: (!is_variable).then(|| value.into()),
            is_variable,
            layer,
        }
    }

    /// For a file whose `${name:fallback}` is filled in.
    pub fn resolved(
        key: &str,
        written: &str,
        value: &str,
        layer: u8,
        file: &spring::Values,
    ) -> Self {
        let plain = Self::new(key, written, value, layer);
        if value.contains("${") {
            Self {
                value: spring::resolve(value, file),
                ..plain
            }
        } else {
            plain
        }
    }
}

/// How a file would write a setting that it does not have yet.
pub(super) enum Spelling {
    Prefixed(String),
    /// As a variable of the environment, after this prefix with dots in it.
    Variable(String),
    Spring,
    /// Of Spring Cloud Stream.
    Binding(String),
    /// After this section.
    DotNet(String),
    Logstash,
}

impl Spelling {
    /// After the prefix, and in the manner of a key that the file has.
    pub fn like(written: &str, prefix: &str) -> Self {
        if names::is_variable_name(written) {
            Self::Variable(prefix.into())
        } else {
            Self::Prefixed(prefix.into())
        }
    }

    pub fn key(&self, client: Client, key: &str) -> String {
        let key = if client == Client::Streams && key == GROUP {
            "application.id"
        } else {
            client.own_name(key)
        };
        match self {
            Self::Prefixed(prefix) => format!("{prefix}{key}"),
            Self::Variable(prefix) => names::variable_name(&format!("{prefix}{key}")),
            Self::Spring => spring::spell(key),
            Self::Binding(name) => cloud_stream::spell(name, key),
            Self::DotNet(section) => key
                .split('.')
                .fold(section.clone(), |name, word| name + &capitalised(word)),
            Self::Logstash => key.replace('.', "_"),
        }
    }

    pub fn line(&self, setting: &str, value: &str) -> String {
        match self {
            Self::Logstash => format!("{setting} => \"{value}\""),
            Self::DotNet(_) if ENUMS.contains(&value) => value
                .split(['-', '_'])
                .fold(format!("{setting}="), |line, word| {
                    line + &capitalised(word)
                }),
            _ => format!("{setting}={value}"),
        }
    }
}

fn capitalised(word: &str) -> String {
    let mut letters = word.chars();
    letters
        .next()
        .map(|first| first.to_ascii_uppercase())
        .into_iter()
        .chain(letters)
        .collect()
}
