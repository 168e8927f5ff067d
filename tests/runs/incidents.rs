//! What opens, joins, closes and reopens an incident.

use std::time::Duration;

use lagbook::internals::app::{self, Exit, Outcome, UndoSource, library};
use lagbook::internals::host::clock::{Clock, SystemClock};
use lagbook::internals::incidents::{self, AlertState, Alerts};
use lagbook::internals::model::finding::FindingKind;
use lagbook::internals::model::incident::TurnKind::{Closed, Opened, Reopened};
use lagbook::internals::model::incident::{Alert, Incident, Subject, TurnKind};
use lagbook::internals::rehearsal::Scenario;
use serde_json::{Value, json};

use crate::cli::Desk;
use crate::rig::{Expect, Rig};

const GROUPS: [&str; 3] = ["billing", "search", "shipping"];
const TRIAGE: &str = "triage --rehearse stopped-group --group billing";

/// Three healthy groups on a topic with no spare replicas.
fn shop() -> Rig {
    let group = json!({ "topics": ["orders"], "members": 3, "pace": 500 });
    let groups: serde_json::Map<_, _> = GROUPS
        .iter()
        .map(|it| (it.to_string(), group.clone()))
        .collect();
    let topics = json!({ "orders": { "partitions": 3, "rate": 30, "replication_factor": 1 } });
    let scenario = json!({ "version": 1, "name": "shop", "topics": topics, "groups": groups });
    Rig::of(Scenario::parse(&scenario.to_string()).unwrap()).approving()
}

impl Rig {
    /// Stages the change, and lets that many minutes pass.
    fn after(&self, change: &str, minutes: u64) -> &Self {
        self.stage(change);
        self.wait(minutes)
    }

    fn wait(&self, minutes: u64) -> &Self {
        let time = Duration::from_secs(minutes * 60);
        self.rehearsal
            .clock()
            .sleep(time, &Default::default())
            .unwrap();
        self
    }

    fn stopped(&self) -> &Self {
        self.after("stop: { group: billing }", 5)
    }

    fn started(&self) -> &Self {
        self.after("start: { group: billing, members: 3 }", 5)
    }

    fn built_in(&self, name: &str, inputs: Value) -> Outcome {
        self.run(library::built_in_text(name).unwrap(), inputs)
    }

    fn triage(&self, group: &str) -> Outcome {
        self.built_in("lag-triage", json!({ "group": group }))
    }

    /// A triage as `serve` starts it.
    fn alert(&mut self, group: &str, state: AlertState) -> Outcome {
        let heard = SystemClock.now();
        let alert = Alert {
            entry: group.into(),
            name: Some("Lag".into()),
            severity: None,
            link: None,
            began: None,
            received: heard,
            heard,
            resolved: None,
            has_lapsed: false,
        };
        self.options.alerts = Some(Alerts {
            entry: group.into(),
            subject: Subject::Group(group.into()),
            state,
            list: vec![alert],
            tickets: Vec::new(),
            heard,
        });
        let outcome = self.triage(group);
        self.options.alerts = None;
        outcome
    }

    /// Newest first.
    fn incidents(&self) -> Vec<Incident> {
        let all = incidents::newest_first(&self.options.store, false).unwrap();
        all.map(Result::unwrap).collect()
    }

    /// Those of the only incident.
    #[track_caller]
    fn turns(&self) -> Vec<TurnKind> {
        let [incident] = &self.incidents()[..] else {
            panic!("{:#?}", self.incidents())
        };
        incident.turns.iter().map(|turn| turn.kind).collect()
    }
}

fn resolved() -> AlertState {
    AlertState::Resolved(SystemClock.now())
}

#[test]
fn trouble_opens_a_change_joins_recovery_closes_and_a_relapse_reopens() {
    let rig = shop();
    assert_eq!(rig.triage("billing").state.incident(), None);
    assert!(!rig.desk.state_dir().join("incident-log").exists());

    let opening = rig.stopped().triage("billing");
    let id = opening.state.incident().unwrap();
    assert!(
        opening
            .first_screen()
            .contains(&format!("`{id}` of group `billing`, opened by this run"))
    );
    assert_eq!(rig.triage("search").state.incident(), None);
    let reset = rig.reset();
    let closing = rig.started().triage("billing");
    closing.says("closed by this run");
    assert_eq!(rig.triage("billing").state.incident(), None);
    let relapse = rig.stopped().triage("billing");

    let incident = rig.incidents().remove(0);
    assert_eq!(
        incident.runs,
        [opening, reset, closing, relapse].map(|it| it.run.id)
    );
    assert_eq!(incident.verdict(), Some(FindingKind::NoConsumers));
    assert_eq!(rig.turns(), [Opened, Closed, Reopened]);
}

