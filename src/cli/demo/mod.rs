//! `lagbook demo`: a scenario's story, played through the same engine and runbooks as a real
//! incident.

mod audience;

use std::sync::Arc;

use anstyle::{AnsiColor, Style};
use serde_json::{Value, json};

use self::audience::Audience;
use super::output::{print, print_markdown, stdout_has_colour, width};
use crate::app::testing::Sandbox;
use crate::app::{self, Error, Exit, library, scenario};
use crate::host::identity::Surroundings;
use crate::host::interrupt::{Interrupt, Interrupted};
use crate::journal::RunState;
use crate::markdown::terminal;
use crate::model::time::utc;
use crate::model::words::{code, command_line, printable};
use crate::rehearsal::{Chapter, Scenario};
use crate::report::{self, pictures};
use crate::runbook::Map;

const TRIAGE: &str = "lag-triage";
const WIDEST_BANNER: usize = 100;
const ENDING: &str = "\
On your own cluster, start with these two. They change nothing.

```
lagbook doctor --bootstrap-server HOST:9092
lagbook triage --bootstrap-server HOST:9092 --group GROUP
```

Add `--command-config client.properties` for TLS or SASL, and `--webhook URL` to post the report. \
                      `lagbook runbooks`
lists what else it can do, and `lagbook scenarios` lists more incidents to play.";

/// Play a whole incident on a simulated cluster; no Kafka needed
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lagbook demo
  lagbook demo crash-loop --no-pause")]
pub struct Demo {
    /// A built-in scenario (see `lagbook scenarios`), a scenario file or a run's journal
    #[arg(default_value = "stuck-partition")]
    scenario: String,
    /// Play to the end without waiting for a key, as it does when there is no terminal
    #[arg(long)]
    no_pause: bool,
}

struct Play<'a> {
    scenario: &'a Scenario,
    sandbox: Sandbox,
    audience: Arc<Audience>,
}

enum Break {
    Interrupted,
    /// A run did not finish, so the rest of the story would be untrue.
    Unfinished(Exit),
    Error(Error),
}

impl From<Interrupted> for Break {
    fn from(_: Interrupted) -> Self {
        Self::Interrupted
    }
}

impl From<Error> for Break {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl Demo {
    pub fn run(self, interrupt: &Interrupt) -> Result<Exit, Error> {
        let scenario = scenario::find(&self.scenario)?;
        let audience = Arc::new(Audience::new(!self.no_pause));
        let sandbox = Sandbox::open(
            scenario.clone(),
            audience.clone(),
            Surroundings::of_process(),
            interrupt,
        )?;
        let play = Play {
            scenario: &scenario,
            sandbox,
            audience,
        };
        let exit = match play.story() {
            Ok(()) => Exit::Finished,
            Err(Break::Unfinished(exit)) => exit,
            Err(Break::Interrupted) => return Ok(Exit::Interrupted),
            Err(Break::Error(error)) => return Err(error),
        };
        banner("Now for real");
        print_markdown(ENDING);
        Ok(exit)
    }
}

impl Play<'_> {
    fn story(&self) -> Result<(), Break> {
        let story = self.scenario.story();
        let usual_page = || {
            format!(
                "Consumer lag is high in group {}.",
                code(&self.scenario.group)
            )
        };
        let page = story
            .page
            .clone()
            .unwrap_or_else(usual_page)
            .replace('\n', " ");
        let opening = Chapter {
            title: "The page".into(),
            say: format!(
                "This is a simulated Kafka cluster on a simulated clock. Nothing is connected to, \
                 and nothing is kept.\n\n> **{}** {page}\n\nOne command asks the cluster what is \
                 wrong, and since when.",
                utc(self.sandbox.rehearsal.clock().now())
            ),
            run: Some(TRIAGE.into()),
            ..Chapter::default()
        };
        let chapters = story.remedy.len() + 1;
        for (number, chapter) in (1..).zip([&opening].into_iter().chain(&story.remedy)) {
            banner(&format!("{number}/{chapters}  {}", chapter.title));
            self.chapter(chapter)?;
        }
        Ok(())
    }

