//! Real consumers, each on its own thread, that can be made slow, stuck or crashing.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer as _};
use rdkafka::message::{BorrowedMessage, Headers as _, Message as _};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};

use super::{Kafka, wait_for};

const POLL: Duration = Duration::from_millis(20);

/// A record as a consumer saw it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Seen {
    pub topic: String,
    pub partition: i32,
    pub offset: i64,
    pub time: Option<i64>,
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    pub headers: Vec<(String, Option<Vec<u8>>)>,
}

impl From<&BorrowedMessage<'_>> for Seen {
    fn from(message: &BorrowedMessage<'_>) -> Self {
        let headers = message
            .headers()
            .into_iter()
            .flat_map(|headers| headers.iter());
        Self {
            topic: message.topic().to_owned(),
            partition: message.partition(),
            offset: message.offset(),
            time: message.timestamp().to_millis(),
            key: message.key().map(<[u8]>::to_vec),
            value: message.payload().map(<[u8]>::to_vec),
            headers: headers
                .map(|header| (header.key.to_owned(), header.value.map(<[u8]>::to_vec)))
                .collect(),
        }
    }
}

/// What the application makes of a record. To be slow, sleep before answering.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    /// The record is offered again and again, while the consumer's other partitions move on.
    Stall,
    /// The consumer leaves its group and loses what it has not committed.
    Crash,
}

pub struct ConsumerBuilder {
    config: ClientConfig,
    topics: Vec<String>,
    assigned: Option<Vec<i32>>,
    commit_every: Duration,
    restart_after: Option<Duration>,
}

impl Kafka {
    /// A classic consumer that starts from the earliest offset and commits ten times a second.
    pub fn consumer(&self, group: &str, topics: &[&str]) -> ConsumerBuilder {
        let mut config = self.client();
        config
            .set("group.id", group)
            .set("auto.offset.reset", "earliest")
            .set("fetch.wait.max.ms", "100");
        config
            .set("enable.auto.commit", "false")
            .set("enable.auto.offset.store", "false");
        config.set("heartbeat.interval.ms", "300");
        let topics = topics.iter().map(ToString::to_string).collect();
        ConsumerBuilder {
            config,
            topics,
            assigned: None,
            commit_every: Duration::from_millis(100),
            restart_after: None,
        }
    }
}

impl ConsumerBuilder {
    /// Any librdkafka setting, such as `client.id` or `session.timeout.ms`.
    pub fn set(mut self, key: &str, value: impl ToString) -> Self {
        self.config.set(key, value.to_string());
        self
    }

    /// Needs Kafka 4; see [`super::has_kip_848`].
    pub fn kip_848(mut self) -> Self {
        self.config.remove("heartbeat.interval.ms");
        self.set("group.protocol", "consumer")
    }

    pub fn static_member(self, instance_id: &str) -> Self {
        self.set("group.instance.id", instance_id)
    }

    /// Reads these partitions of each topic without joining the group.
    pub fn assign(self, partitions: &[i32]) -> Self {
        Self {
            assigned: Some(partitions.to_vec()),
            ..self
        }
    }

    pub fn commit_every(self, commit_every: Duration) -> Self {
        Self {
            commit_every,
            ..self
        }
    }

    /// Comes back after each crash, as under a supervisor.
    pub fn restart_after(self, pause: Duration) -> Self {
        Self {
            restart_after: Some(pause),
            ..self
        }
    }

    pub fn start(self, mut application: impl FnMut(&Seen) -> Outcome + Send + 'static) -> Consumer {
        let state = Arc::new(State::default());
        let shared = Arc::clone(&state);
        let thread = thread::spawn(move || {
            while self.live_once(&shared, &mut application) == Outcome::Crash {
                shared.assigned.store(0, SeqCst);
                shared.crashes.fetch_add(1, SeqCst);
                let Some(pause) = self.restart_after else {
                    return;
                };
                thread::park_timeout(pause);
            }
        });
        Consumer {
            state,
            thread: Some(thread),
        }
    }

