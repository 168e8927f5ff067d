//! The store in PostgreSQL.

use std::collections::BTreeSet;
use std::net::TcpListener;
use std::time::{Duration, Instant};

use lagbook::internals::host::secret::Secret;
use lagbook::internals::store::backend::{Load, Work};
use lagbook::internals::store::claim::Key;
use lagbook::internals::store::{OutboxId, Store, StoreError, StoredRun, UrlError};

use crate::certificates::Identity;
use crate::contract::{Subject, begun, journal, second};
use crate::postgres::{PASSWORD, Postgres, sql};

pub struct Database(pub String);

impl Subject for Database {
    /// No lease runs out by itself, however loaded the machine is.
    fn new() -> Self {
        Self(format!("{}?lease=5m", Postgres::shared().url()))
    }

    fn address(&self) -> String {
        self.0.clone()
    }

    fn open(address: &str) -> Store {
        Store::in_database(&Secret::new(address)).unwrap()
    }

    fn expire_lease(&self, run: &StoredRun) {
        let id = &run.id;
        sql(
            &self.0,
            &format!("UPDATE leases SET expires = now() WHERE name = 'run {id}'"),
        );
    }

    fn outlast_leases(&self) {
        sql(
            &self.0,
            "UPDATE leases SET expires = now() - interval '1 minute'",
        );
    }
}

crate::contract!(Database);

#[track_caller]
fn refusal(url: &str) -> String {
    let error = Database::open(url).backend().health.check().unwrap_err();
    let text = format!("{error} {error:?}");
    assert!(
        !text.contains(PASSWORD) && !text.contains("127.0.0.1"),
        "{text}"
    );
    text
}

#[test]
fn a_lease_that_has_run_out_is_lost_though_nobody_took_it() {
    let database = Database::new();
    let store = database.store();
    let (run, mut lease) = begun(&store, 0);
    let (fence, backend) = (lease.fence().unwrap(), store.backend());
    let outbox = backend
        .outboxes
        .lock(&OutboxId::Run(run.id.clone()))
        .unwrap();
    let (incidents, claims) = (backend.incidents.lock().unwrap(), store.claims().unwrap());
    fence.confirm(Duration::ZERO).unwrap();
    database.outlast_leases();
    for write in [
        fence.confirm(Duration::ZERO),
        lease.append(b"stale\n", true),
        outbox.put_note(1, b"stale"),
        outbox.put_routes(b"stale"),
        incidents.put("inc-1", &["a".into()], true, b"stale"),
        claims
            .take(&run.id, BTreeSet::from([Key::new("c", "g")]))
            .map(drop),
    ] {
        assert!(write.unwrap_err().is_outage());
    }
    let rows = "SELECT (SELECT count(*) FROM notes) + (SELECT count(routes) FROM outboxes)
        + (SELECT count(*) FROM incident_keys) + (SELECT count(*) FROM claims)";
    assert_eq!(
        (journal(&run), sql(&database.0, rows)),
        ("first\n".into(), "0".into())
    );
}

#[test]
fn a_lease_is_renewed_and_outlasts_a_request_that_it_was_confirmed_for() {
    let url = format!("{}?lease=20s", Postgres::shared().url());
    let (_, lease) = begun(&Database::open(&url), 0);
    let expiry = || sql(&url, "SELECT expires FROM leases");
    let (first, start) = (expiry(), Instant::now());
    while expiry() == first {
        assert!(start.elapsed() < Duration::from_secs(120));
        std::thread::sleep(Duration::from_millis(200));
    }
    lease
        .fence()
        .unwrap()
        .confirm(Duration::from_secs(100))
        .unwrap();
    assert_eq!(
        sql(&url, "SELECT expires > now() + interval '60s' FROM leases"),
        "t"
    );
}

