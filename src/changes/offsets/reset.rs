//! Plans a reset of one group.

use super::strategy::Strategy;
use super::target::{self, Forward, Target};
use super::{bounds, record_facts, warnings};
use crate::changes::Draft;
use crate::changes::app::stop::{self, Stopping};
use crate::context::{Context, Halt};
use crate::evidence::positions::{GroupNow, read_positions};
use crate::evidence::selection::{self, Selection};
use crate::evidence::topics::{read_topics, topic_ids};
use crate::model::action::{Action, OffsetsAction, OffsetsPurpose};
use crate::model::words::{code, listed};

pub struct Reset {
    pub strategy: Strategy,
    pub named: Selection,
    /// In place of those named, every partition on which the group has a commit.
    pub all_topics: bool,
    pub never_forward: bool,
    pub allow_loss: bool,
    /// Set when the plan is to stop consumers that run.
    pub stopping: Option<Stopping>,
}

pub fn plan(cx: &mut Context, reset: &Reset, name: &str, group: &GroupNow) -> Result<Draft, Halt> {
    let Reset {
        strategy, named, ..
    } = reset;
    let mut draft = Draft {
        subject: name.to_owned(),
        cluster_id: Some(cx.cluster()?.id),
        remarks: vec![strategy.describe(cx.now())],
        ..Draft::default()
    };
    let selection = match strategy.listed_for(name) {
        Some(offsets) => selection::of(offsets.keys()),
        None if reset.all_topics => selection::of(group.commits.keys()),
        None => named.clone(),
    };
    let topics = read_topics(cx, &selection.keys().cloned().collect::<Vec<_>>())?;
    let (partitions, others) = selection::resolve(&selection, &topics).map_err(Halt::bad_input)?;
    let positions = read_positions(cx, group, &topics, &partitions)?;
    let target = strategy.target(cx, name, &positions, reset.allow_loss, &mut draft.warnings)?;
    let forward = match target {
        _ if reset.never_forward => Forward::Never,
        Target::Time(_) | Target::CommittedAt { .. } if !reset.allow_loss => Forward::Held,
        _ => Forward::Allowed,
    };
    let mut moves = target::moves(&target, &positions, forward).map_err(Halt::failed)?;
    record_facts::annotate(cx, &mut moves)?;

    if reset.stopping.is_some() {
        bounds::aim(&mut moves, &target, &positions, forward).map_err(Halt::failed)?;
    }
    stop::plan(cx, &mut draft, group, reset.stopping.as_ref())?;
    draft.warnings.extend(
        strategy
            .is_rewind()
            .then(|| warnings::forward_in_a_rewind(&moves))
            .flatten(),
    );
    draft.warnings.extend(
        cx.evidence(name)
            .filter(|_| draft.stop.is_none())
            .and_then(|evidence| warnings::memberless_commits(name, evidence)),
    );
    draft.warnings.extend(warnings::sink_connector(name));
    draft.warnings.extend(warnings::held_back(&moves));
    draft.warnings.extend(warnings::first_commits(&moves));
    if strategy.is_file() && !named.is_empty() {
        draft.warnings.push(
            "The topics named do not filter the file: every row of it counts, as in Kafka.".into(),
        );
    } else if !strategy.is_file() && reset.all_topics && !others.is_empty() {
        let names = listed(others.iter().map(code));
        draft.warnings.push(format!(
            "Left out for want of a commit: {names}. Name the topic to include them."
        ));
    } else if moves.is_empty() {
        draft
            .warnings
            .push(format!("No partition of {} is in scope.", code(name)));
    }
    draft.remarks.extend(warnings::replay_time(
        &moves,
        cx.evidence(name).and_then(warnings::best_pace),
    ));
    let topic_ids = topic_ids(&topics);
    draft.actions.push(Action::Offsets(OffsetsAction {
        group: name.to_owned(),
        topic_ids,
        moves,
        purpose: OffsetsPurpose::Move,
    }));
    Ok(draft)
}
