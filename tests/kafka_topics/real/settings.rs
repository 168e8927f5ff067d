use super::{Site, hours_from_now};
use crate::kafka::{Message, unique, wait_for};

#[test]
fn a_shorter_retention_deletes_unread_records_only_as_approved() {
    let (site, topic) = (Site::take(), unique("orders"));
    let [ahead, behind] = ["billing", "ledger"].map(unique);
    site.kafka
        .create_topic(&topic, 1, &[("segment.ms", "3600000")]);
    let old = (0..10).map(|_| Message::new(0, "old").at(hours_from_now(-10)));
    site.kafka.send(&topic, old);
    site.kafka.produce(&topic, 0, 2);
    site.kafka.commit(&ahead, &topic, &[(0, 10)]);
    site.kafka.commit(&behind, &topic, &[(0, 4)]);

    let shorten = format!("shorten-retention -i topic={topic} -i retention=1h");
    let loss = format!("`{behind}` would lose up to 6 unread records");
    site.run(&shorten).exits(4).says(&loss).says("--allow-loss");
    for (limit, exit) in [(5, 4), (6, 3)] {
        let step =
            format!("shorten_retention: {{ topic: {topic}, retention: 1h, allow_loss: true }}");
        let limits = format!("limits: {{ max_skipped: {limit} }}");
        let runbook = format!("version: 1\n{limits}\nsteps: [{step}, confirm: , execute: ]");
        site.desk.write("own.yaml", runbook);
        site.run("own.yaml").exits(exit);
    }

    for (group, rewound, before) in [(&ahead, 8, 10), (&behind, 3, 4)] {
        let stale = site.run(&format!("{shorten} --allow-loss"));
        site.kafka.commit(group, &topic, &[(0, rewound)]);
        site.desk
            .approve(&stale)
            .exits(4)
            .says("has grown since the plan");
        site.kafka.commit(group, &topic, &[(0, before)]);
    }
    assert_eq!(site.kafka.watermarks(&topic, 0), (0, 12));

    let waiting = site.run(&format!("{shorten} --allow-loss"));
    assert_eq!(waiting.at("/steps/shorten_retention/skipped"), 6);
    site.report(&waiting).says(&loss).says("It frees about");
    let done = site.apply(&waiting);
    assert!(
        site.describe(&topic)
            .settings
            .contains("retention.ms=3600000")
    );
    wait_for("the old segment to go", || {
        site.kafka.watermarks(&topic, 0) == (10, 12)
    });
    let undoing = site.undo(&done);
    undoing.says("deleted since are gone");
    site.apply(&undoing);
    assert!(!site.describe(&topic).settings.contains("retention.ms"));
}

#[test]
fn a_size_limit_is_judged_by_the_unread_records_own_sizes() {
    let (site, group) = (Site::take(), unique("billing"));
    let topic = site.kafka.topic(1);
    site.kafka.produce(&topic, 0, 200);
    site.kafka
        .send(&topic, (0..5).map(|_| Message::new(0, [7; 20_000])));
    let shorten = format!("shorten-retention -i topic={topic} -i retention=50KB");
    // By the average size, half of the records would stay.
    site.kafka.commit(&group, &topic, &[(0, 200)]);
    site.run(&shorten)
        .exits(4)
        .says("would lose up to 5 unread");
    site.kafka.commit(&group, &topic, &[(0, 203)]);
    site.run(&shorten).exits(3);
}

#[test]
fn a_setting_is_checked_by_the_broker_and_read_back_in_its_spelling() {
    let site = Site::take();
    let topic = site.kafka.topic(1);
    let set = |key: &str, value: &str| {
        site.run(&format!(
            "set-topic-config -i topic={topic} -i key={key} -i 'value={value}'"
        ))
    };
    set("retension.ms", "1").exits(4).says("retension.ms");
    set("retention.ms", "soon").exits(4).says("soon");
    let stale = set("min.cleanable.dirty.ratio", "0.3");
    site.apply(&set("min.cleanable.dirty.ratio", ".10"));
    site.desk.approve(&stale).exits(4).says("since the plan");
    site.apply(&set("cleanup.policy", "compact"));

    // A limit that is harmless under `compact` deletes once the policy has changed.
    let stale = set("retention.ms", "1000");
    site.apply(&set("cleanup.policy", "compact, delete"));
    site.desk
        .approve(&stale)
        .exits(4)
        .says("would now delete records");
    let settings = site.describe(&topic).settings;
    assert!(
        settings.contains("min.cleanable.dirty.ratio=0.1")
            && settings.contains("cleanup.policy=compact,delete")
            && !settings.contains("retention.ms"),
        "{settings}"
    );
}

#[test]
fn a_lowered_minimum_lets_producers_write_and_is_a_follow_up_until_it_is_undone() {
    let (site, topic) = (Site::take(), unique("ledger"));
    site.kafka.create_topic_on(&topic, &[&[1, 3]]);
    let set = format!("set-topic-config -i topic={topic} -i key=min.insync.replicas -i value");
    site.apply(&site.run(&format!("{set}=2")));
    site.kafka.stop(3);
    wait_for("writes to fail", || !site.kafka.takes_write(&topic));
    let incident = site.run("cluster-health").text("/incident");

    let waiting = site.run(&format!("{set}=1"));
    waiting.says("once it is on 1 broker");
    let done = site.apply(&waiting);
    wait_for("writes to succeed", || site.kafka.takes_write(&topic));
    let postmortem = || {
        let line = format!("report {incident} --postmortem --format markdown");
        site.desk.line(&line)
    };
    postmortem().says("from `2` to `1`. Keep that, or undo it.");

    site.apply(&site.undo(&done));
    wait_for("writes to fail again", || !site.kafka.takes_write(&topic));
    assert!(
        !postmortem()
            .exits(0)
            .stdout
            .contains("Keep that, or undo it")
    );
    site.kafka.start(3);
    wait_for("the broker to catch up", || site.kafka.takes_write(&topic));
}
