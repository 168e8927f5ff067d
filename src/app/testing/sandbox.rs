//! Where a script may approve plans, because nothing real is in reach.

use std::sync::Arc;

use tempfile::TempDir;

use crate::app::{Error, Options, Target};
use crate::host::identity::Surroundings;
use crate::host::interrupt::Interrupt;
use crate::host::person::Person;
use crate::model::words::code;
use crate::rehearsal::{Rehearsal, Scenario};
use crate::store::Store;

/// A rehearsal, no destination for reports, and a state folder that goes when this does.
pub struct Sandbox {
    pub options: Options,
    pub rehearsal: Rehearsal,
    _folder: TempDir,
}

impl Sandbox {
    pub fn open(
        scenario: Scenario,
        person: Arc<dyn Person>,
        surroundings: Surroundings,
        interrupt: &Interrupt,
    ) -> Result<Self, Error> {
        if scenario.reaches_outside() {
            return Err(Error::Usage(format!(
                "scenario {} has a stand-in with `real: true`, and scripted approval must reach \
                 nothing real; give its answer instead",
                code(&scenario.name)
            )));
        }
        let folder = tempfile::Builder::new()
            .prefix("lagbook-")
            .tempdir()
            .map_err(|error| {
                Error::Failed(format!(
                    "cannot make a temporary folder: {error}; set `TMPDIR` to one that can be \
                     written"
                ))
            })?;
        let rehearsal = Rehearsal::open(&scenario, None).map_err(Error::failed)?;
        let options = Options {
            target: Target::Staged(Box::new(scenario), rehearsal.clone()),
            hold_reports: true,
            person,
            interrupt: interrupt.clone(),
            name: Some("on-call".into()),
            ..Options::new(Store::at(folder.path()), surroundings)
        };
        Ok(Self {
            options,
            rehearsal,
            _folder: folder,
        })
    }
}
