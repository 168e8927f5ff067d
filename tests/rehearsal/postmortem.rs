//! Post-mortem drafts of rehearsed incidents and replays.

use lagbook::internals::rehearsal::Scenario;

use crate::cli::{Desk, Ran};
use crate::fix::{fix_with_app, follow, give_app, run};

/// Gives the id of the run that waited.
fn let_pass(desk: &Desk, time: &str) -> String {
    let runbook = format!("version: 1\nsteps: [describe: billing, sleep: {time}]");
    desk.write("wait.yaml", runbook);
    let waited = desk.json("run wait.yaml --same-cluster-as last");
    waited.exits(0).run()
}

#[test]
fn the_post_mortem_tells_a_poison_record_from_the_page_to_the_redrive() {
    let desk = Desk::new();
    let scenario = Scenario::built_in("crash-loop").unwrap();
    let (fixed, _) = follow(&desk, fix_with_app(&desk, &scenario, ""));
    let (redriven, _) = follow(&desk, run(&desk, &fixed.exits(0).at("/next/0")));
    assert_eq!(redriven.exits(0).at("/incident"), fixed.at("/incident"));
    let report = format!("report {} --postmortem --format", fixed.text("/incident"));
    let draft = desk.line(&format!("{report} markdown"));
    for fact in [
        "**Cause:** `crash_loop`",
        "**Culprit:** offset 10483360 of `orders:4`",
        "**Detected:** 2026-03-09 03:00:00 UTC by a triage, 12 min",
        "Sent back since: 3 records. Neither sent back nor replayed: 1 record.",
        "| Bystanders set aside in `orders.dlq` | `orders:4` | 10483357 | 10483359 | 3 |",
        "Copied 4 records to `orders.dlq`",
        "Approved by `on-call`",
        "Offset 10483360 of `orders:4` was never processed",
        "The marks are those of the actions",
    ] {
        draft.exits(0).says(fact);
    }
    assert!(!draft.stdout.contains("Redrive 3 bystanders"));
    desk.line(&format!("{report} html"))
        .says(r#"<line class="mark""#);
}

#[test]
fn the_post_mortem_keeps_the_skip_that_a_fix_replayed() {
    let desk = Desk::new();
    let scenario = Scenario::built_in("offsets-skipped").unwrap();
    follow(&desk, fix_with_app(&desk, &scenario, "")).0.exits(0);
    desk.line("report last --postmortem --format markdown")
        .says("**Skipped:** up to")
        .says("none of these; seen by")
        .says("| Replayed |");
}

#[test]
fn bystanders_that_a_replay_read_again_need_no_redrive() {
    let desk = Desk::new();
    let scenario = Scenario::built_in("crash-loop").unwrap();
    follow(&desk, fix_with_app(&desk, &scenario, "")).0.exits(0);
    let replay = desk.json("replay --group billing --since 5m --same-cluster-as last");
    follow(&desk, replay.says("will crash on it again").clone())
        .0
        .exits(0);
    let draft = desk.line("report last --postmortem --format markdown");
    draft.says("Neither sent back nor replayed: 0 records");
    assert!(!draft.stdout.contains("Redrive"), "{}", draft.stdout);
}

#[test]
fn a_relapse_is_an_outage_of_its_own() {
    let desk = Desk::new();
    let again = "\n  - { at: 10m, stop: { group: billing } }\ndemo:";
    let text = Scenario::built_in("crash-loop")
        .unwrap()
        .text()
        .replace("\ndemo:", again);
    follow(
        &desk,
        fix_with_app(&desk, &Scenario::parse(&text).unwrap(), ""),
    )
    .0
    .exits(0);
    let_pass(&desk, "15m");
    follow(
        &desk,
        desk.json("fix --group billing --same-cluster-as last"),
    )
    .0
    .exits(0);
    desk.line("report last --postmortem --format markdown")
        .says("| 1 | about 2026-03-09 02:48:00 UTC")
        .says("| 2 | about 2026-03-09 03:10:");
}

#[test]
fn skipped_records_are_recovered_only_once_they_are_read_again() {
    let desk = Desk::new();
    let scenario = Scenario::built_in("offsets-skipped").unwrap();
    // It sees the skip a second time, and the group still keeps up.
    desk.json("triage --group billing --rehearse offsets-skipped");
    let waiting = fix_with_app(&desk, &scenario, "");
    assert!(!waiting.stdout.contains("deploy the fix"), "{waiting:?}");
    let (fixed, _) = follow(&desk, waiting);
    let run = fixed.exits(0).run();
    let draft = desk.line(&format!("report {run} --postmortem --format markdown"));
    // The group kept up at both triages, and is still catching up after the fix.
    (draft.exits(0))
        .says("**Fixed:** unknown; the last change was at 2026-03-09 03:00:02 UTC")
        .says("**Recovered:** unknown");
}

fn replay(desk: &Desk) -> Ran {
    give_app(desk, &Scenario::built_in("healthy").unwrap());
    let waiting = desk.json("replay --group billing --since 5m --rehearse own.yaml");
    follow(desk, waiting).0
}

fn open_incident_of_another_group(desk: &Desk) {
    let other = Scenario::built_in("crash-loop").unwrap();
    desk.write("other.yaml", other.text().replace("billing", "audit"));
    desk.line("triage --group audit --rehearse other.yaml")
        .says("opened by this run");
}

#[test]
fn a_replay_has_a_post_mortem_though_no_lag_opened_an_incident() {
    let desk = Desk::new();
    let replayed = replay(&desk).exits(0).run();
    desk.line("report last --postmortem --format markdown")
        .exits(0)
        .says("| Replayed | `orders:0` |")
        .says("| what the group had committed at 2026-03-09 02:55:0")
        .says("**Recovered:** unknown");

    let waited = let_pass(&desk, "15m");
    open_incident_of_another_group(&desk);
    desk.line(&format!(
        "triage --group billing --same-cluster-as {waited}"
    ));
    desk.line("note last Deployed").exits(0);
    for name in ["last", &replayed] {
        desk.line(&format!("report {name} --postmortem --format markdown"))
            .exits(0)
            .says("| Replayed | `orders:0` |")
            .says("**Recovered:** by 2026-03-09 03:15:")
            .says(": Deployed");
    }
}

#[test]
fn a_replay_offers_to_watch_its_end() {
    let desk = Desk::new();
    let replayed = replay(&desk);
    run(&desk, &replayed.exits(0).at("/next/0"))
        .says(&format!("by lagbook's run `{}`", replayed.run()))
        .says("The replay is over.");
    desk.line("report last --postmortem --format markdown")
        .says("| Replayed | `orders:0` |")
        .says("**Recovered:** by 2026-03-09 03:00:");
}

#[test]
fn the_incident_that_a_replays_lag_opens_includes_the_replay() {
    let desk = Desk::new();
    replay(&desk).exits(0);
    let_pass(&desk, "20s");
    desk.line("triage --group billing --same-cluster-as last");
    desk.line("report last --postmortem --format markdown")
        .says("**Incident:** `inc-")
        .says("| Replayed | `orders:0` |");
}

#[test]
fn a_look_at_one_group_never_drafts_the_post_mortem_of_another() {
    let desk = Desk::new();
    open_incident_of_another_group(&desk);
    desk.line("triage --group billing --rehearse healthy");
    desk.line("report last --postmortem")
        .exits(2)
        .says("is part of no incident");
}
