//! Which of an entry's alerts fire, as far as notifications tell. They come late or twice, and a
//! silence ends them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::alert::{Alert, AlertGroup, Status};
use crate::model::time::{Timestamp, between};

/// An alert that is not heard of for this long has ended unseen. Alertmanager repeats every four
/// hours by default.
pub const FORGOTTEN_AFTER: Duration = Duration::from_secs(24 * 3600);
/// Alerts that are not heard of for this long may be silenced, so they do not stand in for one that
/// begins later.
pub const QUIET_AFTER: Duration = Duration::from_secs(1800);
/// For this long after its end, an alert that fires again with the same start is a late copy.
const LATE_COPIES: Duration = Duration::from_secs(600);
const MAX_ALERTS: usize = 10_000;
const MAX_GROUPS: usize = 16;

/// By identity.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tracker(BTreeMap<String, Tracked>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Tracked {
    /// The latest start that it has had. A sender that merges alerts moves the start back, and the
    /// alert goes on.
    began: Option<Timestamp>,
    /// When it began the time before.
    #[serde(default)]
    began_before: Option<Timestamp>,
    last: Timestamp,
    firing: bool,
    /// The ids of the senders' groups that have listed it.
    #[serde(default)]
    groups: BTreeSet<String>,
}

/// What a notification means for the entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transition {
    Began,
    GoesOn,
    Resolved,
    /// Its last alerts are no longer reported, and nobody said that they are resolved.
    Lapsed,
}

impl Tracked {
    fn is_remembered(&self, now: Timestamp) -> bool {
        between(self.last, now)
            < if self.firing {
                FORGOTTEN_AFTER
            } else {
                LATE_COPIES
            }
    }

    fn is_late_copy(&self, alert: &Alert) -> bool {
        match (self.firing, alert.status, alert.starts_at) {
            (true, Status::Firing, _) | (true, _, None) | (false, Status::Firing, None) => false,
            (true, Status::Resolved, start) if start >= self.began => false,
            // An earlier start is that of the time before only if that was over when this time
            // began.
            (true, Status::Resolved, start) => alert
                .ends_at()
                .map_or(start == self.began_before, |end| Some(end) <= self.began),
            (false, _, start) => start <= self.began,
        }
    }
}

impl Tracker {
    /// Takes the alerts of one notification together, so that one ending as another starts closes
    /// nothing.
    pub fn receive(
        &mut self,
        alerts: &[&Alert],
        group: &AlertGroup,
        now: Timestamp,
    ) -> Option<Transition> {
        self.0
            .retain(|_, alert| alert.firing || alert.is_remembered(now));
        let before: Vec<_> = self
            .firing()
            .map(|(id, alert)| (id.clone(), alert.began))
            .collect();
        let news: Vec<&Alert> = alerts
            .iter()
            .copied()
            .filter(|alert| self.receive_one(alert, group, now))
            .collect();
        let fired = || news.iter().filter(|alert| alert.status == Status::Firing);
        let resolved = before.iter().any(|(id, _)| !self.0[id].firing);

        let last_heard = before.iter().map(|(id, _)| self.0[id].last).max();
        let is_superseded = last_heard.is_some_and(|last| {
            between(last, now) >= QUIET_AFTER && fired().any(|alert| alert.starts_at > Some(last))
        });
        self.0.retain(|id, alert| {
            let has_left = group
                .id
                .as_ref()
                .is_some_and(|group| alert.groups.contains(group))
                && group
                    .members
                    .as_ref()
                    .is_some_and(|members| !members.contains(id));
            // Such an alert is dropped, not marked as ended: when a silence expires, it is back
            // with the same start.
            !alert.firing
                || alert.is_remembered(now) && !has_left && !(is_superseded && alert.last < now)
        });

        // Alerts that all start anew have ended in between, though nobody said so.
        let goes_on = before
            .iter()
            .any(|(id, began)| self.0.get(id).is_some_and(|alert| alert.began == *began));
        match self.firing().next() {
            None if resolved => Some(Transition::Resolved),
            None => (!before.is_empty()).then_some(Transition::Lapsed),
            Some(_) if !goes_on => Some(Transition::Began),
            // Also after an end: the alerts that seem to remain may be silenced, and the group well
            // again.
            Some(_) => (resolved || fired().next().is_some()).then_some(Transition::GoesOn),
        }
    }

    /// Whether it is news.
    fn receive_one(&mut self, alert: &Alert, group: &AlertGroup, now: Timestamp) -> bool {
        let (identity, firing) = (alert.identity(), alert.status == Status::Firing);
        if self
            .0
            .get(&identity)
            .map_or(self.0.len() >= MAX_ALERTS, |known| {
                known.is_late_copy(alert)
            })
        {
            return false;
        }
        let new = Tracked {
            began: alert.starts_at,
            began_before: None,
            last: now,
            firing,
            groups: BTreeSet::new(),
        };
        let known = self.0.entry(identity).or_insert(new);
        if alert.starts_at > known.began {
            (known.began_before, known.began) = (known.began, alert.starts_at);
        }
        (known.last, known.firing) = (now, firing);
        if known.groups.len() < MAX_GROUPS {
            known.groups.extend(group.id.clone());
        }
        true
    }

