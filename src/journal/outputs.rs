//! Files a step's output under its path, so that includes nest and loops make lists.

use serde_json::{Map, Value};

/// Deeper or longer than any runbook may be; a forged journal cannot ask for more.
const MAX_DEPTH: usize = 32;
const MAX_PASSES: usize = 100_000;

/// The place for `step` in `outputs`, made if need be.
pub(super) fn slot<'a>(outputs: &'a mut Value, step: &str) -> &'a mut Value {
    step.split('.')
        .take(MAX_DEPTH)
        .fold(outputs, |parent, segment| {
            let (id, index) = split_index(segment);
            if !parent.is_object() {
                *parent = Value::Object(Map::new());
            }
            let named = &mut parent[id];
            let Some(index) = index else { return named };
            let mut items = match named.take() {
                Value::Array(items) => items,
                _ => Vec::new(),
            };
            items.resize(items.len().max(index + 1), Value::Null);
            *named = Value::Array(items);
            &mut named[index]
        })
}

pub(super) fn find<'a>(outputs: &'a Value, step: &str) -> Option<&'a Value> {
    step.split('.')
        .try_fold(outputs, |parent, segment| match split_index(segment) {
            (id, Some(index)) => parent.get(id)?.get(index),
            (id, None) => parent.get(id),
        })
}

fn split_index(segment: &str) -> (&str, Option<usize>) {
    let indexed = || {
        let (id, index) = segment.strip_suffix(']')?.split_once('[')?;
        Some((
            id,
            Some(index.parse().ok().filter(|&index| index < MAX_PASSES)?),
        ))
    };
    indexed().unwrap_or((segment, None))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn includes_nest_and_loops_make_lists() {
        let mut outputs = json!({});
        *slot(&mut outputs, "each[1].describe") = json!(7);
        *slot(&mut outputs, "classify") = json!("x");
        assert_eq!(
            outputs,
            json!({"each": [null, {"describe": 7}], "classify": "x"})
        );
        assert_eq!(find(&outputs, "each[1].describe"), Some(&json!(7)));
    }
}
