//! Records as a journal and a report may hold them.

use std::borrow::Cow;

use base64::Engine;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::scan::MEMORY;
use crate::context::Halt;
use crate::model::digest::Salt;
use crate::model::payload::{Decoded, Frame};
use crate::model::record::Record;
use crate::model::section::Table;
use crate::model::time::{Timestamp, utc};
use crate::model::words::{code, counted, number};
use crate::schema_registry::Decoder;

const SHOWN_HASH: usize = 12;
const MAX_HEADERS: usize = 32;
/// Where contents are cut unless a step says otherwise.
pub const USUAL_MAX_BYTES: usize = 1024;
pub const ONLY_DISPLAYED: &str =
    "The contents are only shown here. `-i show_records=true` puts them in the report.";

// Which of a record's contents are kept, and in what form.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
pub struct Contents {
    /// Record each key.
    #[serde(default)]
    pub show_key: bool,
    /// Record each value.
    #[serde(default)]
    pub show_value: bool,
    /// Record the first 32 headers of each.
    #[serde(default)]
    pub show_headers: bool,
    /// How bytes are spelt.
    #[schemars(extend("default" = "text"))]
    pub encoding: Encoding,
    /// Where each key, value and header is cut.
    #[schemars(extend("default" = 1024))]
    pub max_bytes: usize,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Encoding {
    /// UTF-8 as it is, and any other byte as `\xff`. With a Schema Registry, its records as JSON.
    Text,
    Hex,
    Base64,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Listed {
    pub partition: i32,
    pub offset: i64,
    pub time: Option<Timestamp>,
    size: usize,
    sha256: String,
    key: Option<String>,
    value: Option<String>,
    headers: Option<Vec<ListedHeader>>,
    /// Something that is shown ends in `…`, or some headers are left out.
    pub cut: bool,
    /// The key or the value is shown with `\xff` for bytes that are not UTF-8.
    escaped: bool,
    /// The id of the schema under which the key is shown as JSON.
    key_schema: Option<u32>,
    /// The same for the value.
    value_schema: Option<u32>,
    /// Why a key or value with a schema id is shown as its bytes.
    not_decoded: Option<String>,
}

/// A key or a value, before it is cut and spelt.
struct Shown<'a> {
    bytes: Cow<'a, [u8]>,
    schema: Option<u32>,
    not_decoded: Option<String>,
}

#[derive(Clone, Serialize, JsonSchema)]
struct ListedHeader {
    name: String,
    value: Option<String>,
}

/// Its heading, whether it is wanted, and a record's cell.
type Column = (&'static str, bool, fn(&Listed) -> String);

impl Contents {
    pub fn list(&self, partition: i32, record: &Record, salt: &Salt, decoder: &Decoder) -> Listed {
        let key = record.key.as_deref().filter(|_| self.show_key);
        let value = record.value.as_deref().filter(|_| self.show_value);
        let shown_key = key.map(|key| self.decode("key", key, decoder));
        let shown_value = value.map(|value| self.decode("value", value, decoder));
        let shown = || [&shown_value, &shown_key].into_iter().flatten();
        let mut cut = self.show_headers && record.headers.len() > MAX_HEADERS;
        let mut spell = |bytes: &[u8], encoding: Encoding| {
            let (shown, rest) = bytes.split_at(bytes.len().min(self.max_bytes));
            cut |= !rest.is_empty();
            encoding.spell(shown) + if rest.is_empty() { "" } else { "…" }
        };
        let key = (shown_key.as_ref()).map(|key| spell(&key.bytes, self.encoding));
        let value = (shown_value.as_ref()).map(|value| spell(&value.bytes, self.encoding));
        let headers = record
            .headers
            .iter()
            .take(MAX_HEADERS)
            .map(|header| ListedHeader {
                name: spell(header.name.as_bytes(), Encoding::Text),
                value: header
                    .value
                    .as_deref()
                    .map(|value| spell(value, self.encoding)),
            });
        let headers = self.show_headers.then(|| headers.collect());
        let (offset, time, size, sha256) = (
            record.offset,
            record.time,
            record.size(),
            record.sha256(salt),
        );
        let escaped = matches!(self.encoding, Encoding::Text)
            && shown().any(|part| str::from_utf8(&part.bytes).is_err());
        Listed {
            partition,
            offset,
            time,
            size,
            sha256,
            key,
            value,
            headers,
            cut,
            escaped,
            key_schema: shown_key.as_ref().and_then(|key| key.schema),
            value_schema: shown_value.as_ref().and_then(|value| value.schema),
            not_decoded: shown().find_map(|part| part.not_decoded.clone()),
        }
    }

    /// The other encodings promise the exact bytes.
    fn decode<'a>(&self, part: &str, bytes: &'a [u8], decoder: &Decoder) -> Shown<'a> {
        let mut shown = Shown {
            bytes: bytes.into(),
            schema: None,
            not_decoded: None,
        };
        let frame = Frame::of(bytes).filter(|_| matches!(self.encoding, Encoding::Text));
        let Some((id, decoded)) = frame.and_then(|it| Some((it.schema, decoder.decode(bytes)?)))
        else {
            return shown;
        };
        shown.not_decoded = match decoded {
            Decoded::Json { text, .. } => {
                (shown.bytes, shown.schema) = (text.into_bytes().into(), Some(id));
                None
            }
            Decoded::Mismatch(how) => Some(format!("the {part} does not fit schema {id}: {how}")),
            // Any bytes may start with a zero, so the id may be a part of the contents.
            Decoded::UnknownSchema => Some(format!("the registry lacks the {part}'s schema")),
            Decoded::Unshowable => Some(format!("the {part} cannot be shown as JSON")),
        };
        shown
    }

