//! Every route of the API, as each kind of caller.

use std::collections::BTreeSet;

use lagbook::internals::host::http::{Method, Request};
use lagbook::internals::serve::api::ROUTES;
use serde_json::{Value, json};

use super::{Client, Office, ok, path_of, refused, rewind};
use crate::site::{Site, assert_has};
use crate::{STUCK, Serving, send};

pub const ASKS: &str = "
version: 1
name: asks
inputs: { group: { type: string } }
steps: [{ manual: { instructions: Go on?, answer: boolean } }, { assert: { that: steps.manual.answer, message: no } }]
";

/// The statuses for nobody, another team, a viewer, a token of the team, and its owner.
const TABLE: [(&str, [u16; 5]); 28] = [
    ("GET /openapi.json", [200, 200, 200, 200, 200]),
    ("POST /login", [200, 200, 200, 200, 200]),
    ("POST /login/token", [400, 400, 400, 400, 400]),
    ("GET /me", [401, 200, 200, 200, 200]),
    ("GET /incidents", [401, 200, 200, 200, 200]),
    ("GET /incidents/{id}", [401, 404, 200, 200, 200]),
    ("GET /incidents/{id}/lookup", [401, 404, 200, 200, 200]),
    ("GET /incidents/{id}/report", [401, 404, 200, 200, 200]),
    ("GET /incidents/{id}/postmortem", [401, 404, 200, 200, 200]),
    ("POST /incidents/{id}/notes", [401, 404, 403, 204, 204]),
    ("POST /incidents/{id}/close", [401, 404, 403, 204, 204]),
    ("GET /runs", [401, 200, 200, 200, 200]),
    ("POST /runs", [401, 403, 403, 202, 202]),
    ("GET /runs/{id}", [401, 404, 200, 200, 200]),
    ("GET /runs/{id}/lookup", [401, 404, 200, 200, 200]),
    ("GET /runs/{id}/screen", [401, 404, 200, 200, 200]),
    ("POST /runs/{id}/deliver", [401, 404, 403, 200, 200]),
    ("GET /runs/{id}/report", [401, 404, 200, 200, 200]),
    ("POST /runs/{id}/notes", [401, 404, 403, 204, 204]),
    ("POST /runs/{id}/decline", [401, 404, 403, 403, 202]),
    ("POST /runs/{id}/approve", [401, 404, 403, 403, 202]),
    ("POST /runs/{id}/answer", [401, 404, 403, 202, 202]),
    ("POST /runs/{id}/resume", [401, 404, 403, 202, 202]),
    ("POST /runs/{id}/undo", [401, 404, 403, 202, 202]),
    ("GET /runbooks", [401, 200, 200, 200, 200]),
    ("GET /runbooks/{id}", [401, 200, 403, 200, 200]),
    ("GET /groups", [401, 200, 200, 200, 200]),
    ("POST /logout", [401, 204, 204, 204, 204]),
];

/// What the route is tried on, and with which body.
pub fn stage(admin: &Client, route: &str, group: &str) -> (Value, Value) {
    let asking = || admin.run("asks", json!({ "group": group }));
    match route.rsplit('/').next().unwrap() {
        "token" => (Value::Null, json!({ "device_code": "made up" })),
        _ if route == "POST /runs" => (
            Value::Null,
            json!({ "runbook": "reset-offsets", "inputs": rewind(group) }),
        ),
        _ if !route.contains("{id}") => (Value::Null, json!({})),
        _ if route.contains("/runbooks") => (json!({ "runbook": "reset-offsets" }), json!({})),
        "answer" => (asking(), json!({ "answer": true })),
        "resume" => {
            let answered = admin.post(&path_of(&asking(), "/answer"), json!({ "answer": false }));
            (admin.follow(answered), json!({}))
        }
        "undo" => (
            admin.follow(admin.approve(&admin.propose(group))),
            json!({}),
        ),
        _ if route.contains("/incidents") => {
            let triage = admin.run("lag-triage", json!({ "group": group, "window": "1s" }));
            (triage, json!({ "text": "By hand." }))
        }
        _ => {
            let run = admin.propose(group);
            let body = json!({ "plan_id": run["pending"]["plan_id"], "text": "By hand." });
            (run, body)
        }
    }
}

