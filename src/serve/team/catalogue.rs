//! The runbooks that can be started from the web, and what the web may put into them. Text from
//! there is data: it never decides which program runs, which file is read or which host is asked.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::Value;

use super::{Refusal, Team};
use crate::access::{Sight, sight};
use crate::app::{self, library};
use crate::model::access::{Lack, Resource, Resources, Right, Rights};
use crate::model::words::code;
use crate::runbook::spec::Role;
use crate::runbook::{Input, InputError, Map, Runbook, Sink};
use crate::serve::alerts::prepared::{is_plain, takes_any_text};
use crate::serve::auth::Caller;

/// It has no use without a run or a file to restore, and undoing a run has a route of its own.
const UNDO: &str = "restore-offsets";

pub(super) struct Catalogue(BTreeMap<String, Entry>);

pub struct Entry {
    /// What it is started by.
    pub name: String,
    pub runbook: Runbook,
    /// Whether it can do more than look, and so takes `propose`.
    pub may_change: bool,
    /// It looks at or changes what belongs to no team.
    pub needs_cluster: bool,
    /// By input.
    sinks: BTreeMap<String, Sink>,
}

impl Catalogue {
    /// With the team's runbooks that do not load.
    pub fn load(team_folder: Option<&Path>) -> (Self, Vec<(String, app::Error)>) {
        let own = team_folder.map(library::team_runbooks).unwrap_or_default();
        // Such as `NAME.test.yaml`.
        let own = own
            .into_iter()
            .map(|(name, _)| name)
            .filter(|it| !it.contains('.'));
        let built_in = library::BUILT_IN.iter().map(|(name, _)| (*name).to_owned());
        let (mut entries, mut faults) = (BTreeMap::new(), Vec::new());
        for name in BTreeSet::from_iter(own.chain(built_in)) {
            match library::load(&name, team_folder) {
                Ok(runbook) => entries.extend(Entry::of(&name, runbook).map(|it| (name, it))),
                Err(error) => faults.push((name, error)),
            }
        }
        (Self(entries), faults)
    }

    pub fn get(&self, name: &str) -> Option<&Entry> {
        self.0.get(name)
    }
}

impl Entry {
    /// `None` for one that cannot run without an input that the web may not give.
    fn of(name: &str, runbook: Runbook) -> Option<Self> {
        let sink = |Input { name, .. }: &Input| {
            let in_steps = runbook.reach_of(name).map(|it| it.sink);
            Some((name.clone(), in_steps.max(runbook.reach_in_tickets(name))?))
        };
        let only_looks = |role| {
            matches!(
                role,
                Role::Other | Role::Describes | Role::ReadsGroup | Role::Finishes
            )
        };
        let (kinds, mut inputs) = (runbook.kinds(), runbook.inputs.iter());
        let has_owner = inputs.any(|it| ["group", "connector"].contains(&it.name.as_str()));
        let entry = Self {
            name: name.to_owned(),
            may_change: !kinds.iter().all(|it| only_looks(it.role)),
            needs_cluster: !has_owner && kinds.iter().any(|it| sight(it.kind) == Sight::Cluster),
            sinks: runbook.inputs.iter().filter_map(sink).collect(),
            runbook,
        };
        let mut required = entry.runbook.inputs.iter().filter(|it| it.required());
        let can_run = required.all(|it| !entry.is_closed(&it.name));
        (can_run && name != UNDO && !entry.runbook.reads_a_paste()).then_some(entry)
    }

    /// Those that the web may give.
    pub fn inputs(&self) -> impl Iterator<Item = &Input> {
        self.runbook
            .inputs
            .iter()
            .filter(|it| !self.is_closed(&it.name))
    }

    fn is_closed(&self, input: &str) -> bool {
        self.sinks.get(input) >= Some(&Sink::Url)
    }

    fn right(&self) -> Right {
        if self.may_change {
            Right::Propose
        } else {
            Right::View
        }
    }

