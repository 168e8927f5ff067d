//! The settings that Java clients write to an application's log.

use std::sync::LazyLock;

use regex::Regex;

use crate::diagnosis::consumer_config::Document;
use crate::model::pattern::pattern;

const CONSUMER: &str = "ConsumerConfig";

static HEADING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^(?:[^#!\n].*?)??\b(\w+Config) values:"));
/// What a dump always has, and nobody would type.
static UNMISTAKABLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?m)^[^#!\n]*\b(?:group\.instance\.id = null|interceptor\.classes = \[\]|bootstrap\.servers = \[)",
    )
});
static SETTING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)(?:^|[ \t|])([a-z]+(?:\.[a-z]+)+)[ \t]+=[ \t]*(.*)$"));

/// Each consumer's dump, or `None` if the text is no log.
pub fn dumps(text: &str) -> Option<Vec<Document>> {
    let headings: Vec<_> = HEADING
        .captures_iter(text)
        .filter_map(|found| found.iter().flatten().nth(1))
        .collect();
    if headings.is_empty() {
        return UNMISTAKABLE.is_match(text).then(|| vec![settings(text)]);
    }
    let ends = headings
        .iter()
        .skip(1)
        .map(|next| next.start())
        .chain([text.len()]);
    let dumps = headings
        .iter()
        .zip(ends)
        .filter(|(heading, _)| heading.as_str() == CONSUMER);
    Some(
        dumps
            .map(|(heading, end)| settings(&text[heading.end()..end]))
            .collect(),
    )
}

fn settings(dump: &str) -> Document {
    // JSON logs and syslog keep a dump on one line.
    let lines = dump
        .replace("\\n", "\n")
        .replace("\\t", "\t")
        .replace("#012", "\n")
        .replace("#011", "\t");
    SETTING
        .captures_iter(&lines)
        .map(|found| (found[1].into(), found[2].trim().into()))
        .collect()
}
