use serde_json::Value;

use super::{Site, hours_from_now};
use crate::kafka::{Message, is_at_least, unique};

fn row_of<'a>(rows: &'a Value, topic: &str) -> &'a Value {
    let found = rows
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["topic"] == topic);
    found.unwrap_or_else(|| panic!("no {topic} in {rows:#}"))
}

#[test]
fn sizes_are_those_of_the_files_and_retention_that_cannot_act_is_named() {
    let site = Site::take();
    let [large, ahead, unrolled, keyed] = ["clicks", "orders", "audit", "sessions"].map(unique);
    site.kafka.create_topic_on(&large, &[&[1, 2], &[2, 3]]);
    let records = (0..40).map(|number| Message::new(number % 2, [7; 50_000]));
    site.kafka.send(&large, records);
    site.kafka.create_topic(&ahead, 1, &[]);
    let future = Message::new(0, "x").at(hours_from_now(1) - 60_000);
    site.kafka.send(&ahead, [future]);
    site.kafka.create_topic(&unrolled, 1, &[]);
    let stamps = [-20, 0].map(|hours| Message::new(0, "x").at(hours_from_now(hours)));
    site.kafka.send(&unrolled, stamps);
    let shorten = format!("shorten-retention -i topic={unrolled} -i retention=1h --allow-loss");
    site.apply(&site.run(&shorten));
    site.kafka
        .create_topic(&keyed, 1, &[("cleanup.policy", "compact")]);
    site.kafka.send(&keyed, [Message::new(0, "x").key("a")]);

    let ran = site.run("disk-usage");
    let usage = ran.exits(0).at("/steps/disk_usage");
    let on_disk = [(1, 0), (2, 0), (2, 1), (3, 1)].map(|(broker, partition)| {
        let log = format!("data-{broker}/{large}-{partition}/{:020}.log", 0);
        site.kafka.folder().join(log).metadata().unwrap().len()
    });
    let row = row_of(&usage["topics"], &large);
    assert_eq!(row["bytes"], on_disk.iter().sum::<u64>());
    assert!(row["bytes_per_second"].as_f64() > Some(0.0), "{row}");
    let sizes = usage["topics"].as_array().unwrap().iter().rev();
    assert!(sizes.map(|it| it["bytes"].as_u64()).is_sorted());
    for (topic, kind) in [
        (&ahead, "future_timestamps"),
        (&unrolled, "segment_not_rolling"),
        (&keyed, "compacted_only_grows"),
    ] {
        assert_eq!(row_of(&usage["findings"], topic)["kind"], kind);
    }

    assert_eq!(usage["folders"].as_array().unwrap().len(), 3);
    if is_at_least(3, "the size of a disk") {
        let disk = rustix::fs::statvfs(site.kafka.folder()).unwrap();
        assert_eq!(
            usage["folders"][0]["total_bytes"],
            disk.f_blocks * disk.f_frsize
        );
    }
}

#[test]
fn a_request_that_a_hosted_service_lacks_is_named() {
    const DESCRIBE_LOG_DIRS: i16 = 35;
    const INCREMENTAL_ALTER_CONFIGS: i16 = 44;
    const DESCRIBE_PRODUCERS: i16 = 61;
    let mut site = Site::take();
    let topic = format!("-i topic={}", site.kafka.topic(1));
    site.flags = format!("--bootstrap-server {}", site.kafka.proxied_bootstrap());
    let lacking = [
        DESCRIBE_LOG_DIRS,
        INCREMENTAL_ALTER_CONFIGS,
        DESCRIBE_PRODUCERS,
    ];
    site.kafka
        .proxy()
        .offer_at_most(&lacking.map(|key| (key, -1)));
    for (runbook, request) in [
        ("disk-usage".to_owned(), "DescribeLogDirs"),
        (
            format!("shorten-retention {topic} -i retention=1h"),
            "IncrementalAlterConfigs",
        ),
        (
            format!("abort-transaction {topic} -i partition=0"),
            "DescribeProducers",
        ),
    ] {
        site.run(&runbook)
            .exits(1)
            .says(&format!("does not offer {request}"))
            .says("hosted service");
    }
    site.kafka.proxy().offer_at_most(&[]);
}
