//! The heartbeat against the session timeout, and that against the broker's bounds.

use super::{Case, millis};
use crate::diagnosis::consumer_config::Severity::{Error, Note, Warning};
use crate::diagnosis::consumer_config::key::{HEARTBEAT, INSTANCE, POLL_INTERVAL, SESSION};

const KAFKAS_BOUNDS: (i64, i64) = (6000, 1_800_000);
const USUAL_SESSION: i64 = 45_000;
const SHORT_SESSION: i64 = 10_000;
const LONG_SESSION: i64 = 120_000;

pub fn check(case: &mut Case) {
    let Some(session) = case.config.number(SESSION).filter(|_| case.uses("classic")) else {
        return;
    };
    if let Some(heartbeat) = case
        .config
        .number(HEARTBEAT)
        .filter(|heartbeat| heartbeat * 3 > session)
    {
        let (severity, outcome) = match (heartbeat >= session, case.is_librdkafka()) {
            (true, false) => (Error, "the client refuses to start"),
            (true, true) => (
                Error,
                "the session ends between heartbeats, and the group rebalances without end",
            ),
            (false, _) => (
                Warning,
                "one or two late heartbeats put the consumer out of its group",
            ),
        };
        let reason = format!(
            "With a heartbeat every {} and a session of {}, {outcome}.",
            millis(heartbeat),
            millis(session)
        );
        let remedy = case.set(HEARTBEAT, (session / 3).clamp(1, 3000));
        case.add(severity, "heartbeat", HEARTBEAT, reason, remedy);
    }
    if let Some(poll) = case
        .config
        .number(POLL_INTERVAL)
        .filter(|&poll| case.is_librdkafka() && poll < session)
    {
        let (poll, shown) = (millis(poll), millis(session));
        let reason = format!(
            "librdkafka refuses to start when it ({poll}) is shorter than the session ({shown})."
        );
        case.add(
            Error,
            "poll_below_session",
            POLL_INTERVAL,
            reason,
            case.set(POLL_INTERVAL, session.max(300_000)),
        );
    }
    check_length(case, session);
}

fn check_length(case: &mut Case, session: i64) {
    let bound = |key| case.observed.broker_number(key);
    let bounds = bound("group.min.session.timeout.ms").zip(bound("group.max.session.timeout.ms"));
    let (least, most) = bounds.unwrap_or(KAFKAS_BOUNDS);
    let remedy = case.set(SESSION, USUAL_SESSION.max(least).min(most));
    let shown = millis(session);
    if !(least..=most).contains(&session) {
        let (severity, who) = if bounds.is_some() {
            (Error, "The broker")
        } else {
            (Warning, "By default a broker")
        };
        let (least, most) = (millis(least), millis(most));
        let reason = format!(
            "{who} allows sessions from {least} to {most}, so with {shown} the consumer cannot \
             join."
        );
        case.add(severity, "session_bounds", SESSION, reason, remedy);
    } else if session < SHORT_SESSION {
        let reason =
            format!("Any pause of {shown}, in the process or the network, starts a rebalance.");
        case.add(
            if case.measured.is_churning {
                Warning
            } else {
                Note
            },
            "session_length",
            SESSION,
            reason,
            remedy,
        );
    } else if session > LONG_SESSION && !case.config.is_set(INSTANCE) {
        let reason = format!("After a crash, nobody reads that consumer's partitions for {shown}.");
        case.add(Note, "session_length", SESSION, reason, remedy);
    }
}
