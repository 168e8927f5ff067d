//! Takes secrets out of what a server echoes, however it has escaped them.

use std::ops::Range;
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD};
use bstr::ByteSlice;
use pulldown_cmark::{Event, Parser};
use regex::bytes::Regex;
use serde_json::Value;

/// What stands in a secret's place.
pub const HIDDEN: &str = "[secret]";
/// How many escapings may lie on top of each other, as when a gateway quotes JSON that quotes a
/// URL.
const MAX_LAYERS: usize = 3;
/// A shorter piece of base64 would match by chance.
const MIN_BASE64: usize = 6;

struct Escaping {
    pattern: Regex,
    decode: fn(&str) -> Option<Vec<u8>>,
}

static ESCAPINGS: LazyLock<[Escaping; 3]> = LazyLock::new(|| {
    let escaping = |pattern, decode| Escaping {
        pattern: Regex::new(pattern).expect("a fixed pattern"),
        decode,
    };
    [
        escaping(
            r#"(?i-u)\\ud[89ab][0-9a-f]{2}\\u[0-9a-f]{4}|\\u[0-9a-f]{4}|\\x[0-9a-f]{2}|\\["'\\/bfnrt]"#,
            backslash,
        ),
        escaping("%[0-9A-Fa-f]{2}", |escape| hex::decode(&escape[1..]).ok()),
        escaping("&#?[0-9A-Za-z]{1,8};", entity),
    ]
});

/// It has no `Debug`, since it holds secrets.
pub struct Redactor {
    spellings: Vec<Vec<u8>>,
}

impl Redactor {
    pub fn new<S: AsRef<str>>(secrets: impl IntoIterator<Item = S>) -> Self {
        let mut spellings: Vec<_> = secrets
            .into_iter()
            .flat_map(|secret| spellings(secret.as_ref()))
            .collect();
        spellings.retain(|spelling| !spelling.is_empty());
        spellings.sort();
        spellings.dedup();
        Self { spellings }
    }

    pub fn text(&self, text: &str) -> String {
        let mut found = self.find(text.as_bytes(), MAX_LAYERS);
        found.sort_by_key(|range| range.start);
        let (mut kept, mut done) = (Vec::new(), 0);
        for range in found {
            if range.start >= done {
                kept.extend_from_slice(&text.as_bytes()[done..range.start]);
                kept.extend_from_slice(HIDDEN.as_bytes());
            }
            done = done.max(range.end);
        }
        kept.extend_from_slice(&text.as_bytes()[done..]);
        String::from_utf8_lossy(&kept).into_owned()
    }

    /// Value by value, so that the result is still JSON of the same shape.
    pub fn json(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.text(&text).into(),
            Value::Number(number) if self.spellings.contains(&number.to_string().into_bytes()) => {
                HIDDEN.into()
            }
            Value::Array(items) => items.into_iter().map(|item| self.json(item)).collect(),
            Value::Object(fields) => fields
                .into_iter()
                .map(|(key, item)| (self.text(&key), self.json(item)))
                .collect(),
            other => other,
        }
    }

    /// Where a secret stands in `text` as it is, or once up to `layers` escapings are undone.
    fn find(&self, text: &[u8], layers: usize) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for spelling in &self.spellings {
            found.extend(
                text.find_iter(spelling)
                    .map(|start| start..start + spelling.len()),
            );
        }
        if layers > 0 && !self.spellings.is_empty() {
            for (decoded, starts) in ESCAPINGS.iter().filter_map(|escaping| escaping.undo(text)) {
                found.extend(
                    self.find(&decoded, layers - 1)
                        .into_iter()
                        .map(|at| starts[at.start]..starts[at.end]),
                );
            }
        }
        found
    }
}

impl Escaping {
    /// The decoded text, and where each of its bytes and its end stood in `text`. `None` if nothing
    /// is escaped so.
    fn undo(&self, text: &[u8]) -> Option<(Vec<u8>, Vec<usize>)> {
        let (mut decoded, mut starts, mut done) = (Vec::new(), Vec::new(), 0);
        for escape in self.pattern.find_iter(text) {
            let Some(bytes) = std::str::from_utf8(escape.as_bytes())
                .ok()
                .and_then(self.decode)
            else {
                continue;
            };
            decoded.extend_from_slice(&text[done..escape.start()]);
            starts.extend(done..escape.start());
            starts.extend(bytes.iter().map(|_| escape.start()));
            decoded.extend(bytes);
            done = escape.end();
        }
        (done > 0).then(|| {
            decoded.extend_from_slice(&text[done..]);
            starts.extend(done..=text.len());
            (decoded, starts)
        })
    }
}

fn backslash(escape: &str) -> Option<Vec<u8>> {
    match escape.strip_prefix("\\x") {
        Some(digits) => hex::decode(digits).ok(),
        None if escape == "\\'" => Some("'".into()),
        None => serde_json::from_str::<String>(&format!("\"{escape}\""))
            .ok()
            .map(String::into_bytes),
    }
}

