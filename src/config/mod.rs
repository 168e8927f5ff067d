//! Connection settings, profiles and the sources of secrets.

mod connection;
mod keys;
mod profile;
mod request;
mod secret_source;

pub use connection::Connection;
pub use request::{ConnectionRequest, Setup};
pub use secret_source::SecretSource;
