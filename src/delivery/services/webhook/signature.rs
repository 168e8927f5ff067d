//! The signature of Standard Webhooks.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::delivery::error::DestinationError;
use crate::host::secret::Secret;

pub fn sign(
    secret: &Secret,
    id: &str,
    seconds: i64,
    body: &str,
) -> Result<String, DestinationError> {
    let key = BASE64_STANDARD
        .decode(secret.expose().trim_start_matches("whsec_"))
        .ok();
    let mut mac = key
        .and_then(|key| Hmac::<Sha256>::new_from_slice(&key).ok())
        .ok_or(DestinationError::SigningSecret)?;
    mac.update(format!("{id}.{seconds}.{body}").as_bytes());
    Ok(format!(
        "v1,{}",
        BASE64_STANDARD.encode(mac.finalize().into_bytes())
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_key_is_the_decoded_secret() {
        let secret = Secret::new("whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3");
        let signature = sign(&secret, "msg_1", 1_700_000_000, r#"{"a":1}"#);
        assert_eq!(
            signature.unwrap(),
            "v1,WUgAXU8H0NQ1/7M+TtMwKma2b74a3/TCgekiM3YUdN8="
        );
    }
}
