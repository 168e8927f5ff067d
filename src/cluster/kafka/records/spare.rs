//! Keeps a consumer for a moment after its read, so that a scan in many rounds logs in only once.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::consumer::Consumer;
use super::librdkafka;
use crate::cluster::kafka::client::{Client, lock};

/// Short, since nobody serves a spare's events and what it knows of its topics grows old.
const MAX_IDLE: Duration = Duration::from_secs(1);

/// What a consumer was set up for.
#[derive(PartialEq)]
pub struct Purpose {
    pub topics: Vec<String>,
    pub committed_only: bool,
    pub fetch_bytes: usize,
}

#[derive(Clone, Default)]
pub struct Spares(Arc<Mutex<Vec<(Purpose, Instant, Consumer)>>>);

impl Spares {
    pub fn take(&self, wanted: &Purpose) -> Option<Consumer> {
        lock(&self.0)
            .extract_if(.., |(purpose, ..)| purpose == wanted)
            .next()
            .map(|(.., consumer)| consumer)
    }

    pub fn keep(&self, client: &Client, purpose: Purpose, consumer: Consumer) {
        lock(&self.0).push((purpose, Instant::now(), consumer));
        let spares = self.clone();
        client.spawn(async move {
            tokio::time::sleep(MAX_IDLE).await;
            let mut spares = lock(&spares.0);
            spares
                .extract_if(.., |(_, since, _)| since.elapsed() >= MAX_IDLE)
                .for_each(librdkafka::close);
        });
    }
}
