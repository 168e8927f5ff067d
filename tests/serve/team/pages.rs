//! Every route of the pages as each kind of caller, and what their forms do.

use std::collections::BTreeSet;

use lagbook::internals::host::http::Method;
use lagbook::internals::serve::pages::ROUTES;
use serde_json::{Value, json};

use super::browser::{Browser, field, find, leads_to, shown};
use super::routes::{ASKS, stage};
use super::{Office, TOKEN, ok, path_of};
use crate::kafka::{Message, unique};
use crate::postgres::{PASSWORD, Postgres};
use crate::site::{HOSTILE, Site, assert_has, copy_edited, released};
use crate::{alert, until};

/// The statuses for nobody, another team, a viewer, a token of the team, and its owner.
const TABLE: [(&str, [u16; 5]); 26] = [
    ("GET /", [303, 200, 200, 200, 200]),
    ("GET /incidents", [303, 200, 200, 200, 200]),
    ("GET /incidents/{id}", [303, 404, 200, 200, 200]),
    ("GET /incidents/{id}/postmortem", [303, 404, 200, 200, 200]),
    (
        "GET /incidents/{id}/postmortem.md",
        [303, 404, 200, 200, 200],
    ),
    (
        "GET /incidents/{id}/postmortem.html",
        [303, 404, 200, 200, 200],
    ),
    ("POST /incidents/{id}/notes", [401, 404, 403, 303, 303]),
    ("POST /incidents/{id}/close", [401, 404, 403, 303, 303]),
    ("GET /runs", [303, 200, 200, 200, 200]),
    ("GET /runs/{id}", [303, 404, 200, 200, 200]),
    ("POST /runs/{id}/notes", [401, 404, 403, 303, 303]),
    ("POST /runs/{id}/decline", [401, 404, 403, 403, 303]),
    ("POST /runs/{id}/approve", [401, 404, 403, 403, 303]),
    ("POST /runs/{id}/answer", [401, 404, 403, 303, 303]),
    ("POST /runs/{id}/resume", [401, 404, 403, 303, 303]),
    ("POST /runs/{id}/undo", [401, 404, 403, 303, 303]),
    ("GET /groups", [303, 200, 200, 200, 200]),
    ("GET /runbooks", [303, 200, 200, 200, 200]),
    ("GET /runbooks/{name}", [303, 200, 403, 200, 200]),
    ("POST /runbooks/{name}", [401, 403, 403, 303, 303]),
    ("GET /assets/{name}", [200, 200, 200, 200, 200]),
    ("GET /login", [303, 303, 303, 303, 303]),
    ("GET /login/callback", [400, 400, 400, 400, 400]),
    ("POST /login", [404, 404, 404, 404, 404]),
    ("GET /logout", [200, 200, 200, 200, 200]),
    ("POST /logout", [401, 303, 303, 303, 303]),
];
const RESET: &str = "/runbooks/reset-offsets";

fn rewind(group: &str) -> Vec<(&str, &str)> {
    vec![
        ("input.group", group),
        ("input.all_topics", "true"),
        ("input.shift_by", "-1"),
        ("input.execute", "true"),
        ("input.to_offset", ""),
    ]
}

