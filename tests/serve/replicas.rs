//! Several `serve` processes on one PostgreSQL.

use std::collections::BTreeSet;
use std::sync::RwLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use lagbook::internals::host::http::{Method, Request, parse_url};
use lagbook::internals::host::secret::Secret;
use lagbook::internals::journal::{Cause, Change};
use lagbook::internals::store::Store;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::desk::{Answer, Fault};
use crate::postgres::{PASSWORD, Postgres, sql};
use crate::release::with_the_release_s_queue;
use crate::site::{Site, assert_has, released};
use crate::{STUCK, Serving, alert, billing, runs_until_told, send, until};

/// Raises the number of alerts in the storm.
const ALERTS: &str = "LAGBOOK_TEST_ALERTS";
const LEASE: &str = "lease=6s&connect_timeout=30";

fn replica(site: &Site, flags: &str, url: &str) -> Serving {
    Serving::start(site, &format!("{flags} --state-url {url}?{LEASE}"))
}

fn signal(serving: &Serving, signal: Signal) {
    kill_process(Pid::from_child(&serving.child), signal).unwrap();
}

fn readiness(serving: &Serving) -> u16 {
    send(serving.request(Method::GET, "/readyz")).status
}

/// By the database itself, since a replica that cannot reach it knows nothing.
fn is_idle(url: &str) -> bool {
    std::thread::sleep(Duration::from_millis(200));
    sql(url, "SELECT count(*) FROM queue WHERE jobs + notes > 0") == "0"
}

/// Makes a replica the last to have appended to the run.
fn leave_as_a_replica(url: &str, run: &str) {
    let store = Store::in_database(&Secret::new(url)).unwrap();
    let _serving = store.backend().queue.lease().unwrap();
    let (mut lease, _) = store.backend().journals.lease(run).unwrap();
    lease.append(b"", true).unwrap();
}

#[test]
fn an_alert_that_one_replica_hears_is_resolved_or_silenced_at_another() {
    let (site, url) = (Site::new(), Postgres::shared().url());
    let [one, other] = [(); 2].map(|()| replica(&site, STUCK, &url));
    let tell = |serving: &Serving, alerts: &[Value]| {
        let body =
            json!({ "version": "4", "groupKey": "g", "truncatedAlerts": 0, "alerts": alerts });
        assert_eq!(
            send(serving.request(Method::POST, "/alerts").json(&body)).status,
            200
        );
        until("all is done", || is_idle(&url));
    };
    let firing = [billing("firing", "jira:OPS-1")];
    tell(&one, &firing);
    tell(&other, &firing);
    tell(&other, &[]);
    tell(&other, &firing);
    tell(&one, &[billing("resolved", "jira:OPS-1")]);
    let notes = site.desk.notes("jira:OPS-1");
    assert_eq!(notes.len(), 4);
    for (note, word) in notes
        .iter()
        .zip(["orders:3", "Closed", "orders:3", "Resolved"])
    {
        assert_has(note, &[word]);
    }
    assert!(!site.shell.state_dir().exists());
}

#[test]
fn without_the_database_alerts_get_503_until_it_is_back() {
    let (site, postgres) = (Site::new(), Postgres::start());
    let url = postgres.url();
    let early = replica(&site, STUCK, &url);
    until("it is ready", || readiness(&early) == 200);
    postgres.stop();
    let late = replica(&site, STUCK, &url);
    for serving in [&early, &late] {
        let refused = send(serving.notification(&[billing("firing", "jira:OPS-1")]));
        assert_eq!(refused.status, 503);
        assert!(!refused.text().contains(PASSWORD));
        until("it is not ready", || readiness(serving) == 503);
        assert_eq!(serving.metric("lagbook_store_up"), 0);
        assert!(serving.metric("lagbook_store_errors_total") > 0);
        assert_eq!(send(serving.request(Method::GET, "/healthz")).status, 200);
    }
    postgres.start_again();
    for serving in [&early, &late] {
        until("it is ready again", || readiness(serving) == 200);
        serving.hear(&[billing("firing", "jira:OPS-1")]);
        assert!(
            !serving.events("store_away").is_empty() && !serving.events("store_back").is_empty()
        );
        assert!(
            !json!(*serving.log.lock().unwrap())
                .to_string()
                .contains(PASSWORD)
        );
    }
    assert_eq!(site.desk.notes("jira:OPS-1").len(), 1);
    let wrong = url.replace(PASSWORD, "wrong");
    site.exits(
        2,
        &format!("serve --listen 127.0.0.1:0 {STUCK} --state-url {wrong}"),
    )
    .says("refused the login");
}

