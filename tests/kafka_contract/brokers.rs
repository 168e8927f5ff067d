//! The quorum, leaders and minimums.

use lagbook::internals::cluster::admin::AdminRequest;
use lagbook::internals::model::partition::TopicPartition;
use lagbook::internals::model::reading::FaultKind;

use crate::stage::{Stage, WITHIN, kind, rejection};

crate::contract!(
    a_quorum_is_led_by_a_voter_that_is_caught_up,
    a_needless_election_succeeds_and_leaves_the_epoch,
    minimums_are_answered_per_topic,
);

fn a_quorum_is_led_by_a_voter_that_is_caught_up(stage: &impl Stage) {
    let admin = stage.reader().admin_reader();
    let quorum = admin.quorum(WITHIN).unwrap();
    assert_eq!(quorum.is_some(), admin.controller_time(WITHIN).is_ok());
    if let Some(quorum) = quorum {
        let leader = quorum.voters.iter().find(|it| it.id == quorum.leader);
        assert!(leader.unwrap().is_caught_up());
    }
}

fn a_needless_election_succeeds_and_leaves_the_epoch(stage: &impl Stage) {
    let [partition] = stage.partitions();
    let partitions = vec![partition.clone(), TopicPartition::new(&partition.topic, 9)];
    let epochs = || {
        stage
            .reader()
            .admin_reader()
            .leader_epochs(&partitions, WITHIN)
    };
    let before = epochs();
    assert!(before[0].is_ok());
    assert_eq!(kind(&before[1]), FaultKind::NotFound);
    for unclean in [false, true] {
        let partitions = partitions.clone();
        let request = AdminRequest::Elect {
            partitions,
            unclean,
        };
        let answers = stage.writer().admin_writer().change(&request, WITHIN);
        assert_eq!(answers[0], Ok(()));
        assert_eq!(rejection(&answers[1]), FaultKind::NotFound);
    }
    assert_eq!(epochs(), before);
}

fn minimums_are_answered_per_topic(stage: &impl Stage) {
    let topics = [stage.topic(1), stage.name()];
    let answers = stage.reader().admin_reader().min_in_sync(&topics, WITHIN);
    assert_eq!(answers[0], Ok(Some(1)));
    assert_eq!(kind(&answers[1]), FaultKind::NotFound);
}
