//! The filters that turn sentences, Markdown and names into HTML.

use minijinja::{Environment, Value};

use crate::host::clock::{Clock, SystemClock};
use crate::markdown::{Block, html, parse};
use crate::model::time::{Timestamp, between, parse_datetime, utc};
use crate::model::words::{code, counted, number};
use crate::report::pictures::{Chart, html_with};
use crate::report::{inert, sentence};

pub fn install(environment: &mut Environment) {
    environment.add_filter("spans", |text: &str| Value::from_safe_string(spans(text)));
    environment.add_filter("code", |name: &str| {
        Value::from_safe_string(spans(&code(name)))
    });
    environment.add_filter("markdown", |text: &str| {
        Value::from_safe_string(part(text, 1, &mut Vec::new()))
    });
    environment.add_filter("sentence", sentence);
    environment.add_filter("words", words);
    environment.add_filter("thousands", |count: i64| number(count));
    environment.add_filter("counted", |count: i64, noun: &str| counted(count, noun));
    environment.add_filter("utc", |at: &str| time(at, utc));
    environment.add_filter("clock", |at: &str| {
        time(at, |at| at.format("%T").to_string())
    });
    environment.add_filter("ago", |at: &str| time(at, ago));
}

/// Plain text with code spans.
fn spans(text: &str) -> String {
    let blocks = parse(&inert(text));
    match &blocks[..] {
        [Block::Paragraph(spans)] => html::inline(spans),
        _ => html::escape(text),
    }
}

/// Markdown as a part of a page, with its headings `deeper` by so many levels.
pub fn part(markdown: &str, deeper: usize, charts: &mut Vec<Chart>) -> String {
    let mut blocks = parse(markdown);
    for block in &mut blocks {
        if let Block::Heading(level, _) = block {
            *level = (*level + deeper).min(6);
        }
    }
    html_with(&blocks, charts)
}

/// "Crash loop" for `crash_loop`.
fn words(name: &str) -> String {
    let text = sentence(&name.replace(['_', '-'], " "));
    text.trim_end_matches('.').to_owned()
}

fn time(at: &str, spell: impl Fn(Timestamp) -> String) -> Value {
    let element = |at: Timestamp| {
        let (exact, title) = (at.format("%FT%TZ"), utc(at));
        format!(
            r#"<time datetime="{exact}" title="{title}">{}</time>"#,
            spell(at)
        )
    };
    Value::from_safe_string(parse_datetime(at).map(element).unwrap_or_default())
}

/// Coarse, so that a page which keeps itself fresh seldom changes.
fn ago(at: Timestamp) -> String {
    match between(at, SystemClock.now()).as_secs() / 60 {
        0 => "just now".into(),
        minutes @ ..120 => format!("{minutes} min ago"),
        minutes @ ..2880 => format!("{} h ago", minutes / 60),
        _ => format!("on {}", at.date_naive()),
    }
}
