use super::{cluster, console_consume, console_produce, line};
use crate::cli::Desk;
use crate::items;
use crate::kafka::unique;

#[test]
fn keys_land_where_the_console_producer_puts_them() {
    let (kafka, desk) = (cluster(), Desk::new());
    let [ours, javas] = ["smoke", "java"].map(unique);
    for topic in [&ours, &javas] {
        kafka.create_topic_on(
            topic,
            &[&[1, 2, 3], &[2, 3, 1], &[3, 1, 2], &[1, 3, 2], &[2, 1, 3]],
        );
    }
    let lines: String = (0..40)
        .map(|n| format!("{}{n}\tvalue {n}\n", "é".repeat(n % 5)))
        .collect();
    desk.write("records.txt", &lines);
    let waiting = desk.json(&line(
        "smoke-test",
        &format!("topic={ours} file=records.txt"),
    ));
    assert!((0..5).all(|partition| kafka.watermarks(&ours, partition) == (0, 0)));
    let done = desk.approve(&waiting);
    assert_eq!(done.exits(0).at("/change"), "applied");
    assert!(done.at("/steps/round_trip/milliseconds").as_i64() > Some(0));

    let said = items(&done, "/steps/round_trip/records")
        .into_iter()
        .zip(lines.lines());
    let mut said = Vec::from_iter(said.map(|(it, line)| {
        format!(
            "Partition:{}\tOffset:{}\t{line}",
            it["partition"], it["offset"]
        )
    }));
    said.sort();
    console_produce(&javas, &lines, "none");
    assert_eq!(console_consume(&ours, 40), said);
    assert_eq!(console_consume(&javas, 40), said);
}

#[test]
fn a_mistyped_topic_is_not_created() {
    let typo = unique("typo");
    let ran = Desk::new().json(&line("smoke-test", &format!("topic={typo}")));
    ran.exits(1).says("there is no topic");
    assert!(!cluster().topic_names().contains(&typo));
}
