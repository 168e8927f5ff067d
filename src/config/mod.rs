//! Connection settings, profiles and the sources of secrets.

mod apps;
mod ciphers;
mod connection;
mod error;
mod foreign;
mod jaas;
mod jks;
#[cfg(feature = "kerberos")]
mod kerberos;
mod keys;
mod login;
mod msk;
mod oauth;
pub mod profile;
mod properties;
mod remembered;
mod request;
mod secret_source;
mod service;
mod service_call;
pub mod session;
mod settings;
mod socket;
mod stores;
mod tls;
mod token;

pub use apps::Apps;
pub use connection::Connection;
pub use error::{ConfigError, PropertiesError, SecretError, ServiceError, ServiceFault};
#[cfg(feature = "kerberos")]
pub use kerberos::{Kerberos, Tickets};
pub use login::Credentials;
pub use properties::parse as parse_properties;
pub use remembered::Remembered;
pub use request::{ConnectionRequest, Setup};
pub use secret_source::SecretSource;
pub use service::Service;
pub use service_call::ServiceCall;
pub use token::Tokens;
