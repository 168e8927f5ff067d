//! Plays one case: its producer, its consumers, and what is done to it at the onset.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::{Scope, sleep};
use std::time::{Duration, Instant};

use chrono::{DateTime, TimeDelta, Utc};
use fastrand::Rng;
use rdkafka::TopicPartitionList;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::message::Message as _;
use rdkafka::producer::{BaseRecord, DefaultProducerContext, Producer, ThreadedProducer};

use crate::cases::{Case, Kind};
use crate::kafka::{Kafka, Message, PATIENCE};

const TICK: f64 = 0.25;
const LATE_SECONDS: f64 = 3.0;
const QUIET_SECONDS: f64 = 45.0;

pub struct Stage<'a> {
    pub case: Case,
    kafka: &'a Kafka,
    start: &'a OnceLock<(Instant, DateTime<Utc>)>,
    /// When the trouble really began, where that is only the first record after the onset.
    struck: OnceLock<DateTime<Utc>>,
    is_over: AtomicBool,
    /// A consumer has read its first record.
    pub is_running: AtomicBool,
    /// The machine could not keep up with the input, so something other than the case may have
    /// been staged.
    pub was_late: AtomicBool,
}

impl<'a> Stage<'a> {
    pub fn new(
        case: Case,
        kafka: &'a Kafka,
        start: &'a OnceLock<(Instant, DateTime<Utc>)>,
    ) -> Self {
        let [is_over, is_running, was_late] = [false; 3].map(AtomicBool::new);
        Self {
            case,
            kafka,
            start,
            struck: OnceLock::new(),
            is_over,
            is_running,
            was_late,
        }
    }

    /// Zero until the run's clock starts.
    fn now(&self) -> f64 {
        self.start
            .get()
            .map_or(0.0, |(start, _)| start.elapsed().as_secs_f64())
    }

    pub fn wait_until(&self, time: f64) {
        while self.now() < time && self.goes_on() {
            sleep(Duration::from_secs_f64((time - self.now()).clamp(0.0, 1.0)));
        }
    }

    fn goes_on(&self) -> bool {
        !self.is_over.load(SeqCst)
    }

    pub fn end(&self) {
        self.is_over.store(true, SeqCst);
    }

    fn onset(&self) -> Option<DateTime<Utc>> {
        Some(self.start.get()?.1 + TimeDelta::milliseconds((self.case.onset * 1000.0) as i64))
    }

    pub fn began(&self) -> Option<DateTime<Utc>> {
        self.struck
            .get()
            .copied()
            .or(self.onset())
            .filter(|_| self.case.has_start())
    }

