//! Fetch batching against latency, and fetch sizes against the records and the broker.

use super::{Case, bytes, millis};
use crate::diagnosis::consumer_config::Severity::{Error, Note, Warning};
use crate::diagnosis::consumer_config::key::{
    FETCH_MAX, FETCH_MIN, FETCH_WAIT, MESSAGE_MAX, PARTITION_FETCH, RECEIVE_MAX, REQUEST_TIMEOUT,
};
use crate::model::words::{code, counted, rate};

const USUAL_WAIT: i64 = 500;
const USUAL_FETCH: i64 = 50 << 20;
const USUAL_PARTITION_FETCH: i64 = 1 << 20;
/// Records a second for one consumer, from which a request for each few records is a cost to the
/// broker.
const BUSY: f64 = 2000.0;
/// Fewer records than this in a fetch, and round trips set the pace.
const FEW_RECORDS: i64 = 10;
/// Kafka's default `max.message.bytes` is a mebibyte plus a batch's header.
const BATCH_HEADER: i64 = 12;

pub fn check(case: &mut Case) {
    check_wait(case);
    check_batching(case);
    check_partition_size(case);
    check_total_size(case);
}

fn check_wait(case: &mut Case) {
    let Some(wait) = case.config.number(FETCH_WAIT) else {
        return;
    };
    let remedy = case.set(FETCH_WAIT, USUAL_WAIT);
    if let Some(timeout) = case
        .config
        .number(REQUEST_TIMEOUT)
        .filter(|&timeout| wait >= timeout)
    {
        let (wait, shown, name) = (millis(wait), millis(timeout), case.name(REQUEST_TIMEOUT));
        let reason = format!(
            "The broker may hold a fetch for {wait}, but {name} drops the connection after \
             {shown}."
        );
        case.add(
            Warning,
            "fetch_timeout",
            FETCH_WAIT,
            reason,
            case.set(FETCH_WAIT, USUAL_WAIT.min(timeout / 2)),
        );
    } else if wait < 10 {
        let reason = format!(
            "An idle consumer asks every {}, and gains nothing: a record ends the wait.",
            millis(wait)
        );
        case.add(Note, "fetch_batching", FETCH_WAIT, reason, remedy);
    }
}

fn check_batching(case: &mut Case) {
    let Some((least, wait)) = case
        .config
        .number(FETCH_MIN)
        .zip(case.config.number(FETCH_WAIT))
    else {
        return;
    };
    let members = case.observed.members().unwrap_or(1).max(1) as f64;
    let input = case.measured.rate_in.map(|total| total / members);
    if least <= 1 {
        if let Some(input) = input.filter(|&input| input >= BUSY) {
            let reason = format!(
                "Each consumer gets {}, and the broker answers at the first byte.",
                rate(input)
            );
            let remedy = format!(
                "{} with {}, if that delay is fine.",
                case.set(FETCH_MIN, 65_536),
                case.set(FETCH_WAIT, 100)
            );
            case.add(Note, "fetch_batching", FETCH_MIN, reason, remedy);
        }
        return;
    }
    let arrives = input
        .zip(case.observed.sizes)
        .map(|(input, sizes)| input * sizes.mean as f64 * wait as f64 / 1000.0);
    let (wanted, shown) = (bytes(least), millis(wait));
    let reason = match (
        arrives,
        case.config.number(FETCH_MAX).filter(|&most| least > most),
    ) {
        (_, Some(most)) => format!(
            "A fetch holds at most {}, so it never reaches {wanted} as intended.",
            bytes(most)
        ),
        (Some(arrives), _) if arrives >= least as f64 => return,
        (Some(arrives), _) => format!(
            "A consumer gets about {} in {shown}, short of {wanted}, so records wait up to that \
             long at the broker.",
            bytes(arrives as i64)
        ),
        (None, _) => format!(
            "While less than {wanted} is waiting, records are held at the broker for up to \
             {shown}."
        ),
    };
    let remedy = format!(
        "{} for low latency, or {}.",
        case.set(FETCH_MIN, 1),
        case.set(FETCH_WAIT, wait.min(100))
    );
    case.add(
        if wait > USUAL_WAIT { Warning } else { Note },
        "fetch_latency",
        FETCH_MIN,
        reason,
        remedy,
    );
}

