//! Clusters, columns and assignments, in the forms that other tools give them.

use lagbook::internals::model::evidence::Committed;
use lagbook::internals::paste::parse;

use crate::{figures, fixture, only_sample, read};

const HEADER: &str =
    "GROUP TOPIC PARTITION CURRENT-OFFSET LOG-END-OFFSET LAG CONSUMER-ID HOST CLIENT-ID";
const TOOL: &str = "kafka-consumer-groups.sh --describe --group g";

fn clusters(text: &str) -> Vec<String> {
    read(text)
        .groups
        .into_iter()
        .map(|group| group.cluster.unwrap_or_default())
        .collect()
}

#[test]
fn commands_tell_clusters_apart() {
    let table = format!("{HEADER}\ng t 0 5 9 4 c /192.0.2.1 c");
    for (first, second, expected) in [
        (
            "TOOL --bootstrap-server a:1,b:1",
            "TOOL --bootstrap-server=B:1,c:1",
            &[""][..],
        ),
        ("TOOL --bootstrap-server a:1", "TOOL", &[""]),
        (
            "TOOL --bootstrap-server a:1",
            "TOOL --bootstrap-server a:2",
            &["a:1", "a:2"],
        ),
        (
            "TOOL --bootstrap-server $EAST",
            "TOOL --bootstrap-server \"$WEST\"",
            &["$EAST", "$WEST"],
        ),
        (
            "TOOL \\\n  --bootstrap-server a:1",
            "kafka-consumer-groups \\\n --bootstrap-server b:1 \\\n --describe",
            &["a:1", "b:1"],
        ),
        (
            "rpk group describe g -X brokers=a:1",
            "rpk group describe g --brokers me:hunter2@b:1",
            &["a:1", "b:1"],
        ),
        (
            "kafkactl --context a describe cg g",
            "kaf group describe g -b b:1",
            &["a", "b:1"],
        ),
        (
            "kubectl -n east exec k-0 -- TOOL --bootstrap-server localhost:9092",
            "[me@west ~]$ TOOL --bootstrap-server localhost:9092",
            &["east/k/localhost:9092", "west/localhost:9092"],
        ),
        (
            "kubectl -n east exec k-0 -- TOOL --bootstrap-server k:1",
            "kubectl exec -n west k-0 -- TOOL --bootstrap-server k:1",
            &["east/k:1", "west/k:1"],
        ),
        (
            "kubectl -n east exec k-0 -- TOOL --bootstrap-server k.example:1",
            "kubectl -n west exec k-0 -- TOOL --bootstrap-server k.example:1",
            &[""],
        ),
        (
            "docker exec -it east TOOL --bootstrap-server :1",
            "docker exec -u root west /bin/TOOL --bootstrap-server :1",
            &["east/:1", "west/:1"],
        ),
        (
            "kubectl exec k-0 -- TOOL --bootstrap-server :1",
            "kubectl exec k-1 -- TOOL --bootstrap-server :1",
            &[""],
        ),
    ] {
        let text = format!("{first}\n{table}\n{second}\n{table}").replace("TOOL", TOOL);
        assert_eq!(clusters(&text), expected, "{text}");
    }
    let two = fixture("leading-column").replace(
        "00aa1 | dock-crane     |   4",
        "00bb2 | dock-crane     |   4",
    );
    assert_eq!(clusters(&two), ["lkc-00aa1", "lkc-00bb2"]);
}

#[test]
fn an_unknown_column_keeps_its_place_wherever_it_stands() {
    let (headings, cells) = (
        [
            "Group",
            "Topic",
            "Partition",
            "Current offset",
            "End offset",
            "Lag",
        ],
        ["g", "t", "0", "5", "9", "4"],
    );
    for separator in [",", ";", "\t", " | ", "   "] {
        for (heading, cell) in [("Zone", "east"), ("Max lag", "77"), ("Lag in seconds", "3")] {
            for place in 0..=headings.len() {
                let line = |row: &[&str], extra| {
                    [&row[..place], &[extra], &row[place..]]
                        .concat()
                        .join(separator)
                };
                let text = format!("{}\n{}", line(&headings, heading), line(&cells, cell));
                assert_eq!(
                    figures(&read(&text)),
                    ["g: 1 (0) lag 4, ? members"],
                    "{text}"
                );
                assert_eq!(
                    only_sample(&text).partitions[0].committed,
                    Committed::At(5),
                    "{text}"
                );
            }
        }
    }
    let numbered = ",group,topic,partition,lag\n0,g,t,0,\"1,200\"\n1,g,t,1,30.0";
    assert_eq!(figures(&read(numbered)), ["g: 2 (0) lag 1230, ? members"]);
    let capitals = format!("ZONE {HEADER}\neast g t 0 5 9 4 c /192.0.2.1 c");
    assert_eq!(figures(&read(&capitals)), ["g: 1 (0) lag 4, 1 members"]);
}

