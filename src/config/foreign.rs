//! Files that hold a Kafka login in another program's syntax, where no Kafka client would find it.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::jaas;
use crate::model::pattern::pattern;
use crate::model::words::code;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{} {}", code(.path.display()), .kind.explain())]
pub struct ForeignFile {
    path: PathBuf,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Jaas,
    Spring,
    Other,
}

impl ForeignFile {
    /// `None` unless the file speaks of TLS or a login outside Kafka's own keys.
    pub fn detect(path: &Path, text: &str) -> Option<Self> {
        Kind::of(text).map(|kind| Self {
            path: path.to_owned(),
            kind,
        })
    }
}

impl Kind {
    fn of(text: &str) -> Option<Self> {
        static SECURITY: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#"(?i)protocol[\t =:>"']+(ssl|sasl)|LoginModule"#));
        if jaas::is_file(text) {
            return Some(Self::Jaas);
        }
        let is_kafkas = |line: &str| {
            ["#", "!", "sasl.", "ssl.", "security."]
                .iter()
                .any(|it| line.starts_with(it))
        };
        let text = text
            .lines()
            .map(str::trim)
            .collect::<Vec<_>>()
            .join("\n")
            .replace("\\\n", "");
        let kind = if text.lines().any(|line| line.starts_with("spring")) {
            Self::Spring
        } else {
            Self::Other
        };
        text.lines()
            .any(|line| !is_kafkas(line) && SECURITY.is_match(line))
            .then_some(kind)
    }

    fn explain(self) -> &'static str {
        match self {
            Self::Jaas => {
                "is a JAAS file, which gives a login but not how to connect; add `-X \
                 security.protocol=SASL_SSL` (or `SASL_PLAINTEXT`), and for SCRAM `-X \
                 sasl.mechanism=SCRAM-SHA-512` (or `SCRAM-SHA-256`)"
            }
            Self::Spring => {
                "is a Spring Boot file, whose keys Kafka's clients do not read; copy its settings \
                 into a `client.properties` under Kafka's names, such as `security.protocol` and \
                 `sasl.jaas.config`"
            }
            Self::Other => {
                "is no `client.properties`: it has security settings under keys that Kafka's \
                 clients do not read; give them under Kafka's names, such as `security.protocol` \
                 and `sasl.jaas.config`"
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn security_under_another_programs_keys_is_found() {
        for (text, kind) in [
            (
                "// ours\nKafkaClient\n{ a.PlainLoginModule required; };",
                Some(Kind::Jaas),
            ),
            (
                "spring.kafka.properties.security.protocol=SASL_SSL",
                Some(Kind::Spring),
            ),
            (
                "spring:\n  kafka:\n    security:\n      protocol: ssl",
                Some(Kind::Spring),
            ),
            (
                "export KAFKA_SECURITY_PROTOCOL=\"SASL_PLAINTEXT\"",
                Some(Kind::Other),
            ),
            ("{ \"SecurityProtocol\": \"SaslSsl\" }", Some(Kind::Other)),
            (
                "consumer.sasl.jaas.config=a.PlainLoginModule required;",
                Some(Kind::Other),
            ),
            (
                "spring.kafka.security.protocol=PLAINTEXT\n# \
                 security.protocol=SSL\ngroup.protocol=consumer",
                None,
            ),
            (
                "sasl.jaas.config=\\ \n  a.PlainLoginModule required;\nssl.protocol=SSLv3",
                None,
            ),
        ] {
            assert_eq!(Kind::of(text), kind, "{text}");
        }
    }
}
