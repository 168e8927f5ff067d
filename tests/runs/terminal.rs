//! At a pseudo-terminal, and through pipes.

use crate::cli::{Desk, Ran};

const RESET: &str =
    "reset --rehearse stopped-group --group billing --all-topics --shift-by -100 --execute";

#[test]
fn only_the_name_approves() {
    for (typed, code) in [
        ("billing\n", 0),
        ("yes\n", 4),
        ("\n", 4),
        ("\x04", 4),
        ("\x03", 130),
    ] {
        let desk = Desk::new();
        let mut session = desk.at_terminal(RESET);
        assert!(
            session
                .expect("anything else declines")
                .contains("orders:5")
        );
        assert_eq!(session.send(typed).end().0, code, "{typed:?}");
    }
}

#[test]
fn a_question_comes_after_what_earlier_steps_found() {
    let desk = Desk::new();
    desk.write(
        "ask.yaml",
        "version: 1\nname: ask\nsteps:\n- command: { run: [expr, '40', +, '2'], read_only: true \
         }\n- note: Mind the gap.\n- manual: Ask the DBA.",
    );
    let mut session = desk.at_terminal("run ask.yaml");
    let before = session.expect("Answer in a line");
    assert!(
        ["42", "Mind the gap.", "Ask the DBA."]
            .iter()
            .all(|text| before.contains(text)),
        "{before}"
    );
    assert_eq!(session.send("fine\n").end().0, 0);
}

#[test]
fn a_name_from_a_pipe_approves_nothing() {
    let desk = Desk::new();
    let name = std::fs::File::open(desk.write("name", "billing\n")).unwrap();
    Ran::from(
        desk.command(&RESET.split(' ').collect::<Vec<_>>())
            .stdin(name)
            .output()
            .unwrap(),
    )
    .exits(3);
}

#[test]
fn colour_is_for_terminals_that_want_it() {
    let desk = Desk::new();
    let triage = [
        "triage",
        "--rehearse",
        "stuck-partition",
        "--group",
        "billing",
    ];
    let coloured = |no_color| {
        let mut command = desk.command(&triage);
        command.env("TERM", "xterm").env("NO_COLOR", no_color);
        crate::cli::Session::of(command)
            .end()
            .1
            .replace("\x1b[K", "")
            .contains('\x1b')
    };
    assert_eq!((coloured(""), coloured("1")), (true, false));
    assert!(!desk.run(&triage).exits(0).stdout.contains('\x1b'));
}

#[test]
fn a_closed_pipe_changes_neither_the_run_nor_its_exit_code() {
    let desk = Desk::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = desk.command(&RESET.split(' ').collect::<Vec<_>>());
    assert_eq!(
        command
            .stdout(writer.try_clone().unwrap())
            .stderr(writer)
            .status()
            .unwrap()
            .code(),
        Some(3)
    );
}