#[test]
fn each_page_gives_each_caller_what_their_role_allows() {
    let site = Site::new();
    site.write("runbooks/asks.yaml", ASKS);
    let office = Office::open_with(site, json!({}), "");
    let (admin, (group, topic)) = (office.person("admin"), office.stopped_group("payments"));
    let [outsider, viewer, owner] = ["outsider", "viewer", "owner"].map(|it| office.browser(it));
    let nobody = Browser::at(&office.url);
    let bot = Browser {
        token: Some(TOKEN),
        ..nobody.clone()
    };
    let mut callers = [nobody, outsider, viewer, bot, owner];
    for (route, expected) in TABLE {
        let ((method, path), mut staged) = (route.split_once(' ').unwrap(), None);
        let statuses = [0, 1, 2, 3, 4].map(|index| {
            let (run, body) = staged.get_or_insert_with(|| stage(&admin, route, &group));
            let id = &run[if path.starts_with("/runs") {
                "run"
            } else {
                "incident"
            }];
            let filled = (path.replace("{id}", id.as_str().unwrap_or("none")))
                .replace("/runbooks/{name}", RESET)
                .replace("{name}", "style.css");
            let said = |name: &str| body[name].as_str().unwrap_or_default();
            let mut fields = rewind(&group);
            fields.extend(["plan_id", "text"].map(|it| (it, said(it))));
            fields.extend([("answer", "yes"), ("part", "platform")]);
            let caller = &mut callers[index];
            if method == "POST" && path != "/login" && !caller.csrf.is_empty() {
                let bare = caller.request(Method::POST, &filled).form(&fields);
                assert_has(&shown(403, caller.visitor.send(bare)), &["another site"]);
            }
            let response = match method {
                "GET" => caller.get(&filled),
                _ => caller.post(&filled, &fields),
            };
            let policy = response.header("Content-Security-Policy").unwrap();
            assert!(policy.contains("default-src 'none'") && !policy.contains("unsafe"));
            let (status, text) = (response.status, response.text().into_owned());
            // Only a refusal to start may repeat the name that the caller gave.
            let may_name = index > 1 || route == "POST /runbooks/{name}";
            assert!(may_name || !text.contains("payments"), "{route}: {text}");
            let next = response.header("Location").unwrap_or_default();
            if next.starts_with("/runs/") {
                caller.follow(response);
                staged = None;
            }
            status
        });
        assert_eq!(statuses, expected, "{route}");
    }
    // One approval of the owner, and two of the administrator's for there to be something to undo.
    assert_eq!(office.kafka.committed(&group, &topic), [Some(1)]);
    let served = ROUTES.iter().map(|it| format!("{} {}", it.method, it.path));
    let tried = BTreeSet::from(TABLE.map(|(route, _)| route.to_owned()));
    assert_eq!(tried, served.collect());
}