    /// Refuses to keep more than fits in memory.
    pub fn check_room(&self, count: usize) -> Result<(), Halt> {
        match self.max_bytes.saturating_mul(count) {
            1..=MEMORY => Ok(()),
            _ => Err(Halt::BadInput(format!(
                "for {}, `max_bytes` must be from 1 to {}",
                counted(count, "record"),
                number(MEMORY / count.max(1))
            ))),
        }
    }

    pub fn showing_all(self) -> Self {
        Self {
            show_key: true,
            show_value: true,
            show_headers: true,
            ..self
        }
    }

    /// Leaves out what these contents do not show.
    pub fn reduce(&self, record: &Listed) -> Listed {
        let shows_any = self.show_key || self.show_value || self.show_headers;
        Listed {
            key: record.key.clone().filter(|_| self.show_key),
            value: record.value.clone().filter(|_| self.show_value),
            headers: record.headers.clone().filter(|_| self.show_headers),
            sha256: record.sha256.clone(),
            cut: record.cut && shows_any,
            escaped: record.escaped && shows_any,
            key_schema: record.key_schema.filter(|_| self.show_key),
            value_schema: record.value_schema.filter(|_| self.show_value),
            not_decoded: record.not_decoded.clone().filter(|_| shows_any),
            ..*record
        }
    }

    /// The hash stands in for a value that is not shown.
    pub fn table(&self, records: &[Listed], with_partition: bool) -> Option<Table> {
        let has_headers = records
            .iter()
            .any(|record| record.headers.as_ref().is_some_and(|all| !all.is_empty()));
        let has_schemas = records.iter().any(|record| record.value_schema.is_some());
        let has_undecoded = records.iter().any(|record| record.not_decoded.is_some());
        let columns: [Column; 10] = [
            ("Partition", with_partition, |record| {
                record.partition.to_string()
            }),
            ("Offset", true, |record| record.offset.to_string()),
            ("Written", true, |record| {
                record.time.map_or("unknown".into(), utc)
            }),
            ("Bytes", true, |record| number(record.size)),
            ("SHA-256", !self.show_value, |record| {
                code(&record.sha256[..SHOWN_HASH])
            }),
            ("Schema", has_schemas, |record| {
                record
                    .value_schema
                    .map(|id| id.to_string())
                    .unwrap_or_default()
            }),
            ("Key", self.show_key, |record| cell(&record.key)),
            ("Value", self.show_value, |record| cell(&record.value)),
            ("Headers", has_headers, headers_cell),
            ("Not decoded", has_undecoded, |record| {
                record.not_decoded.clone().unwrap_or_default()
            }),
        ];
        let columns = || columns.iter().filter(|(_, wanted, _)| *wanted);
        let rows = records
            .iter()
            .map(|record| columns().map(|(.., cell)| cell(record)).collect());
        (!records.is_empty())
            .then(|| Table::new(&columns().map(|(name, ..)| *name).collect::<Vec<_>>(), rows))
    }
}

impl Listed {
    /// A line of a Markdown list.
    pub fn bullet(&self) -> String {
        let contents = [&self.key, &self.value]
            .into_iter()
            .filter(|text| text.is_some())
            .map(cell);
        let contents: String = contents.map(|text| format!(" {text}")).collect();
        format!(
            "- Partition {}, offset {}, {} bytes{contents}\n",
            self.partition,
            self.offset,
            number(self.size)
        )
    }
}

impl Encoding {
    fn spell(self, bytes: &[u8]) -> String {
        match self {
            Self::Text => bytes
                .utf8_chunks()
                .map(|it| format!("{}{}", it.valid(), it.invalid().escape_ascii()))
                .collect(),
            Self::Hex => hex::encode(bytes),
            Self::Base64 => base64::engine::general_purpose::STANDARD.encode(bytes),
        }
    }
}

/// Whether `text` holds something that was cut, escaped or decoded for display: in a step's `outputs`, or in
/// another run.
pub fn is_altered(text: &str, outputs: &Value) -> bool {
    text.strip_suffix('…')
        .is_some_and(|kept| kept.len() >= USUAL_MAX_BYTES)
        || quotes_altered(text, outputs)
}

fn quotes_altered(text: &str, outputs: &Value) -> bool {
    match outputs {
        Value::Array(items) => items.iter().any(|item| quotes_altered(text, item)),
        Value::Object(fields) => {
            let is = |flag: &str| fields.get(flag) == Some(&Value::Bool(true));
            let is_marked = |shown: &str| {
                is("cut") && shown.ends_with('…') || is("escaped") && shown.contains("\\x")
            };
            let is_decoded = |part: &str| {
                let has_schema = fields
                    .get(&format!("{part}_schema"))
                    .is_some_and(Value::is_u64);
                has_schema && fields.get(part).is_some_and(|shown| shown == text)
            };
            is_decoded("key")
                || is_decoded("value")
                || fields.values().any(|field| match field {
                    Value::String(shown) => is_marked(shown) && text.contains(shown),
                    Value::Array(headers) if is("cut") => {
                        let values = headers.iter().filter_map(|header| header["value"].as_str());
                        values
                            .into_iter()
                            .any(|shown| is_marked(shown) && text.contains(shown))
                    }
                    nested => quotes_altered(text, nested),
                })
        }
        _ => false,
    }
}

fn cell(text: &Option<String>) -> String {
    match text.as_deref() {
        None => "none".into(),
        Some("") => "empty".into(),
        Some(text) => code(text),
    }
}

fn headers_cell(record: &Listed) -> String {
    let headers = record
        .headers
        .iter()
        .flatten()
        .map(|header| match &header.value {
            Some(value) => code(format!("{}={value}", header.name)),
            None => code(&header.name),
        });
    headers.collect::<Vec<_>>().join(" ")
}
