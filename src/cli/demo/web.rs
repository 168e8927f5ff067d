//! `lagbook demo --web`: the pages of `serve` on one simulated cluster, with parts in place of logins.

use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::TRIAGE;
use crate::app::testing::Sandbox;
use crate::app::{self, Error, Exit, Options, Target, library};
use crate::cli::output::print;
use crate::config::ConnectionRequest;
use crate::host::identity::Surroundings;
use crate::host::interrupt::Interrupt;
use crate::host::person::Nobody;
use crate::rehearsal::Scenario;
use crate::runbook::Map;
use crate::serve::{self, Auth, Rules, RunbookChoice, Runner};

const SCENARIO: &str = include_str!("shop.yaml");
/// In place of the machine's own, whose destinations are real.
const CONFIG: &str = "
version: 1
default_profile: demo-shop
profiles: { demo-shop: { limits: { second_approver: true } } }
";
const ROLES: &str = "
- team: developer
  groups: [billing, shipping, tracking, emails]
  topics: ['orders*', parcels, signups]
  may: [view, propose, approve]
- { team: operator, cluster: true, may: [view, propose, approve, read_records] }
";
/// The runbook and group of each run that has happened when the pages open.
const RUNS_SO_FAR: [(&str, &str); 5] = [
    (TRIAGE, "recommendations"),
    (TRIAGE, "emails"),
    (TRIAGE, "shipping"),
    ("fix", "shipping"),
    (TRIAGE, "billing"),
];

pub fn serve(port: u16, interrupt: &Interrupt) -> Result<Exit, Error> {
    let scenario = Scenario::parse(SCENARIO).map_err(Error::failed)?;
    let (nobody, surroundings) = (Arc::new(Nobody), Surroundings::of_process());
    let sandbox = Sandbox::open(scenario.clone(), nobody, surroundings, interrupt)?;
    let config = tempfile::Builder::new().prefix("lagbook-").tempfile();
    let mut config = config.map_err(Error::failed)?;
    config.write_all(CONFIG.as_bytes()).map_err(Error::failed)?;
    let mut options = Options {
        target: Target::Rehearse(Box::new(scenario)),
        connection: ConnectionRequest::of_config_file(config.path()),
        ..sandbox.options.clone()
    };
    for (runbook, group) in RUNS_SO_FAR {
        let inputs = Map::from_iter([("group".to_owned(), json!(group))]);
        let outcome = app::start(&options, library::built_in(runbook)?, &inputs)?;
        if interrupt.check().is_err() {
            return Ok(Exit::Interrupted);
        }
        options.earlier.get_or_insert(outcome.state.start);
    }
    let runner = Runner::new(options, Rules::default(), &RunbookChoice::named(TRIAGE))?;
    let roles = serde_yaml::from_str(ROLES).map_err(Error::failed)?;
    let options = serve::Options {
        listen: SocketAddr::from((Ipv4Addr::LOCALHOST, port)),
        token: None,
        grafana: None,
        tls: None,
        auth: Some(Auth::demonstration(roles)),
        concurrency: 1,
        queue: 100,
        read_timeout: Duration::from_secs(10),
        drain: Duration::ZERO,
        log: print_address,
    };
    serve::serve(options, runner, interrupt)?;
    Ok(Exit::Finished)
}

fn print_address(line: &str) {
    let event: Value = serde_json::from_str(line).unwrap_or_default();
    if let (Some("listening"), Some(address)) = (event["event"].as_str(), event["address"].as_str())
    {
        print(&format!(
            "Open http://{address}/\nThe cluster is simulated, and nothing is kept. Stop with Ctrl-C.\n"
        ));
    }
}
