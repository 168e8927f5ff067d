//! Alerts that end without a word, or whose start moves.

use lagbook::internals::host::http::Method;
use serde_json::{Value, json};

use crate::site::{Site, assert_has};
use crate::{STUCK, Serving, billing, send};

fn notify(serving: &Serving, sender: &str, truncated: usize, alerts: &[Value]) {
    let body = json!({ "groupKey": "{}:{}", "externalURL": sender, "truncatedAlerts": truncated, "alerts": alerts });
    assert_eq!(
        send(serving.request(Method::POST, "/alerts").json(&body)).status,
        200
    );
    serving.settle();
}

#[test]
fn an_alert_that_leaves_its_group_closes_its_incident_even_after_a_restart() {
    let site = Site::new();
    let [one, two] = ["gitlab:1", "gitlab:2"].map(|ticket| [billing("firing", ticket)]);
    notify(
        &Serving::start(&site, STUCK),
        "eu",
        0,
        &[one.clone(), two.clone()].concat(),
    );
    let serving = Serving::start(&site, STUCK);
    notify(&serving, "eu", 1, &two);
    notify(&serving, "us", 0, &two);
    assert_eq!(
        site.desk.notes("gitlab:1").len(),
        1,
        "neither says anything of the first alert"
    );
    notify(&serving, "eu", 0, &two);
    assert_has(
        &site.desk.notes("gitlab:1")[1],
        &["**Closed.**", "is silenced", "does not look healthy yet"],
    );
    notify(&serving, "eu", 0, &[one, two].concat());
    assert_eq!(
        [
            site.desk.notes("gitlab:1").len(),
            site.desk.notes("gitlab:2").len()
        ],
        [3, 1]
    );
}

#[test]
fn an_alert_whose_start_moved_earlier_closes() {
    let site = Site::new();
    let serving = Serving::start(&site, STUCK);
    serving.hear(&[billing("firing", "gitlab:1")]);
    for status in ["firing", "resolved"] {
        let mut alert = billing(status, "gitlab:1");
        alert["startsAt"] = "2026-03-09T02:55:00Z".into();
        serving.hear(&[alert]);
    }
    let [_, closing] = &site.desk.notes("gitlab:1")[..] else {
        panic!("expected two notes")
    };
    assert_has(closing, &["**Resolved.**"]);
}
