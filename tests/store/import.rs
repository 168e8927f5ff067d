//! `lagbook import`, on the folders that releases wrote.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use lagbook::internals::store::{OutboxId, Store};
use serde_json::{Value, json};

use crate::cli::{Desk, Ran};
use crate::commands::with_url;
use crate::contract::{Subject, begun, notes};
use crate::database::Database;
use crate::postgres::sql;

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("fixtures/formats")
        .join(name)
}

/// Each file by its path within the folder.
fn files(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let (mut pending, mut files) = (vec![folder.to_owned()], BTreeMap::new());
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else {
            let name = path.strip_prefix(folder).unwrap().display().to_string();
            files.insert(name, fs::read(path).unwrap());
        }
    }
    files
}

/// Its folder `old` has all the samples.
fn desk_with(samples: &[&str]) -> Desk {
    let desk = Desk::new();
    for (name, bytes) in samples.iter().flat_map(|name| files(&sample(name))) {
        desk.write(&format!("old/{name}"), bytes);
    }
    desk
}

fn import(desk: &Desk, database: &Database) -> Ran {
    with_url(desk, &database.0, "import old --format json")
}

/// What the store has in the place of a file of the folder.
fn stored(store: &Store, file: &str, bytes: &[u8]) -> Option<Vec<u8>> {
    let backend = store.backend();
    let (folder, name) = file.rsplit_once('/').unwrap();
    let document = match (OutboxId::try_from(folder.to_owned()), name) {
        (Ok(id), "routes.json") => backend.outboxes.routes(&id).unwrap(),
        (Ok(id), "openings.json") => backend.outboxes.openings(&id).unwrap(),
        (Ok(id), _) => {
            let notes = backend.outboxes.lock(&id).unwrap().notes().unwrap();
            notes
                .into_iter()
                .find(|note| note.location.ends_with(name.trim_end_matches(".json")))
        }
        _ => match folder.split_once('/').unwrap_or((folder, "")) {
            ("runs", run) if name == "journal.jsonl" => return backend.journals.read(run).ok(),
            ("runs", run) => return store.run(run).blob(name).unwrap(),
            ("incidents", _) => backend.queue.get(name.trim_end_matches(".json")).unwrap(),
            ("incident-log", "open") => {
                let mut open = backend.incidents.newest_first(true).unwrap();
                return open.any(|id| id == name).then(Vec::new);
            }
            ("incident-log", "latest") => {
                let location = backend.incidents.latest(name).unwrap()?.location;
                return Some(location.rsplit('/').next()?.into());
            }
            ("incident-log", id) => backend.incidents.get(id).unwrap(),
            ("claims", _) if bytes.is_empty() => return Some(Vec::new()),
            ("claims", _) => {
                let run = str::from_utf8(bytes).unwrap().trim();
                let keys = backend.claims.lock().unwrap().keys(run).unwrap();
                return json!(keys)
                    .to_string()
                    .contains(name)
                    .then(|| bytes.to_vec());
            }
            other => panic!("{other:?}"),
        },
    };
    document.map(|it| it.bytes)
}

#[test]
fn a_folder_of_the_release_imports_whole_and_its_waiting_plan_can_be_approved() {
    let desk = desk_with(&["0.1.0/state", "0.1.0/serve", "incident-1/state"]);
    let (database, before) = (Database::new(), files(&desk.path().join("old")));
    let counts = json!({
        "runs": 46, "incidents": 1, "outboxes": 6, "queue_entries": 8, "claims": 5, "already_imported": 0,
    });
    assert_eq!(import(&desk, &database).exits(0).at("/imported"), counts);
    let store = database.store();
    for (file, bytes) in &before {
        assert!(
            stored(&store, file, bytes).as_ref() == Some(bytes),
            "{file}"
        );
    }

    let samples: Vec<Value> =
        serde_json::from_slice(&fs::read(sample("0.1.0/samples.json")).unwrap()).unwrap();
    let id = |name| {
        samples.iter().find(|it| it["name"] == name).unwrap()["run"]
            .as_str()
            .unwrap()
    };
    let run = |line: String| with_url(&desk, &database.0, &format!("{line} --format json"));
    let waiting = id("replay-waiting");
    let plan = run(format!("report {waiting}")).text("/pending/plan_id");
    let applied = run(format!("resume {waiting} --approve {plan}"));
    assert_eq!(applied.exits(0).text("/change"), "applied");
    run(format!("verify {waiting}")).exits(0);
    run(format!("undo {}", id("first-commit-claimed"))).exits(4);

    // A second import neither undoes what has happened since, nor brings back what has gone.
    sql(&database.0, "DELETE FROM queue");
    assert_eq!(import(&desk, &database).exits(0).at("/imported/runs"), 0);
    assert_eq!(run(format!("report {waiting}")).text("/change"), "applied");
    assert!(store.backend().queue.keys().unwrap().is_empty());
    assert!(files(&desk.path().join("old")) == before);
}

#[test]
fn an_import_that_cannot_be_whole_changes_nothing() {
    let (desk, database) = (desk_with(&["incident-1/state"]), Database::new());
    let runs = || sql(&database.0, "SELECT count(*) FROM runs");
    with_url(&desk, &database.0, "import .")
        .exits(2)
        .says("is no state folder");

    let folder = Store::at(&desk.path().join("old"));
    let serving = folder.backend().queue.lease().unwrap();
    import(&desk, &database)
        .exits(1)
        .says("`lagbook serve` is using");
    drop(serving);
    let (_, lease) = begun(&folder, 100_000_000);
    import(&desk, &database).exits(1).says("is under way");
    drop(lease);
    desk.write("old/incidents/key.json", "the folder's");
    database
        .store()
        .backend()
        .queue
        .put("key", b"the database's")
        .unwrap();
    import(&desk, &database)
        .exits(1)
        .says("`queue entry key` of its own");
    assert_eq!(runs(), "0");

    database.store().backend().queue.remove("key").unwrap();
    import(&desk, &database).exits(0);
    begun(&folder, 100_000_001);
    desk.write("old/incidents/key.json", "changed");
    import(&desk, &database)
        .exits(1)
        .says("has changed in the folder");
    assert_eq!(runs(), "3");
}

#[test]
fn notes_that_a_crash_left_staged_are_imported_with_their_line() {
    let (desk, database) = (Desk::new(), Database::new());
    let folder = Store::at(&desk.path().join("old"));
    let runs = [(0, "first"), (1, "never written")].map(|(at, line)| {
        let id = begun(&folder, at).0.id;
        let staged = json!({ "version": 1, "offset": 0, "line": line, "notes": [[1, "a"]] });
        desk.write(
            &format!("old/runs/{id}/outbox/staged.json"),
            staged.to_string(),
        );
        database.store().run(&id)
    });
    import(&desk, &database).exits(0);
    assert_eq!(runs.map(|run| notes(&run).concat()), ["a", ""]);
}
