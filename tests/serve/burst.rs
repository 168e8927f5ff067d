//! A burst of alerts, a ticket system that fails in every way, and `kill -9`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::Value;

use crate::desk::{Answer, Fault, TOKEN};
use crate::site::Site;
use crate::{AMPLE, Serving, billing, until};

const ALERTS: usize = 1000;
const PER_REQUEST: usize = 10;
const KILLS: usize = 10;
const RUNBOOK: &str = "{ version: 1, name: glance, inputs: { group: { type: string } }, steps: \
                       [describe: { group: '{{ group }}' }] }";

fn ticket(number: usize) -> String {
    let forms = [
        "jira:OPS-",
        "dc:OPS-",
        "github:sre/pages#",
        "pagerduty:Q",
        "gitlab:",
        "servicenow:INC",
    ];
    format!("{}{number}", forms[number % forms.len()])
}

/// Returns how often each fault came up.
fn make_weather(site: &Site) -> Arc<Mutex<BTreeMap<&'static str, usize>>> {
    let counts = Arc::<Mutex<BTreeMap<_, _>>>::default();
    let (counted, mut dice) = (Arc::clone(&counts), fastrand::Rng::with_seed(7));
    site.desk.state().weather = Some(Box::new(move || {
        let (name, fault) = match dice.u8(..100) {
            0 => (
                "429 with a pause",
                Fault::Refuse(Answer::new(429, "").with("Retry-After", 1)),
            ),
            1..5 => ("429", Fault::Refuse(Answer::new(429, ""))),
            5..10 => ("503", Fault::Refuse(Answer::new(503, ""))),
            10..15 => ("reset", Fault::Reset),
            15..20 => ("kept, then 502", Fault::KeepThenFail),
            20..25 => ("kept, then reset", Fault::KeepThenReset),
            25 => ("kept, then no answer", Fault::KeepThenHang),
            _ => return None,
        };
        *counted.lock().unwrap().entry(name).or_default() += 1;
        Some(fault)
    }));
    counts
}

#[test]
fn no_alert_is_lost_and_no_note_is_doubled() {
    let site = Site::new();
    site.write("glance.yaml", RUNBOOK);
    site.write(
        "cluster.yaml",
        "{ version: 1, name: small, topics: { orders: { partitions: 1 } }, groups: { billing: { \
         topics: [orders] } } }",
    );
    site.write(".config/lagbook/token", TOKEN);
    let from_file = site.desk.destinations().to_string().replace(
        &format!(r#""command":["echo","{TOKEN}"]"#),
        r#""file":"token""#,
    );
    let mut destinations: Value = serde_json::from_str(&from_file).unwrap();
    destinations
        .as_object_mut()
        .unwrap()
        .values_mut()
        .for_each(|destination| destination["timeout"] = "5s".into());
    site.configure(destinations);
    let faults = make_weather(&site);

    let start = || Serving::start(&site, "--rehearse ./cluster.yaml --runbook glance.yaml");
    let alerts: Vec<Value> = (0..ALERTS)
        .map(|number| billing("firing", &ticket(number)))
        .collect();
    let mut unacknowledged: Vec<&[Value]> = alerts.chunks(PER_REQUEST).collect();
    let mut serving = start();
    // The first kills come while alerts are still arriving, and the later ones while notes are
    // going out.
    for kill in 0..KILLS {
        let requests: Vec<_> = unacknowledged
            .iter()
            .map(|alerts| serving.notification(alerts))
            .collect();
        let is_acknowledged = |request: &&crate::Request| {
            request
                .send(AMPLE, &Default::default())
                .is_ok_and(|answer| answer.is_success())
        };
        let acknowledged = std::thread::scope(|scope| {
            let sender = scope.spawn(|| requests.iter().take_while(is_acknowledged).count());
            until("it is time to kill", || {
                site.desk.state().notes.len() > kill * kill * ALERTS / (KILLS * KILLS)
            });
            serving.child.kill().unwrap();
            sender.join().unwrap()
        });
        eprintln!(
            "killed with {} alerts unacknowledged",
            (unacknowledged.len() - acknowledged) * PER_REQUEST
        );
        unacknowledged.drain(..acknowledged);
        drop(serving);
        serving = start();
    }
    serving.hear(&unacknowledged.concat());

    let counts: Vec<usize> = (0..ALERTS)
        .map(|number| site.desk.notes(&ticket(number)).len())
        .collect();
    let (lost, doubled) = (
        counts.iter().filter(|&&count| count == 0).count(),
        counts.iter().filter(|&&count| count > 1).count(),
    );
    let faults = faults.lock().unwrap();
    eprintln!(
        "{ALERTS} alerts, {KILLS} kills, {} posts, faults {faults:?}: {lost} lost, {doubled} \
         doubled",
        site.desk.writes().len()
    );
    assert_eq!((lost, doubled, faults.len()), (0, 0, 7));
}
