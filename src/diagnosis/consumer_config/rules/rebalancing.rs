//! How much a restart disturbs the group: the protocol, the assignor, static membership and the
//! broker's delay.

use super::{Case, millis};
use crate::diagnosis::consumer_config::Severity::{self, Error, Note, Warning};
use crate::diagnosis::consumer_config::key::{
    HEARTBEAT, INSTANCE, JAVA_PACKAGE, PROTOCOL, REMOTE_ASSIGNOR, SESSION, STRATEGY,
};
use crate::diagnosis::consumer_config::{Client, Finding};
use crate::model::group::GroupKind;
use crate::model::words::{code, counted, listed};

const JAVA_COOPERATIVE: &str = "CooperativeStickyAssignor";
const JAVA_EAGER: [&str; 3] = ["RangeAssignor", "RoundRobinAssignor", "StickyAssignor"];
const LIBRDKAFKA_COOPERATIVE: &str = "cooperative-sticky";
const LIBRDKAFKA_EAGER: [&str; 2] = ["range", "roundrobin"];
const DELAY: &str = "group.initial.rebalance.delay.ms";
const LONG_DELAY: i64 = 10_000;
/// Few applications are stopped, scheduled and started again within less.
const RESTART_MILLIS: i64 = 60_000;

pub fn check(case: &mut Case) {
    if case.uses("consumer") {
        check_kip_848(case);
    } else if case.uses("classic") {
        check_classic(case);
        check_strategy(case);
        check_initial_delay(case);
    }
    check_static(case);
}

/// Advice on rebalancing is pressing only for a group that suffers from it.
fn urgency(case: &Case) -> Severity {
    if case.measured.is_churning {
        Warning
    } else {
        Note
    }
}

/// `None` when the broker's settings are unknown. A broker before 4.0 lacks the setting, or has
/// only `classic` in it.
fn offers_kip_848(case: &Case) -> Option<bool> {
    let protocols = case
        .observed
        .broker_text("group.coordinator.rebalance.protocols");
    case.observed
        .broker
        .as_ref()
        .map(|_| protocols.is_some_and(|all| all.to_lowercase().contains("consumer")))
}

fn check_kip_848(case: &mut Case) {
    let instead = [
        (
            SESSION,
            "the broker's `group.consumer.session.timeout.ms` applies".to_owned(),
        ),
        (
            HEARTBEAT,
            "the broker's `group.consumer.heartbeat.interval.ms` applies".to_owned(),
        ),
        (
            STRATEGY,
            format!(
                "choose the broker's assignor with {}",
                case.set(REMOTE_ASSIGNOR, "uniform")
            ),
        ),
    ];
    for (key, instead) in instead
        .into_iter()
        .filter(|(key, _)| case.config.is_set(key))
    {
        let reason = "With `group.protocol=consumer` (KIP-848) the client refuses to start when \
                      this is set.";
        case.add(
            Error,
            "group_protocol",
            key,
            reason,
            format!("Remove it; {instead}."),
        );
    }
    if offers_kip_848(case) == Some(false) {
        let reason = "The broker does not offer the KIP-848 protocol, so the consumer cannot join.";
        case.add(
            Error,
            "group_protocol",
            PROTOCOL,
            reason,
            case.set(PROTOCOL, "classic"),
        );
    } else if case.observed.members() > Some(0)
        && case
            .observed
            .sample()
            .is_some_and(|it| it.kind == GroupKind::Classic)
    {
        let reason =
            "The running members use the classic protocol, so they do not run with this file.";
        case.add(
            Note,
            "group_protocol",
            PROTOCOL,
            reason,
            "Roll it out, or audit the file that is deployed.".into(),
        );
    }
    if let Some((wanted, offered)) = case
        .config
        .text(REMOTE_ASSIGNOR)
        .zip(case.observed.broker_text("group.consumer.assignors"))
    {
        // A class gives itself a name that the setting does not show.
        let offered: Vec<&str> = offered.split(',').map(str::trim).collect();
        if !offered
            .iter()
            .any(|name| *name == wanted || name.contains('.'))
        {
            let reason = format!(
                "The broker offers only {}, so the consumer cannot join.",
                listed(offered.iter().map(code))
            );
            case.add(
                Error,
                "assignor",
                REMOTE_ASSIGNOR,
                reason,
                case.set(REMOTE_ASSIGNOR, offered[0]),
            );
        }
    }
}

fn check_classic(case: &mut Case) {
    let upgrade = case.set(PROTOCOL, "consumer");
    if case.config.is_set(REMOTE_ASSIGNOR) {
        let (severity, outcome) = if case.is_librdkafka() {
            (Note, "ignores it")
        } else {
            (Error, "refuses to start")
        };
        let reason = format!("Under the classic protocol the client {outcome}.");
        case.add(
            severity,
            "group_protocol",
            REMOTE_ASSIGNOR,
            reason,
            format!("Remove it, or set {upgrade}."),
        );
    } else if offers_kip_848(case) == Some(true) && case.config.client != Client::Streams {
        let reason = "The broker offers the KIP-848 protocol, in which one slow member holds up \
                      no other's rebalance.";
        let client = if case.is_librdkafka() {
            "librdkafka 2.12"
        } else {
            "the Java client 4.0"
        };
        let remedy =
            format!("{upgrade} from {client} on, with no session, heartbeat or strategy setting.");
        case.add(urgency(case), "group_protocol", PROTOCOL, reason, remedy);
    }
}

