//! Pasted tool output: the samples, the mess that tickets add, and the live output of Kafka's own
//! tool.

#[path = "../support/cli.rs"]
mod cli;
#[cfg(feature = "broker-tests")]
#[path = "../support/kafka/mod.rs"]
mod kafka;
mod layouts;
#[cfg(feature = "broker-tests")]
mod live;
mod mess;
mod samples;
#[path = "../support/saved.rs"]
mod saved;
mod triaged;

use lagbook::internals::model::evidence::Sample;
use lagbook::internals::paste::{Paste, parse};

fn fixture(name: &str) -> String {
    std::fs::read_to_string(format!(
        "{}/fixtures/pastes/{name}.txt",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap()
}

#[track_caller]
fn read(text: &str) -> Paste {
    parse(&[text]).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

#[track_caller]
fn only_sample(text: &str) -> Sample {
    let mut paste = read(text);
    assert_eq!(
        (paste.groups.len(), paste.groups[0].samples.len()),
        (1, 1),
        "{paste:#?}\n{text}"
    );
    paste.groups.remove(0).samples.remove(0)
}

/// "GROUP: PARTITIONS (UNKNOWN) lag TOTAL, MEMBERS members" for each sample; `?` is unknown.
fn figures(paste: &Paste) -> Vec<String> {
    let shown = |value: Option<String>| value.unwrap_or("?".into());
    let line = |name: &Option<String>, sample: &Sample| {
        let (lag, members) = (sample.total_lag(), sample.members.as_ref().map(Vec::len));
        format!(
            "{}: {} ({}) lag {}, {} members",
            shown(name.clone()),
            sample.partitions.len(),
            sample.unknown_partitions(),
            shown(lag.map(|lag| lag.to_string())),
            shown(members.map(|count| count.to_string())),
        )
    };
    paste
        .groups
        .iter()
        .flat_map(|group| group.samples.iter().map(|sample| line(&group.name, sample)))
        .collect()
}
