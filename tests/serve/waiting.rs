//! Runs that wait.

use std::net::TcpListener;

use serde_json::json;

use crate::site::Site;
use crate::{Serving, alert, send, until};

#[test]
fn runs_that_sleep_do_not_keep_a_new_alert_from_its_run() {
    const SLEEPERS: usize = 12;
    let site = Site::new();
    // A rehearsal's sleep takes no time. So these runs are live, and have no step that asks the
    // cluster.
    let broker = TcpListener::bind("127.0.0.1:0").unwrap();
    let look = json!({ "run": ["sh", "-c", "touch $0.begun; test $0 = new", "{{ group }}"], "read_only": true });
    let steps = json!([{ "command": look, "retry": { "attempts": 2, "every": "1h" } }]);
    let runbook = json!({ "version": 1, "name": "wait", "inputs": { "group": { "type": "string" } }, "steps": steps });
    site.write("wait.yaml", runbook.to_string());
    let flags = format!(
        "--bootstrap-server {} --runbook wait.yaml --concurrency 1 --drain 0s",
        broker.local_addr().unwrap()
    );
    let mut serving = Serving::start(&site, &flags);
    let fire = |group: &str| {
        assert_eq!(
            send(serving.notification(&[alert("firing", json!({ "consumergroup": group }))]))
                .status,
            200
        );
        until("its run has begun", || {
            site.path(&format!("{group}.begun")).exists()
        });
    };
    (0..SLEEPERS).for_each(|number| fire(&format!("old-{number}")));
    fire("new");
    until("a run has ended", || {
        !serving.events("run_ended").is_empty()
    });
    let ended = serving.events("run_ended").remove(0);
    assert_eq!(
        (&ended["group"], &ended["status"]),
        (&json!("new"), &json!("finished"))
    );
    assert_eq!(serving.metric("lagbook_queued_runs"), SLEEPERS);

    serving.stop();
    assert_eq!(
        serving.events("stopped")[0]["queued_runs"],
        SLEEPERS,
        "their jobs wait for the next start"
    );
}
