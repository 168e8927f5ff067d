//! One lagbook process, and the faults that hit it alone.

use std::io::Read;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use fastrand::Rng;
use rustix::process::{Pid, Resource, Rlimit, geteuid, prlimit};

use crate::cli::{Desk, Ran};
use crate::fault::Fault;
use crate::kafka::{PATIENCE, succeed};
use crate::round::Work;

/// Once the process has journalled this many events, and a little later.
#[derive(Clone, Copy)]
pub struct Moment {
    events: usize,
    delay: Duration,
}

impl Moment {
    pub fn draw(work: &Work, random: &mut Rng) -> Self {
        let events = match work {
            Work::Triage { .. } => random.usize(..16),
            // Mostly between the approval and the last read-back.
            Work::Write { .. } if random.u8(..4) > 0 => random.usize(6..=9),
            Work::Write { .. } => random.usize(..6),
        };
        Self {
            events,
            delay: Duration::from_millis(random.u64(..60)),
        }
    }
}

pub struct Run {
    pub ran: Ran,
    pub took: Duration,
}

impl Run {
    /// Runs the command line, and sends `cue` at the moment.
    pub fn under(
        fault: Fault,
        desk: &Desk,
        line: &str,
        moment: Moment,
        cue: Option<Sender<()>>,
    ) -> Self {
        let journal = || std::fs::read(journal_path(desk)?).ok();
        let events = || {
            journal().map_or(0, |bytes| {
                bytes.iter().filter(|&&byte| byte == b'\n').count()
            })
        };
        let (due, began) = (events() + moment.events, Instant::now());
        let mut child = command(desk, line)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        wait(&mut child, began, || events() >= due);
        std::thread::sleep(moment.delay);

        cue.inspect(|cue| _ = cue.send(()));
        let protect =
            |mode: &str| succeed(Command::new("chmod").args(["-fR", mode]).arg(desk.path()));
        match fault {
            Fault::FolderFull if child.try_wait().unwrap().is_none() => {
                // A limit on file size fails writes as a full disk does.
                let size = journal().map_or(0, |bytes| bytes.len() as u64);
                let _ = prlimit(
                    Some(Pid::from_child(&child)),
                    Resource::Fsize,
                    Rlimit {
                        current: Some(size),
                        maximum: Some(size),
                    },
                );
            }
            // It fails when one of the run's temporary files goes from under it.
            Fault::FolderReadOnly => drop(
                Command::new("chmod")
                    .args(["-fR", "a-w"])
                    .arg(desk.path())
                    .status(),
            ),
            Fault::PipeClosed => drop((child.stdout.take(), child.stderr.take())),
            _ => {}
        }

        let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
        let (stdout, stderr) = std::thread::scope(|scope| {
            let (stdout, stderr) = (scope.spawn(|| drain(stdout)), scope.spawn(|| drain(stderr)));
            wait(&mut child, began, || false);
            (stdout.join().unwrap(), stderr.join().unwrap())
        });
        let (took, code) = (began.elapsed(), child.wait().unwrap().code().unwrap_or(-1));
        protect("u+w");
        Self {
            ran: Ran {
                code,
                stdout,
                stderr,
            },
            took,
        }
    }
}

pub fn journal_path(desk: &Desk) -> Option<PathBuf> {
    Some(
        std::fs::read_dir(desk.state_dir().join("runs"))
            .ok()?
            .next()?
            .ok()?
            .path()
            .join("journal.jsonl"),
    )
}

/// Root gives up its right to write to read-only folders.
pub fn command(desk: &Desk, line: &str) -> Command {
    let own = desk.command(
        &line
            .split(' ')
            .chain(["--format", "json"])
            .collect::<Vec<_>>(),
    );
    if !geteuid().is_root() {
        return own;
    }
    let mut command = Command::new("setpriv");
    command
        .args(["--bounding-set=-dac_override", "--inh-caps=-dac_override"])
        .arg(own.get_program())
        .args(own.get_args());
    command
        .env_clear()
        .envs(
            own.get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        )
        .stdin(Stdio::null());
    command
}

/// Until the condition holds or the process ends.
fn wait(child: &mut Child, began: Instant, condition: impl Fn() -> bool) {
    while child.try_wait().unwrap().is_none() && !condition() {
        if began.elapsed() > PATIENCE {
            child.kill().unwrap();
            panic!("the run hangs");
        }
        std::thread::sleep(Duration::from_millis(3));
    }
}

fn drain(pipe: Option<impl Read>) -> String {
    pipe.map(|pipe| std::io::read_to_string(pipe).unwrap())
        .unwrap_or_default()
}
