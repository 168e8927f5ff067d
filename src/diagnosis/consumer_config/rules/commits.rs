//! Who commits, and what a crash then repeats or loses.

use super::{Case, millis};
use crate::diagnosis::consumer_config::Client;
use crate::diagnosis::consumer_config::Severity::{Error, Note, Warning};
use crate::diagnosis::consumer_config::key::{
    ACK_MODE, AUTO_COMMIT, COMMIT_INTERVAL, OFFSET_STORE,
};
use crate::model::evidence::Committed;
use crate::model::words::counted;

const USUAL_INTERVAL: i64 = 5000;
const LONG_INTERVAL: i64 = 30_000;

pub fn check(case: &mut Case) {
    match case.config.flag(AUTO_COMMIT) {
        Some(true) => check_automatic(case),
        Some(false) => check_manual(case),
        None => {}
    }
}

fn check_automatic(case: &mut Case) {
    let interval = case.config.number(COMMIT_INTERVAL);
    let repeats = interval.map_or_else(String::new, |interval| {
        let records = case
            .measured
            .rate_out
            .map(|rate| (rate * interval as f64 / 1000.0).round() as i64);
        let records = records.filter(|&records| records > 0);
        let records =
            records.map(|records| format!(", about {} over the group", counted(records, "record")));
        format!(
            " A crash repeats up to {} of work{}.",
            millis(interval),
            records.unwrap_or_default()
        )
    });
    let off = case.set(AUTO_COMMIT, false);
    match case.config.client {
        Client::Java => {
            let reason = format!(
                "Each poll may commit the last one's records, so any handed to another thread can \
                 be lost.{repeats}"
            );
            case.add(
                Note,
                "auto_commit",
                AUTO_COMMIT,
                reason,
                format!("{off}, and commit after processing."),
            );
        }
        Client::Logstash => {
            let reason = format!(
                "Records may be committed before they are in the pipeline's queue.{repeats}"
            );
            case.add(
                Note,
                "auto_commit",
                AUTO_COMMIT,
                reason,
                format!("{off}, with a persistent queue."),
            );
        }
        Client::Connect | Client::Streams | Client::Quarkus => {
            let reason = format!(
                "The client commits records that are not yet processed, so a crash can lose \
                 them.{repeats}"
            );
            case.add(Warning, "auto_commit", AUTO_COMMIT, reason, off);
        }
        Client::Spring
            if case
                .config
                .text(ACK_MODE)
                .is_some_and(|mode| mode.starts_with("manual")) =>
        {
            case.add(
                Error,
                "auto_commit",
                AUTO_COMMIT,
                "A listener with manual acknowledgement refuses to start with it.",
                off,
            );
        }
        Client::Spring => {
            let reason = format!(
                "The client commits on a timer, in place of the container after the listener has \
                 returned.{repeats}"
            );
            case.add(Warning, "auto_commit", AUTO_COMMIT, reason, off);
        }
        Client::Librdkafka if case.config.flag(OFFSET_STORE) == Some(true) => {
            let reason = format!(
                "An offset is stored as its record is handed over and committed in the \
                 background, so a crash can lose the record in hand.{repeats}"
            );
            let remedy = format!(
                "{}, and store each offset after processing.",
                case.set(OFFSET_STORE, false)
            );
            case.add(Warning, "auto_commit", OFFSET_STORE, reason, remedy);
        }
        Client::Librdkafka => check_commits_arrive(case, OFFSET_STORE, "store each offset"),
    }
    let remedy = case.set(COMMIT_INTERVAL, USUAL_INTERVAL);
    match interval {
        Some(0) if case.is_librdkafka() => {
            case.add(
                Warning,
                "commit_interval",
                COMMIT_INTERVAL,
                "To librdkafka, 0 means no periodic commits at all.",
                remedy,
            );
        }
        Some(LONG_INTERVAL..) => {
            let reason = format!(
                "Lag seems to climb between commits, which can page somebody for nothing.{repeats}"
            );
            case.add(Warning, "commit_interval", COMMIT_INTERVAL, reason, remedy);
        }
        _ => {}
    }
}

fn check_manual(case: &mut Case) {
    // Quarkus commits at that interval by itself.
    if case.config.is_set(COMMIT_INTERVAL) && case.config.client != Client::Quarkus {
        case.add(
            Note,
            "commit_interval",
            COMMIT_INTERVAL,
            "It has no effect while auto-commit is off.",
            "Remove it.".into(),
        );
    }
    match case.config.text(ACK_MODE) {
        Some(mode) if mode.starts_with("manual") => {
            check_commits_arrive(case, ACK_MODE, "acknowledge each record")
        }
        _ if !case.config.client.is_bare() => {}
        _ => check_commits_arrive(case, AUTO_COMMIT, "commit"),
    }
}

/// Where committing is left to the application, the cluster shows whether it does.
fn check_commits_arrive(case: &mut Case, key: &str, duty: &str) {
    let rows = case
        .observed
        .sample()
        .map_or(&[][..], |sample| &sample.partitions);
    let has_records = rows
        .iter()
        .any(|row| row.member.is_some() && row.log_end > row.log_start);
    if has_records && rows.iter().all(|row| row.committed == Committed::Never) {
        let reason = format!(
            "The application must {duty} itself, and the group has members but not one commit."
        );
        case.add(
            Warning,
            "no_commits",
            key,
            reason,
            format!("Make sure that it does {duty} after processing."),
        );
    } else {
        case.audit.checklist.push(format!(
            "The application does {duty} after processing, never before, and on every path."
        ));
    }
}
