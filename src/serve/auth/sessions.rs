//! Logins that have happened. They are in the store, so any replica knows them, under the hash of
//! their secret, so that the store gives nobody a login.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::oidc::Member;
use crate::host::clock::{Clock, SystemClock};
use crate::model::access::LoginKind;
use crate::model::digest::sha256;
use crate::model::time::{Timestamp, after};
use crate::store::{Store, StoreError, random_bytes};

#[derive(Serialize, Deserialize)]
pub(super) struct Session {
    pub kind: LoginKind,
    pub member: Member,
    pub expires: Timestamp,
}

/// Gives its secret.
pub(super) fn open(
    store: &Store,
    kind: LoginKind,
    member: Member,
    length: Duration,
) -> Result<(String, Session), StoreError> {
    let secret = hex::encode(random_bytes::<32>()?);
    let expires = after(SystemClock.now(), length);
    let session = Session {
        kind,
        member,
        expires,
    };
    let bytes = serde_json::to_vec(&session)?;
    store
        .backend()
        .expiring
        .put(&key(&secret), &bytes, expires)?;
    Ok((secret, session))
}

/// One that cannot be read counts as over, which only costs a login.
pub(super) fn find(store: &Store, secret: &str) -> Result<Option<Session>, StoreError> {
    let bytes = store
        .backend()
        .expiring
        .get(&key(secret), SystemClock.now())?;
    Ok(bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
}

pub(super) fn close(store: &Store, secret: &str) -> Result<(), StoreError> {
    store.backend().expiring.remove(&key(secret))
}

/// What a form must send back. Another site can neither read it nor work it out.
pub(super) fn csrf_token(secret: &str) -> String {
    sha256(format!("csrf {secret}"))
}

fn key(secret: &str) -> String {
    sha256(format!("session 1 {secret}"))
}
