//! No team sees another's names, or contents that it may not read.

use serde_json::{Value, json};

use super::{Client, Office, ok, path_of, refused};
use crate::alert;
use crate::site::assert_has;

/// All that the caller can get to through the lists.
fn everything(caller: &Client) -> String {
    let mut paths = Vec::from(["/runs", "/incidents?all=true", "/groups"].map(str::to_owned));
    for run in ok(200, caller.get("/runs?limit=200"))["runs"]
        .as_array()
        .unwrap()
    {
        paths.extend(["", "/report", "/report?format=html"].map(|rest| path_of(run, rest)));
    }
    for incident in ok(200, caller.get("/incidents?all=true"))["incidents"]
        .as_array()
        .unwrap()
    {
        let id = incident["incident"].as_str().unwrap();
        paths.extend(["", "/report", "/postmortem"].map(|rest| format!("/incidents/{id}{rest}")));
    }
    let read = |path: String| {
        let response = caller.get(&path);
        assert_eq!(response.status, 200, "{path}");
        response.text().into_owned()
    };
    paths.into_iter().map(read).collect()
}

#[test]
fn lists_and_reports_hold_no_name_of_another_team() {
    let office = Office::open();
    let ((own, topic), (other, other_topic)) = (
        office.stopped_group("payments"),
        office.stopped_group("search"),
    );
    office.kafka.commit(&other, &topic, &[(0, 1)]);
    let [owner, both, admin] = ["owner", "both", "admin"].map(|it| office.person(it));
    let inspect = |caller: &Client| caller.run("inspect-topic", json!({ "topic": topic }));
    let mistyped = json!({ "group": "payments-none", "window": "0s" });
    for caller in [&owner, &both, &admin] {
        assert_eq!(
            caller.run("lag-triage", mistyped.clone())["status"],
            "failed"
        );
    }
    let (inspected, by_admin) = (inspect(&both), inspect(&admin));
    assert_has(&by_admin.to_string(), &[&other]);
    assert_has(
        &ok(200, owner.get(&path_of(&inspected, ""))).to_string(),
        &[&own],
    );
    assert_eq!(owner.get(&path_of(&by_admin, "")).status, 404);
    assert_has(
        &owner
            .run("fleet-triage", json!({ "window": "0s" }))
            .to_string(),
        &[&own],
    );
    both.run("fleet-triage", json!({ "window": "0s" }));
    let fires = |group: &str| {
        alert(
            "firing",
            json!({ "alertname": "Lag", "consumergroup": group }),
        )
    };
    office
        .serving
        .hear(&[fires(&own), fires(&other), fires("payments-gone")]);

    let seen = everything(&owner);
    assert_has(&seen, &[&own, &topic, "payments-gone"]);
    assert!(
        !seen.contains(&other) && !seen.contains(&other_topic),
        "{seen}"
    );
    assert_has(&everything(&admin), &[&own, &other]);
    assert_eq!(ok(200, owner.get("/runs?q=search"))["runs"], json!([]));
    for account in ["guest", "abroad"] {
        let caller = office.person(account);
        assert_eq!(ok(200, caller.get("/runs"))["runs"], json!([]));
        assert_eq!(
            caller.start("lag-triage", json!({ "group": own })).status,
            403
        );
    }
}

#[test]
fn contents_take_a_right_of_their_own() {
    let office = Office::open();
    let ((_, topic), [owner, admin]) = (
        office.stopped_group("payments"),
        ["owner", "admin"].map(|it| office.person(it)),
    );
    let read = |show: Value| json!({ "topic": topic, "show_records": show });
    refused(
        403,
        owner.start("read-records", read(json!(true))),
        "`read_records`",
    );
    let hashed = owner.run("read-records", read(Value::Null));
    let record = &hashed["steps"]["read_records"]["records"][0];
    assert!(
        record["offset"] == 0 && record["value"].is_null(),
        "{hashed}"
    );

    let shown = admin.run("read-records", read(json!(true)));
    assert!(shown["steps"]["read_records"]["records"][0]["value"].is_string());
    assert_eq!(owner.get(&path_of(&shown, "")).status, 404);
}
