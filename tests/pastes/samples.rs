use lagbook::internals::model::evidence::Committed;
use lagbook::internals::model::group::GroupState;
use lagbook::internals::paste::parse;

use crate::{figures, fixture, only_sample, read};

pub const EXPECTED: [(&str, &[&str]); 11] = [
    ("offset-checker", &["kiln-watch: 4 (0) lag 455, 1 members"]),
    (
        "v0.9-commas",
        &["ferry-ticketing: 3 (0) lag 1349, 3 members"],
    ),
    (
        "v0.10.2-no-group-glued-host",
        &["?: 3 (0) lag 3020, 3 members"],
    ),
    (
        "two-runs-no-members-moving",
        &[
            "apiary-sync: 2 (0) lag 60, 0 members",
            "apiary-sync: 2 (0) lag 36, 0 members",
        ],
    ),
    ("no-group-never-committed", &["?: 3 (3) lag ?, 1 members"]),
    (
        "multi-group",
        &[
            "pan-billing: 2 (0) lag 60, 2 members",
            "pan-reports: 2 (0) lag 335, 0 members",
            "pan-telemetry-long-retention: 1 (0) lag 7, 1 members",
        ],
    ),
    ("v4-verbose", &["comet-tracker: 3 (1) lag 420, 1 members"]),
    ("state-only", &["comet-tracker: 0 (0) lag ?, ? members"]),
    ("rpk-2025", &["canal-locks: 3 (1) lag 335, 1 members"]),
    ("kafkactl", &["?: 2 (0) lag 4690, 1 members"]),
    ("kcl", &["mill-wheel: 3 (1) lag 1060, 2 members"]),
];

#[test]
fn every_sample_gives_its_values() {
    for (name, expected) in EXPECTED {
        let paste = read(&fixture(name));
        assert_eq!(figures(&paste), expected, "{name}");
        let gaps: Vec<_> = paste
            .groups
            .iter()
            .flat_map(|group| &group.samples)
            .flat_map(|sample| &sample.gaps)
            .collect();
        assert_eq!(gaps.is_empty(), name != "state-only", "{name}: {gaps:?}");
    }
}

#[test]
fn owners_are_read_from_every_layout() {
    for (name, partition, client, host) in [
        ("v0.9-commas", 1, "till-1", "/192.0.2.11"),
        (
            "v0.10.2-no-group-glued-host",
            2,
            "loom-audit-night-shift-reader",
            "/192.0.2.32",
        ),
        ("v4-verbose", 0, "scope-1", "/192.0.2.91"),
        ("rpk-2025", 0, "keeper", "192.0.2.101"),
        ("kafkactl", 1, "press-1", "/192.0.2.111"),
        ("kcl", 0, "east mill", "/192.0.2.121"),
    ] {
        let sample = only_sample(&fixture(name));
        let (row, members) = (
            &sample.partitions[partition],
            sample.members.as_ref().unwrap(),
        );
        let owner = members
            .iter()
            .find(|member| Some(&member.id) == row.member.as_ref())
            .unwrap();
        assert_eq!(
            (owner.client_id.as_str(), owner.host.as_str()),
            (client, host),
            "{name}"
        );
        assert!(owner.assignment.contains(&row.id), "{name}");
    }
    assert_eq!(
        only_sample(&fixture("offset-checker")).partitions[2].member,
        None
    );
}

#[test]
fn what_is_special_in_a_sample_is_kept() {
    assert_eq!(
        only_sample(&fixture("kafkactl")).partitions[1].deleted(),
        Some(800)
    );
    assert_eq!(
        only_sample(&fixture("v4-verbose")).partitions[2].committed,
        Committed::Never
    );
    let state = only_sample(&fixture("state-only"));
    assert_eq!(state.state, GroupState::Stable);
    assert!(
        state.gaps[0].contains("--offsets") && state.gaps[1].contains("5 members"),
        "{:?}",
        state.gaps
    );
}

#[test]
fn a_message_belongs_to_the_group_that_it_quotes() {
    let paste = read(&fixture("multi-group"));
    let states: Vec<_> = paste
        .groups
        .iter()
        .map(|group| group.samples[0].state)
        .collect();
    assert_eq!(
        states,
        [GroupState::Unknown, GroupState::Empty, GroupState::Unknown]
    );
    assert_eq!(
        paste.problems,
        ["The paste says that the group `pan-ghost` does not exist."]
    );
    assert!(
        paste
            .clone()
            .pick("pan-ghost")
            .unwrap_err()
            .to_string()
            .contains("does not exist")
    );
    assert!(
        paste
            .pick("pan-biling")
            .unwrap_err()
            .to_string()
            .ends_with("did you mean `pan-billing`?")
    );
    assert_eq!(
        read(&fixture("kafkactl")).pick("press").unwrap()[0]
            .name
            .as_deref(),
        Some("press")
    );
}

#[test]
fn a_failed_command_is_quoted_and_nothing_is_diagnosed() {
    let error = parse(&[&fixture("error-only")]).unwrap_err().to_string();
    assert!(
        error.contains("a command failed") && error.contains("TimeoutException"),
        "{error}"
    );
    let reset = "GROUP TOPIC PARTITION NEW-OFFSET\ng orders 0 15";
    assert!(
        parse(&[reset])
            .unwrap_err()
            .to_string()
            .contains("holds no table")
    );
    assert!(
        parse(&[&fixture("kcl"), "see above"])
            .unwrap_err()
            .to_string()
            .starts_with("paste 2 of 2")
    );
}
