//! What the user asked to connect to, and what a run remembers of that.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::apps::Apps;
use super::connection::{Connection, addresses};
use super::error::ConfigError;
use super::profile::{self, Profile, absolute};
use super::remembered::{self, Earlier, Remembered};
use super::service::{Kind, Service};
use super::settings::Settings;
use super::{keys, login};
use crate::host::secret::Secret;
use crate::model::limits::Limits;
use crate::model::words::code;

/// The connection flags as given. The environment and the profile fill the gaps when it is
/// resolved.
#[derive(Clone, Debug, Default)]
pub struct ConnectionRequest {
    pub bootstrap: Option<String>,
    pub command_config: Option<PathBuf>,
    pub overrides: Vec<(String, Secret)>,
    pub profile: Option<String>,
    /// URLs, which may hold a login.
    pub prometheus: Option<Secret>,
    pub connect: Option<Secret>,
    /// Set by [`Self::or_remembered`].
    pub earlier: Option<Earlier>,
}

/// All that flags, environment and profile say about one run.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    /// `None` when nothing names a broker.
    pub connection: Option<Connection>,
    pub prometheus: Option<Service>,
    pub connect: Option<Service>,
    /// Empty unless the run is on the profile's own cluster.
    pub apps: Apps,
    pub schema_registry: Option<Service>,
    /// The name of the profile in use.
    pub profile: Option<String>,
    pub expected_cluster_id: Option<String>,
    pub limits: Limits,
    pub runbooks_dir: Option<PathBuf>,
    /// As written in the profile, for `delivery` to read.
    pub destinations: BTreeMap<String, Value>,
    /// Why the profile's login is not used.
    pub notice: Option<String>,
}

impl ConnectionRequest {
    /// The default profile of that file, whatever the environment names.
    pub fn of_config_file(path: &Path) -> Self {
        let earlier = Earlier {
            config_file: Some(path.to_owned()),
            ..Earlier::default()
        };
        Self {
            earlier: Some(earlier),
            ..Self::default()
        }
    }

    /// What the journal keeps so that `resume` and `undo` reach the same cluster. It holds no
    /// secret.
    pub fn remembered(&self) -> Value {
        let request = self.with_environment();
        let mut earlier = self.earlier.clone().unwrap_or_default();
        let profile = request
            .load_profile()
            .map_or(request.profile.clone(), |profile| profile.name);
        earlier.config_file = profile
            .as_ref()
            .and(request.config_file())
            .as_deref()
            .map(absolute);
        earlier.is_default_profile = profile.is_some() && !self.names_profile();
        let mut settings = Vec::new();
        for (key, value) in &request.overrides {
            let (Some(key), value) = (keys::canonical(key), value.expose()) else {
                continue;
            };
            if !keys::is_public(key, value) {
                earlier.withheld.insert(key.to_owned());
            } else if keys::is_path(key, value) {
                settings.push((
                    key.to_owned(),
                    absolute(Path::new(value)).display().to_string(),
                ));
            } else {
                settings.push((key.to_owned(), value.to_owned()));
            }
        }
        let command_config = request.command_config.as_deref().map(absolute);
        let bootstrap = request
            .bootstrap
            .filter(|servers| keys::is_public(keys::BOOTSTRAP, servers));
        let public_url = |kind| Some(self.flagged_service(kind).ok()??.public_url());
        let kept = Remembered {
            version: remembered::VERSION,
            bootstrap,
            command_config,
            profile,
            settings,
            prometheus: public_url(Kind::Prometheus),
            connect: public_url(Kind::Connect),
            earlier,
        };
        serde_json::to_value(kept).unwrap_or(Value::Null)
    }