#[test]
fn a_run_outlasts_a_restart_of_the_database() {
    let postgres = Postgres::start();
    let store = Database::open(&format!("{}?lease=5m", postgres.url()));
    let (run, mut lease) = begun(&store, 0);
    let outbox = OutboxId::Run(run.id.clone());
    postgres.stop();
    assert!(store.backend().health.check().is_err());
    assert!(lease.fence().unwrap().confirm(Duration::ZERO).is_err());
    // What cannot be told is taken for the answer that is safe.
    assert!(run.is_running() && store.backend().outboxes.exists(&outbox));
    assert!(!store.backend().journals.is_gone(&run.id));
    std::thread::scope(|scope| {
        scope.spawn(|| lease.append(b"second\n", true).unwrap());
        postgres.start_again();
    });
    assert_eq!(journal(&run), "first\nsecond\n");
}

#[test]
fn a_server_that_says_nothing_meets_the_deadline() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!(
        "postgres://u:{PASSWORD}@{}/d?connect_timeout=1",
        silent.local_addr().unwrap()
    );
    assert!(refusal(&url).contains("no answer within 1s"));
}

#[test]
fn replicas_that_start_at_once_migrate_once_and_refuse_a_newer_schema() {
    let database = Database::new();
    let stores = [(); 6].map(|()| database.store());
    std::thread::scope(|scope| {
        for store in &stores {
            scope.spawn(|| store.create_run(second(0)).unwrap());
        }
    });
    assert_eq!(sql(&database.0, "SELECT version FROM migrations"), "1");
    sql(&database.0, "INSERT INTO migrations VALUES (99)");
    assert!(refusal(&database.0).contains("has version 99"));
    assert!(database.store().create_run(second(0)).is_err());
    assert!(stores[0].backend().health.check().is_err());
}

#[test]
fn tls_checks_what_the_url_asks_for() {
    let (ca, other) = (Identity::new("ca", None), Identity::new("other-ca", None));
    let server = Identity::new("server", Some(&ca));
    let postgres = Postgres::start_with_tls(&server.chain_pem(), &server.key_pem(None));
    let folder = tempfile::tempdir().unwrap();
    let [ca, other] = [("ca", ca), ("other", other)].map(|(name, identity)| {
        std::fs::write(folder.path().join(name), identity.chain_pem()).unwrap();
        format!("sslrootcert={}", folder.path().join(name).display())
    });
    let url = postgres.url();
    // The certificate is for the address alone.
    let by_name = format!(
        "{}?hostaddr=127.0.0.1",
        url.replace("127.0.0.1", "localhost")
    );
    for (number, (url, is_encrypted)) in [
        (format!("{url}?sslmode=verify-full&{ca}"), "t"),
        (format!("{by_name}&sslmode=verify-ca&{ca}"), "t"),
        (format!("{url}?sslmode=require"), "t"),
        (format!("{url}?connect_timeout=60"), "t"),
        (format!("{url}?sslmode=disable"), "f"),
    ]
    .into_iter()
    .enumerate()
    {
        let store = Database::open(&format!("{url}&application_name=case{number}"));
        store.create_run(second(0)).unwrap();
        let query = format!(
            "SELECT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)
            WHERE application_name = 'case{number}'"
        );
        assert_eq!(
            sql(&url.replace("localhost", "127.0.0.1"), &query),
            is_encrypted,
            "{url}"
        );
    }
    for url in [
        format!("{by_name}&sslmode=verify-full&{ca}"),
        format!("{by_name}&{ca}"),
        format!("{url}?sslmode=verify-full"),
        format!("{url}?sslmode=verify-ca&{other}"),
        format!("{url}?sslmode=require&{other}"),
    ] {
        assert!(
            refusal(&url).contains("certificate is not trusted"),
            "{url}"
        );
    }
    let plain = format!("{}?sslmode=require", Postgres::shared().url());
    assert!(refusal(&plain).contains("offers no TLS"));
}

