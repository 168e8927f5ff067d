//! Amazon MSK's IAM login. The token is a URL signed with AWS Signature Version 4; nothing is sent
//! to that URL.

use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::error::LoginError;
use super::secret_source::SecretSource;
use super::settings::Settings;
use super::token::{FETCH_DEADLINE, Token, TokenError};
use super::{jaas, keys};
use crate::host::clock::{Clock, SystemClock};
use crate::host::secret::Secret;
use crate::model::time::{Timestamp, after};

pub const MECHANISM: &str = "AWS_MSK_IAM";
const SERVICE: &str = "kafka-cluster";
const ALGORITHM: &str = "AWS4-HMAC-SHA256";
const LIFE: Duration = Duration::from_secs(900);
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

pub struct Msk {
    region: String,
    profile: Option<String>,
}

/// As `aws configure export-credentials` prints them.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Credentials {
    access_key_id: String,
    secret_access_key: String,
    session_token: Option<String>,
    expiration: Option<Timestamp>,
}

pub fn is_wanted(given: &Settings) -> bool {
    let mut mechanisms = ["sasl.mechanism", jaas::MECHANISM]
        .into_iter()
        .filter_map(|key| given.get(key));
    let is_amazons = |class: &str| {
        class
            .rsplit('.')
            .next()
            .is_some_and(|name| name.starts_with("IAM"))
    };
    mechanisms.any(|it| it.eq_ignore_ascii_case(MECHANISM))
        || given.get(keys::HANDLER).is_some_and(is_amazons)
}

impl Msk {
    pub fn from_settings(given: &Settings) -> Result<Self, LoginError> {
        if given.get("aws.role").is_some() {
            return Err(LoginError::AwsRole);
        }
        let region = given
            .get(keys::BOOTSTRAP)
            .and_then(region_in)
            .map(str::to_owned);
        let region = region
            .or_else(|| variable("AWS_REGION"))
            .or_else(|| variable("AWS_DEFAULT_REGION"));
        let region = region.ok_or(LoginError::NoAwsRegion)?;
        Ok(Self {
            region,
            profile: given.get("aws.profile").map(str::to_owned),
        })
    }

    pub fn token(&self) -> Result<Token, TokenError> {
        let (credentials, now) = (self.credentials()?, SystemClock.now());
        let url = format!(
            "{}&User-Agent=lagbook%2F{}",
            presign(&credentials, &self.region, now),
            env!("CARGO_PKG_VERSION")
        );
        let expires = credentials
            .expiration
            .into_iter()
            .fold(after(now, LIFE), Timestamp::min);
        Token::new(
            Secret::new(BASE64_URL_SAFE_NO_PAD.encode(url)),
            now,
            expires,
        )
    }

