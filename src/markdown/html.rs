//! The tree as HTML with nothing that a browser would fetch, run or follow. A link shows its
//! address.

use super::tree::{Alignment, Block, Cell, Span, plain, with_addresses};
use crate::model::words::printable;

const MAX_NARROW_COLUMNS: usize = 3;

/// Given the text of a code block, the HTML to put in its place.
type Figures<'a> = &'a mut dyn FnMut(&str) -> Option<String>;

pub fn write(blocks: &[Block], figures: Figures) -> String {
    blocks.iter().map(|inner| block(inner, figures)).collect()
}

/// For text and for the values of attributes.
pub fn escape(text: &str) -> String {
    escape_text(&printable(text)).replace('"', "&quot;")
}

fn escape_text(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}

fn block(block: &Block, figures: Figures) -> String {
    match block {
        Block::Heading(level, spans) => format!("<h{level}>{}</h{level}>\n", inline(spans)),
        Block::Paragraph(spans) => format!("<p>{}</p>\n", inline(spans)),
        Block::Code { text, .. } => figures(text)
            .unwrap_or_else(|| format!("<pre><code>{}\n</code></pre>\n", escape_text(text))),
        Block::List {
            start,
            is_tight,
            items,
        } => {
            let items: String = items
                .iter()
                .map(|blocks| item(blocks, *is_tight, figures))
                .collect();
            match start {
                None => format!("<ul>\n{items}</ul>\n"),
                Some(1) => format!("<ol>\n{items}</ol>\n"),
                Some(start) => format!("<ol start=\"{start}\">\n{items}</ol>\n"),
            }
        }
        Block::Table {
            alignments,
            head,
            rows,
        } => {
            let body: String = rows
                .iter()
                .map(|cells| row("td", cells, alignments, head) + "\n")
                .collect();
            let head = row("th", head, alignments, &[]);
            format!(
                "<div class=\"scroll\"><table><thead>{head}</thead><tbody>\n{body}</tbody></\
                 table>\n</div>\n"
            )
        }
        Block::Quote(blocks) => format!("<blockquote>\n{}</blockquote>\n", write(blocks, figures)),
        Block::Rule => "<hr />\n".into(),
    }
}

fn item(blocks: &[Block], is_tight: bool, figures: Figures) -> String {
    let mut html = String::from("<li>");
    for inner in blocks {
        match inner {
            Block::Paragraph(spans) if is_tight => html += &inline(spans),
            _ if html.ends_with('\n') => html += &block(inner, figures),
            _ => html += &format!("\n{}", block(inner, figures)),
        }
    }
    html + "</li>\n"
}

/// With its column's heading on each cell, a narrow screen can show a row as a card.
fn row(tag: &str, cells: &[Cell], alignments: &[Alignment], head: &[Cell]) -> String {
    let cell = |(column, (cell, alignment)): (usize, (&Cell, &Alignment))| {
        let class = match alignment {
            Alignment::None | Alignment::Left => "",
            Alignment::Center => r#" class="center""#,
            Alignment::Right => r#" class="right""#,
        };
        let label = head.get(column).filter(|_| head.len() > MAX_NARROW_COLUMNS);
        let label = label.map(|it| format!(r#" data-label="{}""#, escape(&plain(it))));
        let label = label.unwrap_or_default();
        format!("<{tag}{class}{label}>{}</{tag}>", inline(cell))
    };
    let cells = cells.iter().zip(alignments).enumerate().map(cell);
    format!("<tr>{}</tr>", String::from_iter(cells))
}

pub fn inline(spans: &[Span]) -> String {
    let mut html = String::new();
    for (stretch, address) in with_addresses(spans) {
        let runs = stretch.chunk_by(|a, b| {
            (a.style.strong, a.style.emphasis) == (b.style.strong, b.style.emphasis)
        });
        html.extend(runs.map(emphasised));
        html.extend(address.map(|address| format!(" ({})", escape_text(address))));
    }
    html
}

/// Spans of the same emphasis.
fn emphasised(spans: &[Span]) -> String {
    let span = |span: &Span| match span.is_break() && !span.style.soft {
        true => "<br />\n".into(),
        false => tagged("code", span.style.code, escape_text(&span.text)),
    };
    let style = &spans[0].style;
    tagged(
        "em",
        style.emphasis,
        tagged("strong", style.strong, spans.iter().map(span).collect()),
    )
}

fn tagged(tag: &str, applies: bool, html: String) -> String {
    if applies {
        format!("<{tag}>{html}</{tag}>")
    } else {
        html
    }
}

#[cfg(test)]
mod tests {
    use crate::markdown::parse;

    fn html(markdown: &str) -> String {
        super::write(&parse(markdown), &mut |_| None)
    }

    #[test]
    fn blocks_keep_their_shape() {
        assert_eq!(
            html("**a `b`**\nc  \nd"),
            "<p><strong>a <code>b</code></strong>\nc<br />\nd</p>\n"
        );
        assert_eq!(
            html("3. a\n   - b"),
            "<ol start=\"3\">\n<li>a\n<ul>\n<li>b</li>\n</ul>\n</li>\n</ol>\n"
        );
        assert_eq!(html("- a\n\n- b").matches("<p>").count(), 2);
        assert!(html("| a |\n|--:|\n| 1 |").contains(r#"<td class="right">1</td>"#));
    }

    #[test]
    fn a_link_shows_its_address_once() {
        assert_eq!(
            html("[a\n*b*](x<) <http://h> ![](y)"),
            "<p>a\n<em>b</em> (x&lt;) http://h y</p>\n"
        );
    }
}
