//! Records as a journal and a report may hold them.

use base64::Engine;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::digest::Salt;
use crate::model::record::Record;
use crate::model::section::Table;
use crate::model::time::{Timestamp, utc};
use crate::model::words::{code, number};

const SHOWN_HASH: usize = 12;
const MAX_HEADERS: usize = 32;
/// Where contents are cut unless a step says otherwise.
pub const USUAL_MAX_BYTES: usize = 1024;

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
    /// UTF-8 as it is, and any other byte as `\xff`.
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
}

#[derive(Clone, Serialize, JsonSchema)]
struct ListedHeader {
    name: String,
    value: Option<String>,
}

/// Its heading, whether it is wanted, and a record's cell.
type Column = (&'static str, bool, fn(&Listed) -> String);

impl Contents {
    pub fn list(&self, partition: i32, record: &Record, salt: &Salt) -> Listed {
        let mut cut = self.show_headers && record.headers.len() > MAX_HEADERS;
        let mut spell = |bytes: &[u8], encoding: Encoding| {
            let (shown, rest) = bytes.split_at(bytes.len().min(self.max_bytes));
            cut |= !rest.is_empty();
            encoding.spell(shown) + if rest.is_empty() { "" } else { "…" }
        };
        let key = record
            .key
            .as_deref()
            .filter(|_| self.show_key)
            .map(|key| spell(key, self.encoding));
        let value = record
            .value
            .as_deref()
            .filter(|_| self.show_value)
            .map(|value| spell(value, self.encoding));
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
        let shown = [
            record.key.as_ref().filter(|_| self.show_key),
            record.value.as_ref().filter(|_| self.show_value),
        ];
        let escaped = matches!(self.encoding, Encoding::Text)
            && shown
                .into_iter()
                .flatten()
                .any(|bytes| str::from_utf8(bytes).is_err());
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
            ..*record
        }
    }

    /// The hash stands in for a value that is not shown.
    pub fn table(&self, records: &[Listed], with_partition: bool) -> Option<Table> {
        let has_headers = records
            .iter()
            .any(|record| record.headers.as_ref().is_some_and(|all| !all.is_empty()));
        let columns: [Column; 8] = [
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
            ("Key", self.show_key, |record| cell(&record.key)),
            ("Value", self.show_value, |record| cell(&record.value)),
            ("Headers", has_headers, headers_cell),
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

/// Whether `text` holds something that was cut or escaped for display: in a step's `outputs`, or in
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
            fields.values().any(|field| match field {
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
