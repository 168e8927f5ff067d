//! Plans the abort, and says whose transaction it is.

use super::proof::{self, Sorted};
use crate::changes::Draft;
use crate::context::{Context, Halt};
use crate::evidence::readers::Groups;
use crate::evidence::topics::{partition_ids, read_topic, topic_ids};
use crate::model::action::AdminAction;
use crate::model::admin::TransactionAbort;
use crate::model::words::{code, listed};

pub fn plan(cx: &mut Context, name: &str, partition: i64) -> Result<Draft, Halt> {
    let topic = read_topic(cx, name)?;
    let id = partition_ids(&topic).find(|id| i64::from(id.partition) == partition);
    let id = id.ok_or_else(|| {
        Halt::BadInput(format!(
            "there is no partition {partition}; {} has partitions 0 to {}",
            code(name),
            topic.partitions.len().saturating_sub(1)
        ))
    })?;
    let Sorted { hanging, running } = proof::sort(cx, &topic, &id)?;
    if hanging.is_empty() {
        if let Some(advice) = running.first() {
            return Err(Halt::Refused(format!(
                "no transaction hangs on {}. {advice}",
                code(&id)
            )));
        }
        return Ok(Draft {
            remarks: vec![format!("No transaction is open on {}.", code(&id))],
            ..Draft::admin(cx, name, [])?
        });
    }

    let mut remarks = Vec::from_iter(hanging.iter().map(|open| {
        format!(
            "Producer {} (epoch {}) has left a transaction open at offset {} of {}. No coordinator \
             knows it, so it will never time out, and its `transactional.id` cannot be told.",
            open.producer_id,
            open.producer_epoch,
            open.first_offset,
            code(&id)
        )
    }));
    let groups = Groups::all(cx.reader()?, cx.within()?)?.groups.into_iter();
    let readers = groups.filter(|group| group.partitions().contains(&id));
    let readers: Vec<String> = readers.map(|group| group.name).collect();
    if !readers.is_empty() {
        remarks.push(format!(
            "Groups that read the partition: {}. Those with `read_committed` go on by themselves.",
            listed(readers.iter().map(code))
        ));
    }
    let mut warnings = vec![
        "Consumers with `read_committed` will never get the records of an aborted transaction. \
         Other producers' records stay as they are."
            .to_owned(),
    ];
    warnings.extend(
        running
            .iter()
            .map(|it| format!("Another one stays open. {it}.")),
    );
    let abort = TransactionAbort {
        partition: id,
        topic_ids: topic_ids(&[topic]),
        transactions: hanging,
        readers,
    };
    Ok(Draft {
        remarks,
        warnings,
        ..Draft::admin(cx, name, [AdminAction::AbortTransaction(abort)])?
    })
}
