//! The contract of `store::backend`. To hold a kind of store to it, implement [`Subject`] and call
//! `contract!`.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use lagbook::internals::host::interrupt::Interrupt;
use lagbook::internals::journal::{Cause, Change};
use lagbook::internals::model::time::Timestamp;
use lagbook::internals::store::backend::Lease;
use lagbook::internals::store::claim::{Holder, Key};
use lagbook::internals::store::{OutboxId, Store, StoreError, StoredRun, Summary};

/// Tells a child process which store to write to until it is killed.
const WRITE_TO: &str = "LAGBOOK_TEST_WRITE_TO";

/// An empty store that goes when this does.
pub trait Subject {
    fn new() -> Self;

    /// What [`Self::open`] takes, in this process or another.
    fn address(&self) -> String;

    fn open(address: &str) -> Store;

    /// Takes the run's lease from its holder, who is not told.
    fn expire_lease(&self, run: &StoredRun);

    /// Lets as much time pass as it takes for a dead process to lose its locks.
    fn outlast_leases(&self) {}

    /// A connection of its own, as another process would have.
    fn store(&self) -> Store {
        Self::open(&self.address())
    }
}

#[macro_export]
macro_rules! contract {
    ($subject:ty) => {
        $crate::contract!(
            $subject, lists:
            a_row_is_kept_replaced_and_removed
            a_page_is_the_newest_rows_that_pass_every_filter
            a_value_lasts_until_its_expiry
            of_several_who_put_a_new_value_one_succeeds
        );
        $crate::contract!(
            $subject, contract:
            a_journal_keeps_its_bytes
            a_run_has_one_lease_at_a_time
            a_lost_lease_fences_off_every_write
            a_line_and_its_notes_are_stored_together_or_not_at_all
            runs_that_have_begun_are_listed_newest_first_and_found
            a_deleted_run_leaves_nothing
            blobs_are_kept_by_run_and_name
            the_lock_on_blobs_loses_no_update
            a_claim_outlives_its_writer
            an_outbox_keeps_its_routes_and_notes
            a_route_has_one_sender_and_holds_up_no_other
            the_queue_has_one_owner_unless_it_is_shared_and_outlives_it
            incidents_are_found_by_key_and_listed_newest_first
            the_lock_on_incidents_loses_no_update
            an_incident_s_outbox_keeps_its_openings_and_goes_with_it
            a_run_s_last_summary_counts
        );

        #[test]
        fn a_kill_leaves_each_line_with_its_notes() {
            let module = module_path!().split_once("::").unwrap().1;
            let test = format!("{module}::a_kill_leaves_each_line_with_its_notes");
            $crate::contract::a_kill_leaves_each_line_with_its_notes::<$subject>(&test);
        }
    };
    ($subject:ty, $part:ident: $($case:ident)*) => {
        $(#[test]
        fn $case() {
            $crate::$part::$case(&<$subject as $crate::contract::Subject>::new());
        })*
    };
}

pub fn second(second: i64) -> Timestamp {
    Timestamp::from_timestamp(1_773_025_200 + second, 0).unwrap()
}

fn lease(run: &StoredRun) -> Box<dyn Lease> {
    run.store.backend().journals.lease(&run.id).unwrap().0
}

/// A run whose journal is `first\n`.
pub fn begun(store: &Store, at: i64) -> (StoredRun, Box<dyn Lease>) {
    let run = store.create_run(second(at)).unwrap();
    let mut lease = lease(&run);
    lease.append(b"first\n", true).unwrap();
    (run, lease)
}

fn outbox(run: &StoredRun) -> OutboxId {
    OutboxId::Run(run.id.clone())
}

pub fn journal(run: &StoredRun) -> String {
    String::from_utf8(run.store.backend().journals.read(&run.id).unwrap()).unwrap()
}

/// Sorted.
pub fn notes(run: &StoredRun) -> Vec<String> {
    let notes = run
        .store
        .backend()
        .outboxes
        .lock(&outbox(run))
        .unwrap()
        .notes()
        .unwrap();
    let mut texts: Vec<_> = notes
        .into_iter()
        .map(|note| String::from_utf8(note.bytes).unwrap())
        .collect();
    texts.sort();
    texts
}

