//! What a browser's form or link sent, and the addresses that lead to one.

use std::collections::BTreeMap;

use axum::http::Method;
use serde::Serialize;
use url::form_urlencoded::{Serializer, parse};

use crate::serve::auth::CALLBACK;
use crate::serve::call::Call;

/// A random value in each form that changes something.
const KEY_FIELD: &str = "key";
/// Sets a runbook's inputs apart from the other fields.
pub const INPUT_PREFIX: &str = "input.";

#[derive(Default, Serialize)]
pub struct Form(BTreeMap<String, String>);

impl Form {
    /// What was typed is trimmed. The query is taken as it is, since only that can carry every name
    /// of a group.
    pub fn of(call: &Call) -> Self {
        let query = parse(call.uri.query().unwrap_or_default().as_bytes()).into_owned();
        let typed = parse(&call.body).map(|(name, text)| (name.into(), text.trim().to_owned()));
        Self(query.chain(typed).collect())
    }

    /// An empty field counts as not given.
    pub fn get(&self, name: &str) -> Option<&str> {
        let text = self.0.get(name).map(String::as_str);
        text.filter(|it| !it.is_empty())
    }

    pub fn inputs(&self) -> impl Iterator<Item = (&str, &str)> {
        let names = self.0.keys();
        names.filter_map(|name| Some((name.strip_prefix(INPUT_PREFIX)?, self.get(name)?)))
    }

    /// The same for a double click, and for no other two requests.
    pub fn idempotency_key(&self, call: &Call) -> Option<String> {
        let key = self.get(KEY_FIELD);
        key.map(|_| serde_json::json!([call.uri.path(), self]).to_string())
    }

    /// The address of the same list from `before` on.
    pub fn page(&self, path: &str, before: &str) -> String {
        let kept = self.0.iter().filter(|(name, _)| *name != "before");
        let kept = kept.map(|(name, text)| (name.as_str(), text.as_str()));
        link(path, kept.chain([("before", before)]))
    }
}

/// It leaves out empty values.
pub fn link<N: AsRef<str>, V: AsRef<str>>(
    path: &str,
    query: impl IntoIterator<Item = (N, V)>,
) -> String {
    let mut pairs = Serializer::new(String::new());
    for (name, value) in query {
        if !value.as_ref().is_empty() {
            pairs.append_pair(name.as_ref(), value.as_ref());
        }
    }
    match pairs.finish() {
        query if query.is_empty() => path.to_owned(),
        query => format!("{path}?{query}"),
    }
}

/// The page that was asked for, or that holds the form which was sent.
pub fn page_of(call: &Call) -> String {
    let path = call.uri.path();
    if [CALLBACK, "/login", "/logout"].contains(&path) || path.starts_with("//") {
        return "/".into();
    }
    let page = match call.method {
        Method::POST => Vec::from_iter(path.split('/').take(3)).join("/"),
        _ => path.to_owned(),
    };
    match call.uri.query() {
        Some(query) => format!("{page}?{query}"),
        None => page,
    }
}
