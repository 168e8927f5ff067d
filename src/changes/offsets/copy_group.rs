//! Plans to give one group the commits of another.

use super::effect::{same, shown};
use super::record_facts;
use crate::changes::Draft;
use crate::changes::checks::drift;
use crate::context::{Context, Halt};
use crate::evidence::positions::{read_group, read_positions};
use crate::evidence::selection;
use crate::evidence::topics::{read_topics, topic_ids};
use crate::model::action::{Action, OffsetsAction, OffsetsPurpose};
use crate::model::plan::Move;
use crate::model::words::{self, code, counted, listed};

pub fn plan(cx: &mut Context, from: &str, to: &str) -> Result<Draft, Halt> {
    let (old, new) = (code(from), code(to));
    if from == to {
        return Err(Halt::BadInput(format!(
            "{old} cannot be copied to itself; give `to` another name"
        )));
    }
    let (source, target) = (read_group(cx, from, false)?, read_group(cx, to, true)?);
    if source.commits.is_empty() {
        return Err(Halt::Refused(format!("{old} has no commit to copy")));
    }
    if !target.members.is_empty() {
        return Err(Halt::Refused(format!(
            "{new} is in use by {}. Stop those consumers first",
            listed(target.members.iter().map(words::member))
        )));
    }
    let names = Vec::from_iter(selection::of(source.commits.keys()).into_keys());
    let topics = read_topics(cx, &names)?;
    let ids = Vec::from_iter(source.commits.keys().cloned());
    let positions = read_positions(cx, &target, &topics, &ids)?;
    let copied = positions.iter().map(|(id, position)| {
        let commit = source.commits.get(id).cloned();
        let is_same = same(&commit, &position.commit);
        let to = if is_same {
            position.commit.clone()
        } else {
            commit
        };
        position.move_to(id, to, Vec::new())
    });
    let mut moves: Vec<Move> = copied.collect();
    record_facts::annotate(cx, &mut moves)?;

    let has_members = !source.members.is_empty();
    let mut warnings = Vec::new();
    warnings.extend(has_members.then(|| {
        format!(
            "{old} has {}, and these are its commits as of now. {new} will read again all that \
             {old} reads from here on. To rename an application, stop it first.",
            counted(source.members.len(), "member")
        )
    }));
    let replaced = moves
        .iter()
        .filter(|row| row.changes() && row.from.is_some());
    warnings.extend(match replaced.count() {
        0 => None,
        count => Some(format!(
            "{new} exists already, and this replaces {} of its own.",
            counted(count, "commit")
        )),
    });
    let outside = moves.iter().filter(|row| {
        (row.new_offset()).is_some_and(|to| !(row.log_start..=row.log_end).contains(&to))
    });
    let outside = listed(outside.map(|row| code(&row.id)));
    warnings.extend((!outside.is_empty()).then(|| {
        format!(
            "The commit on {outside} lies outside the log, so `auto.offset.reset` will decide \
             there."
        )
    }));
    Ok(Draft {
        subject: to.to_owned(),
        cluster_id: Some(cx.cluster()?.id),
        remarks: vec![format!("{old} stays as it is.")],
        warnings,
        actions: vec![Action::Offsets(OffsetsAction {
            group: to.to_owned(),
            topic_ids: topic_ids(&topics),
            moves,
            purpose: OffsetsPurpose::Copy {
                from: from.to_owned(),
                has_members,
            },
        })],
        ..Draft::default()
    })
}

/// Refuses unless the group that is copied has stood still since the plan.
pub fn check_source(cx: &mut Context, from: &str, moves: &[Move]) -> Result<(), Halt> {
    let (mut source, name) = (read_group(cx, from, true)?, code(from));
    if !source.members.is_empty() {
        return Err(drift(format!("a member has joined {name}")));
    }
    for row in moves {
        let now = source.commits.remove(&row.id);
        if !same(&now, &row.to) {
            let (id, now) = (code(&row.id), shown(&now));
            return Err(drift(format!("{name} has moved to {now} on {id}")));
        }
    }
    match source.commits.keys().next() {
        Some(id) => Err(drift(format!("{name} has committed on {}", code(id)))),
        None => Ok(()),
    }
}
