//! YAML as a tree that remembers where each value was written, built within the stated bounds.

use std::collections::{HashMap, HashSet};

use saphyr_parser::{Event, Parser, ScalarStyle, Span};

use super::bounds::{YAML_DEPTH, YAML_TEXT_BYTES, YAML_VALUES};
use super::fault::{Place, Problem};
use crate::model::words::{code, number, printable};

#[derive(Clone, Debug)]
pub(super) struct Node {
    pub place: Place,
    pub content: Content,
}

#[derive(Clone, Debug)]
pub(super) enum Content {
    Null,
    /// Kept as written, so that `007` can stay a name. Its declared type decides how it is read.
    Scalar {
        text: String,
        quoted: bool,
    },
    List(Vec<Node>),
    Map(Vec<Entry>),
    /// Already reported.
    Faulty,
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub key: String,
    pub place: Place,
    pub value: Node,
}

impl Node {
    pub fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.content, Content::Null)
    }

    /// The fault of finding this node where `wanted` belongs, unless it has been reported already.
    pub fn mismatch(&self, wanted: &str) -> Option<Problem> {
        let found = match &self.content {
            Content::Null => "nothing".into(),
            Content::Scalar { text, .. } => code(super::coerce::shortened(text)),
            Content::List(_) => "a list".into(),
            Content::Map(_) => "a mapping".into(),
            Content::Faulty => return None,
        };
        Some(self.place.problem(format!("expected {wanted}, found {found}")))
    }

    fn weight(&self) -> Weight {
        let mut weight = Weight { values: 1, bytes: self.text().map_or(0, str::len), depth: 0 };
        let mut add = |key: Option<&str>, child: &Node| {
            let child = child.weight();
            weight.values += child.values + usize::from(key.is_some());
            weight.bytes += child.bytes + key.map_or(0, str::len);
            weight.depth = weight.depth.max(child.depth + 1);
        };
        match &self.content {
            Content::List(items) => items.iter().for_each(|item| add(None, item)),
            Content::Map(entries) => entries.iter().for_each(|entry| add(Some(&entry.key), &entry.value)),
            _ => {}
        }
        weight
    }
}

#[derive(Clone, Copy, Default)]
struct Weight {
    values: usize,
    bytes: usize,
    depth: usize,
}

/// Faults that leave the rest readable go to `problems`; the error is one that does not.
pub(super) fn parse(text: &str, problems: &mut Vec<Problem>) -> Result<Node, Problem> {
    let offsets = text.char_indices().map(|(offset, _)| offset).collect();
    let mut builder = Builder { text, offsets, anchors: HashMap::new(), spent: Weight::default(), problems };
    let mut open: Vec<Open> = Vec::new();
    let mut root = None;
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| builder.syntax(Span::empty(*error.marker()), error.info()))?;
        let Some(node) = builder.take(event, builder.place(span), &mut open)? else { continue };
        match open.last_mut() {
            Some(parent) => parent.children.push(node),
            None if node.is_null() => {}
            None if root.is_none() => root = Some(node),
            None => return Err(node.place.problem("a second YAML document begins here").help("keep one in a file")),
        }
    }
    Ok(root.unwrap_or(Node { place: Place { bytes: 0..0, line: 1 }, content: Content::Null }))
}

/// A list or mapping whose end has not come yet.
struct Open {
    place: Place,
    anchor: usize,
    children: Vec<Node>,
}

struct Builder<'a> {
    text: &'a str,
    /// The parser counts characters; this gives the byte at which each begins.
    offsets: Vec<usize>,
    anchors: HashMap<usize, Node>,
    spent: Weight,
    problems: &'a mut Vec<Problem>,
}

