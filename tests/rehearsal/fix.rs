//! `fix` on every scenario, and the commands that reports suggest.

use std::collections::BTreeMap;

use lagbook::internals::rehearsal::Scenario;
use serde_json::Value;

use crate::cli::{Desk, Ran};

/// With an app: the scenario, the action, and how the outcome begins. All the others need a person.
const EXPECTED: [(&str, &str, &str); 23] = [
    ("healthy", "nothing", "Nothing needs a fix"),
    ("recovered", "nothing", "Nothing needs a fix"),
    ("deploying", "nothing", "Nothing needs a fix"),
    ("scheduled_job", "nothing", "Nothing needs a fix"),
    ("commits_one_short", "nothing", "Nothing needs a fix"),
    ("catching_up", "wait", "Wait"),
    ("offsets_rewound", "wait", "Wait"),
    ("crash_loop", "skip", "The fix worked"),
    ("stuck_partition", "skip", "The fix worked"),
    ("no_consumers", "start", "The fix worked"),
    ("stopped_group", "start", "The fix worked"),
    ("stalled_group", "restart", "The fix did not work"),
    ("under_provisioned", "scale", "The fix worked"),
    ("members_lost", "scale", "The fix worked"),
    ("producer_surge", "scale", "The fix did not work"),
    ("slow_polls", "scale", ""),
    ("retention_risk", "extend_retention", "The fix worked"),
    ("data_loss", "read_from_start", ""),
    (
        "offset_beyond_end",
        "read_from_start",
        "Whether the fix worked is unknown",
    ),
    ("connector_failed", "restart_connector", "The fix worked"),
    ("open_transaction", "abort_transaction", "The fix worked"),
    ("throttled", "raise_quota", "The fix worked"),
    ("offsets_skipped", "replay", "The fix worked"),
];

fn scenarios() -> impl Iterator<Item = (String, Scenario)> {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("scenarios");
    folder.read_dir().unwrap().map(|entry| {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        (name.replace('-', "_"), Scenario::built_in(name).unwrap())
    })
}

pub fn run(desk: &Desk, next: &Value) -> Ran {
    let argv = next["argv"].as_array().unwrap().iter().skip(1);
    let argv = argv.map(|word| word.as_str().unwrap());
    desk.run(&Vec::from_iter(argv.chain(["--format", "json"])))
}

/// Takes the first suggested command for as long as the run waits, and counts the times.
pub fn follow(desk: &Desk, mut ran: Ran) -> (Ran, usize) {
    let mut replies = 0;
    while ran.code == 3 && replies < 4 {
        ran = run(desk, &ran.at("/next/0"));
        replies += 1;
    }
    (ran, replies)
}

/// Writes it as `own.yaml`.
pub fn give_app(desk: &Desk, scenario: &Scenario) {
    let group = &scenario.group;
    let lines = scenario
        .text()
        .lines()
        .filter(|it| !it.starts_with("apps:"));
    let text = Vec::from_iter(lines).join("\n");
    desk.write("own.yaml", format!("{text}\napps: [{group}]\n"));
}

pub fn fix_with_app(desk: &Desk, scenario: &Scenario, flags: &str) -> Ran {
    give_app(desk, scenario);
    let group = &scenario.group;
    desk.json(&format!("fix --group {group} --rehearse own.yaml {flags}"))
}

#[test]
fn each_scenario_gets_its_remedy_with_one_answer_and_one_approval_at_most() {
    let mut misses = BTreeMap::new();
    for (name, scenario) in scenarios() {
        let desk = Desk::new();
        let (done, replies) = follow(&desk, fix_with_app(&desk, &scenario, ""));
        let expected = EXPECTED.iter().find(|it| it.0 == name);
        let (_, action, outcome) = expected.copied().unwrap_or(("", "by_hand", ""));
        let wanted_replies = match action {
            "nothing" | "wait" | "by_hand" => 0,
            "skip" => 2,
            _ => 1,
        };
        let (found, reason) = (
            done.json()["steps"]["remedy"]["action"].clone(),
            done.text("/reason"),
        );
        let change = if wanted_replies == 0 {
            "none"
        } else {
            "applied"
        };
        if (done.code, replies) != (0, wanted_replies)
            || found != action
            || !reason.starts_with(outcome)
            || done.at("/change") != change
        {
            misses.insert(name, format!("{found} {} {replies} {reason}", done.code));
        }
    }
    assert!(misses.is_empty(), "{misses:#?}");
}

#[test]
fn every_command_in_a_report_runs_as_it_is_printed() {
    let (span, mut count) = (regex::Regex::new("`lagbook ([^`]*)`").unwrap(), 0);
    for (name, scenario) in scenarios() {
        let desk = Desk::new();
        let triaged = desk.json(&format!(
            "triage --group {} --rehearse {name}",
            scenario.group
        ));
        let report = desk.line("report last --format markdown").stdout;
        let printed = span
            .captures_iter(&report)
            .map(|it| shlex::split(&it[1]).unwrap());
        let next = triaged.at("/next");
        let listed = next.as_array().unwrap().iter().map(|it| {
            Vec::<String>::from_iter(
                it["argv"].as_array().unwrap()[1..]
                    .iter()
                    .map(|it| it.as_str().unwrap().into()),
            )
        });
        let mut commands = Vec::from_iter(printed.chain(listed));
        commands.sort();
        commands.dedup();
        // A watch of an hour proves no more than one of a moment.
        for argv in &mut commands {
            if let Some(place) = argv.iter().position(|it| it == "--watch") {
                match argv.get_mut(place + 1).filter(|it| *it == "1h") {
                    Some(length) => *length = "5s".into(),
                    None => argv[place].push_str("=5s"),
                }
            }
            let ran = desk.run(&Vec::from_iter(argv.iter().map(String::as_str)));
            assert!(matches!(ran.code, 0 | 3), "{name}: {argv:?} {ran:?}");
            count += 1;
        }
    }
    assert!(count > 20, "{count}");
}

