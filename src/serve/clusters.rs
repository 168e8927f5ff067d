//! Which cluster an alert is about. A label that names none of ours gets no verdict, since it may name another cluster.

use std::collections::BTreeMap;

use serde_json::json;

use super::runner::NotStarted;
use crate::app::{Options, Target};
use crate::cluster::kafka;
use crate::config::{ConnectionRequest, Setup};
use crate::delivery::Destinations;
use crate::model::words::{code, printable_json};
use crate::rehearsal::Rehearsal;

/// In `clusters`, in place of a profile's name.
const COMMAND_LINE: &str = "command-line";
/// It would outrank the address of every profile.
const ADDRESS_VARIABLE: &str = "LAGBOOK_X_BOOTSTRAP_SERVERS";

/// A key of `clusters`, or `None` for the cluster of the command line.
type Key = Option<String>;

pub(super) struct Clusters {
    served: BTreeMap<Key, Cluster>,
    /// For the note about an alert whose cluster is not known.
    fallback: Destinations,
    /// What to write in `clusters` for the cluster of the command line.
    suggestion: String,
}

#[derive(Clone)]
struct Cluster {
    connection: ConnectionRequest,
    destinations: Destinations,
    /// Its profile's name and `cluster_id`.
    names: Vec<String>,
}

impl Clusters {
    /// `profiles` is the `clusters` of the rules.
    pub fn new(options: &Options, profiles: &BTreeMap<String, String>) -> Result<Self, String> {
        let is_live = matches!(options.target, Target::Configured);
        let resolve = |request: &ConnectionRequest| {
            if is_live { request.resolve() } else { request.resolve_without_connection() }
        };
        let open = |connection: ConnectionRequest, setup: Setup| {
            let names = setup.profile.into_iter().chain(setup.expected_cluster_id).collect();
            (!is_live || setup.connection.is_some()).then_some(Cluster {
                connection,
                destinations: setup.destinations,
                names,
            })
        };

        let mut setup = resolve(&options.connection)?;
        let mut suggestion = COMMAND_LINE.to_owned();
        if let Some(profile) = setup.profile.take() {
            let alone = resolve(&profile_alone(&profile));
            let is_same = alone.as_ref().is_ok_and(|alone| address(alone) == address(&setup));
            if is_same && options.connection.overrides.is_empty() && options.connection.command_config.is_none() {
                suggestion.clone_from(&profile);
            }
            // Where a flag has put another address in the profile's place, the profile's name is another cluster's.
            setup.profile = Some(profile).filter(|_| is_same || alone.is_ok_and(|alone| address(&alone).is_none()));
        }
        let fallback = setup.destinations.clone();
        let mut served = BTreeMap::from_iter(open(options.connection.clone(), setup).map(|cluster| (None, cluster)));

        for (label, profile) in profiles {
            let cluster = if profile == COMMAND_LINE {
                served.get(&None).cloned().ok_or("the rules send alerts to `command-line`, which names no cluster")?
            } else if is_live && std::env::var_os(ADDRESS_VARIABLE).is_some() {
                return Err(format!("`{ADDRESS_VARIABLE}` would send every cluster's alerts to one cluster; unset it"));
            } else {
                let cluster = open(profile_alone(profile), resolve(&profile_alone(profile))?);
                cluster.ok_or_else(|| format!("the profile {} names no cluster", code(profile)))?
            };
            served.insert(Some(label.clone()), cluster);
        }
        if served.is_empty() {
            let ways = "give `--bootstrap-server`, `--profile`, `--rehearse`, or `--rules` with `clusters`";
            return Err(format!("no cluster is named; {ways}"));
        }
        served.values().try_for_each(|cluster| options.routes.check(&cluster.destinations))?;
        let fallback = with_shared_destinations(fallback, &served, &options.routes.tickets);
        options.routes.check(&fallback)?;
        Ok(Self { served, fallback, suggestion })
    }

    /// The key of the cluster that the label names. A label that is not known stays as it is.
    pub fn key(&self, label: &Key) -> Key {
        let is_named = |cluster: &Cluster| label.as_ref().is_some_and(|label| cluster.names.contains(label));
        let named = self.served.iter().find(|(_, cluster)| is_named(cluster)).map(|(key, _)| key);
        named.filter(|_| !self.served.contains_key(label)).unwrap_or(label).clone()
    }

