//! Completes the commands that a report suggests, so that each runs as it is printed.

use super::inert::map_spans;
use super::layout::Section;
use crate::config::Remembered;
use crate::journal::{Change, RunState};
use crate::model::cluster::Source;
use crate::model::words::command_line;
use crate::rehearsal::Scenario;

const ON_A_CLUSTER: [&str; 8] = [
    "triage", "fix", "health", "skip", "replay", "redrive", "reset", "run",
];
const ON_THIS_RUN: [&str; 3] = ["undo", "resume", "post"];
const ON_THE_STORE: [&str; 4] = ["report", "runs", "incidents", "verify"];
const NAMES_A_CLUSTER: [&str; 5] = [
    "--bootstrap-server",
    "--profile",
    "--rehearse",
    "--same-cluster-as",
    "--paste",
];
const NOT_FOR_A_SERVER: [&str; 5] = [
    "--bootstrap-server",
    "--rehearse",
    "--same-cluster-as",
    "--paste",
    "--from-file",
];

/// `lagbook` with these words, and the flags that take it to this run's cluster and store.
pub fn argv<S: AsRef<str>>(state: &RunState, words: &[S]) -> Vec<String> {
    let mut argv = vec!["lagbook".to_owned()];
    argv.extend(words.iter().map(|word| word.as_ref().to_owned()));
    let verb = words.first().map_or("", AsRef::as_ref);
    let has = |flags: &[&str]| words.iter().any(|word| flags.contains(&word.as_ref()));
    if ON_THIS_RUN.contains(&verb) && words.len() == 1 {
        argv.push(state.start.run.clone());
    }
    let is_live_check = verb == "doctor" && state.start.source == Source::Live;
    if state.start.server.is_some() && has(&NOT_FOR_A_SERVER) {
        return argv;
    }
    if ON_A_CLUSTER.contains(&verb) && state.start.server.is_some() {
        // The server has the connection, and the profile's name picks among its clusters.
        let kept = Remembered::of(&state.start.connection);
        let profile = kept.as_ref().and_then(Remembered::own_profile);
        let profile = profile.filter(|_| !has(&["--profile"]));
        let flags = profile.into_iter().flat_map(|name| ["--profile", name]);
        argv.extend(flags.map(str::to_owned));
    } else if (ON_A_CLUSTER.contains(&verb) || is_live_check) && !has(&NAMES_A_CLUSTER) {
        argv.extend(cluster_flags(state));
    }
    let uses_store = [&ON_A_CLUSTER[..], &ON_THIS_RUN, &ON_THE_STORE].concat();
    if uses_store.contains(&verb) && !has(&["--state-dir", "--state-url", "--server", "--backup"]) {
        argv.extend(state.place.flags.iter().cloned());
    }
    argv
}

fn cluster_flags(state: &RunState) -> Vec<String> {
    let start = &state.start;
    let Some(rehearsal) = &start.rehearsal else {
        let remembered = Remembered::of(&start.connection).filter(|_| start.source == Source::Live);
        return remembered.map(|it| it.flags()).unwrap_or_default();
    };
    let is_untouched = state.change() == Change::None && rehearsal.state_of == start.run;
    let built_in = (start.address.as_deref().filter(|_| is_untouched))
        .filter(|name| Scenario::built_in(name).is_some_and(|it| it.text() == rehearsal.scenario));
    match built_in {
        Some(name) => vec!["--rehearse".into(), name.into()],
        None => vec!["--same-cluster-as".into(), start.run.clone()],
    }
}

/// The sentence, with each command in it completed.
pub(super) fn complete(state: &RunState, text: &str) -> String {
    if !text.contains("lagbook ") {
        return text.to_owned();
    }
    map_spans(text, |span| {
        let words = shlex::split(span.strip_prefix("lagbook ")?)?;
        Some(command_line(&argv(state, &words)))
    })
}

pub(super) fn complete_section(state: &RunState, mut section: Section) -> Section {
    let facts = section.lists.iter_mut().flatten().map(|it| &mut it.text);
    let texts = (section.warnings.iter_mut())
        .chain(&mut section.sentences)
        .chain(&mut section.footnotes)
        .chain(facts);
    texts.for_each(|text| *text = complete(state, text));
    section
}
