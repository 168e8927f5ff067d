//! A request as it would be sent, without its secrets.

use serde::Serialize;
use serde_json::{Map, Value};

use super::Message;
use super::attempt::Session;
use super::error::DeliveryError;
use super::note::Note;
use super::routes::Route;
use crate::host::http::{HIDDEN, origin};

/// As long as a real marker, so that the same sections fit.
const MARKER: &str = "lagbook00000000000000000000";

#[derive(Debug, Serialize)]
pub struct Preview {
    pub destination: String,
    pub method: String,
    pub url: String,
    pub headers: Map<String, Value>,
    pub body: String,
    pub left_out: Vec<String>,
}

pub(super) fn preview(route: &Route, message: &Message) -> Result<Preview, DeliveryError> {
    let (target, note) = (route.target()?, Note::new(message, MARKER));
    let written = note.write(target.service.dialect(), target.max_size);
    let request = target
        .service
        .request(&Session::new(&target, None), &note, written.content);
    let request = request.map_err(|failed| failed.cause)?;
    let url = match request.url.has_host() {
        true => format!("{}{}", origin(&request.url), request.url.path()),
        false => HIDDEN.into(),
    };
    let headers = request.headers.into_iter();
    Ok(Preview {
        destination: route.name.clone(),
        method: request.method.to_string(),
        url,
        headers: headers
            .map(|header| {
                (
                    header.name,
                    if header.secret { HIDDEN } else { &header.value }.into(),
                )
            })
            .collect(),
        left_out: note.left_out_of(&request.body, written.left_out),
        body: request.body,
    })
}
