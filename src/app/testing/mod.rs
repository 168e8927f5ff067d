//! Runs runbook tests, and gives them and the demo a place to run in.

mod case;
mod discover;
mod expect;
mod sandbox;
mod script;

use std::sync::Arc;

use serde_json::Value;

use self::case::Case;
use self::script::Script;
use super::{Error, UndoSource, library, scenario};
use crate::host::identity::Surroundings;
use crate::host::interrupt::Interrupt;
use crate::runbook::Map;

pub use case::Suite;
pub use discover::{SUFFIX, discover};
pub use sandbox::Sandbox;

impl Suite {
    /// Runs one of its cases, and gives a sentence for each thing that was not as expected. Paths
    /// count from the working folder.
    pub fn run(
        &self,
        case: &Case,
        surroundings: Surroundings,
        interrupt: &Interrupt,
    ) -> Vec<String> {
        self.attempt(case, surroundings, interrupt)
            .unwrap_or_else(|error| vec![error.to_string()])
    }

    fn attempt(
        &self,
        case: &Case,
        surroundings: Surroundings,
        interrupt: &Interrupt,
    ) -> Result<Vec<String>, Error> {
        let named = |key: &str, own: &Option<String>, shared: &Option<String>| {
            let missing = || {
                Error::Usage(format!(
                    "name a `{key}`, in the test or at the top of its file"
                ))
            };
            own.clone().or_else(|| shared.clone()).ok_or_else(missing)
        };
        let runbook = library::load(&named("runbook", &case.runbook, &self.runbook)?, None)?;
        let scenario = scenario::find(&named("scenario", &case.scenario, &self.scenario)?)?;
        let scenario = scenario.with(&self.additions(case)).map_err(Error::usage)?;
        let script = Arc::new(Script::new(case));
        let sandbox = Sandbox::open(scenario, script.clone(), surroundings, interrupt)?;

        let mut inputs = self.inputs.clone();
        inputs.extend(case.inputs.clone());
        inputs.retain(|_, value| *value != Value::Null);
        let result = super::start(&sandbox.options, runbook, &inputs);
        let mut faults = case.expect.faults(&result);
        faults.extend(script.unasked());
        if case.undo.is_some() && result.is_err() {
            faults.push("the test expects an `undo`, but no run began".into());
        }
        if let (Some(expected), Ok(outcome)) = (&case.undo, &result) {
            script.approve_everything();
            let undone = super::undo(
                &sandbox.options,
                &UndoSource::Run(outcome.run.id.clone()),
                Map::new(),
            );
            faults.extend(
                expected
                    .faults(&undone)
                    .into_iter()
                    .map(|fault| format!("in the undo: {fault}")),
            );
        }
        Ok(faults)
    }
}
