//! The offsets at which a connector stopped: a file of the run, whose hash the journal holds.

use crate::context::{Context, Halt};
use crate::journal::RunState;
use crate::model::connector_change::{ConnectorOffset, ConnectorReset, OffsetsDocument};
use crate::model::digest::sha256;
use crate::model::section::StepSection;
use crate::model::words::{code, counted};
use crate::store::StoredRun;

const TITLE: &str = "Backup of the connector's offsets";
const LARGEST_SHOWN: usize = 16 * 1024;

pub fn save(
    cx: &mut Context,
    reset: &ConnectorReset,
    offsets: &[ConnectorOffset],
) -> Result<(), Halt> {
    let document = OffsetsDocument {
        offsets: offsets.to_vec(),
    };
    let text = serde_json::to_string(&document)?;
    cx.world.run.save(&reset.backup_file, text.as_bytes())?;
    let whereabouts = format!(
        "{} of {} once it had stopped, in {}, with SHA-256 {}.",
        counted(offsets.len(), "offset"),
        code(&reset.connector),
        code(cx.state().place.file(&reset.backup_file)),
        code(sha256(&text))
    );
    cx.add_section(StepSection {
        title: TITLE.into(),
        sentences: vec![
            whereabouts,
            "It suits the input `file` of `reset-connector-offsets`, and Connect's own API.".into(),
        ],
        verbatim: (text.len() <= LARGEST_SHOWN).then_some(text),
        ..StepSection::default()
    })
}

/// `None` if the run has taken none, and so has changed no offset.
pub fn load(
    run: &StoredRun,
    state: &RunState,
    reset: &ConnectorReset,
) -> Result<Option<Vec<ConnectorOffset>>, Halt> {
    let sections = state.sections.iter().filter(|(_, it)| it.title == TITLE);
    let mut sentences = sections.flat_map(|(_, it)| &it.sentences);
    let Some(recorded) = sentences.find(|it| it.contains(&reset.backup_file)) else {
        return Ok(None);
    };
    let bytes = run.blob(&reset.backup_file)?;
    let sound = bytes.filter(|bytes| recorded.contains(&sha256(bytes)));
    let document = sound.and_then(|bytes| serde_json::from_slice::<OffsetsDocument>(&bytes).ok());
    let document = document.ok_or_else(|| {
        Halt::Refused(format!(
            "the backup {} is missing or was altered; give the copy in that run's report to \
             `reset-connector-offsets` as its `file`",
            code(state.place.file(&reset.backup_file))
        ))
    })?;
    Ok(Some(document.offsets))
}
