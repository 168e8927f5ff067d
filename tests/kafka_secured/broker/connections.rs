//! How many connections and logins lagbook makes, and what its log says of them.

use std::sync::{Mutex, MutexGuard, PoisonError};

use lagbook::internals::cluster::kafka::connect;
use lagbook::internals::config::ConnectionRequest;

use super::*;
use crate::cli::Desk;
use crate::kafka::{PATIENCE, Proxy, wait_for};

/// A settings file for the listener behind the proxy, and the turn to use that proxy.
fn proxied(mechanism: &str, password: &str) -> (String, MutexGuard<'static, ()>) {
    static TURN: Mutex<()> = Mutex::new(());
    let login = password_login(mechanism, password).replace("SASL_SSL", "SASL_PLAINTEXT");
    let file = secured().properties(&format!(
        "{login}bootstrap.servers={}",
        secured().kafka.proxied_bootstrap()
    ));
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    take_connections_and_logins();
    (file, turn)
}

fn take_connections_and_logins() -> (usize, usize) {
    let proxy = secured().kafka.proxy();
    (
        proxy.take_connections(),
        proxy
            .take_requests()
            .get(&Proxy::SASL_HANDSHAKE)
            .copied()
            .unwrap_or(0),
    )
}

/// A broker that stalls is given a second connection, so a count is taken when the log shows no
/// retry.
fn count_undisturbed(line: &str, exit: i32) -> (usize, usize) {
    crate::kafka::retry("a run without a stall", || {
        take_connections_and_logins();
        let ran = Desk::new().line(&format!("{line} --timeout 60s -v"));
        if ran.exits(exit).stderr.contains("asking again") {
            Err(ran)
        } else {
            Ok(take_connections_and_logins())
        }
    })
}

#[test]
fn a_triage_logs_in_once_unless_it_reads_records() {
    let ((group, _), (file, _turn)) = (secured().lagging_group(), proxied("PLAIN", PASSWORD));
    let triage = format!("triage --group {group} --command-config {file}");
    assert_eq!(
        count_undisturbed(&format!("{triage} --window 0s"), 0),
        (1, 1)
    );
    // librdkafka reads the history and then the backlog, each time with a connection to start from,
    // one to fetch over, and perhaps one to the coordinator of its unused group.
    // Its own retries are not in the log, so a count that is too high is taken again.
    crate::kafka::retry("a triage with at most 7 connections", || {
        let (connections, logins) = count_undisturbed(&format!("{triage} --window 2s"), 0);
        if connections <= 1 + 2 * 3 && logins <= connections {
            Ok(())
        } else {
            Err((connections, logins))
        }
    });
}

#[test]
fn a_wrong_password_is_tried_once() {
    let (file, _turn) = proxied("PLAIN", "wrong");
    assert_eq!(
        count_undisturbed(
            &format!("triage --group billing --command-config {file}"),
            1
        ),
        (1, 1)
    );
}

#[test]
fn a_login_is_renewed_on_its_connection_before_the_broker_ends_it() {
    let (file, _turn) = proxied("SCRAM-SHA-256", PASSWORD);
    let request = ConnectionRequest {
        command_config: Some(file.into()),
        ..Default::default()
    };
    let reader = connect(&request.resolve().unwrap().connection.unwrap())
        .unwrap()
        .reader;
    let mut renewals = 0;
    wait_for("two logins on a connection that was open already", || {
        reader.cluster(PATIENCE).unwrap();
        let (connections, logins) = take_connections_and_logins();
        renewals += logins.saturating_sub(connections);
        renewals >= 2
    });
}

#[test]
fn the_log_gives_each_request_its_broker_time_and_retries() {
    let ((group, _), (file, _turn), desk) = (
        secured().lagging_group(),
        proxied("PLAIN", PASSWORD),
        Desk::new(),
    );
    let triage = [
        "triage",
        "--group",
        &group,
        "--window",
        "0s",
        "--command-config",
        &file,
        "--timeout",
        "60s",
    ];
    assert!(!desk.run(&triage).exits(0).stderr.contains("request="));

    secured().kafka.proxy().take_requests();
    secured().kafka.proxy().cut_after_next(Proxy::OFFSET_FETCH);
    let log = desk
        .run(&[&triage[..], &["-v"]].concat())
        .exits(0)
        .stderr
        .clone();
    let sent: usize = secured().kafka.proxy().take_requests().values().sum();
    assert!(
        log.matches("request=").count() >= sent,
        "{sent} requests:\n{log}"
    );
    for pattern in [
        r"broken request=OffsetFetch version=\d+ broker=1 .* ms=\d+ retries=0",
        r"asking again: the connection to broker 1 broke .* retries=1",
        r"answered request=OffsetFetch version=\d+ broker=1 .* ms=\d+ retries=[1-9]",
        r#"logged in .* mechanism="PLAIN""#,
    ] {
        assert!(
            regex::Regex::new(pattern).unwrap().is_match(&log),
            "no {pattern} in:\n{log}"
        );
    }

    let at_level = |level| {
        crate::cli::Ran::from(
            desk.command(&triage)
                .env("LAGBOOK_LOG", level)
                .output()
                .unwrap(),
        )
    };
    assert!(
        !at_level("info")
            .exits(0)
            .says("logged in")
            .stderr
            .contains("request=")
    );
    at_level("loud").exits(2).says("`LAGBOOK_LOG` must be");
}
