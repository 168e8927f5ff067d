//! The report as one page of HTML that loads nothing and runs nothing.

use super::Chart;
use crate::markdown::{Block, html, parse, plain};
use crate::model::evidence::Evidence;
use crate::model::finding::Diagnosis;

pub const STYLE: &str = include_str!("page.css");

/// Each group's SVG charts take the place of its text chart, or go at the end where the Markdown
/// has none. HTML and links in the Markdown come out as text. The page's title is the first
/// heading.
pub fn html_page(markdown: &str, groups: &[(&Evidence, Option<&Diagnosis>)]) -> String {
    let charts =
        (groups.iter()).filter_map(|&(evidence, diagnosis)| Chart::of(evidence, diagnosis));
    html_page_with(markdown, charts.collect())
}

pub fn html_page_with(markdown: &str, mut charts: Vec<Chart>) -> String {
    let blocks = parse(markdown);
    let title = html::escape(&title(&blocks));
    let mut body = html_with(&blocks, &mut charts);
    body.extend(charts.into_iter().map(|chart| chart.figures));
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

/// Takes each chart whose text the blocks hold, and draws it there.
pub fn html_with(blocks: &[Block], charts: &mut Vec<Chart>) -> String {
    html::write(blocks, &mut |code| {
        let found = charts
            .iter()
            .position(|chart| chart.text.trim() == code.trim())?;
        Some(charts.remove(found).figures)
    })
}

fn title(blocks: &[Block]) -> String {
    let heading = blocks.iter().find_map(|block| match block {
        Block::Heading(_, spans) if !spans.is_empty() => Some(plain(spans).replace('\n', " ")),
        _ => None,
    });
    heading.unwrap_or_else(|| "lagbook report".into())
}
