//! Which token a request carries, and OpenID's device flow to get one.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Value, json};

use super::TOKEN_VARIABLE;
use super::server::{Fault, Server};
use crate::app::Error;
use crate::cli::output;
use crate::config::session;
use crate::host::clock::{Clock, SystemClock};
use crate::host::http::{Method, Request, Response};
use crate::host::secret::Secret;
use crate::model::time::{Timestamp, utc};
use crate::model::words::{code, printable};

/// RFC 8628 has this between two questions by default, and adds as much for each `slow_down`.
const INTERVAL: u64 = 5;

#[derive(Deserialize)]
struct Device {
    device_code: String,
    user_code: String,
    verification_uri: String,
    verification_uri_complete: Option<String>,
    expires_in: u64,
    interval: Option<u64>,
}

#[derive(Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
enum Standing {
    Pending,
    SlowDown,
    Done {
        token: String,
        name: String,
        expires: Timestamp,
    },
}

impl Server {
    /// A person at a terminal who has no session, or one that has ended, logs in first.
    pub(super) fn send_as_caller(&self, request: &Request) -> Result<Response, Fault> {
        let origin = self.origin();
        let send = |token: &Secret| self.send(&request.clone().authorization("Bearer ", token));
        if let Some(token) = &self.given_token {
            return send(token).map_err(|fault| {
                without_login(
                    fault,
                    format!("{origin} does not know the token in `{TOKEN_VARIABLE}`"),
                )
            });
        }
        let kept = self.session.borrow().clone();
        let kept = match kept {
            Some(token) => Some(token),
            None => session::load(origin).map_err(Error::usage)?,
        };
        // A login at another shell does not make this command someone else's.
        self.session.replace(kept.clone());
        let lack = match kept.as_ref().map(send) {
            None => format!("you are not logged in to {origin}"),
            Some(Err(Fault::Refused { status: 401, .. })) => {
                format!("your login at {origin} has ended")
            }
            Some(answer) => return answer,
        };
        if std::io::stdin().is_terminal() && std::io::stderr().is_terminal() {
            // The request itself is not in doubt, whatever becomes of the login.
            return send(&self.log_in().map_err(|fault| match fault {
                Fault::Unanswered(cause) => Error::Failed(cause).into(),
                Fault::Interrupted => Fault::LoginInterrupted,
                fault => fault,
            })?);
        }
        let line = code(self.command(&["login"]));
        let message = format!("{lack}; run {line}, or set `{TOKEN_VARIABLE}` to a script's token");
        Err(Fault::Refused {
            status: 401,
            message,
        })
    }

    /// Keeps the session, and gives its token.
    pub fn log_in(&self) -> Result<Secret, Fault> {
        let origin = self.origin();
        let post =
            |path: &[&str], body: Value| self.send(&self.request(Method::POST, path).json(&body));
        let begun = post(&["login"], json!({})).map_err(|fault| {
            without_login(
                fault,
                format!("{origin} has no login for people; set `{TOKEN_VARIABLE}`"),
            )
        });
        let device: Device = self.read(&begun?)?;
        let page = device.verification_uri_complete.as_ref();
        output::say(&format!(
            "To log in to {origin}, open this in a browser on any device:\n  {}\nThe code is {}. \
             Waiting for you.",
            printable(page.unwrap_or(&device.verification_uri)),
            code(&device.user_code)
        ));
        let (began, mut interval) = (Instant::now(), device.interval.unwrap_or(INTERVAL).max(1));
        while began.elapsed().as_secs() < device.expires_in {
            SystemClock.sleep(Duration::from_secs(interval), &self.interrupt)?;
            let asked = post(
                &["login", "token"],
                json!({ "device_code": device.device_code }),
            )?;
            match self.read(&asked)? {
                Standing::Pending => {}
                Standing::SlowDown => interval = interval.saturating_add(INTERVAL),
                Standing::Done {
                    token,
                    name,
                    expires,
                } => {
                    let token = Secret::new(token);
                    session::save(origin, &token).map_err(Error::failed)?;
                    self.session.replace(Some(token.clone()));
                    output::say(&format!(
                        "Logged in as {}, until {}.",
                        code(name),
                        utc(expires)
                    ));
                    return Ok(token);
                }
            }
        }
        Err(Error::failed("the code has expired; log in again").into())
    }

    pub fn log_out(&self, token: &Secret) -> Result<(), Fault> {
        let request = self.request(Method::POST, &["logout"]);
        match self.send(&request.authorization("Bearer ", token)) {
            Ok(_) | Err(Fault::Refused { status: 401, .. }) => Ok(()),
            Err(fault) => Err(fault),
        }
    }
}

fn without_login(fault: Fault, message: String) -> Fault {
    match fault {
        Fault::Refused { status: 401, .. } => Fault::Refused {
            status: 401,
            message,
        },
        fault => fault,
    }
}