fn check_strategy(case: &mut Case) {
    let Some(strategy) = case.config.text(STRATEGY) else {
        return;
    };
    let (is_librdkafka, is_set) = (case.is_librdkafka(), case.config.is_set(STRATEGY));
    let (package, cooperative, eager) = match is_librdkafka {
        true => ("", LIBRDKAFKA_COOPERATIVE, &LIBRDKAFKA_EAGER[..]),
        false => (JAVA_PACKAGE, JAVA_COOPERATIVE, &JAVA_EAGER[..]),
    };
    let names: Vec<&str> = strategy
        .split(',')
        .map(str::trim)
        .filter(|name| !name.is_empty())
        .collect();
    let short = |name: &'_ str| {
        name.strip_prefix(package)
            .or((!is_set).then_some(name))
            .map(str::to_owned)
    };
    let is_eager = |name: &&str| short(name).is_some_and(|short| eager.contains(&short.as_str()));
    let is_cooperative = |name: &&str| short(name).is_some_and(|short| short == cooperative);
    let is_custom =
        |name: &&str| !is_librdkafka && name.contains('.') && !name.starts_with(package);
    let remedy = case.set(STRATEGY, format!("{package}{cooperative}"));
    let (has_eager, has_cooperative) =
        (names.iter().any(is_eager), names.iter().any(is_cooperative));

    if let Some(name) = names
        .iter()
        .find(|name| !is_eager(name) && !is_cooperative(name) && !is_custom(name))
    {
        let wanted = if is_librdkafka {
            "an assignor of librdkafka"
        } else {
            "the full name of an assignor's class"
        };
        let reason = format!(
            "{} is not {wanted}, so the client refuses to start.",
            code(name)
        );
        case.add(Error, "assignor", STRATEGY, reason, remedy);
    } else if names.is_empty() {
        case.add(
            Error,
            "assignor",
            STRATEGY,
            "It names no assignor, so the consumer cannot subscribe.",
            remedy,
        );
    } else if has_eager && has_cooperative && is_librdkafka {
        let reason = "librdkafka refuses to start with eager and cooperative assignors together.";
        case.add(Error, "assignor", STRATEGY, reason, remedy);
    } else if has_eager {
        let how = match (is_librdkafka, has_cooperative) {
            (true, _) => "Stop all members to switch",
            (false, true) => "One rolling restart switches",
            (false, false) => "Roll it out beside the old assignor first, then alone",
        };
        let reason = "Rebalances are eager: whenever a member comes or goes, all give up all \
                      their partitions.";
        case.add(
            urgency(case),
            "eager_rebalance",
            STRATEGY,
            reason,
            format!("{remedy}. {how}."),
        );
    }
}

fn check_initial_delay(case: &mut Case) {
    let (severity, reason) = match case.observed.broker_number(DELAY) {
        Some(0) if case.observed.members() != Some(1) => (
            Note,
            "At 0, consumers that start together join an empty group one by one, with a rebalance \
             for each."
                .into(),
        ),
        Some(delay @ LONG_DELAY..) => (
            Warning,
            format!(
                "An empty group reads nothing for {} or more after its first member starts.",
                millis(delay)
            ),
        ),
        _ => return,
    };
    let remedy = format!("`{DELAY}=3000` on the brokers.");
    case.audit.findings.push(Finding {
        kind: "initial_delay",
        severity,
        setting: DELAY.into(),
        reason,
        remedy,
    });
}

fn check_static(case: &mut Case) {
    const KIND: &str = "static_membership";
    let config = case.config;
    let own = format!(
        "{} with a name that is each instance's own and outlives a restart.",
        case.name(INSTANCE)
    );
    if !config.is_set(INSTANCE) {
        let reason = "Members are not static, so each restart costs two rebalances: one to leave, \
                      one to join.";
        return case.add(urgency(case), KIND, INSTANCE, reason, own);
    }
    let is_legal = |id: &str| {
        !id.is_empty()
            && id
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    match config
        .text(INSTANCE)
        .filter(|_| !config.is_variable(INSTANCE))
    {
        Some(id) if !is_legal(id) && !case.is_librdkafka() => {
            let reason = "The client refuses to start unless it is a name of letters, digits, \
                          `.`, `_` and `-`.";
            case.add(Error, KIND, INSTANCE, reason, own);
        }
        Some(id) => {
            let running = case
                .observed
                .members()
                .map(|count| format!(" The group has {}.", counted(count, "member")));
            let reason = format!(
                "Every instance that reads this file is {}, and each newcomer fences the one \
                 before.{}",
                code(id),
                running.unwrap_or_default()
            );
            case.add(
                if case.observed.members() == Some(1) {
                    Note
                } else {
                    Warning
                },
                KIND,
                INSTANCE,
                reason,
                own,
            );
        }
        None => {}
    }
    if let Some(session) = config
        .number(SESSION)
        .filter(|&session| case.uses("classic") && session < RESTART_MILLIS)
    {
        let reason = format!(
            "A static member avoids a rebalance only if it is back within {}.",
            millis(session)
        );
        let remedy = format!(
            "{}. Its partitions wait that long after a crash.",
            case.set(SESSION, 2 * RESTART_MILLIS)
        );
        case.add(Note, KIND, SESSION, reason, remedy);
    }
}
