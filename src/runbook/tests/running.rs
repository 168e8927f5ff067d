use std::time::Duration;

use serde_json::{Value, json};

use super::{CATALOG, load_files, map, runbook, scope};
use crate::runbook::{Action, Retry, Scope, load};

const INPUTS: &str = "\
inputs:
  group: { type: string, pattern: '[a-z0-9]+' }
  since: { type: moment, default: PT30M }
  count: { type: integer, min: 1, optional: true }
  mode: { type: enum, values: [earliest, latest], optional: true }
  topics: { type: list, optional: true }
steps: [http]";

#[test]
fn inputs_are_typed_from_text_and_binding_again_changes_nothing() {
    let book = runbook(INPUTS);
    let bound = book
        .bind_inputs(&map(
            json!({ "group": "007", "count": "5", "topics": "orders:0,2, refunds" }),
        ))
        .unwrap();
    assert_eq!(
        bound,
        map(
            json!({ "group": "007", "since": "30m", "count": 5, "topics": ["orders:0,2", "refunds"] })
        )
    );
    assert_eq!(book.bind_inputs(&bound).unwrap(), bound);
    let given = json!({ "group": "g", "since": "2026-03-09 08:30+05:30", "topics": "[\"a,b\"]" });
    assert_eq!(
        book.bind_inputs(&map(given)).unwrap(),
        map(json!({ "group": "g", "since": "2026-03-09T03:00:00Z", "topics": ["a,b"] }))
    );
}

#[test]
fn every_faulty_input_is_named_at_once() {
    let given = json!({ "topic": "a", "group": "g!", "since": ["1m", "2m"], "count": "0", "mode": "latst" });
    let expected = "\
the runbook has no input `topic`; did you mean `topics`?
the input `group`: `g!` does not match the pattern `[a-z0-9]+`
the input `since`: it takes one value, and 2 were given
the input `count`: `0` is below the least allowed, 1
the input `mode`: `latst` is not one of the allowed values; did you mean `latest`?";
    assert_eq!(
        runbook(INPUTS)
            .bind_inputs(&map(given))
            .unwrap_err()
            .to_string(),
        expected
    );
    assert!(
        runbook(INPUTS)
            .bind_inputs(&map(json!({})))
            .unwrap_err()
            .to_string()
            .contains("`-i group=VALUE`")
    );
    assert!(
        runbook(INPUTS)
            .bind_inputs(&map(json!({ "group": "" })))
            .unwrap_err()
            .to_string()
            .contains("is empty")
    );
}

fn arguments(step: &str, inputs: Value) -> Result<Value, crate::runbook::StepError> {
    let declared =
        "inputs: { a: { type: string, optional: true }, more: { type: list, optional: true } }";
    let book = runbook(&format!("{declared}\nsteps:\n- describe: g\n- {step}"));
    book.steps[1]
        .arguments(&scope(inputs, json!({})))
        .map(Value::from)
}

#[test]
fn arguments_get_their_types_and_defaults() {
    assert_eq!(
        arguments("resample: { every: '{{ a }}' }", json!({})).unwrap(),
        json!({ "samples": 3 })
    );
    assert_eq!(
        arguments("resample: '{{ a }}'", json!({ "a": "4" })).unwrap(),
        json!({ "samples": 4 })
    );
    assert_eq!(
        arguments("assert: a == 'x'", json!({})).unwrap(),
        json!({ "that": "a == 'x'" })
    );
    assert_eq!(
        arguments(
            "command: [scale, 010, '{{ more }}', '{{ a | default(none) }}']",
            json!({ "more": ["-n", "a b"] })
        )
        .unwrap(),
        json!({ "run": ["scale", "010", "-n", "a b"] })
    );
    assert_eq!(
        arguments(
            "http: { body: { n: 1, s: '1', v: 1.10, none: null, a: '{{ a }}' } }",
            json!({})
        )
        .unwrap(),
        json!({ "body": { "n": 1, "s": "1", "v": "1.10", "none": null } })
    );
}

