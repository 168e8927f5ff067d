//! The rights that a step takes to read.

use serde_json::Value;

use super::{limited, plan};
use crate::context::{Context, Halt};
use crate::journal::RunState;
use crate::model::access::{Lack, Resource, Resources, Right};
use crate::model::words::code;
use crate::runbook::Map;

/// Which names a kind of step can bring into a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sight {
    /// Those in its arguments, and the topics of their groups.
    Named,
    /// Also groups that it finds in the cluster's list.
    Listed,
    /// Any. It takes `view` on the whole cluster.
    Cluster,
}

const NAMED: &str = "add_partitions assert backup_offsets classify command confirm copy_group \
    create_topic delete_group describe describe_app describe_connector do dry_run execute \
    extend_retention find_records find_redriven finish history http include inspect_backlog manual \
    note paste peek post produce read_records remedy resample reset_connector_offsets restart_app \
    restart_connector restore revert round_trip scale_app set skip_record sleep start_app \
    verify_recovery wait_for_empty wait_until watch watch_connector";
const LISTED: &str = "abort_transaction audit_consumer_config delete_topic describe_all \
    inspect_topic list_groups redrive set_topic_config shorten_retention";
/// Their topics only pick among a group's offsets.
const ON_OFFSETS: [&str; 4] = [
    "delete_group",
    "dry_run",
    "remedy",
    "reset_connector_offsets",
];

/// Its answers tell what records hold, even where it shows none.
const SEARCHES_CONTENTS: &str = "find_records";

/// A new kind counts as seeing everything until it is listed here.
pub fn sight(kind: &str) -> Sight {
    let is_in = |kinds: &str| kinds.split(' ').any(|it| it == kind);
    match () {
        () if is_in(NAMED) => Sight::Named,
        () if is_in(LISTED) => Sight::Listed,
        () => Sight::Cluster,
    }
}

/// Given no name, such a step takes all that there are.
pub(super) fn is_on_connectors(kind: &str) -> bool {
    kind.contains("_connector")
}

/// Refuses a step that the run's author has no right to, and journals which contents it will show.
pub fn admit_step(cx: &mut Context, kind: &str, arguments: &mut Map) -> Result<(), Halt> {
    // What is only displayed would reach whoever watches the run's progress.
    if let Some(display) = arguments
        .get_mut("display")
        .filter(|_| cx.state().operator.login.is_some())
    {
        *display = false.into();
    }
    let shown = shown_topics(cx, kind, arguments);
    check(cx, kind, arguments, &shown).map_err(|lack| {
        let author = code(&cx.state().start.operator.name);
        Halt::Refused(format!("{author} may not run this step: {lack}"))
    })?;
    let mut topics = shown.topics.into_iter();
    topics.try_for_each(|topic| cx.record_contents_shown(topic))
}

fn check(cx: &Context, kind: &str, arguments: &Map, shown: &Resources) -> Result<(), Lack> {
    let (state, start) = (cx.state(), &cx.state().start);
    let Some(rights) = start.operator.rights() else {
        return Ok(());
    };
    if limited(start).is_some() {
        // The reader guards groups.
        let mut named = Resources {
            connectors: Resources::named_by(arguments).connectors,
            topics: Resources::topics_named_by(arguments),
            ..Resources::default()
        };
        let target = arguments.get("to").and_then(|it| it.as_str());
        named.extend(target.filter(|_| kind == "redrive").map(Resource::Topic));
        let read = topics_read(state);
        named
            .topics
            .retain(|it| !ON_OFFSETS.contains(&kind) && !read.topics.contains(it));
        named.cluster = sight(kind) == Sight::Cluster
            || is_on_connectors(kind) && arguments.get("connector").is_none_or(Value::is_null);
        rights.check(Right::View, &named)?;
    }
    if kind == "command" {
        rights.check(Right::RunCommands, &plan::of_program(start))?;
    }
    rights.check(Right::ReadRecords, shown)
}

/// By convention, an argument that asks for contents is called `show_…`.
fn shown_topics(cx: &Context, kind: &str, arguments: &Map) -> Resources {
    let asks = |(name, value): (&String, &Value)| name.starts_with("show_") && value == true;
    if kind != SEARCHES_CONTENTS && !arguments.iter().any(asks) {
        return Resources::default();
    }
    if let Some(topic) = arguments.get("topic").and_then(|it| it.as_str()) {
        return Resources::from_iter([Resource::Topic(topic)]);
    }
    topics_read(cx.state()).or_cluster()
}

/// By the groups that the run has looked at. They are often another team's, and a group's trouble
/// cannot be judged without them.
fn topics_read(state: &RunState) -> Resources {
    let samples = state.evidence.values().filter_map(|it| it.latest());
    let partitions = samples.flat_map(|sample| &sample.partitions);
    partitions
        .map(|row| Resource::Topic(&row.id.topic))
        .collect()
}
