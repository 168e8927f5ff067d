//! A writer for each ticket service's dialect. None lets text become a mention, a link or a
//! command.

mod adf;
mod markdown;
mod slack;
mod text;
mod wiki;

use serde_json::Value;
use url::Url;

use super::tree::{Block, Cell, Span, Style, append, plain};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// The Atlassian Document Format of Jira Cloud.
    Adf,
    /// The wiki markup of Jira Data Center.
    Wiki,
    /// For GitHub and GitLab.
    Markdown,
    /// Block Kit.
    Slack,
    /// For PagerDuty and ServiceNow.
    Text,
}

impl Dialect {
    /// The content and its size in bytes, which is never less than the characters or UTF-16 units
    /// that a service counts.
    pub fn write(self, blocks: &[Block]) -> (Value, usize) {
        let blocks = &mut blocks.to_vec();
        blocks
            .iter_mut()
            .for_each(|block| block.edit_spans(keep_web_links));
        let content = match self {
            Self::Adf => adf::write(blocks),
            Self::Wiki => wiki::write(blocks).into(),
            Self::Markdown => markdown::write(blocks).into(),
            Self::Slack => slack::write(blocks),
            Self::Text => text::write(blocks).into(),
        };
        let size = content
            .as_str()
            .map_or_else(|| content.to_string().len(), str::len);
        (content, size)
    }
}

/// Any other link becomes its text. Every line break stays, as ticket systems keep the lines of a
/// comment.
fn keep_web_links(spans: &mut Vec<Span>) {
    for mut span in std::mem::take(spans) {
        let url = span
            .style
            .link
            .take()
            .and_then(|address| Url::parse(address.trim()).ok());
        span.style.link = url
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .map(String::from);
        append(
            spans,
            if span.is_break() {
                Span::text("\n")
            } else {
                span
            },
        );
    }
}

/// Puts emphasis signs around `text`, inside its outer spaces, where both Markdown and wiki markup
/// want them.
fn emphasised(text: &str, sign: &str) -> String {
    match text.trim() {
        "" => text.to_owned(),
        core => text.replacen(core, &format!("{sign}{core}{sign}"), 1),
    }
}

/// A list with each item's later lines indented under its first.
fn indented_list(
    start: Option<u64>,
    items: &[Vec<Block>],
    write: impl Fn(&[Block]) -> String,
) -> String {
    let item = |(index, blocks): (u64, &Vec<Block>)| {
        let sign = start.map_or("- ".into(), |start| {
            format!("{}. ", start.saturating_add(index))
        });
        format!(
            "{sign}{}",
            write(blocks).replace('\n', &format!("\n{}", " ".repeat(sign.len())))
        )
    };
    (0..).zip(items).map(item).collect::<Vec<_>>().join("\n")
}

fn quoted(text: &str) -> String {
    format!("> {}", text.replace('\n', "\n> "))
}

#[cfg(test)]
mod tests {
    use super::Dialect;
    use crate::markdown::parse;

    #[test]
    fn only_web_links_stay_and_the_others_cannot_split_a_mention() {
        let (note, _) = Dialect::Markdown.write(&parse("@[all](javascript:x) [run](https://host)"));
        assert_eq!(note, "`@all` [run](<https://host/>)");
    }
}