impl Builder<'_> {
    /// Returns the node that this event completes.
    fn take(&mut self, event: Event, place: Place, open: &mut Vec<Open>) -> Result<Option<Node>, Problem> {
        if let Event::Scalar(.., Some(_)) | Event::SequenceStart(_, Some(_)) | Event::MappingStart(_, Some(_)) = event {
            let help = "put quotes round a value that begins with `!`; in a condition, write `not`";
            self.problems.push(place.problem("a runbook takes no YAML tags").help(help));
        }
        let (node, anchor) = match event {
            Event::Scalar(text, style, anchor, _) => {
                self.spend(Weight { values: 1, bytes: text.len(), depth: open.len() }, &place)?;
                let quoted = style != ScalarStyle::Plain;
                let null = !quoted && matches!(&*text, "" | "~" | "null" | "Null" | "NULL");
                let content = if null { Content::Null } else { Content::Scalar { text: text.into(), quoted } };
                (Node { place, content }, anchor)
            }
            Event::Alias(anchor) => {
                let weight = self.anchors.get(&anchor).map(Node::weight);
                let weight = weight.ok_or_else(|| place.problem("this alias stands inside the value that it names"))?;
                self.spend(Weight { depth: weight.depth + open.len(), ..weight }, &place)?;
                (self.anchors[&anchor].clone(), 0)
            }
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                self.spend(Weight { values: 1, bytes: 0, depth: open.len() + 1 }, &place)?;
                open.push(Open { place, anchor, children: Vec::new() });
                return Ok(None);
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(Open { place: mut whole, anchor, children }) = open.pop() else { return Ok(None) };
                whole.bytes.end = place.bytes.end;
                let content =
                    if event == Event::MappingEnd { self.mapping(children, &whole) } else { Content::List(children) };
                (Node { place: whole, content }, anchor)
            }
            _ => return Ok(None),
        };
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        Ok(Some(node))
    }

    fn mapping(&mut self, children: Vec<Node>, whole: &Place) -> Content {
        let (mut entries, mut merged, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        let mut children = children.into_iter();
        while let (Some(key), Some(value)) = (children.next(), children.next()) {
            match key.content {
                Content::Scalar { text, quoted: false } if text == "<<" => self.merge(value, &mut merged),
                Content::Scalar { text, .. } if seen.insert(text.clone()) => {
                    let value = if value.is_null() { Node { place: key.place.clone(), ..value } } else { value };
                    entries.push(Entry { key: text, place: key.place, value });
                }
                Content::Scalar { text, .. } => {
                    let problem = key.place.problem(format!("the key {} appears twice", code(text)));
                    self.problems.push(problem.help("remove one, or begin a new step with `- `"));
                }
                Content::Map(_) => {
                    self.problems.push(whole.problem("YAML reads a bare `{{` as a mapping").help(QUOTE_TEMPLATES));
                    return Content::Faulty;
                }
                _ => self.problems.extend(key.mismatch("a name as the key")),
            }
        }
        entries.extend(merged.into_iter().filter(|entry: &Entry| seen.insert(entry.key.clone())));
        Content::Map(entries)
    }

    fn merge(&mut self, value: Node, merged: &mut Vec<Entry>) {
        match value.content {
            Content::Map(entries) => merged.extend(entries),
            Content::List(items) => items.into_iter().for_each(|item| self.merge(item, merged)),
            _ => self.problems.extend(value.mismatch("a mapping to merge")),
        }
    }

    fn spend(&mut self, weight: Weight, place: &Place) -> Result<(), Problem> {
        self.spent.values += weight.values;
        self.spent.bytes += weight.bytes;
        let excess = if weight.depth > YAML_DEPTH {
            format!("is nested deeper than the limit of {YAML_DEPTH} levels")
        } else if self.spent.values > YAML_VALUES {
            format!("holds more than the limit of {} values, with its aliases expanded", number(YAML_VALUES))
        } else if self.spent.bytes > YAML_TEXT_BYTES {
            format!("holds more than the limit of {} bytes, with its aliases expanded", number(YAML_TEXT_BYTES))
        } else {
            return Ok(());
        };
        Err(place.problem(format!("the YAML {excess}")))
    }

    fn place(&self, span: Span) -> Place {
        let offset = |index: usize| self.offsets.get(index).copied().unwrap_or(self.text.len());
        Place { bytes: offset(span.start.index())..offset(span.end.index()), line: span.start.line().max(1) }
    }

    fn syntax(&self, span: Span, cause: &str) -> Problem {
        let place = self.place(span);
        let line = self.text.lines().nth(place.line - 1).unwrap_or("");
        let problem = place.problem(format!("this is not valid YAML: {}", printable(cause)));
        if line.trim_start_matches(' ').starts_with('\t') {
            problem.help("indent with spaces, not tabs")
        } else if line.starts_with("```") {
            problem.help("remove the code fence that came with the copy")
        } else if line.contains(['“', '”', '‘', '’']) {
            problem.help("replace the curly quotes with straight ones")
        } else if line.contains("{{") && !line.contains(['"', '\'']) {
            problem.help(QUOTE_TEMPLATES)
        } else {
            problem.help("check the indentation and brackets up to here, and put quotes round a value that holds `: `")
        }
    }
}

const QUOTE_TEMPLATES: &str = "put quotes round the whole value, as in `\"{{ group }}\"`";