#[test]
fn a_double_click_starts_one_run_and_approves_once() {
    let office = Office::open();
    let ((group, topic), mut owner) = (office.stopped_group("payments"), office.browser("owner"));
    let twice = |owner: &mut Browser, path: &str, fields: &[(&str, &str)]| {
        let [first, second] = std::thread::scope(|scope| {
            let click = |mut tab: Browser| scope.spawn(move || tab.post(path, fields));
            [owner.clone(), owner.clone()]
                .map(click)
                .map(|it| it.join().unwrap())
        });
        let (run, page) = owner.follow(first);
        assert_eq!(leads_to(second), run);
        (run, page)
    };
    let (key, mut fields) = (field(&owner.page(RESET), "key"), rewind(&group));
    fields.push(("key", &key));
    let (run, page) = twice(&mut owner, RESET, &fields);
    assert_eq!(
        ok(200, office.bot().get("/runs"))["runs"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    assert_has(
        &page,
        &[
            "Approve this plan?",
            "0 records skipped",
            "1 record replayed",
        ],
    );

    let (approve, reason) = (format!("{run}/approve"), ("reason", "As <agreed>"));
    let stale = owner.post(&approve, &[("plan_id", "000000000000"), reason]);
    assert_has(
        &shown(409, stale),
        &["another plan", ">As &lt;agreed&gt;</textarea>"],
    );
    let [plan, key] = ["plan_id", "key"].map(|it| field(&page, it));
    let (_, page) = twice(
        &mut owner,
        &approve,
        &[("plan_id", &plan), ("key", &key), reason],
    );
    assert_has(
        &page,
        &["<title>Applied", "Plan the undo", "input.watch=1h"],
    );
    assert_eq!(office.kafka.committed(&group, &topic), [Some(3)]);
}

#[test]
fn an_undo_that_would_delete_unread_records_takes_the_box_that_allows_it() {
    let office = Office::open();
    let (admin, topic) = (office.person("admin"), unique("payments.old"));
    (office.kafka).create_topic(&topic, 1, &[("retention.ms", "3600000")]);
    let inputs = json!({ "topic": topic, "retention": "forever" });
    let waiting = admin.run("extend-retention", inputs);
    let done = admin.follow(admin.approve(&waiting));
    assert_eq!(done["change"], "applied", "{done}");
    let old = Message::new(0, "unread").at(1_700_000_000_000);
    office.kafka.send(&topic, [old]);
    office.kafka.commit(&unique("payments"), &topic, &[(0, 0)]);

    let mut browser = office.browser("admin");
    assert_has(
        &browser.page(&path_of(&done, "")),
        &[r#"name="allow_loss""#],
    );
    let mut undo = |fields: &[(&str, &str)]| {
        let sent = browser.post(&path_of(&done, "/undo"), fields);
        ok(200, admin.get(&browser.follow(sent).0))
    };
    let refused = undo(&[]);
    assert_eq!(refused["status"], "refused");
    assert_eq!(undo(&[("allow_loss", "true")])["status"], "waiting");
    let again = format!("{}#undo-reason", path_of(&done, ""));
    assert_has(&browser.page(&path_of(&refused, "")), &[&again]);
}

#[test]
fn another_person_s_token_is_no_proof_against_csrf() {
    let office = Office::open();
    let mut owner = office.browser("owner");
    owner.csrf = office.browser("colleague").csrf;
    assert_has(
        &shown(403, owner.post(RESET, &rewind("payments-a"))),
        &["another site"],
    );
    assert_eq!(ok(200, office.bot().get("/runs"))["runs"], json!([]));
}

#[test]
fn a_form_keeps_its_values_and_has_its_errors_beside_the_fields() {
    let office = Office::open();
    let mut owner = office.browser("owner");
    let fields = [
        ("input.group", "payments-\"><b>"),
        ("input.partition", "-1"),
        ("input.wait", "soon"),
        ("input.allow_loss", "true"),
    ];
    let page = shown(400, owner.post("/runbooks/skip-poison-record", &fields));
    let fault = |input: &str| find(&page, &format!(r#"id="input.{input}.fault">(.*?)</p>"#));
    assert_eq!(fault("topic"), "It needs a value.");
    assert_has(&fault("partition"), &["below the least"]);
    assert_has(&fault("wait"), &["soon"]);
    let kept = [
        r#"value="payments-&quot;&gt;&lt;b&gt;""#,
        r#"value="true" checked"#,
    ];
    assert_has(&page, &kept);
    assert!(page.contains("<details open>") && !owner.page(RESET).contains("from_file"));
    assert_has(
        &shown(404, owner.get("/nothing")),
        &["There is nothing here"],
    );
}

#[test]
fn names_from_the_cluster_stay_text() {
    let office = Office::open();
    let (group, (_, topic)) = (
        format!("payments-{HOSTILE}"),
        office.stopped_group("payments"),
    );
    office.kafka.commit(&group, &topic, &[(0, 4)]);
    let labels = json!({ "alertname": HOSTILE, "consumergroup": group });
    office.serving.hear(&[alert("firing", labels)]);
    let (bot, mut owner) = (office.bot(), office.browser("owner"));
    let id = ok(200, bot.get("/incidents"))["incidents"][0]["incident"].clone();
    let incident = format!("/incidents/{}", id.as_str().unwrap());
    leads_to(owner.post(&format!("{incident}/notes"), &[("text", HOSTILE)]));
    let inputs = json!({ "group": [group], "all_topics": true, "shift_by": -1, "execute": true });
    let waiting = path_of(&bot.run("reset-offsets", inputs), "");

    // The name gets through a form whole, line breaks and all.
    let triage = find(
        &owner.page("/groups?q=img"),
        r#"action="([^"]*lag-triage[^"]*)""#,
    );
    let started = owner.post(&triage, &[("input.window", "0s")]);
    let (triaged, _) = owner.follow(started);
    assert_eq!(ok(200, bot.get(&triaged))["groups"][0]["group"], group);

    let postmortem = format!("{incident}/postmortem");
    let search = "/runs?q=%3Cimg+src%3Dx%3E";
    for path in [
        "/",
        "/incidents",
        "/groups",
        search,
        &incident,
        &postmortem,
        &waiting,
        &triaged,
    ] {
        let page = owner.page(path);
        assert_has(&page, &["&lt;img src=x&gt;"]);
        for markup in [
            "<img src=x",
            "<!channel",
            "\u{1b}",
            "<strong>a<",
            " style=",
            "\"http://x",
        ] {
            assert!(!page.contains(markup), "{path} has {markup:?}:\n{page}");
        }
    }
}

#[test]
fn a_run_under_way_does_not_read_as_applied() {
    let site = Site::new();
    let reset =
        json!({ "include": { "file": "reset-offsets", "inputs": super::rewind("{{ group }}") } });
    let wait = [
        "sh",
        "-c",
        "touch begun; until [ -e go ]; do sleep 0.05; done",
    ];
    let steps = json!([reset, { "command": { "run": wait, "read_only": true } }]);
    let inputs = json!({ "group": { "type": "string" } });
    let runbook = json!({ "version": 1, "name": "slow", "inputs": inputs, "steps": steps });
    site.write("runbooks/slow.yaml", runbook.to_string());
    let office = Office::open_with(site, json!({}), "");
    let ((group, _), admin) = (office.stopped_group("payments"), office.person("admin"));
    let run: Value = admin.run("slow", json!({ "group": group }));
    let approved = admin.approve(&run);
    until("it has written", || office.site.path("begun").exists());
    let mut browser = office.browser("admin");
    for path in [&path_of(&run, ""), "/runs"] {
        let page = browser.page(path);
        assert_has(&page, &[">Under way</span>"]);
        assert!(
            !page.contains(">Applied</span>") && !page.contains("Changed"),
            "{page}"
        );
    }
    office.site.write("go", "");
    admin.follow(approved);
    assert_has(&browser.page("/runs"), &[">Applied</span>"]);
}

#[test]
fn a_plan_that_has_expired_says_so_and_offers_a_fresh_one() {
    let site = Site::new();
    let plan = json!({ "dry_run": { "all_topics": true, "shift_by": -1, "valid_for": "2s" } });
    let steps =
        json!([{ "describe": "{{ group }}" }, "backup_offsets", plan, "confirm", "execute"]);
    let inputs = json!({ "group": { "type": "string" } });
    let runbook = json!({ "version": 1, "name": "brief", "inputs": inputs, "steps": steps });
    site.write("runbooks/brief.yaml", runbook.to_string());
    let office = Office::open_with(site, json!({}), "");
    let ((group, topic), mut owner) = (office.stopped_group("payments"), office.browser("owner"));
    let started = owner.post("/runbooks/brief", &[("input.group", &group)]);
    let (run, mut page) = owner.follow(started);
    until("it has expired", || {
        page = owner.page(&run);
        page.contains("This plan has expired")
    });
    assert!(!page.contains(">Approve<") && owner.page("/").contains("Nothing waits for you"));
    let fresh = find(&page, r#"href="([^"]*)">Make a fresh plan"#);
    assert_has(&owner.page(&fresh), &[&format!(r#"value="{group}""#)]);
    let late = owner.post(
        &format!("{run}/approve"),
        &[("plan_id", &field(&page, "plan_id"))],
    );
    assert_has(&shown(409, late), &["The plan expired at"]);
    assert_eq!(office.kafka.committed(&group, &topic), [Some(4)]);
}

/// They stopped in every way that a run can.
#[test]
fn each_run_of_the_release_has_a_page() {
    let site = Site::new();
    let runs = released("state/runs");
    copy_edited(&runs, &site.shell.state_dir().join("runs"), &|text| text);
    let office = Office::open_with(site, json!({}), "");
    let (mut admin, mut badges) = (office.browser("admin"), BTreeSet::new());
    for run in runs.read_dir().unwrap().map(|it| it.unwrap().file_name()) {
        let page = admin.page(&format!("/runs/{}", run.display()));
        badges.insert(find(&page, "<title>([^:]*):"));
    }
    for badge in [
        "Applied",
        "Declined",
        "Outcome unknown",
        "Partly applied",
        "Waiting",
    ] {
        assert!(badges.contains(badge), "{badges:?}");
    }
}

#[test]
fn while_the_store_is_away_a_page_says_so_and_keeps_the_login() {
    let postgres = Postgres::start();
    let flags = format!("--state-url {}", postgres.url());
    let office = Office::open_with(Site::new(), json!({}), &flags);
    let mut owner = office.browser("owner");
    postgres.stop();
    let page = shown(503, owner.get("/"));
    assert_has(&page, &["cannot reach the store", "Try again"]);
    assert!(!page.contains("Nothing waits") && !page.contains(PASSWORD));
    postgres.start_again();
    until("it is back", || owner.get("/").status == 200);
}

#[test]
fn a_relapse_that_a_hidden_run_found_is_no_all_clear() {
    let office = Office::open();
    let ((group, topic), [owner, admin]) = (
        office.stopped_group("payments"),
        ["owner", "admin"].map(|it| office.person(it)),
    );
    let triage = || owner.run("lag-triage", json!({ "group": group, "window": "1s" }));
    let incident = format!("/incidents/{}", triage()["incident"].as_str().unwrap());
    let consumer = office
        .kafka
        .consumer(&group, &[&topic])
        .start(|_| crate::kafka::Outcome::Done);
    until("the incident closes", || {
        triage()["steps"]["classify"]["verdict"] == "healthy"
    });
    drop(consumer);
    office.kafka.produce(&topic, 0, 10);
    until("it reopens", || {
        admin.run("fleet-triage", json!({ "match": group, "window": "1s" }));
        ok(200, owner.get(&incident))["status"] == "open"
    });
    let mut browser = office.browser("owner");
    let page = browser.page(&incident);
    assert_has(
        &page,
        &["This is out of date", "Propose the fix", "Earlier:"],
    );
    assert!(!page.contains("Nothing needs a fix"), "{page}");
    assert_has(
        &browser.page(&format!("{incident}/postmortem")),
        &["This leaves out runs"],
    );
}
