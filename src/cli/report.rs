use super::flags::StoreFlags;
use super::output::{self, Format};
use super::stored_runs::open_export;
use crate::app::{Error, Exit};
use crate::model::words::{code, listed};
use crate::report::pictures;
use crate::store::bundle::{Checked, Verified};

/// Render a run's report again, from its journal alone
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lagbook report last --format html > report.html
  lagbook report incident.tar.gz --postmortem")]
pub struct Report {
    /// A run's id, a unique start or end of one, `last`, or the path of a run or an export
    run: String,
    /// Of an export's runs, only this one
    #[arg(long = "run", value_name = "RUN")]
    only: Option<String>,
    /// Render an export's post-mortem draft
    #[arg(long, conflicts_with = "only")]
    postmortem: bool,
    /// How to print it
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    store: StoreFlags,
}

impl Report {
    pub fn run(self) -> Result<Exit, Error> {
        match open_export(&self.run)? {
            Some(export) => self.print_export(export)?,
            None if self.postmortem || self.only.is_some() => {
                return Err(Error::Usage(format!(
                    "{} is no export; make one with `lagbook export`",
                    code(&self.run)
                )));
            }
            None => {
                let stored = self.store.store()?.find(&self.run)?;
                output::print_report(&stored.state()?, self.format);
            }
        }
        Ok(Exit::Finished)
    }

    fn print_export(&self, Verified { mut runs, faults }: Verified) -> Result<(), Error> {
        if let Some(fault) = runs
            .iter()
            .flat_map(|run| &run.faults)
            .chain(&faults)
            .next()
        {
            return Err(Error::Failed(format!(
                "the export does not verify: {fault}; `lagbook verify` says more"
            )));
        }
        if self.postmortem {
            return self.print_draft(&runs);
        }
        let all = listed(runs.iter().map(|run| code(&run.id)));
        runs.retain(|run| {
            self.only
                .as_ref()
                .is_none_or(|name| run.id.starts_with(name) || run.id.ends_with(name))
        });
        if runs.is_empty() || runs.len() > 1 && matches!(self.format, Format::Json | Format::Html) {
            return Err(Error::Usage(format!(
                "name one of the export's runs with `--run`: {all}"
            )));
        }
        for (index, run) in runs.iter().enumerate() {
            output::print(if index > 0 { "\n" } else { "" });
            output::print_report(&run.state()?, self.format);
        }
        Ok(())
    }

    fn print_draft(&self, runs: &[Checked]) -> Result<(), Error> {
        let draft = super::stored_runs::draft(runs)?;
        match self.format {
            Format::Text => output::print_markdown(&draft),
            Format::Markdown => output::print(&draft),
            Format::Html => output::print(&pictures::html_page(&draft, &[])),
            Format::Json => {
                output::print_json(&serde_json::json!({ "format": 1, "markdown": draft }))
            }
        }
        Ok(())
    }
}
