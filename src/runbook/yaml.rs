//! YAML as a tree that remembers where each value was written, built within the stated bounds.

use std::collections::{HashMap, HashSet};

use saphyr_parser::{Event, ScalarStyle, Span};

use super::fault::{Place, Problem};
use crate::model::words::code;
use crate::model::yaml::{self, Cause};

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
    Map(Vec<KeyValue>),
    /// Already reported.
    Faulty,
}

#[derive(Clone, Debug)]
pub(super) struct KeyValue {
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
        Some(
            self.place
                .problem(format!("expected {wanted}, found {found}")),
        )
    }
}

/// Faults that leave the rest readable go to `problems`; the error is one that does not.
pub(super) fn parse(text: &str, problems: &mut Vec<Problem>) -> Result<Node, Problem> {
    let offsets = text.char_indices().map(|(offset, _)| offset).collect();
    let mut builder = Builder {
        text,
        offsets,
        anchors: HashMap::new(),
        problems,
    };
    let mut open: Vec<Open> = Vec::new();
    let mut root = None;
    for event in yaml::events(text, yaml::WRITTEN) {
        let (event, span) = event.map_err(|error| builder.unreadable(&error))?;
        let Some(node) = builder.take(event, builder.place(span), &mut open) else {
            continue;
        };
        match open.last_mut() {
            Some(parent) => parent.children.push(node),
            None if node.is_null() => {}
            None if root.is_none() => root = Some(node),
            None => {
                return Err(node
                    .place
                    .problem("a second YAML document begins here")
                    .help("keep one in a file"));
            }
        }
    }
    Ok(root.unwrap_or(Node {
        place: Place {
            bytes: 0..0,
            line: 1,
        },
        content: Content::Null,
    }))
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
    problems: &'a mut Vec<Problem>,
}

impl Builder<'_> {
    /// Returns the node that this event completes.
    fn take(&mut self, event: Event, place: Place, open: &mut Vec<Open>) -> Option<Node> {
        if let Event::Scalar(.., Some(_))
        | Event::SequenceStart(_, Some(_))
        | Event::MappingStart(_, Some(_)) = event
        {
            let help = "put quotes round a value that begins with `!`; in a condition, write `not`";
            self.problems
                .push(place.problem("a runbook takes no YAML tags").help(help));
        }
        let (node, anchor) = match event {
            Event::Scalar(text, style, anchor, _) => {
                let quoted = style != ScalarStyle::Plain;
                let null = !quoted && matches!(&*text, "" | "~" | "null" | "Null" | "NULL");
                let content = if null {
                    Content::Null
                } else {
                    Content::Scalar {
                        text: text.into(),
                        quoted,
                    }
                };
                (Node { place, content }, anchor)
            }
            Event::Alias(anchor) => (self.anchors.get(&anchor)?.clone(), 0),
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                open.push(Open {
                    place,
                    anchor,
                    children: Vec::new(),
                });
                return None;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Open {
                    place: mut whole,
                    anchor,
                    children,
                } = open.pop()?;
                whole.bytes.end = place.bytes.end;
                let content = if event == Event::MappingEnd {
                    self.mapping(children, &whole)
                } else {
                    Content::List(children)
                };
                (
                    Node {
                        place: whole,
                        content,
                    },
                    anchor,
                )
            }
            _ => return None,
        };
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        Some(node)
    }

    fn mapping(&mut self, children: Vec<Node>, whole: &Place) -> Content {
        let (mut entries, mut merged, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        let mut children = children.into_iter();
        while let (Some(key), Some(value)) = (children.next(), children.next()) {
            match key.content {
                Content::Scalar {
                    text,
                    quoted: false,
                } if text == "<<" => self.merge(value, &mut merged),
                Content::Scalar { text, .. } if seen.insert(text.clone()) => {
                    let value = if value.is_null() {
                        Node {
                            place: key.place.clone(),
                            ..value
                        }
                    } else {
                        value
                    };
                    entries.push(KeyValue {
                        key: text,
                        place: key.place,
                        value,
                    });
                }
                Content::Scalar { text, .. } => {
                    let problem = key
                        .place
                        .problem(format!("the key {} appears twice", code(text)));
                    self.problems
                        .push(problem.help("remove one, or begin a new step with `- `"));
                }
                Content::Map(_) => {
                    self.problems.push(
                        whole
                            .problem("YAML reads a bare `{{` as a mapping")
                            .help(QUOTE_TEMPLATES),
                    );
                    return Content::Faulty;
                }
                _ => self.problems.extend(key.mismatch("a name as the key")),
            }
        }
        entries.extend(
            merged
                .into_iter()
                .filter(|entry: &KeyValue| seen.insert(entry.key.clone())),
        );
        Content::Map(entries)
    }

    fn merge(&mut self, value: Node, merged: &mut Vec<KeyValue>) {
        match value.content {
            Content::Map(entries) => merged.extend(entries),
            Content::List(items) => items.into_iter().for_each(|item| self.merge(item, merged)),
            _ => self.problems.extend(value.mismatch("a mapping to merge")),
        }
    }

    fn place(&self, span: Span) -> Place {
        let offset = |index: usize| self.offsets.get(index).copied().unwrap_or(self.text.len());
        Place {
            bytes: offset(span.start.index())..offset(span.end.index()),
            line: span.start.line().max(1),
        }
    }

    fn unreadable(&self, error: &yaml::Error) -> Problem {
        let place = self.place(error.span);
        let line = self.text.lines().nth(place.line - 1).unwrap_or("");
        let problem = place.problem(error.cause.to_string());
        if !matches!(error.cause, Cause::Syntax(_)) {
            problem
        } else if line.trim_start_matches(' ').starts_with('\t') {
            problem.help("indent with spaces, not tabs")
        } else if line.starts_with("```") {
            problem.help("remove the code fence that came with the copy")
        } else if line.contains(['“', '”', '‘', '’']) {
            problem.help("replace the curly quotes with straight ones")
        } else if line.contains("{{") && !line.contains(['"', '\'']) {
            problem.help(QUOTE_TEMPLATES)
        } else {
            problem.help(
                "check the indentation and brackets up to here, and put quotes round a value that \
                 holds `: `",
            )
        }
    }
}

const QUOTE_TEMPLATES: &str = "put quotes round the whole value, as in `\"{{ group }}\"`";
