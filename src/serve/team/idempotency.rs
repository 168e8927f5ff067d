//! Makes a request that is sent twice start one run, on whichever replicas it lands.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Refusal, Team};
use crate::host::clock::{Clock, SystemClock};
use crate::host::interrupt::POLL;
use crate::model::digest::sha256;
use crate::model::time::after;
use crate::serve::auth::Caller;

const KEPT: Duration = Duration::from_secs(24 * 3600);
/// How long a second request waits for the first to have its run.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
struct Use {
    request: String,
    run: Option<String>,
}

impl Team {
    /// A key whose first request was cut off stays taken, since that may have started its run.
    pub(in crate::serve) fn once(
        &self,
        caller: &Caller,
        key: Option<&str>,
        request: &Value,
        start: impl FnOnce() -> Result<String, Refusal>,
    ) -> Result<String, Refusal> {
        let Some(key) = key.filter(|it| !it.is_empty()) else {
            return start();
        };
        let key = sha256(json!(["idempotency 1", caller.login.subject, key]).to_string());
        let (kept, request) = (
            &self.store().backend().expiring,
            sha256(request.to_string()),
        );
        let entry = |run: Option<&String>| {
            let (request, run) = (request.clone(), run.cloned());
            json!(Use { request, run }).to_string().into_bytes()
        };
        let (began, expires) = (Instant::now(), after(SystemClock.now(), KEPT));
        while !kept.put_new(&key, &entry(None), expires, SystemClock.now())? {
            let first = kept.get(&key, SystemClock.now())?;
            match first.and_then(|it| serde_json::from_slice::<Use>(&it).ok()) {
                Some(first) if first.request != request => {
                    return Err(Refusal::Conflict(
                        "that idempotency key was used for another request; send a new one".into(),
                    ));
                }
                Some(Use { run: Some(run), .. }) => return Ok(run),
                _ if began.elapsed() < PATIENCE => std::thread::sleep(POLL),
                _ => {
                    return Err(Refusal::Conflict("the first request with that idempotency key has no answer; look for its run in the list".into()));
                }
            }
        }
        let started = start();
        let _ = match &started {
            Ok(run) => kept.put(&key, &entry(Some(run)), expires),
            Err(_) => kept.remove(&key),
        };
        started
    }
}
