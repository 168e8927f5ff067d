//! One tree from a report's Markdown, and a writer for each service's dialect.
//!
//! The tree holds only text, emphasis and web links. No writer lets text become a mention, a link or a command.

mod adf;
mod markdown;
mod parser;
mod slack;
mod text;
mod wiki;

use serde_json::Value;

pub use self::parser::parse;

#[derive(Clone, Debug, PartialEq)]
pub enum Block {
    Heading(usize, Vec<Span>),
    Paragraph(Vec<Span>),
    Code { language: String, text: String },
    List { start: Option<u64>, items: Vec<Vec<Block>> },
    Table { head: Vec<Cell>, rows: Vec<Vec<Cell>> },
    Quote(Vec<Block>),
    Rule,
}

pub type Cell = Vec<Span>;

/// Text of one style. It is never empty, and a line break is a span of its own.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Span {
    pub text: String,
    pub style: Style,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Style {
    pub strong: bool,
    pub emphasis: bool,
    pub code: bool,
    pub link: Option<String>,
}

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
    /// The content and its size in bytes, which is never less than the characters or UTF-16 units that a service counts.
    pub fn write(self, blocks: &[Block]) -> (Value, usize) {
        let content = match self {
            Self::Adf => adf::write(blocks),
            Self::Wiki => wiki::write(blocks).into(),
            Self::Markdown => markdown::write(blocks).into(),
            Self::Slack => slack::write(blocks),
            Self::Text => text::write(blocks).into(),
        };
        let size = content.as_str().map_or_else(|| content.to_string().len(), str::len);
        (content, size)
    }
}

impl Span {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), style: Style::default() }
    }

    fn is_break(&self) -> bool {
        self.text == "\n"
    }
}

pub fn plain(spans: &[Span]) -> String {
    spans.iter().map(|span| span.text.as_str()).collect()
}

/// Puts emphasis signs around `text`, inside its outer spaces, where both Markdown and wiki markup want them.
fn emphasised(text: &str, sign: &str) -> String {
    match text.trim() {
        "" => text.to_owned(),
        core => text.replacen(core, &format!("{sign}{core}{sign}"), 1),
    }
}

/// A list with each item's later lines indented under its first.
fn indented_list(start: Option<u64>, items: &[Vec<Block>], write: impl Fn(&[Block]) -> String) -> String {
    let item = |(index, blocks): (u64, &Vec<Block>)| {
        let sign = start.map_or("- ".into(), |start| format!("{}. ", start.saturating_add(index)));
        format!("{sign}{}", write(blocks).replace('\n', &format!("\n{}", " ".repeat(sign.len()))))
    };
    (0..).zip(items).map(item).collect::<Vec<_>>().join("\n")
}

fn quoted(text: &str) -> String {
    format!("> {}", text.replace('\n', "\n> "))
}
