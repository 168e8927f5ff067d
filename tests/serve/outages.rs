//! A destination in trouble holds up only its own notes.

use std::net::TcpListener;

use crate::desk::{Answer, Fault};
use crate::site::Site;
use crate::{STUCK, Serving, billing, send, until};

#[test]
fn an_outage_holds_up_neither_runs_nor_other_tickets() {
    let site = Site::new();
    site.desk
        .fail([Fault::Refuse(Answer::new(429, "").with("Retry-After", 600))]);
    let serving = Serving::start(&site, STUCK);
    send(serving.notification(&[billing("firing", "jira:OPS-1")]));
    until("Jira has refused", || {
        !serving.events("note_not_delivered").is_empty()
    });
    send(serving.notification(&[
        billing("firing", "jira:OPS-2, gitlab:1"),
        billing("resolved", "jira:OPS-1"),
    ]));
    send(serving.notification(&[billing("resolved", "jira:OPS-2, gitlab:1")]));
    until("GitLab has both notes", || {
        site.desk.notes("gitlab:1").len() == 2
    });
    assert_eq!(site.desk.writes().len(), 3, "the pause is for all of Jira");
}

#[test]
fn a_destination_that_hangs_holds_up_no_other_even_of_the_same_incident() {
    let site = Site::new();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut destinations = site.desk.destinations();
    destinations["jira"]["url"] = format!("http://{}", silent.local_addr().unwrap()).into();
    destinations["jira"]["timeout"] = "1h".into();
    site.configure(destinations);
    let mut serving = Serving::start(&site, &format!("{STUCK} --ticket jira:OPS-1 --drain 0s"));
    let tickets: Vec<String> = (1..=12).map(|number| format!("gitlab:{number}")).collect();
    for (status, count) in [("firing", 1), ("resolved", 2)] {
        send(
            serving.notification(
                &tickets
                    .iter()
                    .map(|ticket| billing(status, ticket))
                    .collect::<Vec<_>>(),
            ),
        );
        until("GitLab has its notes", || {
            tickets
                .iter()
                .all(|ticket| site.desk.notes(ticket).len() == count)
        });
    }
    serving.stop();
    assert_eq!(serving.events("stopped")[0]["pending_notes"], 24);

    site.configure(site.desk.destinations());
    Serving::start(&site, &format!("{STUCK} --ticket jira:OPS-1")).settle();
    assert_eq!(
        (
            site.desk.notes("jira:OPS-1").len(),
            site.desk.state().notes.len()
        ),
        (24, 48)
    );
}

#[test]
fn a_note_that_met_a_login_page_is_tried_until_it_arrives() {
    let site = Site::new();
    site.desk
        .fail(vec![Fault::Refuse(Answer::new(200, "<html>Sign in")); 2]);
    let serving = Serving::start(&site, STUCK);
    serving.hear(&[billing("firing", "jira:OPS-1")]);
    assert_eq!(
        (
            site.desk.notes("jira:OPS-1").len(),
            serving.metric(r#"lagbook_deliveries_total{outcome="failed"}"#)
        ),
        (1, 2)
    );
}
