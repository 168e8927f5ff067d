use super::{html_page, lag_chart};
use crate::model::evidence::{Committed, Evidence, PartitionSample, Sample};
use crate::model::finding::Diagnosis;
use crate::model::partition::TopicPartition;
use crate::model::time::Timestamp;

fn minute(minutes: i64) -> Option<Timestamp> {
    Timestamp::from_timestamp(minutes * 60, 0)
}

/// A sample every ten minutes, of one partition with these lags and one with none.
fn evidence(topic: &str, lags: &[Option<i64>]) -> Evidence {
    let sample = |(index, lag): (i64, &Option<i64>)| {
        let row = |number, lag| PartitionSample {
            committed: Committed::At(0),
            log_end: lag,
            ..PartitionSample::unknown(TopicPartition::new(topic, number))
        };
        Sample {
            at: minute(index * 10),
            partitions: vec![row(0, *lag), row(1, lag.and(Some(0)))],
            ..Sample::default()
        }
    };
    Evidence {
        samples: (0..).zip(lags).map(sample).collect(),
        ..Evidence::new("billing")
    }
}

fn began_at(minutes: i64) -> Diagnosis {
    let fields = serde_json::json!({
        "verdict": "stuck_partition", "shape": "skewed", "trend": "growing", "began": minute(minutes),
        "data_risk": "", "gaps": [], "findings": [],
    });
    serde_json::from_value(fields).unwrap()
}

#[test]
fn the_text_chart_marks_the_start() {
    let chart = lag_chart(
        &evidence("orders", &[0, 0, 3000, 6000].map(Some)),
        Some(&began_at(10)),
    )
    .unwrap();
    let expected = "\
6,000 ┤               ┊                         ▂▄▅▇█
      │               ┊                    ▂▄▅▇██████
      │               ┊               ▂▄▅▇███████████
3,000 ┤               ┊          ▂▄▅▇████████████████
      │               ┊     ▂▄▅▇█████████████████████
      │               ┊▂▄▅▇██████████████████████████
    0 └───────────────▲──────────────────────────────
               began 00:10:00
       00:00                                00:30 UTC";
    assert_eq!(chart, expected, "\n{chart}");
}

#[test]
fn unknown_lag_is_not_drawn_as_none() {
    let chart = lag_chart(
        &evidence("orders", &[Some(5), Some(5), Some(5), None]),
        None,
    )
    .unwrap();
    assert!(
        chart.contains("█???") && chart.contains("Leaves out 2 partitions with unknown lag."),
        "{chart}"
    );
    assert_eq!(
        lag_chart(&evidence("orders", &[Some(1), None, Some(2)]), None),
        None
    );
    assert!(
        lag_chart(
            &evidence("orders", &[Some(i64::MAX); 3]),
            Some(&began_at(-9999))
        )
        .is_some()
    );
}

#[test]
fn svg_charts_take_the_text_charts_place() {
    let (evidence, diagnosis) = (
        evidence("orders", &[0, 0, 3000, 6000].map(Some)),
        began_at(10),
    );
    let chart = lag_chart(&evidence, Some(&diagnosis)).unwrap();
    let page = html_page(
        &format!("# Lag of `billing`\n\n```text\n{chart}\n```\n\nAfter."),
        &[(&evidence, Some(&diagnosis))],
    );
    assert!(page.contains("<title>Lag of billing</title>") && !page.contains('█'));
    assert_eq!(page.matches("<figure>").count(), 3);
    assert!(page.rfind("began 00:10:00") < page.find("After."));
}

#[test]
fn content_adds_no_element_or_link_to_the_page() {
    let evil = r#"<script>x</script><img src=x onerror="x">"#;
    let markdown = format!(
        "# {evil}\n\n{evil}\n\n[a](javascript:x) ![b](//host/x) <http://host> \
         `{evil}`\n\n```\"{evil}\n```"
    );
    let page = html_page(
        &markdown,
        &[(&evidence("</text><script>", &[Some(1); 3]), None)],
    );
    for forbidden in ["<script", "<img", "<a ", "href"] {
        assert!(!page.contains(forbidden), "{forbidden} in {page}");
    }
    assert!(page.contains("a (javascript:x)") && page.contains("&lt;/text&gt;&lt;script&gt;:0"));
}