    pub fn destinations(&self, label: &Key) -> &Destinations {
        self.served.get(&self.key(label)).map_or(&self.fallback, |cluster| &cluster.destinations)
    }

    /// For a label that is not known, this asks the cluster of the command line for its id.
    pub fn connection(&self, label: &Key, options: &Options) -> Result<&ConnectionRequest, NotStarted> {
        if let Some(cluster) = self.served.get(&self.key(label)) {
            return Ok(&cluster.connection);
        }
        let Some(label) = label else {
            let cause = "the alert names no cluster, and neither does the command line";
            return Err(NotStarted::UnknownCluster(format!("{cause}; name its label under `labels` in the rules")));
        };
        let (name, line) = (code(label), self.line_for(label));
        let Some(own) = self.served.get(&None) else {
            let cause = format!("the alert's cluster {name} is not under `clusters`. To serve it, {line}");
            return Err(NotStarted::UnknownCluster(cause));
        };
        match cluster_id(options) {
            Ok(id) if id == *label => Ok(&own.connection),
            Ok(id) => Err(NotStarted::UnknownCluster(format!(
                "the alert's cluster {name} is not under `clusters`, and is neither the name of lagbook's profile nor \
                 the id of its cluster, {}. If it is that cluster, {line}",
                code(id)
            ))),
            Err(cause) => Err(NotStarted::Failed(format!(
                "the alert's cluster {name} is not under `clusters`, and lagbook cannot ask its own cluster for its id \
                 ({cause}). If it is that cluster, {line}"
            ))),
        }
    }

    fn line_for(&self, label: &str) -> String {
        let profile = if self.served.contains_key(&None) { &self.suggestion } else { "PROFILE" };
        let entry = format!("{}: {}", yaml_text(label), yaml_text(profile));
        match self.served.keys().any(Option::is_some) {
            true => format!("add {} under `clusters` in the rules, and restart `serve`.", code(entry)),
            false => format!(
                "add {} to a file that starts with `version: 1`, and restart `serve` with `--rules FILE`.",
                code(format!("clusters: {{ {entry} }}"))
            ),
        }
    }
}

/// `LAGBOOK_BOOTSTRAP_SERVER` must not send every cluster's alerts to one cluster, and `earlier` shuts it out.
fn profile_alone(profile: &str) -> ConnectionRequest {
    ConnectionRequest { profile: Some(profile.to_owned()), earlier: Some(Default::default()), ..Default::default() }
}

fn address(setup: &Setup) -> Option<&str> {
    setup.connection.as_ref().map(|connection| connection.bootstrap())
}

/// Where profiles give one name to different services, an alert's ticket could be on either, and is not guessed at.
fn with_shared_destinations(
    mut own: Destinations,
    served: &BTreeMap<Key, Cluster>,
    tickets: &[String],
) -> Destinations {
    for (name, settings) in served.values().flat_map(|cluster| &cluster.destinations) {
        let agree = served.values().all(|other| other.destinations.get(name).is_none_or(|theirs| theirs == settings));
        if agree || tickets.iter().any(|ticket| ticket.split(':').next() == Some(name)) {
            own.entry(name.clone()).or_insert_with(|| settings.clone());
        }
    }
    own
}

/// Asked anew each time, since an address can come to lead to another cluster.
fn cluster_id(options: &Options) -> Result<String, String> {
    let cluster = match &options.target {
        Target::Rehearse(scenario) => Rehearsal::open(scenario, None).map_err(|error| error.to_string())?.cluster(),
        _ => {
            let connection = options.connection.resolve()?.connection.ok_or("no cluster is named")?;
            kafka::connect(&connection).map_err(|fault| fault.detail)?
        }
    };
    cluster.reader.cluster(options.timeout).map(|info| info.id).map_err(|fault| fault.detail)
}

/// JSON's quoting is also YAML's.
fn yaml_text(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    if is_plain { text.to_owned() } else { printable_json(&json!(text).to_string()) }
}
