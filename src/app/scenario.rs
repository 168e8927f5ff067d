//! Finds the scenario that a person names.

use super::Error;
use crate::cluster::rehearsal::Scenario;

pub fn find(name: &str) -> Result<Scenario, Error> {
    Scenario::find(name).map_err(Error::Usage)
}
