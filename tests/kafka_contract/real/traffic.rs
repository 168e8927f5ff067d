//! What goes over the wire, seen through the proxy.

use std::sync::{Mutex, MutexGuard, PoisonError};

use lagbook::internals::cluster::{OffsetQuery, WriteFault};
use lagbook::internals::model::group::GroupState;
use lagbook::internals::model::partition::TopicPartition;
use lagbook::internals::model::reading::FaultKind;
use lagbook::internals::model::record::Record;

use super::Real;
use crate::kafka::{Kafka, Proxy, wait_for};
use crate::stage::{Stage, WITHIN, connect_to, kind, range};

/// There is one proxy, so these tests take turns.
fn proxied() -> (Real, MutexGuard<'static, ()>) {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    Kafka::shared().proxy().take_requests();
    Kafka::shared().proxy().offer_at_most(&[]);
    (
        Real::through(connect_to(&Kafka::shared().proxied_bootstrap())),
        turn,
    )
}

#[test]
fn looking_sends_only_questions_and_not_one_for_each_partition() {
    // Fetch, ListOffsets, Metadata, OffsetFetch, FindCoordinator, DescribeGroups, ListGroups,
    // ApiVersions, DescribeConfigs and ConsumerGroupDescribe.
    const QUESTIONS: [i16; 10] = [1, 2, 3, 9, 10, 15, 16, 18, 32, 69];
    let (stage, _turn) = proxied();
    let (partitions, groups, reader) = (stage.partitions::<40>(), [stage.name()], stage.reader());
    let topics = [partitions[0].topic.clone()];
    stage.kafka.produce(&topics[0], 0, 3);
    stage.kafka.commit(&groups[0], &topics[0], &[(0, 1)]);

    let ends = |partition: &TopicPartition| {
        [OffsetQuery::Start, OffsetQuery::End].map(|it| (partition.clone(), it))
    };
    assert!(
        reader
            .offsets(
                &partitions.iter().flat_map(ends).collect::<Vec<_>>(),
                WITHIN
            )
            .iter()
            .all(Result::is_ok)
    );
    assert!(
        reader
            .stable_commits(&groups[0], &partitions, WITHIN)
            .iter()
            .all(Result::is_ok)
    );
    assert!(
        reader.groups(&groups, WITHIN)[0].is_ok() && reader.commits(&groups, WITHIN)[0].is_ok()
    );
    assert!(reader.list_groups(WITHIN).is_ok() && reader.list_topics(WITHIN).is_ok());
    assert!(reader.topic_settings(&topics, WITHIN)[0].is_ok());
    assert!(reader.records(&[range(&partitions[0], 0, 3)], WITHIN)[0].is_ok());

    let requests = stage.kafka.proxy().take_requests();
    assert!(
        requests.keys().all(|key| QUESTIONS.contains(key)),
        "{requests:?}"
    );
    assert!(
        requests[&Proxy::LIST_OFFSETS] + requests[&Proxy::OFFSET_FETCH] < partitions.len(),
        "{requests:?}"
    );
}

#[test]
fn a_write_whose_answer_is_lost_is_unanswered_and_never_sent_again() {
    let (stage, _turn) = proxied();
    let ([partition], group, kafka) = (stage.partitions(), stage.name(), stage.kafka);
    let lose_answer = |api_key, write: &dyn Fn() -> Option<WriteFault>| {
        kafka.proxy().cut_after_next(api_key);
        let fault = write();
        assert!(
            matches!(fault, Some(WriteFault::Unanswered(_))),
            "{fault:?}"
        );
        assert_eq!(kafka.proxy().take_requests()[&api_key], 1);
    };

    lose_answer(Proxy::OFFSET_COMMIT, &|| {
        stage.commit(&group, &partition, 5).err()
    });
    wait_for("the commit to land", || {
        stage.committed(&group, &partition) == Ok(Some(5))
    });
    let partitions = [partition.clone()];
    lose_answer(Proxy::OFFSET_DELETE, &|| {
        stage
            .writer()
            .remove_commits(&group, &partitions, WITHIN)
            .remove(0)
            .err()
    });
    wait_for("the removal to land", || {
        stage.committed(&group, &partition) == Ok(None)
    });
    let records = [Record::default()];
    lose_answer(Proxy::PRODUCE, &|| {
        stage
            .writer()
            .produce(&partition.topic, Some(0), &records, WITHIN)
            .remove(0)
            .err()
    });
    wait_for("the record to land", || {
        stage.offset(&partition, OffsetQuery::End) == Ok(Some(1))
    });
}

