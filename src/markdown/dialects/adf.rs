//! The Atlassian Document Format. Its schema refuses empty text, empty containers and bold code.

use serde_json::{Value, json};

use super::{Block, Cell, Span, text};

pub fn write(blocks: &[Block]) -> Value {
    json!({ "type": "doc", "version": 1, "content": blocks.iter().map(block).collect::<Vec<_>>() })
}

fn block(block: &Block) -> Value {
    match block {
        Block::Heading(level, spans) => {
            json!({ "type": "heading", "attrs": { "level": level }, "content": inline(spans) })
        }
        Block::Paragraph(spans) => paragraph(spans),
        Block::Code { text, .. } => code_block(text),
        Block::List { start, items, .. } => {
            let items: Vec<Value> = items
                .iter()
                .map(|blocks| node("listItem", nested(blocks)))
                .collect();
            match start {
                Some(order) => {
                    json!({ "type": "orderedList", "attrs": { "order": order }, "content": items })
                }
                None => node("bulletList", items),
            }
        }
        Block::Table { head, rows, .. } => {
            let body = rows.iter().map(|cells| row("tableCell", cells));
            node(
                "table",
                [row("tableHeader", head)].into_iter().chain(body).collect(),
            )
        }
        Block::Quote(blocks) => node("blockquote", nested(blocks)),
        Block::Rule => json!({ "type": "rule" }),
    }
}

/// Items and quotes hold only paragraphs, code and lists, and do not start with a list.
fn nested(blocks: &[Block]) -> Vec<Value> {
    let allowed = |inner: &Block| match inner {
        Block::Paragraph(_) | Block::Code { .. } | Block::List { .. } => block(inner),
        Block::Heading(_, spans) => paragraph(spans),
        Block::Table { .. } | Block::Quote(_) | Block::Rule => code_block(&text::block(inner)),
    };
    let opening = matches!(blocks.first(), None | Some(Block::List { .. })).then(|| paragraph(&[]));
    opening
        .into_iter()
        .chain(blocks.iter().map(allowed))
        .collect()
}

fn node(kind: &str, content: Vec<Value>) -> Value {
    if content.is_empty() {
        json!({ "type": kind })
    } else {
        json!({ "type": kind, "content": content })
    }
}

fn paragraph(spans: &[Span]) -> Value {
    node("paragraph", inline(spans))
}

fn code_block(text: &str) -> Value {
    node(
        "codeBlock",
        (!text.is_empty())
            .then(|| json!({ "type": "text", "text": text }))
            .into_iter()
            .collect(),
    )
}

fn row(kind: &str, cells: &[Cell]) -> Value {
    node(
        "tableRow",
        cells
            .iter()
            .map(|cell| node(kind, vec![paragraph(cell)]))
            .collect(),
    )
}

fn inline(spans: &[Span]) -> Vec<Value> {
    spans.iter().map(span).collect()
}

fn span(span: &Span) -> Value {
    if span.is_break() {
        return json!({ "type": "hardBreak" });
    }
    let style = &span.style;
    let kinds = [
        ("code", style.code),
        ("strong", style.strong && !style.code),
        ("em", style.emphasis && !style.code),
    ];
    let mut marks: Vec<Value> = kinds
        .iter()
        .filter(|(_, set)| *set)
        .map(|(kind, _)| json!({ "type": kind }))
        .collect();
    marks.extend(
        style
            .link
            .iter()
            .map(|href| json!({ "type": "link", "attrs": { "href": href } })),
    );
    let mut node = json!({ "type": "text", "text": span.text });
    if !marks.is_empty() {
        node["marks"] = marks.into();
    }
    node
}