#[test]
fn each_route_gives_each_caller_what_their_role_allows() {
    let site = Site::new();
    site.write("runbooks/asks.yaml", ASKS);
    let office = Office::open_with(site, json!({}), "");
    let (admin, (group, topic)) = (office.person("admin"), office.stopped_group("payments"));
    let [outsider, viewer, owner] = ["outsider", "viewer", "owner"].map(|it| office.person(it));
    let callers = [office.nobody(), outsider, viewer, office.bot(), owner];
    let document = ok(200, office.nobody().get("/openapi.json"));
    for (route, expected) in TABLE {
        let ((method, path), mut staged) = (route.split_once(' ').unwrap(), None);
        let statuses = [0, 1, 2, 3, 4].map(|index| {
            let (run, body) = staged.get_or_insert_with(|| stage(&admin, route, &group));
            let id = &run[if path.starts_with("/runs") {
                "run"
            } else if path.starts_with("/runbooks") {
                "runbook"
            } else {
                "incident"
            }];
            let (caller, filled) = (
                &callers[index],
                path.replace("{id}", id.as_str().unwrap_or("none")),
            );
            let response = match method {
                "GET" => caller.get(&filled),
                _ => caller.post(&filled, body.clone()),
            };
            assert_has(
                response.header("Content-Security-Policy").unwrap(),
                &["default-src 'none'"],
            );
            let (status, text) = (response.status, response.text().into_owned());
            // Only a refusal to start may repeat the name that the caller gave.
            assert!(
                index > 1 || route == "POST /runs" || !text.contains("payments"),
                "{route}: {text}"
            );
            if let Ok(body) = response.json() {
                assert_fits(&document, (method, path, status), &body);
            }
            if status == 202 {
                admin.follow(response);
                staged = None;
            }
            status
        });
        assert_eq!(statuses, expected, "{route}");
    }
    // One approval of the owner, and two of the administrator's for there to be something to undo.
    assert_eq!(office.kafka.committed(&group, &topic), [Some(1)]);
    assert_eq!(callers[4].get("/me").status, 401);

    let tried = BTreeSet::from(TABLE.map(|(route, _)| route.replacen(' ', " /api/v1", 1)));
    let served = ROUTES.iter().map(|it| format!("{} {}", it.method, it.path));
    assert_eq!(tried, served.collect());
    let described = document["paths"]
        .as_object()
        .unwrap()
        .iter()
        .flat_map(|(path, methods)| {
            let methods = methods.as_object().unwrap().keys();
            methods.map(move |method| format!("{} {path}", method.to_uppercase()))
        });
    assert_eq!(tried, described.collect());
}

fn assert_fits(document: &Value, (method, path, status): (&str, &str, u16), body: &Value) {
    let responses =
        &document["paths"][format!("/api/v1{path}")][method.to_lowercase()]["responses"];
    let response = &responses[if status < 400 {
        status.to_string()
    } else {
        "default".into()
    }];
    let response = response["$ref"]
        .as_str()
        .map_or(response, |it| document.pointer(&it[1..]).unwrap());
    assert!(
        response.is_object(),
        "{method} {path} does not describe {status}"
    );
    let schema = &response["content"]["application/json"]["schema"];
    let schema = json!({ "allOf": Vec::from_iter(schema.as_object()), "components": document["components"] });
    if schema["allOf"] != json!([]) {
        let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
        compiler.add_resource("urn:answer", schema).unwrap();
        let index = compiler.compile("urn:answer", &mut schemas).unwrap();
        schemas
            .validate(body, index)
            .unwrap_or_else(|error| panic!("{method} {path}: {error:#}"));
    }
}

#[test]
fn without_auth_there_are_no_such_routes() {
    let site = Site::new();
    let serving = Serving::start(&site, STUCK);
    for path in ["/", "/api/v1/runs", "/api/v1/openapi.json"] {
        assert_eq!(send(serving.request(Method::GET, path)).status, 404);
    }
}

