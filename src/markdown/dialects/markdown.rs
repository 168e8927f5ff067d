//! Markdown for GitHub and GitLab, where a mention, a reference or a line that starts with `/`
//! would act.

use std::sync::LazyLock;

use regex::Regex;

use super::{Block, Cell, Span, emphasised, indented_list, quoted};
use crate::model::pattern::pattern;
use crate::model::words::{code, longest_backtick_run};

/// A word that these services would make live. No escape prevents that; a code span does.
static LIVE_WORD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"\S*(?:[@#!~%&$][\w"]|://|(?i:www\.|\bGH-\d)|:[a-z_+-]+:)\S*"#));

pub fn write(blocks: &[Block]) -> String {
    blocks.iter().map(block).collect::<Vec<_>>().join("\n\n")
}

fn block(block: &Block) -> String {
    match block {
        Block::Heading(level, spans) => format!(
            "{} {}",
            "#".repeat(*level),
            inline(spans).replace("  \n", " ")
        ),
        Block::Paragraph(spans) => inline(spans),
        Block::Code { language, text } => {
            let fence = "`".repeat(longest_backtick_run(text).max(2) + 1);
            // Older GitLab versions can run a quick action even inside a fence.
            let text = format!("\n{text}").replace("\n/", "\n /");
            format!("{fence}{language}{text}\n{fence}")
        }
        Block::List { start, items, .. } => indented_list(*start, items, write),
        Block::Table { head, rows, .. } => {
            let rule = format!("|{}", "---|".repeat(head.len()));
            [row(head), rule]
                .into_iter()
                .chain(rows.iter().map(|cells| row(cells)))
                .collect::<Vec<_>>()
                .join("\n")
        }
        Block::Quote(blocks) => quoted(&write(blocks)),
        Block::Rule => "***".into(),
    }
}

fn row(cells: &[Cell]) -> String {
    cells.iter().fold("|".to_owned(), |row, cell| {
        format!("{row} {} |", inline(cell).replace('|', "\\|"))
    })
}

fn inline(spans: &[Span]) -> String {
    let line = |spans: &[Span]| {
        let runs = spans.chunk_by(|a, b| {
            (a.style.strong, a.style.emphasis, &a.style.link)
                == (b.style.strong, b.style.emphasis, &b.style.link)
        });
        inert_start(runs.map(styled).collect::<String>().trim_start())
    };
    spans
        .split(Span::is_break)
        .map(line)
        .collect::<Vec<_>>()
        .join("  \n")
}

/// Spans that differ only in being code or not.
fn styled(spans: &[Span]) -> String {
    let mut pieces: Vec<(bool, String)> = Vec::new();
    // Two code spans side by side would run their backticks together, so they become one.
    let mut push = |is_code: bool, text: &str| match pieces.last_mut() {
        Some((true, last)) if is_code => *last += text,
        _ if text.is_empty() => {}
        _ => pieces.push((is_code, text.to_owned())),
    };
    for span in spans {
        let mut done = 0;
        for word in LIVE_WORD.find_iter(&span.text).filter(|_| !span.style.code) {
            push(false, &span.text[done..word.start()]);
            push(true, word.as_str());
            done = word.end();
        }
        push(span.style.code, &span.text[done..]);
    }
    let mut text: String = pieces
        .iter()
        .map(|(is_code, text)| if *is_code { code(text) } else { escaped(text) })
        .collect();
    let style = &spans[0].style;
    if let Some(link) = &style.link {
        text = format!("[{text}](<{}>)", link.replace('\\', "%5C"));
    }
    emphasised(
        &text,
        &"*".repeat(2 * usize::from(style.strong) + usize::from(style.emphasis)),
    )
}

fn escaped(text: &str) -> String {
    let is_sign = |at: usize, c: char| match c {
        '_' => {
            !(text[..at].ends_with(char::is_alphanumeric)
                && text[at + 1..].starts_with(char::is_alphanumeric))
        }
        _ => r"\`*[]<>~&$".contains(c),
    };
    text.char_indices()
        .flat_map(|(at, c)| is_sign(at, c).then_some('\\').into_iter().chain([c]))
        .collect()
}

/// Keeps a line's first characters from starting a block or a quick action.
fn inert_start(line: &str) -> String {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let digits = &line[..line.len() - rest.len()];
    let signs: &[char] = if digits.is_empty() {
        &['/', '#', '-', '+', '=', '|', ':']
    } else {
        &['.', ')']
    };
    if rest.starts_with(signs) {
        format!("{digits}\\{rest}")
    } else {
        line.to_owned()
    }
}
