use schemars::JsonSchema;
use serde::Deserialize;

use crate::changes::configure::loss;
use crate::changes::{offsets, undo};
use crate::context::{Context, Halt};
use crate::host::text;
use crate::model::backup::BACKUP_FILE_LIMIT;
use crate::model::words::code;
use crate::runbook::spec::{Purpose, Role};
use crate::steps::Step;
use crate::steps::arguments::Consent;
use crate::steps::output::Drafts;
use crate::store;
use crate::store::backup::BackupFault;

/// Plans the way back: offsets and their metadata as they were, and no commit where there was none.
/// The plan says what it cannot bring back. A topic setting whose old value deletes unread records
/// takes `allow_loss`.
#[derive(Deserialize, JsonSchema)]
pub struct Restore {
    /// Take back what this run changed.
    #[schemars(extend("purpose" = Purpose::File))]
    run: Option<String>,
    /// Make the groups in this backup file match it.
    #[schemars(extend("purpose" = Purpose::File))]
    backup: Option<String>,
    #[serde(flatten)]
    consent: Consent,
}

impl Step for Restore {
    const KIND: &str = "restore";
    const ROLE: Role = Role::Plans;
    const ONE_OF: &[&[&str]] = &[&["run", "backup"]];
    type Output = Drafts;

    fn run(self, cx: &mut Context) -> Result<Drafts, Halt> {
        if let Some(run) = &self.run {
            let drafts = undo::plan(cx, run)?;
            for draft in &drafts {
                loss::require_consent(draft, self.consent.is_given(cx))?;
            }
            return Ok(Drafts(drafts));
        }
        let name = self.backup.unwrap_or_default();
        let text =
            text::read_document(&cx.path(&name), BACKUP_FILE_LIMIT).map_err(Halt::bad_input)?;
        let backup = store::backup::parse(&text).map_err(|fault| {
            let halt = if fault == BackupFault::Altered {
                Halt::Refused
            } else {
                Halt::BadInput
            };
            halt(format!("{} {fault}", code(&name)))
        })?;
        offsets::undo::of_backup(cx, backup).map(Drafts)
    }
}
