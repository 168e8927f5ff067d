//! Clients' quotas.

use kafka_protocol::messages::alter_client_quotas_request::{self as alter, OpData};
use kafka_protocol::messages::describe_client_quotas_response::EntryData;
use kafka_protocol::messages::{AlterClientQuotasRequest, DescribeClientQuotasRequest};

use crate::cluster::kafka::client::{Channel, text};
use crate::cluster::kafka::errors::{Outcome, check_with};
use crate::model::quota::{FetchQuota, QuotaEntity, QuotaKey, QuotaScope, Quotas};

const USER: &str = "user";
const CLIENT_ID: &str = "client-id";

pub async fn all(channel: &Channel) -> Outcome<Quotas> {
    // A filter with no components that is not strict matches every quota.
    let answer = channel
        .ask(DescribeClientQuotasRequest::default().with_strict(false))
        .await?;
    check_with(answer.error_code, answer.error_message.as_ref())?;
    let mut quotas = Quotas::new();
    for entry in answer.entries.iter().flatten() {
        for key in QuotaKey::ALL {
            let found = entry.values.iter().find(|it| it.key.as_str() == key.name());
            // The journal's JSON cannot hold any other number.
            let rate = found.map(|it| it.value).filter(|it| it.is_finite());
            quotas.extend(rate.map(|rate| ((entity(entry), key), rate)));
        }
    }
    Ok(quotas)
}

pub async fn on_fetching(channel: &Channel) -> Outcome<Vec<FetchQuota>> {
    let all = all(channel).await?.into_iter();
    let fetching = all.filter(|((_, key), _)| *key == QuotaKey::ConsumerByteRate);
    let quotas = fetching.map(|((entity, _), rate)| FetchQuota {
        user: entity.user,
        client_id: entity.client_id,
        bytes_per_second: rate,
    });
    Ok(quotas.collect())
}

fn entity(entry: &EntryData) -> QuotaEntity {
    let scope = |kind: &str| {
        let part = entry
            .entity
            .iter()
            .find(|it| it.entity_type.as_str() == kind);
        match part.map(|it| &it.entity_name) {
            None => QuotaScope::Any,
            Some(None) => QuotaScope::Default,
            Some(Some(name)) => QuotaScope::Named(name.to_string()),
        }
    };
    QuotaEntity {
        user: scope(USER),
        client_id: scope(CLIENT_ID),
    }
}

pub fn alteration(
    entity: &QuotaEntity,
    key: QuotaKey,
    rate: Option<f64>,
) -> AlterClientQuotasRequest {
    let part = |kind: &str, scope: &QuotaScope| {
        let name = match scope {
            QuotaScope::Any => return None,
            QuotaScope::Default => None,
            QuotaScope::Named(name) => Some(text(name)),
        };
        let part = alter::EntityData::default().with_entity_type(text(kind));
        Some(part.with_entity_name(name))
    };
    let parts = [part(USER, &entity.user), part(CLIENT_ID, &entity.client_id)];
    let change = OpData::default()
        .with_key(text(key.name()))
        .with_value(rate.unwrap_or_default())
        .with_remove(rate.is_none());
    let entry = alter::EntryData::default()
        .with_entity(parts.into_iter().flatten().collect())
        .with_ops(vec![change]);
    AlterClientQuotasRequest::default().with_entries(vec![entry])
}
