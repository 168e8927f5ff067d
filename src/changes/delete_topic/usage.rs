//! Whether a topic is in use.

use crate::cluster::OffsetQuery;
use crate::context::{Context, Halt};
use crate::evidence::readers::{Group, Groups};
use crate::evidence::topics::log_bounds;
use crate::model::action::Activity;
use crate::model::topic::TopicInfo;
use crate::model::words::{code, listed};

/// What can be seen of a topic that no member of a group is reading.
pub struct Usage {
    topic: String,
    pub activity: Activity,
    pub groups: Groups,
}

impl Usage {
    /// Refuses a topic that a group is reading, or of which that cannot be ruled out.
    pub fn read(cx: &mut Context, topic: &TopicInfo) -> Result<Self, Halt> {
        let (name, groups) = (&topic.topic, Groups::all(cx.reader()?, cx.within()?)?);
        let active = groups
            .groups
            .iter()
            .filter(|group| group.may_be_reading(name));
        let active: Vec<String> = active.map(|group| code(&group.name)).collect();
        if !active.is_empty() {
            return Err(in_use(
                name,
                format!("it is read by {}. Stop the consumers first", listed(active)),
            ));
        }
        if let Some(gap) = groups.gaps.first() {
            return Err(Halt::Refused(format!(
                "lagbook cannot rule out that {} is in use. {gap}",
                code(name)
            )));
        }
        let commits = |group: &Group| {
            let own = group.commits.iter().filter(|(id, _)| id.topic == *name);
            (
                group.name.clone(),
                own.map(|(id, offset)| (id.partition, *offset)).collect(),
            )
        };
        let commits = groups.reading(name).map(commits).collect();
        let activity = Activity {
            commits,
            log_ends: log_bounds(cx, topic, OffsetQuery::End)?,
        };
        Ok(Self {
            topic: name.clone(),
            activity,
            groups,
        })
    }

    /// `period` says in words when `earlier` was read. A commit that has expired since is no sign
    /// of use.
    pub fn idle_since(&self, earlier: &Activity, period: &str) -> Result<(), Halt> {
        if self.activity.log_ends != earlier.log_ends {
            return Err(in_use(
                &self.topic,
                format!("it has been written to {period}. Stop the producers first"),
            ));
        }
        match self
            .activity
            .commits
            .iter()
            .find(|(group, commits)| earlier.commits.get(*group) != Some(commits))
        {
            Some((group, _)) => Err(in_use(
                &self.topic,
                format!(
                    "{} has committed on it {period}. Stop its consumers first",
                    code(group)
                ),
            )),
            None => Ok(()),
        }
    }
}

fn in_use(topic: &str, sign: String) -> Halt {
    Halt::Refused(format!("{} is in use: {sign}", code(topic)))
}