#[test]
fn a_replica_that_was_frozen_past_its_lease_adds_nothing_when_it_wakes() {
    let (site, url) = (Site::new(), Postgres::shared().url());
    let flags = runs_until_told(&site);
    let frozen = replica(&site, flags, &url);
    assert_eq!(
        send(frozen.notification(&[billing("firing", "jira:OPS-1")])).status,
        200
    );
    until("its run has begun", || site.path("begun").exists());
    signal(&frozen, Signal::STOP);
    let first_journal = || sql(&url, "SELECT id, length FROM runs ORDER BY number LIMIT 1");
    let before = first_journal();
    site.write("go", "");
    let _other = replica(&site, flags, &url);
    until("the other has done its job", || is_idle(&url));
    signal(&frozen, Signal::CONT);
    until("it has given up", || {
        !frozen.events("run_put_back").is_empty()
    });
    until("it has let go", || {
        sql(&url, "SELECT name FROM leases").is_empty()
    });
    assert_eq!(
        (first_journal(), site.desk.notes("jira:OPS-1").len()),
        (before, 1)
    );
}

#[test]
fn a_write_that_a_replica_left_unsettled_is_finished_by_another() {
    let (site, url) = (Site::new(), Postgres::shared().url());
    site.exits(
        0,
        &format!("import {} --state-url {url}", released("state").display()),
    );
    let store = Store::in_database(&Secret::new(&url)).unwrap();
    // Both were cut off just after the intent to write. Only the first was last in a replica's hands.
    let [left, at_a_shell] =
        ["20261230-002725-5310", "20261230-002726-2d44"].map(|id| store.run(id));
    leave_as_a_replica(&url, &left.id);
    assert_eq!(left.state().unwrap().change(), Change::Unknown);

    let replicas = [(); 2].map(|()| replica(&site, STUCK, &url));
    let resumed = || {
        replicas
            .iter()
            .flat_map(|it| it.events("run_resumed"))
            .count()
    };
    until("it is resumed", || resumed() > 0);
    let state = left.state().unwrap();
    assert_eq!(
        (state.cause(), state.change(), resumed()),
        (Cause::Finished, Change::Applied, 1)
    );
    assert_eq!(at_a_shell.state().unwrap().change(), Change::Unknown);
}

#[test]
fn a_report_that_a_replica_left_undelivered_is_posted_by_another() {
    let (site, url) = (Site::new(), Postgres::shared().url());
    site.desk.fail([Fault::Refuse(Answer::new(403, ""))]);
    let triage = format!("triage {STUCK} --group billing --ticket jira:OPS-1 --state-url {url}");
    let run = site.json(6, &triage)["run"].clone();
    leave_as_a_replica(&url, run.as_str().unwrap());
    let _replicas = [(); 2].map(|()| replica(&site, STUCK, &url));
    until("it is dismissed", || {
        sql(&url, "SELECT is_served FROM runs") == "f"
    });
    assert_eq!(site.desk.notes("jira:OPS-1").len(), 1);
}

#[test]
fn the_release_s_queue_goes_on_once_it_is_imported() {
    let (site, url) = (Site::new(), Postgres::shared().url());
    let flags = with_the_release_s_queue(&site, |text| text);
    site.exits(0, &format!("import state --state-url {url}"));
    let _replicas = [(); 2].map(|()| replica(&site, flags, &url));
    until("all is done", || is_idle(&url));
    let notes =
        [1, 2, 3, 4, 5, 6, 7, 8].map(|number| site.desk.notes(&format!("gitlab:{number}")).len());
    assert_eq!(notes, [0, 0, 1, 0, 1, 1, 1, 1]);
}

