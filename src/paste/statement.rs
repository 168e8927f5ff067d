//! What a paste says, whatever its layout.

use crate::model::evidence::{Committed, PartitionSample};
use crate::model::group::{GroupKind, GroupState, Member};
use crate::model::partition::TopicPartition;
use crate::model::time::Timestamp;

pub(super) enum Statement {
    About(GroupKey, Fact),
    Problem(String),
}

/// Either may go unsaid.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct GroupKey {
    pub cluster: Option<String>,
    pub group: Option<String>,
}

pub(super) enum Fact {
    /// Said above the table that it goes with.
    Notice(GroupState),
    Summary(Summary),
    /// From a table of its own, before or after the offsets.
    State(GroupState, usize),
    /// Each with the number of partitions that it is said to own. An id may be empty.
    Members(Vec<(Member, usize)>),
    Offsets(Box<Table>),
}

/// The lines above the table of rpk, kcl and kaf.
#[derive(Default)]
pub(super) struct Summary {
    pub state: Option<GroupState>,
    pub members: Option<usize>,
    pub total_lag: Option<i64>,
}

/// One group's rows from one run of a tool.
#[derive(Default)]
pub(super) struct Table {
    pub at: Option<Timestamp>,
    pub kind: Option<GroupKind>,
    pub partitions: Vec<PartitionSample>,
    pub members: Vec<Member>,
    /// Some row did not say who owns it.
    pub owners_missing: bool,
    /// Kafka's columns were assumed.
    pub headless: bool,
    /// It has a mark such as `...`, or a row whose names are garbled.
    pub shortened: bool,
    /// It repeats an earlier row's partition, and a column that is not known may be what tells the
    /// two apart.
    pub ambiguous: bool,
    /// The tool's own total, and the sum of its LAG column.
    pub total_lag: Option<i64>,
    pub summed_lag: i64,
    pub damaged: Vec<TopicPartition>,
    pub miscounted: Vec<TopicPartition>,
}

impl Table {
    /// A paste may hold as many tables as rows, so a table starts small.
    pub fn new() -> Box<Self> {
        Box::new(Self {
            partitions: Vec::with_capacity(1),
            members: Vec::with_capacity(1),
            ..Self::default()
        })
    }

    /// Takes in another table of the same run, such as the next topic's.
    pub fn append(&mut self, other: Self) {
        fn join<T>(own: &mut Vec<T>, more: Vec<T>) {
            if own.is_empty() {
                *own = more
            } else {
                own.extend(more)
            }
        }
        join(&mut self.partitions, other.partitions);
        join(&mut self.members, other.members);
        join(&mut self.damaged, other.damaged);
        join(&mut self.miscounted, other.miscounted);
        (self.at, self.kind) = (self.at.max(other.at), self.kind.or(other.kind));
        self.owners_missing |= other.owners_missing;
        self.headless |= other.headless;
        self.shortened |= other.shortened;
        self.ambiguous |= other.ambiguous;
        self.total_lag = self
            .total_lag
            .into_iter()
            .chain(other.total_lag)
            .reduce(i64::saturating_add);
        self.summed_lag = self.summed_lag.saturating_add(other.summed_lag);
    }
}

/// Gives a partition whose log end is not shown the lag that a tool worked out. Tools print -1 for
/// none.
pub(super) fn apply_lag(partition: &mut PartitionSample, lag: Option<i64>) {
    match (partition.committed, lag.filter(|lag| *lag != -1)) {
        (Committed::At(offset), Some(lag)) if partition.log_end.is_none() => {
            partition.log_end = offset.checked_add(lag).filter(|end| *end >= 0);
        }
        (Committed::Unknown, Some(lag @ 0..)) => partition.reported_lag = Some(lag),
        _ => {}
    }
}

/// For tools that print no member id.
pub(super) fn member_name(client: &str, host: &str) -> String {
    format!("{client}@{}", host.trim_start_matches('/'))
}
