//! Shows a report's Markdown at a terminal.

mod line;
mod table;

use anstyle::{AnsiColor, Style};
use line::{Line, Text};
use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use table::Table;

const NARROWEST: usize = 20;
const BOLD: Style = Style::new().bold();
const FAINT: Style = Style::new().dimmed();
const CODE: Style = AnsiColor::Cyan.on_default();
const WARNING: Style = AnsiColor::Yellow.on_default().bold();

/// Wraps to `width` columns, but never breaks a code span or a line of a code block, since either may be a command to
/// copy. The only escape sequences in the result are those of `colour`.
pub fn render(markdown: &str, width: usize, colour: bool) -> String {
    let mut page = Page { width: width.max(NARROWEST), colour, ..Page::default() };
    Parser::new_ext(markdown, Options::ENABLE_TABLES).for_each(|event| page.take(event));
    page.output
}

#[derive(Default)]
struct Page {
    width: usize,
    colour: bool,
    output: String,
    /// A blank line comes before the next one.
    gap: bool,
    margins: Vec<Margin>,
    /// Each open list's next number.
    lists: Vec<Option<u64>>,
    styles: Vec<Style>,
    links: Vec<String>,
    text: Text,
    verbatim: Option<String>,
    table: Option<Table>,
}

/// What a quote or a list item puts before its first line, and before the others.
struct Margin {
    first: Option<String>,
    rest: String,
    style: Style,
}

impl Page {
    fn take(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.open(tag),
            Event::End(tag) => self.close(tag),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => match &mut self.verbatim {
                Some(verbatim) => verbatim.push_str(&text),
                None => self.text.words(&text, self.style()),
            },
            Event::Code(name) => {
                let style = self.style().fg_color(CODE.get_fg_color());
                let shown = if self.colour { name.to_string() } else { crate::model::words::code(name) };
                self.text.unbroken(&shown, style);
            }
            Event::SoftBreak => self.text.words(" ", self.style()),
            Event::HardBreak => self.flush(),
            Event::Rule => {
                self.flush();
                self.emit(Line::styled(&"─".repeat(self.room()), FAINT));
                self.gap = true;
            }
            _ => {}
        }
    }

    fn open(&mut self, tag: Tag) {
        match tag {
            Tag::Strong => self.styles.push(self.style().bold()),
            Tag::Emphasis => self.styles.push(self.style().italic()),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => self.links.push(dest_url.to_string()),
            Tag::TableHead | Tag::TableRow => self.table.iter_mut().for_each(Table::start_row),
            Tag::TableCell => {}
            block => {
                self.flush();
                self.open_block(block);
            }
        }
    }

    fn open_block(&mut self, tag: Tag) {
        match tag {
            Tag::Heading { .. } => self.styles.push(BOLD),
            Tag::BlockQuote(_) => {
                let bar = if self.colour { "┃ " } else { "! " };
                self.leave_gap();
                self.margins.push(Margin { first: None, rest: bar.into(), style: WARNING });
                self.styles.push(AnsiColor::Yellow.on_default());
            }
            Tag::CodeBlock(_) | Tag::HtmlBlock => self.verbatim = Some(String::new()),
            Tag::List(first) => self.lists.push(first),
            Tag::Item => {
                let marker = match self.lists.last_mut() {
                    Some(Some(number)) => format!("{}. ", std::mem::replace(number, *number + 1)),
                    _ => "• ".into(),
                };
                let rest = " ".repeat(marker.chars().count());
                self.margins.push(Margin { first: Some(marker), rest, style: FAINT });
            }
            Tag::Table(alignments) => self.table = Some(Table::new(alignments)),
            _ => {}
        }
    }

    fn close(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Strong | TagEnd::Emphasis => drop(self.styles.pop()),
            TagEnd::Link | TagEnd::Image => {
                let address = self.links.pop().unwrap_or_default();
                if !self.text.ends_with(&address) {
                    self.text.words(" ", FAINT);
                    self.text.unbroken(&format!("({address})"), FAINT);
                }
            }
            TagEnd::TableCell => {
                let cell = std::mem::take(&mut self.text);
                if let Some(table) = &mut self.table {
                    table.add_cell(cell);
                }
            }
            TagEnd::TableHead | TagEnd::TableRow => {}
            TagEnd::Item => {
                self.flush();
                self.margins.pop();
            }
            TagEnd::List(_) => {
                self.lists.pop();
                self.gap |= self.lists.is_empty();
            }
            block => {
                self.close_block(block);
                self.gap = true;
            }
        }
    }

    fn close_block(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Heading(level) => {
                self.styles.pop();
                let length = self.text.width().min(self.room());
                self.flush();
                match level {
                    HeadingLevel::H1 => self.emit(Line::styled(&"━".repeat(length), FAINT)),
                    HeadingLevel::H2 => self.emit(Line::styled(&"─".repeat(length), FAINT)),
                    _ => {}
                }
            }
            TagEnd::BlockQuote(_) => {
                self.styles.pop();
                self.margins.pop();
            }
            TagEnd::CodeBlock | TagEnd::HtmlBlock => {
                for line in self.verbatim.take().unwrap_or_default().lines() {
                    self.emit(Line::styled(&format!("  {}", line.replace('\t', "    ")), Style::new()));
                }
            }
            TagEnd::Table => {
                let lines = self.table.take().map(|table| table.lay_out(self.room())).unwrap_or_default();
                lines.into_iter().for_each(|line| self.emit(line));
            }
            _ => self.flush(),
        }
    }

    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or_default()
    }

    /// Margins stop at half the width, however deep the nesting.
    fn shown_margins(&self) -> usize {
        self.margins.len().min(self.width / 6)
    }

    fn room(&self) -> usize {
        let used: usize = self.margins[..self.shown_margins()].iter().map(|margin| margin.rest.chars().count()).sum();
        self.width.saturating_sub(used).max(1)
    }

    fn flush(&mut self) {
        for line in std::mem::take(&mut self.text).wrap(self.room()) {
            self.emit(line);
        }
    }

    fn leave_gap(&mut self) {
        if std::mem::take(&mut self.gap) {
            let mut blank = Line::default();
            self.margins[..self.shown_margins()].iter().for_each(|margin| blank.push(&margin.rest, margin.style));
            blank.write(&mut self.output, self.colour);
        }
    }

    fn emit(&mut self, content: Line) {
        self.leave_gap();
        let mut line = Line::default();
        let shown = self.shown_margins();
        for margin in &mut self.margins[..shown] {
            line.push(margin.first.take().as_ref().unwrap_or(&margin.rest), margin.style);
        }
        line.append(&content);
        line.write(&mut self.output, self.colour);
    }
}