#[test]
fn an_hour_after_its_end_only_an_undo_of_its_change_joins_it() {
    let rig = shop();
    rig.stopped().triage("billing");
    let reset = rig.reset();
    rig.started().triage("billing");
    assert_eq!(
        rig.stopped().reset().state.incident(),
        reset.state.incident()
    );
    assert_eq!(rig.wait(61).reset().state.incident(), None);
    let undo = app::undo(
        &rig.options,
        &UndoSource::Run(reset.run.id.clone()),
        Default::default(),
    );
    assert_eq!(undo.unwrap().state.incident(), reset.state.incident());
    assert_eq!(rig.turns(), [Opened, Closed]);
    assert_ne!(
        rig.triage("billing").state.incident(),
        reset.state.incident()
    );
    assert_eq!(rig.incidents().len(), 2);
}

#[test]
fn what_is_not_seen_to_recover_stays_open() {
    let mut rig = shop();
    rig.stopped().triage("billing");
    rig.alert("billing", AlertState::Firing);
    rig.alert("billing", resolved());
    rig.started();
    let glance = rig.built_in("lag-triage", json!({ "group": "billing", "window": "0s" }));
    assert_eq!(glance.report.verdict.as_deref(), Some("inconclusive"));
    rig.steps("- history:\n- resample:\n- classify:\n- assert: { that: 'false', message: 'No.' }")
        .ends(Exit::Failed);
    assert_eq!(rig.turns(), [Opened]);
    rig.triage("billing");
    assert_eq!(rig.turns(), [Opened, Closed]);
}

#[test]
fn a_skip_that_nobody_approved_is_no_recovery() {
    for is_approved in [true, false] {
        let rig = shop();
        rig.stopped().triage("billing");
        let inputs = json!({ "group": "billing", "all_topics": true, "to_latest": true, "execute": is_approved });
        let reset = rig.built_in("reset-offsets", inputs);
        for row in reset.state.plans[0].plan.moves().filter(|_| !is_approved) {
            let (partition, offset) = (row.id.partition, row.new_offset().unwrap());
            rig.stage(&format!("commit: {{ group: billing, topic: orders, partition: {partition}, offset: {offset} }}"));
        }
        rig.started();
        for _ in 0..2 {
            assert_eq!(
                rig.triage("billing").report.verdict.as_deref(),
                Some("data_loss")
            );
        }
        assert_eq!(
            rig.turns(),
            [Opened, Closed][..1 + usize::from(is_approved)]
        );
    }
}

#[test]
fn an_alert_opens_one_on_a_healthy_group_and_holds_it_open_while_it_fires() {
    let mut rig = shop();
    for _ in 0..2 {
        rig.alert("billing", AlertState::Firing);
    }
    assert_eq!(rig.turns(), [Opened]);
    // A person's triage closes it, and the same alert's repeat does not reopen it.
    rig.triage("billing");
    rig.alert("billing", AlertState::Firing);
    rig.alert("billing", resolved());
    assert_eq!(rig.turns(), [Opened, Closed]);
    rig.alert("billing", AlertState::Firing);
    rig.alert("billing", AlertState::Lapsed);
    assert_eq!(rig.turns(), [Opened, Closed, Reopened, Closed]);
    let alerts = rig.incidents().remove(0).alerts;
    let ends = Vec::from_iter(
        alerts
            .iter()
            .map(|it| (it.resolved.is_some(), it.has_lapsed)),
    );
    assert_eq!(ends, [(true, false), (false, true)]);
}

#[test]
fn a_dead_broker_is_one_incident_until_its_last_group_recovers() {
    let mut rig = shop();
    rig.after("broker_down: { broker: 2 }", 5);
    for group in GROUPS {
        rig.alert(group, AlertState::Firing);
    }
    rig.after("broker_up: { broker: 2 }", 5);
    for group in GROUPS {
        assert_eq!(rig.turns(), [Opened]);
        rig.alert(group, resolved());
    }
    assert_eq!(rig.turns(), [Opened, Closed]);
    let incident = rig.incidents().remove(0);
    assert_eq!(
        (
            incident.subject,
            incident.blocked.len(),
            incident.runs.len()
        ),
        (Subject::Cluster, 3, 6)
    );
}

#[test]
fn a_survey_and_the_cluster_s_health_share_the_fault_and_a_group_keeps_its_own_trouble() {
    let rig = shop();
    let own = rig.stopped().triage("billing");
    rig.after("broker_down: { broker: 2 }", 5);
    let survey = rig.built_in("fleet-triage", json!({}));
    assert_eq!(survey.state.incidents.len(), 2);
    let health = || rig.built_in("cluster-health", json!({}));
    assert_eq!(health().state.incident(), survey.state.incident());
    rig.after("broker_up: { broker: 2 }", 5);
    health().says("closed by this run");
    let open = rig.incidents().into_iter().filter(Incident::is_open);
    assert_eq!(
        Vec::from_iter(open.map(|it| it.id)),
        [own.state.incident().unwrap()]
    );
}

