//! Plans more replicas for a topic.

use super::placement;
use super::plan::CopyOptions;
use crate::changes::Draft;
use crate::context::{Context, Halt};
use crate::evidence::topics::{partition_ids, read_topic};
use crate::model::words::{code, counted};

pub fn plan(
    cx: &mut Context,
    name: &str,
    copies: usize,
    manner: &CopyOptions,
) -> Result<Draft, Halt> {
    let (topic, brokers) = (
        read_topic(cx, name)?,
        cx.reader()?.cluster(cx.within()?)?.brokers,
    );
    let layout: Vec<Vec<i32>> = topic
        .partitions
        .iter()
        .map(|info| info.replicas.clone())
        .collect();
    if let Some(fewest) = layout
        .iter()
        .map(Vec::len)
        .min()
        .filter(|fewest| *fewest > copies)
    {
        return Err(Halt::Refused(format!(
            "{} has {} already, and this never removes one; `reassign-partitions` can",
            code(name),
            counted(fewest, "replica")
        )));
    }
    if copies > brokers.len() {
        let (wanted, live) = (
            counted(copies, "replica"),
            counted(brokers.len(), "live broker"),
        );
        return Err(Halt::Refused(format!(
            "{wanted} need as many brokers, and the cluster has {live}"
        )));
    }
    let wanted = partition_ids(&topic)
        .zip(placement::raise(&layout, copies, &brokers))
        .collect();
    let mut draft = super::plan(cx, &[topic], &wanted, manner)?;
    let racked = brokers
        .iter()
        .filter(|broker| broker.rack.is_some())
        .count();
    if (1..brokers.len()).contains(&racked) {
        draft.warnings.push(
            "Only some brokers have a `broker.rack`; each other one counts as a rack by itself."
                .into(),
        );
    }
    Ok(draft)
}
