//! The server's runs, incidents and runbooks, for the verbs that read them or add to them.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::server::{Fault, Server};
use crate::app::{Error, Exit};
use crate::cli::output::{self, Format};
use crate::model::incident::is_id;
use crate::model::words::code;
use crate::serve::api::screen::{Form, Screen};

/// The most that the server gives at once.
const PAGE: usize = 200;

#[derive(Deserialize)]
struct Delivered {
    posted: Vec<String>,
    pending: bool,
}

pub(super) fn form_of(format: Format) -> Form {
    match format {
        Format::Text | Format::Markdown => Form::Markdown,
        Format::Json => Form::Json,
        Format::Html => Form::Html,
    }
}

pub(super) fn print_document(document: &Value, format: Format) {
    match (document.as_str(), format) {
        (None, _) => output::print_json(document),
        (Some(markdown), Format::Text) => output::print_markdown(markdown),
        (Some(text), _) => output::print_foreign(text),
    }
}

impl Server {
    /// With `changed`, `last` is the caller's last run that changed something.
    pub(super) fn run_id(&self, name: &str, changed: bool) -> Result<String, Fault> {
        let query = [("changed", if changed { "true" } else { "false" })];
        let such = if changed {
            " that changed something"
        } else {
            ""
        };
        self.look_up("run", name, &query, such)
    }

    /// The incident of that name, or else that of the run.
    pub fn incident_id(&self, name: &str) -> Result<String, Fault> {
        self.look_up("incident", name, &[], " that is part of an incident")
    }

    fn look_up(
        &self,
        kind: &str,
        name: &str,
        query: &[(&str, &str)],
        such: &str,
    ) -> Result<String, Fault> {
        let (list, origin) = (format!("{kind}s"), self.origin());
        let found: Value = match self.get(&[&list, name, "lookup"], query) {
            Err(Fault::Refused { status: 404, .. }) => {
                let lack = match name {
                    "last" => format!("`last` is your own latest run, and you have none{such}"),
                    _ => format!("there is no {kind} {} that you may view", code(name)),
                };
                let line = code(self.command(&[&list]));
                return Err(Error::Usage(format!("{lack} at {origin}; {line} lists them")).into());
            }
            found => found?,
        };
        let id = found[kind].as_str().map(str::to_owned);
        id.ok_or_else(|| self.unreadable())
    }

    pub(super) fn screen(&self, run: &str, form: Option<Form>) -> Result<Screen, Fault> {
        let form = json!(form);
        let query = form.as_str().map(|form| ("document", form));
        let screen: Screen = self.get(&["runs", run, "screen"], query.as_slice())?;
        match screen.run == run && (screen.document.is_some() || query.is_none()) {
            true => Ok(screen),
            false => Err(self.unreadable()),
        }
    }

    pub fn print_report(&self, name: &str, format: Format) -> Result<(), Fault> {
        let screen = self.screen(&self.run_id(name, false)?, Some(form_of(format)))?;
        print_document(&screen.document.unwrap_or_default(), format);
        Ok(())
    }

    pub fn incident(&self, id: &str) -> Result<Value, Fault> {
        let incident: serde_json::Map<String, Value> = self.get(&["incidents", id], &[])?;
        Ok(incident.into())
    }

    /// `page` is `report` or `postmortem`. It comes as Markdown, unless `format` is HTML.
    pub fn incident_text(&self, id: &str, page: &str, format: Format) -> Result<String, Fault> {
        let query = (format == Format::Html).then_some(("format", "html"));
        let response = self.fetch(&["incidents", id, page], query.as_slice())?;
        Ok(output::harmless(&response.text()))
    }

