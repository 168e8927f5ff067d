//! Connection settings, profiles and the sources of secrets.

mod connection;
mod jaas;
mod jks;
mod keys;
mod login;
pub mod profile;
mod properties;
mod request;
mod secret_source;
mod settings;
mod stores;
mod tls;
mod token;

pub use connection::Connection;
pub use properties::parse as parse_properties;
pub use request::{ConnectionRequest, Setup};
pub use secret_source::SecretSource;
