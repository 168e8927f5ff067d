//! Times lagbook beside Kafka's own tool, kcl and kafkactl on three real brokers. See
//! docs/performance.md.
//!
//! `cargo bench --features broker-tests --bench scale`. After `--`, names from `PARTS` choose what
//! is measured, and `--hold` keeps the cluster up for profiling.

mod brokers;
#[path = "../../tests/support/cli.rs"]
mod cli;
#[path = "../../tests/support/kafka/mod.rs"]
mod kafka;
mod measure;
mod stage;
mod tables;
mod tools;

use std::time::Duration;

use cli::Desk;
use measure::{Measured, Side, side_by_side};
use stage::{Group, Stage};
use tables::Speed::{FasterThanKcl, TimesKafkasTool, WithinSeconds, WithinTimes};
use tables::{Limit, Tables, Traffic};
use tools::Tools;

const PARTS: [&str; 7] = [
    "fleet",
    "partitions",
    "resets",
    "samples",
    "runs",
    "history",
    "brokers",
];
const LATENCY: Duration = Duration::from_millis(100);
const CROWD_BYTES: u64 = 1_000_000_000;
const LONG_NAME: &str = "payments-settlement-reconciliation-consumer-eu-west-1-production";

struct Bench<'a> {
    stage: &'a Stage,
    near: Tools<'a>,
    far: Tools<'a>,
    tables: Tables,
}

fn main() {
    let chosen: Vec<String> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    assert!(
        chosen.iter().all(|part| PARTS.contains(&part.as_str())),
        "the parts are {PARTS:?}"
    );
    let wants = |part: &str| chosen.is_empty() || chosen.iter().any(|it| it == part);
    // It has a cluster of its own, which is gone before the other starts.
    if wants("brokers") {
        println!("{}", brokers::measure().markdown());
    }
    if chosen == ["brokers"] {
        return;
    }
    let stage = &Stage::start();
    stage.kafka.proxy().set_latency(LATENCY);
    let tools = |bootstrap| Tools {
        stage,
        desk: Desk::new(),
        bootstrap,
    };
    let (near, far) = (
        tools(stage.kafka.bootstrap()),
        tools(stage.kafka.proxied_bootstrap()),
    );
    let mut bench = Bench {
        stage,
        near,
        far,
        tables: Tables::default(),
    };

    // The fleet comes first, while it is all that the cluster holds.
    wants("fleet").then(|| bench.fleet());
    let [small, wide, widest] = [12, 1000, 10_000].map(|partitions| {
        let topic = format!("orders-{partitions}");
        stage.topic(&topic, partitions);
        stage.group(&format!("billing-{partitions}"), &topic, partitions)
    });
    wants("partitions").then(|| bench.partitions(&small, &wide, &widest));
    wants("resets").then(|| bench.resets(&small, &widest));
    wants("samples").then(|| bench.samples(&small));
    wants("runs").then(|| bench.stored_runs(&small));
    wants("history").then(|| bench.history(&small, &widest));
    println!("{}", bench.tables.markdown());

    if std::env::args().any(|argument| argument == "--hold") {
        eprintln!(
            "The cluster is at {}, and far away at {}. Enter stops it.",
            bench.near.bootstrap, bench.far.bootstrap
        );
        let _ = std::io::stdin().read_line(&mut String::new());
    }
}

fn alone(work: impl Fn() -> Measured) -> Measured {
    let [measured] = side_by_side([Box::new(work) as Side]);
    measured
}

