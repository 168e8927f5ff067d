//! Jira's wiki markup, in which nearly every sign means something, even inside `{{…}}`.

use std::sync::LazyLock;

use regex::Regex;

use super::{Block, Cell, Span, emphasised, text};
use crate::model::pattern::pattern;

static BLOCK_END: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)\{(noformat)"));
static BLOCK_START: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^( *(?:h\d|bq))\."));

pub fn write(blocks: &[Block]) -> String {
    blocks
        .iter()
        .map(|inner| block(inner, ""))
        .collect::<Vec<_>>()
        .join("\n\n")
}

/// `signs` are those of the lists around the block.
fn block(block: &Block, signs: &str) -> String {
    match block {
        Block::Heading(level, spans) => format!("h{level}. {}", inline(spans).replace('\n', " ")),
        Block::Paragraph(spans) => BLOCK_START
            .replace_all(&inline(spans), "$1&#46;")
            .into_owned(),
        Block::Code { text, .. } => preformatted(text),
        Block::List { start, items, .. } => {
            let signs = format!("{signs}{}", if start.is_some() { '#' } else { '*' });
            let item = |blocks: &Vec<Block>| {
                let gap = if matches!(blocks.first(), Some(Block::List { .. })) {
                    "\n"
                } else {
                    ""
                };
                let blocks: Vec<String> = blocks
                    .iter()
                    .map(|inner| self::block(inner, &signs))
                    .collect();
                format!("{signs} {gap}{}", blocks.join("\n"))
            };
            items.iter().map(item).collect::<Vec<_>>().join("\n")
        }
        Block::Table { head, rows, .. } => [row(head, "||")]
            .into_iter()
            .chain(rows.iter().map(|cells| row(cells, "|")))
            .collect::<Vec<_>>()
            .join("\n"),
        // Quotes do not nest.
        Block::Quote(blocks)
            if blocks
                .iter()
                .all(|inner| matches!(inner, Block::Paragraph(_))) =>
        {
            format!("{{quote}}\n{}\n{{quote}}", write(blocks))
        }
        Block::Quote(_) => preformatted(&text::block(block)),
        Block::Rule => "----".into(),
    }
}

fn preformatted(text: &str) -> String {
    format!(
        "{{noformat}}\n{}\n{{noformat}}",
        BLOCK_END.replace_all(text, "{ $1")
    )
}

fn row(cells: &[Cell], bar: &str) -> String {
    let cell = |cell: &Cell| {
        if cell.is_empty() {
            " ".into()
        } else {
            inline(cell)
        }
    };
    format!(
        "{bar}{}{bar}",
        cells.iter().map(cell).collect::<Vec<_>>().join(bar)
    )
}

fn inline(spans: &[Span]) -> String {
    spans.iter().map(span).collect()
}

fn span(span: &Span) -> String {
    let (mut text, style) = (escaped(&span.text), &span.style);
    if style.code {
        // The braces count as text when a space is next to them.
        text = format!(
            "{{{{{}}}}}",
            if text.trim() == text {
                text
            } else {
                text.replace(' ', "&#32;")
            }
        );
    }
    if let Some(link) = &style.link {
        let link = link
            .replace('|', "%7C")
            .replace('[', "%5B")
            .replace(']', "%5D")
            .replace('{', "%7B");
        text = format!("[{text}|{link}]");
    }
    for (sign, set) in [("_", style.emphasis), ("*", style.strong)] {
        text = if set { emphasised(&text, sign) } else { text };
    }
    text
}

fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    let mut characters = text.chars().peekable();
    while let Some(c) = characters.next() {
        // A colon starts an emoticon or the rest of a URL, unless a space or a digit follows it.
        let live_colon = c == ':'
            && characters
                .peek()
                .is_some_and(|next| *next != ' ' && !next.is_ascii_digit());
        if live_colon || matches!(c, '\\' | '&' | '<' | '{' | '}' | '|') {
            escaped += &format!("&#{};", u32::from(c));
        } else {
            escaped.extend(
                "-#*_+?^~%[]()!@"
                    .contains(c)
                    .then_some('\\')
                    .into_iter()
                    .chain([c]),
            );
        }
    }
    escaped
}
