//! Runs `lagbook triage` on a case at each of its moments, as each kind of user.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use serde_json::Value;

use crate::kafka::User;
use crate::play::Play;
use crate::score::{Access, Moment};

const MOMENTS: u32 = 10;
const SECONDS_APART: f64 = 14.0;

/// The moments at which each kind of user looks. Without any history a triage samples for up to 35 s.
pub fn schedule(play: &Play, access: Access) -> Vec<f64> {
    let (first, step) = match access {
        Access::OffsetsTopic => (0.0, 1),
        Access::Prometheus => (5.0, 3),
        Access::Klag => (7.0, 3),
        Access::Neither => (9.0, 6),
    };
    let moments = (0..MOMENTS).step_by(step);
    moments
        .map(|moment| play.kind.ripe + first + f64::from(moment) * SECONDS_APART)
        .collect()
}

pub fn triage(play: &Play, access: Access, user: &User, lagbook: &Path) -> Moment {
    let hosts = &play.stage.hosts;
    let state = tempfile::tempdir().unwrap();
    let mut command = Command::new(lagbook);
    command
        .args(["triage", "--format", "json", "--group", &play.group])
        .arg(format!("--connect=http://{}", hosts.connect))
        .arg("--state-dir")
        .arg(state.path());
    match access {
        Access::OffsetsTopic => command.args(["--bootstrap-server", &play.kafka.bootstrap()]),
        _ => command
            .args(["--bootstrap-server", &user.bootstrap, "--command-config"])
            .arg(&user.properties),
    };
    let prometheus = match access {
        Access::Prometheus => Some(&hosts.prometheus),
        Access::Klag => Some(&hosts.klag_prometheus),
        Access::OffsetsTopic | Access::Neither => None,
    };
    command.args(prometheus.map(|it| format!("--prometheus=http://{it}")));
    let start = Instant::now();
    let output = command.output().unwrap();
    let seconds = start.elapsed().as_secs_f64();
    let run: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    if !output.status.success() {
        let log = String::from_utf8_lossy(&output.stderr);
        let error = log.lines().last().unwrap_or_default();
        eprintln!("The triage of `{}` failed: {error}", play.kind.name);
    }
    let id = run["run"].as_str().unwrap_or_default();
    let journal = fs::read_to_string(state.path().join("runs").join(id).join("journal.jsonl"));
    let observation = |line: &str| {
        let mut entry: Value = serde_json::from_str(line).unwrap();
        entry
            .pointer_mut("/event/observed/observation")
            .map(Value::take)
    };
    Moment {
        kind: format!("{:?}: {}", play.kind.app, play.kind.name),
        group: play.group.clone(),
        access,
        truth: play.truth.lock().unwrap().clone(),
        seconds,
        answer: serde_json::from_value(run["steps"]["classify"].clone()).unwrap_or_default(),
        observations: journal
            .iter()
            .flat_map(|it| it.lines())
            .filter_map(observation)
            .collect(),
    }
}
