//! What each destination sends, and what it makes of the answer.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::json;

use crate::desk::{Answer, Fault, SLACK_PATH};
use crate::{Office, REPORT, every_ticket, message};

#[test]
fn each_destination_gets_the_report_in_its_dialect() {
    let marker = regex::Regex::new("lagbook[0-9a-f]{20}").unwrap();
    let note = |ticket| {
        format!(
            "=== {ticket}\n{}\n",
            marker.replace(&Office::new().posted(ticket, REPORT), "MARKER")
        )
    };
    insta::assert_snapshot!(every_ticket().map(note).collect::<String>());
}

#[test]
fn jira_and_github_give_a_link_to_the_note() {
    for (ticket, path) in [
        ("jira:OPS-1", "/browse/OPS-1?focusedCommentId=1"),
        ("dc:OPS-2", "/jira/browse/OPS-2?focusedCommentId=1"),
        ("github:sre/pages#3", "/issue#1"),
    ] {
        let office = Office::new();
        assert_eq!(
            office.post(ticket, REPORT).outcome,
            Ok(Some(format!("{}{path}", office.desk.url)))
        );
    }
}

#[test]
fn a_jira_comment_is_hidden_from_customers_unless_the_profile_says_otherwise() {
    let mut office = Office::new();
    office.post("jira:OPS-1", "first");
    office.set("jira", "internal", false);
    office.post("jira:OPS-1", "second");
    let properties: Vec<_> = office
        .desk
        .writes()
        .iter()
        .map(|call| call.json()["properties"].clone())
        .collect();
    assert_eq!(
        properties,
        [
            json!([{ "key": "sd.public.comment", "value": { "internal": true } }]),
            json!(null)
        ]
    );
}

#[test]
fn the_plain_webhook_gets_the_report_unchanged() {
    let office = Office::new();
    assert_eq!(office.post("/hook", REPORT).outcome, Ok(None));
    let data = json!({
        "run": "20260309-030000-abcd",
        "title": "Lag of `billing`",
        "status": "finished",
        "change": "none",
        "verdict": "stuck_partition",
        "markdown": REPORT,
    });
    let expected =
        json!({ "type": "lagbook.report", "timestamp": "2026-03-09T03:00:00Z", "data": data });
    assert_eq!(office.desk.writes()[0].json(), expected);
}

#[test]
fn a_signed_webhook_keeps_its_id_across_retries() {
    let mut office = Office::new();
    let destination = json!({
        "type": "webhook",
        "url": format!("{}/hook", office.desk.url),
        "headers": { "X-Team": "payments", "Content-Type": "text/plain" },
        "body": "{{ verdict }} in {{ run }}",
        "signing_secret": { "command": ["echo", format!("whsec_{}", BASE64_STANDARD.encode("the key"))] },
    });
    office.destinations.insert("bus".into(), destination);
    office.desk.fail([Fault::Reset]);
    assert_eq!(office.post("bus", REPORT).outcome, Ok(None));
    let [first, call] = &office.desk.writes()[..] else {
        panic!("expected one retry")
    };
    assert_eq!(first.header("webhook-id"), call.header("webhook-id"));
    assert_eq!(
        (call.header("x-team"), call.header("content-type")),
        ("payments", "text/plain")
    );
    assert_eq!(call.body, "stuck_partition in 20260309-030000-abcd");
    let signed = [
        call.header("webhook-id"),
        call.header("webhook-timestamp"),
        &call.body,
    ]
    .join(".");
    let mac = Hmac::<sha2::Sha256>::new_from_slice(b"the key")
        .unwrap()
        .chain_update(signed)
        .finalize();
    assert_eq!(
        call.header("webhook-signature"),
        format!("v1,{}", BASE64_STANDARD.encode(mac.into_bytes()))
    );
}

#[test]
fn wrong_credentials_are_tried_once_and_never_shown() {
    let wrong = json!({ "command": ["echo", "wrong-hunter2"] });
    for (ticket, key, value) in [
        ("jira:OPS-1", "token", wrong.clone()),
        ("dc:OPS-2", "token", wrong.clone()),
        ("github:sre/pages#3", "token", wrong.clone()),
        ("pagerduty:Q4", "token", wrong.clone()),
        (
            "gitlab:5",
            "headers",
            json!({ "PRIVATE-TOKEN": "wrong-hunter2" }),
        ),
        ("servicenow:INC6", "password", wrong),
    ] {
        let mut office = Office::new();
        office.set(ticket, key, value);
        let error = office.post(ticket, REPORT).outcome.unwrap_err();
        assert!(
            error.starts_with("HTTP 401")
                && error.contains("[secret]")
                && !error.contains("hunter2"),
            "{error}"
        );
        assert_eq!(office.desk.state().calls.len(), 1, "{ticket}");
        assert!(office.outbox.pending());
    }
}

#[test]
fn a_secret_url_is_not_shown_even_when_the_server_echoes_it() {
    let mut office = Office::new();
    office.set("slack", "url", format!("{}{SLACK_PATH}x", office.desk.url));
    office.enqueue("slack", REPORT);
    office.enqueue("/gone/hunter2?key=hunter2", REPORT);
    let shown = format!("{:?}", office.outbox.deliver(&Default::default()));
    assert!(
        shown.matches("HTTP 404").count() == 2 && !shown.contains("hunter2"),
        "{shown}"
    );
}

#[test]
fn credentials_follow_neither_a_redirect_nor_a_page_on_another_host() {
    let (office, elsewhere) = (Office::new(), Office::new());
    office.desk.fail([Fault::Refuse(
        Answer::new(307, "").with("Location", &elsewhere.desk.url),
    )]);
    assert!(
        office
            .post("github:sre/pages#3", REPORT)
            .outcome
            .unwrap_err()
            .contains("redirects are not followed")
    );
    office.desk.state().reads =
        Some(Answer::new(200, "[]").with("Link", format!("<{}>; rel=next", elsewhere.desk.url)));
    assert!(
        office
            .deliver()
            .outcome
            .unwrap_err()
            .contains("another host")
    );
    assert!(elsewhere.desk.state().calls.is_empty());
}

#[test]
fn servicenow_s_answer_about_another_incident_is_not_trusted() {
    let office = Office::new();
    assert_eq!(
        office.post("servicenow:TYPO6", REPORT).outcome,
        Err("`record_url` gave no `sys_id` for `TYPO6`".into())
    );
    assert!(office.desk.writes().is_empty());
}

#[test]
fn a_preview_stores_nothing_sends_nothing_and_shows_no_secret() {
    for route in every_ticket().chain(["/hook/hunter2"]) {
        let office = Office::new();
        let previews = office
            .outbox
            .preview(
                &message(REPORT),
                &office.routes(route),
                &office.destinations,
            )
            .unwrap();
        let shown = serde_json::to_string(&previews).unwrap();
        assert!(
            shown.contains("[secret]") && shown.contains("9,120") && !shown.contains("hunter2"),
            "{shown}"
        );
        assert!(office.desk.state().calls.is_empty() && !office.outbox_folder().exists());
    }
}
