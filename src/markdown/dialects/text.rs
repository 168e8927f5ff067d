//! Plain text, with tables in aligned columns.

use std::sync::LazyLock;

use regex::Regex;
use unicode_width::UnicodeWidthStr;

use super::{Block, Cell, Span, indented_list, plain, quoted};
use crate::model::pattern::pattern;
use crate::model::words::code;

/// One long name must not pad every row.
const MAX_COLUMN_WIDTH: usize = 48;

/// ServiceNow renders what follows `[code]` as HTML, and `@[` starts a mention there.
static LIVE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)\[(/?code)"));

pub fn write(blocks: &[Block]) -> String {
    LIVE.replace_all(&paragraphs(blocks), "[ $1")
        .replace("@[", "@ [")
}

fn paragraphs(blocks: &[Block]) -> String {
    blocks.iter().map(block).collect::<Vec<_>>().join("\n\n")
}

pub(super) fn block(block: &Block) -> String {
    match block {
        Block::Heading(level, spans) => {
            let text = inline(spans);
            let rule =
                if *level == 1 { "=" } else { "-" }.repeat(text.width().min(MAX_COLUMN_WIDTH));
            format!("{text}\n{rule}")
        }
        Block::Paragraph(spans) => inline(spans),
        Block::Code { text, .. } => format!("  {}", text.replace('\n', "\n  ")),
        Block::List { start, items, .. } => indented_list(*start, items, paragraphs),
        Block::Table { head, rows, .. } => table(head, rows),
        Block::Quote(blocks) => quoted(&paragraphs(blocks)),
        Block::Rule => "----".into(),
    }
}

fn inline(spans: &[Span]) -> String {
    let span = |span: &Span| match &span.style.link {
        Some(link) if *link != span.text => format!("{} ({link})", span.text),
        _ if span.style.code => code(&span.text),
        _ => span.text.clone(),
    };
    spans.iter().map(span).collect()
}

fn table(head: &[Cell], rows: &[Vec<Cell>]) -> String {
    let texts = |cells: &[Cell]| cells.iter().map(|cell| plain(cell)).collect::<Vec<_>>();
    let rows: Vec<_> = [texts(head)]
        .into_iter()
        .chain(rows.iter().map(|cells| texts(cells)))
        .collect();
    let widest = |column| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell: &String| cell.width())
            .max()
    };
    let widths: Vec<usize> = (0..head.len())
        .map(|column| widest(column).unwrap_or(0).min(MAX_COLUMN_WIDTH))
        .collect();
    let padded = |(cell, width): (&String, &usize)| {
        format!("{cell}{}  ", " ".repeat(width.saturating_sub(cell.width())))
    };
    let line = |row: &Vec<String>| {
        row.iter()
            .zip(&widths)
            .map(padded)
            .collect::<String>()
            .trim_end()
            .to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
