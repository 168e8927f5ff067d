//! Which of the server's clusters a request or a stored run means, and the options to work on it.

use super::{Refusal, Team};
use crate::access;
use crate::app::{self, Options, Target};
use crate::config::ConnectionRequest;
use crate::journal::RunState;
use crate::model::access::{Login, Right, Rights, Role};
use crate::model::limits::Limits;
use crate::model::words::{code, listed};
use crate::serve::auth::Caller;
use crate::serve::clusters::Clusters;

#[derive(Clone)]
pub struct Served {
    /// The one to show, and to ask for it by.
    pub name: String,
    /// All that it goes by: its labels in the rules, its profile, its id and its address.
    names: Vec<String>,
    is_default: bool,
    connection: ConnectionRequest,
    pub(super) limits: Limits,
}

impl Served {
    pub(super) fn all(clusters: &Clusters, options: &Options) -> Vec<Self> {
        let scenario = match &options.target {
            Target::Rehearse(scenario) => Some(&scenario.name),
            _ => None,
        };
        let mut all: Vec<Self> = Vec::new();
        for (label, cluster) in clusters.served() {
            let own = cluster
                .names
                .iter()
                .chain(scenario.or(cluster.address.as_ref()));
            let own = Vec::from_iter(own.cloned());
            match all.iter_mut().find(|known| known.names.starts_with(&own)) {
                Some(known) => known.names.extend(label.clone()),
                None => all.push(Self {
                    name: own.first().cloned().unwrap_or_default(),
                    names: own.into_iter().chain(label.clone()).collect(),
                    is_default: label.is_none(),
                    connection: cluster.connection.clone(),
                    limits: cluster.limits.clone(),
                }),
            }
        }
        all
    }
}

/// A run knows its cluster by only some of its names, so a role gets them all.
pub(super) fn spell_out(roles: &mut [Role], clusters: &[Served]) {
    for named in roles.iter_mut().filter_map(|role| role.clusters.as_mut()) {
        let meant = clusters
            .iter()
            .filter(|it| it.names.iter().any(|name| named.contains(name)));
        let all = Vec::from_iter(meant.flat_map(|it| it.names.clone()));
        named.extend(all);
    }
}

impl Team {
    /// Those on which the caller has a role, the default one first.
    pub fn clusters(&self, caller: &Caller) -> Vec<&Served> {
        let has_role = |it: &&Served| self.rights_on(caller, it).include(Right::View);
        self.clusters.iter().filter(has_role).collect()
    }

    pub(super) fn cluster_named(
        &self,
        caller: &Caller,
        name: Option<&str>,
    ) -> Result<&Served, Refusal> {
        let own = self.clusters(caller);
        let found = match (name.filter(|it| !it.is_empty()), &own[..]) {
            (_, []) => {
                return Err(Refusal::Forbidden(
                    "none of your teams has a role on this server's clusters".into(),
                ));
            }
            (Some(name), _) => own
                .iter()
                .find(|it| it.names.iter().any(|known| known == name)),
            (None, [only]) => Some(only),
            (None, _) => own.iter().find(|it| it.is_default),
        };
        found.copied().ok_or_else(|| {
            let message = format!(
                "name one of your clusters: {}",
                listed(own.iter().map(|it| code(&it.name)))
            );
            let fields = vec![("cluster".into(), message.clone())];
            Refusal::Invalid { message, fields }
        })
    }

    /// The name to ask for a stored run's cluster by.
    pub fn cluster_name(&self, run: &RunState) -> Option<&str> {
        let cluster = self.known_cluster(&access::cluster_names(run));
        cluster.map(|it| it.name.as_str())
    }

    /// By the names in a stored run or incident, without asking any cluster.
    pub(super) fn known_cluster(&self, names: &[String]) -> Option<&Served> {
        let mut clusters = self.clusters.iter();
        clusters.find(|it| it.names.iter().any(|name| names.contains(name)))
    }

    pub(super) fn cluster_of(&self, names: &[String]) -> Result<&Served, Refusal> {
        let is_it = |it: &&Served| self.id_of(it).is_some_and(|id| names.contains(&id));
        let found = self
            .known_cluster(names)
            .or_else(|| self.clusters.iter().find(is_it));
        found.ok_or_else(|| Refusal::Conflict("this server does not reach that cluster".into()))
    }

    /// A role may name a cluster by an id that no profile states.
    pub(super) fn rights_on(&self, caller: &Caller, cluster: &Served) -> Rights {
        let rights = &caller.login.rights;
        let mut named = rights.0.iter().filter_map(|role| role.clusters.as_ref());
        let has_unknown = named.any(|names| self.known_cluster(names).is_none());
        let id = has_unknown.then(|| self.id_of(cluster)).flatten();
        rights.on(&Vec::from_iter(cluster.names.iter().cloned().chain(id)))
    }

    fn id_of(&self, cluster: &Served) -> Option<String> {
        let (reader, _) = app::reader(&self.options_on(cluster)).ok()?;
        Some(reader.cluster(self.options.timeout).ok()?.id)
    }

    pub(super) fn options_on(&self, cluster: &Served) -> Options {
        Options {
            connection: cluster.connection.clone(),
            ..self.options.clone()
        }
    }
}

/// The options with the caller as the operator. `rights` are theirs on the cluster concerned.
pub(super) fn acting(
    options: Options,
    caller: &Caller,
    rights: Rights,
    reason: Option<&str>,
) -> Options {
    let reason = reason.map(str::trim).filter(|it| !it.is_empty());
    Options {
        name: Some(caller.name.clone()),
        reason: reason.map(|it| it.chars().take(LONGEST_REASON).collect()),
        login: Some(Login {
            rights,
            ..caller.login.clone()
        }),
        ..options
    }
}

const LONGEST_REASON: usize = 1000;
