//! The pages, rendered on the server. They check no rights: `team` does.

mod assets;
mod briefs;
mod form;
mod incident;
mod layout;
mod lists;
mod login;
mod markup;
mod problems;
mod replies;
mod run;
mod runbooks;

use axum::response::Response;

pub use self::problems::refuse;
use super::auth::CALLBACK;
use super::call::Route;
use super::team::Refusal;

type Answer = Result<Response, Refusal>;

pub static ROUTES: [Route; 26] = [
    Route::get("/", lists::home),
    Route::get("/incidents", lists::incidents),
    Route::get("/incidents/{id}", incident::show),
    Route::get("/incidents/{id}/postmortem", incident::postmortem),
    Route::get(
        "/incidents/{id}/postmortem.md",
        incident::postmortem_markdown,
    ),
    Route::get("/incidents/{id}/postmortem.html", incident::postmortem_html),
    Route::post("/incidents/{id}/notes", replies::note_on_incident),
    Route::post("/incidents/{id}/close", replies::close),
    Route::get("/runs", lists::runs),
    Route::get("/runs/{id}", run::show),
    Route::post("/runs/{id}/approve", replies::approve),
    Route::post("/runs/{id}/decline", replies::decline),
    Route::post("/runs/{id}/answer", replies::answer),
    Route::post("/runs/{id}/resume", replies::resume),
    Route::post("/runs/{id}/undo", replies::undo),
    Route::post("/runs/{id}/notes", replies::note_on_run),
    Route::get("/groups", lists::groups),
    Route::get("/runbooks", runbooks::list),
    Route::get("/runbooks/{name}", runbooks::show),
    Route::post("/runbooks/{name}", runbooks::start),
    Route::get("/login", login::begin),
    Route::post("/login", login::play),
    Route::get(CALLBACK, login::finish),
    Route::post("/logout", login::log_out),
    Route::get("/logout", login::logged_out),
    Route::get("/assets/{name}", assets::get),
];

/// For every other path.
pub static OTHER: Route = Route::get("/*", problems::unknown_path);
