use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::context::{Context, Halt};
use crate::evidence::disks::obstacles::Obstacle;
use crate::evidence::disks::{self, FolderUsage, State, TopicUsage};
use crate::model::bulk::Bulk;
use crate::model::time::DurationText;
use crate::report;
use crate::steps::Step;

/// Shows which log folders are filling, from which topics, and when they will be full. It counts
/// the bytes on the brokers' own disks, and names the topics on which retention cannot act.
#[derive(Deserialize, JsonSchema)]
pub struct DiskUsage {
    /// Measure the growth over this long. With none, it is estimated from the records' timestamps.
    #[serde(with = "DurationText")]
    #[schemars(extend("default" = "0s"))]
    watch: Duration,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// The worst folder's state: `nearly_full` from 90%, `filling` if it will be full within a day.
    verdict: State,
    /// The most urgent first.
    folders: Vec<FolderUsage>,
    /// The largest first, with the bytes of all replicas.
    topics: Bulk<TopicUsage>,
    /// Where retention cannot act.
    findings: Vec<Obstacle>,
    /// What could not be seen, a sentence each.
    gaps: Vec<String>,
}

impl Step for DiskUsage {
    const KIND: &str = "disk_usage";
    type Output = Output;

    fn run(self, cx: &mut Context) -> Result<Output, Halt> {
        let usage = disks::take(cx, self.watch)?;
        for section in report::disks::sections(&usage) {
            cx.add_section(section)?;
        }
        Ok(Output {
            verdict: usage.state(),
            topics: Bulk::of(&usage.topics, usage.topics.len())?,
            folders: usage.folders,
            findings: usage.obstacles,
            gaps: usage.gaps,
        })
    }
}
