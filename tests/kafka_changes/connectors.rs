//! The runbooks for connectors, on a real worker.

use serde_json::{Value, json};

use crate::cli::Ran;
use crate::fixture::Fixture;
use crate::kafka::{Kafka, is_at_least, retry, unique, wait_for};
use crate::worker::Worker;

struct Connector {
    name: String,
    fixture: Fixture<'static>,
}

impl Connector {
    /// `None` on a release that has no API for offsets.
    fn start(class: &str, tasks: i32, flags: &[&str]) -> Option<Self> {
        is_at_least(3, "Kafka Connect").then_some(())?;
        let (kafka, name) = (Kafka::shared(), unique("orders"));
        let mut fixture = Fixture::bare(kafka, kafka.topic(tasks));
        // Not the usual `connect-NAME`.
        fixture.group = unique("loader");
        let mut settings = json!({
            "connector.class": format!("Probe${class}"),
            "tasks.max": tasks,
            "folder": fixture.desk.path(),
            "password": "hunter2",
        });
        if class == "Sink" {
            settings["topics"] = json!(fixture.topic);
            settings["consumer.override.group.id"] = json!(fixture.group);
        } else {
            settings["topic"] = json!(fixture.topic);
        }
        flags.iter().for_each(|flag| settings[flag] = json!(true));
        let connector = Self { name, fixture };
        connector.call("PUT", "config", &settings);
        connector.reaches(&vec!["RUNNING"; tasks as usize + 1]);
        Some(connector)
    }

    fn call(&self, method: &str, tail: &str, body: &Value) -> Value {
        Worker::shared().call(method, &format!("/connectors/{}/{tail}", self.name), body)
    }

    /// The connector's, and then its tasks'.
    fn states(&self) -> Vec<String> {
        let status = self.call("GET", "status", &Value::Null);
        let all = [&status["connector"]]
            .into_iter()
            .chain(status["tasks"].as_array().unwrap());
        all.map(|it| it["state"].as_str().unwrap().into()).collect()
    }

    fn reaches(&self, states: &[&str]) {
        retry("the connector's state", || match self.states() {
            found if found == states => Ok(()),
            found => Err(found),
        });
    }

    fn set(&self, verb: &str, states: &[&str]) {
        self.call("PUT", verb, &Value::Null);
        self.reaches(states);
    }

    fn run(&self, runbook: &str, inputs: &str) -> Ran {
        self.fixture.desk.json(&format!(
            "run {runbook} {} --connect http://{} -i connector={} {inputs}",
            self.fixture.cluster(),
            Worker::shared().address,
            self.name
        ))
    }

    fn reset(&self, inputs: &str) -> Ran {
        self.run("reset-connector-offsets", &format!("-i watch=1s {inputs}"))
    }

    fn undo(&self, done: &Ran) -> Ran {
        let waiting = self
            .fixture
            .desk
            .json(&format!("undo {} --timeout 60s", done.run()));
        self.fixture.approve(&waiting)
    }

    fn lines(&self, file: &str) -> Vec<String> {
        let text = std::fs::read_to_string(self.fixture.desk.path().join(file));
        text.unwrap_or_default().lines().map(Into::into).collect()
    }

    fn journal(&self, ran: &Ran) -> String {
        let run = self.fixture.desk.state_dir().join("runs").join(ran.run());
        std::fs::read_to_string(run.join("journal.jsonl")).unwrap()
    }
}

impl Drop for Connector {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            let path = format!("/connectors/{}", self.name);
            Worker::shared().call("DELETE", &path, &Value::Null);
        }
    }
}

#[test]
fn only_the_failed_tasks_are_restarted_and_a_second_failure_is_no_success() {
    let Some(sink) = Connector::start("Sink", 3, &[]) else {
        return;
    };
    let Fixture { desk, .. } = &sink.fixture;
    let starts = || [0, 1, 2].map(|task| sink.lines(&format!("started-{task}")).len());
    let first = desk.write("broken-0", "");
    sink.reaches(&["RUNNING", "FAILED", "RUNNING", "RUNNING"]);
    let stale = sink.run("restart-connector", "");
    let cause = stale.exits(3).at("/steps/describe_connector/tasks/1/cause");
    assert_eq!(cause, "java.net.SocketException");
    assert!(!sink.journal(&stale).contains("card 4111"));

    let second = desk.write("broken-1", "");
    sink.reaches(&["RUNNING", "FAILED", "FAILED", "RUNNING"]);
    let before = starts();
    let refused = sink.fixture.approve(&stale);
    refused
        .exits(4)
        .says("has changed to task 0, task 1 since the plan");
    assert_eq!(starts(), before);

    std::fs::remove_file(first).unwrap();
    // The watch ends at the first failure.
    let relapsed = sink
        .fixture
        .approve(&sink.run("restart-connector", "-i watch=2m"));
    assert_eq!(relapsed.at("/status"), "failed", "{relapsed:?}");
    relapsed.says("failure of task 1 (`java.net.SocketException`)");

    std::fs::remove_file(second).unwrap();
    let done = sink
        .fixture
        .approve(&sink.run("restart-connector", "-i watch=1s"));
    assert_eq!(
        done.exits(0).at("/steps/watch_connector/verdict"),
        "running"
    );
    assert_eq!(sink.states(), ["RUNNING"; 4]);
    assert_eq!(done.text("/incident"), stale.text("/incident"));
    assert_eq!(starts(), [before[0] + 1, before[1] + 2, before[2]]);
    let undo = desk.line(&format!("undo {}", done.run()));
    undo.exits(2).says("cannot be taken back");
}