fn check_partition_size(case: &mut Case) {
    let Some(limit) = case.config.number(PARTITION_FETCH) else {
        return;
    };
    let allowed = case
        .observed
        .largest_batches
        .iter()
        .max_by_key(|(_, size)| **size);
    let (severity, fact, wanted) = match (case.observed.sizes, allowed) {
        (Some(sizes), _) if sizes.largest > limit || sizes.mean * FEW_RECORDS > limit => {
            let (sampled, mean, largest) = (
                counted(sizes.sampled, "record"),
                bytes(sizes.mean),
                bytes(sizes.largest),
            );
            let severity = if sizes.largest > limit { Warning } else { Note };
            let fact =
                format!("the newest {sampled} average {mean} and reach {largest}, uncompressed");
            (severity, fact, sizes.largest.max(sizes.mean * FEW_RECORDS))
        }
        (_, Some((topic, &size))) if size > limit + BATCH_HEADER => (
            Note,
            format!("{} takes batches of up to {}", code(topic), bytes(size)),
            size,
        ),
        (_, None) if limit < USUAL_PARTITION_FETCH => (
            Note,
            "a topic takes batches of up to a mebibyte by default".into(),
            USUAL_PARTITION_FETCH,
        ),
        _ => return,
    };
    let reason = format!(
        "A fetch takes {} from a partition, and {fact}. Large batches still arrive, but each \
         costs a round trip.",
        bytes(limit)
    );
    let remedy = case.set(PARTITION_FETCH, wanted.max(USUAL_PARTITION_FETCH));
    case.add(severity, "fetch_size", PARTITION_FETCH, reason, remedy);
}

fn check_total_size(case: &mut Case) {
    let config = case.config;
    let Some(most) = config.number(FETCH_MAX) else {
        return;
    };
    let is_set = config.is_set(FETCH_MAX);
    if let Some(message) = config
        .number(MESSAGE_MAX)
        .filter(|&message| is_set && most < message)
    {
        let reason = format!(
            "librdkafka refuses to start when it is below `{MESSAGE_MAX}`, {}.",
            bytes(message)
        );
        case.add(
            Error,
            "fetch_limit",
            FETCH_MAX,
            reason,
            case.set(FETCH_MAX, message.max(USUAL_FETCH)),
        );
    } else if let Some(each) = config.number(PARTITION_FETCH).filter(|&each| each > most) {
        let reason = format!(
            "It caps a whole fetch at {}, below the {} meant for one partition.",
            bytes(most),
            bytes(each)
        );
        case.add(
            Note,
            "fetch_limit",
            FETCH_MAX,
            reason,
            case.set(FETCH_MAX, each),
        );
    } else if let Some(cap) = case
        .observed
        .broker_number(FETCH_MAX)
        .filter(|&cap| is_set && most > cap)
    {
        let reason = format!(
            "The broker sends at most {} in a fetch, so {} gains nothing.",
            bytes(cap),
            bytes(most)
        );
        case.add(
            Note,
            "fetch_limit",
            FETCH_MAX,
            reason,
            case.set(FETCH_MAX, cap),
        );
    }
    if config.is_set(RECEIVE_MAX)
        && config
            .number(RECEIVE_MAX)
            .is_some_and(|receive| receive < most + 512)
    {
        let reason = format!(
            "librdkafka refuses to start unless it exceeds `{FETCH_MAX}`, {}, by 512.",
            bytes(most)
        );
        case.add(
            Error,
            "fetch_limit",
            RECEIVE_MAX,
            reason,
            case.set(RECEIVE_MAX, most + 512),
        );
    }
}
