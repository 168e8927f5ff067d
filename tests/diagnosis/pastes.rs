use lagbook::internals::diagnosis::{Thresholds, classify};
use lagbook::internals::model::evidence::{Committed, Evidence, PartitionSample, Sample};
use lagbook::internals::model::finding::FindingKind::*;
use lagbook::internals::model::finding::{Diagnosis, Trend};
use lagbook::internals::model::partition::TopicPartition;
use lagbook::internals::model::time::Timestamp;
use proptest::prelude::*;

/// Each paste is a commit and a log end for each partition, and each partition has its own owner.
fn diagnose(pastes: &[&[(i64, i64)]], apart: Option<i64>) -> Diagnosis {
    let row = |((committed, end), number)| PartitionSample {
        committed: Committed::At(committed),
        log_end: Some(end),
        member: Some(format!("member-{number}")),
        ..PartitionSample::unknown(TopicPartition::new("orders", number))
    };
    let sample = |(rows, index): (&&[(i64, i64)], i64)| Sample {
        at: apart.and_then(|apart| Timestamp::from_timestamp(index * apart, 0)),
        partitions: rows.iter().copied().zip(0..).map(row).collect(),
        pasted: true,
        ..Sample::default()
    };
    let evidence = Evidence {
        samples: pastes.iter().zip(0..).map(sample).collect(),
        ..Evidence::new("billing")
    };
    classify(&evidence, &Thresholds::default())
}

#[test]
fn one_paste_gives_no_trend_two_give_one_and_times_give_rates() {
    let (first, second) = (
        &[(1000, 9000), (1000, 9000)][..],
        &[(4000, 15_000), (4000, 15_000)][..],
    );
    let told = |diagnosis: Diagnosis| {
        (
            diagnosis.verdict,
            diagnosis.trend,
            diagnosis.rate_in,
            diagnosis.rate_out,
            diagnosis.began,
        )
    };
    assert_eq!(
        told(diagnose(&[first], None)),
        (Inconclusive, Trend::Unknown, None, None, None)
    );
    assert_eq!(
        told(diagnose(&[first, second], None)),
        (UnderProvisioned, Trend::Growing, None, None, None)
    );
    assert_eq!(
        told(diagnose(&[first, second], Some(60))),
        (
            UnderProvisioned,
            Trend::Growing,
            Some(200.0),
            Some(100.0),
            None
        )
    );
    assert_eq!(
        diagnose(&[first, second], None).findings[0].evidence,
        "2 of 2 partitions behind, with 12,000 records in and 6,000 records out."
    );
}

#[test]
fn pastes_without_times_show_a_stuck_partition_but_no_stalled_group() {
    let first = &[(1000, 9000), (5000, 5040), (5000, 5010)][..];
    assert_eq!(
        diagnose(&[first, &[(1000, 9600), (5600, 5630), (5600, 5620)]], None).verdict,
        StuckPartition
    );
    let frozen = [
        &[(1000, 9000), (1000, 9000)][..],
        &[(1000, 9100), (1000, 9100)],
    ];
    assert_eq!(diagnose(&frozen, None).verdict, Inconclusive);
    assert_eq!(diagnose(&frozen, Some(2)).verdict, Inconclusive);
    assert_eq!(diagnose(&frozen, Some(60)).verdict, StalledGroup);
}

#[test]
fn a_commit_beyond_the_end_needs_a_second_paste() {
    let paste = &[(900, 20)][..];
    assert_eq!(
        (
            diagnose(&[paste], None).verdict,
            diagnose(&[paste, paste], None).verdict
        ),
        (Inconclusive, OffsetBeyondEnd)
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

    #[test]
    fn any_offsets_give_a_verdict_and_finite_numbers(
        pastes in prop::collection::vec(prop::collection::vec((offsets(), offsets()), 0..4), 0..5),
        apart in prop::option::of(prop_oneof![0i64..8, 0i64..100_000]),
    ) {
        let diagnosis = diagnose(&pastes.iter().map(Vec::as_slice).collect::<Vec<_>>(), apart);
        let text = format!("{diagnosis:?}");
        prop_assert!(diagnosis.verdict <= Healthy && !text.contains("NaN") && !text.contains("inf"), "{}", text);
    }
}

fn offsets() -> impl Strategy<Value = i64> {
    prop_oneof![0i64..4, 0i64..100_000, Just(i64::MAX), any::<i64>()]
}
