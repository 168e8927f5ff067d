//! Finds the partitions that need an election.

use std::collections::BTreeSet;

use crate::changes::Draft;
use crate::cluster::admin::{AdminRequest, sizes};
use crate::context::{Context, Halt};
use crate::evidence::health::survey::{Survey, explained};
use crate::evidence::topics::{partitions_of, read_topic, topic_ids};
use crate::model::action::AdminAction;
use crate::model::admin::{Election, LeaderChange, brokers_text, size_text};
use crate::model::topic::PartitionInfo;
use crate::model::words::{code, counted, listed};

/// For one topic, or for all.
pub fn preferred(cx: &mut Context, topic: Option<&str>) -> Result<Draft, Halt> {
    let survey = survey(cx, topic)?;
    let live = survey.live();
    let (changes, left) = choose(
        &survey,
        |now| now.leader != now.replicas.first().copied(),
        |now| {
            (now.replicas.first().copied())
                .filter(|it| live.contains(it) && now.in_sync.contains(it))
        },
    );
    let mut draft = draft(cx, topic, &survey, changes, false)?;
    draft.warnings.extend(left_out(
        left,
        "the preferred replica is down or not in sync",
    ));
    Ok(draft)
}

pub fn unclean(cx: &mut Context, topic: Option<&str>, allow_loss: bool) -> Result<Draft, Halt> {
    let survey = survey(cx, topic)?;
    let live = survey.live();
    let (changes, left) = choose(
        &survey,
        |now| now.leader.is_none(),
        |now| now.replicas.iter().copied().find(|it| live.contains(it)),
    );
    if changes.is_empty() && !left.is_empty() {
        return Err(Halt::Refused(format!(
            "no replica of {} is on a live broker, so none can be elected; bring one back",
            listed(left)
        )));
    }
    let loss = loss(cx, &changes, &live)?;
    if let Some(loss) = loss.as_ref().filter(|_| !allow_loss) {
        return Err(Halt::Refused(format!(
            "this can lose records, which needs `allow_loss`. {loss}"
        )));
    }
    let mut limits = cx.state().start.limits.iter();
    if loss.is_some() && limits.any(|limits| limits.max_skipped.is_some()) {
        return Err(Halt::Refused(
            "nobody can count what an unclean election loses, so the limit `max_skipped` refuses it"
                .into(),
        ));
    }
    let mut draft = draft(cx, topic, &survey, changes, true)?;
    draft.warnings.extend(loss);
    draft
        .warnings
        .extend(left_out(left, "no replica is on a live broker"));
    Ok(draft)
}

fn survey(cx: &mut Context, topic: Option<&str>) -> Result<Survey, Halt> {
    let Some(topic) = topic else {
        return Survey::of_replicas(cx);
    };
    let mut survey = Survey::of_brokers(cx)?;
    survey.topics = vec![read_topic(cx, topic)?];
    Ok(survey)
}

/// The elections, and the names of the partitions that need one and have no candidate.
fn choose(
    survey: &Survey,
    needs: impl Fn(&PartitionInfo) -> bool,
    candidate: impl Fn(&PartitionInfo) -> Option<i32>,
) -> (Vec<LeaderChange>, Vec<String>) {
    let (mut changes, mut left) = (Vec::new(), Vec::new());
    for (id, now) in partitions_of(&survey.topics) {
        match candidate(now) {
            _ if !needs(now) => {}
            None => left.push(code(id)),
            Some(to) => changes.push(LeaderChange {
                id,
                replicas: now.replicas.clone(),
                from: now.leader,
                to,
            }),
        }
    }
    (changes, left)
}

fn left_out(names: Vec<String>, why: &str) -> Option<String> {
    let count = counted(names.len(), "partition");
    (!names.is_empty()).then(|| format!("Left out, since {why}: {count} ({}).", listed(names)))
}

fn loss(cx: &mut Context, changes: &[LeaderChange], live: &[i32]) -> Result<Option<String>, Halt> {
    if changes.is_empty() {
        return Ok(None);
    }
    let replicas = changes.iter().flat_map(|row| row.replicas.iter().copied());
    let down: BTreeSet<i32> = replicas.filter(|broker| !live.contains(broker)).collect();
    let copies: Vec<_> = changes.iter().map(|row| (row.id.clone(), row.to)).collect();
    let sizes = sizes(cx.reader()?, &copies, cx.within()?);
    let kept = copies.iter().zip(sizes).map(|((id, broker), size)| {
        let size = size.map_or_else(|_| "an unknown amount".into(), size_text);
        format!("{size} of {} on broker {broker}", code(id))
    });
    Ok(Some(format!(
        "Every record that the new leaders lack is lost for good, also if it was acknowledged. How \
         many cannot be known while broker {} is down, and it drops them when it comes back. What \
         stays is {}. A group whose commit lies past the new end follows its `auto.offset.reset`, \
         or misses new records.",
        brokers_text(&Vec::from_iter(down)),
        listed(kept)
    )))
}

fn draft(
    cx: &mut Context,
    topic: Option<&str>,
    survey: &Survey,
    partitions: Vec<LeaderChange>,
    unclean: bool,
) -> Result<Draft, Halt> {
    let mut action = None;
    if let Some(first) = partitions.first() {
        let request = AdminRequest::Elect {
            partitions: vec![first.id.clone()],
            unclean,
        };
        (cx.reader()?.admin_reader().validate(&request, cx.within()?)).map_err(|fault| {
            Halt::Failed(format!("cannot elect leaders: {}", explained(&fault)))
        })?;
        let names: BTreeSet<&String> = partitions.iter().map(|row| &row.id.topic).collect();
        let mut topic_ids = topic_ids(&survey.topics);
        topic_ids.retain(|topic, _| names.contains(topic));
        action = Some(AdminAction::Elect(Election {
            unclean,
            topic_ids,
            partitions,
        }));
    }
    Ok(Draft {
        warnings: survey.gaps.clone(),
        ..Draft::admin(cx, topic.unwrap_or("leaders"), action)?
    })
}
