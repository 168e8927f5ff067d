//! 100,000 rows as each tool prints them. Unless a name says otherwise, they are one group's 100
//! topics and 100 members.

const ROWS: usize = 100_000;
pub const LAG: i64 = 500;
const KAFKA: &str =
    "GROUP TOPIC PARTITION CURRENT-OFFSET LOG-END-OFFSET LAG CONSUMER-ID HOST CLIENT-ID\n";

/// A name, the number of rows in the latest samples, and the text.
type Layout = (&'static str, usize, fn() -> String);

pub const LAYOUTS: [Layout; 13] = [
    ("Kafka's tool", ROWS, || {
        table(KAFKA, |t, p| {
            format!("billing {t} {p} 1000000 1000500 500 {}", owner(p % 100))
        })
    }),
    ("Kafka's tool, 10,000 groups", ROWS, || {
        rows(KAFKA, |n| {
            format!(
                "billing-{} orders {} 1000000 1000500 500 {}",
                n / 10,
                n % 10,
                owner(n % 10)
            )
        })
    }),
    ("Kafka's tool, 10,000 outputs of one group", 10, || {
        rows(KAFKA, |n| {
            format!(
                "billing orders {} {} {} 500 {}",
                n % 10,
                1_000_000 + n,
                1_000_500 + n,
                owner(n % 10)
            )
        })
    }),
    ("Kafka's tool, with no header", ROWS, || {
        table("", |t, p| {
            format!("billing {t} {p} 1000000 1000500 500 {}", owner(p % 100))
        })
    }),
    ("Share groups", ROWS, || {
        table("GROUP TOPIC PARTITION START-OFFSET LAG\n", |t, p| {
            format!("billing {t} {p} 1000000 500")
        })
    }),
    ("rpk and kcl", ROWS, || {
        let header = "GROUP billing\nSTATE Stable\nTOPIC PARTITION CURRENT-OFFSET \
                      LOG-START-OFFSET LOG-END-OFFSET LAG MEMBER-ID CLIENT-ID HOST\n";
        table(header, |t, p| {
            format!(
                "{t} {p} 1000000 0 1000500 500 {} billing 10.0.0.7",
                member(p % 100)
            )
        })
    }),
    ("kafkactl", ROWS, || {
        let header = "TOPIC PARTITION NEWEST_OFFSET OLDEST_OFFSET CONSUMER_OFFSET LEAD LAG\n";
        table(header, |t, p| {
            format!("{t} {p} 1000500 0 1000000 1000000 500")
        })
    }),
    ("kaf", ROWS, || {
        table("Group ID: billing\nState: Stable\nOffsets:\n", |t, p| {
            let above =
                format!("  {t}:\n    Partition  Group Offset  High Watermark  Lag  Metadata\n");
            format!(
                "{}    {p}  1000000  1000500  500",
                if p == 0 { &above } else { "" }
            )
        })
    }),
    ("ksqlDB", ROWS, || {
        table("Consumer Group : billing\n", |t, p| {
            let above = format!(
                "Kafka topic : {t}\n Partition | Start Offset | End Offset | Offset | Lag\n"
            );
            format!(
                "{} {p} | 0 | 1000500 | 1000000 | 500",
                if p == 0 { &above } else { "" }
            )
        })
    }),
    ("CSV", ROWS, || {
        let header = "Topic,Partition,Consumer ID,Host,Consumer lag,Current offset,End offset\n";
        table(header, |t, p| {
            format!("{t},{p},{},/10.0.0.7,500,1000000,1000500", member(p % 100))
        })
    }),
    ("CSV with a column of 100 times", 1000, || {
        rows(
            "Time,Group,Topic,Partition,Current offset,End offset,Lag\n",
            |n| {
                format!(
                    "{},billing,orders,{},{},{},500",
                    1_773_025_200 + n % 100 * 60,
                    n / 100,
                    n % 100,
                    n % 100 + 500
                )
            },
        )
    }),
    ("Metrics, three lines a row", ROWS, || {
        let series = |name: &str, value: u32| {
            let group = if name.starts_with("topic") {
                ""
            } else {
                r#"consumergroup="billing","#
            };
            table("", |t, p| {
                format!(r#"kafka_{name}{{{group}partition="{p}",topic="{t}"}} {value}"#)
            })
        };
        series("consumergroup_current_offset", 1_000_000)
            + &series("consumergroup_lag", 500)
            + &series("topic_partition_current_offset", 1_000_500)
    }),
    ("Burrow's JSON", ROWS, || {
        let commit =
            r#"{"offset":1000000,"timestamp":1773025200000,"observedAt":1773025200000,"lag":500}"#;
        let rows = table("", |t, p| {
            let owner = format!(
                r#""owner":"/10.0.0.7","client_id":"billing-{}","status":"OK""#,
                p % 100
            );
            format!(
                r#"{{"topic":"{t}","partition":{p},{owner},"start":{commit},"end":{commit},"current_lag":500}},"#
            )
        });
        let totals = r#""partition_count":100000,"totallag":50000000"#;
        let rows = rows.trim_end_matches([',', '\n']);
        format!(
            r#"{{"error":false,"status":{{"cluster":"c","group":"billing","status":"OK","partitions":[{rows}],{totals}}}}}"#
        )
    }),
];

fn rows(header: &str, row: impl Fn(usize) -> String) -> String {
    (0..ROWS).fold(header.to_owned(), |text, number| text + &row(number) + "\n")
}

/// `row` gets a topic and a partition.
fn table(header: &str, row: impl Fn(String, usize) -> String) -> String {
    rows(header, |number| {
        row(format!("orders-{}", number / 1000), number % 1000)
    })
}

fn member(number: usize) -> String {
    format!("consumer-billing-{number}-0b7f6c1e-55d1-4b7e-9f0a-3f1f0a9c2d11")
}

fn owner(number: usize) -> String {
    format!("{} /10.0.0.7 consumer-billing-{number}", member(number))
}
