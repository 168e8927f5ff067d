//! Whose Kerberos tickets to use, and for which service.

use super::settings::Settings;
use crate::host::secret::Secret;

#[derive(Clone, Debug)]
pub struct Kerberos {
    pub service: String,
    pub principal: Option<String>,
    pub tickets: Tickets,
}

#[derive(Clone, Debug)]
pub enum Tickets {
    /// Those that the user already has.
    Own,
    Cache(String),
    Keytab(String),
    /// A shell command that fetches them.
    Command(Secret),
}

impl Kerberos {
    pub(super) fn from_settings(given: &Settings) -> Self {
        let setting = |name: &str| given.get(&format!("sasl.kerberos.{name}"));
        let keytab = setting("keytab");
        // As in librdkafka, where a time of 0 turns the fetching of tickets off.
        let fetches = setting("min.time.before.relogin").map_or(keytab.is_some(), |ms| ms != "0");
        // Java's `kinit.cmd` is only the program's path, and there is no need of that program.
        let is_path = |line: &str| !line.contains(char::is_whitespace) && line.ends_with("kinit");
        let fill = |line: &str| {
            let names = ["keytab", "principal", "service.name"].into_iter();
            names.fold(line.to_owned(), |line, name| {
                line.replace(
                    &format!("%{{sasl.kerberos.{name}}}"),
                    setting(name).unwrap_or_default(),
                )
            })
        };
        let tickets = match (setting("kinit.cmd").filter(|line| !is_path(line)), keytab) {
            (Some(line), _) if fetches => Tickets::Command(Secret::new(fill(line))),
            (_, Some(keytab)) if fetches => Tickets::Keytab(keytab.to_owned()),
            _ => setting("ticket.cache")
                .map_or(Tickets::Own, |cache| Tickets::Cache(cache.to_owned())),
        };
        let service = setting("service.name").unwrap_or("kafka").to_owned();
        Self {
            service,
            principal: setting("principal").map(str::to_owned),
            tickets,
        }
    }
}