#[test]
fn a_question_whose_answer_is_lost_is_asked_again() {
    let (stage, _turn) = proxied();
    let ([partition], group) = (stage.partitions(), stage.name());
    stage.kafka.produce(&partition.topic, 0, 2);
    stage.kafka.commit(&group, &partition.topic, &[(0, 1)]);
    stage.kafka.proxy().cut_after_next(Proxy::LIST_OFFSETS);
    assert_eq!(stage.offset(&partition, OffsetQuery::End), Ok(Some(2)));
    stage.kafka.proxy().cut_after_next(Proxy::OFFSET_FETCH);
    assert_eq!(stage.committed(&group, &partition), Ok(Some(1)));
}

#[test]
fn many_groups_need_no_look_up_of_each_coordinator() {
    let (stage, _turn) = proxied();
    let ([partition], groups) = (stage.partitions(), [(); 60].map(|()| stage.name()));
    groups
        .iter()
        .zip(0..)
        .for_each(|(group, offset)| stage.commit(group, &partition, offset).unwrap());
    // A stall of the machine makes lagbook ask again, this time with look-ups.
    wait_for("a scan without look-ups", || {
        stage.kafka.proxy().take_requests();
        assert!(
            stage
                .reader()
                .groups(&groups, WITHIN)
                .iter()
                .all(Result::is_ok)
        );
        let commits = stage.reader().commits(&groups, WITHIN).into_iter();
        assert!(
            commits
                .map(|commits| commits.unwrap()[&partition].clone().unwrap().offset)
                .eq(0..60)
        );
        stage
            .kafka
            .proxy()
            .take_requests()
            .get(&Proxy::FIND_COORDINATOR)
            .is_none_or(|count| *count < groups.len() / 2)
    });
}

#[test]
fn the_old_versions_that_hosted_services_offer_are_enough() {
    // ListOffsets, Metadata, OffsetCommit, OffsetFetch, FindCoordinator, DescribeGroups,
    // ListGroups, DescribeConfigs, DescribeLogDirs, DescribeCluster and ConsumerGroupDescribe.
    const OFFERED: [(i16, i16); 11] = [
        (2, 2),
        (3, 5),
        (8, 3),
        (9, 3),
        (10, 1),
        (15, 2),
        (16, 2),
        (32, 1),
        (35, -1),
        (60, -1),
        (69, -1),
    ];
    let (stage, _turn) = proxied();
    stage.kafka.proxy().offer_at_most(&OFFERED);
    let ([partition], groups, reader) = (
        stage.partitions(),
        [stage.name(), stage.name()],
        stage.reader(),
    );
    stage.kafka.produce(&partition.topic, 0, 3);
    groups
        .iter()
        .zip(1..)
        .for_each(|(group, offset)| stage.commit(group, &partition, offset).unwrap());

    let commits = reader.commits(&groups, WITHIN).into_iter();
    assert!(
        commits
            .map(|commits| commits.unwrap()[&partition].clone().unwrap().offset)
            .eq([1, 2])
    );
    assert_eq!(stage.committed(&groups[1], &partition), Ok(Some(2)));
    assert!(
        reader
            .groups(&groups, WITHIN)
            .into_iter()
            .all(|group| group.unwrap().state == GroupState::Empty)
    );
    assert_eq!(
        kind(&reader.groups(&[stage.name()], WITHIN)[0]),
        FaultKind::NotFound
    );
    assert!(
        reader
            .list_groups(WITHIN)
            .unwrap()
            .iter()
            .any(|listing| listing.group == groups[0])
    );
    assert_eq!(
        stage.offset(&partition, OffsetQuery::StableEnd),
        Ok(Some(3))
    );
    assert!(reader.topic_settings(std::slice::from_ref(&partition.topic), WITHIN)[0].is_ok());
    assert_eq!(
        kind(&reader.admin_reader().log_folders(&[1], &[], WITHIN)[0]),
        FaultKind::Unsupported
    );
}

#[test]
fn reads_in_a_row_share_their_connections() {
    let (stage, _turn) = proxied();
    let [partition] = stage.partitions();
    stage.kafka.produce(&partition.topic, 0, 20);
    let read = |from| {
        let fetched = stage
            .reader()
            .records(&[range(&partition, from, from + 2)], WITHIN)
            .remove(0)
            .unwrap();
        assert!(
            fetched.complete
                && fetched
                    .records
                    .iter()
                    .map(|record| record.offset)
                    .eq(from..from + 2)
        );
    };
    // A stall of the machine can outlast a spare consumer.
    wait_for("ten reads without a new connection", || {
        read(18);
        stage.kafka.proxy().take_connections();
        (0..10).rev().for_each(|round| read(round * 2));
        stage.kafka.proxy().take_connections() == 0
    });
}
