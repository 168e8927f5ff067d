//! Slack's Block Kit. Text goes into `rich_text`, where a mention is an element of its own and no
//! text can become one.

use serde_json::{Value, json};

use super::{Block, Span, Style, text};

/// A single block, so that no report can meet the limit of 50.
pub fn write(blocks: &[Block]) -> Value {
    let mut elements = Vec::new();
    add(&mut elements, blocks, &[]);
    json!([{ "type": "rich_text", "elements": elements }])
}

/// `opening` is a list item's sign, which goes before its first block.
fn add(elements: &mut Vec<Value>, blocks: &[Block], mut opening: &[Span]) {
    for block in blocks {
        match block {
            Block::Heading(_, spans) => {
                let bold = |span: &Span| Span {
                    style: Style {
                        strong: true,
                        ..span.style.clone()
                    },
                    ..span.clone()
                };
                let gap = (!elements.is_empty()).then(|| Span::text("\n"));
                elements.push(section(
                    &gap.into_iter()
                        .chain(spans.iter().map(bold))
                        .collect::<Vec<_>>(),
                ));
            }
            Block::Paragraph(spans) => elements.push(section(&[opening, spans].concat())),
            Block::Code { text, .. } => elements.extend(preformatted(text)),
            Block::List { start, items, .. } => {
                for (index, item) in (0..).zip(items) {
                    let sign = start.map_or("• ".into(), |start| {
                        format!("{}. ", start.saturating_add(index))
                    });
                    add(elements, item, &[Span::text(sign)]);
                }
            }
            Block::Table { .. } => elements.extend(preformatted(&text::block(block))),
            Block::Quote(blocks) => add(elements, blocks, &[Span::text("│ ")]),
            Block::Rule => {}
        }
        opening = &[];
    }
}

fn section(spans: &[Span]) -> Value {
    let elements: Vec<Value> = spans
        .iter()
        .chain([&Span::text("\n")])
        .map(element)
        .collect();
    json!({ "type": "rich_text_section", "elements": elements })
}

fn preformatted(text: &str) -> Option<Value> {
    (!text.is_empty()).then(
        || json!({ "type": "rich_text_preformatted", "elements": [element(&Span::text(text))] }),
    )
}

fn element(span: &Span) -> Value {
    let mut element = match &span.style.link {
        Some(url) => json!({ "type": "link", "url": url, "text": span.text }),
        None => json!({ "type": "text", "text": span.text }),
    };
    for (name, set) in [
        ("bold", span.style.strong),
        ("italic", span.style.emphasis),
        ("code", span.style.code),
    ] {
        if set {
            element["style"][name] = true.into();
        }
    }
    element
}
