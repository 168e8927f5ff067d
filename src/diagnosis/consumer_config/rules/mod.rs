//! The rules, a file for each subject. A rule whose setting is unknown says nothing.

mod commits;
mod fetching;
mod group;
mod heartbeat;
mod next_start;
mod polling;
mod rebalancing;

use std::time::Duration;

use super::observed::{Measured, measure};
use super::{Audit, Client, Config, Finding, Observed, Severity, key};
use crate::model::time::spell_duration;
use crate::model::words::{code, number};

const RULES: [fn(&mut Case); 7] = [
    group::check,
    heartbeat::check,
    polling::check,
    next_start::check,
    commits::check,
    fetching::check,
    rebalancing::check,
];

struct Case<'a> {
    config: &'a Config,
    observed: &'a Observed,
    measured: Measured,
    audit: Audit,
}

pub fn apply(config: &Config, observed: &Observed) -> Audit {
    let measured = observed
        .group
        .as_ref()
        .and_then(|group| group.evidence())
        .map(measure)
        .unwrap_or_default();
    let audit = Audit {
        findings: config.findings.clone(),
        pace: None,
        not_checked: [&observed.gaps[..], &config.gaps].concat(),
        checklist: checklist(config.client),
    };
    let mut case = Case {
        config,
        observed,
        measured,
        audit,
    };
    RULES.iter().for_each(|rule| rule(&mut case));
    case.audit
}

impl Case<'_> {
    fn add(
        &mut self,
        severity: Severity,
        kind: &'static str,
        key: &str,
        reason: impl Into<String>,
        remedy: String,
    ) {
        let setting = self.config.spelt(key);
        self.audit.findings.push(Finding {
            kind,
            severity,
            setting,
            reason: reason.into(),
            remedy,
        });
    }

    /// A line for the user's file.
    fn set(&self, key: &str, value: impl ToString) -> String {
        code(self.config.line(key, &value.to_string()))
    }

    fn name(&self, key: &str) -> String {
        code(self.config.spelt(key))
    }

    fn is_librdkafka(&self) -> bool {
        self.config.client == Client::Librdkafka
    }

    fn uses(&self, protocol: &str) -> bool {
        self.config.text(key::PROTOCOL) == Some(protocol)
    }
}

fn millis(value: i64) -> String {
    if value > 0 {
        spell_duration(Duration::from_millis(value.unsigned_abs()))
    } else {
        "0ms".into()
    }
}

fn bytes(value: i64) -> String {
    format!("{} bytes", number(value))
}

fn checklist(client: Client) -> Vec<String> {
    let shutdown = match client {
        Client::Java => "call `wakeup()`, finish the batch, commit and `close()`",
        Client::Spring => "let the context close, with a grace period longer than one batch",
        Client::Librdkafka => {
            "leave the poll loop, finish the record in hand and close the consumer"
        }
        Client::Streams => "call `KafkaStreams.close()` from a shutdown hook",
        Client::Connect | Client::Quarkus | Client::Logstash => {
            "give the process longer than one batch to stop"
        }
    };
    vec![
        "Processing is idempotent. After a crash, a rebalance or a reset, some records arrive \
         twice."
            .into(),
        format!(
            "Shutdown is graceful: on SIGTERM, {shutdown}. A killed consumer holds its partitions \
             until its session ends."
        ),
        "Worker threads commit only contiguous offsets. Committing 12 while 11 is still in hand \
         loses 11 in a crash."
            .into(),
    ]
}
