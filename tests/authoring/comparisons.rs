//! A comparison that can only go one way is refused, by `check` where it can tell and otherwise by
//! the run.

use serde_json::json;

use crate::cli::{Desk, Ran};

const START: &str = "\
version: 1
inputs:
  mode: { type: enum, values: [earliest, latest], default: latest }
  limit: { type: string, default: '100' }
  most: { type: integer, default: 100 }
steps:
- describe: billing
- classify:
- cluster_health:
";

fn desk_with(steps: &str) -> Desk {
    let desk = Desk::new();
    desk.write("book.yaml", format!("{START}{steps}\n"));
    desk
}

fn assertion(condition: &str) -> String {
    format!("- assert: {}", json!(condition))
}

fn run(desk: &Desk) -> Ran {
    desk.json("run book.yaml --rehearse stopped-group")
}

#[track_caller]
fn assert_check_refuses(steps: &str, expected: &str) {
    let faults = desk_with(steps).json("check book.yaml").at("/faults");
    assert!(
        faults.as_array().unwrap().len() == 1 && faults.to_string().contains(expected),
        "{steps}: {faults}"
    );
}

#[test]
fn check_and_run_refuse_a_misspelt_verdict_and_a_quoted_number() {
    for (condition, expected) in [
        (
            "steps.classify.verdict == \"helthy\"",
            "did you mean `healthy`?",
        ),
        (
            "steps.describe.total_lag < \"100\"",
            "write a number without quotes",
        ),
    ] {
        let desk = desk_with(&format!("- note: All is well.\n  when: {condition}"));
        desk.line("check book.yaml")
            .exits(2)
            .says("book.yaml:11:")
            .says(expected);
        run(&desk).exits(2).says(expected);
        assert!(!desk.state_dir().join("runs").exists());
    }
}

#[test]
fn a_word_outside_a_closed_set_is_found_however_it_is_compared() {
    for (condition, near) in [
        ("'helthy' != steps.classify.verdict", "healthy"),
        (
            "steps.classify.verdict in ['catching_up', 'helthy']",
            "healthy",
        ),
        (
            "steps.classify['verdict'] not in ('data-loss', 'healthy')",
            "data_loss",
        ),
        ("steps.classify.verdict is eq 'helthy'", "healthy"),
        ("steps.classify.verdict is not in ['helthy']", "healthy"),
        (
            "steps.classify.verdict | default('skipped') == 'skiped'",
            "skipped",
        ),
        ("steps.classify.verdict | upper == 'healthy'", "HEALTHY"),
        ("steps.classify.trend == 'grwing'", "growing"),
        ("steps.classify.shape == 'skewd'", "skewed"),
        ("steps.describe.state == 'empty'", "Empty"),
        ("steps.describe.kind == 'clasic'", "classic"),
        ("steps.classify.findings[0].kind == 'dataloss'", "data_loss"),
        (
            "'dataloss' in steps.classify.findings | map(attribute='kind')",
            "data_loss",
        ),
        ("steps.cluster_health.verdict == 'falty'", "faulty"),
        (
            "steps.cluster_health.findings | selectattr('kind', 'eq', 'ofline') | length == 0",
            "offline",
        ),
        ("mode == 'lates'", "latest"),
    ] {
        assert_check_refuses(&assertion(condition), &format!("did you mean `{near}`"));
    }
    for (steps, near) in [
        (
            "- note: x\n  for_each: steps.classify.findings\n  when: item.kind == 'helthy'",
            "healthy",
        ),
        (
            "- note: '{% for f in steps.classify.findings if f.kind == \"helthy\" %}{% endfor %}'",
            "healthy",
        ),
        (
            "- note: '{% set v = steps.classify.verdict %}{{ 1 if v == \"helthy\" }}'",
            "healthy",
        ),
        (
            "- include: { file: lag-triage, inputs: { group: a } }\n- assert: \
             steps.include.classify.verdict == 'helthy'",
            "healthy",
        ),
        ("- wait_until: steps.describe.state == 'Emty'", "Empty"),
        (
            "- wait_until: 'true'\n- assert: steps.wait_until.describe.state == 'Emty'",
            "Empty",
        ),
        (
            "- manual: { instructions: x, choices: [skip, retry] }\n- assert: steps.manual.answer \
             == 'skp'",
            "skip",
        ),
        (
            "on_failure:\n- note: x\n  when: run.status == 'faild'",
            "failed",
        ),
    ] {
        assert_check_refuses(steps, &format!("did you mean `{near}`"));
    }
    assert_check_refuses(
        &assertion("steps.classify.verdict == 'idle_members'"),
        "is never `idle_members`",
    );
}

