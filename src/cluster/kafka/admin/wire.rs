//! One blocking connection to one broker.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::time::Duration;

use kafka_protocol::messages::{self, ApiKey, ApiVersionsRequest, RequestHeader, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Message, VersionRange};

use super::super::probe::{self, Stream};
use super::decoding::decode;
use super::{login, reading, text};
use crate::cluster::deadline::Deadline;
use crate::cluster::{WriteFault, Written};
use crate::config::Connection;
use crate::model::reading::{Fault, FaultKind, Reading};

/// Kafka's own default limit on a request.
const LONGEST_ANSWER: u32 = 100 << 20;

/// The crate's own trait of this name comes only with its code for brokers, which would double its build.
pub trait Request: Message + Encodable + HeaderVersion {
    const KEY: ApiKey;
    type Response: Decodable + HeaderVersion;
}

macro_rules! requests {
    ($($key:ident: $request:ident -> $response:ident,)*) => {
        $(impl Request for messages::$request {
            const KEY: ApiKey = ApiKey::$key;
            type Response = messages::$response;
        })*
    };
}

requests! {
    AlterPartitionReassignments: AlterPartitionReassignmentsRequest -> AlterPartitionReassignmentsResponse,
    ApiVersions: ApiVersionsRequest -> ApiVersionsResponse,
    ConsumerGroupDescribe: ConsumerGroupDescribeRequest -> ConsumerGroupDescribeResponse,
    CreatePartitions: CreatePartitionsRequest -> CreatePartitionsResponse,
    CreateTopics: CreateTopicsRequest -> CreateTopicsResponse,
    DeleteTopics: DeleteTopicsRequest -> DeleteTopicsResponse,
    DescribeAcls: DescribeAclsRequest -> DescribeAclsResponse,
    DescribeCluster: DescribeClusterRequest -> DescribeClusterResponse,
    DescribeConfigs: DescribeConfigsRequest -> DescribeConfigsResponse,
    DescribeGroups: DescribeGroupsRequest -> DescribeGroupsResponse,
    DescribeLogDirs: DescribeLogDirsRequest -> DescribeLogDirsResponse,
    DescribeProducers: DescribeProducersRequest -> DescribeProducersResponse,
    DescribeTransactions: DescribeTransactionsRequest -> DescribeTransactionsResponse,
    IncrementalAlterConfigs: IncrementalAlterConfigsRequest -> IncrementalAlterConfigsResponse,
    ListGroups: ListGroupsRequest -> ListGroupsResponse,
    ListOffsets: ListOffsetsRequest -> ListOffsetsResponse,
    ListPartitionReassignments: ListPartitionReassignmentsRequest -> ListPartitionReassignmentsResponse,
    ListTransactions: ListTransactionsRequest -> ListTransactionsResponse,
    OffsetFetch: OffsetFetchRequest -> OffsetFetchResponse,
    SaslAuthenticate: SaslAuthenticateRequest -> SaslAuthenticateResponse,
    SaslHandshake: SaslHandshakeRequest -> SaslHandshakeResponse,
}

pub struct Wire {
    stream: Box<dyn Stream>,
    broker: i32,
    client_id: String,
    /// What the broker speaks, by request.
    versions: BTreeMap<i16, VersionRange>,
    sent: i32,
    deadline: Deadline,
}

impl Wire {
    pub fn open(connection: &Connection, broker: i32, address: &str, deadline: Deadline) -> Reading<Self> {
        login::check_mechanism(connection)?;
        let stream = probe::connect(connection, address, deadline)
            .map_err(|obstacle| Fault::new(FaultKind::Unreachable, obstacle.what))?;
        let client_id = login::setting(connection, "client.id").unwrap_or("lagbook").to_owned();
        let versions = BTreeMap::from([(ApiKey::ApiVersions as i16, VersionRange { min: 0, max: 0 })]);
        let mut wire = Self { stream, broker, client_id, versions, sent: 0, deadline };
        let offered = reading(wire.ask(&ApiVersionsRequest::default()))?.api_keys.into_iter();
        wire.versions =
            offered.map(|api| (api.api_key, VersionRange { min: api.min_version, max: api.max_version })).collect();
        login::log_in(&mut wire, connection)?;
        Ok(wire)
    }

    /// For a request's own timeout, which should end before ours.
    pub fn timeout_ms(&self) -> i32 {
        let time = (self.deadline.left() * 9 / 10).max(Duration::from_millis(1));
        time.as_millis().try_into().unwrap_or(i32::MAX)
    }

    /// In the newest version that both sides speak. `Rejected` means that nothing was sent.
    pub fn ask<R: Request>(&mut self, request: &R) -> Written<R::Response> {
        self.ask_up_to(R::VERSIONS.max, request)
    }

    pub fn ask_up_to<R: Request>(&mut self, newest: i16, request: &R) -> Written<R::Response> {
        let (broker, name) = (self.broker, format!("{:?}", R::KEY));
        let unsent = |kind, detail| WriteFault::Rejected(Fault::new(kind, detail));
        let ours = VersionRange { max: newest, ..R::VERSIONS };
        let shared =
            self.versions.get(&(R::KEY as i16)).map(|theirs| theirs.intersect(&ours)).filter(|both| !both.is_empty());
        let version =
            shared.ok_or_else(|| unsent(FaultKind::Unsupported, format!("broker {broker} does not offer {name}")))?.max;
        self.sent += 1;
        let header = RequestHeader::default()
            .with_request_api_key(R::KEY as i16)
            .with_request_api_version(version)
            .with_correlation_id(self.sent)
            .with_client_id(Some(text(&self.client_id)));
        let mut body = Vec::new();
        (header.encode(&mut body, R::header_version(version)).and_then(|()| request.encode(&mut body, version)))
            .map_err(|error| unsent(FaultKind::Other, format!("{name} cannot carry this request: {error}")))?;
        if self.deadline.passed() {
            return Err(WriteFault::Rejected(silence(broker)));
        }

        let answer = self.exchange(&body).map_err(|error| WriteFault::Unanswered(broken(broker, &error)))?;
        let mut rest = answer.as_slice();
        let header = decode::<ResponseHeader>(&mut rest, R::Response::header_version(version));
        let response = header.filter(|header| header.correlation_id == self.sent);
        response.and_then(|_| decode(&mut rest, version)).ok_or_else(|| {
            WriteFault::Unanswered(Fault::new(
                FaultKind::Other,
                format!("broker {broker} gave no usable answer to {name}"),
            ))
        })
    }

    fn exchange(&mut self, body: &[u8]) -> io::Result<Vec<u8>> {
        let length = i32::try_from(body.len()).map_err(io::Error::other)?;
        self.stream.write_all(&[&length.to_be_bytes(), body].concat())?;
        let mut length = [0; 4];
        self.stream.read_exact(&mut length)?;
        let length = Some(u32::from_be_bytes(length)).filter(|length| *length <= LONGEST_ANSWER);
        let mut answer = vec![0; length.ok_or_else(|| io::Error::other("the answer is over 100 MiB"))? as usize];
        self.stream.read_exact(&mut answer).map(|()| answer)
    }
}

pub fn silence(broker: i32) -> Fault {
    Fault::new(FaultKind::Timeout, format!("broker {broker} did not answer in time"))
}

fn broken(broker: i32, error: &io::Error) -> Fault {
    match error.kind() {
        io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock => silence(broker),
        _ => Fault::new(FaultKind::Unreachable, format!("the connection to broker {broker} broke ({error})")),
    }
}