    /// Fills the gaps from an earlier run, which then also stands in for the environment's choice
    /// of cluster. Naming another profile starts afresh.
    pub fn or_remembered(self, remembered: &Value) -> Result<Self, ConfigError> {
        if remembered.is_null() {
            return Ok(self);
        }
        let kept = Remembered::of(remembered).ok_or(ConfigError::UnreadableConnection)?;
        if self.profile.is_some() && self.profile != kept.profile {
            return Ok(self);
        }
        let mut earlier = kept.earlier;
        if self.command_config.is_some()
            && self.command_config.as_deref().map(absolute) != kept.command_config
        {
            earlier.withheld.clear();
        }
        let moves = self.bootstrap.is_some() && self.bootstrap != kept.bootstrap
            || self.overrides_bootstrap();
        earlier.is_default_profile =
            self.profile.is_none() && (earlier.is_default_profile || moves);
        let kept_bootstrap = kept.bootstrap.filter(|_| !self.overrides_bootstrap());
        let settings = kept
            .settings
            .into_iter()
            .map(|(key, value)| (key, Secret::new(value)));
        Ok(Self {
            bootstrap: self.bootstrap.or(kept_bootstrap),
            command_config: self.command_config.or(kept.command_config),
            overrides: settings.chain(self.overrides).collect(),
            profile: kept.profile,
            prometheus: self.prometheus.or(kept.prometheus.map(Secret::new)),
            connect: self.connect.or(kept.connect.map(Secret::new)),
            earlier: Some(earlier),
        })
    }

    /// Reads the files and fetches the secrets that the connection needs. It does not touch the
    /// network.
    pub fn resolve(&self) -> Result<Setup, ConfigError> {
        let request = self.with_environment();
        let profile = request.load_profile()?;
        let stranger = if self.names_profile() {
            None
        } else {
            request.foreign_address(&profile)?
        };
        let notice = stranger
            .as_ref()
            .filter(|_| profile.has_settings())
            .zip(profile.name.as_ref());
        let notice = notice.map(|(address, name)| {
            format!(
                "{} is not the address of the profile {}, so its login is not used. To use it \
                 there, add {}.",
                code(address),
                code(name),
                code(format!("--profile {name}"))
            )
        });
        let connection = match stranger {
            Some(_) => request.connection(&Profile::default())?,
            None => request.connection(&profile)?,
        };
        let is_own_cluster = stranger.is_none();
        Ok(Setup {
            connection,
            prometheus: self.service(Kind::Prometheus, &profile, is_own_cluster)?,
            connect: self.service(Kind::Connect, &profile, is_own_cluster)?,
            apps: match is_own_cluster {
                true => profile.apps()?,
                false => Apps::default(),
            },
            schema_registry: self.service(Kind::SchemaRegistry, &profile, is_own_cluster)?,
            notice,
            ..profile.into()
        })
    }

    /// The profile's part alone, for work that needs no cluster and so none of its secrets.
    pub fn resolve_without_connection(&self) -> Result<Setup, ConfigError> {
        self.with_environment().load_profile().map(Setup::from)
    }

    /// Whether flags, environment and profile all leave the cluster open.
    pub fn names_no_cluster(&self) -> bool {
        let request = self.with_environment();
        request.bootstrap.is_none()
            && request.command_config.is_none()
            && !request.overrides_bootstrap()
            && request.load_profile().is_ok_and(|it| it.name.is_none())
    }

    /// A profile's services and labels are about its own cluster.
    fn service(
        &self,
        kind: Kind,
        profile: &Profile,
        is_own_cluster: bool,
    ) -> Result<Option<Service>, ConfigError> {
        let own = profile.service(kind)?;
        let Some(flagged) = self.flagged_service(kind)? else {
            return Ok(own.filter(|_| is_own_cluster));
        };
        let mut service = flagged.completed_by(own);
        if !is_own_cluster {
            service.labels.clear();
        }
        Ok(Some(service))
    }

    fn flagged_service(&self, kind: Kind) -> Result<Option<Service>, ConfigError> {
        let url = match kind {
            Kind::Prometheus => &self.prometheus,
            Kind::Connect => &self.connect,
            Kind::SchemaRegistry => &None,
        };
        let service = url.as_ref().map(|url| Service::at(kind, url.expose()));
        service.transpose().map_err(|cause| ConfigError::InFlag {
            flag: kind.key(),
            cause: cause.into(),
        })
    }

    /// `LAGBOOK_PROFILE` does not count: it is set once, and then forgotten.
    fn names_profile(&self) -> bool {
        self.profile.is_some()
            && self
                .earlier
                .as_ref()
                .is_none_or(|earlier| !earlier.is_default_profile)
    }

