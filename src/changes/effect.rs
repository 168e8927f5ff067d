//! How the gate carries out an action.

use crate::cluster::Writer;
use crate::context::{Context, Halt};
use crate::journal::Outcome;

pub const NO_CLUSTER: &str = "this run has no cluster to write to";

/// What the gate needs from each kind of action. `items` are indices into the action.
pub trait Effect {
    /// Refuses unless the world is as the plan expects for these items.
    fn check(&self, cx: &mut Context, items: &[usize]) -> Result<(), Halt>;

    /// Splits the items into what one write can carry.
    fn batches(&self, items: Vec<usize>) -> Vec<Vec<usize>> {
        vec![items]
    }

    /// Writes, reads back, and gives an outcome for each item.
    fn apply(
        &self,
        cx: &mut Context,
        writer: Option<&dyn Writer>,
        plan: &str,
        items: &[usize],
    ) -> Vec<Outcome>;

    /// Finds out, without writing, what became of items that were sent earlier.
    fn settle(&self, cx: &mut Context, plan: &str, items: &[usize]) -> Result<Vec<Outcome>, Halt>;

    /// Whether sending an item twice is the same as sending it once.
    fn is_repeatable(&self) -> bool {
        false
    }
}
