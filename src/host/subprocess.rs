//! Runs a program from an argument list, never through a shell, with a deadline.

use std::io::{self, Read, Seek};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use super::identity::{Environment, STATE_URL_VARIABLE};
use super::interrupt::Interrupt;

/// How much of each stream is kept.
pub const OUTPUT_LIMIT: u64 = 64 * 1024;
const POLL: Duration = Duration::from_millis(5);

/// Which part of a long stream is kept.
#[derive(Clone, Copy)]
pub enum Keep {
    Head,
    /// The whole lines among so many bytes at its end.
    Tail(u64),
}

#[derive(Debug)]
pub struct Output {
    pub end: End,
    pub stdout: String,
    pub stderr: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Exited(i32),
    Signalled,
    TimedOut,
    Interrupted,
}

impl Output {
    /// Its standard output was longer than what is kept, which then ends in `…`.
    pub fn is_cut(&self) -> bool {
        self.stdout.len() as u64 > OUTPUT_LIMIT && self.stdout.ends_with('…')
    }
}

impl std::fmt::Display for End {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Exited(code) => write!(f, "exited with status {code}"),
            Self::Signalled => f.write_str("was ended by a signal"),
            Self::TimedOut => f.write_str("ran past its deadline and was ended"),
            Self::Interrupted => f.write_str("was interrupted"),
        }
    }
}

/// An error means that the program never started, or that its output could not be read.
pub fn run(argv: &[String], within: Duration, interrupt: &Interrupt) -> io::Result<Output> {
    watch(command(argv)?, within, Keep::Head, interrupt)
}

/// Like [`run`], with `folder` as the working folder, and with no variables but those of
/// `environment`.
pub fn run_in(
    folder: &Path,
    environment: &Environment,
    argv: &[String],
    within: Duration,
    keep: Keep,
    interrupt: &Interrupt,
) -> io::Result<Output> {
    let mut command = command(argv)?;
    command.current_dir(folder).env_clear().envs(environment);
    watch(command, within, keep, interrupt)
}

fn command(argv: &[String]) -> io::Result<Command> {
    let (program, arguments) = argv
        .split_first()
        .ok_or_else(|| io::Error::other("the argument list is empty"))?;
    let mut command = Command::new(program);
    command.args(arguments).env_remove(STATE_URL_VARIABLE);
    Ok(command)
}

fn watch(
    mut command: Command,
    within: Duration,
    keep: Keep,
    interrupt: &Interrupt,
) -> io::Result<Output> {
    // Files, since a daemon that the program leaves behind would hold a pipe open for ever.
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let mut child = command
        .stdin(Stdio::null())
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?)
        .process_group(0)
        .spawn()?;
    let start = Instant::now();
    let end = loop {
        if let Some(status) = child.try_wait()? {
            break status.code().map_or(End::Signalled, End::Exited);
        }
        let interrupted = interrupt.check().is_err();
        if interrupted || start.elapsed() >= within {
            // It may have ended by itself just now, which is as good.
            let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
            child.wait()?;
            break if interrupted {
                End::Interrupted
            } else {
                End::TimedOut
            };
        }
        std::thread::sleep(POLL);
    };
    let kept = |file| match keep {
        Keep::Head => head(file),
        Keep::Tail(bytes) => tail(file, bytes),
    };
    Ok(Output {
        end,
        stdout: kept(stdout)?,
        stderr: kept(stderr)?,
    })
}

fn head(mut file: std::fs::File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    let mark = if file.metadata()?.len() > OUTPUT_LIMIT {
        "…"
    } else {
        ""
    };
    file.take(OUTPUT_LIMIT).read_to_end(&mut bytes)?;
    Ok(format!("{}{mark}", String::from_utf8_lossy(&bytes)))
}

fn tail(mut file: std::fs::File, limit: u64) -> io::Result<String> {
    let (start, mut bytes) = (file.metadata()?.len().saturating_sub(limit), Vec::new());
    file.seek(io::SeekFrom::Start(start))?;
    file.take(limit).read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    let whole_lines = text.split_once('\n').filter(|_| start > 0);
    Ok(whole_lines.map_or(&*text, |(_, rest)| rest).to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run_words(words: &[&str], within: Duration) -> io::Result<Output> {
        run(
            &words.iter().map(ToString::to_string).collect::<Vec<_>>(),
            within,
            &Interrupt::default(),
        )
    }

    #[test]
    fn arguments_reach_the_program_as_they_are() {
        let output = run_words(&["echo", "$HOME; *"], Duration::from_secs(60)).unwrap();
        assert_eq!(
            (output.end, output.stdout.as_str()),
            (End::Exited(0), "$HOME; *\n")
        );
    }

    #[test]
    fn a_tail_is_the_last_whole_lines() {
        let count = command(&["seq".into(), "1000".into()]).unwrap();
        let (within, interrupt) = (Duration::from_secs(60), Interrupt::default());
        let output = watch(count, within, Keep::Tail(11), &interrupt).unwrap();
        assert_eq!(output.stdout, "999\n1000\n");
    }

    #[test]
    fn a_program_that_outlasts_its_deadline_is_ended() {
        assert_eq!(
            run_words(&["sleep", "600"], Duration::from_millis(20))
                .unwrap()
                .end,
            End::TimedOut
        );
    }
}
