//! A real Prometheus, filled with ten minutes of each exporter's series.

use std::collections::BTreeMap;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use lagbook::internals::model::evidence::{Committed, PartitionSample, Sample};
use lagbook::internals::model::partition::TopicPartition;
use lagbook::internals::prometheus::{Error, PastOffsets, Prometheus, Scraped};

use super::{AMPLE, free_address, setup};
use crate::cli::Desk;

const ODD_NAME: &str = "a\"} or {b=~\\.*|é (#-&~)\n";
const SCRAPES: i64 = 40;
/// At the last scrape. Each scrape adds 150, and the commit is 100 behind.
const END: i64 = 50_000;
const HOUR: Duration = Duration::from_secs(3600);

/// Lines of OpenMetrics, by metric.
struct Backfill {
    now: i64,
    lines: BTreeMap<String, String>,
}

impl Backfill {
    /// `value` is given the number of scrapes still to come.
    fn add(&mut self, metric: &str, labels: &str, ended: i64, value: impl Fn(i64) -> Option<i64>) {
        for left in (0..SCRAPES).rev() {
            let at = self.now - ended - 15 * left;
            let line = value(left).map(|value| format!("{metric}{{{labels}}} {value} {at}\n"));
            self.lines.entry(metric.into()).or_default().extend(line);
        }
    }

    fn offsets(&mut self, metric: &str, labels: &str, last: i64) {
        self.add(metric, labels, 0, |left| Some(last - 150 * left));
    }

    /// The group's topic is `t`.
    fn kafka_exporter(&mut self, group: &str, source: &str, ended: i64, end: i64) {
        let group = format!("{source},consumergroup={}", serde_json::json!(group));
        let (commits, partition) = (
            "kafka_consumergroup_current_offset",
            r#"topic="t",partition="0""#,
        );
        self.add(commits, &format!("{group},{partition}"), ended, |left| {
            Some(if left == SCRAPES - 1 {
                -1
            } else {
                end - 100 - 150 * left
            })
        });
        let ends = format!("{source},{partition}");
        self.add(
            "kafka_topic_partition_current_offset",
            &ends,
            ended,
            |left| Some(end - 150 * left),
        );
        self.add("kafka_consumergroup_members", &group, ended, |_| Some(3));
    }
}