#[test]
fn a_url_that_cannot_be_used_is_refused_without_being_quoted() {
    for (url, expected) in [
        ("host=127.0.0.1 password=x", UrlError::Scheme),
        ("postgres://u:p@ss@127.0.0.1/d", UrlError::Syntax),
        ("postgres://127.0.0.1:x/d", UrlError::Syntax),
        ("postgres://127.0.0.1/d?sslcrl=x", UrlError::Syntax),
        ("postgres:///d", UrlError::NoHost),
        ("postgres://127.0.0.1/d?sslmode=verify", UrlError::SslMode),
        (
            "postgres://127.0.0.1/d?sslmode=verify-ca",
            UrlError::SystemRoots,
        ),
        (
            "postgres://127.0.0.1/d?sslmode=require&sslrootcert=system",
            UrlError::SystemRoots,
        ),
        (
            "postgres://127.0.0.1/d?sslrootcert=missing.pem",
            UrlError::File("sslrootcert"),
        ),
        (
            "postgres://127.0.0.1/d?sslcert=a.pem",
            UrlError::HalfAnIdentity,
        ),
        ("postgres://127.0.0.1/d?lease=0s", UrlError::Lease),
    ] {
        assert_eq!(
            Store::in_database(&Secret::new(url)).err(),
            Some(expected),
            "{url}"
        );
    }
    let url = Postgres::shared().url();
    assert!(refusal(&url.replace("secret@", "secret2@")).contains("refused the login"));
    assert!(refusal(&format!("{url}_missing")).contains("does not exist"));
}

#[test]
fn a_search_for_writes_passes_over_the_other_runs() {
    let store = Database::new().store();
    let [(wrote, mut lease), _] = [0, 1].map(|at| begun(&store, at));
    lease
        .append(b"{\"event\":{\"write_begun\":{}}}\n", true)
        .unwrap();
    let found = store.writers_newest_first(|_| true).unwrap();
    assert_eq!(Vec::from_iter(found.map(|run| run.id)), [wrote.id]);
}

#[test]
fn an_entry_changes_only_from_what_it_holds_and_its_work_has_one_taker() {
    let database = Database::new();
    let [one, other] = [(); 2].map(|()| database.store().backend().replicas.clone().unwrap());
    let load = |jobs, at| Load {
        jobs,
        notes: 1,
        since: Some(second(at)),
        groups: BTreeSet::from([format!("group\0{at}")]),
    };
    assert!(one.replace("a", None, b"1", &load(1, 0)).unwrap());
    assert!(!other.replace("a", None, b"x", &load(1, 0)).unwrap());
    assert!(other.replace("a", Some(b"1"), b"2", &load(2, 9)).unwrap());
    assert!(!one.replace("a", Some(b"1"), b"x", &load(1, 0)).unwrap());
    assert!(!one.remove("a", b"1").unwrap());
    assert!(one.replace("b", None, b"1", &load(1, 5)).unwrap());
    assert_eq!(one.waiting().unwrap(), (3, 2));
    assert_eq!(one.in_group("group\u{0}9").unwrap(), ["a"]);
    assert_eq!(one.untaken(Work::Job).unwrap(), ["b", "a"]);

    let _job = one.take(Work::Job, "b").unwrap().unwrap();
    assert!(other.take(Work::Job, "b").unwrap().is_none());
    assert_eq!(other.untaken(Work::Job).unwrap(), ["a"]);
    assert_eq!(other.untaken(Work::Notes).unwrap(), ["b", "a"]);
    database.outlast_leases();
    assert!(other.take(Work::Job, "b").unwrap().is_some());
}

#[test]
fn only_a_run_that_a_replica_left_is_up_for_resumption() {
    let database = Database::new();
    let (replica, shell) = (database.store(), database.store());
    let _serving = replica.backend().queue.lease().unwrap();
    let replicas = shell.backend().replicas.clone().unwrap();
    let stores = [&replica, &replica.without_resumption(), &shell];
    let [(left, _lease), ..] = stores.map(|store| begun(store, 0));
    assert!(replicas.untaken(Work::Run).unwrap().is_empty());
    database.outlast_leases();
    replicas.dismiss(&left.id, 5).unwrap();
    assert_eq!(replicas.untaken(Work::Run).unwrap(), [left.id.as_str()]);
    replicas.dismiss(&left.id, 6).unwrap();
    assert!(replicas.untaken(Work::Run).unwrap().is_empty());
    assert!(matches!(shell.find("a\0"), Err(StoreError::NoRun { .. })));
}