#[test]
fn check_refuses_unlike_types_that_it_knows() {
    for condition in [
        "steps.describe.total_lag < limit",
        "steps.describe.total_lag == '0'",
        "steps.describe.total_lag in [0, '1']",
        "0 < steps.describe.total_lag * 2 < '100'",
        "steps.describe.partitions[0].lag is lt '100'",
        "steps.describe.partitions | selectattr('lag', 'gt', limit) | length == 0",
        "steps.describe.members == 0",
        "steps.classify.began_is_bound == 'true'",
        "limit >= most",
    ] {
        assert_check_refuses(&assertion(condition), "but is compared with");
    }
}

#[test]
fn a_run_refuses_unlike_types_that_check_cannot_know() {
    // A mapping's values are opaque to `check`.
    let (number, text) = ("{'a': steps.describe.total_lag}.a", "{'a': limit}.a");
    for (condition, expected) in [
        ("N < '100'", "is a number, but"),
        ("N < T", "is a number, but"),
        ("T != N", "is text, but"),
        ("(N + 1) * 2 <= T ~ '0'", "is a number, but"),
        ("0 < N < T", "is a number, but"),
        ("N not in [T]", "is a number, but"),
        ("N is lt(T)", "is a number, but"),
        ("[N] | select('in', [T]) | length == 0", "is a number, but"),
        ("[N] != [T]", "is a number, but"),
        ("[N, T] | max is defined", "is a number, but"),
        ("T < '20'", "both text"),
        ("[{'lag': 1}, {}] | sum('lag') < 5", "is undefined"),
        (
            "[{'lag': 1}, {}] | max(attribute='lag') is defined",
            "is undefined",
        ),
    ] {
        let ran = run(&desk_with(&assertion(
            &condition.replace('N', number).replace('T', text),
        )));
        assert!(
            ran.exits(1).text("/reason").contains(expected),
            "{condition}: {}",
            ran.text("/reason")
        );
    }
}

#[test]
fn sound_comparisons_hold() {
    let conditions = [
        "steps.classify.verdict in ['no_consumers', 'healthy'] and 'consumers' in \
         steps.classify.verdict",
        "steps.classify.verdict | default('skipped') != 'skipped' and steps.describe.state | \
         lower == 'empty'",
        "steps.describe.total_lag > limit | int and 0 < (most + 1) * 2 <= 202.0 and -most < 0",
        "((most) + (1)) == (101) and not (most) not in [(100)] and (most is not none) == true",
        "(1 if most > 1 else 2) < 2 and (most, 1) == (100, 1) and most is in [most, 1][:1] and \
         most is gt -most",
        "not (most > 100 > steps.describe.partitions[99].lag)",
        "steps.describe.members == [] and 'a' 'b' < 'b' and 'topic' in \
         steps.describe.partitions[0]",
        "steps.describe.partitions | sum(attribute='lag') == steps.describe.total_lag",
        "(steps.describe.partitions | groupby('topic') | first).grouper == 'orders'",
        "([most] + [2] * 2) | zip('abc') | map('join') | reverse | join(' ') == '2c 2b 100a'",
        "{'a': most} | chain({'b': 2}) | items | length == 2 and [most] | tojson(indent=1) == \
         '[\\n 100\\n]'",
    ];
    let note =
        "- note: '{% set a, b = most, 2 %}{% set most = \"x\" %}{{ a + b if most == \"x\" }}!'";
    let desk = desk_with(&format!("{}\n{note}", conditions.map(assertion).join("\n")));
    run(&desk).exits(0);
    desk.line("report last").says("102!");
}

#[test]
fn a_report_template_is_held_to_the_same_rules() {
    let desk = desk_with("report: { template: own.md }");
    desk.write(
        "own.md",
        "# Lag\n{% if steps.classify.verdict == 'helthy' %}All is well.{% endif %}",
    );
    desk.line("check book.yaml")
        .exits(2)
        .says("own.md:2:")
        .says("did you mean `healthy`?");
    for (condition, expected) in [
        ("{'a': 9}.a < limit", "is a number, but"),
        (
            "steps.classify.outlook.catch_up_seconds < 60",
            "is undefined",
        ),
    ] {
        desk.write(
            "own.md",
            format!("{{% if {condition} %}}All is well.{{% endif %}}"),
        );
        let ran = desk.line("run book.yaml --rehearse stopped-group --format markdown");
        assert!(!ran.exits(0).says(expected).stdout.contains("All is well"));
    }
    let counting = "{% macro twice(n) %}{{ n * 2 }}{% endmacro %}{% set ns = namespace(n=0) %}{% \
                    for p in steps.describe.partitions %}{% set ns.n = ns.n + 1 %}{% endfor \
                    %}Twice: {{ twice(ns.n) }}.";
    desk.write("own.md", counting);
    desk.line("run book.yaml --rehearse stopped-group --format markdown")
        .exits(0)
        .says("Twice: 12.");
}
