//! The rehearsal's quotas. It keeps those on producing, and slows only fetches.

use super::world::World;
use crate::model::quota::{FetchQuota, QuotaEntity, QuotaKey, Quotas};

impl World {
    pub fn all_quotas(&self) -> Quotas {
        let fetching = (self.quotas.iter()).map(|it| {
            (
                (it.entity(), QuotaKey::ConsumerByteRate),
                it.bytes_per_second,
            )
        });
        fetching.chain(self.producer_quotas.clone()).collect()
    }

    pub fn set_quota(&mut self, entity: QuotaEntity, key: QuotaKey, rate: Option<f64>) {
        match (key, rate) {
            (QuotaKey::ProducerByteRate, Some(rate)) => {
                self.producer_quotas.insert((entity, key), rate);
            }
            (QuotaKey::ProducerByteRate, None) => {
                self.producer_quotas.remove(&(entity, key));
            }
            (QuotaKey::ConsumerByteRate, _) => {
                self.quotas.retain(|quota| quota.entity() != entity);
                self.quotas.extend(rate.map(|rate| FetchQuota {
                    user: entity.user,
                    client_id: entity.client_id,
                    bytes_per_second: rate,
                }));
            }
        }
    }
}
