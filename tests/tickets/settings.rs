//! Bad routes and destinations are found before a run starts.

use serde_json::json;

use crate::Office;

fn fault(office: &Office, ticket: &str) -> String {
    office
        .routes(ticket)
        .check(&office.destinations)
        .expect_err(ticket)
        .to_string()
}

#[test]
fn a_bad_ticket_names_the_form_it_needs() {
    let office = Office::new();
    for (ticket, expected) in [
        ("jirra:OPS-1", "did you mean `jira`?"),
        ("OPS-1", "there are `dc`, `github`"),
        ("jira", "such as `OPS-123`"),
        ("jira:OPS-1/../../x", "such as `OPS-123`"),
        ("github:12", "such as `OWNER/REPOSITORY#123`"),
        ("github:sre/..#1", "such as `OWNER/REPOSITORY#123`"),
        ("pagerduty:Q1?x", "such as `Q2"),
        ("servicenow:INC1^ORnumber=INC2", "the ticket's id"),
        ("gitlab:..", "the ticket's id"),
        (
            "https://hooks.example.com/hunter2",
            "give a URL with `--webhook`",
        ),
    ] {
        let fault = fault(&office, ticket);
        assert!(
            fault.contains(expected) && !fault.contains("hunter2"),
            "{fault}"
        );
    }
}

#[test]
fn a_bad_setting_is_named_and_its_value_is_not() {
    for (ticket, key, value, expected) in [
        (
            "jira:OPS-1",
            "type",
            json!("jira-clod"),
            "did you mean `jira-cloud`?",
        ),
        (
            "jira:OPS-1",
            "token",
            json!("hunter2"),
            "`token` must be `{ env: NAME }`",
        ),
        (
            "jira:OPS-1",
            "internl",
            json!("hunter2"),
            "did you mean `internal`?",
        ),
        (
            "jira:OPS-1",
            "url",
            json!("https://bot:hunter2@jira.example.com"),
            "no credentials",
        ),
        ("jira:OPS-1", "max_size", json!(10), "at least 1,500 bytes"),
        (
            "github:other/place#1",
            "repository",
            json!("sre/pages"),
            "such as `123`",
        ),
        (
            "slack",
            "url",
            json!("hunter2"),
            "must start with `http://`",
        ),
        (
            "gitlab:5",
            "body",
            json!({ "body": "{{ nite }}" }),
            "did you mean `note`?",
        ),
        (
            "gitlab:5",
            "body",
            json!("{{ note"),
            "the template does not work",
        ),
    ] {
        let mut office = Office::new();
        office.set(ticket, key, value);
        let fault = fault(&office, ticket);
        assert!(
            fault.contains(expected) && !fault.contains("hunter2"),
            "{fault}"
        );
    }
}
