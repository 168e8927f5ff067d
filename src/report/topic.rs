//! An inspected topic, as sections of the report.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::evidence::topic_inspection::{InspectedPartition, InspectedTopic, ReadingGroup, WATCH};
use crate::model::admin::{brokers_text, size_text};
use crate::model::section::{StepSection, Table};
use crate::model::time::{roughly, utc};
use crate::model::words::{code, counted, listed, number, rate};

const MAX_ROWS: usize = 100;

fn or_unknown<T>(value: Option<T>, text: impl Fn(T) -> String) -> String {
    value.map_or_else(|| "unknown".into(), text)
}

impl InspectedTopic {
    pub fn overview(&self, window: Duration) -> StepSection {
        let copies: BTreeSet<usize> = self
            .partitions
            .iter()
            .map(|row| row.replicas.len())
            .collect();
        let short = self
            .partitions
            .iter()
            .filter(|row| row.in_sync.len() < row.replicas.len() || row.leader.is_none());
        let short: Vec<String> = short.map(|row| row.partition.to_string()).collect();
        let mut headline = format!(
            "{} has {}, replication factor {}. Records: {}. Size: {}. Input{}: {}.",
            code(&self.topic),
            counted(self.partitions.len(), "partition"),
            copies
                .into_iter()
                .map(number)
                .collect::<Vec<_>>()
                .join(" or "),
            or_unknown(self.records, number),
            or_unknown(self.bytes, size_text),
            match self.partitions.iter().any(|row| row.is_watched) {
                true => String::new(),
                false => format!(", averaged over {}", roughly(window)),
            },
            or_unknown(self.rate, rate),
        );
        if !short.is_empty() {
            headline += &format!(
                " Short of replicas or a leader: partition {}.",
                listed(short)
            );
        }
        let mut sentences = vec![format!(
            "Input counts the records stamped in the last {}.",
            roughly(window)
        )];
        let watched: Vec<_> = self
            .partitions
            .iter()
            .filter(|row| row.is_watched)
            .collect();
        if !watched.is_empty() {
            sentences.push(format!(
                "On partition {} the stamps are not the times of arrival, so it counts what \
                 arrived in {}.",
                listed(watched.iter().map(|row| row.partition.to_string())),
                roughly(WATCH)
            ));
        }
        sentences.extend(
            self.skew
                .map(|skew| format!("The busiest partition takes {skew:.1} times an even share.")),
        );
        sentences.extend(self.settings.as_ref().map(|settings| {
            let own: Vec<String> = settings
                .iter()
                .map(|(key, value)| code(format!("{key}={value}")))
                .collect();
            let own = if own.is_empty() {
                "none".into()
            } else {
                own.join(", ")
            };
            format!("Settings in place of the brokers' defaults: {own}.")
        }));
        sentences.extend(self.gaps.iter().cloned());
        let mut rows: Vec<&InspectedPartition> = self.partitions.iter().collect();
        if rows.len() > MAX_ROWS {
            rows.sort_by_key(|row| {
                std::cmp::Reverse((row.in_sync.len() < row.replicas.len(), row.bytes))
            });
            sentences.push(format!(
                "The table has {MAX_ROWS} partitions, troubled and large ones first; `--format \
                 json` has all."
            ));
        }
        let columns = [
            "Partition",
            "Leader",
            "Replicas",
            "In sync",
            "Start",
            "End",
            "Earliest",
            "Latest",
            "Size",
            "Input",
        ];
        let table = Some(Table::new(
            &columns,
            rows.into_iter()
                .take(MAX_ROWS)
                .map(InspectedPartition::cells),
        ));
        StepSection {
            title: format!("Topic {}", code(&self.topic)),
            headline: Some(headline),
            sentences,
            table,
            verbatim: None,
        }
    }

    pub fn readers(&self) -> StepSection {
        let rows = self.groups.iter().map(
            |ReadingGroup {
                 group,
                 state,
                 members,
                 lag,
                 uncommitted_partitions,
             }| {
                let state = or_unknown(*state, |state| format!("{state:?}"));
                let lag = or_unknown(*lag, |lag| match *uncommitted_partitions {
                    0 => number(lag),
                    count => format!(
                        "{}, and {} with no commit",
                        number(lag),
                        counted(count, "partition")
                    ),
                });
                vec![code(group), state, or_unknown(*members, number), lag]
            },
        );
        let none = self
            .groups
            .is_empty()
            .then(|| "No group that could be seen reads it or has commits on it.".into());
        StepSection {
            title: format!("Groups that read {}", code(&self.topic)),
            table: none
                .is_none()
                .then(|| Table::new(&["Group", "State", "Members", "Lag"], rows)),
            sentences: Vec::from_iter(none),
            ..StepSection::default()
        }
    }
}

impl InspectedPartition {
    fn cells(&self) -> Vec<String> {
        let is_empty = self.log_end.is_some() && self.log_start == self.log_end;
        let time = |time| {
            if is_empty {
                "none".into()
            } else {
                or_unknown(time, utc)
            }
        };
        vec![
            self.partition.to_string(),
            brokers_text(self.leader.as_slice()),
            brokers_text(&self.replicas),
            brokers_text(&self.in_sync),
            or_unknown(self.log_start, |offset| offset.to_string()),
            or_unknown(self.log_end, |offset| offset.to_string()),
            time(self.earliest),
            time(self.latest),
            or_unknown(self.bytes, size_text),
            or_unknown(self.rate, rate),
        ]
    }
}
