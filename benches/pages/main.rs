//! What the pages cost with 10,000 and 100,000 runs in PostgreSQL. See docs/performance.md.
//!
//! `cargo bench --features broker-tests --bench pages [-- RUNS...]`. It needs PostgreSQL and 5 GB
//! of disk, and no broker.

#[path = "../../tests/support/cli.rs"]
mod cli;
mod history;
#[path = "../../tests/support/postgres.rs"]
mod postgres;

use std::io::{BufRead, BufReader};
use std::process::{Child, ExitCode, Stdio};
use std::time::{Duration, Instant};

use cli::Desk;
use history::{History, TEAM};
use lagbook::internals::host::http::{Method, Request, parse_url};
use lagbook::internals::host::secret::Secret;
use lagbook::internals::model::words::number;
use postgres::Postgres;
use serde_json::{Value, json};

const USUAL_SIZES: [usize; 2] = [10_000, 100_000];
const MAX_TIME: Duration = Duration::from_millis(100);
const MAX_GROWTH: u32 = 2;
const WARM_UP: usize = 5;
const REQUESTS: usize = 200;
/// Each is a team, the name of its token, and that token's secret.
const CALLERS: [&str; 2] = [TEAM, "platform"];
/// With a text that shows that the page is not empty.
const PAGES: [(&str, &str); 8] = [
    ("/", "/runs/"),
    ("/incidents", "/incidents/inc-"),
    (
        "/incidents?status=any&before=inc-20200102",
        "/incidents/inc-",
    ),
    (
        "/incidents?status=closed&verdict=crash_loop&q=app-0",
        "/incidents/inc-",
    ),
    ("/incidents/ID", "<figure>"),
    ("/runs", "/runs/20"),
    ("/runs?before=20200102", "/runs/20"),
    ("/runs?change=applied&runbook=fix&q=app-0", "/runs/20"),
];

struct Server {
    child: Child,
    address: String,
}

fn main() -> ExitCode {
    let mut sizes = Vec::from_iter(std::env::args().filter_map(|it| it.parse::<usize>().ok()));
    if sizes.is_empty() {
        sizes = USUAL_SIZES.into();
    }
    let (postgres, desk) = (Postgres::start(), Desk::new());
    let url = postgres.url();
    let began = Instant::now();
    let say = |what: &str| eprintln!("{:>4} s: {what}", began.elapsed().as_secs());
    let mut history = History::begin(&url, &desk, sizes[0]);
    say("played the real incidents");
    let measure = |&size: &usize| {
        history.grow_to(size);
        say(&format!("stored {} runs", number(size)));
        let server = Server::start(&desk, &url);
        say("measuring");
        let for_both = |page| CALLERS.map(|caller| server.p95(caller, page, &history.samples));
        PAGES.map(for_both)
    };
    let times = Vec::from_iter(sizes.iter().map(measure));

    let columns = String::from_iter(sizes.iter().map(|&it| format!(" {} runs |", number(it))));
    println!(
        "| Page, 95th percentile | For |{columns}\n|---|---|{}",
        "--:|".repeat(sizes.len())
    );
    let mut all_met = true;
    for (page, (path, _)) in PAGES.iter().enumerate() {
        for (caller, who) in ["a team", "an administrator"].iter().enumerate() {
            let row = Vec::from_iter(times.iter().map(|it| it[page][caller]));
            all_met &= row
                .iter()
                .all(|&it| it < MAX_TIME && it <= row[0] * MAX_GROWTH);
            let cell = |it: &Duration| format!(" {:.1} ms |", it.as_secs_f64() * 1000.0);
            println!(
                "| `{path}` | {who} |{}",
                String::from_iter(row.iter().map(cell))
            );
        }
    }
    if all_met {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

impl Server {
    /// Returns once it has checked its index, which it does at each start.
    fn start(desk: &Desk, url: &str) -> Self {
        let may = ["view", "propose", "approve"];
        let mut auth = json!({ "version": 1, "roles": [
            { "team": TEAM, "groups": [format!("{TEAM}-*")], "topics": ["orders*"], "may": may },
            { "team": "platform", "cluster": true, "may": may },
        ] });
        for name in CALLERS {
            desk.write(name, name);
            auth["tokens"][name] = json!({ "secret": { "file": name }, "teams": [name] });
        }
        desk.write("auth.yaml", auth.to_string());
        let line = "serve --listen 127.0.0.1:0 --rehearse healthy --auth auth.yaml";
        let mut command = desk.command(&Vec::from_iter(line.split(' ')));
        command
            .env_remove("LAGBOOK_STATE_DIR")
            .env("LAGBOOK_STATE_URL", url);
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
        let mut next = |event: &str| {
            let lines = log.by_ref().map(Result::unwrap);
            let mut events = lines.map(|it| serde_json::from_str::<Value>(&it).expect(&it));
            events.find(|it| it["event"] == event).unwrap()
        };
        let address = next("listening")["address"].as_str().unwrap().to_owned();
        assert_eq!(next("indexed")["added"], 0);
        std::thread::spawn(move || log.count());
        Self { child, address }
    }

    /// Each request has a connection of its own. `ID` stands for each of `incidents` in turn.
    fn p95(&self, token: &str, (path, expected): (&str, &str), incidents: &[String]) -> Duration {
        let time = |incident: &String| {
            let url = format!("http://{}{}", self.address, path.replace("ID", incident));
            let request = Request::new(Method::GET, parse_url(&url).unwrap());
            let request = request.authorization("Bearer ", &Secret::new(token));
            let began = Instant::now();
            let response = request
                .send(Duration::from_secs(60), &Default::default())
                .unwrap();
            let time = began.elapsed();
            assert!(
                response.status == 200 && response.text().contains(expected),
                "{url}"
            );
            time
        };
        let mut times = Vec::from_iter(incidents.iter().cycle().take(WARM_UP + REQUESTS).map(time));
        let mut times = times.split_off(WARM_UP);
        times.sort();
        times[REQUESTS * 95 / 100 - 1]
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}