/// Sends it to each replica in turn until one has acknowledged it, as Alertmanager would.
fn deliver(addresses: &RwLock<[String; 2]>, number: usize) {
    let labels = json!({ "consumergroup": format!("group-{number}"), "ticket": format!("jira:OPS-{number}") });
    let (body, mut tries) = (json!({ "alerts": [alert("firing", labels)] }), number..);
    until("an alert is acknowledged", || {
        let address = addresses.read().unwrap()[tries.next().unwrap() % 2].clone();
        let request = Request::new(
            Method::POST,
            parse_url(&format!("http://{address}/alerts")).unwrap(),
        );
        let answer = request
            .json(&body)
            .send(Duration::from_secs(2), &Default::default());
        answer.is_ok_and(|answer| answer.status == 200)
    });
}

#[test]
fn no_alert_is_lost_and_no_note_doubled_through_kills_freezes_and_a_restart() {
    let count: usize = std::env::var(ALERTS).map_or(60, |count| count.parse().unwrap());
    let (site, postgres, began) = (Site::new(), Postgres::start(), Instant::now());
    let (url, steps) = (
        postgres.url(),
        json!([{ "note": "Looked at {{ group }}." }]),
    );
    let runbook =
        json!({ "version": 1, "name": "look", "inputs": { "group": "string" }, "steps": steps });
    site.write("look.yaml", runbook.to_string());
    let mut destinations = site.desk.destinations();
    destinations["jira"]["timeout"] = "3s".into();
    site.configure(destinations);
    let start = || replica(&site, "--rehearse healthy --runbook look.yaml", &url);
    let mut replicas = [start(), start()];
    let addresses = RwLock::new(replicas.each_ref().map(|it| it.address.clone()));
    let (posted, next) = (|| site.desk.state().notes.len(), AtomicUsize::new(1));

    // The deadline is for each note, so that it fits any count.
    let until_posted = |all| (1..=all).for_each(|it| until("a note is posted", || posted() >= it));

    // Each fault strikes when a third of its share of the alerts is in, and so amid work.
    for fault in 0..5 {
        let (first, last) = (count * fault / 5, count * (fault + 1) / 5);
        let (before, one) = (posted(), fault % 2);
        next.store(first + 1, Ordering::SeqCst);
        std::thread::scope(|scope| {
            for _sender in 0..3 {
                scope.spawn(|| {
                    let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::SeqCst));
                    numbers
                        .take_while(|number| *number <= last)
                        .for_each(|it| deliver(&addresses, it));
                });
            }
            until("it is at work", || {
                next.load(Ordering::SeqCst) > first + (last - first) / 3 && posted() > before
            });
            match fault {
                0 | 1 => {
                    replicas[one].child.kill().unwrap();
                    replicas[one] = start();
                    addresses.write().unwrap()[one].clone_from(&replicas[one].address);
                }
                2 | 3 => {
                    signal(&replicas[one], Signal::STOP);
                    // That takes the work which the frozen one holds, too.
                    until_posted(last);
                    signal(&replicas[one], Signal::CONT);
                }
                _ => postgres.restart(),
            }
        });
    }
    until_posted(count);
    until("all is done", || is_idle(&url));
    replicas.iter_mut().for_each(Serving::stop);

    let tickets = Vec::from_iter(
        site.desk
            .state()
            .notes
            .iter()
            .map(|note| note.ticket.clone()),
    );
    let expected = BTreeSet::from_iter((1..=count).map(|number| format!("jira:OPS-{number}")));
    assert_eq!(
        BTreeSet::from_iter(tickets.iter().cloned()),
        expected,
        "some are lost"
    );
    for ticket in expected {
        let notes = site.desk.notes(&ticket);
        assert_eq!(notes.len(), 1, "{ticket} is doubled: {notes:#?}");
        assert_has(&notes[0], &["Looked at"]);
    }
    let store = Store::in_database(&Secret::new(&url)).unwrap();
    let runs = store
        .newest_first(|_| true)
        .unwrap()
        .map(|run| run.state().unwrap());
    let (runs, seconds) = (runs.count(), began.elapsed().as_secs());
    eprintln!(
        "{count} alerts, {} notes, {runs} runs, {seconds} s",
        tickets.len()
    );
}