impl Bench<'_> {
    fn afar(&mut self, work: &str, limit: Option<Limit>, run: impl Fn(&Tools) -> Measured) {
        let (proxy, traffic) = (
            self.stage.kafka.proxy(),
            std::cell::Cell::new(Traffic::default()),
        );
        let take = || Traffic {
            requests: proxy.take_requests().values().sum(),
            round_trips: proxy.take_round_trips(),
        };
        let measured = alone(|| {
            take();
            run(&self.far).inspect(|_| traffic.set(take()))
        });
        self.tables.distance(work, &measured, traffic.get(), limit);
    }

    fn fleet(&mut self) {
        self.stage.fleet(0..100);
        let few = alone(|| self.near.triage_all(100));
        self.afar("100 groups", None, |tools| tools.triage_all(100));
        self.stage.fleet(100..1000);
        let many = side_by_side(self.near.describe_all(1000));
        self.tables.compare(
            "Triage, 1,000 groups of 12 partitions",
            &many,
            TimesKafkasTool(25.0),
            Some(150.0),
        );
        self.tables.grow("groups: 100, then 1,000", &few, &many[0]);
        self.afar("1,000 groups", Some(Limit::RequestsUnder(100)), |tools| {
            tools.triage_all(1000)
        });
    }

    fn partitions(&mut self, small: &Group, wide: &Group, widest: &Group) {
        let [_, many] =
            [("12", small, 25.0), ("10,000", widest, 60.0)].map(|(count, group, megabytes)| {
                let sides = side_by_side(self.near.describe(group));
                self.tables.compare(
                    &format!("Triage, {count} partitions"),
                    &sides,
                    FasterThanKcl,
                    Some(megabytes),
                );
                let [whole, quick] = side_by_side([
                    Box::new(|| self.near.triage_fully(group)),
                    Box::new(|| self.near.triage_one(group)),
                ]);
                self.tables.compare(
                    "The same by default, with history",
                    &[whole],
                    WithinTimes(3.0, quick),
                    None,
                );
                sides
            });
        self.tables.grow(
            "partitions: 1,000, then 10,000",
            &alone(|| self.near.triage_one(wide)),
            &many[0],
        );
        self.afar("12 partitions", Some(Limit::RoundTrips(7)), |tools| {
            tools.triage_one(small)
        });
        self.afar("1,000 partitions", None, |tools| tools.triage_one(wide));
        self.afar("10,000 partitions", None, |tools| tools.triage_one(widest));
        if let Ok(triage) = self
            .near
            .triage(&format!("--window 0s --group {}", widest.name))
        {
            self.tables.remarks.push(format!(
                "The triage report on 10,000 partitions has {} bytes.",
                triage.stdout.len()
            ));
        }
    }

    fn resets(&mut self, small: &Group, widest: &Group) {
        let tools = &self.near;
        let few = side_by_side([
            Box::new(|| tools.reset(small)),
            Box::new(|| tools.reset_by_hand(small)),
        ]);
        self.tables.compare(
            "Reset, 12 partitions; five commands by hand",
            &few,
            TimesKafkasTool(10.0),
            None,
        );
        let long = self
            .stage
            .group(LONG_NAME, &widest.topic, widest.partitions);
        for (work, group) in [
            ("Reset, 10,000 partitions; one `--execute`", widest),
            ("The same with a long name", &long),
        ] {
            let sides = side_by_side([
                Box::new(|| tools.reset(group)),
                Box::new(|| tools.execute_alone(group)),
            ]);
            self.tables
                .compare(work, &sides, TimesKafkasTool(2.0), None);
        }
        if let Ok(report) = tools.lagbook("report last --format markdown", 0) {
            self.tables.remarks.push(format!(
                "The report of their reset has {} bytes.",
                report.stdout.len()
            ));
        }
    }

    fn samples(&mut self, group: &Group) {
        let [few, many] = [30, 300].map(|samples| {
            let steps = format!(
                "[describe: {{group: {}}}, resample: {{samples: {samples}, every: 1ms}}, \
                 classify: ]",
                group.name
            );
            let runbook = self.near.desk.write(
                "sample.yaml",
                format!("version: 1\nname: sample\nsteps: {steps}\n"),
            );
            let line = format!(
                "run {} --bootstrap-server {}",
                runbook.display(),
                self.near.bootstrap
            );
            alone(|| Ok(self.near.lagbook(&line, 0)?.cost))
        });
        self.tables.grow("samples: 30, then 300", &few, &many);
    }

    fn stored_runs(&mut self, group: &Group) {
        let tools = Tools {
            stage: self.stage,
            desk: Desk::new(),
            bootstrap: self.stage.kafka.bootstrap(),
        };
        let [few, many] = [100, 900].map(|more| {
            (0..more).try_for_each(|_| tools.triage_one(group).map(drop))?;
            alone(|| {
                tools
                    .lagbook("runs --limit 1000 --format json", 0)?
                    .showing(&group.name)
            })
        });
        self.tables
            .grow("stored runs, listed: 100, then 1,000", &few, &many);
    }

    fn history(&mut self, group: &Group, widest: &Group) {
        self.stage.crowd(group, widest, CROWD_BYTES);
        let triage = || {
            self.near
                .triage(&format!("--window 0s --since 1h --group {}", group.name))
        };
        let measured = alone(|| triage()?.showing("go back only"));
        self.tables.compare(
            "History, among 1 GB of others' commits",
            &[measured],
            WithinSeconds(3.0),
            Some(150.0),
        );
        let said = triage().ok().and_then(|ran| {
            ran.stdout
                .lines()
                .find(|line| line.contains("go back only"))
                .map(str::to_owned)
        });
        self.tables.remarks.extend(said);
    }
}
