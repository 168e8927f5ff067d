//! Triage and writes on three real brokers, with a fault at a seeded moment. See docs/testing.md.
#![cfg(feature = "broker-tests")]

#[path = "../support/cli.rs"]
mod cli;
mod fault;
#[path = "../support/kafka/mod.rs"]
mod kafka;
mod oracle;
mod read_only;
mod round;
mod run;

use std::collections::BTreeMap;
use std::time::Duration;

use fault::FAULTS;
use kafka::Kafka;
use round::RUNS_PER_ROUND;

/// It stretches a run, so that a fault can land between any two of its requests.
const LATENCY: Duration = Duration::from_millis(20);

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |text| {
        text.parse()
            .unwrap_or_else(|_| panic!("{name} must be a number"))
    })
}

#[test]
fn no_fault_brings_a_crash_a_hang_a_false_healthy_or_a_false_applied() {
    let rounds =
        setting("LAGBOOK_FAULT_RUNS", FAULTS.len() * RUNS_PER_ROUND).div_ceil(RUNS_PER_ROUND);
    let first = setting("LAGBOOK_FAULT_SEED", 0);
    // Brokers are fenced, and get their partitions back, sooner than by default.
    let shape = Kafka::builder()
        .brokers(3)
        .proxied()
        .set("leader.imbalance.check.interval.seconds", 1);
    let kafka = shape
        .set("broker.heartbeat.interval.ms", 500)
        .set("broker.session.timeout.ms", 5000)
        .start();
    kafka.proxy().set_latency(LATENCY);

    let mut tally: BTreeMap<_, BTreeMap<_, usize>> = BTreeMap::new();
    let mut longest = Duration::ZERO;
    for seed in first..first + rounds {
        let fault = FAULTS[seed % FAULTS.len()];
        println!("Seed {seed}: {fault:?}");
        for (outcome, took) in round::play(&kafka, fault, seed as u64) {
            *tally.entry(fault).or_default().entry(outcome).or_default() += 1;
            longest = longest.max(took);
        }
    }
    for (fault, outcomes) in &tally {
        println!("{fault:?}: {outcomes:?}");
    }
    println!(
        "{} runs; the longest took {longest:.1?}",
        rounds * RUNS_PER_ROUND
    );
    let mut outcomes = tally.values().flat_map(BTreeMap::keys);
    let is_undisturbed =
        |outcome: &String| outcome == "write: 0 applied" || outcome == "triage: no_consumers";
    assert!(
        rounds < FAULTS.len() || !outcomes.all(is_undisturbed),
        "no fault met a run"
    );
}
