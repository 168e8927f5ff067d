//! Markdown to the tree. HTML stays text, and an image becomes a link.

use std::iter::Peekable;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

use super::{Block, Cell, Span, Style};
use crate::host::http::parse_url;
use crate::model::words::printable;

/// Deeper structure keeps its text and loses its shape.
const DEEPEST: usize = 12;

pub fn parse(markdown: &str) -> Vec<Block> {
    Reader { events: Parser::new_ext(markdown, Options::ENABLE_TABLES).peekable() }.blocks(0)
}

/// Each method reads up to the end of the element that is open, and past it.
struct Reader<'a> {
    events: Peekable<Parser<'a>>,
}

impl Reader<'_> {
    fn blocks(&mut self, depth: usize) -> Vec<Block> {
        if depth > DEEPEST {
            return vec![Block::Paragraph(self.spans())];
        }
        let mut blocks = Vec::new();
        loop {
            // The text of a tight list's item has no paragraph around it.
            let mut loose = Spans::default();
            while let Some(event) = self.events.next_if(|event| !loose.open.is_empty() || is_inline(event)) {
                loose.add(event);
            }
            blocks.extend((!loose.spans.is_empty()).then_some(Block::Paragraph(loose.spans)));
            match self.events.next() {
                Some(Event::Start(tag)) => blocks.push(self.block(tag, depth + 1)),
                Some(Event::Rule) => blocks.push(Block::Rule),
                _ => return blocks,
            }
        }
    }

    fn block(&mut self, tag: Tag<'_>, depth: usize) -> Block {
        match tag {
            Tag::Heading { level, .. } => Block::Heading(level as usize, self.spans()),
            Tag::BlockQuote(_) => Block::Quote(self.blocks(depth)),
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) => self.code(&info),
            Tag::CodeBlock(CodeBlockKind::Indented) | Tag::HtmlBlock => self.code(""),
            Tag::List(start) => Block::List { start, items: self.children(|reader| reader.blocks(depth)) },
            Tag::Table(_) => {
                let mut rows: Vec<Vec<Cell>> = self.children(|row| row.children(Self::spans));
                Block::Table { head: rows.drain(..rows.len().min(1)).flatten().collect(), rows }
            }
            _ => Block::Paragraph(self.spans()),
        }
    }

    fn children<T>(&mut self, read: impl Fn(&mut Self) -> T) -> Vec<T> {
        std::iter::from_fn(|| matches!(self.events.next()?, Event::Start(_)).then(|| read(self))).collect()
    }

    fn code(&mut self, info: &str) -> Block {
        let mut text = String::new();
        while let Some(Event::Text(part) | Event::Html(part)) = self.events.next() {
            text += &part;
        }
        Block::Code {
            language: info.chars().take_while(char::is_ascii_alphanumeric).collect(),
            text: text.lines().map(|line| printable(&line.replace('\t', "    "))).collect::<Vec<_>>().join("\n"),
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
        Event::Start(tag) => matches!(tag, Tag::Emphasis | Tag::Strong | Tag::Link { .. } | Tag::Image { .. }),
        Event::End(_) | Event::Rule => false,
        _ => true,
    }
}

#[derive(Default)]
struct Spans {
    spans: Vec<Span>,
    open: Vec<Style>,
}

impl Spans {
    fn add(&mut self, event: Event<'_>) {
        let style = self.open.last().cloned().unwrap_or_default();
        match event {
            Event::Start(Tag::Strong) => self.open.push(Style { strong: true, ..style }),
            Event::Start(Tag::Emphasis) => self.open.push(Style { emphasis: true, ..style }),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                self.open.push(Style { link: parse_url(&dest_url).ok().map(String::from), ..style });
            }
            Event::Start(_) => self.open.push(style),
            Event::End(_) => drop(self.open.pop()),
            Event::Code(text) => self.push(&text, Style { code: true, ..style }),
            Event::Text(text) | Event::InlineHtml(text) | Event::Html(text) => self.push(&text, style),
            // Ticket systems keep the lines of a comment, so a report's author expects that.
            Event::SoftBreak | Event::HardBreak => self.spans.push(Span::text("\n")),
            _ => {}
        }
    }

    fn push(&mut self, text: &str, style: Style) {
        match self.spans.last_mut() {
            Some(last) if last.style == style && !last.is_break() => last.text += &printable(text),
            _ if text.is_empty() => {}
            _ => self.spans.push(Span { text: printable(text), style }),
        }
    }
}
