use schemars::JsonSchema;
use serde::Deserialize;

use crate::changes::Draft;
use crate::changes::quota::plan::{parse_rate, plan};
use crate::context::{Context, Halt};
use crate::model::quota::{QuotaEntity, QuotaKey, QuotaScope};
use crate::runbook::spec::Role;
use crate::steps::Step;
use crate::steps::arguments::Validity;

/// Plans to set or lift the quotas of a user, a client id, or a user with a client id. A rate that
/// is not given stays as it is. The plan names the other quotas that fit the same clients.
#[derive(Deserialize, JsonSchema)]
pub struct SetQuota {
    /// The name without `User:`, or `<default>` for each user that has no quota of its own.
    user: Option<String>,
    /// The `client.id`, or `<default>`.
    client_id: Option<String>,
    /// What each broker takes in a second, such as `10MB`, or `none` to lift the quota.
    producer_byte_rate: Option<String>,
    /// What each broker sends in a second, or `none`.
    consumer_byte_rate: Option<String>,
    #[serde(flatten)]
    validity: Validity,
}

impl Step for SetQuota {
    const KIND: &str = "set_quota";
    const ROLE: Role = Role::Plans;
    type Output = Draft;

    fn run(self, cx: &mut Context) -> Result<Draft, Halt> {
        let names = [&self.user, &self.client_id];
        if names.iter().all(|it| it.is_none()) || names.into_iter().flatten().any(String::is_empty)
        {
            return Err(Halt::BadInput(
                "say whose quota it is: give a `user`, a `client_id`, or both".into(),
            ));
        }
        if self.user.as_ref().is_some_and(|it| it.starts_with("User:")) {
            return Err(Halt::BadInput(
                "a quota names its user without `User:`, and would match nobody with it".into(),
            ));
        }
        let given = [
            (QuotaKey::ProducerByteRate, self.producer_byte_rate),
            (QuotaKey::ConsumerByteRate, self.consumer_byte_rate),
        ];
        let mut rates = Vec::new();
        for (key, text) in given {
            if let Some(text) = text {
                rates.push((key, parse_rate(key, &text)?));
            }
        }
        if rates.is_empty() {
            return Err(Halt::BadInput(
                "give a `producer_byte_rate`, a `consumer_byte_rate`, or both; `none` lifts a quota"
                    .into(),
            ));
        }
        let entity = QuotaEntity {
            user: QuotaScope::from_input(self.user),
            client_id: QuotaScope::from_input(self.client_id),
        };
        Ok(self.validity.of(plan(cx, &entity, &rates)?))
    }
}