#[test]
fn a_fault_at_run_time_names_file_and_line() {
    for (step, inputs, cause) in [
        (
            "resample: '{{ a }}'",
            json!({ "a": "x" }),
            "expected a whole number, found `x`",
        ),
        (
            "command: [scale, -n, '{{ a }}']",
            json!({}),
            "`a` is undefined",
        ),
        ("note: '{{ a }}'", json!({}), "`note` needs `text`"),
        (
            "dry_run: { by_duration: '{{ a }}' }",
            json!({}),
            "`dry_run` needs one of",
        ),
        (
            "dry_run: { by_duration: '{{ a }}', to_latest: true }",
            json!({ "a": "1m" }),
            "`dry_run` takes only one of",
        ),
    ] {
        let error = arguments(step, inputs).unwrap_err().to_string();
        assert!(
            error.starts_with(&format!("`book.yaml` line 4: {cause}")),
            "{error}"
        );
    }
}

#[test]
fn settings_are_worked_out_for_each_item() {
    let book = runbook(
        "steps:
- describe: g
- &each
  http:
  for_each: steps.describe.partitions
  when: item > 1
  title: Partition {{ item }}
  timeout: '{{ item }}s'
  retry: 3
- <<: *each
  when: steps.describe is defined",
    );
    let (step, mut scope) = (
        &book.steps[1],
        scope(json!({}), json!({ "describe": { "partitions": [1, 2] } })),
    );
    assert_eq!(step.items(&scope).unwrap(), Some(vec![json!(1), json!(2)]));
    scope.item = Some(json!(2));
    assert!(step.wanted(&scope).unwrap());
    assert_eq!(step.title(&scope).unwrap(), Some("Partition 2".into()));
    assert_eq!(step.timeout(&scope).unwrap(), Some(Duration::from_secs(2)));
    assert_eq!(
        step.retry,
        Some(Retry {
            attempts: 3,
            every: Duration::from_secs(1)
        })
    );
    assert!(step.items(&Scope::default()).is_err());
    assert_eq!(
        book.steps[2].items(&Scope::default()).unwrap(),
        Some(Vec::new())
    );
}

#[test]
fn unnamed_repeats_get_ids_of_their_own() {
    let book = runbook("steps: [http, http, { http: , id: http_2 }]\non_failure: [http]");
    let ids: Vec<&str> = book
        .steps
        .iter()
        .chain(&book.on_failure)
        .map(|step| step.id.as_str())
        .collect();
    assert_eq!(ids, ["http", "http_3", "http_2", "http_4"]);
}

#[test]
fn the_sources_load_again_without_a_disk() {
    let outer = "limits: { max_skipped: 9 }\nreport: { template: ./note.md }
steps: [{ include: { file: ../shared/b.yaml, inputs: { n: '{{ 1 + 1 }}' } } }, { include: \
                 lag-triage, id: c }]";
    let inner =
        "inputs: { n: integer }\nlimits: { max_skipped: 5, protected_groups: pay* }\nsteps: [http]";
    let files = [
        ("team/a.yaml", outer),
        ("shared/b.yaml", inner),
        ("lag-triage", "steps: [http]"),
        ("team/note.md", "Hi"),
    ];
    let sources = load_files(&files).unwrap().sources;
    let book = load(
        &sources.entry,
        &mut |path| Ok(sources.files[path].clone()),
        &CATALOG.each_ref(),
    )
    .unwrap();
    assert_eq!(
        (book.name.as_str(), book.template.as_deref(), &book.sources),
        ("a", Some("Hi"), &sources)
    );
    assert_eq!(
        (book.limits.max_skipped, book.limits.protected_groups),
        (Some(5), vec!["pay*".into()])
    );
    assert!(matches!(book.steps[0].action, Action::Include(_)));
    assert_eq!(
        book.steps[0].arguments(&Scope::default()).unwrap(),
        map(json!({ "n": 2 }))
    );
}

#[test]
fn a_ticket_from_an_unset_input_is_left_out() {
    let book = runbook(
        "inputs: { t: { type: string, optional: true } }\ntickets: ['{{ t }}', \
         'jira:OPS-1']\nsteps: [http]",
    );
    assert_eq!(book.tickets(&Scope::default()).unwrap(), ["jira:OPS-1"]);
    assert!(
        book.tickets(&scope(json!({ "t": "OPS-2" }), json!({})))
            .unwrap_err()
            .to_string()
            .contains("DESTINATION:ID")
    );
}