    /// Of `runs` or `incidents`, the newest `limit` that `pick` keeps, and whether there are more.
    /// It gives `None` for an item to end the search there.
    pub fn list<T: DeserializeOwned>(
        &self,
        list: &str,
        filters: &[(&str, Option<String>)],
        limit: usize,
        pick: impl Fn(&T) -> Option<bool>,
    ) -> Result<(Vec<T>, bool), Fault> {
        let (mut items, mut before, size) = (Vec::new(), String::new(), PAGE.to_string());
        loop {
            let given = filters
                .iter()
                .filter_map(|(name, it)| Some((*name, it.as_deref()?)));
            let query = Vec::from_iter(given.chain([("limit", &*size), ("before", &*before)]));
            let page: Value = self.get(&[list], &query)?;
            for item in Vec::<T>::deserialize(&page[list]).map_err(|_| self.unreadable())? {
                match pick(&item) {
                    None => return Ok((items, false)),
                    Some(true) if items.len() == limit => return Ok((items, true)),
                    Some(true) => items.push(item),
                    Some(false) => {}
                }
            }
            match page["next"].as_str() {
                None => return Ok((items, false)),
                Some(next) if before.is_empty() || next < before.as_str() => {
                    before = next.to_owned()
                }
                Some(_) => return Err(self.unreadable()),
            }
        }
    }

    /// Gives a sentence that says where the note went.
    pub fn add_note(&self, name: &str, text: &str) -> Result<String, Fault> {
        let (kind, id) = match is_id(name) {
            true => ("incident", self.incident_id(name)?),
            false => ("run", self.run_id(name, false)?),
        };
        let added = self.post::<()>(
            &[&format!("{kind}s"), &id, "notes"],
            &json!({ "text": text }),
        );
        added.map_err(|fault| perhaps(fault, "the note may have been added"))?;
        Ok(format!("Added to {kind} {}.", code(id)))
    }

    pub fn close_incident(&self, id: &str, reason: Option<&str>) -> Result<(), Fault> {
        let closed = self.post(&["incidents", id, "close"], &json!({ "reason": reason }));
        closed.map_err(|fault| perhaps(fault, "the incident may have been closed"))
    }

    pub fn deliver(&self, name: &str) -> Result<Exit, Fault> {
        let run = self.run_id(name, false)?;
        let delivered: Delivered = self.post(&["runs", &run, "deliver"], &json!({}))?;
        delivered.posted.iter().for_each(|line| output::say(line));
        let (sentence, exit) = match delivered.pending {
            true => (
                "The server keeps the report, and will try again.",
                Exit::Undelivered,
            ),
            false => ("Nothing is pending.", Exit::Finished),
        };
        output::say(sentence);
        Ok(exit)
    }

    /// As `runbooks --format json` has them. With a name, that one alone and with its text.
    pub fn runbooks(&self, name: Option<&str>) -> Result<Vec<Value>, Fault> {
        let entries = match name.map(|name| (name, self.get::<Value>(&["runbooks", name], &[]))) {
            Some((name, Err(Fault::Refused { status: 404, .. }))) => {
                return Err(
                    Error::Usage(format!("the catalogue has no runbook {}", code(name))).into(),
                );
            }
            Some((_, entry)) => json!([entry?]),
            None => self.get::<Value>(&["runbooks"], &[])?["runbooks"].clone(),
        };
        let entries = entries.as_array().ok_or_else(|| self.unreadable())?;
        Ok(entries.iter().map(described).collect())
    }
}

fn described(entry: &Value) -> Value {
    let inputs = entry["inputs"].as_array().into_iter().flatten().map(|input| {
        let list = if input["list"] == true { "list of " } else { "" };
        json!({
            "name": input["name"], "type": format!("{list}{}", input["type"].as_str().unwrap_or_default()),
            "required": input["required"], "default": input["default"], "description": input["description"],
        })
    });
    let mut described = json!({
        "name": entry["name"], "path": null, "description": entry["description"], "inputs": Vec::from_iter(inputs),
    });
    if let Some(text) = entry.get("text") {
        (described["format"], described["text"]) = (json!(1), text.clone());
    }
    described
}

fn perhaps(fault: Fault, doubt: &str) -> Fault {
    match fault {
        Fault::Unanswered(_) | Fault::Interrupted => Fault::Unanswered(format!("{fault}; {doubt}")),
        fault => fault,
    }
}
