//! The machine that lagbook runs on: time, signals, people, programs and the network.

pub mod clock;
pub mod http;
pub mod identity;
pub mod interrupt;
pub mod person;
pub mod redact;
pub mod runtime;
pub mod secret;
pub mod subprocess;
pub mod text;
pub mod threads;
