//! Writes a quota, and reads it back.

use super::plan::read;
use super::shown;
use crate::changes::Progress;
use crate::changes::absolute::{Absolute, Seen};
use crate::changes::checks::drift;
use crate::cluster::admin::AdminRequest;
use crate::context::{Context, Halt};
use crate::model::action::{Action, AdminAction};
use crate::model::quota::QuotaChange;
use crate::model::words::code;

impl Absolute for QuotaChange {
    fn expect(&self, cx: &mut Context, _: &[usize]) -> Result<(), Halt> {
        // The planned value is this run's doing only if it has sent it.
        let is_sent = (cx.state().plans.iter().flat_map(Progress::of_each)).any(|it| {
            matches!(it.action(), Action::Admin(AdminAction::SetQuota(quota)) if quota == self)
                && it.state.outcome(it.index, 0).is_some()
        });
        match now(self, cx)? {
            rate if rate == self.from || is_sent && rate == self.to => Ok(()),
            rate => Err(drift(changed(self, rate))),
        }
    }

    fn request(&self, _: &[usize]) -> AdminRequest {
        AdminRequest::SetQuota {
            entity: self.entity.clone(),
            key: self.key,
            rate: self.to,
        }
    }

    fn look(&self, cx: &mut Context, _: &[usize]) -> Result<Vec<Seen>, Halt> {
        Ok(vec![match now(self, cx)? {
            rate if rate == self.to => Seen::AsPlanned,
            rate if rate == self.from => Seen::AsBefore,
            rate => Seen::Otherwise(changed(self, rate)),
        }])
    }
}

fn now(change: &QuotaChange, cx: &mut Context) -> Result<Option<f64>, Halt> {
    Ok(read(cx)?.remove(&(change.entity.clone(), change.key)))
}

fn changed(change: &QuotaChange, rate: Option<f64>) -> String {
    let (key, entity) = (code(change.key.name()), &change.entity);
    format!("the {key} of {entity} has changed to {}", shown(rate))
}
