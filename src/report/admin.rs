//! The wording of changes to topics and brokers.

use std::collections::BTreeSet;

use super::plans::result;
use crate::journal::{Outcome, PlanState};
use crate::model::admin::{
    AdminAction, Configuration, Purpose, Reassignment, Removal, SettingChange, brokers_text, size_text,
};
use crate::model::exhibit::Table;
use crate::model::words::{code, counted, listed, number};

/// What the action will do, and whether that can be undone.
pub(super) fn described(state: &PlanState, index: usize, action: &AdminAction) -> Option<String> {
    let items = action.items();
    let what = match action {
        _ if items.is_empty() => return None,
        AdminAction::CreateTopic(new) => format!(
            "Create {} with {} of {} each{}. `lagbook undo` deletes it again while it is empty and unused.",
            code(&new.topic),
            counted(new.partitions, "partition"),
            counted(new.replication_factor, "replica"),
            new.settings.iter().map(|(key, value)| format!(", {}", code(format!("{key}={value}")))).collect::<String>(),
        ),
        AdminAction::AddPartitions(growth) => format!(
            "Grow {} from {} to {}. This cannot be undone.",
            code(&growth.topic),
            number(growth.from),
            counted(growth.to, "partition")
        ),
        AdminAction::DeleteTopic(removal) => deletion(removal),
        AdminAction::Configure(configuration) => configuring(configuration),
        AdminAction::Reassign(reassignment) => moving(reassignment),
        AdminAction::Produce(production) => format!(
            "Produce {} to {}, where consumers will see {}. This cannot be undone.",
            counted(items.len(), "record"),
            code(&production.topic),
            if items.len() == 1 { "it" } else { "them" }
        ),
    };
    let applied = items.len() - state.not_applied(index).len();
    let worst = items.iter().filter_map(|&item| state.outcome(index, item)).max();
    Some(match applied {
        _ if !state.is_begun() => what,
        0 if worst.is_none() => format!("{what} Result: not reached."),
        0 => format!("{what} Result: {}.", result(worst)),
        _ if applied == items.len() => format!("{what} Result: applied."),
        _ => format!("{what} Result: {} of {} applied.", number(applied), number(items.len())),
    })
}

fn deletion(removal: &Removal) -> String {
    let settings: Vec<String> = removal.settings.iter().map(|(key, value)| code(format!("{key}={value}"))).collect();
    format!(
        "Delete {}, its records, and every group's commits on it. This cannot be undone. It has {} of {} each, and {}.",
        code(&removal.topic),
        counted(removal.replicas.len(), "partition"),
        counted(removal.replicas.first().map_or(0, Vec::len), "replica"),
        if settings.is_empty() { "no settings of its own".into() } else { settings.join(", ") }
    )
}

fn configuring(configuration: &Configuration) -> String {
    let resources: BTreeSet<_> = configuration.changes.iter().map(|change| &change.resource).collect();
    let resources = listed(resources.into_iter().map(ToString::to_string));
    match configuration.purpose {
        Purpose::Throttle => format!("Set the throttle on {resources}."),
        Purpose::Unthrottle => format!("Put the throttle settings of {resources} back as they were."),
        Purpose::Retention => {
            let changes = listed(configuration.changes.iter().map(setting));
            format!("Change {changes}, and no other setting. `lagbook undo` reverses it.")
        }
    }
}

fn setting(change: &SettingChange) -> String {
    let inherited = change.inherited.as_ref().map(|value| format!("the inherited {}", code(value)));
    let [from, to] = [(&change.from, inherited), (&change.to, None)]
        .map(|(own, inherited)| own.as_ref().map(code).or(inherited).unwrap_or_else(|| "the default".into()));
    format!("{} of {} from {from} to {to}", code(&change.key), change.resource)
}

fn moving(reassignment: &Reassignment) -> String {
    format!(
        "Reassign {} of {}, and wait until the new replicas are in sync. `lagbook undo` moves them back. For Kafka's \
         own tool, the new layout is in {} and the old one in {}.",
        counted(reassignment.moves.len(), "partition"),
        listed(reassignment.topic_ids.keys().map(code)),
        code(reassignment.plan_file.display()),
        code(reassignment.rollback_file.display()),
    )
}

/// For the first screen. `applied` are the items that were read back as planned.
pub(super) fn done(action: &AdminAction, applied: &[usize]) -> String {
    let (is_whole, topics) = (applied.len() == action.items().len(), listed(action.topics().into_iter().map(code)));
    let share = |noun| match is_whole {
        true => counted(applied.len(), noun),
        false => format!("{} of {}", number(applied.len()), counted(action.items().len(), noun)),
    };
    let (did, tried, what) = match action {
        AdminAction::Reassign(_) if is_whole => return format!("reassigned {} of {topics}", share("partition")),
        AdminAction::Reassign(_) => return format!("began to reassign {topics}: {} done", share("partition")),
        AdminAction::Produce(_) => return format!("produced {} to {topics}", share("record")),
        AdminAction::CreateTopic(_) => ("created", "create", topics),
        AdminAction::DeleteTopic(_) => ("deleted", "delete", topics),
        AdminAction::AddPartitions(growth) => {
            ("grew", "grow", format!("{topics} to {}", counted(growth.to, "partition")))
        }
        AdminAction::Configure(configuration) => match configuration.purpose {
            Purpose::Throttle => ("set", "set", "the throttle".into()),
            Purpose::Unthrottle => ("cleared", "clear", "the throttle".into()),
            Purpose::Retention => ("changed", "change", listed(configuration.changes.iter().map(setting))),
        },
    };
    if is_whole { format!("{did} {what}") } else { format!("tried to {tried} {what}") }
}

/// The plan's reassignments. When not all fit, those that are not yet applied come first.
pub(super) fn table(state: &PlanState, most_rows: usize) -> Option<Table> {
    let mut rows = Vec::new();
    for (index, action) in state.plan.admin() {
        if let AdminAction::Reassign(reassignment) = action {
            rows.extend(reassignment.moves.iter().enumerate().map(|(item, row)| (row, state.outcome(index, item))));
        }
    }
    let hidden = rows.len().saturating_sub(most_rows);
    if hidden > 0 {
        rows.sort_by_key(|(_, outcome)| *outcome == Some(&Outcome::Applied));
    }
    let columns = &["Partition", "From", "To", "To copy", "Result"][..if state.is_begun() { 5 } else { 4 }];
    let cells = rows.iter().take(most_rows).map(|(row, outcome)| {
        let bytes = row.bytes_to_copy().map_or_else(|| "unknown".into(), size_text);
        vec![code(&row.id), brokers_text(&row.from), brokers_text(&row.to), bytes, result(*outcome).into()]
    });
    let rest = (hidden > 0).then(|| vec![format!("and {} more", number(hidden))]);
    let cells = cells.chain(rest).map(|mut cells| {
        cells.resize(columns.len(), String::new());
        cells
    });
    (!rows.is_empty()).then(|| Table::new(columns, cells))
}
