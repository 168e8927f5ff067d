//! Runbooks: their YAML syntax, expressions and static checks.

mod block;
pub mod bounds;
mod coerce;
mod error;
mod expression;
mod fault;
mod input;
mod load;
mod reach;
mod reference;
mod schema;
mod signature;
pub mod spec;
mod step;
#[cfg(test)]
mod tests;
mod until;
mod value;
mod work;
mod yaml;

pub use block::{Block, flattened};
pub use error::StepError;
pub use expression::{ExpressionError, Scope, condition};
pub use fault::Faults;
pub use input::{Input, InputError, InputErrors, InputType};
pub use load::{load, load_stored};
pub use reach::{Reach, Sink};
pub use reference::step_reference;
pub use schema::schema;
pub use step::{Action, Retry, Step};
pub use until::{Patience, Reading};
pub use work::{Work, WorkError};

use crate::model::limits::Limits;
use crate::model::sources::Sources;
use error::Cause;
use spec::{Role, StepSpec, Type};
use value::Written;

pub type Map = serde_json::Map<String, serde_json::Value>;

/// A runbook that has passed every static check.
#[derive(Clone, Debug, Default)]
pub struct Runbook {
    pub name: String,
    pub description: String,
    pub inputs: Vec<Input>,
    pub steps: Vec<Step>,
    pub on_failure: Vec<Step>,
    /// The text of the report template.
    pub template: Option<String>,
    /// Its own limits, tightened by those of every runbook that it includes.
    pub limits: Limits,
    tickets: Vec<Written>,
    /// Empty in an included runbook: the outermost one holds every file.
    pub sources: Sources,
    /// The faulty comparisons of a runbook that a journal keeps, each with its file and line.
    pub doubts: Vec<String>,
}

impl Runbook {
    /// Whether its first step always reads a paste, which rules out a cluster.
    pub fn reads_a_paste(&self) -> bool {
        self.steps
            .first()
            .is_some_and(|step| step.has_role(Role::ReadsPaste) && step.when.is_none())
    }

    /// The kind of each step that it may run, those of its includes too.
    pub fn kinds(&self) -> Vec<&'static StepSpec> {
        fn of(step: &Step) -> Vec<&'static StepSpec> {
            match &step.action {
                Action::Kind(spec) => vec![*spec],
                Action::Include(included) => included.kinds(),
                Action::Block(it) => it.steps.iter().chain(&it.otherwise).flat_map(of).collect(),
                Action::Set => Vec::new(),
            }
        }
        self.steps
            .iter()
            .chain(&self.on_failure)
            .flat_map(of)
            .collect()
    }

    /// Gives each input its declared type or its default.
    pub fn bind_inputs(&self, given: &Map) -> Result<Map, InputErrors> {
        input::bind(&self.inputs, given)
    }

    /// Each as `DESTINATION:ID`. One that comes out empty, or is an unset input, is left out.
    pub fn tickets(&self, scope: &Scope) -> Result<Vec<String>, StepError> {
        let mut tickets = Vec::new();
        for written in &self.tickets {
            let Some(ticket) = written
                .text(Type::String, scope)?
                .filter(|ticket| !ticket.is_empty())
            else {
                continue;
            };
            check_ticket(&ticket).map_err(|cause| written.located(cause))?;
            tickets.push(ticket);
        }
        Ok(tickets)
    }
}

fn check_ticket(ticket: &str) -> Result<(), Cause> {
    match ticket.split_once(':') {
        Some((destination, id)) if !destination.is_empty() && !id.is_empty() => Ok(()),
        _ => Err(Cause::BadTicket {
            ticket: ticket.into(),
        }),
    }
}