#[cfg(test)]
mod tests {
    use super::render;

    const TABLE: &str =
        "| Partition | Lag | Note |\n|---|--:|---|\n| 注文:0 | 5 | moves at its usual pace |\n| b:1 | 1,200 | |\n";

    #[test]
    fn blocks_keep_their_shape_without_colour() {
        let markdown = "# Lag\n\n> Consumers are **stopped**.\n\n- one two three four five six\n  1. inner\n- `a`\n\n```\nx  y\n```\n";
        let expected = "Lag\n━━━\n\n! Consumers are\n! stopped.\n\n• one two three four\n  five six\n  1. inner\n• `a`\n\n  x  y\n";
        assert_eq!(render(markdown, 20, false), expected);
    }

    #[test]
    fn a_code_span_is_never_broken() {
        let shown = render("Then run `lagbook resume 7 --approve a1b2c3`, and wait.", 20, false);
        assert_eq!(shown, "Then run\n`lagbook resume 7 --approve a1b2c3`,\nand wait.\n");
    }

    #[test]
    fn a_number_keeps_its_unit() {
        assert_eq!(render("It will expire in 23 h, or so.", 20, false), "It will expire in\n23 h, or so.\n");
    }

    #[test]
    fn tables_align_by_display_width_then_wrap_then_stack() {
        let wide = "Partition    Lag  Note\n─────────  ─────  ───────────────────────\n注文:0         5  moves at its usual pace\nb:1        1,200\n";
        assert_eq!(render(TABLE, 80, false), wide);
        assert!(render(TABLE, 36, false).contains("注文:0         5  moves at its usual\n                  pace\n"));
        let stacked = "Partition: 注文:0\n  Lag: 5 · Note: moves\n  at its usual pace\nPartition: b:1\n  Lag: 1,200\n";
        assert_eq!(render(TABLE, 22, false), stacked);
    }

    #[test]
    fn content_cannot_send_an_escape_sequence() {
        let evil = "\u{1b}[2J\u{9b}2J\u{7}\u{202e}&#27;[2J&#13;";
        let markdown = format!(
            "# {evil}\n\n`{evil}` [a](<{evil}>)\n\n```\n{evil}\n```\n\n<div>{evil}\n\n|{evil}|\n|-|\n|{evil}|\n"
        );
        let own = regex::Regex::new("\u{1b}\\[[0-9;]*m").unwrap();
        for shown in [render(&markdown, 40, false), own.replace_all(&render(&markdown, 40, true), "").into()] {
            assert!(!shown.chars().any(|c| c != '\n' && crate::model::words::is_unprintable(c)), "{shown:?}");
        }
    }

    #[test]
    fn deep_nesting_stays_within_the_window() {
        let shown = render(&format!("{}deep", "> - ".repeat(5000)), 40, false);
        assert!(shown.contains("deep") && shown.lines().all(|line| line.chars().count() <= 40), "{shown}");
    }
}
