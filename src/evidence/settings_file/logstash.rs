//! The `kafka` inputs of a Logstash pipeline.

use std::sync::LazyLock;

use regex::Regex;

use super::SyntaxError;
use crate::diagnosis::consumer_config::Document;
use crate::model::pattern::pattern;

static INPUT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^[^#\n]*\bkafka\s*\{\s*(?:#.*\s*)*[\w.]+\s*=>"));
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"#.*|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|=>|[{}\[\]]|[^\s{}\[\],="'#]+"#)
});

pub fn is_pipeline(text: &str) -> bool {
    INPUT.is_match(text)
}

/// Each input's options. An array gives its option once for each item.
pub fn inputs(text: &str) -> Result<Vec<Document>, SyntaxError> {
    let tokens: Vec<&str> = TOKEN
        .find_iter(text)
        .map(|token| token.as_str())
        .filter(|it| !it.starts_with('#'))
        .collect();
    let (mut inputs, mut blocks) = (Vec::<Document>::new(), Vec::new());
    for (at, token) in tokens.iter().enumerate() {
        let before = at.checked_sub(1).map_or("", |before| tokens[before]);
        match *token {
            "{" => blocks.push(before),
            "}" => _ = blocks.pop(),
            _ => {}
        }
        if !matches!(blocks[..], ["input", "kafka"] | ["kafka"]) {
            continue;
        }
        match (*token, &tokens[at + 1..], inputs.last_mut()) {
            ("{", ..) => inputs.push(Document::new()),
            ("=>", ["[", items @ ..], Some(options)) => {
                let items = items.iter().take_while(|item| !["]", "=>"].contains(item));
                options.extend(items.map(|item| (bare(before), bare(item))));
            }
            ("=>", [value, ..], Some(options)) => options.push((bare(before), bare(value))),
            _ => {}
        }
    }
    if blocks.contains(&"kafka") {
        return Err(SyntaxError::OpenBlock);
    }
    // An output that was copied without its section.
    inputs.retain(|options| options.iter().all(|(name, _)| name != "topic_id"));
    Ok(inputs)
}

fn bare(token: &str) -> String {
    token.trim_matches(['"', '\'']).into()
}
