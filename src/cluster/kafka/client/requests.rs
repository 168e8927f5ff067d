//! Every request that lagbook sends, the versions of it that it speaks, and whether it may be sent
//! twice.

use kafka_protocol::messages::{self, ApiKey};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, VersionRange};

use super::handwritten;

/// The crate's own trait of this name comes only with its code for brokers, which would double its
/// build.
pub trait Request: Encodable + HeaderVersion {
    const KEY: i16;
    const NAME: &str;
    const SPOKEN: VersionRange;
    type Response: Decodable + HeaderVersion;
}

/// It changes nothing, so it may be sent again.
pub trait Question: Request {}

/// It can be sent only through a `WriteChannel`, which no retry ever sees.
pub trait Change: Request {}

/// A step of opening a connection.
pub trait Handshake: Request {}

macro_rules! requests {
    ($($role:ident $key:ident $min:literal..=$max:literal: $request:ident -> $response:ident,)*) => {
        $(impl Request for messages::$request {
            const KEY: i16 = ApiKey::$key as i16;
            const NAME: &str = stringify!($key);
            const SPOKEN: VersionRange = VersionRange { min: $min, max: $max };
            type Response = messages::$response;
        }

        impl $role for messages::$request {})*
    };
}

// The ranges reach down to what hosted services offer, and stop before a version that names topics
// by id.
requests! {
    Question ApiVersions 0..=3: ApiVersionsRequest -> ApiVersionsResponse,
    Question ConsumerGroupDescribe 0..=1: ConsumerGroupDescribeRequest -> ConsumerGroupDescribeResponse,
    Question DescribeAcls 1..=3: DescribeAclsRequest -> DescribeAclsResponse,
    Question DescribeClientQuotas 0..=1: DescribeClientQuotasRequest -> DescribeClientQuotasResponse,
    Question DescribeCluster 0..=1: DescribeClusterRequest -> DescribeClusterResponse,
    Question DescribeConfigs 1..=4: DescribeConfigsRequest -> DescribeConfigsResponse,
    Question DescribeGroups 0..=5: DescribeGroupsRequest -> DescribeGroupsResponse,
    Question DescribeLogDirs 1..=4: DescribeLogDirsRequest -> DescribeLogDirsResponse,
    Question DescribeProducers 0..=0: DescribeProducersRequest -> DescribeProducersResponse,
    // Before version 1 it gives no times.
    Question DescribeQuorum 1..=2: DescribeQuorumRequest -> DescribeQuorumResponse,
    Question DescribeTransactions 0..=0: DescribeTransactionsRequest -> DescribeTransactionsResponse,
    Question Fetch 4..=12: FetchRequest -> FetchResponse,
    Question FindCoordinator 0..=4: FindCoordinatorRequest -> FindCoordinatorResponse,
    Question ListGroups 0..=5: ListGroupsRequest -> ListGroupsResponse,
    Question ListOffsets 1..=9: ListOffsetsRequest -> ListOffsetsResponse,
    Question ListPartitionReassignments 0..=0: ListPartitionReassignmentsRequest -> ListPartitionReassignmentsResponse,
    Question ListTransactions 0..=1: ListTransactionsRequest -> ListTransactionsResponse,
    // Before version 4 a question about a topic may create it.
    Question Metadata 4..=12: MetadataRequest -> MetadataResponse,
    // Before version 2 it cannot ask for all of a group's commits.
    Question OffsetFetch 2..=9: OffsetFetchRequest -> OffsetFetchResponse,
    Question ShareGroupDescribe 1..=1: ShareGroupDescribeRequest -> ShareGroupDescribeResponse,

    Change AlterClientQuotas 0..=1: AlterClientQuotasRequest -> AlterClientQuotasResponse,
    Change AlterPartitionReassignments 0..=1: AlterPartitionReassignmentsRequest -> AlterPartitionReassignmentsResponse,
    Change CreatePartitions 0..=3: CreatePartitionsRequest -> CreatePartitionsResponse,
    Change CreateTopics 2..=7: CreateTopicsRequest -> CreateTopicsResponse,
    Change DeleteGroups 0..=2: DeleteGroupsRequest -> DeleteGroupsResponse,
    Change DeleteTopics 1..=5: DeleteTopicsRequest -> DeleteTopicsResponse,
    // Before version 1 it has no unclean election.
    Change ElectLeaders 1..=2: ElectLeadersRequest -> ElectLeadersResponse,
    Change IncrementalAlterConfigs 0..=1: IncrementalAlterConfigsRequest -> IncrementalAlterConfigsResponse,
    Change OffsetCommit 2..=9: OffsetCommitRequest -> OffsetCommitResponse,
    Change OffsetDelete 0..=0: OffsetDeleteRequest -> OffsetDeleteResponse,
    Change Produce 3..=12: ProduceRequest -> ProduceResponse,
    Change WriteTxnMarkers 1..=1: WriteTxnMarkersRequest -> WriteTxnMarkersResponse,

    Handshake SaslAuthenticate 0..=2: SaslAuthenticateRequest -> SaslAuthenticateResponse,
    Handshake SaslHandshake 1..=1: SaslHandshakeRequest -> SaslHandshakeResponse,
}

impl Request for handwritten::StreamsGroupDescribeRequest {
    const KEY: i16 = 89;
    const NAME: &str = "StreamsGroupDescribe";
    const SPOKEN: VersionRange = VersionRange { min: 0, max: 0 };
    type Response = handwritten::StreamsGroupDescribeResponse;
}

impl Question for handwritten::StreamsGroupDescribeRequest {}

impl Request for handwritten::DescribeShareGroupOffsetsRequest {
    const KEY: i16 = 90;
    const NAME: &str = "DescribeShareGroupOffsets";
    const SPOKEN: VersionRange = VersionRange { min: 0, max: 1 };
    type Response = handwritten::DescribeShareGroupOffsetsResponse;
}

impl Question for handwritten::DescribeShareGroupOffsetsRequest {}