pub fn a_journal_keeps_its_bytes(subject: &impl Subject) {
    let (run, mut lease) = begun(&subject.store(), 0);
    let line = "{ \"b\" : 1.0,\"a\":\"\\u0000 é\" }\n";
    lease.append(line.as_bytes(), false).unwrap();
    lease.append(b"torn", false).unwrap();
    drop(lease);
    let store = subject.store();
    let (mut lease, bytes) = store.backend().journals.lease(&run.id).unwrap();
    assert_eq!(bytes, format!("first\n{line}torn").as_bytes());
    lease.truncate(bytes.len() as u64 - 4).unwrap();
    lease.append(b"last\n", true).unwrap();
    assert_eq!(journal(&run), format!("first\n{line}last\n"));
    assert_eq!(
        store.backend().journals.metadata(&run.id).unwrap().length,
        journal(&run).len() as u64
    );
}

pub fn a_run_has_one_lease_at_a_time(subject: &impl Subject) {
    let (run, lease) = begun(&subject.store(), 0);
    let elsewhere = subject.store().run(&run.id);
    assert!(elsewhere.is_running());
    assert!(matches!(
        elsewhere.store.backend().journals.lease(&run.id),
        Err(StoreError::Busy)
    ));
    assert_eq!(journal(&elsewhere), "first\n");
    drop(lease);
    assert!(!elsewhere.is_running() && elsewhere.store.backend().journals.lease(&run.id).is_ok());
}

pub fn a_lost_lease_fences_off_every_write(subject: &impl Subject) {
    let (run, mut lost) = begun(&subject.store(), 0);
    subject.expire_lease(&run);
    let mut successor = lease(&subject.store().run(&run.id));
    for _before_and_after_the_successor_writes in 0..2 {
        for write in [
            lost.append(b"stale\n", true),
            lost.append(b"stale\n", false),
            lost.append_with_notes(b"stale\n", &mut |_| Ok(vec![(1, b"stale".into())])),
            lost.truncate(0),
        ] {
            assert!(
                matches!(write, Err(StoreError::LeaseLost { .. })),
                "{write:?}"
            );
        }
        successor.append(b"fresh\n", true).unwrap();
    }
    drop(lost);
    assert!(
        run.is_running(),
        "the old holder must not end its successor's lease"
    );
    assert_eq!(
        (journal(&run), notes(&run)),
        ("first\nfresh\nfresh\n".into(), vec![])
    );
}

pub fn a_line_and_its_notes_are_stored_together_or_not_at_all(subject: &impl Subject) {
    let (run, mut lease) = begun(&subject.store(), 0);
    lease
        .append_with_notes(b"second\n", &mut |_| {
            Ok(vec![(1, b"a".into()), (2, b"b".into())])
        })
        .unwrap();
    let stored = || (journal(&run), notes(&run).concat());
    assert_eq!(stored(), ("first\nsecond\n".into(), "ab".into()));

    assert!(
        lease
            .append_with_notes(b"third\n", &mut |_| Err(StoreError::OutboxBusy))
            .is_err()
    );
    let lost_midway = lease.append_with_notes(b"third\n", &mut |held| {
        subject.expire_lease(&run);
        Ok(vec![(held.len() + 1, b"c".into())])
    });
    assert!(matches!(lost_midway, Err(StoreError::LeaseLost { .. })));
    assert_eq!(stored(), ("first\nsecond\n".into(), "ab".into()));
}

