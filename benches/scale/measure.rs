//! Times whole processes, and takes their peak memory from GNU time.

use std::fmt;
use std::process::Command;
use std::time::{Duration, Instant};

const ROUNDS: usize = 5;
const LONGEST_SECONDS: u32 = 40;

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub time: Duration,
    pub megabytes: f64,
}

/// A cost, or why there is none.
pub type Measured = Result<Cost, String>;

/// One side of a comparison. It does the work once, and checks the result.
pub type Side<'a> = Box<dyn Fn() -> Measured + 'a>;

pub struct Timed {
    pub cost: Cost,
    pub stdout: String,
}

pub fn timed(command: &Command, exit: i32) -> Result<Timed, String> {
    let peak = tempfile::NamedTempFile::new().unwrap();
    let mut wrapped = Command::new("time");
    wrapped
        .args(["--quiet", "--format=%M", "--output"])
        .arg(peak.path());
    wrapped
        .args(["timeout", &LONGEST_SECONDS.to_string()])
        .arg(command.get_program())
        .args(command.get_args());
    wrapped.envs(
        command
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    let start = Instant::now();
    let output = wrapped.output().expect("the benchmark needs GNU time");
    let time = start.elapsed();
    match output.status.code() {
        Some(code) if code == exit => {
            let kibibytes: f64 = std::fs::read_to_string(peak.path())
                .unwrap()
                .trim()
                .parse()
                .unwrap();
            let cost = Cost {
                time,
                megabytes: kibibytes * 1024.0 / 1e6,
            };
            Ok(Timed {
                cost,
                stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            })
        }
        Some(124) => Err(format!("over {LONGEST_SECONDS} s")),
        Some(127) => Err("not installed".into()),
        _ => {
            eprintln!(
                "{command:?} failed: {}",
                String::from_utf8_lossy(&output.stderr)
            );
            Err("fails".into())
        }
    }
}

impl Timed {
    /// The cost, if the output shows that the work was done.
    pub fn showing(&self, text: &str) -> Measured {
        if self.stdout.contains(text) {
            return Ok(self.cost);
        }
        eprintln!(
            "no {text:?} in: {}",
            self.stdout.chars().take(1500).collect::<String>()
        );
        Err("wrong answer".into())
    }
}

/// Runs the sides in turn, and gives each one's median time and highest peak. The first round only
/// warms up.
pub fn side_by_side<const N: usize>(sides: [Side; N]) -> [Measured; N] {
    let mut rounds = sides.each_ref().map(|side| side().map(|_| Vec::new()));
    for _ in 0..ROUNDS {
        for (side, costs) in sides.iter().zip(&mut rounds) {
            *costs = std::mem::replace(costs, Ok(Vec::new()))
                .and_then(|costs| Ok([costs, vec![side()?]].concat()));
        }
    }
    rounds.map(|costs| {
        let mut costs: Vec<Cost> = costs?;
        costs.sort_by_key(|cost| cost.time);
        Ok(Cost {
            megabytes: costs.iter().map(|cost| cost.megabytes).fold(0.0, f64::max),
            ..costs[ROUNDS / 2]
        })
    })
}

impl Cost {
    /// Of two processes, one after the other.
    pub fn then(self, next: Self) -> Self {
        Self {
            time: self.time + next.time,
            megabytes: self.megabytes.max(next.megabytes),
        }
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.time.as_millis() {
            milliseconds @ ..1000 => write!(f, "{milliseconds} ms, {:.0} MB", self.megabytes),
            _ => write!(
                f,
                "{:.1} s, {:.0} MB",
                self.time.as_secs_f64(),
                self.megabytes
            ),
        }
    }
}