    /// The AWS CLI knows every source but the environment: profiles, roles, single sign-on and the
    /// machine's own role.
    fn credentials(&self) -> Result<Credentials, TokenError> {
        let keys = variable("AWS_ACCESS_KEY_ID").zip(variable("AWS_SECRET_ACCESS_KEY"));
        if let (Some((access_key_id, secret_access_key)), None) = (keys, &self.profile) {
            let session_token = variable("AWS_SESSION_TOKEN");
            return Ok(Credentials {
                access_key_id,
                secret_access_key,
                session_token,
                expiration: None,
            });
        }
        let mut command = Vec::from(
            ["aws", "configure", "export-credentials", "--format=process"].map(str::to_owned),
        );
        command.extend(
            self.profile
                .iter()
                .map(|profile| format!("--profile={profile}")),
        );
        let printed = SecretSource::Command(command)
            .fetch_within(FETCH_DEADLINE)
            .map_err(TokenError::NoAwsCredentials)?;
        serde_json::from_str(printed.expose()).map_err(|_| TokenError::BadAwsCredentials)
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// From a name such as `b-1.orders.abc123.c2.kafka.eu-west-1.amazonaws.com`.
fn region_in(servers: &str) -> Option<&str> {
    servers
        .split_once(".amazonaws.com")?
        .0
        .rsplit_once('.')
        .filter(|(start, _)| start.ends_with(".kafka") || start.ends_with(".kafka-serverless"))
        .map(|(_, region)| region)
}

fn presign(credentials: &Credentials, region: &str, now: Timestamp) -> String {
    let (host, time) = (
        format!("kafka.{region}.amazonaws.com"),
        now.format("%Y%m%dT%H%M%SZ").to_string(),
    );
    let scope = format!("{}/{region}/{SERVICE}/aws4_request", now.format("%Y%m%d"));
    // In the order in which they are signed.
    let fields = [
        ("Action", Some(format!("{SERVICE}:Connect"))),
        ("X-Amz-Algorithm", Some(ALGORITHM.to_owned())),
        (
            "X-Amz-Credential",
            Some(format!("{}/{scope}", credentials.access_key_id)),
        ),
        ("X-Amz-Date", Some(time.clone())),
        ("X-Amz-Expires", Some(LIFE.as_secs().to_string())),
        ("X-Amz-Security-Token", credentials.session_token.clone()),
        ("X-Amz-SignedHeaders", Some("host".to_owned())),
    ];
    let field = |(name, value): (&str, Option<String>)| {
        Some(format!("{name}={}", utf8_percent_encode(&value?, RESERVED)))
    };
    let query = fields
        .into_iter()
        .filter_map(field)
        .collect::<Vec<_>>()
        .join("&");
    let digest = |text: &str| hex::encode(Sha256::digest(text));
    let request = format!("GET\n/\n{query}\nhost:{host}\n\nhost\n{}", digest(""));
    let key = scope.split('/').fold(
        format!("AWS4{}", credentials.secret_access_key).into_bytes(),
        sign,
    );
    let signature = sign(
        key,
        &format!("{ALGORITHM}\n{time}\n{scope}\n{}", digest(&request)),
    );
    format!(
        "https://{host}/?{query}&X-Amz-Signature={}",
        hex::encode(signature)
    )
}

fn sign(key: Vec<u8>, text: &str) -> Vec<u8> {
    let mac = Hmac::<Sha256>::new_from_slice(&key).expect("HMAC takes a key of any length");
    mac.chain_update(text).finalize().into_bytes().to_vec()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The signatures are those of AWS's own signer for Python, version 1.0.2.
    #[test]
    fn the_signature_is_the_one_that_aws_gives() {
        for (session, signature) in [
            (
                None,
                "df8f2eea03e91381fa3b9ccd53b52dd74cc30a9fd0acaff68eedf5c189b63940",
            ),
            (
                Some("dummy/session+token="),
                "f861ac5205234cb041388006f6c027617b5c3de7e424a1e01e781638b8773835",
            ),
        ] {
            let credentials = Credentials {
                access_key_id: "AKIDEXAMPLE".into(),
                secret_access_key: "dummy-secret".into(),
                session_token: session.map(str::to_owned),
                expiration: None,
            };
            let url = presign(
                &credentials,
                "eu-west-1",
                "2026-01-02T03:04:05Z".parse().unwrap(),
            );
            assert_eq!(url.split_once("&X-Amz-Signature=").unwrap().1, signature);
        }
    }

    #[test]
    fn the_region_is_read_from_a_brokers_name() {
        assert_eq!(
            region_in("b-1.a.b.c2.kafka.eu-west-1.amazonaws.com:9098,b-2.a:9098"),
            Some("eu-west-1")
        );
        assert_eq!(
            region_in("boot-x.c1.kafka-serverless.cn-north-1.amazonaws.com.cn:9098"),
            Some("cn-north-1")
        );
        assert_eq!(region_in("balancer.eu-west-1.elb.amazonaws.com:9098"), None);
    }
}
