use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::cluster::{Budget, RecordRange, only};
use crate::context::{Context, Halt};
use crate::evidence::positions::{GroupNow, locate, read_groups, unreadable};
use crate::evidence::records::listing::{Contents, Encoding, Listed, USUAL_MAX_BYTES};
use crate::model::partition::TopicPartition;
use crate::model::section::StepSection;
use crate::model::words::{code, counted, number};
use crate::steps::Step;

const MAX_RECORDS: i64 = 1000;
const MAX_BYTES: usize = 64 << 20;

/// Lists records without joining a group: offset, time, size and hash. Keys and values reach the
/// journal and the report only when asked for.
#[derive(Deserialize, JsonSchema)]
pub struct Peek {
    /// The topic.
    topic: String,
    /// The partition.
    partition: i32,
    /// Where to start; the group's commit if not given.
    offset: Option<i64>,
    /// How many records, from 1 to 1,000.
    #[schemars(extend("default" = 1))]
    count: i64,
    /// Record the first 1,024 bytes of each key.
    #[serde(default)]
    show_key: bool,
    /// Record the first 1,024 bytes of each value.
    #[serde(default)]
    show_value: bool,
    /// Whose commit to start at; the group last described if not given.
    group: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// The offset at which reading began.
    from: i64,
    /// The hashes are salted. Keys and values are there if asked for.
    records: Vec<Listed>,
}

impl Step for Peek {
    const KIND: &str = "peek";
    type Output = Output;

    fn run(self, cx: &mut Context) -> Result<Output, Halt> {
        if !(1..=MAX_RECORDS).contains(&self.count) {
            return Err(Halt::BadInput(format!(
                "`count` must be from 1 to {}",
                number(MAX_RECORDS)
            )));
        }
        let id = TopicPartition::new(&self.topic, self.partition);
        let group = match self.offset {
            Some(_) => GroupNow::default(),
            None => read_groups(cx, &[cx.group(self.group.clone())?], false)?
                .pop()
                .unwrap_or_default(),
        };
        let (_, position) = locate(cx, &group, &id)?;
        let from = self
            .offset
            .or(position
                .commit
                .map(|commit| commit.offset.max(position.log_start)))
            .unwrap_or(position.log_start);
        if !(position.log_start..=position.log_end).contains(&from) {
            let (start, end) = (position.log_start, position.log_end);
            return Err(Halt::Failed(format!(
                "offset {from} is outside {}, which runs from {start} to {end}",
                code(&id)
            )));
        }
        let budget = Budget {
            records: self.count as usize,
            bytes: MAX_BYTES,
        };
        let range = RecordRange {
            partition: id.clone(),
            from,
            until: position.log_end,
            committed_only: false,
            budget,
        };
        let records = only(cx.reader()?.records(&[range], cx.within()?))
            .map_err(unreadable(&id))?
            .records;
        let Self {
            show_key,
            show_value,
            ..
        } = self;
        let contents = Contents {
            show_key,
            show_value,
            show_headers: false,
            encoding: Encoding::Text,
            max_bytes: USUAL_MAX_BYTES,
        };
        let salt = cx.salt()?;
        let records: Vec<_> = records
            .iter()
            .map(|record| contents.list(id.partition, record, &salt))
            .collect();
        cx.add_section(StepSection {
            title: format!("Records of {}", code(&id)),
            sentences: vec![format!(
                "{} from offset {from} on; the log ends at {}.",
                counted(records.len(), "record"),
                position.log_end
            )],
            table: contents.table(&records, false),
            ..StepSection::default()
        })?;
        Ok(Output { from, records })
    }
}
