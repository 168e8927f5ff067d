//! Logins with narrow rights. ACLs are written on the wire, since Kafka's tool takes seconds for
//! each.

use std::path::PathBuf;
use std::sync::atomic::Ordering;

use super::wire::string;
use super::{Kafka, wait_for};

pub const LISTENER: &str = "USERS";
const USERS: usize = 200;
const DESCRIBE_ACLS: i16 = 29;
const CREATE_ACLS: i16 = 30;

/// A PLAIN login with no rights until [`Kafka::allow`] gives some.
pub struct User {
    pub name: String,
    pub password: String,
    pub bootstrap: String,
    /// A Java `client.properties` for `--command-config`.
    pub properties: PathBuf,
}

/// `"*"` stands for every topic or group.
#[derive(Clone, Copy)]
pub enum Resource<'a> {
    Topic(&'a str),
    Group(&'a str),
    Cluster,
    TransactionalId(&'a str),
}

#[derive(Clone, Copy)]
pub enum Operation {
    All = 2,
    Read = 3,
    Write = 4,
    Create = 5,
    Delete = 6,
    Alter = 7,
    Describe = 8,
    DescribeConfigs = 10,
    AlterConfigs = 11,
}

const PLAIN_MODULE: &str = "org.apache.kafka.common.security.plain.PlainLoginModule required";

fn login(index: usize) -> (String, String) {
    (
        format!("operator{index}"),
        format!("marker-password-{index}"),
    )
}

pub fn logins() -> String {
    let users: String = (0..USERS)
        .map(login)
        .map(|(name, password)| format!(" user_{name}=\"{password}\""))
        .collect();
    format!("{PLAIN_MODULE}{users};")
}

impl Kafka {
    pub fn new_user(&self) -> User {
        let index = self.users_handed_out.fetch_add(1, Ordering::Relaxed);
        assert!(index < USERS, "a cluster has only {USERS} logins");
        let (name, password) = login(index);
        let properties = self.folder().join(format!("{name}.properties"));
        let jaas =
            format!("sasl.jaas.config={PLAIN_MODULE} username=\"{name}\" password=\"{password}\";");
        std::fs::write(
            &properties,
            format!("security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\n{jaas}\n"),
        )
        .unwrap();
        User {
            name,
            password,
            bootstrap: self.address(LISTENER),
            properties,
        }
    }

    /// Returns once broker 1 enforces it.
    pub fn allow(&self, user: &str, operation: Operation, resource: Resource) {
        const LITERAL: u8 = 3;
        const ALLOW: u8 = 3;
        let (kind, name) = match resource {
            Resource::Topic(name) => (2, name),
            Resource::Group(name) => (3, name),
            Resource::Cluster => (4, "kafka-cluster"),
            Resource::TransactionalId(name) => (5, name),
        };
        let principal = string(&format!("User:{user}"));
        let acl = [
            &[kind][..],
            &string(name),
            &[LITERAL],
            &principal,
            &string("*"),
            &[operation as u8, ALLOW],
        ]
        .concat();
        wait_for("an ACL to take effect", || {
            self.request(CREATE_ACLS, 1, &[&1_i32.to_be_bytes()[..], &acl].concat());
            self.request(DESCRIBE_ACLS, 1, &acl)
                .windows(principal.len())
                .any(|bytes| bytes == principal)
        });
    }
}
