//! What a run tells of. It is derived from the run's state, so it holds for runs from a shell too.

use serde_json::Value;

use super::steps::{Sight, is_on_connectors, sight};
use super::{limited, listed, plan};
use crate::changes::kind_of;
use crate::config::Remembered;
use crate::journal::{Event, RunState};
use crate::model::access::{Audience, Resource, Resources, Right};
use crate::model::names::offers_names;

/// Of a run that only those with the whole cluster may view, so many names are kept for searching.
const MAX_SEARCHABLE: usize = 20;

pub fn cluster_names(state: &RunState) -> Vec<String> {
    let (start, id) = (
        &state.start,
        state.cluster.as_ref().map(|it| it.id.as_str()),
    );
    Remembered::cluster_names(&start.connection, id, start.address.as_deref())
}

/// The groups, topics and connectors that it is about, or else the cluster.
pub fn about(state: &RunState) -> Resources {
    let mut named = state.start.named();
    let backed_up = state.backups.iter().flat_map(|it| &it.backup.groups);
    let groups = state.evidence.keys().chain(&state.group).chain(backed_up);
    named.extend(groups.map(|it| Resource::Group(it)));
    for action in state.plans.iter().flat_map(|it| it.plan.all_actions()) {
        named.extend(plan::changed_by(&kind_of(action).targets()).iter());
    }
    if !named.groups.is_empty() || !named.connectors.is_empty() {
        named.topics.clear();
    }
    match limited(&state.start) {
        // It was refused the rest, and its author must be able to read that.
        Some(rights) => {
            let viewable = named.iter().filter(|it| rights.allow(Right::View, *it));
            Some(Resources::from_iter(viewable))
                .filter(|it| !it.is_empty())
                .unwrap_or_else(|| listed(&state.start, rights).viewable())
                .or_cluster()
        }
        None => named.or_cluster(),
    }
}

pub fn audience(state: &RunState) -> Audience {
    let mut named = about(state);
    let sees_more = |wanted: Sight| sights(state, &named).any(|sight| sight == wanted);
    let (lists, sees_all) = (sees_more(Sight::Listed), sees_more(Sight::Cluster));
    match limited(&state.start) {
        Some(rights) if lists => named.extend(listed(&state.start, rights).viewable().iter()),
        Some(_) => {}
        None => named.cluster |= lists || sees_all,
    }
    if named.cluster {
        named = named.iter().take(MAX_SEARCHABLE).collect();
    }
    Audience {
        cluster_names: cluster_names(state),
        named,
        contents: contents(state),
    }
}

fn sights<'a>(state: &'a RunState, named: &'a Resources) -> impl Iterator<Item = Sight> + 'a {
    let hint = |reason: &str| offers_names(reason).then_some(Sight::Listed);
    state
        .timeline
        .iter()
        .filter_map(move |(_, event)| match event {
            // Taking back a change to a topic looks at who reads it.
            Event::StepStarted { kind, .. } if kind == "restore" && !named.topics.is_empty() => {
                Some(Sight::Listed)
            }
            Event::StepStarted { kind, .. }
                if is_on_connectors(kind) && state.start.named().is_empty() =>
            {
                Some(Sight::Cluster)
            }
            Event::StepStarted { kind, .. } => Some(sight(kind)),
            Event::StepRetried { reason, .. } => hint(reason),
            Event::Stopped(stop) | Event::CleanUpFailed(stop) => hint(stop.reason.as_deref()?),
            _ => None,
        })
}

fn contents(state: &RunState) -> Resources {
    let shown = state.timeline.iter().filter_map(|(_, event)| match event {
        Event::ContentsShown { topic } => Some(Resource::Topic(topic)),
        _ => None,
    });
    let shown = Resources::from_iter(shown);
    // A journal from before that event does not say whose they are.
    match shown.is_empty() && state.start.operator.login.is_none() && may_hold_contents(state) {
        true => Resources::cluster(),
        false => shown,
    }
}

fn may_hold_contents(state: &RunState) -> bool {
    let mut inputs = state.start.inputs.iter();
    let has_contents = |record: &Value| {
        ["key", "value", "headers"]
            .iter()
            .any(|it| !record[it].is_null())
    };
    let lists_contents = |(_, event): &(_, Event)| match event {
        Event::StepStarted { step, .. } => {
            let records = state.output(step).and_then(|it| it["records"].as_array());
            records.is_some_and(|records| records.iter().any(has_contents))
        }
        _ => false,
    };
    inputs.any(|(name, value)| name.starts_with("show_") && value == true)
        || state.timeline.iter().any(lists_contents)
}
