//! Nothing is lost, and nothing is doubled where the service can be asked.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use chrono::{TimeDelta, Utc};

use crate::desk::{Answer, Fault, Note};
use crate::{ASKABLE, Office, REPORT, message};

fn chatter(office: &Office, ticket: &str) {
    office.desk.state().notes.extend(vec![
        Note {
            ticket: ticket.into(),
            body: "Any news?".into()
        };
        20
    ]);
}

#[test]
fn a_note_that_was_accepted_without_an_answer_is_found_on_a_later_page() {
    for ticket in ASKABLE {
        for fault in [Fault::KeepThenFail, Fault::KeepThenReset] {
            let office = Office::new();
            chatter(&office, ticket);
            office.desk.fail([fault]);
            office.enqueue(ticket, REPORT);
            assert!(
                office.try_once().outcome.is_err() && office.outbox.pending(),
                "{ticket}"
            );
            chatter(&office, ticket);
            assert!(
                office.deliver().outcome.is_ok() && !office.outbox.pending(),
                "{ticket}"
            );
            assert_eq!(
                (office.desk.notes(ticket).len(), office.desk.writes().len()),
                (41, 1),
                "{ticket}"
            );
        }
    }
}

#[test]
fn a_timeout_after_acceptance_doubles_nothing() {
    let mut office = Office::new();
    office.set("jira", "timeout", "2s");
    office.desk.fail([Fault::KeepThenHang]);
    office.posted("jira:OPS-1", REPORT);
    assert_eq!(office.desk.writes().len(), 1);
}

#[test]
fn a_note_that_was_not_accepted_is_sent_again() {
    for ticket in ASKABLE {
        let office = Office::new();
        office.desk.fail([Fault::Reset]);
        office.posted(ticket, REPORT);
    }
    let office = Office::new();
    office.desk.fail([
        Fault::Refuse(Answer::new(503, "")),
        Fault::Refuse(Answer::new(429, "")),
    ]);
    office.posted("slack", REPORT);
}

#[test]
fn while_the_ticket_cannot_be_read_an_unsure_note_is_not_sent_again() {
    let office = Office::new();
    office.desk.fail([Fault::KeepThenReset]);
    office.desk.state().reads = Some(Answer::new(403, ""));
    let error = office.post("pagerduty:Q4", REPORT).outcome.unwrap_err();
    assert!(
        error.starts_with("cannot tell whether the note is there already: HTTP 403"),
        "{error}"
    );
    assert_eq!(office.desk.writes().len(), 1);
}

#[test]
fn slack_cannot_be_asked_so_it_gets_the_note_at_least_once() {
    let office = Office::new();
    office.desk.fail([Fault::KeepThenReset]);
    assert!(office.post("slack", REPORT).outcome.is_ok());
    assert_eq!(office.desk.notes("slack").len(), 2);
}

#[test]
fn each_service_s_own_rate_limit_signal_holds_back_later_tries() {
    let later = Utc::now() + TimeDelta::minutes(10);
    let spent = Answer::new(403, "")
        .with("x-ratelimit-remaining", 0)
        .with("x-ratelimit-reset", later.timestamp());
    for (ticket, answer) in [
        ("jira:OPS-1", Answer::new(429, "").with("Retry-After", 600)),
        (
            "dc:OPS-2",
            Answer::new(503, "").with("Retry-After", later.format("%a, %d %b %Y %T GMT")),
        ),
        ("github:sre/pages#3", spent),
        (
            "github:sre/pages#3",
            Answer::new(
                403,
                r#"{"message":"You have exceeded a secondary rate limit."}"#,
            ),
        ),
        (
            "pagerduty:Q4",
            Answer::new(429, "").with("ratelimit-reset", 600),
        ),
        (
            "slack",
            Answer::new(429, "").with("Retry-After", "99999999999999"),
        ),
    ] {
        let office = Office::new();
        office.desk.fail([Fault::Refuse(answer)]);
        office.enqueue(ticket, REPORT);
        for _ in 0..2 {
            let error = office.try_once().outcome.unwrap_err();
            assert!(
                error.contains("the service asks for a pause until"),
                "{ticket}: {error}"
            );
        }
        assert_eq!(office.desk.state().calls.len(), 1, "{ticket}");
    }
}

