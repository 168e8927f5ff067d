use super::{assert_only_fault, faults_of, load_files, runbook};

#[test]
fn a_fault_is_underlined_with_a_suggestion() {
    let text =
        "# é\nsteps:\n  - describe: { group: g }\n  - note: \"Lag {{ steps.describe.totl_lag }}\"";
    let expected = "\
error: `steps.describe` has no field `totl_lag`
 --> book.yaml:4:34
  |
4 |   - note: \"Lag {{ steps.describe.totl_lag }}\"
  |                                  ^^^^^^^^
  |
  = help: did you mean `total_lag`?";
    assert_eq!(
        load_files(&[("book.yaml", text)])
            .unwrap_err()
            .render(false),
        expected
    );
}

#[test]
fn every_fault_of_a_file_is_reported_at_once() {
    let text = "\
descripton: x
inputs:
  since: { type: duraton }
steps:
  - descibe: { group: g }
  - describe: { grop: g }
  - resample: { samples: many, every: \"{{ since }}\" }
    whn: true
  - note: \"{{ steps.later.path | uper }}\"
  - backup_offsets:
    id: later
  - execute:";
    let faults = faults_of(&[("book.yaml", text)]);
    let expected = [
        "1: a runbook has no key `descripton`; did you mean `description`?",
        "3: there is no input type `duraton`; did you mean `duration`?",
        "5: there is no kind of step called `descibe`; did you mean `describe`?",
        "6: `describe` has no argument `grop`; did you mean `group`?",
        "7: expected a whole number, found `many`; ",
        "8: a step has no key `whn`; did you mean `when`?",
        "9: the step `later` has not run yet at this point; refer to a step above",
        "9: there is no filter `uper`; did you mean `upper`?",
        "12: `execute` has no plan before it; make one first, as `dry_run` does",
    ];
    assert_eq!(faults, expected);
}

#[test]
fn each_slip_gets_one_fault_that_names_it() {
    for (steps, expected) in [
        (
            "- describe:\n    group: {{ g }}",
            "3: YAML reads a bare `{{`",
        ),
        (
            "- describe: { group: a, group: b }",
            "the key `group` appears twice",
        ),
        (
            "- describe: a\n- describe: b",
            "3: an earlier step also has the id `describe`",
        ),
        ("- describe: a\n  note: b", "`note` is a second kind"),
        ("- describe:", "`describe` needs the argument `group`"),
        ("- http:\n  body: a", "indent it further"),
        ("- http:\n    when: true", "line it up with `http`"),
        ("- http:\n  when:", "3: expected a condition, found nothing"),
        ("- http:\n  when: g >", "syntax error"),
        (
            "- http:\n  when: g > 1 and {{ g }}",
            "leave out the `{{ }}`",
        ),
        ("- http:\n  when: g", "the input `g` has the type string"),
        (
            "- http:\n  when: g.startswith('a')",
            "no function or method `startswith`",
        ),
        (
            "- http:\n  id: my-call",
            "cannot be written in an expression; call it `my_call`",
        ),
        ("- http:\n  retry: 0", "from 1 to 100 attempts"),
        ("- http:\n  timeout: 30", "`30` is not a duration"),
        ("- when: true", "does not say what to do"),
        (
            "- note: '{{ item }}'",
            "only inside a step that has `for_each`",
        ),
        ("- note: '{{ inputs.g }}'", "an input goes by its name: `g`"),
        ("- note: '{{ run.reason }}'", "`run` has no field `reason`"),
        ("- note: '{% include \"x\" %}'", "takes only `if`, `for`"),
        (
            "- describe: a\n- assert: describe.total_lag > 0",
            "did you mean `steps.describe`?",
        ),
        (
            "- describe: a\n  for_each: [1]\n- assert: steps.describe.total_lag > 0",
            "is a list, because",
        ),
        (
            "- describe: a\n- resample: { samples: '{{ since }}' }",
            "the input `since` has the type duration",
        ),
        (
            "- describe: a\n- dry_run: { to_latest: false }",
            "needs one of `to_latest`, `by_duration`",
        ),
        (
            "- describe: a\n- dry_run: { to_latest: true, by_duration: 1m }",
            "takes only one of",
        ),
        ("- resample:", "has no group to work on"),
        ("- include: gone.yaml", "2: cannot read gone.yaml"),
        ("- note: a: b", "2: this is not valid YAML"),
        ("- note: a\n---\nsteps: []", "a second YAML document"),
    ] {
        assert_only_fault(
            &format!("steps:\n{steps}\ninputs: {{ g: string, since: duration }}"),
            expected,
        );
    }
}

#[test]
fn an_input_is_checked_against_its_own_declaration() {
    for (input, expected) in [
        (
            "n: { type: integer, min: 1, default: 0 }",
            "below the least allowed",
        ),
        (
            "n: { type: integer, min: 2, max: 1 }",
            "`min` is above `max`",
        ),
        (
            "n: { type: integer, pattern: a }",
            "`pattern` applies only to a string",
        ),
        (
            "n: { type: string, pattern: 'a)(' }",
            "not a regular expression",
        ),
        ("n: { type: enum }", "an enum needs `values`"),
        ("n: { default: 1 }", "has no `type`"),
        ("steps: string", "already use the name"),
    ] {
        assert_only_fault(&format!("inputs:\n  {input}\nsteps: [http]"), expected);
    }
}

#[test]
fn a_change_needs_backup_plan_and_approval_in_that_order() {
    let (plan, other) = ("{ dry_run: { to_latest: true } }", "{ command: [stop] }");
    for (steps, expected) in [
        (
            "backup_offsets, confirm".to_owned(),
            "`confirm` has no plan before it",
        ),
        (
            format!("{plan}, confirm, backup_offsets, execute"),
            "`confirm` has no backup",
        ),
        (
            format!("backup_offsets, {plan}, execute"),
            "nobody confirms the plan of `dry_run`",
        ),
        (
            format!("backup_offsets, {plan}, confirm, {other}, execute"),
            "nobody confirms the plan of `command`",
        ),
        (
            format!("{other}, {{ confirm: {{ plan: describe }} }}"),
            "the step `describe` makes no plan",
        ),
        (
            format!("{{ confirm: {{ plan: command }} }}, {other}"),
            "has not run yet",
        ),
        (
            format!("{other}, {{ confirm: , for_each: [1] }}, execute"),
            "`confirm` cannot run under `for_each`",
        ),
        (
            format!("{other}, confirm, {{ execute: , retry: 2 }}"),
            "`execute` cannot run under `retry`",
        ),
    ] {
        assert_only_fault(&format!("steps: [{{ describe: g }}, {steps}]"), expected);
    }
    runbook(&format!(
        "steps: [{other}, confirm, {{ command: {{ run: ls, read_only: true }}, id: look }}, \
         execute]"
    ));
    runbook(&format!(
        "steps: [{{ describe: g }}, {other}, confirm, {plan}, {{ execute: {{ plan: command }} }}]"
    ));
}

#[test]
fn the_rules_see_through_includes() {
    let (plan, apply) = (
        ("plan.yaml", "steps: [{ command: [stop] }]"),
        ("apply.yaml", "steps: [confirm, execute]"),
    );
    let with = |steps| [("book.yaml", steps), plan, apply];
    load_files(&with(
        "steps: [{ include: plan.yaml, id: a }, { include: apply.yaml }]",
    ))
    .unwrap();
    assert!(
        faults_of(&with("steps: [{ include: apply.yaml }]"))[0].contains("has no plan before it")
    );
    let looped = "steps: [{ include: plan.yaml, id: a }, { include: apply.yaml, for_each: [1] }]";
    assert!(faults_of(&with(looped))[0].contains("cannot run under `for_each`"));
    let misread = "steps: [{ include: plan.yaml }, { assert: steps.include.command.ou == 1 }]";
    assert!(faults_of(&with(misread))[0].contains("did you mean `out`?"));
}

#[test]
fn an_include_is_checked_for_cycles_and_inputs() {
    let cycle = [
        ("a.yaml", "steps: [{ include: sub/b.yaml }]"),
        ("sub/b.yaml", "steps: [{ include: ../a.yaml }]"),
    ];
    assert_eq!(
        faults_of(&cycle),
        ["1: the includes go round in a circle: `a.yaml` → `sub/b.yaml` → `a.yaml`; "]
    );
    let inner = (
        "b.yaml",
        "inputs: { group: string, n: { type: integer, max: 3 } }\nsteps: [http]",
    );
    let faults = faults_of(&[
        (
            "a.yaml",
            "steps: [{ include: { file: b.yaml, inputs: { n: 4 } } }]",
        ),
        inner,
    ]);
    assert_eq!(
        faults,
        [
            "1: `b` needs the input `group`; ",
            "1: `4` is above the most allowed, 3; "
        ]
    );
}

#[test]
fn a_report_template_must_parse_and_use_what_exists() {
    let book = (
        "a.yaml",
        "steps: [{ describe: g }]\nreport: { template: t.md }",
    );
    let text = "{% for p in steps.describe.partitions %}{{ p.lag | cell }}{{ loop.index }}{% \
                endfor %}{{ run.change }}
{{ steps.describe.totl_lag | thousand }}
{{ report.first_scren }}";
    let expected = [
        "2: `steps.describe` has no field `totl_lag`; did you mean `total_lag`?",
        "2: there is no filter `thousand`; did you mean `thousands`?",
        "3: `report` has no field `first_scren`; did you mean `first_screen`?",
    ];
    assert_eq!(faults_of(&[book, ("t.md", text)]), expected);
    let faults = faults_of(&[
        ("a.yaml", "steps: [http]\nreport: { template: t.md }"),
        ("t.md", "# Title\n{% if %}"),
    ]);
    assert!(faults[0].starts_with("2: syntax error"), "{faults:?}");
}