#[test]
fn a_list_is_paged_searched_and_filtered() {
    let office = Office::open();
    let (bot, (one, _), (other, _)) = (
        office.bot(),
        office.stopped_group("payments"),
        office.stopped_group("payments"),
    );
    let mut started = Vec::from_iter([&one, &other, &one].map(|it| bot.propose(it)["run"].clone()));
    bot.follow(bot.post(
        &format!("/runs/{}/decline", started[1].as_str().unwrap()),
        json!({}),
    ));
    let listed = |query: &str| {
        let page = ok(200, bot.get(&format!("/runs?{query}")));
        let ids = page["runs"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["run"].clone());
        (
            Vec::from_iter(ids),
            page["next"].as_str().map(str::to_owned),
        )
    };
    assert_eq!(listed("status=refused").0, [started[1].clone()]);
    assert_eq!(
        listed(&format!("q={}", started[2].as_str().unwrap())).0,
        [started[2].clone()]
    );
    assert_eq!(
        listed(&format!("q={}&status=waiting", one.to_uppercase()))
            .0
            .len(),
        2
    );
    started.sort_by(|a, b| b.as_str().cmp(&a.as_str()));
    let (first, next) = listed("limit=2");
    let (second, end) = listed(&format!("limit=2&before={}", next.unwrap()));
    assert_eq!(([first, second].concat(), end), (started, None));
    refused(400, bot.get("/runs?limit=0"), "from 1 to 200");
    refused(400, bot.get("/runs?stauts=waiting"), "stauts");
}

#[test]
fn runs_from_before_the_index_are_listed() {
    let mut office = Office::open();
    let (group, _) = office.stopped_group("payments");
    let run = office
        .site
        .json(0, &format!("triage --group {group} --window 1s"));
    std::fs::remove_dir_all(office.site.shell.state_dir().join("lists-1")).unwrap();
    office.restart();
    crate::until("it has indexed", || {
        !office.serving.events("indexed").is_empty()
    });
    assert_eq!(
        ok(200, office.bot().get("/runs"))["runs"][0]["run"],
        run["run"]
    );
    assert_eq!(
        ok(200, office.bot().get("/incidents"))["incidents"][0]["incident"],
        run["incident"]
    );
}

#[test]
fn one_key_starts_one_run() {
    let office = Office::open();
    let (bot, (group, _)) = (office.bot(), office.stopped_group("payments"));
    let keyed = |body: Value| {
        bot.request(Method::POST, "/runs")
            .header("Idempotency-Key", "k")
            .json(&body)
    };
    let request = keyed(json!({ "runbook": "reset-offsets", "inputs": rewind(&group) }));
    let threads = [0; 4]
        .map(|_| request.clone())
        .map(|it| std::thread::spawn(|| ok(202, send(it))));
    let runs = BTreeSet::from(threads.map(|it| it.join().unwrap().to_string()));
    assert_eq!(
        (
            runs.len(),
            ok(200, bot.get("/runs"))["runs"].as_array().unwrap().len()
        ),
        (1, 1)
    );
    let other = keyed(json!({ "runbook": "lag-triage", "inputs": { "group": group } }));
    refused(409, send(other), "another request");
}

#[test]
fn bad_requests_say_what_is_wrong() {
    let office = Office::open();
    let bot = office.bot();
    let answer = ok(
        400,
        bot.start(
            "skip-poison-record",
            json!({ "group": "payments-a", "partition": -1 }),
        ),
    );
    assert_eq!(answer["fields"]["topic"], "it needs a value");
    assert_has(
        answer["fields"]["partition"].as_str().unwrap(),
        &["below the least"],
    );
    let with_body = |body: String| {
        send(Request {
            body,
            ..bot.request(Method::POST, "/runs")
        })
    };
    refused(400, with_body("[".repeat(100_000)), "does not fit");
    refused(413, with_body(" ".repeat(256 * 1024 + 1)), "262,144 bytes");
    for id in ["last", "..%2F..%2Fetc", "20260101-000000-abcd", "%00"] {
        assert_eq!(
            [
                bot.get(&format!("/runs/{id}")).status,
                bot.get(&format!("/incidents/{id}")).status
            ],
            [404, 404]
        );
    }
}
