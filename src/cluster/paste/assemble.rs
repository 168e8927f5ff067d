//! Sorts a paste's statements into groups, and each group's into successive samples.

use std::cmp::Ordering;
use std::collections::HashMap;

use super::draft::Draft;
use super::scan::Statement;
use super::{Paste, PastedGroup, line};
use crate::model::evidence::Sample;
use crate::model::group::GroupState;

const MOST_PROBLEMS: usize = 20;

#[derive(Default)]
pub(super) struct Assembly {
    /// In the paste's order.
    drafts: Vec<(Option<String>, Draft)>,
    latest: HashMap<Option<String>, usize>,
    problems: Vec<String>,
}

impl Assembly {
    pub fn take(&mut self, statement: Statement) {
        match statement {
            Statement::Problem(problem) => self.note(problem),
            Statement::About(group, fact) => {
                let current = self.latest.get(&group).filter(|index| !self.drafts[**index].1.is_followed_by(&fact));
                let index = current.copied().unwrap_or_else(|| {
                    self.latest.insert(group.clone(), self.drafts.len());
                    self.drafts.push((group, Draft::default()));
                    self.drafts.len() - 1
                });
                self.drafts[index].1.add(fact);
            }
        }
    }

    fn note(&mut self, problem: String) {
        if self.problems.len() < MOST_PROBLEMS && !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
    }

    pub fn finish(mut self) -> Paste {
        let only_name = self.name_of_the_unnamed();
        let mut by_group: Vec<(Option<String>, Vec<Draft>)> = Vec::new();
        let mut places = HashMap::new();
        for (name, draft) in std::mem::take(&mut self.drafts) {
            let name = name.or(only_name.clone());
            if draft.state == Some(GroupState::Dead) && draft.partitions.is_empty() {
                self.note(line::absent(name.as_deref().unwrap_or_default(), "does not exist"));
                continue;
            }
            let place = *places.entry(name.clone()).or_insert(by_group.len());
            match by_group.get_mut(place) {
                Some((_, drafts)) => drafts.push(draft),
                None => by_group.push((name, vec![draft])),
            }
        }
        let groups = by_group.into_iter().map(|(name, drafts)| PastedGroup { name, samples: samples(drafts) });
        Paste { groups: groups.collect(), problems: self.problems }
    }

    /// Older tools name the group only in a notice, which one run may have and the other not.
    fn name_of_the_unnamed(&self) -> Option<String> {
        let unnamed = &self.drafts[*self.latest.get(&None).filter(|_| self.latest.len() == 2)?].1;
        let (name, named) = self.drafts.iter().find(|(name, _)| name.is_some())?;
        name.clone().filter(|_| named.partitions.is_empty() || named.partitions.keys().eq(unnamed.partitions.keys()))
    }
}

/// Output without offsets is a sample only when there is no other.
fn samples(mut drafts: Vec<Draft>) -> Vec<Sample> {
    let mut gaps = Vec::new();
    if drafts.iter().any(|draft| !draft.partitions.is_empty()) {
        let afterword = drafts.pop_if(|last| last.partitions.is_empty()).and_then(|last| last.state);
        drafts.retain(|draft| !draft.partitions.is_empty());
        match drafts.last_mut().zip(afterword) {
            // A notice goes to standard error, and so can come out below its table.
            Some((last, state)) if last.state.is_none() && !last.has_members() => last.state = Some(state),
            Some((last, state)) if last.state != Some(state) => {
                gaps.push(format!("Later output in the paste gives the group's state as {state:?}, without offsets."));
            }
            _ => {}
        }
    }
    let mut samples: Vec<Sample> = drafts.into_iter().map(Draft::into_sample).collect();
    let moves = |ordering| samples.windows(2).any(|pair| log_ends_move(&pair[0], &pair[1], ordering));
    if moves(Ordering::Less) && !moves(Ordering::Greater) {
        samples.reverse();
        gaps.push(
            "The log ends fall from one output to the next, so the outputs were taken to be newest first.".into(),
        );
    } else if samples.len() > 1 && samples.windows(2).all(|pair| pair[0] == pair[1]) {
        gaps.push("The outputs are identical; if they are copies of one, they show no trend.".into());
    }
    if let Some(last) = samples.last_mut() {
        last.gaps.extend(gaps);
    }
    samples
}

fn log_ends_move(earlier: &Sample, later: &Sample, direction: Ordering) -> bool {
    let change = |id, end: Option<i64>| Some(end?.cmp(&earlier.partition(id)?.log_end?));
    later.partitions.iter().any(|partition| change(&partition.id, partition.log_end) == Some(direction))
}
