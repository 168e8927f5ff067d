//! The client of Connect's REST API, against a stand-in.

use std::time::Duration;

use lagbook::internals::cluster::{ConnectWriter, WriteFault, Written};
use lagbook::internals::connect::{Connectors, Error, Rest, RestWriter};
use lagbook::internals::model::connector_change::ConnectRequest;
use serde_json::json;

use super::{AMPLE, StandIn, setup};
use crate::cli::Desk;

fn client(url: &str) -> Rest {
    let service = setup(&Desk::new(), &format!("connect: '{url}'")).connect;
    Rest::new(service.unwrap(), Default::default())
}

#[test]
fn a_status_is_read_after_a_rebalance_and_keeps_no_message() {
    let trace = "a.ConnectException: card 4111\n\tat a.B.c(B.java:1)\nCaused by: b.Root: card 4111";
    let status = json!({
        "connector": { "state": "RUNNING", "worker_id": "w:1" },
        "tasks": [
            { "id": 1, "state": "FAILED", "worker_id": "w:2", "trace": trace },
            { "id": 0, "state": "NOVEL", "worker_id": null },
        ],
    });
    let put_off = r#"{"message":"Request cannot be completed because a rebalance is expected"}"#;
    let worker = StandIn::new(move |_, earlier| match earlier {
        0 => (409, "{}".into()),
        1 => (500, put_off.into()),
        _ => (200, status.to_string()),
    });
    let connector = client(&format!("{}/api/", worker.url)).status("a/b;c ?é", AMPLE);
    assert_eq!(
        json!(connector.unwrap()),
        json!({
            "name": "a/b;c ?é",
            "status": { "state": "RUNNING", "worker": "w:1" },
            "tasks": [
                [0, { "state": "UNKNOWN", "worker": "" }],
                [1, { "state": "FAILED", "worker": "w:2", "cause": "b.Root" }],
            ],
        })
    );
    let path = "/api/connectors/a%2Fb%3Bc%20%3F%C3%A9/status\n";
    assert_eq!(worker.seen().matches(path).count(), 3);
}

#[test]
fn only_the_workers_own_404_means_that_there_is_no_connector() {
    let ask = |body| client(&StandIn::answering(404, body).url).status("sink", AMPLE);
    let missing = ask(r#"{"error_code":404,"message":"No status found for connector sink"}"#);
    assert!(matches!(missing, Err(Error::NotFound { name }) if name == "sink"));
    for body in [
        r#"{"error_code":404,"message":"HTTP 404 Not Found"}"#,
        "<html>",
    ] {
        let error = ask(body).unwrap_err().to_string();
        assert!(error.contains("answered HTTP 404 Not Found"), "{error}");
    }
}

#[test]
fn a_rebalance_that_lasts_ends_at_the_deadline() {
    let worker = StandIn::answering(409, "{}");
    let answer = client(&worker.url).status("sink", Duration::from_secs(2));
    assert!(matches!(answer, Err(Error::Rebalancing)), "{answer:?}");
}

fn write(status: u16, message: &str, request: &ConnectRequest) -> Written<Option<String>> {
    let body = json!({ "error_code": status, "message": message }).to_string();
    let worker = StandIn::new(move |_, _| (status, body.clone()));
    let service = setup(&Desk::new(), &format!("connect: '{}'", worker.url)).connect;
    RestWriter::new(service.unwrap(), Default::default()).send("sink", request, AMPLE)
}

#[test]
fn a_write_counts_as_rejected_only_when_the_worker_is_done_with_it() {
    let alter = ConnectRequest::AlterOffsets(Vec::new());
    for (status, message, is_rejected, says) in [
        (400, "must be in the STOPPED state", true, "STOPPED state"),
        (500, "no such table", true, "no such table"),
        (
            405,
            "HTTP 405 Method Not Allowed",
            true,
            "on a hosted service",
        ),
        (404, "HTTP 404 Not Found", true, "Apache Kafka 3.6 or later"),
        (500, "Request timed out", false, "timed out"),
        (
            500,
            "IO Error trying to forward REST request",
            false,
            "forward",
        ),
        (504, "gateway", false, "504"),
    ] {
        let found = match write(status, message, &alter).unwrap_err() {
            WriteFault::Rejected(fault) => (true, fault.detail),
            WriteFault::Unanswered(fault) => (false, fault.detail),
        };
        assert!(
            found.0 == is_rejected && found.1.contains(says),
            "{found:?}"
        );
    }
}

#[test]
fn a_worker_that_restarts_no_task_is_not_believed() {
    assert!(write(202, "", &ConnectRequest::RestartFailed).is_ok());
    let old = write(204, "", &ConnectRequest::RestartFailed);
    assert!(matches!(old, Err(WriteFault::Unanswered(it)) if it.detail.contains("3.0 or later")));
}
