//! Log folders, topic settings and abort markers.

use lagbook::internals::cluster::admin::AdminRequest;
use lagbook::internals::cluster::{OffsetQuery, only};
use lagbook::internals::model::admin::Resource;
use lagbook::internals::model::record::Record;

use crate::stage::{Stage, WITHIN};

crate::contract!(
    whole_log_folders_hold_every_replica,
    a_topic_setting_is_checked_by_name_and_value,
    an_abort_marker_ends_an_open_transaction,
);

fn broker(stage: &impl Stage) -> i32 {
    stage.reader().cluster(WITHIN).unwrap().brokers[0].id
}

fn whole_log_folders_hold_every_replica(stage: &impl Stage) {
    let [filled, empty] = stage.partitions();
    stage.append(&filled, &[Record::default()]);
    let admin = stage.reader().admin_reader();
    let folders = only(admin.whole_log_folders(&[broker(stage)], WITHIN)).unwrap();
    let folder = &folders[0];
    assert!(folder.sizes[&filled] > 0 && folder.sizes[&empty] == 0);
    assert!(folder.free_bytes <= folder.total_bytes);
}

fn a_topic_setting_is_checked_by_name_and_value(stage: &impl Stage) {
    let topic = stage.topic(1);
    for (key, value, is_taken) in [
        ("segment.ms", "3600000", true),
        ("segment.ms", "1h", false),
        ("segmant.ms", "3600000", false),
        ("cleanup.policy", "compact, delete", true),
        ("cleanup.policy", "remove", false),
    ] {
        let request = AdminRequest::Configure {
            resource: Resource::Topic(topic.clone()),
            values: vec![(key.into(), Some(value.into()))],
        };
        let answer = stage.reader().admin_reader().validate(&request, WITHIN);
        assert_eq!(answer.is_ok(), is_taken, "{key}={value}: {answer:?}");
    }
}

fn an_abort_marker_ends_an_open_transaction(stage: &impl Stage) {
    let [partition] = stage.partitions();
    stage.open_transaction(&partition);
    let (admin, led) = (
        stage.reader().admin_reader(),
        [(partition.clone(), broker(stage))],
    );
    let open = || only(admin.open_transactions(&led, WITHIN)).unwrap();
    let request = AdminRequest::AbortTransaction(partition.clone(), open().remove(0));
    assert_eq!(
        stage.writer().admin_writer().change(&request, WITHIN),
        [Ok(())]
    );
    assert_eq!(open(), []);
    assert_eq!(
        stage.offset(&partition, OffsetQuery::StableEnd),
        stage.offset(&partition, OffsetQuery::End)
    );
}
