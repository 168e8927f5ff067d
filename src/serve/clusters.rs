//! Which cluster an alert is about. A label that names none of ours gets no verdict, since it may
//! name another cluster.

use std::collections::BTreeMap;
use std::ffi::OsStr;

use serde_json::json;

use super::error::{NotStarted, SetupError};
use crate::app::{Error, Options, Target};
use crate::cluster::kafka;
use crate::config::{ConnectionRequest, Setup};
use crate::delivery::Destinations;
use crate::journal::Start;
use crate::model::limits::Limits;
use crate::model::words::{code, printable_json};
use crate::rehearsal::Rehearsal;

/// In `clusters`, in place of a profile's name.
const COMMAND_LINE: &str = "command-line";
/// It would outrank the address of every profile.
pub(super) const ADDRESS_VARIABLE: &str = "LAGBOOK_X_BOOTSTRAP_SERVERS";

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
pub(super) struct Cluster {
    pub connection: ConnectionRequest,
    destinations: Destinations,
    /// Its profile's name and `cluster_id`.
    pub names: Vec<String>,
    pub address: Option<String>,
    pub limits: Limits,
}

impl Clusters {
    /// `profiles` is the `clusters` of the rules.
    pub fn new(options: &Options, profiles: &BTreeMap<String, String>) -> Result<Self, SetupError> {
        let is_live = matches!(options.target, Target::Configured);
        let resolve = |request: &ConnectionRequest| {
            let setup = if is_live {
                request.resolve()
            } else {
                request.resolve_without_connection()
            };
            setup.map_err(SetupError::Connection)
        };
        let open = |connection: ConnectionRequest, setup: Setup| {
            let address = address(&setup).map(str::to_owned);
            let names = setup
                .profile
                .into_iter()
                .chain(setup.expected_cluster_id)
                .collect();
            (!is_live || setup.connection.is_some()).then_some(Cluster {
                connection,
                destinations: setup.destinations,
                names,
                address,
                limits: setup.limits,
            })
        };

        let mut setup = resolve(&options.connection)?;
        let mut suggestion = COMMAND_LINE.to_owned();
        if let Some(profile) = setup.profile.take() {
            let alone = resolve(&profile_alone(&profile));
            let is_same = alone
                .as_ref()
                .is_ok_and(|alone| address(alone) == address(&setup));
            if is_same
                && options.connection.overrides.is_empty()
                && options.connection.command_config.is_none()
            {
                suggestion.clone_from(&profile);
            }
            // Where a flag has put another address in the profile's place, the profile's name is
            // another cluster's.
            setup.profile = Some(profile)
                .filter(|_| is_same || alone.is_ok_and(|alone| address(&alone).is_none()));
        }
        let fallback = setup.destinations.clone();
        let mut served = BTreeMap::from_iter(
            open(options.connection.clone(), setup).map(|cluster| (None, cluster)),
        );

        for (label, profile) in profiles {
            let cluster = if profile == COMMAND_LINE {
                served
                    .get(&None)
                    .cloned()
                    .ok_or(SetupError::NoClusterOnCommandLine)?
            } else if is_live
                && options
                    .surroundings
                    .environment
                    .contains_key(OsStr::new(ADDRESS_VARIABLE))
            {
                return Err(SetupError::AddressOverridden);
            } else {
                let cluster = open(profile_alone(profile), resolve(&profile_alone(profile))?);
                cluster.ok_or_else(|| SetupError::NoClusterInProfile {
                    profile: profile.clone(),
                })?
            };
            served.insert(Some(label.clone()), cluster);
        }
        if served.is_empty() {
            return Err(SetupError::NoCluster);
        }
        served
            .values()
            .try_for_each(|cluster| options.routes.check(&cluster.destinations))?;
        let fallback = with_shared_destinations(fallback, &served, &options.routes.tickets);
        options.routes.check(&fallback)?;
        Ok(Self {
            served,
            fallback,
            suggestion,
        })
    }

    /// For a run that began here, with the secrets that its journal lacks. Any other has only what
    /// its journal remembers.
    pub fn connection_of(&self, start: &Start) -> ConnectionRequest {
        let mut all = self.served.values().map(|cluster| &cluster.connection);
        let own = all.find(|connection| connection.remembered() == start.connection);
        own.cloned().unwrap_or_default()
    }

