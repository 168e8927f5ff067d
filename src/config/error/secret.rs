//! Why a source gives no secret. A command's arguments and output are never shown, since either may
//! hold one.

use std::io;
use std::time::Duration;

use crate::host::text::ReadError;
use crate::model::time::spell_duration;

/// `from` is the source, as a sentence has it.
#[derive(Debug, thiserror::Error)]
pub enum SecretError {
    #[error(
        "a secret is given as `{{ env: NAME }}`, `{{ file: PATH }}` or `{{ command: [PROGRAM, \
         ARGUMENT] }}`"
    )]
    NoSource,
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("{from} is not set")]
    Unset { from: String },
    #[error("{from} is not UTF-8")]
    NotText { from: String },
    #[error("{from} gave no secret: it is empty")]
    Empty { from: String },
    #[error("cannot run {from}: {cause}")]
    NotStarted { from: String, cause: io::Error },
    #[error("{from} printed bytes that are not UTF-8")]
    PrintedBytes { from: String },
    #[error("{from} exited with status {status}; run it yourself to see why")]
    Exited { from: String, status: i32 },
    #[error("{from} did not finish within {}", spell_duration(*.within))]
    TimedOut { from: String, within: Duration },
    #[error("{from} was stopped by a signal")]
    Signalled { from: String },
}