    /// With some inputs, on some cluster.
    pub fn is_for(&self, caller: &Caller) -> bool {
        let rights = &caller.login.rights;
        match self.needs_cluster {
            true => rights.allow(self.right(), Resource::Cluster),
            false => rights.include(self.right()),
        }
    }

    /// Gives each input its type or its default.
    pub(super) fn bind(&self, given: &Map) -> Result<Map, Refusal> {
        let mut given_names = given
            .iter()
            .filter(|(_, it)| !it.is_null())
            .map(|(name, _)| name);
        if let Some(name) = given_names.find(|it| self.is_closed(it)) {
            return Err(Refusal::Forbidden(format!(
                "the input {} can become {}, so it cannot be given through the server",
                code(name),
                self.sinks[name].noun()
            )));
        }
        let bound = self.runbook.bind_inputs(given);
        let bound = bound
            .map_err(|errors| invalid(errors.0.into_iter().map(beside_its_field).collect()))?;
        let mut faults = Vec::new();
        for input in self
            .inputs()
            .filter(|it| takes_any_text(it) && given.contains_key(&it.name))
        {
            let words = match bound.get(&input.name) {
                Some(Value::Array(words)) => words.as_slice(),
                word => word.map(std::slice::from_ref).unwrap_or_default(),
            };
            let sink = self.sinks.get(&input.name);
            let sink = sink.filter(|_| !words.iter().filter_map(Value::as_str).all(is_plain));
            faults.extend(sink.map(|sink| (input.name.clone(), not_plain(*sink))));
        }
        if faults.is_empty() {
            Ok(bound)
        } else {
            Err(invalid(faults))
        }
    }

    /// What the inputs alone show. The engine and the gate check the rest as it comes.
    pub(super) fn check(&self, rights: &Rights, inputs: &Map) -> Result<(), Lack> {
        let mut named = Resources::named_by(inputs);
        named.cluster = self.needs_cluster || named.is_empty() && !rights.include(self.right());
        rights.check(self.right(), &named)?;
        let shows = inputs
            .iter()
            .any(|(name, it)| name.starts_with("show_") && it == true);
        match shows && !rights.include(Right::ReadRecords) {
            true => rights.check(Right::ReadRecords, &named.or_cluster()),
            false => Ok(()),
        }
    }
}

impl Team {
    /// The runbooks that the caller could start, by name.
    pub fn catalogue(&self, caller: &Caller) -> Vec<&Entry> {
        let entries = self.catalogue.0.values();
        entries.filter(|it| it.is_for(caller)).collect()
    }

    /// Also those that the caller cannot start, since they may view their runs.
    pub fn runbook_names(&self) -> Vec<&str> {
        self.catalogue.0.keys().map(String::as_str).collect()
    }

    pub fn runbook(&self, caller: &Caller, name: &str) -> Result<&Entry, Refusal> {
        let entry = self.catalogue.get(name).ok_or(Refusal::NotFound)?;
        let rights = &caller.login.rights;
        match entry.is_for(caller) {
            true => Ok(entry),
            false if entry.needs_cluster || rights.0.is_empty() => Err(Lack {
                right: entry.right(),
                resource: Resource::Cluster.to_string(),
            }
            .into()),
            false => Err(Lack {
                right: entry.right(),
                resource: "what it changes".into(),
            }
            .into()),
        }
    }
}

pub(super) fn not_plain(sink: Sink) -> String {
    format!(
        "it becomes {}, so it may hold only letters, digits, `.`, `_` and `-`, and begins with a \
         letter or digit",
        sink.noun()
    )
}

fn beside_its_field(error: InputError) -> (String, String) {
    match error {
        InputError::Empty { name } | InputError::Missing { name, .. } => {
            (name, "it needs a value".into())
        }
        InputError::Refused { name, cause } => (name, cause.to_string()),
        InputError::Unknown { ref name, .. } => (name.clone(), error.to_string()),
    }
}

fn invalid(fields: Vec<(String, String)>) -> Refusal {
    let lines = fields
        .iter()
        .map(|(name, fault)| format!("{}: {fault}", code(name)));
    let message = Vec::from_iter(lines).join("; ");
    Refusal::Invalid { message, fields }
}
