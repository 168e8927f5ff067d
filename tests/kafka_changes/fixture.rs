//! A stopped group on a topic of its own.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use crate::cli::{Desk, Ran};
use crate::kafka::{Consumer, ConsumerBuilder, Kafka, Operation, Outcome, Resource, unique};

/// Where the group stands on its three partitions of 100 records.
pub const START: [Option<i64>; 3] = [Some(50), Some(60), Some(70)];
pub const REWOUND: [Option<i64>; 3] = [Some(40), Some(50), Some(60)];

pub struct Fixture<'a> {
    pub kafka: &'a Kafka,
    pub desk: Desk,
    pub group: String,
    pub topic: String,
}

impl Fixture<'static> {
    pub fn new() -> Self {
        Self::on(Kafka::shared(), Kafka::shared().topic(3))
    }

    /// With the flags of a login that may reset the group, and may not read the commit history.
    pub fn without_history() -> (Self, String) {
        static KAFKA: OnceLock<Kafka> = OnceLock::new();
        let kafka = KAFKA.get_or_init(|| Kafka::builder().acls().start());
        let (fixture, user) = (Self::on(kafka, kafka.topic(3)), kafka.new_user());
        kafka.allow(&user.name, Operation::Read, Resource::Group(&fixture.group));
        kafka.allow(&user.name, Operation::Read, Resource::Topic(&fixture.topic));
        let (address, file) = (user.bootstrap, user.properties.display());
        (
            fixture,
            format!("--bootstrap-server {address} --command-config {file} --timeout 60s"),
        )
    }
}

impl<'a> Fixture<'a> {
    pub fn on(kafka: &'a Kafka, topic: String) -> Self {
        let fixture = Self::bare(kafka, topic);
        (0..3).for_each(|partition| kafka.produce(&fixture.topic, partition, 100));
        fixture.commit(&[(0, 50), (1, 60), (2, 70)]);
        fixture
    }

    /// With no records and no commits.
    pub fn bare(kafka: &'a Kafka, topic: String) -> Self {
        Self {
            kafka,
            desk: Desk::new(),
            group: unique("billing"),
            topic,
        }
    }

    pub fn commit(&self, offsets: &[(i32, i64)]) {
        self.kafka.commit(&self.group, &self.topic, offsets);
    }

    pub fn committed(&self) -> Vec<Option<i64>> {
        self.kafka.committed(&self.group, &self.topic)
    }

    /// The flags for this cluster, patient enough for a loaded machine.
    pub fn cluster(&self) -> String {
        format!(
            "--bootstrap-server {} --timeout 60s",
            self.kafka.bootstrap()
        )
    }

    pub fn reset(&self, flags: &str) -> Ran {
        self.desk.json(&format!(
            "reset {} --group {} {flags}",
            self.cluster(),
            self.group
        ))
    }

    /// Plans to go back by 10, and waits for approval.
    pub fn planned(&self) -> Ran {
        let waiting = self.reset("--all-topics --shift-by -10 --execute");
        waiting.exits(3);
        waiting
    }

    pub fn run(&self, runbook: &str, inputs: &str) -> Ran {
        self.desk.json(&format!(
            "run {runbook} {} -i group={} {inputs}",
            self.cluster(),
            self.group
        ))
    }

    pub fn approve(&self, waiting: &Ran) -> Ran {
        let plan = waiting.exits(3).text("/pending/plan_id");
        self.desk.json(&format!(
            "resume {} --approve {plan} --timeout 60s",
            waiting.run()
        ))
    }

    pub fn consumer(&self) -> ConsumerBuilder {
        self.kafka.consumer(&self.group, &[&self.topic])
    }

    /// A member that processes nothing, so that the commits stay as they are.
    pub fn member(&self, kind: impl FnOnce(ConsumerBuilder) -> ConsumerBuilder) -> Consumer {
        kind(self.consumer()).start(|_| Outcome::Stall).owning(3)
    }

    /// CURRENT-OFFSET by partition, as `kafka-consumer-groups.sh --describe` shows it.
    pub fn described_by_kafka(&self) -> Vec<Option<i64>> {
        let table = self
            .kafka
            .tool("consumer-groups", &["--describe", "--group", &self.group]);
        let rows = table
            .lines()
            .map(|line| line.split_whitespace().collect::<Vec<_>>());
        let own = rows.filter(|cells| cells.get(1) == Some(&self.topic.as_str()));
        let by_partition: BTreeMap<i32, _> = own
            .map(|cells| (cells[2].parse().unwrap(), cells[3].parse().ok()))
            .collect();
        by_partition.into_values().collect()
    }
}

/// One field of each row of the plan.
pub fn column(ran: &Ran, field: &str) -> Vec<Option<i64>> {
    ran.at("/steps/dry_run/partitions")
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row[field].as_i64())
        .collect()
}

pub fn now_ms() -> i64 {
    chrono::Utc::now().timestamp_millis()
}
