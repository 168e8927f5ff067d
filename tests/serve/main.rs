//! `lagbook serve`, from an alert to a note on a stand-in for the ticket system.

#[cfg(feature = "broker-tests")]
mod alertmanager;
mod any_alert;
mod burst;
#[cfg(feature = "broker-tests")]
#[path = "../support/certificates.rs"]
mod certificates;
mod clusters;
#[cfg(feature = "broker-tests")]
mod deployment;
#[path = "../tickets/desk/mod.rs"]
mod desk;
mod front;
mod incidents;
#[cfg(feature = "broker-tests")]
#[path = "../support/kafka/mod.rs"]
mod kafka;
mod one_fault;
mod outages;
#[cfg(feature = "broker-tests")]
#[path = "../support/postgres.rs"]
mod postgres;
mod privacy;
mod release;
#[cfg(feature = "broker-tests")]
mod replicas;
mod silences;
#[path = "../tickets/site.rs"]
mod site;
#[cfg(all(feature = "broker-tests", target_os = "linux"))]
mod soak;
#[cfg(feature = "broker-tests")]
mod team;
mod usual_alerts;
mod waiting;

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use lagbook::internals::host::http::{Method, Request, Response, parse_url};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use self::site::Site;

const AMPLE: Duration = Duration::from_secs(240);
const STUCK: &str = "--rehearse stuck-partition";

/// A `serve` process, which is killed when this is dropped.
struct Serving {
    child: Child,
    address: String,
    log: Arc<Mutex<Vec<Value>>>,
}

impl Serving {
    fn start(site: &Site, flags: &str) -> Self {
        let mut words = Vec::from_iter(["serve"].into_iter().chain(flags.split(' ')));
        if !words.contains(&"--listen") {
            words.extend(["--listen", "127.0.0.1:0"]);
        }
        let mut child = site
            .shell
            .command(&words)
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let lines = BufReader::new(child.stderr.take().unwrap()).lines();
        let mut serving = Self {
            child,
            address: String::new(),
            log: Arc::default(),
        };
        let log = Arc::clone(&serving.log);
        std::thread::spawn(move || {
            for line in lines.map_while(Result::ok) {
                log.lock().unwrap().push(
                    serde_json::from_str(&line).unwrap_or_else(|_| panic!("not JSON: {line}")),
                );
            }
        });
        until("it listens", || {
            assert!(serving.child.try_wait().unwrap().is_none(), "it ended");
            !serving.events("listening").is_empty()
        });
        serving.address = serving.events("listening")[0]["address"]
            .as_str()
            .unwrap()
            .to_owned();
        serving
    }

    fn events(&self, name: &str) -> Vec<Value> {
        self.log
            .lock()
            .unwrap()
            .iter()
            .filter(|line| line["event"] == name)
            .cloned()
            .collect()
    }

    fn request(&self, method: Method, path: &str) -> Request {
        Request::new(
            method,
            parse_url(&format!("http://{}{path}", self.address)).unwrap(),
        )
    }

    fn notification(&self, alerts: &[Value]) -> Request {
        self.request(Method::POST, "/alerts")
            .json(&json!({ "version": "4", "alerts": alerts }))
    }

    /// Returns once all that the alerts call for is done.
    #[track_caller]
    fn hear(&self, alerts: &[Value]) {
        assert_eq!(send(self.notification(alerts)).status, 200);
        self.settle();
    }

    /// Stops it with SIGTERM.
    fn stop(&mut self) {
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
        assert!(self.child.wait().unwrap().success());
        until("its log is read", || !self.events("stopped").is_empty());
    }

    fn settle(&self) {
        let is_idle = |metrics: String| {
            ["queued_runs 0\n", "pending_notes 0\n"]
                .iter()
                .all(|zero| metrics.contains(zero))
        };
        until("it is idle", || is_idle(self.metrics()));
    }

    fn metrics(&self) -> String {
        send(self.request(Method::GET, "/metrics"))
            .text()
            .into_owned()
    }

    fn metric(&self, series: &str) -> usize {
        self.metrics()
            .lines()
            .find_map(|line| line.strip_prefix(series)?.trim().parse().ok())
            .unwrap()
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
        if std::thread::panicking() {
            self.log
                .lock()
                .unwrap()
                .iter()
                .rev()
                .take(20)
                .rev()
                .for_each(|line| eprintln!("{line}"));
        }
    }
}

fn send(request: Request) -> Response {
    request.send(AMPLE, &Default::default()).unwrap()
}

fn alert(status: &str, labels: Value) -> Value {
    json!({ "status": status, "labels": labels, "annotations": {}, "startsAt": "2026-03-09T03:00:00Z" })
}

fn billing(status: &str, ticket: &str) -> Value {
    alert(
        status,
        json!({ "alertname": "KafkaConsumerLag", "consumergroup": "billing", "ticket": ticket }),
    )
}

#[track_caller]
fn until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < AMPLE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// The flags for runs that make the file `begun`, and end when the file `go` is there.
fn runs_until_told(site: &Site) -> &'static str {
    let wait = [
        "sh",
        "-c",
        "touch begun; until [ -e go ]; do sleep 0.05; done",
    ];
    let steps = json!([{ "command": { "run": wait, "read_only": true } }]);
    let runbook = json!({ "version": 1, "name": "slow", "inputs": { "group": { "type": "string" } }, "steps": steps });
    site.write("slow.yaml", runbook.to_string());
    let scenario = include_str!("../../scenarios/healthy.yaml");
    site.write(
        "cluster.yaml",
        format!("{scenario}commands: [{{ match: '*', real: true }}]"),
    );
    "--rehearse ./cluster.yaml --runbook slow.yaml"
}
