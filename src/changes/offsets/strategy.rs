//! A `dry_run`'s target argument, and the readings that it needs.

use std::collections::{BTreeMap, BTreeSet};

use super::offsets_csv;
use super::target::{Offsets, Target};
use crate::cluster::OffsetQuery;
use crate::context::{Context, Halt};
use crate::evidence::positions::{Position, Positions, unreadable};
use crate::evidence::sampling;
use crate::host::text;
use crate::model::partition::TopicPartition;
use crate::model::plan::TARGET;
use crate::model::time::{self, Timestamp};
use crate::model::words::{code, listed, number};

const FILE_LIMIT: u64 = 32 << 20;

pub enum Strategy {
    Plain(Target),
    Time(Timestamp),
    CommittedAt(Timestamp),
    File {
        name: String,
        by_group: BTreeMap<String, Offsets>,
        strangers: BTreeSet<String>,
    },
}

impl Strategy {
    pub fn is_file(&self) -> bool {
        matches!(self, Self::File { .. })
    }

    /// Whether the person who asked expects every partition to go back.
    pub fn is_rewind(&self) -> bool {
        matches!(
            self,
            Self::Time(_) | Self::CommittedAt(_) | Self::Plain(Target::Shift(..0))
        )
    }

    pub fn listed_for(&self, group: &str) -> Option<&Offsets> {
        if let Self::File { by_group, .. } = self {
            by_group.get(group)
        } else {
            None
        }
    }

    pub fn describe(&self, now: Timestamp) -> String {
        let moment = |time: &Timestamp| {
            format!(
                "{} ({} ago)",
                time::utc(*time),
                time::roughly(time::between(*time, now))
            )
        };
        let target = match self {
            Self::Plain(Target::Earliest) => "the start of the log".into(),
            Self::Plain(Target::Latest) => "the end of the log".into(),
            Self::Plain(Target::Offset(offset)) => format!("offset {}", number(*offset)),
            Self::Plain(Target::Shift(by)) => format!("each commit shifted by {}", number(*by)),
            Self::Plain(_) => "the present commits".into(),
            Self::Time(time) => format!("the first record written at or after {}", moment(time)),
            Self::CommittedAt(time) => format!("what the group had committed at {}", moment(time)),
            Self::File { name, .. } => format!("the offsets in {}", code(name)),
        };
        format!("{TARGET}{target}.")
    }

    pub fn target(
        &self,
        cx: &mut Context,
        group: &str,
        positions: &Positions,
        allow_loss: bool,
        warnings: &mut Vec<String>,
    ) -> Result<Target, Halt> {
        Ok(match self {
            Self::Plain(target) => target.clone(),
            Self::File {
                name, strangers, ..
            } => {
                if !strangers.is_empty() {
                    let (file, groups) = (code(name), listed(strangers.iter().map(code)));
                    warnings.push(format!(
                        "The rows of {file} for other groups are left out: {groups}."
                    ));
                }
                Target::Listed(self.listed_for(group).cloned().unwrap_or_default())
            }
            Self::Time(time) => Target::Time(by_time(
                cx,
                &Vec::from_iter(positions.keys().cloned()),
                *time,
            )?),
            Self::CommittedAt(time) => {
                committed_at(cx, group, positions, *time, allow_loss, warnings)?
            }
        })
    }
}

fn committed_at(
    cx: &mut Context,
    group: &str,
    positions: &Positions,
    time: Timestamp,
    allow_loss: bool,
    warnings: &mut Vec<String>,
) -> Result<Target, Halt> {
    let history = sampling::committed_at(cx.reader()?, group, time, cx.within()?);
    let fault = history.as_ref().err().cloned();
    let proven = history.unwrap_or_default();
    let rest: Vec<_> = positions
        .keys()
        .filter(|id| !proven.contains_key(id))
        .cloned()
        .collect();
    let by_time = by_time(cx, &rest, time)?;
    // Record time misses nothing where it leads to the log start, or where the group has read
    // nothing.
    let may_miss = |id: &&TopicPartition| {
        let Position {
            commit,
            log_start,
            log_end,
        } = &positions[*id];
        let has_read = commit
            .as_ref()
            .is_some_and(|commit| commit.offset > *log_start);
        has_read && (fault.is_some() || by_time.get(*id).unwrap_or(log_end) > log_start)
    };
    let doubtful: Vec<String> = rest.iter().filter(may_miss).map(code).collect();
    if !doubtful.is_empty() {
        let cause = fault.map_or_else(String::new, |fault| format!(" ({fault})"));
        let gap = format!(
            "commit history does not show {} at {}{cause}",
            listed(doubtful),
            time::utc(time)
        );
        let miss = "any backlog that was written before then and processed after";
        if !allow_loss {
            return Err(Halt::Refused(format!(
                "the {gap}. Record time would miss {miss}. Use `reset --to-datetime` with a time \
                 before any such backlog, or accept record time with `--allow-loss`. In `reset`, \
                 that also lets a partition that is further behind skip forward"
            )));
        }
        warnings.push(format!(
            "The {gap}, so record time is used. That misses {miss}."
        ));
    }
    Ok(Target::CommittedAt { proven, by_time })
}

fn by_time(
    cx: &mut Context,
    partitions: &[TopicPartition],
    time: Timestamp,
) -> Result<Offsets, Halt> {
    let queries: Vec<_> = partitions
        .iter()
        .map(|id| (id.clone(), OffsetQuery::Time(time)))
        .collect();
    let mut found = Offsets::new();
    for (id, answer) in partitions
        .iter()
        .zip(cx.reader()?.offsets(&queries, cx.within()?))
    {
        found.extend(
            answer
                .map_err(unreadable(id))?
                .map(|at| (id.clone(), at.offset)),
        );
    }
    Ok(found)
}

pub fn read_file(cx: &Context, name: String, groups: &[String]) -> Result<Strategy, Halt> {
    let (file, mut strangers) = (code(&name), BTreeSet::new());
    let rows = offsets_csv::parse(&text::with_unix_lines(
        &text::read_lossy(&cx.path(&name), FILE_LIMIT).map_err(Halt::bad_input)?,
    ))
    .map_err(|cause| Halt::BadInput(format!("{file}: {cause}")))?;
    let mut by_group: BTreeMap<String, Offsets> = groups
        .iter()
        .map(|group| (group.clone(), Offsets::new()))
        .collect();
    for row in rows {
        let group = match (&row.group, groups) {
            (Some(group), _) | (None, [group]) => group,
            (None, _) => {
                return Err(Halt::BadInput(format!(
                    "{file}: line {} names no group, and there are several to reset",
                    row.line
                )));
            }
        };
        match by_group.get_mut(group) {
            Some(offsets) => _ = offsets.insert(row.partition, row.offset),
            None => _ = strangers.insert(group.clone()),
        }
    }
    if by_group.values().all(Offsets::is_empty) {
        let (wanted, found) = (
            listed(groups.iter().map(code)),
            listed(strangers.iter().map(|it| code(format!("{it:?}")))),
        );
        return Err(Halt::BadInput(format!(
            "{file} has no row for {wanted}; its rows are for {found}"
        )));
    }
    Ok(Strategy::File {
        name,
        by_group,
        strangers,
    })
}
