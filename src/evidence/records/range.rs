//! Reads a range of records whole.

use std::ops::Range;
use std::time::Duration;

use crate::cluster::{Budget, Reader, RecordRange, only};
use crate::model::partition::TopicPartition;
use crate::model::reading::{Fault, FaultKind};
use crate::model::record::Record;
use crate::model::words::code;

/// Every record in the range, or an error.
pub fn fetch_all(
    reader: &dyn Reader,
    id: &TopicPartition,
    offsets: Range<i64>,
    committed_only: bool,
    budget: Budget,
    within: Duration,
) -> Result<Vec<Record>, Fault> {
    let range = RecordRange {
        partition: id.clone(),
        from: offsets.start,
        until: offsets.end,
        committed_only,
        budget,
    };
    let fetched = only(reader.records(&[range], within))?;
    if fetched.complete
        || fetched
            .records
            .last()
            .is_some_and(|last| last.offset + 1 == offsets.end)
    {
        return Ok(fetched.records);
    }
    let (records, mebibytes) = (budget.records, budget.bytes >> 20);
    let cause = format!(
        "could not be read whole in time and within the limits of {records} records and \
         {mebibytes} MiB"
    );
    Err(Fault::new(
        FaultKind::TooLarge,
        format!(
            "{} from {} to {} {cause}",
            code(id),
            offsets.start,
            offsets.end
        ),
    ))
}
