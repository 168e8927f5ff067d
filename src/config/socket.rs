//! The settings of a socket, checked once for both Kafka clients.

use std::net::SocketAddr;
use std::ops::RangeInclusive;
use std::time::Duration;

use super::error::ConfigError;
use super::settings::Settings;
use crate::host::secret::Secret;

const SETUP_TIMEOUT_MS: u32 = 6000;
const CANONICAL: &str = "resolve_canonical_bootstrap_servers_only";

#[derive(Clone, Debug)]
pub struct SocketOptions {
    pub keepalive: bool,
    /// For the name look-up, TCP, TLS and the broker's first answer together.
    pub setup_timeout: Duration,
    pub send_buffer: Option<u32>,
    pub receive_buffer: Option<u32>,
    /// Replace each bootstrap host by the names of its addresses, as Kerberos needs behind an
    /// alias.
    pub canonical_bootstrap: bool,
    family: &'static str,
}

impl SocketOptions {
    pub(super) fn from_settings(given: &Settings) -> Result<Self, ConfigError> {
        let buffer = |key| {
            Ok::<_, ConfigError>(whole(given, key, 0..=100_000_000)?.filter(|bytes| *bytes > 0))
        };
        let setup_ms = whole(
            given,
            "socket.connection.setup.timeout.ms",
            1000..=i32::MAX as u32,
        )?;
        let keepalive = choice(
            given,
            "socket.keepalive.enable",
            &["false", "true", "f", "t", "0", "1"],
        )?;
        Ok(Self {
            keepalive: ["true", "t", "1"].contains(&keepalive),
            setup_timeout: Duration::from_millis(setup_ms.unwrap_or(SETUP_TIMEOUT_MS).into()),
            send_buffer: buffer("socket.send.buffer.bytes")?,
            receive_buffer: buffer("socket.receive.buffer.bytes")?,
            // Kafka 2's `default` tries only a host's first address. Trying them all does no harm.
            canonical_bootstrap: choice(
                given,
                "client.dns.lookup",
                &["use_all_dns_ips", CANONICAL, "default"],
            )? == CANONICAL,
            family: choice(given, "broker.address.family", &["any", "v4", "v6"])?,
        })
    }

    pub fn allows(&self, address: &SocketAddr) -> bool {
        self.family == "any" || address.is_ipv4() == (self.family == "v4")
    }

    /// In librdkafka's names. It starts from brokers' own addresses, so it has no bootstrap host to
    /// replace.
    pub(super) fn settings(&self) -> Vec<(&'static str, Secret)> {
        let settings = [
            ("socket.keepalive.enable", self.keepalive.to_string()),
            (
                "socket.connection.setup.timeout.ms",
                self.setup_timeout.as_millis().to_string(),
            ),
            (
                "socket.send.buffer.bytes",
                self.send_buffer.unwrap_or(0).to_string(),
            ),
            (
                "socket.receive.buffer.bytes",
                self.receive_buffer.unwrap_or(0).to_string(),
            ),
            ("broker.address.family", self.family.to_owned()),
        ];
        settings
            .map(|(key, value)| (key, Secret::new(value)))
            .into()
    }
}

/// The first is the default. An error leaves the value out, since it may be a secret in the wrong
/// place.
fn choice(
    given: &Settings,
    key: &str,
    words: &[&'static str],
) -> Result<&'static str, ConfigError> {
    let value = given.get(key).unwrap_or(words[0]);
    let found = words
        .iter()
        .copied()
        .find(|word| word.eq_ignore_ascii_case(value));
    found.ok_or_else(|| ConfigError::NotOneOf {
        key: key.into(),
        words: words.into(),
    })
}

fn whole(
    given: &Settings,
    key: &str,
    range: RangeInclusive<u32>,
) -> Result<Option<u32>, ConfigError> {
    let wrong = || ConfigError::OutOfRange {
        key: key.into(),
        range: range.clone(),
    };
    given
        .get(key)
        .map(|value| {
            value
                .parse()
                .ok()
                .filter(|it| range.contains(it))
                .ok_or_else(wrong)
        })
        .transpose()
}
