//! The report as one page of HTML that loads nothing and runs nothing.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd, TextMergeStream};

use super::plot::Plot;
use super::{svg, text};
use crate::model::evidence::Evidence;
use crate::model::finding::Diagnosis;
use crate::model::words::printable;

const STYLE: &str = include_str!("page.css");

/// Each group's SVG charts take the place of its text chart, or go at the end where the Markdown has none. HTML and
/// links in the Markdown come out as text. The page's title is the first heading.
pub fn html_page(markdown: &str, groups: &[(&Evidence, Option<&Diagnosis>)]) -> String {
    let plots = groups.iter().filter_map(|&(evidence, diagnosis)| Some((Plot::of(evidence, diagnosis)?, evidence)));
    let mut charts: Vec<_> = plots.map(|(plot, evidence)| (text::draw(&plot), svg::figures(&plot, evidence))).collect();
    let mut events = inert(markdown);
    let mut index = 0;
    while index < events.len() {
        if let [Event::Start(Tag::CodeBlock(_)), Event::Text(block), ..] = &events[index..]
            && let Some(found) = charts.iter().position(|(text, _)| text.trim() == block.trim())
        {
            events.splice(index..index + 3, [Event::Html(charts.remove(found).1.into())]);
        }
        index += 1;
    }
    let title = escape(&first_heading(&events));
    let mut body = String::new();
    pulldown_cmark::html::push_html(&mut body, events.into_iter());
    body.extend(charts.into_iter().map(|(_, figures)| figures));
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
{STYLE}</style>
</head>
<body>
<main>
{body}</main>
</body>
</html>
"#
    )
}

/// The Markdown's events, with nothing left that a browser would fetch, run or follow.
fn inert(markdown: &str) -> Vec<Event<'_>> {
    let shown = |text: &str| {
        let lines: Vec<String> = text.replace('\t', "    ").split('\n').map(printable).collect();
        Event::Text(lines.join("\n").into())
    };
    let mut events = Vec::new();
    let mut addresses = Vec::new();
    for event in TextMergeStream::new(Parser::new_ext(markdown, Options::ENABLE_TABLES)) {
        match event {
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => events.push(shown(&text)),
            Event::Code(code) => events.push(Event::Code(printable(&code).into())),
            Event::Start(Tag::HtmlBlock | Tag::CodeBlock(_)) => {
                events.push(Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)));
            }
            Event::End(TagEnd::HtmlBlock) => events.push(Event::End(TagEnd::CodeBlock)),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => addresses.push(dest_url),
            Event::End(TagEnd::Link | TagEnd::Image) => {
                let address = addresses.pop().filter(|address| events.last() != Some(&shown(address)));
                events.extend(address.map(|address| shown(&format!(" ({address})"))));
            }
            Event::Start(Tag::Table(_)) => events.extend([Event::Html("<div class=\"scroll\">".into()), event]),
            Event::End(TagEnd::Table) => events.extend([event, Event::Html("</div>\n".into())]),
            other => events.push(other),
        }
    }
    events
}

fn first_heading(events: &[Event]) -> String {
    let heading = events.iter().skip_while(|event| !matches!(event, Event::Start(Tag::Heading { .. })));
    let words = heading.take_while(|event| !matches!(event, Event::End(TagEnd::Heading(_))));
    let title: String = words
        .filter_map(|event| match event {
            Event::Text(text) | Event::Code(text) => Some(text.as_ref()),
            _ => None,
        })
        .collect();
    if title.is_empty() { "lagbook report".into() } else { title }
}

pub fn escape(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
