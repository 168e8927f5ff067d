//! How the gate carries out an action.

use std::time::Duration;

use crate::cluster::Writer;
use crate::context::{Context, Halt};
use crate::journal::Outcome;
use crate::model::plan::Plan;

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

    /// How long one process follows items that `apply` or `settle` found under way.
    fn follow_limit(&self) -> Duration {
        Duration::ZERO
    }

    /// Waits for such items, for no longer than is given, and gives an outcome for each.
    fn follow(
        &self,
        cx: &mut Context,
        plan: &str,
        items: &[usize],
        at_most: Duration,
    ) -> Result<Vec<Outcome>, Halt> {
        cx.sleep(at_most)?;
        self.settle(cx, plan, items)
    }

    /// The earlier action of the plan that this one takes back, item for item, also if the plan
    /// fails between the two. Both must be repeatable.
    fn cleans_up(&self, _plan: &Plan) -> Option<usize> {
        None
    }

    /// Whether sending an item twice is the same as sending it once.
    fn is_repeatable(&self) -> bool {
        false
    }
}
