//! The machine that lagbook runs on: time, signals, people, programs and the network.

pub mod clock;
pub mod http;
pub mod interrupt;
pub mod secret;
pub mod subprocess;
pub mod text;
