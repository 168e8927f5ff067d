//! Kafka's jars, and Java processes that cannot outlive the test.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

const LOGGER: &str = "1.7.36";
static FULL_JIT: AtomicBool = AtomicBool::new(false);

/// The Kafka release under test.
pub fn version() -> String {
    std::env::var("LAGBOOK_TEST_KAFKA").unwrap_or_else(|_| "4.4.0".to_owned())
}

pub fn major() -> u32 {
    let major = version()
        .split('.')
        .next()
        .and_then(|major| major.parse().ok());
    major.expect("LAGBOOK_TEST_KAFKA is a version such as 3.9.2")
}

/// Whether the cases that need this release can run. If not, it says so past the test runner, which
/// hides `eprintln!`.
pub fn is_at_least(release: u32, cases: &str) -> bool {
    if major() < release {
        let test = std::thread::current().name().unwrap_or("a test").to_owned();
        let line = format!("\nLEFT OUT on Kafka {} by {test}: {cases}\n", version());
        io::stderr().write_all(line.as_bytes()).unwrap();
    }
    major() >= release
}

pub fn has_kip_848() -> bool {
    is_at_least(4, "groups of the KIP-848 protocol")
}

/// For benchmarks: from now on Java runs as Kafka's scripts run it, and not with the flags that
/// start it soonest.
pub fn use_full_jit() {
    FULL_JIT.store(true, Ordering::Relaxed);
}

pub fn java(main_class: &str, heap: &str) -> Command {
    let mut command = Command::new("java");
    if !FULL_JIT.load(Ordering::Relaxed) {
        command.args([
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-XX:-UsePerfData",
            "-XX:+UnlockDiagnosticVMOptions",
            "-XX:-BytecodeVerificationRemote",
            // Java would warn of the last flag.
            "-XX:-PrintWarnings",
        ]);
    }
    command
        .arg(format!("-Xmx{heap}"))
        .arg("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn");
    // Kafka 2 brings a second logger, which prints nothing unless it is configured.
    let class_path = std::env::join_paths(
        [format!("slf4j-simple-{LOGGER}.jar").as_str(), "*"].map(|it| jars().join(it)),
    );
    command
        .arg("-cp")
        .arg(class_path.unwrap())
        .arg(main_class)
        .stdin(Stdio::null());
    command
}

fn jars() -> &'static Path {
    static JARS: OnceLock<PathBuf> = OnceLock::new();
    JARS.get_or_init(|| {
        let cache = std::env::home_dir()
            .expect("a home folder")
            .join(".cache/kafka-jars")
            .join(version());
        fs::create_dir_all(&cache).unwrap();
        let lock = File::create(cache.join("lock")).unwrap();
        lock.lock().unwrap();
        if !cache.join("complete").exists() {
            fetch(&cache);
        }
        cache.join("libs")
    })
}

fn fetch(cache: &Path) {
    let kafka = version();
    let artifacts = [
        ("org.apache.kafka", "kafka_2.13", kafka.as_str()),
        ("org.apache.kafka", "kafka-tools", &kafka),
        ("org.slf4j", "slf4j-simple", LOGGER),
    ];
    let coordinates = |(group, artifact, version): (&str, &str, &str)| {
        format!(
            "<groupId>{group}</groupId><artifactId>{artifact}</artifactId><version>{version}</\
             version>"
        )
    };
    let dependencies = artifacts
        .map(|artifact| format!("<dependency>{}</dependency>", coordinates(artifact)))
        .concat();
    let project = coordinates(("lagbook", "test-broker", "1"));
    let pom = format!(
        "<project><modelVersion>4.0.0</modelVersion>{project}<dependencies>{dependencies}</\
         dependencies></project>"
    );
    fs::write(cache.join("pom.xml"), pom).unwrap();
    let mut maven = Command::new("mvn");
    succeed(
        maven
            .args([
                "-B",
                "-q",
                "dependency:copy-dependencies",
                "-DoutputDirectory=libs",
            ])
            .current_dir(cache),
    );
    fs::write(cache.join("complete"), "").unwrap();
}

/// Runs the command to its end and gives its standard output.
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| {
        panic!(
            "cannot run {:?} ({error}); see docs/testing.md",
            command.get_program()
        )
    });
    let (stdout, stderr) = (
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr),
    );
    assert!(
        output.status.success(),
        "{command:?} failed:\n{stdout}\n{stderr}"
    );
    stdout.into_owned()
}

/// A folder and a process group. Two shells wait on pipes from this process; when it ends, even by
/// `kill -9`, one kills the group and the other removes the folder.
pub struct Sandbox {
    pub folder: PathBuf,
    killer: Child,
    sweeper: Child,
}

impl Sandbox {
    pub fn new() -> Self {
        let folder = tempfile::Builder::new()
            .prefix("lagbook-kafka-")
            .tempdir()
            .unwrap()
            .keep();
        let watchdog = |script: &str| {
            let mut shell = Command::new("sh");
            shell
                .args(["-c", script, "sh"])
                .arg(&folder)
                .process_group(0);
            shell
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap()
        };
        // A group with a frozen member is sent SIGHUP when its parent dies.
        let killer = watchdog("trap '' HUP; read line; kill -9 0");
        let sweeper = watchdog(r#"read line || sleep 1; rm -rf "$1""#);
        Self {
            folder,
            killer,
            sweeper,
        }
    }

    pub fn spawn(&self, command: &mut Command, log: &str) -> Child {
        let log = File::options()
            .create(true)
            .append(true)
            .open(self.folder.join(log))
            .unwrap();
        command
            .process_group(self.killer.id() as i32)
            .stdout(log.try_clone().unwrap())
            .stderr(log);
        command.spawn().unwrap_or_else(|error| {
            panic!(
                "cannot run {:?} ({error}); see docs/testing.md",
                command.get_program()
            )
        })
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        for watchdog in [&mut self.killer, &mut self.sweeper] {
            let _ = watchdog.stdin.take().map(|mut pipe| pipe.write_all(b"\n"));
            let _ = watchdog.wait();
        }
    }
}