    fn open(&self) -> BaseConsumer {
        let client: BaseConsumer = self.config.create().unwrap();
        let Some(partitions) = &self.assigned else {
            client
                .subscribe(&self.topics.iter().map(String::as_str).collect::<Vec<_>>())
                .unwrap();
            return client;
        };
        let mut list = TopicPartitionList::new();
        for (topic, &partition) in self
            .topics
            .iter()
            .flat_map(|topic| partitions.iter().map(move |p| (topic, p)))
        {
            list.add_partition(topic, partition);
        }
        client.assign(&list).unwrap();
        client
    }

    // Commits and pauses fail during a rebalance, and the next round makes up for them.
    fn live_once(&self, state: &State, application: &mut impl FnMut(&Seen) -> Outcome) -> Outcome {
        let client = self.open();
        let mut stalled: BTreeMap<(String, i32), Seen> = BTreeMap::new();
        let (mut last_commit, mut last_review) = (Instant::now(), Instant::now());
        while !state.stopping.load(SeqCst) {
            let mut offered: Vec<(Seen, bool)> = Vec::new();
            if let Some(Ok(message)) = client.poll(POLL) {
                let record = Seen::from(&message);
                let was_stalled = stalled
                    .remove(&(record.topic.clone(), record.partition))
                    .is_some();
                offered.push((record, was_stalled));
            }
            if last_review.elapsed() >= POLL {
                let assignment = client.assignment().unwrap_or_default();
                state.assigned.store(assignment.count(), SeqCst);
                for record in std::mem::take(&mut stalled).into_values() {
                    match assignment.find_partition(&record.topic, record.partition) {
                        Some(_) => offered.push((record, true)),
                        None => drop(client.resume(&after(&record))),
                    }
                }
                last_review = Instant::now();
            }
            for (record, was_stalled) in offered {
                match application(&record) {
                    Outcome::Crash => return Outcome::Crash,
                    Outcome::Stall => {
                        if !was_stalled {
                            let _ = client.pause(&after(&record));
                        }
                        stalled.insert((record.topic.clone(), record.partition), record);
                    }
                    Outcome::Done => {
                        let _ = client.store_offsets(&after(&record));
                        if was_stalled {
                            let _ = client.resume(&after(&record));
                        }
                        state.processed.fetch_add(1, SeqCst);
                    }
                }
            }
            if last_commit.elapsed() >= self.commit_every {
                let _ = client.commit_consumer_state(CommitMode::Async);
                last_commit = Instant::now();
            }
        }
        let _ = client.commit_consumer_state(CommitMode::Sync);
        Outcome::Done
    }
}

fn after(record: &Seen) -> TopicPartitionList {
    let mut list = TopicPartitionList::new();
    list.add_partition_offset(
        &record.topic,
        record.partition,
        Offset::Offset(record.offset + 1),
    )
    .unwrap();
    list
}

#[derive(Default)]
struct State {
    stopping: AtomicBool,
    assigned: AtomicUsize,
    processed: AtomicUsize,
    crashes: AtomicUsize,
}

/// Dropping it commits and closes cleanly.
pub struct Consumer {
    state: Arc<State>,
    thread: Option<JoinHandle<()>>,
}

impl Consumer {
    pub fn assigned(&self) -> usize {
        self.state.assigned.load(SeqCst)
    }

    pub fn processed(&self) -> usize {
        self.state.processed.load(SeqCst)
    }

    pub fn crashes(&self) -> usize {
        self.state.crashes.load(SeqCst)
    }

    /// Waits until it owns exactly this many partitions.
    pub fn owning(self, partitions: usize) -> Self {
        wait_for("the consumer's assignment", || {
            self.assigned() == partitions
        });
        self
    }
}

impl Drop for Consumer {
    fn drop(&mut self) {
        self.state.stopping.store(true, SeqCst);
        let Some(thread) = self.thread.take() else {
            return;
        };
        thread.thread().unpark();
        // A failed test may have left no broker to say goodbye to.
        if !thread::panicking() {
            thread.join().expect("the consumer's thread does not panic");
        }
    }
}
