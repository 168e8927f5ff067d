//! What rdkafka's consumer and producer share: settings, tokens, the log, and errors put in the
//! common table's terms.

use std::sync::Arc;

use rdkafka::client::OAuthToken;
use rdkafka::config::{FromClientConfigAndContext, RDKafkaLogLevel};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::{ClientConfig, ClientContext};

use crate::cluster::kafka::errors::{Code, Error};
use crate::config::Connection;
use crate::model::reading::{Fault, FaultKind, Reading};
use crate::model::words::{code, printable};

const FIXED: [(&str, &str); 5] = [
    ("socket.nagle.disable", "true"),
    ("allow.auto.create.topics", "false"),
    ("enable.metrics.push", "false"),
    ("reconnect.backoff.ms", "100"),
    ("reconnect.backoff.max.ms", "2000"),
];

/// `T` is what the producer keeps its receipts in.
pub struct Context<T> {
    connection: Arc<Connection>,
    pub state: T,
}

impl<T: Send + Sync> ClientContext for Context<T> {
    const ENABLE_REFRESH_OAUTH_TOKEN: bool = true;

    fn log(&self, _: RDKafkaLogLevel, facility: &str, line: &str) {
        tracing::info!(
            facility,
            "librdkafka: {}",
            printable(&self.connection.redact(line))
        );
    }

    fn error(&self, _: KafkaError, reason: &str) {
        tracing::debug!("librdkafka: {}", printable(&self.connection.redact(reason)));
    }

    fn generate_oauth_token(
        &self,
        _: Option<&str>,
    ) -> Result<OAuthToken, Box<dyn std::error::Error>> {
        let token = self
            .connection
            .tokens()
            .ok_or("the login takes no token")?
            .current()?;
        let (value, lifetime_ms) = (
            token.value.expose().to_owned(),
            token.expires.timestamp_millis(),
        );
        Ok(OAuthToken {
            token: value,
            principal_name: "lagbook".to_owned(),
            lifetime_ms,
        })
    }
}

fn config(connection: &Connection, settings: &[(&str, &str)]) -> ClientConfig {
    let own = connection
        .settings()
        .map(|(key, value)| (key, value.expose()));
    let mut config = ClientConfig::new();
    for (key, value) in own.chain(FIXED).chain(settings.iter().copied()) {
        config.set(key, value);
    }
    config.set_log_level(RDKafkaLogLevel::Info);
    config
}

/// Finds a setting that librdkafka refuses before any work begins, and not when the first record is
/// wanted.
pub fn check_settings(connection: &Connection) -> Reading<()> {
    if connection.librdkafka_lacks().is_some() {
        return Ok(());
    }
    config(connection, &[])
        .create_native_config()
        .map(drop)
        .map_err(|error| setup_fault(error, connection))
}

pub fn open<T: Default + Send + Sync, C: FromClientConfigAndContext<Context<T>>>(
    connection: &Arc<Connection>,
    bootstrap: &str,
    settings: &[(&str, &str)],
) -> Reading<C> {
    // If librdkafka came first, OpenSSL would free its state at exit under threads that still use it.
    // The binary skips exit handlers, but tests and benchmarks that call the library do not.
    openssl::init();
    let context = Context {
        connection: Arc::clone(connection),
        state: T::default(),
    };
    let mut config = config(connection, settings);
    config
        .set("bootstrap.servers", bootstrap)
        .create_with_context(context)
        .map_err(|it| setup_fault(it, connection))
}

/// Closing waits for librdkafka's threads, and nobody needs to wait with it.
pub fn close(handle: impl Send + 'static) {
    drop(std::thread::Builder::new().spawn(move || drop(handle)));
}

fn setup_fault(error: KafkaError, connection: &Connection) -> Fault {
    let detail = match error {
        // librdkafka's own words are left out, since they quote the value.
        KafkaError::ClientConfig(_, _, key, _) => {
            format!(
                "the Kafka client cannot use the value of {}; correct it",
                code(key)
            )
        }
        KafkaError::ClientCreation(cause) => {
            format!(
                "cannot set up the Kafka client: {}",
                printable(&connection.redact(&cause))
            )
        }
        _ => "cannot set up the Kafka client: a setting holds a NUL character".to_owned(),
    };
    Fault::new(FaultKind::Unreachable, detail)
}

pub fn translate(error: &KafkaError) -> Error {
    use RDKafkaErrorCode::*;
    let Some(error) = error.rdkafka_error_code() else {
        return Error::Malformed;
    };
    let code = match error {
        AutoOffsetReset => Code::OffsetOutOfRange,
        UnknownTopic | UnknownPartition => Code::UnknownTopicOrPartition,
        InvalidArgument => Code::InvalidRecord,
        UnsupportedFeature => Code::UnsupportedVersion,
        OperationTimedOut | TimedOutQueue | MessageTimedOut => Code::RequestTimedOut,
        BrokerTransportFailure
        | AllBrokersDown
        | Resolve
        | Authentication
        | SSL
        | BrokerDestroy
        | DestroyBroker => Code::NetworkException,
        NoEnt => Code::LeaderNotAvailable,
        // Kafka's own codes have the same numbers in both.
        _ => match i16::try_from(error as i32)
            .ok()
            .filter(|number| *number >= -1)
            .and_then(Code::try_from_code)
        {
            Some(code) => code,
            None => return Error::Broker(Code::UnknownServerError, Some(error.to_string())),
        },
    };
    code.into()
}