/// `test` is the name of the calling test, which runs again as the process that is killed.
pub fn a_kill_leaves_each_line_with_its_notes<S: Subject>(test: &str) {
    if let Ok(address) = std::env::var(WRITE_TO) {
        let mut lease = lease(&S::open(&address).find("last").unwrap());
        // Bounded, should the parent die first.
        for _ in 0..1000 {
            let mut two = |held: Vec<_>| {
                Ok(vec![
                    (held.len() + 1, b"a".into()),
                    (held.len() + 2, b"b".into()),
                ])
            };
            lease.append_with_notes(b"line\n", &mut two).unwrap();
        }
        return;
    }
    let subject = S::new();
    let store = subject.store();
    for round in 0..20 {
        let (run, _) = begun(&store, round);
        let mut writer = Command::new(std::env::current_exe().unwrap());
        writer
            .args([test, "--exact"])
            .env(WRITE_TO, subject.address())
            .stdout(Stdio::null());
        let mut writer = writer.spawn().unwrap();
        let lines = || journal(&run).matches("line").count();
        while lines() == 0 {
            assert!(
                writer.try_wait().unwrap().is_none() || lines() > 0,
                "the writer ended"
            );
            std::thread::yield_now();
        }
        // Each round kills it at another point of its work.
        let kill_at = Instant::now() + Duration::from_micros(200) * (round * round / 4) as u32;
        while Instant::now() < kill_at {}
        writer.kill().unwrap();
        writer.wait().unwrap();
        subject.outlast_leases();
        assert_eq!(notes(&run).len(), 2 * lines());
    }
}

pub fn runs_that_have_begun_are_listed_newest_first_and_found(subject: &impl Subject) {
    let store = subject.store();
    assert_eq!(store.newest_first(|_| true).unwrap().count(), 0);
    let [middle, newest, oldest] = [1, 2, 0].map(|at| begun(&store, at).0.id);
    store.create_run(second(3)).unwrap();
    let listed = |but: &str| {
        Vec::from_iter(
            store
                .newest_first(|run| run.id != but)
                .unwrap()
                .map(|run| run.id),
        )
    };
    assert_eq!(listed(""), [&*newest, &middle, &oldest]);
    assert_eq!(listed(&middle), [&*newest, &oldest]);
    assert_eq!(store.run(&middle).started(), Some(second(1)));
    assert_eq!(
        ["last", &oldest, &middle[9..]].map(|name| store.find(name).unwrap().id),
        [&*newest, &oldest, &middle]
    );
    assert!(matches!(
        store.find("2026"),
        Err(StoreError::SeveralRuns { .. })
    ));
    assert!(matches!(store.find("none"), Err(StoreError::NoRun { .. })));
}

pub fn a_deleted_run_leaves_nothing(subject: &impl Subject) {
    let store = subject.store();
    let (run, mut lease) = begun(&store, 0);
    run.save("backup", b"x").unwrap();
    lease
        .append_with_notes(b"second\n", &mut |_| Ok(vec![(1, b"a".into())]))
        .unwrap();
    store
        .claims()
        .unwrap()
        .take(&run.id, BTreeSet::from([Key::new("c", "g")]))
        .unwrap();
    assert!(!store.backend().journals.is_gone(&run.id));
    run.delete().unwrap();
    assert!(matches!(
        lease.append(b"late\n", true),
        Err(StoreError::LeaseLost { .. })
    ));
    assert!(store.backend().journals.is_gone(&run.id) && store.find(&run.id).is_err());
    assert!(
        run.blob("backup").unwrap().is_none() && !store.backend().outboxes.exists(&outbox(&run))
    );
    assert_eq!(store.claims().unwrap().runs().unwrap(), [""; 0]);
}

pub fn blobs_are_kept_by_run_and_name(subject: &impl Subject) {
    let [run, other] = [0, 1].map(|at| begun(&subject.store(), at).0);
    run.save("a", b"old and longer").unwrap();
    run.save_unsynced("a", b"\0\xff").unwrap();
    assert_eq!(
        subject.store().run(&run.id).blob("a").unwrap().unwrap(),
        b"\0\xff"
    );
    assert_eq!(
        (run.blob("b").unwrap(), other.blob("a").unwrap()),
        (None, None)
    );
}

pub fn the_lock_on_blobs_loses_no_update(subject: &impl Subject) {
    let (run, _) = begun(&subject.store(), 0);
    std::thread::scope(|scope| {
        for own in [(); 4].map(|()| subject.store().run(&run.id)) {
            scope.spawn(move || {
                for _ in 0..25 {
                    let _turn = own.lock_blobs().unwrap();
                    let longer = [own.blob("tally").unwrap().unwrap_or_default(), vec![1]].concat();
                    own.save_unsynced("tally", &longer).unwrap();
                }
            });
        }
    });
    assert_eq!(run.blob("tally").unwrap().unwrap().len(), 100);
}