#[test]
fn without_an_app_a_person_is_told_what_to_do_and_why() {
    let desk = Desk::new();
    let text = Scenario::built_in("under-provisioned")
        .unwrap()
        .text()
        .replace("apps:", "#");
    desk.write("own.yaml", text);
    let ran = desk.json("fix --group billing --rehearse own.yaml");
    assert_eq!(ran.exits(0).at("/steps/remedy/action"), "by_hand");
    ran.says("Add consumers").says("only with an app");
}

#[test]
fn a_likely_diagnosis_says_what_to_check_before_the_plan() {
    let desk = Desk::new();
    let scenario = Scenario::built_in("no-consumers").unwrap();
    fix_with_app(&desk, &scenario, "-i window=0s").exits(3);
    desk.line("report last")
        .says("This is likely, not certain. Check first:");
}

#[test]
fn a_teams_own_runbook_takes_the_place_of_a_remedy() {
    let desk = Desk::new();
    let config = "version: 1\ndefault_profile: own\nprofiles: { own: { runbooks: books } }";
    desk.write(".config/lagbook/config.yaml", config);
    desk.write(
        ".config/lagbook/books/fix-throughput-collapsed.yaml",
        "version: 1
inputs: { group: string, topic: string, region: { type: string, default: north }, tries: integer }
steps: [note: 'Fail {{ group }} over to {{ region }} for {{ topic }}, {{ tries + 1 }} times.']",
    );
    let fix = |scenario| {
        desk.line(&format!(
            "fix --group billing --rehearse {scenario} -i tries=2"
        ))
    };
    fix("throughput-collapsed --format markdown")
        .exits(0)
        .says("Fail `billing` over to `north` for `orders`, 3 times.")
        .says("The fix did not work");
    fix("hot-partition").exits(0).says("Spread the hot key");
}

#[test]
fn a_triage_knows_the_records_that_lagbook_set_aside() {
    let desk = Desk::new();
    let text = Scenario::built_in("crash-loop")
        .unwrap()
        .text()
        .replace("bystanders: 3", "bystanders: 300");
    let fix = fix_with_app(&desk, &Scenario::parse(&text).unwrap(), "");
    follow(&desk, fix).0.exits(0);
    let later = desk.json("triage --group billing --same-cluster-as last");
    assert_eq!(later.at("/steps/classify/verdict"), "healthy");
    later.says("Set aside, with a copy: 301 records.");
}

#[test]
fn of_several_frozen_partitions_the_one_with_the_culprit_is_chosen_or_asked_for() {
    let desk = Desk::new();
    let second =
        "\n  - { at: -13m, poison: { group: billing, topic: orders, partition: 2, crash: true } }";
    let scenario = Scenario::built_in("crash-loop").unwrap();
    desk.write(
        "own.yaml",
        scenario
            .text()
            .replace("\nevents:", &format!("\nevents:{second}")),
    );
    let fix = |flags| desk.json(&format!("fix --group billing --rehearse own.yaml {flags}"));
    let named = fix("-i partition=4".into());
    named
        .exits(3)
        .says("Set aside the record that stops `orders:4`");
    let culprit = named
        .at("/steps/skip/peek/suspects/0/offset")
        .as_i64()
        .unwrap();

    let found = fix(format!("-i offset={culprit}"));
    assert_eq!(
        found.at("/steps/triage/classify/findings/0/partitions/0/partition"),
        2
    );
    assert_eq!(found.exits(3).at("/steps/remedy/partition"), 4);

    let unsure = fix(format!("-i offset={}", culprit - 2));
    assert_eq!(unsure.exits(3).at("/pending/step"), "place");
    let planned = desk.json("resume last --answer place=orders:4");
    assert_eq!(planned.exits(3).at("/steps/skip/dry_run/skipped"), 2);
}

#[test]
fn a_default_quota_is_never_raised_for_everybody() {
    let desk = Desk::new();
    let scenario = Scenario::built_in("throttled").unwrap();
    let text = (scenario.text()).replace("client_id: billing, bytes", "bytes");
    desk.write("own.yaml", text);
    let waiting = desk.json("fix --group billing --rehearse own.yaml");
    let entity = waiting
        .exits(3)
        .at("/steps/quota/set_quota/actions/0/set_quota/entity");
    assert_eq!(entity["client_id"]["named"], "billing");
    desk.approve(&waiting).exits(0).says("The fix worked");
}

#[test]
fn kafkas_flag_for_deleting_offsets_leads_to_a_command_that_runs() {
    let (desk, command) = (
        Desk::new(),
        "run delete-group -i group=billing -i topic=orders:0,1",
    );
    desk.line("reset --delete-offsets --group billing --topic orders:0,1")
        .exits(2)
        .says(&format!("`lagbook {command}`"));
    desk.line(&format!("{command} --rehearse stopped-group"))
        .exits(3)
        .says("Delete 2 commits");
}

#[test]
fn a_plan_to_scale_warns_of_a_shared_limit_and_its_undo_of_the_lag() {
    let desk = Desk::new();
    let scenario = Scenario::built_in("under-provisioned").unwrap();
    let waiting = fix_with_app(&desk, &scenario, "");
    waiting.exits(3).says("more of them make that worse");
    let (fixed, _) = follow(&desk, waiting);
    let undo = desk.line(&format!("undo {} --format markdown", fixed.run()));
    undo.exits(3)
        .says("Restore the consumers of `billing` to ")
        .says("The lag may come back");
}
