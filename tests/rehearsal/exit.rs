//! How the process ends.

use std::process::Command;

use crate::cli::{Desk, Ran};

/// OpenSSL's handler crashes a thread only now and then. This one always ends the process.
const FATAL_HANDLER: &str = "#include <stdlib.h>
#include <unistd.h>
static void leave(void) { _exit(99); }
__attribute__((destructor)) static void unload(void) { leave(); }
__attribute__((constructor)) static void load(void) { atexit(leave); }
";

#[test]
fn no_exit_handler_of_a_c_library_can_change_the_exit_code() {
    let desk = Desk::new();
    let source = desk.write("fatal.c", FATAL_HANDLER);
    let library = desk.path().join("fatal.so");
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", "-o"])
        .args([&library, &source]);
    assert!(cc.status().unwrap().success());

    let mut triage = desk.command(&["triage", "--rehearse", "healthy", "--group", "billing"]);
    let ran = Ran::from(triage.env("LD_PRELOAD", library).output().unwrap());
    ran.exits(0).says("journal events");
}