    /// The key of the cluster that the label names. A label that is not known stays as it is.
    pub fn key(&self, label: &Key) -> Key {
        let is_named = |cluster: &Cluster| {
            label
                .as_ref()
                .is_some_and(|label| cluster.names.contains(label))
        };
        let named = self
            .served
            .iter()
            .find(|(_, cluster)| is_named(cluster))
            .map(|(key, _)| key);
        named
            .filter(|_| !self.served.contains_key(label))
            .unwrap_or(label)
            .clone()
    }

    /// That of the command line first.
    pub fn served(&self) -> impl Iterator<Item = (&Key, &Cluster)> {
        self.served.iter()
    }

    pub fn destinations(&self, label: &Key) -> &Destinations {
        self.served
            .get(&self.key(label))
            .map_or(&self.fallback, |cluster| &cluster.destinations)
    }

    /// For a label that is not known, this asks the cluster of the command line for its id.
    pub fn connection(
        &self,
        label: &Key,
        options: &Options,
    ) -> Result<&ConnectionRequest, NotStarted> {
        if let Some(cluster) = self.served.get(&self.key(label)) {
            return Ok(&cluster.connection);
        }
        let label = label.clone().ok_or(NotStarted::NoCluster)?;
        let remedy = self.line_for(&label);
        let Some(own) = self.served.get(&None) else {
            return Err(NotStarted::UnknownCluster { label, remedy });
        };
        match cluster_id(options) {
            Ok(id) if id == label => Ok(&own.connection),
            Ok(own_id) => Err(NotStarted::OtherCluster {
                label,
                own_id,
                remedy,
            }),
            Err(cause) => Err(NotStarted::ClusterUnasked {
                label,
                cause: Box::new(cause),
                remedy,
            }),
        }
    }

    fn line_for(&self, label: &str) -> String {
        let profile = if self.served.contains_key(&None) {
            &self.suggestion
        } else {
            "PROFILE"
        };
        let entry = format!("{}: {}", yaml_text(label), yaml_text(profile));
        match self.served.keys().any(Option::is_some) {
            true => format!(
                "add {} under `clusters` in the rules, and restart `serve`.",
                code(entry)
            ),
            false => format!(
                "add {} to a file that starts with `version: 1`, and restart `serve` with \
                 `--rules FILE`.",
                code(format!("clusters: {{ {entry} }}"))
            ),
        }
    }
}

/// `LAGBOOK_BOOTSTRAP_SERVER` must not send every cluster's alerts to one cluster, and `earlier`
/// shuts it out.
fn profile_alone(profile: &str) -> ConnectionRequest {
    ConnectionRequest {
        profile: Some(profile.to_owned()),
        earlier: Some(Default::default()),
        ..Default::default()
    }
}

fn address(setup: &Setup) -> Option<&str> {
    setup
        .connection
        .as_ref()
        .map(|connection| connection.bootstrap())
}

/// Where profiles give one name to different services, an alert's ticket could be on either, and is
/// not guessed at.
fn with_shared_destinations(
    mut own: Destinations,
    served: &BTreeMap<Key, Cluster>,
    tickets: &[String],
) -> Destinations {
    for (name, settings) in served.values().flat_map(|cluster| &cluster.destinations) {
        let agree = served.values().all(|other| {
            other
                .destinations
                .get(name)
                .is_none_or(|theirs| theirs == settings)
        });
        if agree
            || tickets
                .iter()
                .any(|ticket| ticket.split(':').next() == Some(name))
        {
            own.entry(name.clone()).or_insert_with(|| settings.clone());
        }
    }
    own
}

/// Asked anew each time, since an address can come to lead to another cluster.
fn cluster_id(options: &Options) -> Result<String, Error> {
    let cluster = match &options.target {
        Target::Rehearse(scenario) => Rehearsal::open(scenario, None)
            .map_err(Error::failed)?
            .cluster(),
        _ => {
            let setup = options.connection.resolve().map_err(Error::usage)?;
            let connection = setup
                .connection
                .ok_or_else(|| Error::Usage("no cluster is named".into()))?;
            kafka::connect(&connection).map_err(|fault| Error::Failed(fault.detail))?
        }
    };
    cluster
        .reader
        .cluster(options.timeout)
        .map(|info| info.id)
        .map_err(|fault| Error::Failed(fault.detail))
}

/// JSON's quoting is also YAML's.
fn yaml_text(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    if is_plain {
        text.to_owned()
    } else {
        printable_json(&json!(text).to_string())
    }
}
