//! A note counts as delivered only on the service's own word.

use std::time::Duration;

use lagbook::internals::delivery::Pacing;
use serde_json::json;

use crate::desk::{Answer, Fault};
use crate::site::Site;
use crate::{ASKABLE, Office, REPORT, every_ticket};

const REWIND: &str = "run rewind.yaml --rehearse stopped-group -i group=billing";

fn login_pages() -> [Answer; 3] {
    [
        Answer::new(200, "\u{feff}\n<!DOCTYPE html><title>Sign in</title>"),
        Answer::new(200, "<h1>Sign in</h1>").with("Content-Type", "text/html; charset=utf-8"),
        Answer::new(203, "<?xml version='1.0'?><HTML><BODY>Sign in"),
    ]
}

#[test]
fn a_login_page_is_no_delivery_and_the_note_arrives_later() {
    for (route, ticket) in every_ticket()
        .map(|ticket| (ticket, ticket))
        .chain([("/hook", "hook")])
    {
        let office = Office::new();
        office.enqueue(route, REPORT);
        for page in login_pages() {
            office.desk.fail([Fault::Refuse(page)]);
            let error = office.deliver().outcome.unwrap_err();
            assert!(
                error.contains("with a web page") && office.outbox.pending(),
                "{route}: {error}"
            );
        }
        assert!(office.deliver().outcome.is_ok(), "{route}");
        assert_eq!(office.desk.notes(ticket).len(), 1, "{route}");
    }
}

#[test]
fn a_success_without_the_service_s_receipt_is_no_delivery() {
    for ticket in every_ticket() {
        for (status, body) in [
            (204, ""),
            (200, "{}"),
            (200, r#"{"id":null,"login":"/sso"}"#),
            (200, "Sign in"),
        ] {
            let office = Office::new();
            office.desk.fail([Fault::Refuse(Answer::new(status, body))]);
            assert!(
                office.post(ticket, REPORT).outcome.is_err() && office.outbox.pending(),
                "{ticket}: {body}"
            );
        }
    }
}

#[test]
fn a_plain_webhook_may_answer_anything_but_a_page_or_a_no() {
    for (answer, delivered) in [
        (Answer::new(204, ""), true),
        (
            Answer::new(200, "thanks").with("Content-Type", "text/html"),
            true,
        ),
        (
            Answer::new(202, "<result>queued</result>").with("Content-Type", "application/xml"),
            true,
        ),
        (
            Answer::new(200, r#"{"ok":false,"error":"invalid_auth"}"#),
            false,
        ),
        (Answer::new(200, r#"{"success":false}"#), false),
    ] {
        let office = Office::new();
        office.desk.fail([Fault::Refuse(answer)]);
        assert_eq!(office.post("/hook", REPORT).outcome.is_ok(), delivered);
    }
}

#[test]
fn a_note_that_arrived_behind_a_strange_answer_is_not_doubled() {
    for ticket in ASKABLE {
        let office = Office::new();
        office
            .desk
            .fail([Fault::KeepThenAnswer(login_pages()[0].clone())]);
        assert!(
            office.post(ticket, REPORT).outcome.is_err() && office.deliver().outcome.is_ok(),
            "{ticket}"
        );
        assert_eq!(office.desk.notes(ticket).len(), 1, "{ticket}");
    }
}

#[test]
fn a_note_that_the_ticket_does_not_show_is_posted_again_only_when_a_person_asks() {
    let (office, ticket) = (Office::new(), "servicenow:INC6");
    office.desk.fail([Fault::Refuse(Answer::new(
        200,
        r#"{"result":{"number":"INC6"}}"#,
    ))]);
    office.enqueue(ticket, REPORT);
    for _ in 0..3 {
        let mut tries = office.outbox.deliver_route(
            ticket,
            &Pacing::with_patience(Duration::ZERO),
            &Default::default(),
        );
        assert!(
            tries
                .remove(0)
                .outcome
                .unwrap_err()
                .to_string()
                .contains("`notes_url` does not show it")
        );
    }
    assert_eq!(office.desk.writes().len(), 1);
    assert!(office.deliver().outcome.is_ok());
    assert_eq!(office.desk.notes(ticket).len(), 1);
}

#[test]
fn jira_s_gateway_for_scoped_tokens_gives_no_link() {
    let mut office = Office::new();
    office.set("jira", "url", format!("{}/ex/jira/0a1b", office.desk.url));
    office
        .desk
        .fail([Fault::Refuse(Answer::new(201, r#"{"id":"7"}"#))]);
    assert_eq!(office.post("jira:OPS-1", REPORT).outcome, Ok(None));
}

#[test]
fn a_required_post_does_not_pass_on_a_login_page() {
    let site = Site::new();
    site.desk.state().weather = Some(Box::new(|| Some(Fault::Refuse(login_pages()[0].clone()))));
    for route in [
        "--ticket jira:OPS-1".to_owned(),
        format!("--webhook {}/hook", site.desk.url),
    ] {
        let failed = site.shell.json(&format!("{REWIND} {route}"));
        failed.exits(1).says("HTTP 200 OK with a web page");
        assert_eq!(failed.at("/change"), "none");
    }
}

#[test]
fn a_required_post_does_not_pass_on_a_template_that_leaves_out_the_backup() {
    let site = Site::new();
    let url = format!("{}/hook", site.desk.url);
    site.configure(
        json!({ "bell": { "type": "webhook", "url": url, "body": { "text": "{{ title }}" } } }),
    );
    site.exits(1, &format!("{REWIND} --ticket bell"))
        .says("the backup must be on the ticket");
}