#[test]
fn times_before_the_rows_make_samples_of_one_group() {
    let expected = ["g: 1 (0) lag 4, 1 members", "g: 1 (0) lag 24, 1 members"];
    for (early, late, apart) in [
        ("2026-03-09T03:00:00Z", "2026-03-09T03:01:00Z", Some(60)),
        ("2026-03-09 03:00:00", "2026-03-09 03:00:30", Some(30)),
        (
            "Mon Mar  9 03:00:00 UTC 2026",
            "Mon Mar  9 03:02:00 UTC 2026",
            Some(120),
        ),
        ("23:59:30", "00:00:30", Some(60)),
        ("01/02/2026 03:00", "01/02/2026 03:01", None),
    ] {
        let rows = [
            format!("{early} g t 0 5 9 4 c /192.0.2.1 c"),
            format!("{late} g t 0 6 30 24 c /192.0.2.1 c"),
        ];
        for [first, second] in [[&rows[0], &rows[1]], [&rows[1], &rows[0]]] {
            let paste = read(&format!("TIME {HEADER}\n{first}\n{second}"));
            assert_eq!(figures(&paste), expected, "{early}");
            let times = paste.groups[0].samples[0]
                .at
                .zip(paste.groups[0].samples[1].at);
            assert_eq!(
                times.map(|(early, late)| (late - early).num_seconds()),
                apart,
                "{early}"
            );
        }
        assert_eq!(
            figures(&read(&format!("{HEADER}\n{}", rows.join("\n")))),
            expected,
            "{early}"
        );
    }
    let commit_times = "Topic,Partition,Lag,Timestamp\nt,0,900,1773025200\nt,1,0,1773025260";
    assert_eq!(
        figures(&read(commit_times)),
        ["?: 2 (0) lag 900, ? members"]
    );
}

#[test]
fn every_form_of_assignment_names_its_partitions() {
    let offsets = format!("{HEADER}\ng t 0 5 5 0 m-1 /192.0.2.1 c\n");
    for members in [
        "GROUP CONSUMER-ID HOST CLIENT-ID #PARTITIONS ASSIGNMENT\ng m-1 /192.0.2.1 c 3 t(0,1), u(0)",
        "GROUP CONSUMER-ID HOST CLIENT-ID #PARTITIONS CURRENT-EPOCH CURRENT-ASSIGNMENT TARGET-EPOCH TARGET-ASSIGNMENT\n\
         g m-1 /192.0.2.1 c 3 4 t:0,1;u:0 5 t:0;v:0",
        "MEMBER-ID CLIENT-ID HOST ASSIGNMENT\nm-1 c /192.0.2.1 t:0,1 u:0",
    ] {
        let sample = only_sample(&format!("$ {TOOL}\n{offsets}{members}"));
        let owned: Vec<String> = sample.members.unwrap()[0]
            .assignment
            .iter()
            .map(ToString::to_string)
            .collect();
        assert_eq!(owned, ["t:0", "t:1", "u:0"], "{members}");
    }
}

#[test]
fn kaf_gives_several_topics_and_its_members() {
    let rest = "  lamps:\n    Partition  Group Offset  High Watermark  Lag  Metadata\n    0  1  8  7  some text\n    \
                Total  1  7\nMembers:\n  post-1:\n    Host:  /192.0.2.9\n    Assignments:\n      Topic   Partitions\n      \
                -----   ----------\n      faults  [0 1]\n      lamps   [0]\n";
    let text = fixture("kaf") + rest;
    assert_eq!(
        figures(&read(&text)),
        ["lamp-posts: 3 (0) lag 650, 1 members"]
    );
    assert_eq!(only_sample(&text).gaps, [""; 0]);
    let cut: Vec<&str> = text.lines().filter(|line| !line.contains("515")).collect();
    assert!(
        only_sample(&cut.join("\n"))
            .gaps
            .join(" ")
            .contains("total lag is 650, and the rows shown add up to 647")
    );
}

#[test]
fn ksqldb_gives_several_groups_and_topics() {
    let one = fixture("ksqldb");
    let topic = one[one.find("Kafka topic").unwrap()..].replace("tolls", "gates");
    let text = format!(
        "{one}\n{topic}\nConsumer Group       : new\n<no offsets committed by this group yet>\n"
    );
    let expected = [
        "_confluent-ksql-default_query_CTAS_TOLLS_7: 4 (0) lag 1840, ? members",
        "new: 0 (0) lag ?, ? members",
    ];
    assert_eq!(figures(&read(&text)), expected);
    assert!(
        parse(&[&topic[topic.find(" Partition").unwrap()..]])
            .unwrap_err()
            .to_string()
            .contains("names no topic")
    );
}

#[test]
fn a_row_that_cannot_be_read_is_never_dropped_in_silence() {
    for text in [
        fixture("lag-only").replace("910", "9.1E+02"),
        "Lag,Topic,Partition\n0,t,1\n1.2K,t,0".into(),
        "Topic,Partition,Consumer ID,Current offset,End offset\nt,0,c,####,9100\nt,1,c,5,5".into(),
        fixture("monitor")
            .replace("} 480", "}")
            .replace("} -1", "} 0"),
    ] {
        assert_eq!(only_sample(&text).unknown_partitions(), 1, "{text}");
    }
}

