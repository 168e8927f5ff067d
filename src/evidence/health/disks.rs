//! Log folders whose disk is nearly full.

use std::collections::BTreeSet;

use super::findings::{Finding, Kind};
use super::survey::Survey;
use crate::evidence::disks::{is_nearly_full, used_percent};
use crate::model::admin::size_text;
use crate::model::words::code;

const ADVICE: &str = "A broker takes a log folder offline when its disk is full, and stops if it \
                      has no other. `lagbook run disk-usage` shows which topics fill it, how soon, \
                      and how to free space. Never delete a `.log` file by hand.";

pub fn nearly_full(survey: &Survey) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (&broker, folders) in &survey.folders {
        for folder in folders {
            let space = folder.free_bytes.zip(folder.total_bytes);
            let Some((free, total)) = space.filter(|&(free, total)| is_nearly_full(free, total))
            else {
                continue;
            };
            findings.push(Finding {
                kind: Kind::DiskNearlyFull,
                summary: format!(
                    "The disk of {} on broker {broker} is {}% full, with {} free.",
                    code(&folder.path),
                    used_percent(free, total),
                    size_text(free)
                ),
                advice: ADVICE.into(),
                brokers: [broker].into(),
                partitions: BTreeSet::new(),
                topics: BTreeSet::new(),
                groups: Vec::new(),
            });
        }
    }
    findings
}
