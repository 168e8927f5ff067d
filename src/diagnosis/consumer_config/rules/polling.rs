//! Whether a poll's records are processed before the poll interval ends.

use super::{Case, millis};
use crate::diagnosis::consumer_config::Client;
use crate::diagnosis::consumer_config::Severity::{Error, Warning};
use crate::diagnosis::consumer_config::key::{POLL_INTERVAL, POLL_RECORDS};
use crate::model::words::{counted, rate};

const KIND: &str = "poll_budget";
/// A single call to a database or a service can take this long.
const TIGHT_MILLIS: f64 = 100.0;
/// A suggested batch leaves room for a threefold slowdown.
const MARGIN: f64 = 3.0;

pub fn check(case: &mut Case) {
    if case.config.client == Client::Quarkus {
        let limit = "Each record is acknowledged within \
                     `throttled.unprocessed-record-max-age.ms`, a minute by default. Quarkus \
                     polls on a thread of its own, so that is the limit on slow processing.";
        return case.audit.checklist.push(limit.into());
    }
    let records = if polls_for_each(case) {
        Some(1)
    } else {
        case.config.number(POLL_RECORDS)
    };
    let Some((records, interval)) = records.zip(case.config.number(POLL_INTERVAL)) else {
        return;
    };
    let stated = case.observed.per_record.map(|each| {
        let each = each.as_millis() as i64;
        (
            each as f64,
            format!("At the stated {} a record", millis(each)),
        )
    });
    let measured = case.measured.flat_out.map(|pace| {
        (
            1000.0 / pace,
            format!("At the slowest member's {}", rate(pace)),
        )
    });
    let Some((each, basis)) = stated.or(measured) else {
        return check_budget(case, records, interval);
    };
    let batch = each * records as f64;
    let (poll, takes, allowed) = (
        counted(records, "record"),
        millis(rounded(batch)),
        millis(interval),
    );
    let pace = format!("{basis}, a poll of {poll} takes {takes} of the {allowed} allowed.");
    let (severity, outcome) = match batch / interval as f64 {
        1.0.. => (
            Error,
            "The consumer is put out of its group, its commit fails, and the batch is read again",
        ),
        0.5.. => (Warning, "A slow spell puts the consumer out of its group"),
        _ => {
            case.audit.pace = Some(pace);
            return;
        }
    };
    let reason = format!("{pace} {outcome}.");
    let (key, remedy) = room_for(case, each, interval);
    case.add(severity, KIND, key, reason, remedy);
}

/// Kafka Streams goes back to poll before it has worked through a batch.
fn polls_for_each(case: &Case) -> bool {
    matches!(case.config.client, Client::Librdkafka | Client::Streams)
}

/// With no pace to go by, all that can be said is how much time the settings leave.
fn check_budget(case: &mut Case, records: i64, interval: i64) {
    let budget = interval as f64 / records as f64;
    let leaves = format!(
        "{} in {} leaves {} for each",
        counted(records, "record"),
        millis(interval),
        if budget < 1.0 {
            "under 1ms".into()
        } else {
            millis(rounded(budget))
        }
    );
    if case.measured.is_churning || case.measured.is_stalled {
        let symptom = if case.measured.is_churning {
            "keeps rebalancing"
        } else {
            "has stopped committing"
        };
        let reason = format!(
            "The group {symptom}, as it would if polls overran: {leaves}. Look for that in its \
             log."
        );
        let (key, remedy) = room_for(case, budget * MARGIN, interval);
        return case.add(Warning, KIND, key, reason, remedy);
    }
    if let Some(pace) = case
        .measured
        .at_least
        .filter(|pace| 1000.0 / pace <= budget / 2.0)
    {
        case.audit.pace = Some(format!(
            "A member manages {} or more, which is enough: a poll of {leaves}.",
            rate(pace)
        ));
        return;
    }
    if budget < TIGHT_MILLIS {
        let reason =
            format!("A poll of {leaves}. Any slower, and the consumer is put out of its group.");
        let (key, remedy) = room_for(case, TIGHT_MILLIS * 2.0, interval);
        case.add(Warning, KIND, key, reason, remedy);
    }
    case.audit.not_checked.push(format!(
        "The consumer's top pace, which shows only while its group is behind. A poll of {leaves}; \
         test a figure with `-i per_record=50ms`."
    ));
}

fn room_for(case: &Case, each: f64, interval: i64) -> (&'static str, String) {
    let records = (interval as f64 / MARGIN / each) as i64;
    let longer = case.set(
        POLL_INTERVAL,
        ((each * MARGIN).ceil() as i64).min(86_400_000),
    );
    match records {
        _ if polls_for_each(case) => (POLL_INTERVAL, longer),
        0 => (
            POLL_INTERVAL,
            format!("{longer} with {}", case.set(POLL_RECORDS, 1)),
        ),
        _ => (POLL_RECORDS, case.set(POLL_RECORDS, records)),
    }
}

fn rounded(millis: f64) -> i64 {
    if millis >= 10_000.0 {
        ((millis / 1000.0).round() * 1000.0) as i64
    } else {
        millis.round() as i64
    }
}
