//! The YAML of scenarios and runbook tests: read within limits, and written compactly.

use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};
pub use serde_saphyr::SerializeError as WriteError;
use serde_saphyr::{DoubleQuoted, FlowMap, FlowSeq};

use crate::model::words::printable_json;
use crate::model::yaml::{self, Limits, ReadError};

pub const MAX_FILE_BYTES: u64 = 16 << 20;
const SHORT_LINE: usize = 80;
/// The emitter has no way to ask for quotes round a key, but gives them to one that ends like this.
const FORCE_QUOTES: &str = ",¶";

pub fn read<T: DeserializeOwned>(text: &str) -> Result<T, ReadError> {
    yaml::read(text, limits(text))
}

pub fn read_versioned<T: DeserializeOwned>(text: &str) -> Result<T, ReadError> {
    yaml::read_versioned(text, limits(text))
}

/// A recorded scenario can be large, so its limits grow with the file. Aliases cannot multiply
/// that.
fn limits(text: &str) -> Limits {
    Limits {
        values: yaml::WRITTEN.values.max(text.len()),
        bytes: yaml::WRITTEN.bytes.max(text.len()),
    }
}

/// Long mappings become blocks, while a list of numbers stays on its line.
pub fn write(value: &Value) -> Result<String, WriteError> {
    let text = serde_saphyr::to_string(&Compact(value))?;
    // Printing a file and reading it both change some characters, such as a no-break space. All are
    // within quotes.
    Ok(printable_json(
        &text.replace(&format!("{FORCE_QUOTES}\":"), "\":"),
    ))
}

/// Chooses the style of each value.
struct Compact<'a>(&'a Value);

impl Serialize for Compact<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::String(text) => DoubleQuoted(text).serialize(serializer),
            Value::Array(items) if items.iter().any(Value::is_object) => {
                serializer.collect_seq(items.iter().map(Self))
            }
            Value::Array(items) => {
                FlowSeq(Vec::from_iter(items.iter().map(Self))).serialize(serializer)
            }
            Value::Object(map) if self.0.to_string().len() <= SHORT_LINE => {
                FlowMap(Mapping(map)).serialize(serializer)
            }
            Value::Object(map) => Mapping(map).serialize(serializer),
            plain => plain.serialize(serializer),
        }
    }
}

struct Mapping<'a>(&'a Map<String, Value>);

impl Serialize for Mapping<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (Key(key), Compact(value))))
    }
}

struct Key<'a>(&'a str);

impl Serialize for Key<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.parse::<u32>() {
            // A partition's number must stay bare to be read as a number.
            Ok(number) if number.to_string() == self.0 => number.serialize(serializer),
            _ if !self.0.contains(FORCE_QUOTES) && printable_json(self.0) == self.0 => {
                self.0.serialize(serializer)
            }
            _ => format!("{}{FORCE_QUOTES}", self.0).serialize(serializer),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use serde_json::{Value, json};

    use super::{read, write};

    #[test]
    fn any_name_reads_back_from_printable_text() {
        let (long, longer) = ("a b".repeat(83), "é".repeat(124));
        let odd = [
            "",
            "007",
            "7",
            "true",
            "~",
            "<<",
            "a,¶",
            ",¶\":",
            "a: #b",
            "{a, b}",
            " a\n\"\\\u{1b}\u{7f}",
            "\u{a0}\u{202e}注😀",
            &long,
            &longer,
        ];
        for name in odd {
            let value = json!({ name: { name: name, "list": [{ name: [name] }, {}] }, "short": { name: [] } });
            let text = write(&value).unwrap();
            assert_eq!(super::printable_json(&text), text);
            assert_eq!(
                read::<Value>(&text).unwrap_or_else(|error| panic!("{error} in {text}")),
                value,
                "{text}"
            );
        }
    }

    #[test]
    fn a_partition_reads_back_as_a_number_with_its_points_on_one_line() {
        let points = vec![(1000, 2000); 100];
        let text = write(&json!({ "3": points })).unwrap();
        assert_eq!(text.lines().count(), 1);
        assert_eq!(
            read::<BTreeMap<i32, Vec<(i64, i64)>>>(&text).unwrap(),
            [(3, points)].into()
        );
    }
}
