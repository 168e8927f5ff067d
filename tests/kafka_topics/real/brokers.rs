//! Stops, elections and drains, on a cluster of their own: three brokers that are controllers too.

use std::sync::{Mutex, OnceLock, PoisonError};

use serde_json::json;

use super::Site;
use crate::cli::{Desk, Ran};
use crate::kafka::{Kafka, PATIENCE, is_at_least, retry, unique, wait_for};

const DESCRIBE_LOG_DIRS: i16 = 35;
const ELECT_LEADERS: i16 = 43;

fn start() -> Kafka {
    (Kafka::builder().brokers(3).controllers(3).proxied())
        // So that a drain has somewhere to go.
        .set("offsets.topic.replication.factor", 2)
        .set("auto.leader.rebalance.enable", false)
        .set("broker.heartbeat.interval.ms", 500)
        .set("broker.session.timeout.ms", 7000)
        .set("replica.fetch.max.bytes", 65_536)
        .start()
}

impl Site {
    /// Healthy, and with no topic but Kafka's own.
    pub(super) fn of_controllers() -> Self {
        static KAFKA: OnceLock<Kafka> = OnceLock::new();
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let kafka = KAFKA.get_or_init(start);
        kafka.start_stopped();
        let site = Self {
            kafka,
            desk: Desk::new(),
            flags: format!("--bootstrap-server {}", kafka.every_bootstrap()),
            _turn,
        };
        let topics = kafka.topic_names().into_iter();
        (topics.filter(|topic| !topic.starts_with("__"))).for_each(|it| kafka.delete_topic(&it));
        site.wait_until_healthy();
        site
    }

    pub(super) fn wait_until_healthy(&self) {
        retry("a healthy cluster", || {
            let ran = self.run("cluster-health");
            let is_whole = ran.code == 0
                && ran.at("/steps/cluster_health/verdict") == "healthy"
                && ran
                    .at("/steps/cluster_health/brokers")
                    .as_array()
                    .unwrap()
                    .len()
                    == 3;
            is_whole.then_some(()).ok_or(ran.stdout)
        });
    }

    /// Each partition's replicas and those in sync, as librdkafka reads them.
    pub(super) fn layout(&self, topic: &str) -> Vec<(Vec<i32>, Vec<i32>)> {
        retry("the layout", || {
            let client = self.kafka.admin().inner();
            let metadata = client.fetch_metadata(Some(topic), PATIENCE / 20).ok();
            let mut partitions =
                Vec::from_iter(metadata.iter().flat_map(|it| it.topics()[0].partitions()));
            partitions.sort_by_key(|it| it.id());
            let layout = Vec::from_iter(
                partitions
                    .iter()
                    .map(|it| (it.replicas().to_vec(), it.isr().to_vec())),
            );
            (!layout.is_empty()).then_some(layout).ok_or("no answer")
        })
    }

    fn wait_for_replicas(&self, topic: &str, expected: &[&[i32]]) {
        retry("the replicas", || {
            let layout = self.layout(topic);
            let is_as_expected =
                layout
                    .iter()
                    .zip(expected)
                    .all(|((replicas, in_sync), expected)| {
                        replicas == expected && in_sync.len() == replicas.len()
                    });
            is_as_expected.then_some(()).ok_or(layout)
        });
    }

    fn through_proxy(&self, runbook: &str, hidden: i16) -> Ran {
        self.kafka.proxy().offer_at_most(&[(hidden, -1)]);
        let address = self.kafka.proxied_bootstrap();
        self.desk
            .json(&format!("run {runbook} --bootstrap-server {address}"))
    }
}

#[test]
fn a_live_broker_is_drained_and_the_undo_cancels_or_moves_back() {
    let site = Site::of_controllers();
    let everywhere = unique("everywhere");
    site.kafka.create_topic_on(&everywhere, &[&[1, 2, 3]]);
    (site.run("drain-broker -i broker=2").exits(4)).says("never lowers a replication factor");
    site.kafka.delete_topic(&everywhere);
    let before: [&[i32]; 3] = [&[2, 3], &[1, 2], &[3, 1]];
    let topic = site.filled_topic(&before, 2000);

    let slow = site
        .desk
        .approve(&site.run("drain-broker -i broker=2 -i throttle=1KB -i within=1s"));
    assert_eq!(slow.exits(5).text("/change"), "under_way");
    assert!(slow.at("/progress/bytes_total").as_u64() >= Some(4_000_000));
    assert!(site.describe(&topic).settings.contains("throttled"));
    site.apply(&site.undo(&slow));
    site.wait_for_replicas(&topic, &before);

    let [first, late] = [(); 2].map(|()| site.run("drain-broker -i broker=2"));
    let done = site.apply(&first);
    site.wait_for_replicas(&topic, &[&[1, 3], &[1, 3], &[3, 1]]);
    let offsets = site.layout("__consumer_offsets");
    assert!(
        offsets
            .iter()
            .all(|(replicas, _)| replicas.len() == 2 && !replicas.contains(&2))
    );
    site.desk.approve(&late).exits(4).says("since the plan");
    site.apply(&site.undo(&done));
    site.wait_for_replicas(&topic, &before);
    assert_eq!(
        (site.throttles(&topic), site.kafka.records(&topic, 0).len()),
        (0, 40)
    );
}

