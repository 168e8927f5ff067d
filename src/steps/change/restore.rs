use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::plan_output::OUTPUTS;
use super::{reading, record_facts};
use crate::host::text;
use crate::journal::{Change, RunState};
use crate::model::admin::AdminAction;
use crate::model::backup::BACKUP_FILE_LIMIT;
use crate::model::partition::TopicPartition;
use crate::model::plan::{Action, CommandAction, OffsetsAction, TopicIds, is_recreated};
use crate::model::time::utc;
use crate::model::words::{code, command_line, listed};
use crate::planning::restore::{self, Earlier};
use crate::planning::{Draft, selection, warnings};
use crate::runbook::spec::{Argument, Role, StepSpec, Type};
use crate::steps::{Arguments, Context, Halt, StepKind};
use crate::store::{self, backup::BackupFault};

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "restore",
        about: "Plans the way back: offsets and their metadata as they were, and no commit where there was none. The \
                plan says what it cannot bring back.",
        role: Role::Plans,
        arguments: &[
            Argument::optional("run", Type::String, "Take back what this run changed."),
            Argument::optional("backup", Type::String, "Make the groups in this backup file match it."),
        ],
        one_of: &[&["run", "backup"]],
        outputs: OUTPUTS,
    },
    run,
};

#[derive(Deserialize)]
struct Args {
    run: Option<String>,
    backup: Option<String>,
}

/// What to go back to.
#[derive(Default)]
struct Past {
    cluster_id: Option<String>,
    topic_ids: TopicIds,
    groups: BTreeMap<String, BTreeMap<TopicPartition, Earlier>>,
    /// It lists every commit, so any other is new.
    whole: bool,
    remark: String,
    warnings: Vec<String>,
    commands: Vec<CommandAction>,
    /// Changes to topics and brokers, in the order in which they were made.
    admin: Vec<AdminAction>,
}

fn run(cx: &mut Context, arguments: Arguments) -> Result<Value, Halt> {
    let past = match arguments.parse()? {
        Args { run: Some(run), .. } => past_of_run(cx, &run)?,
        Args { backup, .. } => past_of_file(cx, &backup.unwrap_or_default())?,
    };
    for name in past.groups.keys() {
        let draft = plan_group(cx, &past, name)?;
        cx.drafts.push(draft);
    }
    crate::steps::topics::plan_undo(cx, past.cluster_id.as_deref(), &past.admin)?;
    let program = past.commands.first().and_then(|command| command.run.first());
    cx.drafts.push(Draft {
        subject: cx.drafts.first().map(|draft| &draft.subject).or(program).cloned().unwrap_or_default(),
        remarks: vec![past.remark],
        warnings: past.warnings,
        actions: past.commands.into_iter().map(Action::Command).collect(),
        ..Draft::default()
    });
    Ok(Value::Null)
}

fn past_of_file(cx: &Context, name: &str) -> Result<Past, Halt> {
    let text = text::read_document(&cx.path(name), BACKUP_FILE_LIMIT).map_err(Halt::BadInput)?;
    let backup = store::backup::parse(&text).map_err(|fault| {
        let halt = if fault == BackupFault::Altered { Halt::Refused } else { Halt::BadInput };
        halt(format!("{} {fault}", code(name)))
    })?;
    let mut groups: BTreeMap<_, BTreeMap<_, _>> =
        backup.groups.into_iter().map(|group| (group, BTreeMap::new())).collect();
    for row in backup.partitions {
        let earlier = Earlier { commit: row.commit, was_deleted: false };
        groups.entry(row.group).or_default().insert(TopicPartition::new(row.topic, row.partition), earlier);
    }
    Ok(Past {
        cluster_id: Some(backup.cluster_id),
        topic_ids: backup.topic_ids,
        groups,
        whole: true,
        remark: format!("Target: the backup that run {} took at {}.", code(&backup.run), utc(backup.taken)),
        warnings: vec![SIDE_EFFECTS.into()],
        ..Past::default()
    })
}

const SIDE_EFFECTS: &str = "Restoring offsets cannot take back what the consumers have done since.";

