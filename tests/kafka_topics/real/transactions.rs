use super::Site;
use crate::kafka::{Message, is_at_least, retry, unique, wait_for};

#[test]
fn only_the_transaction_that_hangs_is_aborted() {
    if !is_at_least(3, "the proof that a transaction hangs") {
        return;
    }
    let (site, topic) = (Site::take(), unique("orders"));
    site.kafka.create_topic_on(&topic, &[&[1]]);
    let abort = format!("abort-transaction -i topic={topic} -i partition=0");
    // A broker that an earlier test has restarted may still be loading transactions.
    let plan = || {
        retry("the proof", || match site.run(&abort) {
            ran if ran.code == 3 => Ok(ran),
            ran => Err(ran.stdout),
        })
    };
    site.kafka.produce(&topic, 0, 2);
    site.run(&abort).exits(0);

    site.kafka.orphan_transaction(&topic, 515_151);
    let stale = plan();
    let by_hand = [
        "abort",
        "--topic",
        &topic,
        "--partition",
        "0",
        "--start-offset",
        "2",
    ];
    site.kafka.tool("transactions", &by_hand);
    site.kafka.orphan_transaction(&topic, 626_262);
    site.desk
        .approve(&stale)
        .exits(4)
        .says("has ended or been taken up since the plan");

    let live = site.kafka.transaction();
    live.send(&topic, [Message::new(0, "live")]);
    let waiting = plan();
    site.report(&waiting)
        .says("Producer 626262")
        .says("Another one stays open")
        .says("cannot be undone");
    let done = site.apply(&waiting);
    site.undo(&done).exits(2).says("stays aborted");
    site.run(&abort)
        .exits(4)
        .says("its coordinator still knows")
        .says("restart it");

    live.commit();
    wait_for("the commit's marker", || {
        site.kafka.watermarks(&topic, 0).1 == 8
    });
    let committed = site.kafka.records(&topic, 0).into_iter();
    assert_eq!(Vec::from_iter(committed.map(|it| it.offset)), [0, 1, 5]);
}