    fn chapter(&self, chapter: &Chapter) -> Result<(), Break> {
        print_markdown(&chapter.say);
        self.sandbox
            .rehearsal
            .play(&chapter.does, chapter.wait)
            .map_err(Error::usage)?;
        let Some(name) = &chapter.run else {
            return Ok(());
        };
        let runbook = library::load(name, None)?;
        let mut inputs = chapter.inputs.clone();
        if runbook.inputs.iter().any(|input| input.name == "group") {
            inputs
                .entry("group")
                .or_insert_with(|| json!(self.scenario.group));
        }
        let style = styled(AnsiColor::Green.on_default().bold());
        print(&format!("\n{style}$ {}{style:#}\n", typed(name, &inputs)));
        self.pause("Press Enter to run it")?;
        print("\n");
        let outcome = app::start(&self.sandbox.options, runbook, &inputs)?;
        self.sandbox.options.interrupt.check()?;
        let first_screen = first_screen(&outcome.state);
        if let Some(chart) = chart(&outcome.state) {
            print_markdown(&chart);
            if overflows(&format!("{chart}\n\n{first_screen}")) {
                self.pause("Press Enter for the verdict")?;
            }
            print("\n");
        }
        print_markdown(&first_screen);
        self.pause("Press Enter to go on")?;
        match outcome.exit() {
            Exit::Finished => Ok(()),
            exit => Err(Break::Unfinished(exit)),
        }
    }

    fn pause(&self, prompt: &str) -> Result<(), Interrupted> {
        self.audience.pause(prompt, &self.sandbox.options.interrupt)
    }
}

fn chart(state: &RunState) -> Option<String> {
    let &(group, diagnosis, _) = state.ranked().first()?;
    let chart = pictures::lag_chart(state.evidence.get(group)?, Some(diagnosis))?;
    Some(format!(
        "```\nTotal lag, rebuilt from the cluster's own records\n\n{chart}\n```"
    ))
}

/// The report's first screen, less what only places a run. The state folder will not outlive the
/// demo.
fn first_screen(state: &RunState) -> String {
    let flags = command_line(&state.place.flags);
    let markdown = report::render(state)
        .markdown
        .replace(&format!(" {flags}"), "");
    let lines = markdown.lines().take_while(|line| !line.starts_with("## "));
    let kept: Vec<_> = lines
        .filter(|line| !line.starts_with("- **Where:") && !line.starts_with("- **Run:"))
        .collect();
    let backup = state.backups.last().map(|stored| {
        let [full, csv] = [&stored.file, &stored.csv_file].map(code);
        format!("\n- **Backup:** {full} in the run's folder, and {csv} for Kafka's own tool.")
    });
    kept.join("\n").trim_end().to_owned() + &backup.unwrap_or_default()
}

/// The command that would start this run.
fn typed(runbook: &str, inputs: &Map) -> String {
    let plain = |value: &Value| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned)
    };
    let words: Vec<String> = match inputs.get("group") {
        Some(group) if runbook == TRIAGE && inputs.len() == 1 => {
            vec!["triage".into(), "--group".into(), plain(group)]
        }
        _ => {
            let pairs = inputs
                .iter()
                .flat_map(|(name, value)| ["-i".into(), format!("{name}={}", plain(value))]);
            ["run".into(), runbook.into()]
                .into_iter()
                .chain(pairs)
                .collect()
        }
    };
    format!("lagbook {}", command_line(&words))
}

/// Whether its top would scroll out of view, with a prompt below it.
fn overflows(markdown: &str) -> bool {
    terminal_size::terminal_size_of(std::io::stdout()).is_some_and(|(width, height)| {
        terminal::render(markdown, width.0.into(), true)
            .lines()
            .count()
            + 2
            > height.0.into()
    })
}

fn banner(title: &str) {
    let lead = format!("══ {} ", printable(title));
    let rest = width(std::io::stdout())
        .min(WIDEST_BANNER)
        .saturating_sub(lead.chars().count());
    let style = styled(AnsiColor::Magenta.on_default().bold());
    print(&format!("\n{style}{lead}{}{style:#}\n\n", "═".repeat(rest)));
}

fn styled(style: Style) -> Style {
    if stdout_has_colour() {
        style
    } else {
        Style::new()
    }
}