#[test]
fn a_last_row_without_its_partition_is_missed_and_a_total_is_not_counted() {
    let export = "Topic,Partition,Consumer ID,Lag\nt,0,m,7\n";
    for text in [
        format!("{export}t,#REF!,m,900"),
        format!("{export}t,,m,900"),
        format!("{export}Total,,,907"),
        "TOPIC PARTITION LAG CONSUMER-ID\nt 0 7 m\nt ? 900 m".into(),
    ] {
        assert!(
            only_sample(&text)
                .gaps
                .join(" ")
                .contains("left out or garbled"),
            "{text}"
        );
    }
    for total in ["Total,,,7", "Total,0,,7", ",Sum,,7"] {
        assert_eq!(read(&format!("{export}{total}")), read(export), "{total}");
    }
}

#[test]
fn a_later_output_that_lacks_partitions_says_so() {
    let text = format!(
        "{HEADER}\ng t 0 5 5 0 c /192.0.2.1 c\ng t 1 5 905 900 c /192.0.2.1 c\ng t 0 6 6 0 c /192.0.2.1 c"
    );
    assert_eq!(
        read(&text).groups[0].samples[1].gaps,
        ["The latest output lacks `t:1`, which an earlier one has."]
    );
}

#[test]
fn a_topic_that_was_recreated_is_not_taken_for_outputs_in_reverse() {
    let text = format!(
        "{HEADER}\ng t 0 9000 9000 0 c /192.0.2.1 c\n{HEADER}\ng t 0 9000 20 -8980 c /192.0.2.1 c"
    );
    assert!(read(&text).groups[0].samples[1].partitions[0].is_beyond_end());
}

#[test]
fn each_exporter_is_read() {
    for (text, expected) in [
        (
            "# TYPE kafka_consumergroup_lag gauge\n\
             kafka_consumergroup_lag{consumergroup=\"a b\",partition=\"0\",topic=\"t\"} 1.234567e+06 1773025200000\n\
             kafka_consumergroup_lag_sum{consumergroup=\"a b\",topic=\"t\"} 1.234567e+06\n\
             kafka_consumergroup_members{consumergroup=\"a b\"} 0",
            "a b: 1 (0) lag 1234567, 0 members",
        ),
        (
            "kafka_partition_latest_offset{cluster_name=\"c\",topic=\"t\",partition=\"0\",} 90.0\n\
             kafka_consumergroup_group_offset{cluster_name=\"c\",group=\"g\",topic=\"t\",partition=\"0\",\
             member_host=\"/192.0.2.1\",consumer_id=\"m\",client_id=\"c\",} 50.0",
            "g: 1 (0) lag 40, 1 members",
        ),
        (
            "kminion_kafka_consumer_group_topic_partition_lag{group_id=\"g\", partition_id=\"0\", topic_name=\"t\"}\t4",
            "g: 1 (0) lag 4, ? members",
        ),
        (
            "burrow_kafka_consumer_partition_lag{cluster=\"c\",consumer_group=\"g\",partition=\"0\",topic=\"t\"} 7",
            "g: 1 (0) lag 7, ? members",
        ),
    ] {
        assert_eq!(figures(&read(text)), [expected]);
    }
    let scrape = fixture("monitor");
    let twice = format!("{scrape}{}", scrape.replace("480", "900"));
    assert_eq!(
        figures(&read(&twice)),
        [
            "salt-pans: 2 (1) lag 480, ? members",
            "salt-pans: 2 (1) lag 900, ? members"
        ]
    );
    let labelled =
        ["east", "west"].map(|name| scrape.replace('{', &format!("{{cluster=\"{name}\",")));
    assert_eq!(clusters(&labelled.concat()), ["east", "west"]);
}

#[test]
fn burrows_other_answers_are_read_and_a_cut_one_is_refused() {
    let whole = fixture("burrow");
    let answer: serde_json::Value =
        serde_json::from_str(whole.split_once('\n').unwrap().1).unwrap();
    let mut status = answer["status"].clone();
    assert_eq!(read(&status.to_string()), read(&whole));
    status["maxlag"] = status["partitions"][0].clone();
    status["partitions"] = serde_json::json!([]);
    let sample = only_sample(&status.to_string());
    assert!(
        sample.total_lag() == Some(480) && sample.gaps[0].contains("left out"),
        "{sample:?}"
    );

    let detail = r#"{"error":false,"topics":{"t":[{"offsets":[null,{"offset":3},{"offset":8}],"owner":"","current-lag":2}]},
                     "request":{"url":"/v3/kafka/east/consumer/g"}}"#;
    assert_eq!(figures(&read(detail)), ["g: 1 (0) lag 2, ? members"]);
    assert_eq!(only_sample(detail).partitions[0].log_end, Some(10));
    assert!(
        parse(&[&whole[..whole.len() - 200]])
            .unwrap_err()
            .to_string()
            .contains("cut or garbled")
    );
}
