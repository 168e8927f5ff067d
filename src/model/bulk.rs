//! Long lists in a step's output, held as compressed JSON until something reads them.
//!
//! As a tree of values, a partition's row takes over a kilobyte, and a run holds its outputs more
//! than once. A packed list never leaves the process: whatever writes outputs out does so through
//! [`Unpacked`].

use std::borrow::Borrow;
use std::io::{BufReader, BufWriter, Read};
use std::marker::PhantomData;
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;
use schemars::JsonSchema;
use serde::ser::SerializeSeq;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

/// Lists about fewer partitions than this stay as they are.
const MANY: usize = 2000;

/// The one key of a packed list. It differs in each process, so that no user's data can pass for
/// one.
static MARK: LazyLock<String> = LazyLock::new(|| format!("packed-{:032x}", fastrand::u128(..)));

/// A list of `T` in an output.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(transparent)]
#[schemars(description = "", bound = "T: JsonSchema")]
pub struct Bulk<T> {
    #[schemars(with = "Vec<T>")]
    list: Value,
    #[serde(skip)]
    of: PhantomData<T>,
}

impl<T: Serialize> Bulk<T> {
    /// `partitions` is how many the list tells of, at any depth.
    pub fn of(
        items: impl IntoIterator<Item: Borrow<T>>,
        partitions: usize,
    ) -> serde_json::Result<Self> {
        let items = items.into_iter();
        let list = match partitions < MANY {
            true => items
                .map(|item| serde_json::to_value(item.borrow()))
                .collect(),
            false => pack::<T>(items),
        };
        Ok(Self {
            list: list?,
            of: PhantomData,
        })
    }
}

fn pack<T: Serialize>(items: impl Iterator<Item: Borrow<T>>) -> serde_json::Result<Value> {
    let mut writer = BufWriter::new(DeflateEncoder::new(Vec::new(), Compression::fast()));
    let mut serializer = serde_json::Serializer::new(&mut writer);
    let mut list = serializer.serialize_seq(None)?;
    items
        .into_iter()
        .try_for_each(|item| list.serialize_element(item.borrow()))?;
    list.end()?;
    let bytes = writer
        .into_inner()
        .map_err(Into::into)
        .and_then(DeflateEncoder::finish)
        .map_err(serde_json::Error::io)?;
    Ok(json!({ MARK.as_str(): BASE64_STANDARD.encode(bytes) }))
}

/// The list that the value stands for, if it is a packed one.
pub fn unpack(value: &Value) -> Option<Value> {
    serde_json::from_reader(reader(value)?).ok()
}

fn reader(value: &Value) -> Option<impl Read> {
    let packed = value
        .as_object()
        .filter(|fields| fields.len() == 1)?
        .get(MARK.as_str())?
        .as_str()?;
    Some(BufReader::new(DeflateDecoder::new(std::io::Cursor::new(
        BASE64_STANDARD.decode(packed).ok()?,
    ))))
}

/// Writes a value with every packed list in it spelt out, an item at a time.
pub struct Unpacked<'a>(pub &'a Value);

impl Serialize for Unpacked<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match (reader(self.0), self.0) {
            (Some(reader), _) => serde_transcode::transcode(
                &mut serde_json::Deserializer::from_reader(reader),
                serializer,
            ),
            (None, Value::Array(items)) => serializer.collect_seq(items.iter().map(Unpacked)),
            (None, Value::Object(fields)) => {
                serializer.collect_map(fields.iter().map(|(name, it)| (name, Unpacked(it))))
            }
            (None, scalar) => scalar.serialize(serializer),
        }
    }
}

/// For `#[serde(serialize_with)]`.
pub fn serialize<S: Serializer>(value: &Value, serializer: S) -> Result<S::Ok, S::Error> {
    Unpacked(value).serialize(serializer)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_packed_list_reads_and_writes_as_the_plain_one() {
        let rows: Value = (0..MANY)
            .map(|number| json!({ "topic": "é\"", "lag": number, "member": null }))
            .collect();
        let packed = Bulk::<Value>::of(rows.as_array().unwrap(), MANY)
            .unwrap()
            .list;
        assert!(packed.to_string().len() * 4 < rows.to_string().len());
        assert_eq!(unpack(&packed).as_ref(), Some(&rows));
        assert_eq!(
            json!(Unpacked(&json!({ "each": [packed] }))),
            json!({ "each": [rows] })
        );
        assert_eq!(unpack(&json!({ "packed": "AAAA" })), None);
    }
}