#[test]
fn a_broker_that_has_just_died_does_not_count_and_is_drained() {
    let site = Site::of_controllers();
    let topic = site.filled_topic(&[&[2, 3], &[1, 2]], 100);
    let check = |brokers: &str| site.run(&format!("check-broker-stop -i brokers={brokers}"));
    wait_for("a safe stop", || {
        check("2").at("/steps/safe_to_stop/verdict") == "safe"
    });
    let hosted = site.through_proxy("check-broker-stop -i brokers=2", DESCRIBE_LOG_DIRS);
    assert_eq!(hosted.text("/steps/safe_to_stop/verdict"), "unknown");
    hosted.says("does not offer DescribeLogDirs, as is usual for a hosted service");

    site.kafka.kill(3);
    let at_once = check("2");
    assert_eq!(at_once.text("/steps/safe_to_stop/verdict"), "unsafe");
    let ours = json!({ "topic": topic, "partition": 0, "effect": "offline", "in_sync": [2], "minimum": 1 });
    let named = at_once.at("/steps/safe_to_stop/partitions");
    assert!(named.as_array().unwrap().contains(&ours), "{named}");
    if is_at_least(4, "the KRaft quorum") {
        // If broker 3 led the quorum, the new leader may not have heard from the other voter yet.
        let left = at_once.at("/steps/safe_to_stop/quorum/left");
        assert!(left == 0 || left == 1, "{left}");
        wait_for("the one voter that would be left", || {
            check("2").at("/steps/safe_to_stop/quorum")
                == json!({ "voters": 3, "needed": 2, "left": 1 })
        });
        let health = site.run("cluster-health");
        health
            .says("quorum_degraded")
            .says("drain-broker -i broker=3");
        let status = site
            .kafka
            .tool("metadata-quorum", &["describe", "--status"]);
        let leader = status
            .lines()
            .find_map(|line| line.strip_prefix("LeaderId:"));
        assert_eq!(
            health.at("/steps/cluster_health/quorum/leader").to_string(),
            leader.unwrap().trim()
        );
    }

    let done = site.apply(&site.run("drain-broker -i broker=3"));
    site.wait_for_replicas(&topic, &[&[2, 1], &[1, 2]]);
    site.undo(&done).exits(4).says("would be on broker 3");
    assert_eq!(site.kafka.records(&topic, 0).len(), 2);
}

#[test]
fn leaders_are_elected_cleanly_and_only_with_consent_uncleanly() {
    let (site, [stale, moved, deleted]) = (
        Site::of_controllers(),
        ["stale", "moved", "deleted"].map(unique),
    );
    let kafka = site.kafka;
    kafka.create_topic_on(&stale, &[&[3, 2]]);
    kafka.create_topic_on(&moved, &[&[2, 1]]);
    kafka.create_topic_on(&deleted, &[&[2, 1]]);
    kafka.produce(&stale, 0, 3);
    kafka.stop(2);
    kafka.produce(&stale, 0, 4);
    kafka.stop(3);
    kafka.start(2);
    site.wait_for_replicas(&moved, &[&[2, 1]]);
    site.wait_for_replicas(&deleted, &[&[2, 1]]);
    wait_for("the partition to go offline", || {
        kafka.leaders(&stale) == [-1]
    });

    let preferred = format!("elect-leaders -i topic={moved}");
    (site.through_proxy(&preferred, ELECT_LEADERS).exits(1)).says("usual for a hosted service");
    assert_eq!(kafka.leaders(&moved), [1]);
    let done = site.apply(&site.run(&preferred));
    wait_for("the preferred leader", || kafka.leaders(&moved) == [2]);
    site.undo(&done).exits(2).says("The leaders stay");

    let late = site.run(&format!("elect-leaders -i topic={deleted}"));
    kafka.delete_topic(&deleted);
    site.desk
        .approve(&late)
        .exits(4)
        .says("was deleted since the plan");

    let unclean = format!("elect-leaders -i topic={stale} -i unclean=true");
    site.run(&unclean).exits(4).says("needs `allow_loss`");
    let waiting = site.run(&format!("{unclean} -i allow_loss=true"));
    site.apply(waiting.says("lost for good"));
    wait_for("the new leader", || kafka.leaders(&stale) == [2]);
    wait_for("the records that it had", || {
        kafka.watermarks(&stale, 0) == (0, 3)
    });
}
