//! Markdown to the tree. HTML stays text, and an image becomes a link.

use std::iter::Peekable;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

use super::tree::{Block, Cell, Span, Style, append};
use crate::model::words::printable;

/// Deeper structure keeps its text and loses its shape.
const MAX_DEPTH: usize = 12;

pub fn parse(markdown: &str) -> Vec<Block> {
    Reader {
        events: Parser::new_ext(markdown, Options::ENABLE_TABLES).peekable(),
    }
    .blocks(0)
}

/// Each method reads up to the end of the element that is open, and past it.
struct Reader<'a> {
    events: Peekable<Parser<'a>>,
}

impl Reader<'_> {
    fn blocks(&mut self, depth: usize) -> Vec<Block> {
        self.item(depth).0
    }

    /// Also tells whether some text had no paragraph around it, as in a tight list.
    fn item(&mut self, depth: usize) -> (Vec<Block>, bool) {
        if depth > MAX_DEPTH {
            return (vec![Block::Paragraph(self.spans())], false);
        }
        let (mut blocks, mut is_tight) = (Vec::new(), false);
        loop {
            let mut bare = Spans::default();
            while let Some(event) = self
                .events
                .next_if(|event| !bare.open.is_empty() || is_inline(event))
            {
                bare.add(event);
            }
            is_tight |= !bare.spans.is_empty();
            blocks.extend((!bare.spans.is_empty()).then_some(Block::Paragraph(bare.spans)));
            match self.events.next() {
                Some(Event::Start(tag)) => blocks.push(self.block(tag, depth + 1)),
                Some(Event::Rule) => blocks.push(Block::Rule),
                _ => return (blocks, is_tight),
            }
        }
    }

    fn block(&mut self, tag: Tag<'_>, depth: usize) -> Block {
        match tag {
            Tag::Heading { level, .. } => Block::Heading(level as usize, self.spans()),
            Tag::BlockQuote(_) => Block::Quote(self.blocks(depth)),
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) => self.code(&info),
            Tag::CodeBlock(CodeBlockKind::Indented) | Tag::HtmlBlock => self.code(""),
            Tag::List(start) => {
                let (items, tight): (_, Vec<bool>) = self
                    .children(|reader| reader.item(depth))
                    .into_iter()
                    .unzip();
                Block::List {
                    start,
                    is_tight: tight.contains(&true),
                    items,
                }
            }
            Tag::Table(alignments) => {
                let mut rows: Vec<Vec<Cell>> = self.children(|row| row.children(Self::spans));
                Block::Table {
                    alignments,
                    head: rows.drain(..rows.len().min(1)).flatten().collect(),
                    rows,
                }
            }
            _ => Block::Paragraph(self.spans()),
        }
    }

    fn children<T>(&mut self, read: impl Fn(&mut Self) -> T) -> Vec<T> {
        std::iter::from_fn(|| matches!(self.events.next()?, Event::Start(_)).then(|| read(self)))
            .collect()
    }

    fn code(&mut self, info: &str) -> Block {
        let mut text = String::new();
        while let Some(Event::Text(part) | Event::Html(part)) = self.events.next() {
            text += &part;
        }
        Block::Code {
            language: info
                .chars()
                .take_while(char::is_ascii_alphanumeric)
                .collect(),
            text: text
                .lines()
                .map(|line| printable(&line.replace('\t', "    ")))
                .collect::<Vec<_>>()
                .join("\n"),
        }
    }

    fn spans(&mut self) -> Vec<Span> {
        let mut spans = Spans::default();
        for event in self.events.by_ref() {
            if spans.open.is_empty() && matches!(event, Event::End(_)) {
                break;
            }
            spans.add(event);
        }
        spans.spans
    }
}

fn is_inline(event: &Event<'_>) -> bool {
    match event {
        Event::Start(tag) => matches!(
            tag,
            Tag::Emphasis | Tag::Strong | Tag::Link { .. } | Tag::Image { .. }
        ),
        Event::End(_) | Event::Rule => false,
        _ => true,
    }
}

#[derive(Default)]
struct Spans {
    spans: Vec<Span>,
    open: Vec<Style>,
    /// The last event opened a link.
    in_empty_link: bool,
}

impl Spans {
    fn add(&mut self, event: Event<'_>) {
        let style = self.open.last().cloned().unwrap_or_default();
        let in_empty_link = std::mem::take(&mut self.in_empty_link);
        match event {
            Event::Start(Tag::Strong) => self.open.push(Style {
                strong: true,
                ..style
            }),
            Event::Start(Tag::Emphasis) => self.open.push(Style {
                emphasis: true,
                ..style
            }),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                self.in_empty_link = true;
                self.open.push(Style {
                    link: Some(printable(&dest_url)),
                    ..style
                });
            }
            Event::Start(_) => self.open.push(style),
            Event::End(_) => {
                self.open.pop();
                if let Some(address) = style.link.clone().filter(|_| in_empty_link) {
                    self.push(address, style);
                }
            }
            Event::Code(text) => self.push(
                printable(&text),
                Style {
                    code: true,
                    ..style
                },
            ),
            Event::Text(text) | Event::InlineHtml(text) | Event::Html(text) => {
                self.push(printable(&text.replace(['\t', '\n'], " ")), style);
            }
            Event::SoftBreak => self.push(
                "\n".into(),
                Style {
                    soft: true,
                    ..style
                },
            ),
            Event::HardBreak => self.push("\n".into(), style),
            _ => {}
        }
    }

    fn push(&mut self, text: String, style: Style) {
        append(&mut self.spans, Span { text, style });
    }
}
