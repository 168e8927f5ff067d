//! Real Apache Kafka on loopback, with clients that share no code with the product. See
//! docs/testing.md.
//!
//! - One broker for all tests of a binary: `Kafka::shared()`, with names from `unique`.
//! - A cluster of your own: `Kafka::builder()` with `brokers`, `set`, `listener`, `acls` and
//!   `proxied`, then `start`.
//! - Faults: `stop`, `kill`, `start`, `freeze` and `thaw`. Broker 1 is the controller.
//! - Records: `produce`, `send`, `transaction`, `records` and `delete_records`.
//! - Commits: `commit`, `committed`, `commit_range` and `coordinator`.
//! - Consumers: `consumer`, with `kip_848`, `static_member`, `assign`, `commit_every` and
//!   `restart_after`.
//! - Narrow rights: `new_user` and `allow`.
//! - Latency, lost answers, old versions and counts of requests: `proxied_bootstrap` and `proxy`.
//! - Kafka's own tools: `tool`, `try_tool` and `tool_command`. A broker's output: `log`.
//! - Waiting: `wait_for` and `retry`, never a sleep.
//!
//! Brokers stop and their data is removed when the cluster is dropped or the test process ends,
//! even by `kill -9`. Java uses only its quick compiler, so a benchmark calls `use_full_jit` first.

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
