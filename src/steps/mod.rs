//! The kinds of step, a file each.

pub mod change;
mod context;
mod flow;
mod halt;
pub mod inspecting;
pub mod looking;
pub mod outside;
pub mod topics;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

pub use context::{Context, Displayed, Gatekeeper, Replies, World};
pub use halt::Halt;

use crate::model::bulk;
use crate::runbook::spec::{Argument, StepSpec, Type};

pub const ALLOW_LOSS: Argument = Argument::with_default(
    "allow_loss",
    Type::Boolean,
    "false",
    "Consent to the loss of records that nobody named. The plan still says what is lost, and needs approval.",
);

pub struct StepKind {
    pub spec: StepSpec,
    /// Gives the step's output. It may be run again after a crash, so it changes nothing but through the gate.
    pub run: fn(&mut Context, Arguments) -> Result<Value, Halt>,
}

pub fn kinds() -> impl Iterator<Item = &'static StepKind> {
    [looking::KINDS, change::KINDS, flow::KINDS, outside::KINDS, topics::KINDS, inspecting::KINDS]
        .into_iter()
        .flatten()
        .copied()
}

pub fn catalog() -> Vec<&'static StepSpec> {
    kinds().map(|kind| &kind.spec).collect()
}

/// A step's arguments, already of the types that its spec declares.
#[derive(Clone)]
pub struct Arguments(pub Map<String, Value>);

impl Arguments {
    pub fn parse<T: DeserializeOwned>(self) -> Result<T, Halt> {
        serde_json::from_value(Value::Object(self.0)).map_err(|error| Halt::BadInput(format!("bad argument: {error}")))
    }
}

pub fn output(value: impl Serialize) -> Result<Value, Halt> {
    serde_json::to_value(value).map_err(|error| Halt::Failed(format!("cannot record the step's output: {error}")))
}

/// A field of a step's output that tells of this many partitions.
pub fn bulky(items: impl Serialize, partitions: usize) -> Result<Value, Halt> {
    bulk::list(items, partitions).map_err(|error| Halt::Failed(format!("cannot record the step's output: {error}")))
}
