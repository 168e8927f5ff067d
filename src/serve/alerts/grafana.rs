//! The signature that Grafana puts on its webhooks.

use axum::http::HeaderMap;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::host::secret::Secret;
use crate::model::time::Timestamp;

const SIGNATURE: &str = "x-grafana-alerting-signature";
/// In seconds. An older request may be a recording.
const MAX_AGE: u64 = 300;

pub struct Grafana {
    pub secret: Secret,
    /// Grafana has no default name for it, and signs the time only when it is given one.
    pub timestamp_header: Option<String>,
}

impl Grafana {
    pub(super) fn is_claimed_by(headers: &HeaderMap) -> bool {
        headers.contains_key(SIGNATURE)
    }

    pub(super) fn has_signed(&self, headers: &HeaderMap, body: &[u8], now: Timestamp) -> bool {
        let header = |name: &str| headers.get(name)?.to_str().ok();
        let verify = || {
            let mut mac = Hmac::<Sha256>::new_from_slice(self.secret.expose().as_bytes()).ok()?;
            if let Some(name) = &self.timestamp_header {
                let sent = header(name)?;
                (sent.parse::<i64>().ok()?.abs_diff(now.timestamp()) <= MAX_AGE).then_some(())?;
                mac.update(format!("{sent}:").as_bytes());
            }
            mac.update(body);
            mac.verify_slice(&hex::decode(header(SIGNATURE)?).ok()?)
                .ok()
        };
        verify().is_some()
    }
}