/// Markdown has all of HTML's character references, so its parser knows their names.
fn entity(escape: &str) -> Option<Vec<u8>> {
    let texts = Parser::new(escape).filter_map(|event| match event {
        Event::Text(text) => Some(text.into_string()),
        _ => None,
    });
    Some(texts.collect::<String>())
        .filter(|text| !text.is_empty() && text != escape)
        .map(String::into_bytes)
}

/// The secret itself, as a form has it, as a header that was read as Latin-1, and inside any longer
/// base64.
fn spellings(secret: &str) -> Vec<Vec<u8>> {
    let mut all = vec![
        secret.into(),
        secret.trim().into(),
        secret.replace(' ', "+"),
    ];
    all.push(secret.bytes().map(char::from).collect());
    for offset in 0..3 {
        let shifted = [&[0; 2][..offset], secret.as_bytes()].concat();
        // The characters at either end also depend on the bytes beside the secret.
        let own = (offset * 8).div_ceil(6)..shifted.len() * 8 / 6;
        if own.len() >= MIN_BASE64 {
            all.extend(
                [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD]
                    .map(|it| it.encode(&shifted)[own.clone()].into()),
            );
        }
    }
    all.into_iter().map(String::into_bytes).collect()
}

/// A part of a URL as the server reads it.
pub fn percent_decoded(text: &str) -> String {
    let [_, percent, _] = &*ESCAPINGS;
    percent
        .undo(text.as_bytes())
        .map_or(text.into(), |(decoded, _)| {
            String::from_utf8_lossy(&decoded).into_owned()
        })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    const SECRET: &str = "a+b/c \"d\"&<é😀>%41\\";

    fn each_char(text: &str, escape: impl Fn(char) -> String) -> String {
        text.chars()
            .map(|c| {
                if c.is_ascii_alphanumeric() {
                    c.into()
                } else {
                    escape(c)
                }
            })
            .collect()
    }

    const ESCAPES: [fn(&str) -> String; 8] = [
        str::to_owned,
        |text| {
            each_char(text, |c| {
                if "\"\\/".contains(c) {
                    format!("\\{c}")
                } else {
                    c.into()
                }
            })
        },
        |text| {
            text.encode_utf16()
                .map(|unit| format!("\\u{unit:04X}"))
                .collect()
        },
        |text| {
            each_char(text, |c| {
                c.to_string()
                    .bytes()
                    .map(|byte| format!("%{byte:02x}"))
                    .collect()
            })
        },
        |text| each_char(text, |c| format!("&#{};", c as u32)),
        |text| each_char(text, |c| format!("&#x{:X};", c as u32)),
        |text| {
            text.replace('&', "&amp;")
                .replace('<', "&lt;")
                .replace('"', "&quot;")
                .replace('é', "&eacute;")
        },
        |text| text.bytes().map(|byte| format!("\\x{byte:02x}")).collect(),
    ];

    #[test]
    fn a_secret_is_found_under_any_two_escapings() {
        let redactor = Redactor::new([SECRET]);
        for (inner, outer) in ESCAPES
            .iter()
            .flat_map(|inner| ESCAPES.iter().map(move |outer| (inner, outer)))
        {
            let echo = outer(&inner(SECRET));
            assert_eq!(
                redactor.text(&format!("no: {echo} %20 \\n &amp;")),
                "no: [secret] %20 \\n &amp;",
                "{echo}"
            );
        }
    }

    #[test]
    fn a_secret_is_found_inside_base64() {
        for user in ["", "a:", "ab:", "abc:"] {
            let hidden = Redactor::new([SECRET])
                .text(&BASE64_STANDARD_NO_PAD.encode(format!("{user}{SECRET}")));
            assert!(
                hidden.contains(HIDDEN) && hidden.len() <= HIDDEN.len() + 7,
                "{hidden}"
            );
        }
    }

    #[test]
    fn secrets_that_overlap_leave_no_part() {
        assert_eq!(
            Redactor::new(["abcd", "cdef", ""]).text("-abcdef-"),
            "-[secret]-"
        );
    }

    #[test]
    fn json_keeps_its_shape() {
        let hidden = Redactor::new(["n0pe", "4711"])
            .json(json!({ "n0pe": ["\n0pe", "n0pe", 4711, 147110] }));
        assert_eq!(
            hidden,
            json!({ "[secret]": ["\n0pe", "[secret]", "[secret]", 147110] })
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { failure_persistence: None, ..Default::default() })]

        #[test]
        fn text_without_the_secret_is_not_altered(text in r"([\\%&#;uxd8e0 é]|amp|\\ud83d){0,30}") {
            prop_assert_eq!(Redactor::new(["hunter2"]).text(&text), text);
        }
    }
}