    /// A broker that the flags or the environment name, and that a profile with an address does
    /// not.
    fn foreign_address(&self, profile: &Profile) -> Result<Option<String>, ConfigError> {
        let mut given = Settings::default();
        if profile.name.is_some() {
            self.add_settings(&mut given)?;
        }
        let Some(given) = given.get(keys::BOOTSTRAP).map(addresses).transpose()? else {
            return Ok(None);
        };
        let Some(own) = profile.address()?.as_deref().map(addresses).transpose()? else {
            return Ok(None);
        };
        let is_own = |broker: &str| {
            own.split(',')
                .any(|known| known.eq_ignore_ascii_case(broker))
        };
        Ok(given
            .split(',')
            .find(|broker| !is_own(broker))
            .map(str::to_owned))
    }

    fn add_settings(&self, settings: &mut Settings) -> Result<(), ConfigError> {
        self.command_config
            .iter()
            .try_for_each(|path| settings.add_file(path))?;
        self.explicit()
            .iter()
            .try_for_each(|(key, value)| settings.add(key, value.expose()))?;
        self.bootstrap
            .iter()
            .try_for_each(|servers| settings.add(keys::BOOTSTRAP, servers))
    }

    fn explicit(&self) -> Vec<(String, Secret)> {
        settings_in_environment()
            .chain(self.overrides.iter().cloned())
            .collect()
    }

    fn connection(&self, profile: &Profile) -> Result<Option<Connection>, ConfigError> {
        let explicit = self.explicit();
        let is_given = |key: &str| {
            explicit
                .iter()
                .any(|(name, _)| keys::canonical(name) == keys::canonical(key))
        };
        if let Some(key) = self
            .earlier
            .iter()
            .flat_map(|earlier| &earlier.withheld)
            .find(|key| !is_given(key))
        {
            return Err(ConfigError::Withheld { key: key.clone() });
        }
        let mut settings = Settings::default();
        if let Some(path) = profile
            .command_config
            .as_ref()
            .filter(|_| self.command_config.is_none())
        {
            settings.add_file(path)?;
        }
        profile.add_settings(&mut settings, |key| {
            keys::canonical(key).is_some() && is_given(key)
        })?;
        self.add_settings(&mut settings)?;
        if let Some(path) = std::env::var("KAFKA_OPTS")
            .ok()
            .and_then(|it| login::jaas_file_in(&it, &settings))
        {
            settings
                .add_jaas_file(&path)
                .map_err(|cause| ConfigError::InKafkaOpts(cause.into()))?;
        }
        Connection::from_settings(&settings)
    }

    fn with_environment(&self) -> Self {
        let variable = |name| {
            std::env::var(name)
                .ok()
                .filter(|value| !value.is_empty() && self.earlier.is_none())
        };
        let mut request = self.clone();
        if !self.overrides_bootstrap() {
            request.bootstrap = request.bootstrap.or(variable("LAGBOOK_BOOTSTRAP_SERVER"));
        }
        request.command_config = request
            .command_config
            .or(variable("LAGBOOK_COMMAND_CONFIG").map(PathBuf::from));
        request.profile = request.profile.or(variable("LAGBOOK_PROFILE"));
        request
    }

    fn overrides_bootstrap(&self) -> bool {
        self.overrides
            .iter()
            .any(|(key, _)| keys::canonical(key) == Some(keys::BOOTSTRAP))
    }

    fn config_file(&self) -> Option<PathBuf> {
        let earlier = self
            .earlier
            .as_ref()
            .and_then(|earlier| earlier.config_file.clone());
        earlier
            .filter(|path| path.exists())
            .or_else(profile::locate)
    }

    fn load_profile(&self) -> Result<Profile, ConfigError> {
        profile::load(self.config_file().as_deref(), self.profile.as_deref())
    }
}

/// `LAGBOOK_X_SASL_PASSWORD` is `-X sasl.password`.
fn settings_in_environment() -> impl Iterator<Item = (String, Secret)> {
    std::env::vars_os().filter_map(|(name, value)| {
        let key = name
            .to_str()?
            .strip_prefix("LAGBOOK_X_")?
            .to_lowercase()
            .replace('_', ".");
        Some((key, Secret::new(value.to_string_lossy())))
    })
}

impl From<Profile> for Setup {
    fn from(profile: Profile) -> Self {
        Self {
            connection: None,
            prometheus: None,
            connect: None,
            apps: Apps::default(),
            schema_registry: None,
            profile: profile.name,
            expected_cluster_id: profile.cluster_id,
            limits: profile.limits,
            runbooks_dir: profile.runbooks,
            destinations: profile.destinations,
            notice: None,
        }
    }
}
