//! The stylesheet, the script and the icon. Their addresses change with their contents.

use std::sync::{Arc, LazyLock};

use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::IntoResponse;

use super::Answer;
use crate::model::digest::sha256;
use crate::report::pictures;
use crate::serve::call::Call;
use crate::serve::team::{Refusal, Team};

const STYLE: &str = include_str!("assets/style.css");
const SCRIPT: &str = include_str!("assets/live.js");
const ICON: &str = include_str!("assets/icon.svg");

pub static VERSION: LazyLock<String> =
    LazyLock::new(|| sha256([pictures::STYLE, STYLE, SCRIPT, ICON].concat())[..12].to_owned());

pub fn get(_: &Arc<Team>, call: &Call) -> Answer {
    let (kind, text) = match call.name.as_str() {
        "style.css" => ("text/css; charset=utf-8", [pictures::STYLE, STYLE].concat()),
        "live.js" => ("text/javascript; charset=utf-8", SCRIPT.into()),
        "icon.svg" => ("image/svg+xml", ICON.into()),
        _ => return Err(Refusal::NotFound),
    };
    // During an upgrade, one replica can be asked for another's version.
    let caching = match call.uri.query() == Some(VERSION.as_str()) {
        true => "public, max-age=31536000, immutable",
        false => "no-store",
    };
    Ok(([(CONTENT_TYPE, kind), (CACHE_CONTROL, caching)], text).into_response())
}
