use crate::cli::{Desk, Ran};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const RESTART: &str = "
version: 1
name: restart
description: Stop the consumers.
steps:
  - describe: { group: billing }
  - manual: { instructions: 'Is it safe?', answer: boolean }
    id: safe
  - command: { run: [touch, marker] }
  - confirm:
  - execute:
  - wait_for_empty: { within: 1m }
";

fn with_tests(tests: &str) -> Desk {
    let desk = Desk::new();
    desk.write("ops/restart.yaml", RESTART);
    desk.write(
        "ops/a.test.yaml",
        format!("version: 1\nrunbook: restart.yaml\nscenario: healthy\ntests:\n{tests}"),
    );
    desk
}

fn approved(stand_in: &str) -> Desk {
    with_tests(&format!(
        "- {{ name: stops, answers: {{ safe: yes }}, approvals: {{ confirm: true }}, commands: \
         [{stand_in}], expect: {{ change: applied }} }}"
    ))
}

#[test]
fn the_shipped_tests_pass() {
    Desk::new()
        .run(&[
            "test",
            &format!("{ROOT}/runbooks"),
            &format!("{ROOT}/fixtures/rehearsal"),
        ])
        .exits(0)
        .says(" 0 failed");
}

#[test]
fn a_stand_in_acts_on_the_rehearsal_and_nothing_is_left_behind() {
    let desk = approved("{ match: 'touch *', does: [{ at: 20s, stop: { group: billing } }] }");
    desk.line("test")
        .exits(0)
        .says("ops/a.test.yaml ok stops 1 test: 1 passed, 0 failed");
    assert!(!desk.path().join("ops/marker").exists() && !desk.state_dir().exists());
}

#[test]
fn scripted_approval_reaches_nothing_real() {
    for (stand_in, reason) in [
        ("", "runs no real program"),
        ("{ match: '*', real: true }", "must reach nothing real"),
    ] {
        let desk = approved(stand_in);
        desk.line("test").exits(1).says(reason);
        assert!(!desk.path().join("ops/marker").exists());
    }
    let desk = approved("{ match: '*', does: [{ stop: { group: billing } }] }");
    desk.line("test --bootstrap-server 127.0.0.1:1").exits(2);
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let mut command = desk.command(&["test"]);
    command.env(
        "LAGBOOK_BOOTSTRAP_SERVER",
        listener.local_addr().unwrap().to_string(),
    );
    Ran::from(command.output().unwrap()).exits(0);
    assert_eq!(
        listener.accept().unwrap_err().kind(),
        std::io::ErrorKind::WouldBlock
    );
}

#[test]
fn a_runbooks_tickets_need_no_destination() {
    let desk = with_tests("- { name: waits, expect: { status: waiting } }");
    desk.write(
        "ops/restart.yaml",
        format!("{RESTART}tickets: ['jira:OPS-1']"),
    );
    desk.line("test").exits(0);
}

#[test]
fn each_unmet_expectation_is_named() {
    let desk = with_tests(
        "- name: wrong\n  answers: { saef: yes }\n  expect:\n    exit: 0\n    report: \
             [unicorn]\n    outputs:\n      steps.describe.state: Empty\n      \
             steps.describe.total_lag: { max: -1 }\n      steps.describe.totl_lag: null\n- { \
             name: right, expect: { status: waiting } }\n- { name: silent, expect: {} }",
    );
    let ran = desk.line("test ops");
    for fault in [
        "FAILED wrong `exit` is `3`, not `0`",
        "`steps.describe.state` is `\"Stable\"`, not `\"Empty\"`",
        "not `{\"max\":-1}`",
        "there is no `totl_lag`; did you mean `total_lag`?",
        "the report does not say `unicorn`",
        "step `saef`, which asked nothing; did you mean `safe`?",
        "the run stopped at step `safe`",
        "FAILED silent `status` is `\"waiting\"`, not `\"finished\"`",
        "3 tests: 1 passed, 2 failed",
    ] {
        ran.exits(1).says(fault);
    }
    desk.line("test --filter right").exits(0);
}

#[test]
fn a_faulty_file_fails_and_finding_no_test_is_no_pass() {
    let desk = with_tests("- { name: x, expcet: {} }");
    desk.line("test").exits(1).says("did you mean `expect`?");
    desk.write("empty/readme.txt", "");
    desk.line("test empty")
        .exits(2)
        .says("there are no tests in `empty`");
    desk.line("test nowhere")
        .exits(2)
        .says("cannot read `nowhere`");
    with_tests("- { name: x, expect: {} }")
        .line("test --filter y")
        .exits(2);
}