fn past_of_run(cx: &Context, run: &str) -> Result<Past, Halt> {
    let folder = cx.world.store.find(run).map_err(Halt::BadInput)?;
    let state: RunState = folder.state()?;
    let mut past = Past { remark: format!("Target: the state before run {}.", code(&folder.id)), ..Past::default() };
    for stored in &state.backups {
        store::backup::verify(&folder, stored).unwrap_or_else(|fault| {
            past.warnings.push(format!("This plan comes from the run's journal, since {fault}."));
        });
    }
    if state.change() == Change::Unknown {
        past.warnings.push(
            "A write of that run was never read back, and may still land. Look at the result again in a minute.".into(),
        );
    }
    // Latest first, so that the earliest state of a partition is the one that stays.
    for plan in state.plans.iter().rev() {
        for (index, action) in plan.plan.actions.iter().enumerate() {
            let touched: Vec<usize> = action.items().into_iter().filter(|&item| plan.is_touched(index, item)).collect();
            match action {
                _ if touched.is_empty() => {}
                Action::Offsets(offsets) => {
                    past.cluster_id.clone_from(&plan.plan.cluster_id);
                    past.topic_ids.extend(offsets.topic_ids.clone());
                    let rows = touched.iter().map(|&item| &offsets.moves[item]).map(|row| {
                        let was_deleted = row.old_offset().is_some_and(|offset| offset < row.log_start);
                        (row.id.clone(), Earlier { commit: row.from.clone(), was_deleted })
                    });
                    past.groups.entry(offsets.group.clone()).or_default().extend(rows);
                }
                Action::Produce(copy) => {
                    past.warnings.push(format!("The records copied to {} stay there.", code(&copy.destination.topic)));
                }
                Action::Command(CommandAction { inverse: None, run, .. }) => {
                    past.warnings.push(format!("{} has no inverse, and stays done.", code(command_line(run))));
                }
                Action::Command(_) | Action::Admin(_) => {}
            }
        }
        let admin = plan.plan.admin().filter_map(|(index, admin)| admin.only(|item| plan.is_touched(index, item)));
        past.admin.splice(..0, admin);
        past.cluster_id = past.cluster_id.or_else(|| plan.plan.cluster_id.clone());
        past.commands.extend(plan.in_effect().filter_map(|(_, command)| {
            Some(CommandAction {
                run: command.inverse.clone()?,
                check: None,
                inverse: None,
                effect: None,
                ..command.clone()
            })
        }));
    }
    if past.groups.is_empty() && past.commands.is_empty() && !past.admin.iter().any(AdminAction::can_be_undone) {
        return Err(Halt::BadInput(format!("run {} changed nothing that can be undone", code(&folder.id))));
    }
    past.warnings.extend((!past.groups.is_empty()).then(|| SIDE_EFFECTS.into()));
    Ok(past)
}

fn plan_group(cx: &mut Context, past: &Past, name: &str) -> Result<Draft, Halt> {
    let cluster_id = cx.cluster()?.id;
    if let Some(then) = past.cluster_id.as_ref().filter(|then| **then != cluster_id) {
        let (then, now) = (code(then), code(&cluster_id));
        return Err(Halt::Refused(format!(
            "this is another cluster: the offsets are from {then}, but the brokers answer as {now}"
        )));
    }
    let group = reading::groups(cx, &[name.to_owned()], true)?.pop().unwrap_or_default();
    let mut earlier = past.groups.get(name).cloned().unwrap_or_default();
    for id in group.commits.keys().filter(|_| past.whole) {
        earlier.entry(id.clone()).or_insert(Earlier { commit: None, was_deleted: false });
    }
    let selection = selection::of(earlier.keys());
    let topics = reading::topics(cx, &selection.keys().cloned().collect::<Vec<_>>())?;
    let recreated = topics.iter().filter(|topic| is_recreated(topic, &past.topic_ids));
    let recreated: Vec<String> = recreated.map(|topic| code(&topic.topic)).collect();
    if !recreated.is_empty() {
        let names = listed(recreated);
        return Err(Halt::Refused(format!(
            "{names} was recreated since, so the old offsets mean nothing there; plan a reset"
        )));
    }
    let (partitions, _) = selection::resolve(&selection, &topics).map_err(Halt::Refused)?;
    let (mut moves, mut warnings) = restore::moves(&earlier, &reading::positions(cx, &group, &topics, &partitions)?);
    record_facts::annotate(cx, &mut moves)?;
    warnings.extend(warnings::live_group(name, &group.members));
    let topic_ids = reading::topic_ids(&topics);
    Ok(Draft {
        subject: name.to_owned(),
        cluster_id: Some(cluster_id),
        warnings,
        actions: vec![Action::Offsets(OffsetsAction { group: name.to_owned(), topic_ids, moves })],
        ..Draft::default()
    })
}
