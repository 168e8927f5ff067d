//! Who will see the records, besides the groups that set them aside.

use std::collections::BTreeSet;

use super::request::Request;
use super::route::Route;
use crate::changes::Draft;
use crate::context::{Context, Halt};
use crate::evidence::group_scan;
use crate::evidence::readers::Groups;
use crate::model::group::GroupKind;
use crate::model::words::{code, listed};

/// Refuses to let others see records twice, unless the operator chose the target.
pub fn check(
    cx: &mut Context,
    routes: &[Route],
    request: &Request,
    draft: &mut Draft,
) -> Result<(), Halt> {
    let readers = Readers::read(cx)?;
    let total = routes.len();
    for routes in routes.chunk_by(|a, b| a.target.topic == b.target.topic) {
        let topic = &routes[0].target.topic;
        let (name, reading) = (code(topic), readers.of(topic));
        let letters = routes.iter().flat_map(|route| &route.letters);
        let owners: BTreeSet<_> = letters.map(|letter| &letter.groups).collect();
        // A dead letter that names no group can only be from a topic's sole reader.
        let is_other = |group: &&String| {
            owners.iter().any(|owners| match owners.is_empty() {
                true => reading.len() > 1,
                false => !owners.contains(*group),
            })
        };
        let others = listed(reading.iter().copied().filter(is_other).map(code));
        if *topic != routes[0].origin.topic {
            draft.warnings.push(match listed(reading.iter().map(code)) {
                groups if groups.is_empty() => format!("No group is seen to read {name}."),
                groups => format!("{name} is read by {groups}, which will get these records."),
            });
            continue;
        }
        let risk = match (&readers.doubt, others.is_empty()) {
            (None, true) => continue,
            (None, false) => format!("{others} would see these records twice in {name}"),
            (Some(doubt), true) => {
                format!("other groups may read {name}, and would see these records twice: {doubt}")
            }
            (Some(doubt), false) => format!(
                "{others} would see these records twice in {name}, and other groups may: {doubt}"
            ),
        };
        if request.to.is_none() {
            let accept = request.command_with(|it| {
                it.to = Some(topic.clone());
                if routes.len() < total {
                    it.topic = Some(topic.clone());
                }
            });
            return Err(Halt::Refused(format!(
                "{risk}. Choose the target: give `--to` a topic that only the group that missed \
                 them reads, or accept that with {accept}"
            )));
        }
        draft
            .warnings
            .push(format!("By your choice of target, {risk}."));
    }
    Ok(())
}

struct Readers {
    groups: Groups,
    /// Each share group with each topic that it has offsets on.
    shares: BTreeSet<(String, String)>,
    /// Why there may be more.
    doubt: Option<String>,
}

impl Readers {
    fn read(cx: &mut Context) -> Result<Self, Halt> {
        let reader = cx.reader()?;
        let (groups, admin) = (Groups::all(reader, cx.within()?)?, reader.admin_reader());
        let mut doubt = (groups.gaps.first()).map(|gap| gap.trim_end_matches('.').to_owned());
        doubt = group_scan::why_hidden(reader, cx.within()?).or(doubt);
        let share_groups = (groups.groups.iter())
            .filter(|group| (group.info.as_ref()).is_some_and(|it| it.kind == GroupKind::Share));
        let names: Vec<String> = share_groups.map(|group| group.name.clone()).collect();
        let mut shares = BTreeSet::new();
        for (name, offsets) in names.iter().zip(admin.share_offsets(&names, cx.within()?)) {
            match offsets {
                Ok(offsets) => {
                    shares.extend(offsets.into_keys().map(|id| (name.clone(), id.topic)))
                }
                Err(fault) => {
                    doubt = Some(format!("what {} reads is unknown: {fault}", code(name)))
                }
            }
        }
        Ok(Self {
            groups,
            shares,
            doubt,
        })
    }

    fn of<'a>(&'a self, topic: &'a str) -> BTreeSet<&'a String> {
        let shares = self.shares.iter().filter(|(_, read)| read == topic);
        let groups = self.groups.reading(topic).map(|group| &group.name);
        groups.chain(shares.map(|(name, _)| name)).collect()
    }
}
