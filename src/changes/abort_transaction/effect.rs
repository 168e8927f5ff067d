//! Writes an abort marker, once the proof that the transaction hangs has been made anew.

use super::proof;
use crate::changes::absolute::{Absolute, Seen};
use crate::changes::checks::{drift, same_topics};
use crate::cluster::admin::AdminRequest;
use crate::cluster::{OffsetQuery, only};
use crate::context::{Context, Halt};
use crate::evidence::topics::surviving_topics;
use crate::model::admin::TransactionAbort;
use crate::model::words::code;

impl Absolute for TransactionAbort {
    fn expect(&self, cx: &mut Context, items: &[usize]) -> Result<(), Halt> {
        for topic in same_topics(cx, &self.topic_ids)? {
            let hanging = proof::sort(cx, &topic, &self.partition)?.hanging;
            let mut planned = items.iter().map(|&item| &self.transactions[item]);
            if let Some(changed) = planned.find(|open| !hanging.contains(open)) {
                return Err(drift(format!(
                    "the transaction of producer {} on {} has ended or been taken up",
                    changed.producer_id,
                    code(&self.partition)
                )));
            }
        }
        Ok(())
    }

    fn split(&self, items: Vec<usize>) -> Vec<Vec<usize>> {
        items.into_iter().map(|item| vec![item]).collect()
    }

    fn request(&self, items: &[usize]) -> AdminRequest {
        AdminRequest::AbortTransaction(self.partition.clone(), self.transactions[items[0]].clone())
    }

    fn look(&self, cx: &mut Context, items: &[usize]) -> Result<Vec<Seen>, Halt> {
        let Some(topic) = surviving_topics(cx, &self.topic_ids)?.pop() else {
            let gone = format!("{} has been deleted", code(&self.partition.topic));
            return Ok(vec![Seen::Otherwise(gone); items.len()]);
        };
        let open = proof::open_on(cx, &topic, &self.partition)?;
        // The leader forgets a transaction before the followers have its marker.
        let query = (self.partition.clone(), OffsetQuery::StableEnd);
        let stable = only(cx.reader()?.offsets(&[query], cx.world.request_timeout))?;
        let seen = items.iter().map(|&item| {
            let planned = &self.transactions[item];
            let holds_back = stable.is_none_or(|end| end.offset == planned.first_offset);
            match holds_back || open.iter().any(|it| it.is_same_as(planned)) {
                true => Seen::AsBefore,
                false => Seen::AsPlanned,
            }
        });
        Ok(seen.collect())
    }
}
