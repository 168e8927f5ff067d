//! Why settings give no SASL login.

use super::TlsError;
use crate::config::keys::{TOKEN_COMMAND, TOKEN_ENDPOINT, USE_TOKEN_COMMAND};
use crate::host::http::UrlError;
use crate::model::words::code;

const MECHANISMS: &str =
    "set `sasl.mechanism` to `PLAIN`, `SCRAM-SHA-256`, `SCRAM-SHA-512` or `OAUTHBEARER`";

#[derive(Debug, thiserror::Error)]
pub enum LoginError {
    #[error(
        "`sasl.jaas.config` must read like \
         `org.apache.kafka.common.security.plain.PlainLoginModule required username=\"…\" \
         password=\"…\";`, with `\\` at the end of each line that it continues from"
    )]
    MalformedJaas,
    #[error("this JAAS file has no entry that reads like `KafkaClient {{ MODULE required …; }};`")]
    NoJaasEntry,
    #[error("delegation tokens (`tokenauth`) are not supported; log in as a SCRAM user")]
    DelegationToken,
    #[error("the login module {} is not supported; use PLAIN or SCRAM, or OAUTHBEARER and {USE_TOKEN_COMMAND}", code(.module))]
    UnknownModule { module: String },
    #[error(
        "{mechanism} needs a user name and a password; give `sasl.jaas.config`, or \
         `sasl.username` and `sasl.password`"
    )]
    NoPassword { mechanism: &'static str },
    #[error("the login has no mechanism; {MECHANISMS}")]
    NoMechanism,
    #[error("the SASL mechanism {} is not supported; {MECHANISMS}", code(.name))]
    UnknownMechanism { name: String },
    #[error(
        "this lagbook was built without Kerberos (`GSSAPI`); install it with `--features kerberos`"
    )]
    NoKerberos,
    #[error(
        "the class {} is Java code, which lagbook cannot run; for OAUTHBEARER, {USE_TOKEN_COMMAND}; otherwise remove it \
         and give the password",
        code(.class)
    )]
    JavaClass { class: String },
    #[error(
        "`awsRoleArn` is not supported; give the role as `role_arn` of a profile in \
         `~/.aws/config`, and name that profile in `awsProfileName`"
    )]
    AwsRole,
    #[error("the brokers' names show no AWS region for the IAM login; set `AWS_REGION`")]
    NoAwsRegion,
    #[error("OAUTHBEARER needs `{key}`, or {USE_TOKEN_COMMAND}")]
    MissingOAuthSetting { key: String },
    #[error("`{TOKEN_ENDPOINT}`: {0}")]
    EndpointUrl(UrlError),
    #[error("for the token endpoint, {0}")]
    EndpointTls(TlsError),
    #[error("the OAuth grant {} is not supported; {USE_TOKEN_COMMAND}", code(.grant))]
    UnknownGrant { grant: String },
    #[error("give both `oauth.password.grant.username` and `oauth.password.grant.password`")]
    HalfPasswordGrant,
    #[error("`sasl.oauthbearer.extensions` is a list such as `a=1,b=2`")]
    MalformedExtensions,
    #[error("`{TOKEN_COMMAND}` has an unclosed quote")]
    UnclosedQuote,
}
