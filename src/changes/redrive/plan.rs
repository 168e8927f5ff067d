//! Plans to send dead letters back.

use std::collections::BTreeSet;

use super::earlier::{self, Attempts};
use super::headers::MARK;
use super::request::Request;
use super::route::{Route, routes};
use super::select::{others_remark, select};
use super::{compaction, originals, readers};
use crate::changes::Draft;
use crate::changes::copy::plan::COPY_BUDGET;
use crate::context::{Context, Halt};
use crate::evidence::past_plans;
use crate::evidence::topics::{read_topic, topic_ids};
use crate::model::action::{Action, AdminAction, RedriveAction, RedrivenRecord};
use crate::model::topic::TopicInfo;
use crate::model::words::{code, counted, listed, number};

pub fn plan(cx: &mut Context, request: &Request) -> Result<Draft, Halt> {
    let request = &with_exact_plan(cx, request)?;
    let dlq = read_topic(cx, &request.dlq)?;
    let mut draft = Draft::admin(cx, &dlq.topic, [])?;
    let selected = select(cx, &dlq, request, &mut draft)?;
    let mut routes = routes(cx, &dlq.topic, request.to.as_deref(), selected.letters)?;
    let origins: BTreeSet<_> = routes.iter().map(|route| route.origin.clone()).collect();
    let past = past_plans::find(cx, |past| {
        let plan = &past.state.plan;
        plan.redrives().next().is_some() || plan.moves().any(|row| origins.contains(&row.id))
    })?;
    let attempts = Attempts::on(&dlq, &past);
    let unsent = selected.others.iter().filter(|it| !attempts.have_sent(it));
    draft.remarks.extend(others_remark(request, unsent.count()));

    earlier::leave_out_sent(cx, &mut routes, &attempts, &selected.returned, &mut draft)?;
    originals::compare(cx, &mut routes, &mut draft)?;
    compaction::guard(cx, &mut routes, request.allow_loss, &mut draft)?;
    keep_within_budget(&mut routes, &mut draft);
    routes.retain(|route| !route.letters.is_empty());
    if routes.is_empty() {
        let remark = format!("Nothing to send from {}.", code(&dlq.topic));
        draft.remarks.insert(0, remark);
        return Ok(draft);
    }
    readers::check(cx, &routes, request, &mut draft)?;
    attempts.warn(&routes, &mut draft);
    originals::warn_of_unfinished_skips(&routes, &past, &mut draft);
    originals::warn_of_rewinds(&routes, &past, &mut draft);
    describe(&dlq.topic, &routes, &mut draft);
    draft.actions = routes.into_iter().map(|it| action(&dlq, it)).collect();
    Ok(draft)
}

/// A person approves a plan with bounds, but dead letters name the exact plan that followed it.
fn with_exact_plan(cx: &mut Context, request: &Request) -> Result<Request, Halt> {
    let mut request = request.clone();
    if request.plan.is_some() {
        let following = past_plans::find(cx, |past| {
            past.state.plan.follows == request.plan && past.state.plan.moves().next().is_some()
        })?;
        let exact = following.first().map(|past| past.state.plan.id.clone());
        request.plan = exact.or(request.plan);
    }
    Ok(request)
}

/// As much as one skip sets aside. The rest is the next run's, and stays in order.
fn keep_within_budget(routes: &mut [Route], draft: &mut Draft) {
    let (mut records, mut bytes, mut rest) = (0, 0, 0);
    for route in routes {
        route.letters.retain(|letter| {
            let fits = records < COPY_BUDGET.records && bytes < COPY_BUDGET.bytes;
            (records, bytes) = (records + 1, bytes + letter.size);
            rest += usize::from(!fits);
            fits
        });
    }
    if rest > 0 {
        draft.warnings.push(format!(
            "One plan takes {} records or {} MiB. Redrive again for the other {}.",
            number(COPY_BUDGET.records),
            COPY_BUDGET.bytes >> 20,
            counted(rest, "record")
        ));
    }
}

fn describe(dlq: &str, routes: &[Route], draft: &mut Draft) {
    let letters = || routes.iter().flat_map(|route| &route.letters);
    let targets: BTreeSet<&String> = routes.iter().map(|route| &route.target.topic).collect();
    if let (Some(only), 1) = (targets.first(), targets.len()) {
        draft.subject = (*only).clone();
    }
    let mut remarks = vec![
        format!(
            "Send {} from {} to {}, in the order of their origin.",
            counted(letters().count(), "record"),
            code(dlq),
            listed(targets.iter().map(code))
        ),
        format!(
            "Keys, values and the original headers are unchanged. The dead-letter headers are \
             removed, and {} is added, so that no record is sent twice.",
            code(MARK)
        ),
        "The records are stamped with the time of sending, since retention could delete an old \
         timestamp at once."
            .into(),
    ];
    remarks.append(&mut draft.remarks);
    draft.remarks = remarks;

    let culprits = letters().filter(|letter| letter.is_culprit).count();
    if culprits > 0 {
        draft.warnings.push(format!(
            "This sends {}. The consumer will fail again, unless it has been fixed.",
            counted(culprits, "culprit")
        ));
    }
    let moved = (routes.iter()).filter(|it| it.origin.partition != it.target.partition);
    let moved = listed(moved.map(|it| format!("{} to {}", code(&it.origin), code(&it.target))));
    if !moved.is_empty() {
        draft.warnings.push(format!(
            "The target has fewer partitions, so records go from {moved}. Other records of their \
             keys may be on another partition."
        ));
    }
    draft.warnings.extend([
        "These records now come after newer ones, also after newer ones with the same key.".into(),
        "There is no undo: consumers will process the records, and nothing takes them back.".into(),
    ]);
}

fn action(dlq: &TopicInfo, route: Route) -> Action {
    let groups = route.letters.iter().flat_map(|letter| &letter.groups);
    let groups: BTreeSet<String> = groups.cloned().collect();
    let records = route.letters.into_iter().map(|letter| RedrivenRecord {
        offset: letter.id.offset,
        dlq_partition: letter.copies[0].0,
        dlq_offset: letter.copies[0].1,
        sha256: letter.sha256,
        culprit: letter.is_culprit,
    });
    Action::Admin(AdminAction::Redrive(RedriveAction {
        dlq: dlq.topic.clone(),
        origin: route.origin,
        target: route.target,
        groups,
        topic_ids: topic_ids(&[dlq.clone(), route.topic]),
        log_end: route.log.end,
        guards_keys: route.guards_keys,
        records: records.collect(),
    }))
}