#[test]
fn a_short_pause_is_waited_out() {
    let office = Office::new();
    office
        .desk
        .fail([Fault::Refuse(Answer::new(429, "").with("Retry-After", 1))]);
    office.posted("jira:OPS-1", REPORT);
    let writes = office.desk.writes();
    assert!(writes[1].at - writes[0].at >= Duration::from_millis(990));
}

#[test]
fn one_route_s_outage_holds_back_only_its_own_later_notes() {
    let office = Office::new();
    office.enqueue("jira:GONE-1", "first");
    office.enqueue("gitlab:5", "first");
    office.enqueue("gitlab:5", "second");
    let deliveries = office.deliver_within(Duration::ZERO);
    let outcomes: Vec<_> = deliveries
        .iter()
        .map(|one| (one.destination.as_str(), one.outcome.is_ok()))
        .collect();
    assert_eq!(
        outcomes,
        [
            ("jira:GONE-1", false),
            ("gitlab:5", true),
            ("gitlab:5", true)
        ]
    );
    assert!(office.desk.notes("gitlab:5")[1].starts_with("second"));
    assert_eq!(office.outbox.discard().unwrap(), ["jira:GONE-1"]);
    assert!(!office.outbox.pending());
}

#[test]
fn a_route_that_hangs_does_not_lock_the_outbox() {
    let mut office = Office::new();
    office.set("jira", "timeout", "10m");
    office.desk.fail([Fault::KeepThenHang]);
    office.enqueue("jira:OPS-1", "first");
    let (pacing, interrupt) = (Default::default(), Default::default());
    std::thread::scope(|scope| {
        let hanging = scope.spawn(|| {
            office
                .outbox
                .deliver_route("jira:OPS-1", &pacing, &interrupt)
        });
        while office.desk.writes().is_empty() && !hanging.is_finished() {
            std::thread::sleep(Duration::from_millis(10));
        }
        let stored = office
            .outbox
            .add_routes(&office.routes("slack"), &office.destinations);
        let stored = stored.and_then(|()| office.outbox.enqueue(&message("second")));
        let deliveries = office.outbox.deliver_route("slack", &pacing, &interrupt);
        let still_hangs = !hanging.is_finished();
        interrupt.raise();
        assert!(matches!(
            (stored, &deliveries[0].outcome, still_hangs),
            (Ok(()), Ok(None), true)
        ));
    });
}

#[test]
fn two_senders_at_once_post_one_note() {
    let office = Office::new();
    office.enqueue("slack", REPORT);
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| office.deliver_within(Duration::ZERO));
        }
    });
    assert_eq!(office.desk.notes("slack").len(), 1);
}

#[test]
fn the_outbox_is_private_and_absent_without_routes() {
    let office = Office::new();
    let dir = office.outbox_folder();
    office.outbox.enqueue(&message(REPORT)).unwrap();
    assert!(!dir.exists() && !office.outbox.pending());
    office.enqueue("/hook/hunter2", REPORT);
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(
        [
            mode(&dir),
            mode(&dir.join("routes.json")),
            mode(&dir.join("note-1.json"))
        ],
        [0o700, 0o600, 0o600]
    );
}

#[test]
fn a_stored_outbox_of_version_1_is_delivered_and_a_newer_or_damaged_one_is_refused() {
    let office = Office::new();
    let dir = office.outbox_folder();
    std::fs::create_dir_all(&dir).unwrap();
    let routes = include_str!("../../fixtures/outbox/routes.json")
        .replace("http://stand-in.invalid", &office.desk.url);
    let note = include_str!("../../fixtures/outbox/note-1.json");
    std::fs::write(dir.join("routes.json"), routes).unwrap();
    let deliver = |note: &str| {
        std::fs::write(dir.join("note-1.json"), note).unwrap();
        office.deliver().outcome
    };
    assert_eq!(deliver(note), Ok(None));
    assert_eq!(
        office.desk.writes()[0].header("webhook-id"),
        "lagbook0123456789abcdef0123"
    );
    assert!(
        deliver(&note.replace(r#""version": 1"#, r#""version": 2"#))
            .unwrap_err()
            .contains("has version 2")
    );
    assert!(deliver(&note[..40]).unwrap_err().contains("is damaged"));
}
