//! The limits on a run's work, and on what its expressions make.

use lagbook::internals::app::Exit;
use serde_json::json;

use crate::cli::Desk;
use crate::rig::{Expect, Rig};

fn book(steps: &str) -> String {
    format!("version: 1\nsteps:\n{steps}\n")
}

#[test]
fn nested_loops_are_refused_before_they_run() {
    let desk = Desk::new();
    for level in 0..7 {
        desk.write(
            &format!("{level}.yaml"),
            book(&format!(
                "- include: {}.yaml\n  for_each: range(20)",
                level + 1
            )),
        );
    }
    desk.write("7.yaml", book("- note: Reached."));
    let ran = desk.json("run 0.yaml");
    assert!(
        ran.exits(1)
            .text("/reason")
            .contains("`3.yaml` line 3: with the loops around"),
        "{}",
        ran.stdout
    );
    assert!(
        !desk
            .line("report last")
            .says("the limit of a run is 100,000")
            .stdout
            .contains("Reached")
    );
}

#[test]
fn only_the_items_that_a_loop_takes_count_for_the_steps_inside() {
    let desk = Desk::new();
    desk.write("inner.yaml", book(&"- assert: 'true'\n".repeat(200)));
    for (condition, exit) in [("item == 7", 0), ("item != 7", 1)] {
        desk.write(
            "outer.yaml",
            book(&format!(
                "- include: inner.yaml\n  for_each: range(1000)\n  when: {condition}"
            )),
        );
        desk.json("run outer.yaml").exits(exit);
    }
}

#[test]
fn a_run_that_spends_a_limit_bit_by_bit_stops_and_cleans_up() {
    let skipped = |loops| "- note: x\n  for_each: range(10000)\n  when: item < 0\n".repeat(loops);
    for (steps, limit, exit) in [
        (skipped(11), "100,000 steps", Exit::Failed),
        (
            "- assert: ('x' * 8000000) | length > 0\n  for_each: range(10000)\n".into(),
            "100,000,000 instructions",
            Exit::Failed,
        ),
        (
            "- include: { file: inner.yaml, inputs: { text: \"{{ 'x' * 8000000 }}\" } }\n  \
             for_each: range(50)\n"
                .into(),
            "268,435,456 bytes",
            // As for any input of an include that cannot be worked out.
            Exit::Usage,
        ),
    ] {
        let rig = Rig::new();
        rig.desk.write(
            "inner.yaml",
            "version: 1\ninputs: { text: string }\nsteps: [assert: 'true']",
        );
        let outcome = rig.steps(&format!(
            "{steps}on_failure:\n- note: 'Cleaned up {{{{ 1 + 1 }}}}.'"
        ));
        outcome.ends(exit).says(limit).says("Cleaned up 2.");
    }
}

#[test]
fn no_filter_or_operator_makes_a_value_without_bound() {
    let repeated = |step: &str, times| {
        format!(
            "{{% set a = [1] %}}{}{{{{ a | string }}}}",
            format!("{{% set a = {step} %}}").repeat(times)
        )
    };
    let large = |expression: &str| {
        format!("{{% set s = 'x' * 1000000 %}}{{{{ ({expression}) | string | length }}}}")
    };
    let templates = [
        "{{ [1] | tojson(indent=2000000000) }}".into(),
        "{{ [[1]] | map('tojson', 2000000000) | list }}".into(),
        "{{ range(99999) | list | tojson(99999) }}".into(),
        "{{ '%2000000000d' | format(1) }}".into(),
        "{{ [1] | batch(2000000000, 0) }}".into(),
        "{{ [1] | slice(2000000000) }}".into(),
        large("[s] * 99999"),
        large("([s] * 99999) ~ ''"),
        large("[1] | batch(99999, s)"),
        large("range(99999) | map(attribute='x', default=s)"),
        large("(s * 30) | split('x')"),
        large("s | trim(s | replace('x', 'y') ~ 'x')"),
        large("([[1]] * 99999) | sum(start=[])"),
        repeated("[a, a]", 60),
        repeated("{'l': a, 'r': a}", 60),
        repeated("a | chain(a)", 60),
        repeated("a | zip(a)", 60),
        repeated("a + a", 60),
        repeated("[a]", 5000),
        repeated("a | batch(1)", 5000),
    ];
    let desk = Desk::new();
    desk.write(
        "report.yaml",
        book("- assert: 'true'\nreport: { template: own.md }"),
    );
    for template in &templates {
        desk.write("step.yaml", book(&format!("- note: {}", json!(template))));
        let reason = desk.json("run step.yaml").exits(1).text("/reason");
        assert!(reason.contains("the limit of"), "{template:.80}: {reason}");
    }
    let cycle = "{% set ns = namespace() %}{% set ns.me = ns %}{{ ns }}".to_owned();
    for template in [&templates[0], &templates[6], &templates[18], &cycle] {
        desk.write("own.md", template);
        desk.line("run report.yaml --format markdown")
            .exits(0)
            .says("report template failed");
    }
    desk.write(
        "step.yaml",
        book(&format!(
            "- note: {}",
            json!(repeated("a[0:] | reverse", 5000))
        )),
    );
    desk.json("run step.yaml").exits(0);
}
