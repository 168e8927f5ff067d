//! YAML as Spring Boot reads it: each value under the dotted path that leads to it.

use std::collections::HashMap;

use saphyr_parser::{Event, ScalarStyle};

use super::{MAX_KEYS, SyntaxError};
use crate::diagnosis::consumer_config::Document;
use crate::model::yaml;

/// Of all paths and values ever built, which bounds what aliases and long keys can cost.
pub(super) const MAX_BYTES: usize = 16 << 20;

/// A list or mapping whose end has not come yet.
#[derive(Default)]
struct Open {
    anchor: usize,
    is_list: bool,
    items: usize,
    key: Option<String>,
    /// What `<<` brought in, which the mapping's own keys override.
    merged: Document,
    own: Document,
}

/// A scalar is a document of one value with an empty path.
pub fn flatten(text: &str) -> Result<Vec<Document>, SyntaxError> {
    let (mut documents, mut open, mut spent) = (Vec::<Document>::new(), Vec::<Open>::new(), 0);
    let mut anchors: HashMap<usize, Document> = HashMap::new();
    for event in yaml::events(
        text,
        yaml::Limits {
            values: 10 * MAX_KEYS,
            bytes: MAX_BYTES,
        },
    ) {
        let (event, _) = event?;
        let (value, anchor) = match event {
            Event::Scalar(text, style, anchor, _) => {
                let is_null = style == ScalarStyle::Plain && matches!(&*text, "~" | "null");
                (
                    vec![(
                        String::new(),
                        if is_null {
                            String::new()
                        } else {
                            text.trim().into()
                        },
                    )],
                    anchor,
                )
            }
            Event::Alias(anchor) => (anchors.get(&anchor).cloned().unwrap_or_default(), 0),
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                open.push(Open {
                    anchor,
                    is_list: matches!(event, Event::SequenceStart(..)),
                    ..Open::default()
                });
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => open.pop().unwrap_or_default().close(),
            _ => continue,
        };
        let parent_key = open
            .last()
            .and_then(|parent| parent.key.as_ref())
            .map_or(0, String::len);
        spent += value
            .iter()
            .map(|(path, value)| parent_key + path.len() + value.len() + 8)
            .sum::<usize>();
        if spent > MAX_BYTES || value.len() > MAX_KEYS {
            return Err(SyntaxError::TooLarge);
        }
        if anchor != 0 {
            anchors.insert(anchor, value.clone());
        }
        match open.last_mut() {
            Some(parent) => parent.take(value),
            None => documents.push(
                value
                    .into_iter()
                    .filter(|(path, _)| !path.is_empty())
                    .collect(),
            ),
        }
    }
    if documents.iter().map(Vec::len).sum::<usize>() > MAX_KEYS {
        Err(SyntaxError::TooLarge)
    } else {
        Ok(documents)
    }
}

impl Open {
    fn take(&mut self, value: Document) {
        let step = match self.key.take() {
            _ if self.is_list => format!("[{}]", self.items),
            Some(key) => key,
            None => {
                self.key = Some(
                    value
                        .into_iter()
                        .next()
                        .map(|(_, key)| key)
                        .unwrap_or_default(),
                );
                return;
            }
        };
        self.items += 1;
        let under = |path: &str| match path.is_empty() || path.starts_with('[') {
            true => format!("{step}{path}"),
            false => format!("{step}.{path}"),
        };
        if step == "<<" {
            // In a list of mappings to merge, the first wins.
            let inner = |path: &str| Some(path.strip_prefix('[')?.split_once("].")?.1.to_owned());
            self.merged.extend(
                value
                    .into_iter()
                    .rev()
                    .map(|(path, value)| (inner(&path).unwrap_or(path), value)),
            );
        } else {
            self.own
                .extend(value.into_iter().map(|(path, value)| (under(&path), value)));
        }
    }

    fn close(self) -> (Document, usize) {
        let mut merged: std::collections::BTreeMap<String, String> =
            self.merged.into_iter().collect();
        self.own
            .iter()
            .for_each(|(path, _)| drop(merged.remove(path)));
        (merged.into_iter().chain(self.own).collect(), self.anchor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(text: &str) -> Vec<Vec<String>> {
        let line = |(key, value): (String, String)| format!("{key}={value}");
        flatten(text)
            .unwrap()
            .into_iter()
            .map(|document| document.into_iter().map(line).collect())
            .collect()
    }

    #[test]
    fn paths_lists_merges_and_documents() {
        let text =
            "base: &b { x: 1, y: 2 }\na:\n  <<: *b\n  y: 3\n  '[p.q]': [4, ~]\n---\nc.d: 007\n";
        assert_eq!(
            lines(text),
            [
                &[
                    "base.x=1",
                    "base.y=2",
                    "a.x=1",
                    "a.y=3",
                    "a[p.q][0]=4",
                    "a[p.q][1]="
                ][..],
                &["c.d=007"]
            ]
        );
    }

    #[test]
    fn aliases_and_nesting_are_bounded() {
        let level = |n: usize| format!("l{n}: &l{n} [{}]\n", format!("*l{},", n - 1).repeat(9));
        let bomb = format!("l0: &l0 x\n{}", (1..12).map(level).collect::<String>());
        assert!(
            flatten(&bomb)
                .unwrap_err()
                .to_string()
                .contains("the limit of")
        );
        assert!(
            flatten(&format!("{}{}", "[".repeat(40), "]".repeat(40)))
                .unwrap_err()
                .to_string()
                .contains("nested deeper")
        );
    }
}
