//! Quotas, and the deletion of groups.

use lagbook::internals::cluster::admin::AdminRequest;
use lagbook::internals::cluster::{Written, only};
use lagbook::internals::model::quota::{QuotaEntity, QuotaKey, QuotaScope};
use lagbook::internals::model::reading::FaultKind;

use crate::stage::{Stage, WITHIN, kind, rejection};

crate::contract!(
    only_a_group_without_members_is_deleted,
    a_quota_comes_and_goes_by_itself,
);

fn change(stage: &impl Stage, request: AdminRequest) -> Written<()> {
    let writer = stage.writer().admin_writer();
    writer.change(&request, WITHIN).remove(0)
}

fn only_a_group_without_members_is_deleted(stage: &impl Stage) {
    let ([partition], group, live) = (stage.partitions(), stage.name(), stage.name());
    let delete = |group: &str| change(stage, AdminRequest::DeleteGroup(group.into()));
    stage.commit(&group, &partition, 0).unwrap();
    assert_eq!([delete(&group), delete(&group)], [Ok(()), Ok(())]);
    assert_eq!(stage.committed(&group, &partition), Ok(None));
    let described = only(stage.reader().groups(&[group], WITHIN));
    assert_eq!(kind(&described), FaultKind::NotFound);

    stage.join(&live, &partition.topic, 1, stage.protocols()[0]);
    assert_eq!(rejection(&delete(&live)), FaultKind::GroupActive);
    stage.leave(&live);
}

fn a_quota_comes_and_goes_by_itself(stage: &impl Stage) {
    let entity = QuotaEntity {
        user: QuotaScope::Default,
        client_id: QuotaScope::Named(stage.name()),
    };
    let set = |key, rate| {
        let entity = entity.clone();
        change(stage, AdminRequest::SetQuota { entity, key, rate }).unwrap();
    };
    // Brokers learn of a quota after the controller has answered.
    let becomes = |rates: [Option<f64>; 2]| {
        let began = std::time::Instant::now();
        loop {
            let quotas = stage.reader().admin_reader().quotas(WITHIN).unwrap();
            let found = QuotaKey::ALL.map(|key| quotas.get(&(entity.clone(), key)).copied());
            if found == rates {
                return;
            }
            assert!(began.elapsed() < WITHIN, "{found:?}");
            std::thread::sleep(WITHIN / 2000);
        }
    };
    set(QuotaKey::ProducerByteRate, Some(2e6));
    set(QuotaKey::ConsumerByteRate, Some(3e6));
    becomes([Some(2e6), Some(3e6)]);
    set(QuotaKey::ConsumerByteRate, None);
    becomes([Some(2e6), None]);
    set(QuotaKey::ProducerByteRate, None);
    becomes([None, None]);
}
