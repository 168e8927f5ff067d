use serde_json::{Value, json};

use super::{Site, hours_from_now};
use crate::kafka::Message;

#[test]
fn records_are_found_by_key_header_text_and_time() {
    let site = Site::take();
    let topic = site.kafka.topic(4);
    (0..4).for_each(|partition| site.kafka.produce(&topic, partition, 50));
    // Java's partitioner puts the key on partition 2, and librdkafka's on 1.
    site.kafka.send(
        &topic,
        [
            Message::new(2, "marker-paid")
                .key("foobar")
                .header("trace", "a=1"),
            Message::new(0, "marker-moved")
                .key("foobar")
                .header("trace", "b"),
            Message::new(3, "marker-late")
                .key("foobar2")
                .at(hours_from_now(-5)),
        ],
    );
    let find = |inputs: &str| site.run(&format!("find-records -i topic={topic} {inputs}"));
    let values = |inputs: &str| {
        let records = find(inputs).exits(0).at("/steps/find_records/records");
        let values = records
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["value"].as_str().unwrap());
        let mut values: Vec<String> = values.map(|it| it.replace("marker-", "")).collect();
        values.sort();
        Value::from(values)
    };
    assert_eq!(values("-i key=foobar"), json!(["moved", "paid"]));
    assert_eq!(values("-i key=foobar -i max_records=101"), json!(["paid"]));
    assert_eq!(values("-i header=trace"), json!(["moved", "paid"]));
    assert_eq!(values("-i header=trace=a=1"), json!(["paid"]));
    assert_eq!(values("-i text=er-la"), json!(["late"]));
    assert_eq!(values("-i since=6h -i until=4h"), json!(["late"]));
    assert_eq!(values("-i key=foobar2 -i since=1h"), json!([]));

    for (inputs, is_recorded) in [("", false), ("-i show_records=true", true)] {
        let ran = find(&format!("-i key=foobar {inputs}"));
        assert_eq!(ran.at("/steps/find_records/searched"), 203);
        let journal = format!("runs/{}/journal.jsonl", ran.run());
        let journal = std::fs::read_to_string(site.desk.state_dir().join(journal)).unwrap();
        assert_eq!(journal.contains("marker-paid"), is_recorded);
    }
}
