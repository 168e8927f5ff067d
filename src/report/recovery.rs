//! A group before and after a change, in words.

use crate::diagnosis::Aftermath;
use crate::model::evidence::Sample;
use crate::model::finding::{Diagnosis, FindingKind, name_of};
use crate::model::section::Table;
use crate::model::words::{code, number};

fn known(count: Option<i64>) -> String {
    count.map_or("unknown".into(), number)
}

pub fn headline(
    diagnosis: &Diagnosis,
    aftermath: &Aftermath,
    has_changed: bool,
    [before, after]: [Option<i64>; 2],
) -> String {
    let verdict = code(name_of(diagnosis.verdict));
    let now = format!(
        "The lag went from {} to {}, and the verdict is now {verdict}.",
        known(before),
        known(after)
    );
    let waits = has_changed && !aftermath.has_moved;
    now + if waits {
        " No consumer has committed from the new offsets yet."
    } else {
        ""
    }
}

pub fn before_and_after(both: [(Option<&Sample>, Option<FindingKind>); 2]) -> Table {
    let row = |((sample, verdict), when): ((Option<&Sample>, Option<FindingKind>), &str)| {
        vec![
            when.into(),
            known(sample.and_then(Sample::total_lag)),
            sample.map_or("unknown".into(), |sample| name_of(sample.state)),
            known(sample.and_then(|sample| Some(sample.members.as_ref()?.len() as i64))),
            verdict.map_or("not classified".into(), name_of),
        ]
    };
    Table::new(
        &["When", "Lag", "State", "Members", "Verdict"],
        both.into_iter().zip(["Before", "After"]).map(row),
    )
}
