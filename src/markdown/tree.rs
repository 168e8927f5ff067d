//! The tree: blocks, which may nest, of spans, which do not.

pub use pulldown_cmark::Alignment;

#[derive(Clone, Debug, PartialEq)]
pub enum Block {
    Heading(usize, Vec<Span>),
    Paragraph(Vec<Span>),
    Code {
        language: String,
        text: String,
    },
    List {
        start: Option<u64>,
        /// No blank line stands between its items.
        is_tight: bool,
        items: Vec<Vec<Block>>,
    },
    Table {
        alignments: Vec<Alignment>,
        head: Vec<Cell>,
        rows: Vec<Vec<Cell>>,
    },
    Quote(Vec<Block>),
    Rule,
}

pub type Cell = Vec<Span>;

/// Text of one style. It is never empty, and a line break is a span of its own.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Span {
    pub text: String,
    pub style: Style,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Style {
    pub strong: bool,
    pub emphasis: bool,
    pub code: bool,
    /// A line break that a writer which wraps may take for a space.
    pub soft: bool,
    /// The address as written, of any scheme.
    pub link: Option<String>,
}

impl Block {
    /// Changes the spans of each heading, paragraph and cell in the block.
    pub(super) fn edit_spans(&mut self, edit: fn(&mut Vec<Span>)) {
        match self {
            Self::Heading(_, spans) | Self::Paragraph(spans) => edit(spans),
            Self::List { items, .. } => items
                .iter_mut()
                .flatten()
                .for_each(|block| block.edit_spans(edit)),
            Self::Table { head, rows, .. } => head
                .iter_mut()
                .chain(rows.iter_mut().flatten())
                .for_each(edit),
            Self::Quote(blocks) => blocks.iter_mut().for_each(|block| block.edit_spans(edit)),
            Self::Code { .. } | Self::Rule => {}
        }
    }
}

impl Span {
    pub fn text(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            style: Style::default(),
        }
    }

    pub(super) fn is_break(&self) -> bool {
        self.text == "\n"
    }
}

pub fn plain(spans: &[Span]) -> String {
    spans.iter().map(|span| span.text.as_str()).collect()
}

/// Joins neighbours of one style, so that a writer sees each word whole.
pub(super) fn append(spans: &mut Vec<Span>, span: Span) {
    match spans.last_mut() {
        _ if span.text.is_empty() => {}
        Some(last) if last.style == span.style && !last.is_break() && !span.is_break() => {
            last.text += &span.text
        }
        _ => spans.push(span),
    }
}

/// For writers that make no links: each stretch of spans, and the address to show after it unless
/// its text does.
pub(super) fn with_addresses(spans: &[Span]) -> impl Iterator<Item = (&[Span], Option<&str>)> {
    spans
        .chunk_by(|a, b| a.style.link == b.style.link)
        .map(|stretch| {
            let address = stretch[0].style.link.as_deref();
            (
                stretch,
                address.filter(|address| !plain(stretch).ends_with(address)),
            )
        })
}
