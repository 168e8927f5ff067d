//! Reads mappings with known keys, and the constants in them.

use serde_json::Value;

use super::Loader;
use crate::model::words::code;
use crate::runbook::coerce::wanted;
use crate::runbook::expression::Unset;
use crate::runbook::spec::Type;
use crate::runbook::value::{Constant, Filler, resolve};
use crate::runbook::yaml::{Content, KeyValue, Node};

#[derive(Clone, Copy, Default)]
pub(super) struct Fields<'a>(pub &'a [KeyValue]);

impl<'a> Fields<'a> {
    pub fn entry(self, key: &str) -> Option<&'a KeyValue> {
        self.0.iter().find(|entry| entry.key == key)
    }

    /// A key with nothing after it counts as absent.
    pub fn get(self, key: &str) -> Option<&'a Node> {
        self.entry(key)
            .map(|entry| &entry.value)
            .filter(|value| !value.is_null())
    }
}

impl Loader<'_, '_> {
    pub(super) fn mapping<'n>(&mut self, node: &'n Node, wanted: &str) -> Option<Fields<'n>> {
        match &node.content {
            Content::Map(entries) => Some(Fields(entries)),
            Content::Null => Some(Fields::default()),
            _ => self.fail(node.mismatch(wanted)?),
        }
    }

    /// `owner` completes "… has no key".
    pub(super) fn fields<'n>(
        &mut self,
        node: &'n Node,
        owner: &str,
        keys: &[&str],
    ) -> Option<Fields<'n>> {
        let fields = self.mapping(node, &format!("a mapping for {owner}"))?;
        for entry in fields
            .0
            .iter()
            .filter(|entry| !keys.contains(&entry.key.as_str()))
        {
            let problem = entry
                .place
                .problem(format!("{owner} has no key {}", code(&entry.key)));
            self.report([problem.suggest(&entry.key, keys.iter().copied())]);
        }
        Some(fields)
    }

    pub(super) fn resolved(&mut self, node: &Node, of: Type, filler: &dyn Filler) -> Option<Value> {
        resolve(node, of, Unset::Omitted, filler)
            .map_err(|problems| self.report(problems))
            .ok()?
    }

    pub(super) fn constant(&mut self, node: &Node, of: Type) -> Option<Value> {
        if node.is_null() {
            return self.fail(node.mismatch(wanted(of))?);
        }
        self.resolved(node, of, &Constant)
    }

    pub(super) fn constant_text(&mut self, node: &Node) -> Option<String> {
        self.constant(node, Type::String)?
            .as_str()
            .map(str::to_owned)
    }

    pub(super) fn constant_texts(&mut self, node: Option<&Node>) -> Vec<String> {
        let list = node.and_then(|node| self.constant(node, Type::List(&Type::String)));
        list.and_then(|list| serde_json::from_value(list).ok())
            .unwrap_or_default()
    }

    pub(super) fn flag(&mut self, node: Option<&Node>) -> bool {
        node.and_then(|node| self.constant(node, Type::Boolean)) == Some(Value::Bool(true))
    }

    /// Text that is never evaluated, and so may hold braces.
    pub(super) fn prose(&mut self, node: Option<&Node>) -> Option<String> {
        let node = node?;
        node.text()
            .map(|text| text.trim_end().to_owned())
            .or_else(|| self.fail(node.mismatch("text")?))
    }
}
