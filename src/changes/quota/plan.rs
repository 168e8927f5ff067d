//! Plans quotas, and says which others have a say.

use std::collections::BTreeMap;

use super::{shown, typed};
use crate::changes::Draft;
use crate::changes::absolute::Absolute;
use crate::changes::checks::validate;
use crate::changes::reassign::throttle;
use crate::context::{Context, Halt};
use crate::model::action::AdminAction;
use crate::model::quota::{QuotaChange, QuotaEntity, QuotaKey, QuotaScope, Quotas};
use crate::model::reading::FaultKind;
use crate::model::words::{code, listed};

const NO_QUOTA: &str = "none";

/// `None` lifts the quota.
pub fn parse_rate(key: QuotaKey, text: &str) -> Result<Option<f64>, Halt> {
    if text.trim().eq_ignore_ascii_case(NO_QUOTA) {
        return Ok(None);
    }
    let rate = throttle::parse_rate(text).map_err(|_| {
        Halt::BadInput(format!(
            "{} must be 1KB a second or more, written like 10MB or 10485760, or `{NO_QUOTA}` to \
             lift the quota; {} is neither",
            code(key.name()),
            code(text)
        ))
    })?;
    Ok(Some(rate as f64))
}

/// It takes no notice of Ctrl-C, which must not keep a write from being read back.
pub(super) fn read(cx: &mut Context) -> Result<Quotas, Halt> {
    let quotas = (cx.reader()?.admin_reader()).quotas(cx.world.request_timeout);
    quotas.map_err(|fault| match fault.kind {
        FaultKind::Unsupported => Halt::Refused(
            "this cluster does not offer Kafka's requests for quotas; on a hosted service, set \
             them in its own console or API"
                .into(),
        ),
        _ => fault.into(),
    })
}

pub fn plan(
    cx: &mut Context,
    entity: &QuotaEntity,
    rates: &[(QuotaKey, Option<f64>)],
) -> Result<Draft, Halt> {
    let quotas = read(cx)?;
    let (mut changes, mut warnings) = (Vec::new(), Vec::new());
    for &(key, to) in rates {
        let change = QuotaChange {
            entity: entity.clone(),
            key,
            from: quotas.get(&(entity.clone(), key)).copied(),
            to,
        };
        if change.from != to {
            validate(cx, &change.request(&[0]))?;
        }
        warnings.extend(about_others(&change, &quotas));
        if (change.from, to) == (None, None) {
            let others = quotas.keys().filter(|(_, other)| *other == key);
            let others = listed(others.map(|(entity, _)| entity.to_string()));
            let others = if others.is_empty() { "nobody" } else { &others };
            warnings.push(format!(
                "Nothing is lifted, since {entity} has no {}. That is set for {others}.",
                code(key.name())
            ));
        }
        changes.push(AdminAction::SetQuota(change));
    }
    if entity.user == QuotaScope::Default || entity.client_id == QuotaScope::Default {
        warnings.push(format!(
            "This is a default: it applies to {entity} that has no quota of its own."
        ));
    }
    Ok(Draft {
        warnings,
        ..Draft::admin(cx, &typed(entity), changes)?
    })
}

/// `landed` has the earliest first.
pub fn undo(cx: &mut Context, landed: &[&QuotaChange]) -> Result<Vec<Draft>, Halt> {
    let mut spans = BTreeMap::new();
    for change in landed {
        let span = spans.entry((&change.entity, change.key));
        span.or_insert((change.from, change.to)).1 = change.to;
    }
    let (quotas, mut drafts) = (read(cx)?, Vec::new());
    for ((entity, key), (before, after)) in spans {
        let mut draft = plan(cx, entity, &[(key, before)])?;
        let now = quotas.get(&(entity.clone(), key)).copied();
        draft
            .warnings
            .extend((now != after && now != before).then(|| {
            format!(
                "Someone has changed the {} of {entity} since that run, and this overwrites it.",
                code(key.name())
            )
        }));
        drafts.push(draft);
    }
    Ok(drafts)
}

/// A broker applies only one of the quotas that fit a client.
fn about_others(change: &QuotaChange, quotas: &Quotas) -> Vec<String> {
    let QuotaChange { entity, key, .. } = change;
    let others = |rank: std::cmp::Ordering| {
        let fitting = quotas.iter().filter(|((other, of), _)| {
            of == key && other.overlaps(entity) && other.rank().cmp(&entity.rank()) == rank
        });
        let told = fitting.map(|((other, _), rate)| format!("{other}, {}", shown(Some(*rate))));
        Some(listed(told)).filter(|it| !it.is_empty())
    };
    let key = code(key.name());
    let stronger = others(std::cmp::Ordering::Greater).map(|others| {
        format!("This has no effect on a client that fits a more specific {key}: that of {others}.")
    });
    let weaker = others(std::cmp::Ordering::Less).filter(|_| change.to.is_none());
    let weaker = weaker.map(|others| {
        format!("Without it, another {key} may apply in its place: that of {others}.")
    });
    stronger.into_iter().chain(weaker).collect()
}
