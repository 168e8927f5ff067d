//! Plans records for a topic.

use std::path::PathBuf;

use bstr::ByteSlice;

use crate::changes::Draft;
use crate::changes::checks::refuse_internal;
use crate::cluster::OffsetQuery;
use crate::context::{Context, Halt};
use crate::evidence::topics::{read_offsets, read_topic, topic_ids};
use crate::host::text::{self, ReadError};
use crate::model::action::{AdminAction, PlannedRecord, ProduceAction, RecordSource};
use crate::model::admin::java_partition;
use crate::model::partition::TopicPartition;
use crate::model::record::Record;
use crate::model::words::{code, number};

const FILE_LIMIT: u64 = 16 << 20;
const MAX_RECORDS: usize = 10_000;

/// Without a `partition`, a key goes where the Java client would put it, and records with no key
/// take turns.
pub fn plan_produce(
    cx: &mut Context,
    topic: &str,
    partition: Option<i32>,
    source: RecordSource,
) -> Result<Draft, Halt> {
    let records = records_of(&source).map_err(Halt::bad_input)?;
    let info = read_topic(cx, topic)?;
    refuse_internal(&info)?;
    let count = info.partitions.len() as i32;
    let ends = read_offsets(cx, &info, OffsetQuery::End)?;
    let salt = cx.salt()?;
    let planned = (0..).zip(&records).map(|(turn, record)| {
        let by_key = record.key.as_ref().map(|key| java_partition(key, count));
        let partition = partition.or(by_key).unwrap_or(turn % count.max(1));
        let absent = || {
            Halt::BadInput(format!(
                "there is no partition {}",
                code(TopicPartition::new(topic, partition))
            ))
        };
        let end = usize::try_from(partition)
            .ok()
            .and_then(|index| ends.get(index))
            .ok_or_else(absent)?
            .clone()?;
        Ok(PlannedRecord {
            partition,
            log_end: end.map_or(0, |end| end.offset),
            sha256: record.sha256(&salt),
        })
    });
    let records = planned.collect::<Result<_, Halt>>()?;
    let production = ProduceAction {
        topic: topic.to_owned(),
        topic_ids: topic_ids(&[info]),
        source,
        records,
    };
    Draft::admin(cx, topic, [AdminAction::Produce(production)])
}

#[derive(Debug, thiserror::Error)]
pub enum RecordsError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("{} must hold 1 to {} records, one on each line", code(.0.display()), number(MAX_RECORDS))]
    Count(PathBuf),
    #[error("line {line} of {} has no {} between key and value", code(.path.display()), code(.separator))]
    NoSeparator {
        path: PathBuf,
        line: usize,
        separator: String,
    },
}

pub fn records_of(source: &RecordSource) -> Result<Vec<Record>, RecordsError> {
    let record = |key: Option<&[u8]>, value: &[u8]| Record {
        key: key.map(Vec::from),
        value: Some(value.into()),
        ..Record::default()
    };
    let (path, separator) = match source {
        RecordSource::Given { key, value } => {
            return Ok(vec![record(
                key.as_ref().map(String::as_bytes),
                value.as_bytes(),
            )]);
        }
        RecordSource::File {
            path,
            key_separator,
        } => (path, key_separator.as_deref()),
    };
    let bytes = text::read_bytes(path, FILE_LIMIT)?;
    let lines = (1..)
        .zip(bytes.lines())
        .filter(|(_, line)| !line.trim_ascii().is_empty());
    let lines: Vec<_> = lines.take(MAX_RECORDS + 1).collect();
    if !(1..=MAX_RECORDS).contains(&lines.len()) {
        return Err(RecordsError::Count(path.clone()));
    }
    let parse = |(place, line): (usize, &[u8])| match separator {
        None => Ok(record(None, line)),
        Some(separator) => (line
            .split_once_str(separator)
            .map(|(key, value)| record(Some(key), value)))
        .ok_or_else(|| RecordsError::NoSeparator {
            path: path.clone(),
            line: place,
            separator: separator.into(),
        }),
    };
    lines.into_iter().map(parse).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_from_a_file_keeps_its_bytes() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, b"\xef\xbb\xbfcaf\xe9:1\xc2\xa0\0\r\x80\r\n\r\n").unwrap();
        let source = RecordSource::File {
            path: file.path().into(),
            key_separator: Some(":".into()),
        };
        let [Record { key, value, .. }] = &records_of(&source).unwrap()[..] else {
            panic!("not one record")
        };
        assert_eq!(
            (key, value),
            (&Some(b"caf\xe9".into()), &Some(b"1\xc2\xa0\0\r\x80".into()))
        );
    }
}
