//! What the database's errors mean, in words that hold no part of its URL.

use std::error::Error;

use tokio_postgres::error::DbError;

use crate::model::words::printable;
use crate::store::StoreError;

/// What `fence` raises.
const FENCED: &str = "LB001";

#[derive(Clone, Debug)]
pub enum Failure {
    /// It may pass by itself, and the statement may have been carried out.
    Away(String),
    Refused(String),
    Fenced,
    /// A key is taken.
    Duplicate,
    /// A value holds a zero byte.
    NoText,
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        if let Some(error) = error.as_db_error() {
            return Self::of_server(error);
        }
        let cause = error.source().map(ToString::to_string).unwrap_or_default();
        let (kind, says) = (error.to_string(), |text| cause.contains(text));
        if says("certificate verify failed") {
            Self::Refused(
                "its certificate is not trusted, or is for another host; check `sslrootcert` and \
                 `sslmode`"
                    .into(),
            )
        } else if says("does not support TLS") {
            Self::Refused("it offers no TLS, which the URL asks for".into())
        } else if cause.is_empty() {
            Self::Away(kind)
        } else if kind == "invalid configuration" || kind == "authentication error" {
            Self::Refused(format!("{kind}: {cause}"))
        } else {
            Self::Away(format!("{kind}: {cause}"))
        }
    }
}

impl Failure {
    fn of_server(error: &DbError) -> Self {
        let (code, message) = (error.code().code(), printable(error.message()));
        match (code, code.get(..2).unwrap_or_default()) {
            (FENCED, _) => Self::Fenced,
            ("23505", _) => Self::Duplicate,
            ("22021", _) => Self::NoText,
            ("3D000", _) => Self::Refused("it does not exist; create it first".into()),
            ("42501", _) => Self::Refused(
                "the user lacks a right; let it own the database, or the schema `lagbook`".into(),
            ),
            (_, "28") => Self::Refused(
                "it refused the login; check the user, the password and `pg_hba.conf`".into(),
            ),
            ("53300", _) => Self::Away("it has too many connections".into()),
            // A standby; a lost connection; a deadlock; a full disk; a shutdown or a timeout.
            ("25006", _) | (_, "08" | "40" | "53" | "57") => Self::Away(message),
            _ => Self::Refused(message),
        }
    }
}

impl From<Failure> for StoreError {
    fn from(failure: Failure) -> Self {
        let (cause, is_transient) = match failure {
            Failure::Away(cause) => (cause, true),
            Failure::Refused(cause) => (cause, false),
            Failure::Fenced => ("this process was silent past its lease".into(), true),
            Failure::Duplicate => ("another process has just stored the same".into(), true),
            Failure::NoText => ("a name holds a zero byte".into(), false),
        };
        Self::Database {
            cause,
            is_transient,
        }
    }
}
