//! The rules of the Atlassian Document Format's schema, for the nodes that a report can need.

use serde_json::Value;

const INLINE: &[&str] = &["text", "hardBreak"];
const NESTED: &[&str] = &["paragraph", "codeBlock", "bulletList", "orderedList"];
const TOP: &[&str] = &[
    "paragraph",
    "codeBlock",
    "bulletList",
    "orderedList",
    "heading",
    "table",
    "blockquote",
    "rule",
];

pub fn is_valid(document: &Value) -> bool {
    document["version"] == 1 && is_one_of(document, &["doc"])
}

fn is_one_of(node: &Value, allowed: &[&str]) -> bool {
    let kind = node["type"].as_str().unwrap_or_default();
    let children = node["content"].as_array().map_or(&[][..], Vec::as_slice);
    let holds = |kinds: &[&str], least| {
        children.len() >= least && children.iter().all(|child| is_one_of(child, kinds))
    };
    let known = |key: &String| {
        ["type", "version", "content", "attrs", "text", "marks"].contains(&key.as_str())
    };
    allowed.contains(&kind)
        && node
            .as_object()
            .is_some_and(|fields| fields.keys().all(known))
        && match kind {
            "doc" => holds(TOP, 0),
            "paragraph" => holds(INLINE, 0),
            "heading" => holds(INLINE, 0) && matches!(node["attrs"]["level"].as_u64(), Some(1..=6)),
            "codeBlock" => {
                holds(&["text"], 0) && children.iter().all(|text| text["marks"].is_null())
            }
            "bulletList" | "orderedList" => holds(&["listItem"], 1),
            "listItem" | "blockquote" => holds(NESTED, 1),
            "table" => holds(&["tableRow"], 1),
            "tableRow" => holds(&["tableHeader", "tableCell"], 0),
            "tableHeader" | "tableCell" => holds(&["paragraph"], 1),
            "text" => {
                node["text"].as_str().is_some_and(|text| !text.is_empty())
                    && marks_combine(&node["marks"])
            }
            _ => children.is_empty(),
        }
}

fn marks_combine(marks: &Value) -> bool {
    let kinds: Vec<&str> = marks
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|mark| mark["type"].as_str())
        .collect();
    let allowed: &[&str] = if kinds.contains(&"code") {
        &["code", "link"]
    } else {
        &["strong", "em", "link"]
    };
    kinds.iter().all(|kind| allowed.contains(kind))
}
