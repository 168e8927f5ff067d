//! A real PostgreSQL on loopback. See docs/testing.md.
#![allow(dead_code, reason = "each test binary uses a part")]

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

/// In every URL, so that a test can look for it where it must not be.
pub const PASSWORD: &str = "pg-hunter2-secret";
const USER: &str = "keeper";

/// Dropping it stops the server and removes its data, and so does the end of the process.
pub struct Postgres {
    folder: PathBuf,
    port: u16,
    databases: AtomicUsize,
    watchdog: Child,
}

impl Postgres {
    pub fn start() -> Self {
        Self::start_with(&[], "")
    }

    /// For all the tests of a binary. Do not stop it.
    pub fn shared() -> &'static Self {
        static SHARED: OnceLock<Postgres> = OnceLock::new();
        SHARED.get_or_init(Self::start)
    }

    /// It offers TLS, and does not insist on it.
    pub fn start_with_tls(chain_pem: &str, key_pem: &str) -> Self {
        Self::start_with(
            &[("server.crt", chain_pem), ("server.key", key_pem)],
            "ssl = on",
        )
    }

    fn start_with(files: &[(&str, &str)], settings: &str) -> Self {
        let folder = tempfile::Builder::new()
            .prefix("lagbook-postgres-")
            .tempdir();
        let folder = folder.unwrap().keep();
        hand_over(&folder, 0o700);
        let script = r#"read line; "$1" stop -D "$2/data" -m immediate; rm -rf "$2""#;
        let mut watchdog = as_owner(Command::new("sh"));
        watchdog
            .args(["-c", script, "sh"])
            .arg(program("pg_ctl"))
            .arg(&folder);
        watchdog.process_group(0).stdin(Stdio::piped());
        let watchdog = watchdog
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let write = |name: &str, text: &str| {
            fs::write(folder.join(name), text).unwrap();
            hand_over(&folder.join(name), 0o600);
        };
        write("password", PASSWORD);
        let mut initdb = as_owner(Command::new(program("initdb")));
        initdb.args([
            "--no-sync",
            "--no-locale",
            "-E",
            "UTF8",
            "-A",
            "scram-sha-256",
            "-U",
            USER,
        ]);
        initdb.arg("--pwfile").arg(folder.join("password"));
        succeed(initdb.arg(folder.join("data")));
        for (name, text) in files {
            write(&format!("data/{name}"), text);
        }
        // Below the ports that the system hands out, so that it stays free across a restart.
        let mut ports = std::iter::repeat_with(|| fastrand::u16(12_000..32_000));
        let port = ports.find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok());
        let port = port.unwrap();
        // No test cuts the machine's power.
        write(
            "data/postgresql.auto.conf",
            &format!(
                "listen_addresses = '127.0.0.1'\nport = {port}\nunix_socket_directories = ''\n\
                 max_connections = 300\nfsync = off\n{settings}\n"
            ),
        );
        let postgres = Self {
            folder,
            port,
            databases: AtomicUsize::new(0),
            watchdog,
        };
        postgres.start_again();
        postgres
    }

    /// That of a new, empty database. It has no parameters.
    pub fn url(&self) -> String {
        let name = format!("test_{}", self.databases.fetch_add(1, Ordering::SeqCst));
        let url = |name| {
            format!(
                "postgres://{USER}:{PASSWORD}@127.0.0.1:{}/{name}",
                self.port
            )
        };
        sql(&url("postgres"), &format!("CREATE DATABASE {name}"));
        url(name.as_str())
    }

    /// As a crash would.
    pub fn stop(&self) {
        self.control(&["stop", "-m", "immediate"]);
    }

    /// Returns once it takes connections.
    pub fn start_again(&self) {
        let log = self.folder.join("log");
        self.control(&["start", "-l", log.to_str().unwrap()]);
    }

    pub fn restart(&self) {
        self.stop();
        self.start_again();
    }

    fn control(&self, words: &[&str]) {
        let mut pg_ctl = as_owner(Command::new(program("pg_ctl")));
        pg_ctl.args(words).args(["-w", "-t", "240", "-D"]);
        succeed(pg_ctl.arg(self.folder.join("data")));
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        drop(self.watchdog.stdin.take());
        let _ = self.watchdog.wait();
    }
}

/// Runs statements with `psql`, and gives the rows as lines.
#[track_caller]
pub fn sql(url: &str, statements: &str) -> String {
    succeed(psql(url).args(["-c", statements]))
}

#[track_caller]
pub fn restore(url: &str, dump: &Path) {
    succeed(psql(url).arg("-f").arg(dump));
}

fn psql(url: &str) -> Command {
    let mut psql = Command::new(program("psql"));
    psql.args(["-XAtq", "-v", "ON_ERROR_STOP=1"]);
    psql.args(url.split('?').next())
        .env("PGOPTIONS", "-c search_path=lagbook");
    psql
}

/// Debian's newest, or else the one on the path.
fn program(name: &str) -> PathBuf {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten();
    let found = versions.filter_map(|entry| Some(entry.ok()?.path().join("bin").join(name)));
    found
        .filter(|path| path.is_file())
        .max()
        .unwrap_or(name.into())
}

/// PostgreSQL refuses to run as root.
fn owner() -> Option<(u32, u32)> {
    let id = |flag, user| {
        let output = Command::new("id").args([flag, user]).output().ok()?;
        String::from_utf8(output.stdout).ok()?.trim().parse().ok()
    };
    let ids = |user| id("-u", user).zip(id("-g", user));
    let is_root = rustix::process::getuid().is_root();
    is_root.then(|| ids("postgres").or_else(|| ids("nobody")).unwrap())
}

fn as_owner(mut command: Command) -> Command {
    if let Some((user, group)) = owner() {
        command.uid(user).gid(group);
    }
    command.current_dir("/");
    command
}

fn hand_over(path: &Path, mode: u32) {
    let (user, group) = owner().unzip();
    chown(path, user, group).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

#[track_caller]
fn succeed(command: &mut Command) -> String {
    let output = command
        .stdin(Stdio::null())
        .output()
        .unwrap_or_else(|error| {
            panic!(
                "cannot run {:?} ({error}); install PostgreSQL",
                command.get_program()
            )
        });
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    let (stdout, stderr) = (text(&output.stdout), text(&output.stderr));
    assert!(output.status.success(), "{command:?}:\n{stdout}\n{stderr}");
    stdout
}
