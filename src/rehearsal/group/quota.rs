//! Fetching under a `consumer_byte_rate`, which each broker applies to each client id.

use std::collections::BTreeMap;

use super::consumer::Cursor;
use super::{Group, Surroundings};
use crate::model::quota::FetchQuota;
use crate::rehearsal::log::Millis;
use crate::rehearsal::topic::RECORD_BYTES;

/// A broker cuts a fetch down to what the quota allows in this long.
const WINDOW: Millis = 10_000;

impl Group {
    /// One fetch takes a whole window's worth, from the partition that has waited longest. The
    /// client then gets nothing from that broker until it has paid for it.
    pub(super) fn fetch_within_quotas(&mut self, elapsed: Millis, around: &Surroundings) {
        let now = around.now;
        let mut queues: BTreeMap<(String, i32), Vec<(&mut Cursor, i64)>> = BTreeMap::new();
        for consumer in self.consumers.iter_mut().filter(|it| !it.is_stopped()) {
            let client_id = (!around.quotas.is_empty())
                .then(|| consumer.client_id(&self.name, &self.spec))
                .filter(|id| records_per_milli(around.quotas, id).is_some());
            for cursor in &mut consumer.cursors {
                let Some(client_id) = &client_id else {
                    cursor.granted = None;
                    continue;
                };
                let next = cursor.position + cursor.in_hand;
                let (_, granted) = *cursor.granted.get_or_insert((now, next));
                if let Some((leader, log)) = around.led(&cursor.partition) {
                    let waiting = log.stable_end(now) - next;
                    if granted <= next && waiting > 0 {
                        let queue = queues.entry((client_id.clone(), leader)).or_default();
                        queue.push((cursor, waiting));
                    }
                }
            }
        }
        self.throttled.retain(|_, until| *until > now);
        for (client, mut queue) in queues {
            let rate = records_per_milli(around.quotas, &client.0);
            let Some(rate) = rate.filter(|_| !self.throttled.contains_key(&client)) else {
                continue;
            };
            queue.sort_by_key(|(cursor, _)| cursor.granted);
            let most = ((rate * WINDOW.max(elapsed) as f64) as i64).max(1);
            let mut sent = 0;
            for (cursor, waiting) in queue {
                let records = waiting.min(most - sent);
                if records > 0 {
                    cursor.granted = Some((now, cursor.position + cursor.in_hand + records));
                    sent += records;
                }
            }
            let until = now + (sent as f64 / rate) as Millis;
            self.throttled.insert(client, until);
        }
    }
}

/// A client's own quota takes the place of the default one.
fn records_per_milli(quotas: &[FetchQuota], client_id: &str) -> Option<f64> {
    let applying = quotas.iter().filter(|it| it.may_apply_to(client_id));
    let quota = applying.max_by_key(|it| it.entity().rank())?;
    Some(quota.bytes_per_second / RECORD_BYTES as f64 / 1000.0)
}
