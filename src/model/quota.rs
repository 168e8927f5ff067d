//! A broker's limits on how fast clients may fetch and produce.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::words::code;

/// Stands for Kafka's default user or client id, as it does in Kafka's tools.
pub const DEFAULT_NAME: &str = "<default>";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FetchQuota {
    pub user: QuotaScope,
    pub client_id: QuotaScope,
    /// `consumer_byte_rate`. Each broker allows this much.
    pub bytes_per_second: f64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum QuotaScope {
    /// The quota does not go by this.
    Any,
    /// Each one that has no quota of its own.
    Default,
    Named(String),
}

/// Whom a quota is for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct QuotaEntity {
    pub user: QuotaScope,
    pub client_id: QuotaScope,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum QuotaKey {
    ProducerByteRate,
    ConsumerByteRate,
}

/// In bytes a second on each broker.
pub type Quotas = std::collections::BTreeMap<(QuotaEntity, QuotaKey), f64>;

/// It is one item. `None` is no quota.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QuotaChange {
    pub entity: QuotaEntity,
    pub key: QuotaKey,
    pub from: Option<f64>,
    pub to: Option<f64>,
}

impl QuotaKey {
    pub const ALL: [Self; 2] = [Self::ProducerByteRate, Self::ConsumerByteRate];

    pub fn name(self) -> &'static str {
        match self {
            Self::ProducerByteRate => "producer_byte_rate",
            Self::ConsumerByteRate => "consumer_byte_rate",
        }
    }
}

impl QuotaScope {
    pub fn from_input(name: Option<String>) -> Self {
        match name {
            None => Self::Any,
            Some(name) if name == DEFAULT_NAME => Self::Default,
            Some(name) => Self::Named(name),
        }
    }

    pub fn as_input(&self) -> Option<&str> {
        match self {
            Self::Any => None,
            Self::Default => Some(DEFAULT_NAME),
            Self::Named(name) => Some(name),
        }
    }

    fn rank(&self) -> u8 {
        match self {
            Self::Any => 0,
            Self::Default => 1,
            Self::Named(_) => 2,
        }
    }

    fn overlaps(&self, other: &Self) -> bool {
        !matches!((self, other), (Self::Named(one), Self::Named(other)) if one != other)
    }
}

impl QuotaEntity {
    /// Of the quotas that fit a client, a broker applies the one that ranks highest.
    pub fn rank(&self) -> (u8, u8) {
        (self.user.rank(), self.client_id.rank())
    }

    /// Whether some client fits both.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.user.overlaps(&other.user) && self.client_id.overlaps(&other.client_id)
    }
}

impl fmt::Display for QuotaEntity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scope = |noun: &str, scope: &QuotaScope| match scope {
            QuotaScope::Any => None,
            QuotaScope::Default => Some(format!("each {noun}")),
            QuotaScope::Named(name) => Some(format!("the {noun} {}", code(name))),
        };
        let scopes = [scope("user", &self.user), scope("client", &self.client_id)];
        f.write_str(&Vec::from_iter(scopes.into_iter().flatten()).join(" with "))
    }
}

impl FetchQuota {
    pub fn entity(&self) -> QuotaEntity {
        QuotaEntity {
            user: self.user.clone(),
            client_id: self.client_id.clone(),
        }
    }

    /// A group's description gives no user, so a quota by user may apply to any member.
    pub fn may_apply_to(&self, client_id: &str) -> bool {
        !matches!(&self.client_id, QuotaScope::Named(named) if named != client_id)
    }
}