pub fn a_claim_outlives_its_writer(subject: &impl Subject) {
    let (store, elsewhere) = (subject.store(), subject.store());
    let (run, _) = begun(&store, 0);
    let keys = |group: &str| BTreeSet::from([Key::new("cluster", group)]);
    let holder = |group: &str, own: &[&str]| {
        elsewhere
            .claims()
            .unwrap()
            .conflict(&keys(group), own)
            .unwrap()
            .map(|conflict| conflict.holder)
    };
    drop(store.claims().unwrap().take(&run.id, keys("a")).unwrap());
    let writing = store.claims().unwrap().take(&run.id, keys("b")).unwrap();
    assert!(matches!(
        [holder("a", &[]), holder("b", &[])],
        [Some(Holder::Writing), Some(Holder::Writing)]
    ));
    assert!(holder("c", &[]).is_none() && holder("a", &[&run.id]).is_none());
    drop(writing);
    assert!(
        matches!(holder("a", &[]), Some(Holder::Unreadable(_))),
        "its journal holds no event"
    );
    store.claims().unwrap().release(&run.id).unwrap();
    assert!(holder("a", &[]).is_none());
}

pub fn an_outbox_keeps_its_routes_and_notes(subject: &impl Subject) {
    let (run, _) = begun(&subject.store(), 0);
    let [outboxes, elsewhere] = [(); 2].map(|()| subject.store().backend().outboxes.clone());
    for id in [
        outbox(&run),
        OutboxId::Queue("key".into()),
        OutboxId::Incident("inc-1".into()),
    ] {
        assert!(!outboxes.exists(&id) && outboxes.routes(&id).unwrap().is_none());
        let locked = outboxes.lock(&id).unwrap();
        locked.put_routes(b"routes").unwrap();
        for (number, text) in [(1, "old"), (2, "gone"), (1, "new")] {
            locked.put_note(number, text.as_bytes()).unwrap();
        }
        locked.remove_note(2).unwrap();
        drop(locked);
        assert!(elsewhere.exists(&id) && elsewhere.is_readable(&id));
        assert_eq!(elsewhere.routes(&id).unwrap().unwrap().bytes, b"routes");
        let notes = elsewhere.lock(&id).unwrap().notes().unwrap();
        assert_eq!(
            Vec::from_iter(notes.into_iter().map(|note| note.bytes)),
            [b"new"]
        );
        elsewhere.delete(&id).unwrap();
        assert!(!outboxes.exists(&id));
    }
}

pub fn a_route_has_one_sender_and_holds_up_no_other(subject: &impl Subject) {
    let (id, impatient) = (outbox(&begun(&subject.store(), 0).0), Interrupt::default());
    impatient.raise();
    let [outboxes, elsewhere] = [(); 2].map(|()| subject.store().backend().outboxes.clone());
    outboxes.lock(&id).unwrap().put_routes(b"routes").unwrap();
    let sending = outboxes.lock_route(&id, "jira", &impatient).unwrap();
    assert!(matches!(
        elsewhere.lock_route(&id, "jira", &impatient),
        Err(StoreError::OutboxBusy)
    ));
    assert!(elsewhere.lock_route(&id, "slack", &impatient).is_ok() && elsewhere.lock(&id).is_ok());
    drop(sending);
    assert!(elsewhere.lock_route(&id, "jira", &impatient).is_ok());
}

pub fn the_queue_has_one_owner_unless_it_is_shared_and_outlives_it(subject: &impl Subject) {
    let [first, next] = [(); 2].map(|()| subject.store().backend().queue.clone());
    let lease = first.lease().unwrap();
    match subject.store().backend().replicas {
        Some(_) => assert!(next.lease().is_ok()),
        None => assert!(matches!(next.lease(), Err(StoreError::QueueBusy { .. }))),
    }
    for (key, text) in [
        ("kept", "old"),
        ("kept", "new"),
        ("over", ""),
        ("damaged", "{"),
    ] {
        first.put(key, text.as_bytes()).unwrap();
    }
    first.remove("over").unwrap();
    first.set_aside("damaged").unwrap();
    drop(lease);
    let _lease = next.lease().unwrap();
    assert_eq!(next.keys().unwrap(), ["kept"]);
    assert_eq!(next.get("kept").unwrap().unwrap().bytes, b"new");
    assert!(next.get("damaged").unwrap().is_none());
}