    pub fn play<'s>(&'s self, scope: &'s Scope<'s, '_>, seed: u64) {
        scope.spawn(move || self.produce(Rng::with_seed(seed)));
        scope.spawn(|| self.intervene());
        for member in 0..self.case.members {
            scope.spawn(move || self.run_member(member));
        }
    }

    fn produce(&self, mut rng: Rng) {
        let case = &self.case;
        let producer = self.producer();
        let transactional = (case.kind == Kind::Markers).then_some(&producer);
        // librdkafka sends a request for each partition, so a shorter period would overload a small
        // machine.
        let period = match case.kind {
            Kind::Bursty => case.scaled(5.0, 15.0),
            Kind::Markers => 3.0,
            _ if case.partitions > 8 => 2.0,
            _ => 1.0,
        };
        let send = |partition: i32, key: &str| {
            if case.kind != Kind::BrokerFault || partition != case.target {
                let record = BaseRecord::to(&case.name)
                    .partition(partition)
                    .key(key)
                    .payload("event");
                producer
                    .send(record)
                    .map_err(|(error, _)| error)
                    .expect("the broker keeps up with the input");
            }
        };
        let (mut owed, mut owed_to_target, mut turn) = (0.0, 0.0, 0);
        let (mut last, mut last_quiet) = (Instant::now(), f64::NEG_INFINITY);
        sleep(Duration::from_secs_f64(rng.f64()));
        // Half of the transactional topics fall silent, which leaves only markers and aborted
        // records as lag.
        while self.goes_on()
            && !(transactional.is_some() && case.severity > 0.5 && self.now() > case.onset)
        {
            sleep(Duration::from_secs_f64(period));

            let seconds = std::mem::replace(&mut last, Instant::now())
                .elapsed()
                .as_secs_f64();
            let stray = 1.0 + case.noise * (2.0 * rng.f64() - 1.0);
            let (even, targeted) = case.input(self.now());
            let is_late =
                f64::from(producer.in_flight_count()) > (even + targeted) * (period + LATE_SECONDS);
            self.was_late
                .fetch_or(is_late && self.start.get().is_some(), SeqCst);
            (owed, owed_to_target) = (
                owed + even * stray * seconds,
                owed_to_target + targeted * stray * seconds,
            );
            transactional
                .iter()
                .for_each(|producer| producer.begin_transaction().unwrap());
            for _ in 0..owed as usize {
                turn = if case.noise > 0.0 {
                    rng.i32(0..case.partitions)
                } else {
                    (turn + 1) % case.partitions
                };
                let is_quiet = case.kind == Kind::QuietPartition && turn == case.target;
                if !is_quiet || self.now() - last_quiet > QUIET_SECONDS {
                    last_quiet = if is_quiet { self.now() } else { last_quiet };
                    send(turn, &rng.u32(..1000).to_string());
                }
            }
            (0..owed_to_target as usize).for_each(|_| send(case.target, "big-customer"));
            (owed, owed_to_target) = (owed.fract(), owed_to_target.fract());

            if let Some(producer) = transactional {
                producer.flush(PATIENCE).unwrap();
                let ended = if rng.f64() < 0.3 {
                    producer.abort_transaction(PATIENCE)
                } else {
                    producer.commit_transaction(PATIENCE)
                };
                ended.unwrap();
            }
        }
    }

    /// A broker answers a connection's requests one at a time, so each case has a producer of its
    /// own.
    fn producer(&self) -> ThreadedProducer<DefaultProducerContext> {
        let mut config = self.kafka.client();
        config.set("linger.ms", "20").set("log_level", "0");
        if self.case.kind != Kind::Markers {
            return config.create().unwrap();
        }
        let producer: ThreadedProducer<_> = config
            .set("transactional.id", &self.case.name)
            .create()
            .unwrap();
        producer.init_transactions(PATIENCE).unwrap();
        producer
    }

    fn intervene(&self) {
        let (case, kafka) = (&self.case, self.kafka);
        let end = || kafka.watermarks(&case.name, case.target).1;
        match case.kind {
            Kind::OpenTransaction => {
                let transaction = kafka.transaction();
                self.wait_until(case.onset);
                transaction.send(&case.name, [Message::new(case.target, "uncommitted")]);
                self.struck.get_or_init(Utc::now);
                self.wait_until(f64::INFINITY);
                transaction.abort();
            }
            Kind::DataLoss => {
                self.wait_until(case.onset + 30.0);
                kafka.delete_records(&case.name, case.target, end());
            }
            Kind::OffsetBeyondEnd => {
                self.wait_until(case.onset + 10.0);
                kafka.commit(&case.name, &case.name, &[(case.target, end() + 1_000_000)]);
            }
            _ => {}
        }
    }

    fn run_member(&self, member: i32) {
        let case = &self.case;
        while self.goes_on() {
            let leaves_at = match case.kind {
                Kind::NoConsumers | Kind::OffsetBeyondEnd => case.onset,
                Kind::Rebalancing if member == 0 => {
                    case.onset.max(self.now() + case.scaled(4.0, 2.0))
                }
                _ => f64::INFINITY,
            };
            self.consume(&self.open(member), member, leaves_at);
            match case.kind {
                Kind::CrashLoop | Kind::Rebalancing => {
                    self.wait_until(self.now() + case.scaled(3.0, 1.0))
                }
                _ => return,
            }
        }
    }

    fn open(&self, member: i32) -> BaseConsumer {
        let case = &self.case;
        let mut config = self.kafka.client();
        config
            .set("group.id", &case.name)
            .set("client.id", format!("worker-{member}"))
            .set("log_level", "0");
        config
            .set("auto.offset.reset", "earliest")
            .set("enable.auto.offset.store", "false");
        config
            .set("fetch.min.bytes", "65536")
            .set("fetch.wait.max.ms", "800");
        config.set(
            "enable.auto.commit",
            (case.kind != Kind::NeverCommitted).to_string(),
        );
        config.set(
            "auto.commit.interval.ms",
            (case.commit_interval * 1000).to_string(),
        );
        config.set(
            "group.protocol",
            if case.kip_848 { "consumer" } else { "classic" },
        );
        let client: BaseConsumer = config.create().unwrap();
        if case.kind == Kind::Assign {
            let mut own = TopicPartitionList::new();
            for partition in (member..case.partitions).step_by(case.members as usize) {
                own.add_partition(&case.name, partition);
            }
            client.assign(&own).unwrap();
        } else {
            client.subscribe(&[&case.name]).unwrap();
        }
        client
    }

    /// Returns to leave the group, or to crash.
    fn consume(&self, client: &BaseConsumer, member: i32, leaves_at: f64) {
        let case = &self.case;
        let (mut owned, mut counted_at) = (1, Instant::now());
        let mut free_at = Instant::now();
        while self.goes_on() && self.now() < leaves_at {
            let capacity = case.capacity(member, self.now());
            if capacity == 0.0 {
                sleep(Duration::from_secs_f64(TICK));
                continue;
            }
            let Some(Ok(record)) = client.poll(Duration::from_secs_f64(TICK)) else {
                continue;
            };
            self.is_running.store(true, SeqCst);
            let stamped = record
                .timestamp()
                .to_millis()
                .and_then(DateTime::from_timestamp_millis);
            let is_poison = record.partition() == case.target
                && self.onset().is_some()
                && stamped >= self.onset();
            if is_poison && matches!(case.kind, Kind::StuckPartition | Kind::CrashLoop) {
                self.struck.get_or_init(Utc::now);
                if case.kind == Kind::CrashLoop {
                    return;
                }
                let mut stuck = TopicPartitionList::new();
                stuck.add_partition(&case.name, case.target);
                let _ = client.pause(&stuck);
                continue;
            }
            if counted_at.elapsed().as_secs() > 0 {
                (owned, counted_at) = (
                    client
                        .assignment()
                        .map_or(owned, |list| list.count().max(1)),
                    Instant::now(),
                );
            }
            let pace = capacity * case.rate * owned as f64 / f64::from(case.partitions);
            // Time lost to the machine's other work is made up, within a tick.
            free_at = free_at.max(Instant::now() - Duration::from_secs_f64(TICK))
                + Duration::from_secs_f64(1.0 / pace);
            let ahead = free_at.saturating_duration_since(Instant::now());
            if ahead.as_secs_f64() > TICK {
                sleep(ahead);
            }
            // It fails when a rebalance has just taken the partition.
            let _ = client.store_offset_from_message(&record);
        }
    }
}
