//! A rolling restart under load, in which lagbook is killed and so is another broker.

use std::collections::BTreeSet;
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::Site;
use super::replicas::Finally;
use crate::cli::Ran;
use crate::kafka::{Message, Outcome, is_at_least, unique, wait_for};

/// The test owns the brokers' processes, so the command asks it, and waits until it has acted.
const SCRIPT: &str = r#"echo "$1 $2" >> asked
for _ in $(seq 3000); do [ -e "done-$1" ] && exit 0; sleep 0.1; done; exit 1
"#;

impl Site {
    fn asked(&self) -> Vec<String> {
        let text = std::fs::read_to_string(self.desk.path().join("asked"));
        text.unwrap_or_default().lines().map(Into::into).collect()
    }

    /// Approves the plan, and returns once the command runs for this broker.
    fn begin_restart(&self, waiting: &Ran, broker: i32) -> Child {
        let (run, plan) = (waiting.exits(3).run(), waiting.text("/pending/plan_id"));
        let mut command =
            self.desk
                .command(&["resume", &run, "--approve", &plan, "--format", "json"]);
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let has_asked = || self.asked().last() == Some(&format!("{broker} 127.0.0.1"));
        wait_for("the command", || {
            has_asked() || child.try_wait().unwrap().is_some()
        });
        assert!(
            has_asked(),
            "{:?}",
            Ran::from(child.wait_with_output().unwrap())
        );
        child
    }

    fn end_restart(&self, broker: i32) {
        self.kafka.start(broker);
        self.desk.write(&format!("done-{broker}"), "");
    }

    fn restart(&self, waiting: &Ran, broker: i32) -> Ran {
        let lagbook = self.begin_restart(waiting, broker);
        self.kafka.stop(broker);
        self.end_restart(broker);
        lagbook.wait_with_output().unwrap().into()
    }

    fn roll(&self) -> Ran {
        self.desk.write("restart.sh", SCRIPT);
        let start = "restart-brokers -i command=sh,restart.sh,BROKER_ID,BROKER_HOST";
        let first = self.run(start);
        let order: [i32; 3] =
            serde_json::from_value(first.exits(3).at("/steps/list_brokers/ids")).unwrap();
        assert_eq!(first.at("/steps/list_brokers/controller"), order[2]);
        let late = self.run(&format!("{start} -i brokers={}", order[0]));
        let second = self.restart(&first, order[0]);
        self.desk.approve(&late).exits(4).says("has restarted");

        // Nobody sees this broker stop or come back.
        let mut lagbook = self.begin_restart(&second, order[1]);
        lagbook.kill().unwrap();
        lagbook.wait().unwrap();
        self.kafka.stop(order[1]);
        self.end_restart(order[1]);
        let third = self.desk.json(&format!("resume {}", first.run()));
        assert_eq!(third.exits(3).text("/pending/step"), "each[2].confirm");

        self.kafka.kill(order[0]);
        (self.desk.approve(&third).exits(7)).says(&format!("broker {} is down", order[0]));
        assert_eq!(self.asked().len(), 2);
        self.kafka.start(order[0]);
        self.wait_until_healthy();
        let election = self.restart(&third, order[2]);
        assert_eq!(self.asked(), order.map(|id| format!("{id} 127.0.0.1")));
        self.apply(&election)
    }
}

#[test]
fn a_roll_loses_no_record_halts_at_a_dead_broker_and_survives_kill_9() {
    if !is_at_least(4, "a roll of brokers that are controllers too") {
        return;
    }
    let (site, topic) = (Site::of_controllers(), unique("payments"));
    let kafka = site.kafka;
    kafka.create_topic_on(&topic, &[&[1, 2, 3], &[2, 3, 1], &[3, 1, 2]]);
    let minimum = "--alter --add-config min.insync.replicas=2 --entity-type topics --entity-name";
    kafka.tool(
        "configs",
        &[Vec::from_iter(minimum.split(' ')), vec![&topic]].concat(),
    );
    site.wait_until_healthy();

    let consumed = Arc::new(Mutex::new(BTreeSet::new()));
    let sink = Arc::clone(&consumed);
    let consumer = kafka
        .consumer(&unique("ledger"), &[&topic])
        .restart_after(Duration::ZERO);
    let _consumer = consumer.start(move |record| {
        sink.lock().unwrap().extend(record.value.clone());
        Outcome::Done
    });
    let stop = AtomicBool::new(false);
    let turns = || {
        let turns = (0..).take_while(|_| !stop.load(Relaxed));
        turns.inspect(|_: &i32| std::thread::sleep(Duration::from_millis(50)))
    };
    let (done, acknowledged, fewest_in_sync) = std::thread::scope(|scope| {
        // librdkafka's producer has `acks=all` by default.
        let producer = scope.spawn(|| {
            let send =
                |turn: &i32| _ = kafka.send(&topic, [Message::new(turn % 3, turn.to_string())]);
            BTreeSet::from_iter(
                turns()
                    .inspect(send)
                    .map(|turn| turn.to_string().into_bytes()),
            )
        });
        let watcher = scope.spawn(|| {
            let sizes = turns().flat_map(|_| site.layout(&topic));
            sizes.map(|(_, in_sync)| in_sync.len()).min()
        });
        let stopper = Finally(&stop);
        let done = site.roll();
        drop(stopper);
        (done, producer.join().unwrap(), watcher.join().unwrap())
    });

    assert_eq!(fewest_in_sync, Some(2));
    assert!(acknowledged.len() > 30);
    let stored = (0..3).flat_map(|partition| kafka.records(&topic, partition));
    assert_eq!(
        BTreeSet::from_iter(stored.filter_map(|record| record.value)),
        acknowledged
    );
    wait_for("the consumer", || *consumed.lock().unwrap() == acknowledged);
    assert_eq!(site.describe(&topic).leaders, ["1", "2", "3"]);
    site.undo(&done).exits(2).says("cannot be undone");
}
