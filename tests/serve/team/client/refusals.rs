//! What cannot go through a server, and what comes before what.

use std::fs::Permissions;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use super::{Laptop, exits};

/// The listener shows whether anything was sent.
fn unanswered() -> (TcpListener, Laptop) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    (listener, Laptop::with_token(&url, "hunter2"))
}

#[test]
fn what_a_server_cannot_honour_is_neither_sent_nor_run() {
    let (listener, laptop) = unanswered();
    let own = listener.local_addr().unwrap();
    for (line, named) in [
        (
            &*format!("triage --group a --bootstrap-server {own}"),
            "--bootstrap-server",
        ),
        ("triage --group a -X sasl.password=hunter2", "-X"),
        ("triage --group a --rehearse healthy", "--rehearse"),
        ("triage --paste a", "--paste"),
        ("health --timeout 1s", "--timeout"),
        ("fix --group a --as me", "--as"),
        ("fix --group a --ticket jira:1", "--ticket"),
        ("reset --group a --from-file a.csv", "--from-file"),
        ("undo --backup a.json", "--backup"),
        ("resume last --profile a", "--profile"),
        ("run own.yaml", "own.yaml"),
        ("report a.tar.gz", "a.tar.gz"),
        ("runs --prune 1d", "--prune"),
        ("runs --state-dir a", "--state-dir"),
        ("incidents close last --as me", "--as"),
        ("export last", "lagbook export"),
        ("doctor", "lagbook doctor"),
    ] {
        let ran = laptop.exits(2, line);
        ran.says(&format!("`{named}` cannot go through a server"));
        assert!(!ran.stderr.contains("hunter2"));
    }
    let with_password = format!("http://me:hunter2@{own}");
    for (url, fault) in [("", "must start with"), (&*with_password, "only a scheme")] {
        let ran = laptop.desk.run(&["runs", "--server", url]);
        assert!(!ran.exits(2).says(fault).stderr.contains("hunter2"));
    }
    // With no login there is nothing to send, so this reaches no host even if the check is lost.
    laptop
        .desk
        .line("runs --server http://lagbook.invalid")
        .exits(2)
        .says("`https://`");
    std::fs::set_permissions(laptop.login_file(), Permissions::from_mode(0o644)).unwrap();
    laptop.exits(2, "runs").says("others can open the login");
    assert!(listener.accept().is_err() && !laptop.desk.state_dir().exists());
}

#[test]
fn a_flag_comes_before_a_variable_and_a_secret_stays_with_its_server() {
    let ((listener, laptop), (other_listener, other)) = (unanswered(), unanswered());
    let with_variable = |line: &str| {
        let mut command = laptop.bare(line);
        command
            .env("LAGBOOK_SERVER", &laptop.url)
            .env("LAGBOOK_TOKEN", "hunter3");
        command
    };
    exits(
        0,
        &mut with_variable("triage --rehearse healthy --group billing"),
    )
    .says("runs here");
    exits(0, &mut with_variable("schema"));
    exits(2, &mut with_variable("health --as me")).says("unset `LAGBOOK_SERVER`");
    exits(2, &mut with_variable("export last")).says("cannot go through a server");
    let broker = listener.local_addr().unwrap().to_string();
    exits(
        2,
        with_variable("health").env("LAGBOOK_BOOTSTRAP_SERVER", broker),
    )
    .says("both");
    exits(
        4,
        &mut with_variable(&format!("runs --server {}", other.url)),
    )
    .says("not logged in");
    assert!(listener.accept().is_err() && other_listener.accept().is_err());
}