fn backfill(now: i64) -> String {
    let mut all = Backfill {
        now,
        lines: BTreeMap::new(),
    };
    all.kafka_exporter("shared", r#"cluster="ours",instance="1""#, 0, END);
    all.kafka_exporter("shared", r#"cluster="ours",instance="2""#, 7, END - 70);
    all.kafka_exporter("shared", r#"cluster="ahead""#, 0, END * 2);
    all.kafka_exporter("shared", r#"cluster="behind""#, 0, END / 5);
    all.kafka_exporter(ODD_NAME, r#"cluster="odd""#, 0, END);
    all.kafka_exporter("ahead", r#"cluster="a""#, 0, END + 2000);
    all.kafka_exporter("behind", r#"cluster="b""#, 0, END / 5);
    all.kafka_exporter("stale", r#"cluster="s""#, 300, END);
    all.kafka_exporter("twins", r#"cluster="east""#, 0, END);
    all.kafka_exporter("twins", r#"cluster="west""#, 10, END - 1200);

    let partition = r#"topic="t",partition="0""#;
    for (owner, scrapes) in [
        ("a", 0..10),
        ("b", 10..SCRAPES - 1),
        ("unknown", SCRAPES - 1..SCRAPES),
    ] {
        let labels = format!(r#"group="lag-exporter",{partition},consumer_id="{owner}""#);
        all.add("kafka_consumergroup_group_offset", &labels, 0, |left| {
            scrapes.contains(&left).then_some(END - 100 - 150 * left)
        });
    }
    all.offsets("kafka_partition_latest_offset", partition, END);
    let labels = format!(r#"consumer_group="burrow",owner="a",{partition}"#);
    all.offsets("burrow_kafka_consumer_current_offset", &labels, END - 100);
    all.offsets("burrow_kafka_topic_partition_offset", partition, END);
    let labels = format!(r#"consumer_group_id="confluent",{partition}"#);
    let confluent = "confluent_kafka_server_consumer_lag_offsets";
    all.add(confluent, &labels, 180, |_| Some(100));
    all.add(
        confluent,
        r#"consumer_group_id="sums",topic="t""#,
        0,
        |_| Some(100),
    );

    let partition = r#"redpanda_topic="t",redpanda_partition="0""#;
    let labels = format!(r#"redpanda_group="redpanda",instance="1",shard="0",{partition}"#);
    all.offsets(
        "redpanda_kafka_consumer_group_committed_offset",
        &labels,
        END - 100,
    );
    let labels = format!(r#"redpanda_namespace="kafka",instance="2",{partition}"#);
    all.offsets("redpanda_kafka_max_offset", &labels, END);
    let partition = r#"topic_name="t",partition_id="0""#;
    let labels = format!(r#"group_id="kminion",{partition}"#);
    all.add(
        "kminion_kafka_consumer_group_topic_partition_lag",
        &labels,
        0,
        |_| Some(100),
    );
    all.offsets(
        "kminion_kafka_topic_partition_high_water_mark",
        partition,
        END,
    );
    all.lines.into_values().collect::<String>() + "# EOF\n"
}

struct Server {
    child: Child,
    desk: Desk,
    address: String,
}

impl Server {
    fn start(series: String) -> Self {
        const NEEDS: &str = "this test needs the package prometheus";
        let (desk, address) = (Desk::new(), free_address());
        desk.write("series", series);
        desk.write("prometheus.yml", "");
        let filled = Command::new("promtool")
            .args([
                "tsdb",
                "create-blocks-from",
                "openmetrics",
                "series",
                "data",
            ])
            .current_dir(desk.path())
            .output()
            .expect(NEEDS);
        assert!(filled.status.success(), "{filled:?}");
        let child = Command::new("prometheus")
            .args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"])
            .arg(format!("--web.listen-address={address}"))
            .current_dir(desk.path())
            .stderr(Stdio::null())
            .spawn()
            .expect(NEEDS);
        let (server, began) = (
            Self {
                child,
                desk,
                address,
            },
            Instant::now(),
        );
        while let Err(error) = server.client("").survey(&[], AMPLE) {
            assert!(began.elapsed() < AMPLE, "{error}");
            std::thread::sleep(Duration::from_millis(50));
        }
        server
    }

    fn client(&self, keys: &str) -> Prometheus {
        let keys = format!("prometheus: {{ url: 'http://{}', {keys} }}", self.address);
        Prometheus::new(
            setup(&self.desk, &keys).prometheus.unwrap(),
            Default::default(),
        )
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = (self.child.kill(), self.child.wait());
    }
}

#[test]
fn each_group_gets_the_series_of_its_own_cluster_or_a_reason() {
    let now = || chrono::Utc::now().timestamp();
    let last_scrape = now() - 1;
    let server = Server::start(backfill(last_scrape));
    let id = TopicPartition::new("t", 0);
    let sample = Sample {
        // The clock of this machine plays no part.
        at: Some(chrono::Utc::now() + chrono::TimeDelta::hours(2)),
        partitions: vec![PartitionSample {
            committed: Committed::At(END - 90),
            log_end: Some(END + 10),
            ..PartitionSample::unknown(id.clone())
        }],
        ..Sample::default()
    };
    let names = "shared ahead behind stale twins absent lag-exporter burrow redpanda kminion \
                 confluent sums";
    let names: Vec<&str> = names.split(' ').chain([ODD_NAME]).collect();
    let groups: Vec<_> = names.iter().map(|name| (*name, &sample)).collect();
    let least_age = now() - last_scrape - 1;
    let answers = server.client("").past(&groups, HOUR, AMPLE);
    let answers: BTreeMap<_, _> = names.into_iter().zip(answers).collect();
    let scraped = |name: &str| -> &Scraped {
        (answers[name].as_ref()).unwrap_or_else(|error| panic!("{name}: {error}"))
    };
    let values = |points: &[(Duration, i64)]| Vec::from_iter(points.iter().map(|it| it.1));
    let rising = |last: i64, count| Vec::from_iter((0..count).rev().map(|left| last - 150 * left));

    for (name, commits) in [
        ("shared", SCRAPES - 1),
        (ODD_NAME, SCRAPES - 1),
        ("lag-exporter", SCRAPES),
        ("burrow", SCRAPES),
        ("redpanda", SCRAPES),
    ] {
        let scraped = scraped(name);
        assert_eq!(
            values(&scraped.commits[&id]),
            rising(END - 100, commits),
            "{name}"
        );
        assert_eq!(values(&scraped.ends[&id]), rising(END, SCRAPES), "{name}");
        assert_eq!(
            (scraped.interval.as_millis(), scraped.lags.len()),
            (15_000, 0)
        );
    }
    let [a, b] = ["a", "b"].map(|id| &scraped("lag-exporter").owners[id]);
    let spans = [
        *a.end() - *a.start(),
        *b.start() - *a.end(),
        *b.end() - *b.start(),
    ];
    assert_eq!(
        spans.map(|it| it.as_secs_f64().round()),
        [135.0, 15.0, 420.0]
    );
    assert_eq!(scraped("lag-exporter").owners.len(), 2);
    let (age, members) = *scraped("shared").members.last().unwrap();
    assert_eq!(members, 3);
    assert!(
        (least_age..=now() - last_scrape + 1).contains(&(age.as_secs() as i64)),
        "{age:?}"
    );
    for (name, ends) in [("kminion", 1), ("confluent", 0)] {
        let scraped = scraped(name);
        assert_eq!(values(&scraped.lags[&id]), [100; SCRAPES as usize]);
        assert_eq!((scraped.commits.len(), scraped.ends.len()), (0, ends));
    }
    for (name, expected) in [
        ("ahead", "another cluster's"),
        ("behind", "another cluster's"),
        ("stale", "ended 5 min"),
        ("twins", "they differ in `cluster`"),
        ("absent", "no known exporter"),
        ("sums", "not by partition"),
    ] {
        let error = answers[name].as_ref().expect_err(name).to_string();
        assert!(error.contains(expected), "{name}: {error}");
    }

    let alone = |keys, name| {
        server
            .client(keys)
            .past(&[(name, &sample)], HOUR, AMPLE)
            .remove(0)
    };
    let east = alone("labels: { cluster: east }", "twins").unwrap();
    assert_eq!(values(&east.ends[&id]), rising(END, SCRAPES));
    assert_eq!(alone("", ODD_NAME).unwrap().members.len(), SCRAPES as usize);
    assert!(matches!(alone("", "shar.d"), Err(Error::NoSeries)));
    assert_eq!(
        server.client("").survey(&["burrow".into()], AMPLE).unwrap(),
        ["Burrow"]
    );
}
