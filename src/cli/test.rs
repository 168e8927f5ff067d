//! `lagbook test`.

use std::env;
use std::path::{Path, PathBuf};

use anstyle::{AnsiColor, Style};

use super::output::{print, stdout_has_colour};
use crate::app::testing::{SUFFIX, Suite, discover};
use crate::app::{Error, Exit};
use crate::host::identity::Surroundings;
use crate::host::interrupt::{Interrupt, Interrupted};
use crate::model::words::{code, counted, number, printable};

/// Run runbook tests against simulated clusters
///
/// It exits 1 if a test fails, and 2 if it finds none.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lagbook test
  lagbook test runbooks --filter declined")]
pub struct Test {
    /// Test files, or folders to search for *.test.yaml
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Run only the tests whose name holds this text
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
}

#[derive(Default)]
struct Tally {
    passed: usize,
    failed: usize,
}

impl Test {
    pub fn run(self, interrupt: &Interrupt) -> Result<Exit, Error> {
        let home = env::current_dir()
            .map_err(|error| Error::Failed(format!("the working folder is gone: {error}")))?;
        let mut files = Vec::new();
        for path in &self.paths {
            let found = discover(path).map_err(Error::usage)?;
            if found.is_empty() {
                let path = code(path.display());
                return Err(Error::Usage(format!(
                    "there are no tests in {path}; their files' names end in `{SUFFIX}`"
                )));
            }
            files.extend(found);
        }
        let mut tally = Tally::default();
        for file in &files {
            print(&format!(
                "{}\n",
                printable(&file.strip_prefix(".").unwrap_or(file).display().to_string())
            ));
            if self
                .run_file(&home.join(file), &mut tally, interrupt)
                .is_err()
            {
                return Ok(Exit::Interrupted);
            }
        }
        let Tally { passed, failed } = tally;
        if passed + failed == 0 {
            return Err(Error::Usage(format!(
                "no test's name holds {}",
                code(self.filter.unwrap_or_default())
            )));
        }
        print(&format!(
            "\n{}: {} passed, {} failed\n",
            counted(passed + failed, "test"),
            number(passed),
            number(failed)
        ));
        Ok(if failed == 0 {
            Exit::Finished
        } else {
            Exit::Failed
        })
    }

    /// Works from the file's own folder, so that its paths mean the same wherever `lagbook test` is
    /// started.
    fn run_file(
        &self,
        file: &Path,
        tally: &mut Tally,
        interrupt: &Interrupt,
    ) -> Result<(), Interrupted> {
        let entered =
            env::set_current_dir(file.parent().unwrap_or(file)).map_err(|error| error.to_string());
        match entered.and_then(|()| Suite::read(file).map_err(|error| error.to_string())) {
            Err(fault) => tally.add("the file cannot be used", &[fault]),
            Ok(suite) => {
                for case in suite
                    .tests
                    .iter()
                    .filter(|case| case.name.contains(self.filter.as_deref().unwrap_or("")))
                {
                    let faults = suite.run(case, Surroundings::of_process(), interrupt);
                    interrupt.check()?;
                    tally.add(&case.name, &faults);
                }
            }
        }
        Ok(())
    }
}

impl Tally {
    fn add(&mut self, name: &str, faults: &[String]) {
        let (count, word, colour) = match faults {
            [] => (&mut self.passed, "ok    ", AnsiColor::Green),
            _ => (&mut self.failed, "FAILED", AnsiColor::Red),
        };
        *count += 1;
        let style = if stdout_has_colour() {
            colour.on_default().bold()
        } else {
            Style::new()
        };
        let details = faults
            .iter()
            .flat_map(|fault| fault.lines())
            .map(|line| format!("         {}\n", printable(line)));
        print(&format!(
            "  {style}{word}{style:#} {}\n{}",
            printable(name),
            String::from_iter(details)
        ));
    }
}
