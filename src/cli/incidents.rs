use serde::Deserialize;
use serde_json::{Value, json};

use super::flags::{OperatorFlags, StoreFlags};
use super::output::{self, Format};
use super::remote::Server;
use super::stored_runs::incident_of;
use crate::app::{Error, Exit, Options};
use crate::host::identity::Surroundings;
use crate::incidents;
use crate::model::incident::{Incident, Status, Subject};
use crate::model::words::code;
use crate::report::incident::Listed;
use crate::report::{self, pictures};
use crate::store::StoreError;

/// List the open incidents, the newest last, or close one
#[derive(clap::Args)]
#[command(
    args_conflicts_with_subcommands = true,
    after_help = "\
Examples:
  lagbook incidents
  lagbook incidents --all --group billing
  lagbook incidents close inc-20260309-030000-ab12 --reason 'The group is retired'"
)]
pub struct Incidents {
    #[command(subcommand)]
    action: Option<Action>,
    /// The closed ones too
    #[arg(long)]
    all: bool,
    /// Only those of this group, and the faults of the cluster that blocked it
    #[arg(long)]
    group: Option<String>,
    /// The most incidents to list
    #[arg(long, value_name = "COUNT", default_value_t = 100)]
    limit: usize,
    /// How to print the list
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    store: StoreFlags,
}

#[derive(clap::Subcommand)]
enum Action {
    Close(Close),
}

/// Close an incident whose recovery lagbook will not see
#[derive(clap::Args)]
struct Close {
    /// An incident's id or a unique start of one; or one of its runs, such as `last`
    incident: String,
    #[command(flatten)]
    store: StoreFlags,
    #[command(flatten)]
    operator: OperatorFlags,
}

impl Incidents {
    pub fn run(self, server: Option<&Server>) -> Result<Exit, Error> {
        if let Some(Action::Close(close)) = self.action {
            return close.run(server);
        }
        if let Some(server) = server {
            let filters = [
                ("group", self.group.clone()),
                ("all", Some(self.all.to_string())),
            ];
            let (rows, more) = server.list("incidents", &filters, self.limit, |_| Some(true))?;
            return self.print(rows, more, server.origin());
        }
        let store = self.store.store()?;
        let readable = |read: Result<Incident, StoreError>| {
            read.inspect_err(|error| {
                output::say(&format!("warning: an incident is left out: {error}"))
            })
            .ok()
        };
        let is_wanted = |incident: &Incident| {
            let group = self.group.as_ref();
            group.is_none_or(|group| incidents::is_about_group(incident, group))
        };
        let mut newest_first = incidents::newest_first(&store, !self.all)?
            .filter_map(readable)
            .filter(is_wanted);
        let mut listed: Vec<Incident> = newest_first.by_ref().take(self.limit).collect();
        for incident in &mut listed {
            incident.tickets = incidents::tickets_of(&store, incident);
        }
        let rows = listed.iter().map(report::incident::json).collect();
        self.print(rows, newest_first.next().is_some(), &store.location())
    }

    /// `rows` has the newest first.
    fn print(&self, mut rows: Vec<Value>, more: bool, location: &str) -> Result<Exit, Error> {
        rows.reverse();
        let listed = rows.iter().map(as_listed).collect::<Result<Vec<_>, _>>()?;
        let markdown = || report::incident::list(&listed, more);
        match self.format {
            Format::Json => {
                output::print_json(&json!({ "format": 1, "incidents": rows, "more": more }))
            }
            _ if listed.is_empty() && !more => {
                let open = if self.all { "" } else { "open " };
                output::say(&format!("No {open}incident in {} matches.", code(location)))
            }
            Format::Text => output::print_markdown(&markdown()),
            Format::Markdown => output::print(&markdown()),
            Format::Html => output::print(&pictures::html_page(&markdown(), &[])),
        }
        Ok(Exit::Finished)
    }
}

impl Close {
    fn run(self, server: Option<&Server>) -> Result<Exit, Error> {
        if let Some(server) = server {
            let id = server.incident_id(&self.incident)?;
            let before = as_listed(&server.incident(&id)?)?;
            server.close_incident(&id, self.operator.reason.as_deref())?;
            return Ok(say_closed(
                &id,
                &before.subject(),
                before.status == Status::Open,
            ));
        }
        let options = Options {
            name: self.operator.name,
            reason: self.operator.reason,
            ..Options::new(self.store.store()?, Surroundings::of_process())
        };
        let (store, incident) = (&options.store, incident_of(&options.store, &self.incident)?);
        let was_open = incidents::close(store, &incident.id, &options.operator(None))?;
        Ok(say_closed(&incident.id, &incident.subject, was_open))
    }
}

fn say_closed(id: &str, subject: &Subject, was_open: bool) -> Exit {
    output::say(&match was_open {
        true => format!("Closed incident {} of {}.", code(id), subject.phrase()),
        false => format!("Incident {} is closed already.", code(id)),
    });
    Exit::Finished
}

fn as_listed(json: &Value) -> Result<Listed, Error> {
    Listed::deserialize(json)
        .map_err(|error| Error::Failed(format!("cannot read an incident: {error}")))
}
