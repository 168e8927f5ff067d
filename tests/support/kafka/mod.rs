//! Real Apache Kafka on loopback, with clients that share no code with the product. See
//! docs/testing.md.

// Each test binary uses its own part of this.
#![allow(dead_code, unused_imports)]

mod acls;
mod builder;
mod clients;
mod consumers;
mod java;
mod proxy;
mod server;
mod tokens;
mod wire;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

pub use acls::{Operation, Resource, User};
pub use builder::{Builder, reserve_port};
pub use clients::{Message, Transaction, offsets_partition};
pub use consumers::{Consumer, ConsumerBuilder, Outcome, Seen};
pub use java::{Sandbox, has_kip_848, is_at_least, java, major, succeed, use_full_jit, version};
pub use proxy::Proxy;
pub use server::Kafka;
pub use tokens::unsigned_token;

/// Generous, so that only a real failure runs into it on a loaded machine.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// A topic or group name that no other test in this process has. No such name is the start of
/// another.
pub fn unique(prefix: &str) -> String {
    static NEXT: AtomicUsize = AtomicUsize::new(1);
    format!("{prefix}-{:04}", NEXT.fetch_add(1, Ordering::Relaxed))
}

#[track_caller]
pub fn wait_for(what: &str, mut condition: impl FnMut() -> bool) {
    retry(what, || {
        if condition() {
            Ok(())
        } else {
            Err("it never held")
        }
    });
}

/// Repeats `attempt` until it succeeds, and panics with its last error if it never does.
#[track_caller]
pub fn retry<T, E: std::fmt::Debug>(what: &str, mut attempt: impl FnMut() -> Result<T, E>) -> T {
    let start = Instant::now();
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(error) if start.elapsed() > PATIENCE => {
                panic!("gave up waiting for {what}: {error:?}")
            }
            Err(_) => std::thread::sleep(Duration::from_millis(50)),
        }
    }
}