    /// The senders' groups whose next notification may show that an alert has left.
    pub fn groups(&self) -> BTreeSet<String> {
        self.firing()
            .flat_map(|(_, alert)| alert.groups.iter().cloned())
            .collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn firing(&self) -> impl Iterator<Item = (&String, &Tracked)> {
        self.0.iter().filter(|(_, alert)| alert.firing)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Transition::{Began, GoesOn, Lapsed, Resolved};
    use super::*;
    use crate::serve::alerts::alert::Notification;

    /// Each notification is a minute of the day, perhaps a group's key and a colon, and alerts such
    /// as `a+1` or `a-1-5`: a name, firing or not, when it began, and perhaps when it ended. A
    /// key with `!` is of a truncated notification.
    fn transitions(notifications: &[(i64, &str)]) -> Vec<Transition> {
        let time = |minute: i64| Timestamp::from_timestamp(minute * 60, 0).unwrap();
        let alert = |word: &str| {
            let status = if word.contains('+') {
                "firing"
            } else {
                "resolved"
            };
            let times: Vec<_> = word[2..]
                .split('-')
                .map(|minute| time(minute.parse().unwrap()))
                .collect();
            json!({ "status": status, "labels": { "n": word[..1] }, "startsAt": times[0], "endsAt": times.get(1) })
        };
        let mut tracker = Tracker::default();
        let receive = |(minute, text): &(i64, &str)| {
            let (key, words) = text.split_once(':').unwrap_or(("", text));
            let alerts: Vec<_> = words.split_whitespace().map(alert).collect();
            let truncated = key.matches('!').count();
            let body = json!({ "groupKey": key.replace('!', ""), "truncatedAlerts": truncated, "alerts": alerts });
            let notification: Notification = serde_json::from_value(body).unwrap();
            tracker.receive(
                &notification.alerts.iter().collect::<Vec<_>>(),
                &notification.group(),
                time(*minute),
            )
        };
        notifications.iter().filter_map(receive).collect()
    }

    #[test]
    fn an_entry_closes_with_its_last_alert() {
        let heard = transitions(&[(1, "a+0 b+0"), (2, "a-0 b+0"), (3, "b-0 c+2"), (4, "c-2")]);
        assert_eq!(heard, [Began, GoesOn, GoesOn, Resolved]);
    }

    #[test]
    fn late_copies_change_nothing() {
        for end in ["g: a-0", "g: a-0-2"] {
            let heard = transitions(&[
                (1, "g: a+0"),
                (2, end),
                (3, "g: a+0"),
                (3, end),
                (5, "g: a+4"),
                (6, end),
            ]);
            assert_eq!(heard, [Began, Resolved, Began]);
        }
        assert_eq!(transitions(&[(1, "a-0"), (1, "a+0")]), []);
    }

    #[test]
    fn a_start_that_moves_earlier_is_the_same_alert() {
        for end in ["a-2", "a-2-9"] {
            let heard = transitions(&[(6, "a+5"), (7, "a+2"), (8, "a+5"), (9, end), (10, "a+5")]);
            assert_eq!(heard, [Began, GoesOn, GoesOn, Resolved]);
            assert_eq!(transitions(&[(6, "a+5"), (9, end)]), [Began, Resolved]);
        }
        assert_eq!(
            transitions(&[(1, "a+0"), (2, "a-0-2"), (5, "a+4"), (6, "a-0-6")]),
            [Began, Resolved, Began, Resolved]
        );
    }

    #[test]
    fn an_alert_that_leaves_its_group_is_over_until_it_is_back() {
        assert_eq!(
            transitions(&[(1, "g: a+0 b+0"), (2, "g: b-0")]),
            [Began, Resolved]
        );
        assert_eq!(
            transitions(&[(1, "g: a+0"), (3, "g: b+2"), (4, "g: b-2")]),
            [Began, Began, Resolved]
        );
        assert_eq!(
            transitions(&[(1, "g: a+0"), (2, "g:"), (3, "g: a+0")]),
            [Began, Lapsed, Began]
        );
    }

    #[test]
    fn another_group_or_a_truncated_list_ends_nothing() {
        assert_eq!(
            transitions(&[(1, "g: a+0"), (2, "h:"), (3, "g!:"), (4, "")]),
            [Began]
        );
    }

    #[test]
    fn an_end_that_was_never_sent_does_not_hide_the_next_time() {
        assert_eq!(transitions(&[(1, "a+0"), (60, "a+59")]), [Began, Began]);
        assert_eq!(
            transitions(&[(1, "g: a+0"), (40, "h: b+39"), (41, "h: b-39")]),
            [Began, Began, Resolved]
        );
    }

    #[test]
    fn groups_that_repeat_slowly_in_turn_stay_one_entry() {
        let heard = transitions(&[
            (1, "g: a+0"),
            (100, "h: b+99"),
            (241, "g: a+0"),
            (340, "h: b+99"),
            (481, "g: a+0"),
        ]);
        assert_eq!(heard, [Began, Began, GoesOn, GoesOn, GoesOn]);
    }

    #[test]
    fn an_alert_that_is_not_heard_of_for_a_day_lapses() {
        assert_eq!(
            transitions(&[(1, "a+0"), (1440, ""), (1441, ""), (1442, "")]),
            [Began, Lapsed]
        );
        assert_eq!(transitions(&[(1, "a+0"), (2000, "a-0")]), [Began, Resolved]);
    }
}
