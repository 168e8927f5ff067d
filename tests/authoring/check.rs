use serde_json::json;

use crate::cli::Desk;

const SOUND: &str =
    "version: 1\nsteps:\n  - describe: { group: billing }\n  - note: Café opens at 9.\n";
const FAULTY: &str = "version: 1\nsteps:\n  - describe: { grop: billing }\n  - execute:\n";

#[test]
fn every_file_is_checked_and_a_fault_exits_2() {
    let desk = Desk::new();
    desk.write("sound.yaml", SOUND);
    desk.write("faulty.yaml", FAULTY);
    assert_eq!(
        desk.line("check sound.yaml").exits(0).stdout,
        "sound.yaml: ok\n"
    );
    let ran = desk.line("check faulty.yaml gone.yaml sound.yaml .");
    assert_eq!(
        ran.exits(2).stdout,
        "faulty.yaml: 2 faults\ngone.yaml: 1 fault\nsound.yaml: ok\n.: 1 fault\n"
    );
    ran.says("faulty.yaml:3:17")
        .says("^^^^")
        .says("did you mean `group`?")
        .says("is a folder");
    assert!(!ran.stderr.contains('\u{1b}') && !desk.state_dir().exists());
}

#[test]
fn faults_come_as_json_for_other_programs() {
    let desk = Desk::new();
    desk.write("faulty.yaml", FAULTY);
    let fault = desk.json("check faulty.yaml").exits(2).at("/faults/0");
    assert_eq!(
        (&fault["file"], &fault["line"], &fault["column"]),
        (&json!("faulty.yaml"), &json!(3), &json!(17))
    );
}

#[test]
fn run_refuses_what_check_refuses_before_it_connects() {
    let desk = Desk::new();
    desk.write("faulty.yaml", FAULTY);
    desk.line("run faulty.yaml")
        .exits(2)
        .says("`execute` has no plan before it");
}

#[test]
fn a_runbook_saved_on_windows_or_copied_from_a_wiki_reads_the_same() {
    let desk = Desk::new();
    let windows = format!("\u{feff}{}", SOUND.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [
        windows.clone().into_bytes(),
        utf16,
        SOUND.replace(' ', "\u{a0}").into_bytes(),
    ] {
        desk.write("saved.yaml", bytes);
        assert_eq!(desk.line("runbooks saved.yaml").exits(0).stdout, SOUND);
    }
}

#[test]
fn a_fault_cannot_steer_the_terminal() {
    let desk = Desk::new();
    desk.write(
        "a.yaml",
        "version: 1\nsteps:\n  - \"\\e[2Jnote\": \u{202e}x # \u{9b}2J\n",
    );
    let ran = desk.line("check a.yaml");
    assert!(
        !ran.exits(2)
            .stderr
            .contains(['\u{1b}', '\u{202e}', '\u{9b}']),
        "{:?}",
        ran.stderr
    );
}
