//! Quotas, read back with Kafka's own tool.

use crate::cli::{Desk, Ran};
use crate::kafka::{Kafka, unique};

#[test]
fn a_quota_is_set_and_undone_to_its_old_value_or_its_absence() {
    let (kafka, desk) = (Kafka::shared(), Desk::new());
    let (client, user) = (unique("noisy"), unique("nobody"));
    let plan = |inputs: &str| {
        desk.json(&format!(
            "run set-quota --bootstrap-server {} --timeout 60s -i client_id={client} {inputs}",
            kafka.bootstrap()
        ))
    };
    let described = |more: &[&str]| {
        let arguments = [&["--describe", "--client", &client], more].concat();
        kafka.tool("configs", &arguments)
    };
    let undo = |done: &Ran| desk.approve(&desk.json(&format!("undo {}", done.run())));
    kafka.set_fetch_quota(std::slice::from_ref(&client), 4096.0);

    let done = desk.approve(&plan(
        "-i producer_byte_rate=2MB -i consumer_byte_rate=none",
    ));
    assert_eq!(done.exits(0).at("/change"), "applied");
    let now = described(&[]);
    assert!(
        now.contains("producer_byte_rate=2000000") && !now.contains("consumer_"),
        "{now}"
    );
    undo(&done).exits(0);
    let now = described(&[]);
    assert!(
        now.contains("consumer_byte_rate=4096") && !now.contains("producer_"),
        "{now}"
    );

    let both = desk.approve(&plan(&format!("-i user={user} -i consumer_byte_rate=1MiB")));
    both.exits(0);
    assert!(described(&["--user", &user]).contains("consumer_byte_rate=1048576"));

    let stale = plan("-i consumer_byte_rate=1MB");
    stale
        .exits(3)
        .says("no effect on a client that fits a more specific");
    kafka.set_fetch_quota(std::slice::from_ref(&client), 8192.0);
    assert!(described(&[]).contains("consumer_byte_rate=8192"));
    desk.approve(&stale)
        .exits(4)
        .says("has changed to 8.2 KB a second");
}
