//! Real Alertmanager, with the shipped example.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use lagbook::internals::host::http::{Method, Request, parse_url};
use serde_json::{Value, json};

use crate::kafka::{Kafka, Outcome, unique};
use crate::site::{Site, assert_has};
use crate::{AMPLE, STUCK, Serving, until};

const TICKET: &str = "github:sre/pages#1";

struct Alertmanager {
    child: Child,
    address: String,
}

impl Alertmanager {
    fn start(site: &Site, serving: &Serving) -> Self {
        let example = include_str!("../../examples/alertmanager.yml")
            .replace("127.0.0.1:9479", &serving.address)
            .replace(
                "/etc/prometheus/lagbook-token",
                site.path("token").to_str().unwrap(),
            );
        let intervals = regex::Regex::new(r"(_wait|_interval): \w+").unwrap();
        site.write(
            "alertmanager.yml",
            &*intervals.replace_all(&example, "$1: 1s"),
        );
        let address = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .to_string();
        let child = Command::new("prometheus-alertmanager")
            .args([
                "--config.file=alertmanager.yml",
                "--storage.path=alertmanager",
                "--cluster.listen-address=",
            ])
            .arg(format!("--web.listen-address={address}"))
            .current_dir(site.path(""))
            .stderr(Stdio::null())
            .spawn()
            .expect("this test needs the package prometheus-alertmanager");
        Self { child, address }
    }

    fn tell(&self, alert: &Value) {
        self.post("alerts", &json!([alert]));
    }

    fn silence(&self, partition: &str) {
        let matchers = json!([{ "name": "partition", "value": partition, "isRegex": false }]);
        let (start, end) = (Utc::now(), Utc::now() + TimeDelta::hours(1));
        let silence = json!({ "matchers": matchers, "startsAt": start, "endsAt": end, "createdBy": "on-call", "comment": "known" });
        self.post("silences", &silence);
    }

    fn post(&self, path: &str, body: &Value) {
        let url = parse_url(&format!("http://{}/api/v2/{path}", self.address)).unwrap();
        let request = Request::new(Method::POST, url).json(body);
        until("Alertmanager takes it", || {
            request
                .send(AMPLE, &Default::default())
                .is_ok_and(|answer| answer.is_success())
        });
    }
}

impl Drop for Alertmanager {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

#[test]
fn a_repeating_alert_makes_one_diagnosis_and_one_closing_note() {
    let kafka = Kafka::builder().start();
    let (topic, group) = (kafka.topic(3), unique("billing"));
    (0..3).for_each(|partition| kafka.produce(&topic, partition, 500));
    let _consumer = kafka
        .consumer(&group, &[&topic])
        .commit_every(Duration::from_millis(200))
        .start(|record| {
            if (record.partition, record.offset) == (1, 7) {
                Outcome::Stall
            } else {
                Outcome::Done
            }
        });
    until("it is stuck", || {
        kafka.committed(&group, &topic) == [Some(500), Some(7), Some(500)]
    });

    let site = Site::new();
    site.write("token", "hunter2");
    let serving = Serving::start(
        &site,
        &format!(
            "--bootstrap-server {} --token-file token --window 8s",
            kafka.bootstrap()
        ),
    );
    let alertmanager = Alertmanager::start(&site, &serving);
    let labels = json!({ "alertname": "KafkaConsumerLag", "consumergroup": group, "topic": topic });
    let mut alert =
        json!({ "labels": labels, "annotations": { "ticket": TICKET }, "startsAt": Utc::now() });
    let fed = AtomicUsize::new(0);
    std::thread::scope(|scope| {
        let scenario = scope.spawn(|| {
            // As in an alerting rule, the trouble lasts a while before the alert fires.
            until("the lag is large", || fed.load(Ordering::SeqCst) >= 75);
            alert["endsAt"] = json!(Utc::now() + TimeDelta::hours(1));
            alertmanager.tell(&alert);
            until("it has looked five times", || {
                serving.events("run_ended").len() >= 5
            });
            alert["endsAt"] = json!(Utc::now());
            alertmanager.tell(&alert);
            until("it has closed", || {
                serving
                    .events("run_ended")
                    .iter()
                    .any(|run| run["job"] == "close")
            });
            serving.settle();
        });
        while !scenario.is_finished() {
            (0..3).for_each(|partition| kafka.produce(&topic, partition, 10));
            fed.fetch_add(1, Ordering::SeqCst);
            std::thread::sleep(Duration::from_millis(200));
        }
    });

    let notifications = serving.events("alerts_received").len();
    let notes = site.desk.notes(TICKET);
    eprintln!(
        "{notifications} notifications, {} runs, {} notes",
        serving.events("run_ended").len(),
        notes.len()
    );
    let [diagnosis, closing] = &notes[..] else {
        panic!("{notes:#?}")
    };
    assert!(notifications > 3);
    assert_has(diagnosis, &[&group, &format!("`{topic}:1`")]);
    assert_has(
        closing,
        &["**Resolved.**", "| Verdict | `stuck_partition` |"],
    );
}

fn on_partition(partition: &str, start: DateTime<Utc>, end: DateTime<Utc>) -> Value {
    let labels = json!({ "alertname": "KafkaConsumerLag", "consumergroup": "billing", "partition": partition });
    json!({ "labels": labels, "annotations": { "ticket": TICKET }, "startsAt": start, "endsAt": end })
}

fn rehearsing(site: &Site) -> (Serving, Alertmanager) {
    site.write("token", "hunter2");
    let serving = Serving::start(site, &format!("{STUCK} --token-file token"));
    let alertmanager = Alertmanager::start(site, &serving);
    (serving, alertmanager)
}

#[test]
fn a_silenced_alert_does_not_hide_the_next_one_or_keep_it_open() {
    let site = Site::new();
    let (_serving, alertmanager) = rehearsing(&site);
    let later = Utc::now() + TimeDelta::hours(1);
    alertmanager.tell(&on_partition("1", Utc::now(), later));
    until("the first is diagnosed", || {
        site.desk.notes(TICKET).len() == 1
    });
    alertmanager.silence("1");
    let start = Utc::now();
    alertmanager.tell(&on_partition("2", start, later));
    until("the second is diagnosed", || {
        site.desk.notes(TICKET).len() == 2
    });
    alertmanager.tell(&on_partition("2", start, Utc::now()));
    until("it has closed", || site.desk.notes(TICKET).len() == 3);
    let resolved: Vec<bool> = site
        .desk
        .notes(TICKET)
        .iter()
        .map(|note| note.contains("**Resolved.**"))
        .collect();
    assert_eq!(resolved, [false, false, true]);
}

#[test]
fn an_alert_that_alertmanager_merged_with_an_earlier_one_closes() {
    let site = Site::new();
    let (serving, alertmanager) = rehearsing(&site);
    let (start, later) = (Utc::now(), Utc::now() + TimeDelta::hours(1));
    alertmanager.tell(&on_partition("1", start, later));
    until("it is diagnosed", || site.desk.notes(TICKET).len() == 1);
    let earlier = start - TimeDelta::minutes(5);
    alertmanager.tell(&on_partition("1", earlier, later));
    let heard = serving.events("alerts_received").len();
    until("it has repeated", || {
        serving.events("alerts_received").len() >= heard + 2
    });
    alertmanager.tell(&on_partition("1", earlier, Utc::now()));
    until("it has closed", || site.desk.notes(TICKET).len() == 2);
    assert_has(&site.desk.notes(TICKET)[1], &["**Resolved.**"]);
}
