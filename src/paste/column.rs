//! What a table's headings mean.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Column {
    Cluster,
    /// When the row was read.
    Time,
    Group,
    Topic,
    Partition,
    Committed,
    /// Where a share group's unfinished records begin. Beside a commit or a log end, it is the
    /// log's start.
    StartOffset,
    LogStart,
    LogEnd,
    Lag,
    /// A number that is of no use here.
    Figure,
    /// Kafka's tool prints `-` when there is none.
    ConsumerId,
    /// rpk and kcl print nothing when there is none.
    MemberId,
    /// A member beside a column of groups, and otherwise anyone's guess.
    Consumer,
    /// Client and host in one, from tools before Kafka 0.10.2.
    Owner,
    Instance,
    Host,
    Client,
    Error,
    State,
    MemberCount,
    PartitionCount,
    /// kafkactl's partition numbers.
    Assigned,
    /// Topics with their partition numbers.
    Assignment,
    /// What a member will own once the group has settled.
    TargetAssignment,
    Other,
}

impl Column {
    /// `name` is a heading's letters, in capitals.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "CLUSTER" | "CLUSTERID" | "CLUSTERNAME" | "KAFKACLUSTER" | "ENV" | "ENVIRONMENT"
            | "REGION" | "SITE" | "DATACENTER" | "NAMESPACE" => Self::Cluster,
            "TIME" | "TIMESTAMP" | "DATE" | "DATETIME" | "TS" | "TIMEUTC" => Self::Time,
            "GROUP" | "GROUPID" | "GROUPNAME" | "CONSUMERGROUP" | "CONSUMERGROUPID" => Self::Group,
            "TOPIC" | "TOPICNAME" => Self::Topic,
            "PARTITION" | "PARTITIONID" | "PID" => Self::Partition,
            "CURRENTOFFSET" | "OFFSET" | "CONSUMEROFFSET" | "COMMITTEDOFFSET" | "COMMITTED"
            | "GROUPOFFSET" => Self::Committed,
            "STARTOFFSET" => Self::StartOffset,
            "LOGSTARTOFFSET" | "OLDESTOFFSET" | "EARLIESTOFFSET" | "FIRSTOFFSET"
            | "LOWWATERMARK" => Self::LogStart,
            "LOGENDOFFSET" | "LOGSIZE" | "NEWESTOFFSET" | "LATESTOFFSET" | "LASTOFFSET"
            | "ENDOFFSET" | "HIGHWATERMARK" => Self::LogEnd,
            "LAG" | "OFFSETLAG" | "CONSUMERLAG" | "MESSAGESBEHIND" => Self::Lag,
            "LEADEREPOCH" | "LEAD" | "MEMBEREPOCH" => Self::Figure,
            "CONSUMERID" => Self::ConsumerId,
            "MEMBERID" | "MEMBER" => Self::MemberId,
            "CONSUMER" => Self::Consumer,
            "OWNER" => Self::Owner,
            "INSTANCEID" | "INSTANCE" | "GROUPINSTANCEID" => Self::Instance,
            "HOST" | "CLIENTHOST" => Self::Host,
            "CLIENTID" | "CLIENT" => Self::Client,
            "ERROR" | "LOADERR" => Self::Error,
            "STATE" => Self::State,
            "#MEMBERS" | "MEMBERS" => Self::MemberCount,
            "#PARTITIONS" => Self::PartitionCount,
            "ASSIGNEDPARTITIONS" => Self::Assigned,
            "ASSIGNMENT" | "CURRENTASSIGNMENT" => Self::Assignment,
            "TARGETASSIGNMENT" => Self::TargetAssignment,
            "COORDINATORID"
            | "COORDINATOR"
            | "ASSIGNMENTSTRATEGY"
            | "ASSIGNMENTS"
            | "CURRENTEPOCH"
            | "TARGETEPOCH"
            | "GROUPEPOCH"
            | "TARGETASSIGNMENTEPOCH"
            | "PROCESS"
            | "METADATA" => Self::Other,
            _ => return None,
        })
    }

    /// What a heading means among these others.
    pub fn among(self, all: &[Self]) -> Self {
        match self {
            Self::StartOffset if all.contains(&Self::Committed) || all.contains(&Self::LogEnd) => {
                Self::LogStart
            }
            Self::Consumer
                if all.contains(&Self::Group) && !all.iter().any(|it| it.names_member()) =>
            {
                Self::MemberId
            }
            other => other,
        }
    }

    pub fn is_numeric(self) -> bool {
        use Column::*;
        matches!(
            self,
            Partition | Committed | StartOffset | LogStart | LogEnd | Lag | Figure
        )
    }

    pub fn names_member(self) -> bool {
        matches!(self, Self::ConsumerId | Self::MemberId | Self::Owner)
    }
}