pub fn incidents_are_found_by_key_and_listed_newest_first(subject: &impl Subject) {
    let [writer, reader] = [(); 2].map(|()| subject.store().backend().incidents.clone());
    let listed = |only_open| Vec::from_iter(reader.newest_first(only_open).unwrap());
    let latest = |key| {
        reader
            .latest(key)
            .unwrap()
            .map(|it| String::from_utf8(it.bytes).unwrap())
    };
    assert!(listed(false).is_empty() && latest("a").is_none());
    let locked = writer.lock().unwrap();
    for (id, keys, is_open, text) in [
        ("inc-1", &["a", "b"][..], true, "first"),
        ("inc-1", &[], false, "first, closed"),
        ("inc-3", &["c"], false, "third"),
        ("inc-2", &["a"], true, "second"),
        ("inc-3", &[], true, "third, reopened"),
        ("inc-1", &[], false, "first, with a note"),
    ] {
        let keys = Vec::from_iter(keys.iter().map(ToString::to_string));
        locked.put(id, &keys, is_open, text.as_bytes()).unwrap();
    }
    assert_eq!(listed(false), ["inc-3", "inc-2", "inc-1"]);
    assert_eq!(listed(true), ["inc-3", "inc-2"]);
    assert_eq!(
        ["a", "b"].map(|key| latest(key).unwrap()),
        ["second", "first, with a note"]
    );
    locked.delete("inc-3").unwrap();
    assert!(latest("c").is_none() && reader.get("inc-3").unwrap().is_none());
    assert_eq!(listed(true), ["inc-2"]);
    assert!(reader.get("inc-1/../inc-2").unwrap().is_none());
}

pub fn the_lock_on_incidents_loses_no_update(subject: &impl Subject) {
    std::thread::scope(|scope| {
        for store in [(); 4].map(|()| subject.store()) {
            scope.spawn(move || {
                let incidents = &store.backend().incidents;
                for _ in 0..5 {
                    let locked = incidents.lock().unwrap();
                    let mut bytes = incidents
                        .latest("a")
                        .unwrap()
                        .map_or(Vec::new(), |it| it.bytes);
                    bytes.push(b'x');
                    locked.put("inc-1", &["a".into()], true, &bytes).unwrap();
                }
            });
        }
    });
    let stored = subject.store().backend().incidents.get("inc-1").unwrap();
    assert_eq!(stored.unwrap().bytes.len(), 20);
}

pub fn an_incident_s_outbox_keeps_its_openings_and_goes_with_it(subject: &impl Subject) {
    let (store, id) = (subject.store(), OutboxId::Incident("inc-1".into()));
    let (incidents, outboxes) = (&store.backend().incidents, &store.backend().outboxes);
    incidents
        .lock()
        .unwrap()
        .put("inc-1", &[], true, b"it")
        .unwrap();
    assert!(outboxes.openings(&id).unwrap().is_none());
    outboxes.lock(&id).unwrap().put_openings(b"jira").unwrap();
    let kept = subject.store().backend().outboxes.openings(&id).unwrap();
    assert_eq!(kept.unwrap().bytes, b"jira");
    assert!(outboxes.lock(&id).unwrap().notes().unwrap().is_empty());
    incidents.lock().unwrap().delete("inc-1").unwrap();
    assert!(!outboxes.exists(&id) && outboxes.openings(&id).unwrap().is_none());
}

pub fn a_run_s_last_summary_counts(subject: &impl Subject) {
    let [kept, pruned] = [0, 1].map(|at| begun(&subject.store(), at).0.id);
    let waiting = Summary {
        cause: Cause::Waiting,
        change: Change::None,
        length: Some(6),
    };
    let finished = Summary {
        cause: Cause::Finished,
        change: Change::Applied,
        length: None,
    };
    let summaries = subject.store().backend().summaries.clone();
    for (run, summary) in [(&kept, waiting), (&pruned, waiting), (&kept, finished)] {
        summaries.put(run, summary).unwrap();
    }
    summaries.remove(&[pruned]).unwrap();
    assert_eq!(
        subject.store().backend().summaries.all(),
        [(kept, finished)].into()
    );
}