#[test]
fn a_sink_is_stopped_moved_and_resumed_and_the_undo_puts_its_offsets_back() {
    let Some(sink) = Connector::start("Sink", 1, &[]) else {
        return;
    };
    let fixture = &sink.fixture;
    fixture.kafka.produce(&fixture.topic, 0, 20);
    wait_for("the commit", || fixture.committed() == [Some(20)]);

    let waiting = sink.reset("-i shift_by=-5");
    assert_eq!(
        waiting
            .exits(3)
            .at("/steps/reset_connector_offsets/replayed"),
        5
    );
    // It goes on between the plan and the approval.
    fixture.kafka.produce(&fixture.topic, 0, 2);
    wait_for("the commit", || fixture.committed() == [Some(22)]);
    let done = fixture.approve(&waiting);
    assert_eq!(done.exits(0).at("/change"), "applied");
    assert_eq!(sink.states(), ["RUNNING"; 2]);
    let expected = Vec::from_iter((0..22).chain(15..22).map(|offset| format!("0:{offset}")));
    wait_for("the replay", || sink.lines("written") == expected);
    let journal = sink.journal(&done);
    assert!(journal.contains(r#"kafka_offset\":22"#) && !journal.contains("hunter2"));

    wait_for("the commit", || fixture.committed() == [Some(22)]);
    let stale = sink.reset("-i to_offset=3");
    sink.set("pause", &["PAUSED"; 2]);
    let refused = fixture.approve(&stale);
    refused.exits(4).says("has gone from running to paused");
    let rewound = fixture.approve(&sink.reset("-i to_offset=3"));
    rewound.exits(0);
    assert_eq!(
        (fixture.committed(), &*sink.states()[0]),
        (vec![Some(3)], "PAUSED")
    );
    sink.undo(&rewound).exits(0);
    assert_eq!(
        (fixture.committed(), &*sink.states()[0]),
        (vec![Some(22)], "PAUSED")
    );

    sink.set("stop", &["STOPPED"]);
    let stale = sink.reset("-i to_earliest=true");
    fixture.commit(&[(0, 21)]);
    fixture
        .approve(&stale)
        .exits(4)
        .says("has moved to 21 since the plan");
    assert_eq!(fixture.committed(), [Some(21)]);
}

#[test]
fn a_source_takes_a_file_and_is_resumed_when_it_rejects_one() {
    let Some(source) = Connector::start("Source", 1, &[]) else {
        return;
    };
    let fixture = &source.fixture;
    let sent = || {
        let records = fixture.kafka.records(&fixture.topic, 0).into_iter();
        String::from_utf8(records.flat_map(|it| it.value.unwrap()).collect()).unwrap()
    };
    let offsets = || source.call("GET", "offsets", &Value::Null)["offsets"].clone();
    let is_at_the_end = || offsets()[0]["offset"] == json!({ "next": 10 });
    // Its fields are in another order than the connector's.
    let reset_to = |next: i64| {
        let partition = json!({ "table": "orders", "shard": "a" });
        let file = json!({ "offsets": [{ "partition": partition, "offset": { "next": next } }] });
        fixture.desk.write("offsets.json", file.to_string());
        source.reset("-i file=offsets.json")
    };
    wait_for("the offset", is_at_the_end);
    source
        .reset("-i to_latest=true")
        .exits(2)
        .says("only it knows what its offsets mean");

    let rejected = fixture.approve(&reset_to(-1));
    rejected
        .says("next must not be negative")
        .says("no longer stopped");
    assert_eq!(rejected.at("/status"), "failed");
    source.reaches(&["RUNNING"; 2]);

    let done = fixture.approve(&reset_to(7));
    assert_eq!(done.exits(0).at("/steps/execute/replayed"), Value::Null);
    wait_for("the replay", || sent() == "0123456789789");
    wait_for("the offset", is_at_the_end);

    source.set("stop", &["STOPPED"]);
    let (before, stale) = (offsets(), reset_to(2));
    let cleared = fixture.approve(&source.reset("-i to_earliest=true"));
    cleared.exits(0).says("starts as a new one would");
    assert_eq!(offsets(), json!([]));
    fixture
        .approve(&stale)
        .exits(4)
        .says("has moved to none since the plan");
    source.undo(&cleared).exits(0);
    assert_eq!(
        (offsets(), source.states()),
        (before, vec!["STOPPED".to_owned()])
    );
}

#[test]
fn an_offset_that_connect_cannot_read_is_not_changed() {
    let Some(source) = Connector::start("Source", 1, &["own.order"]) else {
        return;
    };
    wait_for("the partition", || {
        source.call("GET", "offsets", &Value::Null)["offsets"] != json!([])
    });
    let refused = source.reset("-i to_earliest=true");
    refused.exits(4).says("No backup can hold that offset");
}
