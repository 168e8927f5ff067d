//! What a stop of some brokers would do, as a section of the report.

use super::sentence;
use crate::evidence::health::stop::{Assessment, Harm, Verdict};
use crate::evidence::health::survey::Survey;
use crate::model::admin::brokers_text;
use crate::model::section::{StepSection, Table};
use crate::model::words::{code, number};

const MAX_ROWS: usize = 100;
const ADVICE: &str = "`lagbook health` shows which replicas are behind. Wait for those, give a \
                      topic with too few replicas more with `raise-replication`, or move them off \
                      the broker with `drain-broker`.";

pub fn section(survey: &Survey, found: &Assessment) -> StepSection {
    let down = survey.down.iter().map(|(broker, sign)| {
        format!("Broker {broker} is down, and counts as out of sync: {sign}.")
    });
    let mut sentences: Vec<String> = down.collect();
    match found.verdict() {
        Verdict::Safe => {
            sentences.push("This holds for now. Check again just before any stop.".into())
        }
        Verdict::Unknown => sentences.push("No harm was found in what could be seen.".into()),
        Verdict::Unsafe => {
            sentences.extend([ADVICE.to_owned()].into_iter().chain(found.gaps.clone()))
        }
    }
    if found.at_risk.len() > MAX_ROWS {
        sentences.push(format!(
            "The first {MAX_ROWS} of {}; `--format json` lists every one.",
            number(found.at_risk.len())
        ));
    }
    let rows = found.at_risk.iter().take(MAX_ROWS).map(|partition| {
        let effect = match partition.effect {
            Harm::Offline => "offline",
            Harm::BelowMinimum => "below its minimum",
        };
        vec![
            code(&partition.id),
            brokers_text(&partition.in_sync),
            partition.minimum.map_or_else(|| "unknown".into(), number),
            effect.into(),
        ]
    });
    let columns = ["Partition", "Brokers in sync", "Minimum", "After the stop"];
    StepSection {
        title: "The stop".into(),
        headline: Some(sentence(&found.summary())),
        sentences,
        table: (!found.at_risk.is_empty()).then(|| Table::new(&columns, rows)),
        ..StepSection::default()
    }
}
