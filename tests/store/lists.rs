//! The part of the contract for `Listings` and `Expiring`.

use std::collections::BTreeSet;

use lagbook::internals::store::backend::{List, Row, RowQuery};

use crate::contract::{Subject, second};

fn row(id: &str, scope: &str, tags: &[&str]) -> Row {
    Row {
        id: id.into(),
        scope: scope.into(),
        tags: tags.iter().map(ToString::to_string).collect(),
        json: format!("{{ \"id\" : \"{id}\\u0000\" }}"),
    }
}

pub fn a_row_is_kept_replaced_and_removed(subject: &impl Subject) {
    let [writer, reader] = [(); 2].map(|()| subject.store().backend().listings.clone());
    let tagged = |tag: &str| {
        let query = RowQuery {
            tags: vec![tag.into()],
            limit: 9,
            ..RowQuery::default()
        };
        reader.page(List::Runs, &query).unwrap()
    };
    assert!(tagged("open").is_empty() && reader.scopes(List::Runs).unwrap().is_empty());
    let long: String = (0..20_000).map(|number| format!("{number}\0é")).collect();
    let (kept, other) = (
        row("a", &long, &["closed", "\0"]),
        row("a", "other", &["open"]),
    );
    writer
        .put(List::Runs, &row("a", &long, &["open", "open"]))
        .unwrap();
    writer.put(List::Runs, &kept).unwrap();
    writer
        .put(List::Runs, &row("b", &long, &["closed"]))
        .unwrap();
    writer.put(List::Incidents, &other).unwrap();
    (0..2).for_each(|_| writer.remove(List::Runs, "b").unwrap());
    assert_eq!(
        (tagged("open"), tagged("closed")),
        (vec![], vec![kept.clone()])
    );
    let ids = ["a", "b", "\0"].map(String::from);
    assert_eq!(reader.get(List::Runs, &ids).unwrap(), [kept]);
    assert_eq!(reader.get(List::Incidents, &ids).unwrap(), [other]);
    assert_eq!(reader.scopes(List::Runs).unwrap(), [long]);
}

pub fn a_page_is_the_newest_rows_that_pass_every_filter(subject: &impl Subject) {
    let (listings, mut random) = (
        subject.store().backend().listings.clone(),
        fastrand::Rng::with_seed(7),
    );
    let mut some = |names: &[&str]| {
        let chosen = names.iter().filter(|_| random.bool());
        Vec::from_iter(chosen.map(ToString::to_string))
    };
    let (scopes, tags) = (["", "a", "b", "c", "d", "unused"], ["x", "y", "z"]);
    // Byte order puts capitals first, and a language's order does not.
    let id = |number: usize| format!("{}-{:02}", ["a", "B", "_"][number % 3], number * 7 % 60);
    let mut rows = Vec::from_iter((0..60).map(|number| Row {
        tags: some(&tags),
        ..row(&id(number), scopes[number % 5], &[])
    }));
    rows.iter()
        .for_each(|row| listings.put(List::Runs, row).unwrap());
    rows.sort_by(|a, b| b.id.cmp(&a.id));
    for round in 0..120 {
        let query = RowQuery {
            scopes: (round % 4 > 0).then(|| some(&scopes)),
            tags: some(&tags),
            before: (round % 5 > 1).then(|| id(round)),
            limit: [0, 1, 2, 3, 7, 100, usize::MAX][round % 7],
        };
        let passes = |row: &&Row| {
            query
                .scopes
                .as_ref()
                .is_none_or(|it| it.contains(&row.scope))
                && query.tags.iter().all(|tag| row.tags.contains(tag))
                && query.before.as_ref().is_none_or(|before| row.id < *before)
        };
        let expected = Vec::from_iter(rows.iter().filter(passes).take(query.limit).cloned());
        assert_eq!(
            listings.page(List::Runs, &query).unwrap(),
            expected,
            "{query:?}"
        );
    }
    let found = listings.scopes(List::Runs).unwrap();
    assert_eq!((found.len(), BTreeSet::from_iter(&found).len()), (5, 5));
}

pub fn a_value_lasts_until_its_expiry(subject: &impl Subject) {
    let [writer, reader] = [(); 2].map(|()| subject.store().backend().expiring.clone());
    let get = |key, at| reader.get(key, second(at)).unwrap();
    assert_eq!(get("a", 0), None);
    for (key, bytes, expires) in [
        ("a", &b"old"[..], 5),
        ("a", b"\n\0\xff", 10),
        ("b", b"b", 20),
    ] {
        writer.put(key, bytes, second(expires)).unwrap();
    }
    assert_eq!(
        (get("a", 9), get("a", 10)),
        (Some(b"\n\0\xff".into()), None)
    );
    writer.remove_expired(second(10)).unwrap();
    assert_eq!((get("a", 0), get("b", 0)), (None, Some(b"b".into())));
    (0..2).for_each(|_| writer.remove("b").unwrap());
    assert_eq!(get("b", 0), None);
}

pub fn of_several_who_put_a_new_value_one_succeeds(subject: &impl Subject) {
    let stores = [0, 1, 2, 3].map(|number: u8| (number, subject.store()));
    // In each round, the value of the one before has just expired.
    for now in 0..10 {
        let results = std::thread::scope(|scope| {
            let threads = stores.each_ref().map(|(number, store)| {
                let expiring = &store.backend().expiring;
                scope.spawn(move || {
                    expiring.put_new("key", &[*number], second(now + 1), second(now))
                })
            });
            threads.map(|thread| thread.join().unwrap().unwrap())
        });
        let winners = Vec::from_iter((0..4).filter(|&number: &u8| results[usize::from(number)]));
        let stored = stores[0].1.backend().expiring.get("key", second(now));
        assert_eq!(stored.unwrap(), Some(winners));
    }
}
