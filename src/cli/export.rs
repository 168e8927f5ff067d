use std::collections::BTreeSet;
use std::path::PathBuf;

use super::flags::StoreFlags;
use super::output;
use super::stored_runs::{draft, may_lie_between, named_incident, parse_moment};
use crate::access::listing::{groups_of, started, tickets_of};
use crate::app::{Error, Exit};
use crate::incidents;
use crate::journal::RunState;
use crate::model::cluster::Source;
use crate::model::time::Timestamp;
use crate::model::words::{code, counted};
use crate::report;
use crate::store::bundle::{Bundle, POSTMORTEM};
use crate::store::{Store, StoredRun};

/// Pack runs and a post-mortem draft into one archive
///
/// The archive holds `manifest.json`, `postmortem.md`, and each run's journal, backups and report:
/// up to 512 MiB unpacked. `verify` and `report` read it on any machine. A run that does not verify
/// is refused.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lagbook export --ticket jira:OPS-123 --output OPS-123.tar.gz
  lagbook export --group billing --since 6h
  lagbook export 20260309-030000-ab12 last")]
pub struct Export {
    /// Each is a run's id, a unique start or end of one, `last`, the path of a run, or an
    /// incident's id
    #[arg(value_name = "RUN", required_unless_present_any = ["ticket", "group"])]
    runs: Vec<String>,
    /// Take every run that posts to this ticket; may be repeated
    #[arg(long, value_name = "DESTINATION:ID")]
    ticket: Vec<String>,
    /// Take every run about this group or in its incidents; rehearsals only if there is no other
    #[arg(long)]
    group: Option<String>,
    /// With --group: only runs that started at or after this time, or within this duration
    #[arg(long, value_name = "TIME", value_parser = parse_moment, requires = "group")]
    since: Option<Timestamp>,
    /// The new archive [default: lagbook-ID.tar.gz, after the incident or the first run]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    store: StoreFlags,
}

impl Export {
    pub fn run(self) -> Result<Exit, Error> {
        let (mut bundle, mut runs) = (Bundle::default(), Vec::new());
        let store = self.store.store()?;
        let (mut named, mut exported) = (Vec::new(), Vec::new());
        for name in &self.runs {
            match named_incident(&store, name)? {
                Some(incident) => {
                    named.extend(incident.runs.iter().map(|run| store.find(run)));
                    exported.push(incident);
                }
                None => named.push(store.find(name)),
            }
        }
        let mut incident = exported.pop().filter(|_| exported.is_empty());
        let named = named.into_iter().collect::<Result<_, _>>()?;
        for stored in self.chosen(&store, named)? {
            let run = bundle.add_run(&stored)?;
            let state = run.state()?;
            bundle.add_report(&run.id, report::render(&state).markdown);
            runs.push(run);
        }
        runs.sort_by_key(|run| run.entries.first().map(|entry| entry.at));
        let mut first = runs.first().map(|run| run.id.clone()).unwrap_or_default();
        if let Some(incident) = &mut incident {
            incident.tickets = incidents::tickets_of(&store, incident);
            bundle.add_incident(incident)?;
            first.clone_from(&incident.id);
        }
        bundle.add_text(POSTMORTEM, draft(&runs, incident.as_ref())?.markdown);
        let path = self
            .output
            .unwrap_or_else(|| format!("lagbook-{first}.tar.gz").into());
        let name = code(path.display());
        bundle
            .write(&runs, &path)
            .map_err(|error| match error.kind() {
                std::io::ErrorKind::AlreadyExists => {
                    Error::Usage(format!("{name} exists; name another file with `--output`"))
                }
                _ => Error::Failed(format!("cannot write {name}: {error}")),
            })?;
        output::print(&format!(
            "Wrote {name}, with {} and a post-mortem draft.\n",
            counted(runs.len(), "run")
        ));
        Ok(Exit::Finished)
    }

    fn chosen(&self, store: &Store, mut chosen: Vec<StoredRun>) -> Result<Vec<StoredRun>, Error> {
        let mut unseen: BTreeSet<&String> = self.ticket.iter().collect();
        let must_search = !self.ticket.is_empty() || self.group.is_some();
        let mut of_group = Vec::new();
        let wanted = |stored: &StoredRun| {
            !self.ticket.is_empty() || may_lie_between(stored, self.since, None)
        };
        let candidates = if must_search {
            store.newest_first(wanted)?.collect()
        } else {
            Vec::new()
        };
        for stored in candidates.into_iter().rev() {
            let Ok(state) = stored.state() else {
                output::say(&format!(
                    "warning: run {} cannot be read, so it is left out; `lagbook verify` says why",
                    code(&stored.id)
                ));
                continue;
            };
            let tickets = tickets_of(&stored, &state);
            unseen.retain(|ticket| !tickets.contains(ticket));
            let is_of_group = self
                .group
                .as_ref()
                .is_some_and(|group| is_about(&state, group))
                && self
                    .since
                    .is_none_or(|since| started(&stored, &state) >= since);
            if is_of_group {
                of_group.push((state.start.source == Source::Rehearsal, stored.clone()));
            }
            if self.ticket.iter().any(|ticket| tickets.contains(ticket)) {
                chosen.push(stored);
            }
        }
        if let Some(ticket) = unseen.first() {
            return Err(Error::Usage(format!(
                "no run in {} posts to {}",
                code(store.location()),
                code(ticket)
            )));
        }
        if let Some(group) = self.group.as_ref().filter(|_| of_group.is_empty()) {
            let (root, when) = (
                code(store.location()),
                self.since.map_or("", |_| " since then"),
            );
            return Err(Error::Usage(format!(
                "no run in {root} is about {}{when}; `lagbook runs` lists them",
                code(group)
            )));
        }
        // Practice has no place in the record of a real incident.
        let is_practice = of_group.iter().all(|(is_rehearsal, _)| *is_rehearsal);
        of_group.retain(|(is_rehearsal, _)| *is_rehearsal == is_practice);
        chosen.extend(of_group.into_iter().map(|(_, stored)| stored));
        let mut ids = BTreeSet::new();
        chosen.retain(|stored| ids.insert(stored.id.clone()));
        Ok(chosen)
    }
}

/// A redrive names no group, but its dead letters do.
fn is_about(state: &RunState, group: &String) -> bool {
    let mut redrives = state.plans.iter().flat_map(|it| it.plan.redrives());
    groups_of(state).contains(group)
        || redrives.any(|(_, it)| it.groups.contains(group))
        || (state.incidents.iter()).any(|it| it.subject.group().as_ref() == Some(group))
}