#[test]
fn a_run_is_in_its_incident_before_it_writes() {
    let rig = shop();
    rig.stopped().triage("billing");
    let journal = std::fs::read_to_string(rig.reset().state.place.journal()).unwrap();
    assert!(journal.find(r#"{"filed":"#).unwrap() < journal.find("write_begun").unwrap());
}

#[test]
fn an_old_diagnosis_of_a_resumed_run_opens_nothing() {
    let mut rig = shop();
    let waiting = rig.stopped().steps("- classify:\n- manual: Look.");
    waiting.ends(Exit::Waiting);
    rig.started().triage("billing");
    rig.options
        .replies
        .answers
        .insert("manual".into(), "done".into());
    rig.wait(61).resume(&waiting).ends(Exit::Finished);
    assert_eq!(rig.turns(), [Opened, Closed]);
}

#[test]
fn a_note_on_a_look_after_the_recovery_reaches_the_incident_for_an_hour() {
    let rig = shop();
    rig.stopped().triage("billing");
    rig.started().triage("billing");
    assert_eq!(rig.turns(), [Opened, Closed]);
    let note_after = |minutes, group| {
        rig.wait(minutes).triage(group);
        let said = app::add_note(&rig.options, "last", "Deployed the fix").unwrap();
        let all = incidents::newest_first(&rig.options.store, false);
        let incident = all.unwrap().next().unwrap().unwrap();
        (incident.notes.len(), said.contains(&incident.id))
    };
    assert_eq!(note_after(1, "search"), (0, false));
    assert_eq!(note_after(1, "billing"), (1, true));
    assert_eq!(note_after(60, "billing"), (1, true));
}

#[test]
fn the_commands_take_an_incident_s_id() {
    let desk = Desk::new();
    let first = desk.json(TRIAGE);
    let (id, second) = (first.text("/incident"), desk.json(TRIAGE).run());
    desk.line("incidents")
        .exits(0)
        .says(&id)
        .says("no_consumers");
    assert_eq!(
        desk.json("incidents --group other").at("/incidents"),
        json!([])
    );
    desk.line(&format!("note {id} Paged the owners")).exits(0);
    desk.line(&format!("incidents close {} --reason Retired", &id[..12]))
        .exits(0);
    desk.line("incidents close last")
        .exits(0)
        .says("closed already");
    assert_eq!(desk.json("incidents").at("/incidents"), json!([]));
    let listed = desk.json("incidents --all").at("/incidents/0");
    let fields = ["incident", "subject", "status", "verdict", "runs"].map(|it| &listed[it]);
    assert_eq!(
        json!(fields),
        json!([
            id,
            "billing",
            "closed",
            "no_consumers",
            [first.run(), second]
        ])
    );

    desk.line(&format!("report {id}"))
        .says("Paged the owners")
        .says("(Retired)");
    for name in [id.as_str(), "last"] {
        let line = format!("report {name} --postmortem --format markdown");
        desk.line(&line).exits(0).says(&first.run()).says(&second);
    }
    desk.line(&format!("export {id}")).exits(0).says("2 runs");
    desk.line(&format!("verify lagbook-{id}.tar.gz")).exits(0);
    desk.line(&format!("report lagbook-{id}.tar.gz"))
        .exits(0)
        .says("(Retired)");
    for line in [
        "report inc-0",
        "note inc-0 x",
        "export inc-0",
        "incidents close inc-0",
    ] {
        desk.line(line).exits(2).says("there is no incident");
    }
}

#[test]
fn pruning_takes_an_incident_whole_or_leaves_it_whole() {
    let desk = Desk::new();
    desk.json(TRIAGE).exits(0);
    let reset = "reset --rehearse stopped-group --group billing --all-topics --to-latest --execute";
    let waiting = desk.json(reset);
    desk.line("runs --prune 0s")
        .says("has a run that stays")
        .says("Deleted 0 runs");
    desk.approve(&waiting).exits(0);
    desk.line("runs --prune 0s").says("Deleted 2 runs");
    assert_eq!(desk.json("incidents --all").at("/incidents"), json!([]));
    assert_ne!(desk.json(TRIAGE).at("/incident"), waiting.at("/incident"));
}

#[test]
fn a_damaged_incident_stops_no_run_and_is_named() {
    let desk = Desk::new();
    let id = desk.json(TRIAGE).text("/incident");
    let file = desk.write(&format!("state/incident-log/{id}/incident.json"), "{");
    let ran = desk.json(TRIAGE);
    assert_eq!(
        ran.exits(0)
            .says("cannot join its incident")
            .at("/incident"),
        Value::Null
    );
    desk.line("incidents").exits(0).says("is damaged");
    desk.line("runs --prune 0s").exits(1).says("is damaged");
    std::fs::remove_file(file).unwrap();
    assert_ne!(desk.json(TRIAGE).text("/incident"), id);
}

#[test]
fn a_paste_is_of_no_incident() {
    let desk = Desk::new();
    let paste = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/fixtures/formats/0.1.0/files/paste.txt"
    );
    assert_eq!(
        desk.json(&format!("triage --paste {paste}"))
            .exits(0)
            .at("/incident"),
        Value::Null
    );
    assert!(!desk.state_dir().join("incident-log").exists());
}
