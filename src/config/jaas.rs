//! A JAAS entry, from `sasl.jaas.config` or a JAAS file, turned into plain settings.

use super::error::LoginError;
use super::keys::TOKEN_ENDPOINT;

/// The mechanism that the login module stands for, where there is only one.
pub const MECHANISM: &str = "jaas.mechanism";
/// The login module's name, without its package.
pub const MODULE: &str = "jaas.module";

/// An option, and the setting that it gives.
type Names = [(&'static str, &'static str)];

const PASSWORD: &Names = &[("username", "sasl.username"), ("password", "sasl.password")];
const KERBEROS: &Names = &[
    ("keyTab", "sasl.kerberos.keytab"),
    ("principal", "sasl.kerberos.principal"),
    ("serviceName", "sasl.kerberos.service.name"),
    ("ticketCache", "sasl.kerberos.ticket.cache"),
];
/// Kafka's names, AWS's and Strimzi's.
const TOKEN: &Names = &[
    ("clientId", "sasl.oauthbearer.client.id"),
    ("clientSecret", "sasl.oauthbearer.client.secret"),
    ("scope", "sasl.oauthbearer.scope"),
    ("awsProfileName", "aws.profile"),
    ("awsRoleArn", "aws.role"),
    ("oauth.client.id", "sasl.oauthbearer.client.id"),
    ("oauth.client.secret", "sasl.oauthbearer.client.secret"),
    ("oauth.scope", "sasl.oauthbearer.scope"),
    (
        "oauth.client.credentials.grant.type",
        "sasl.oauthbearer.grant.type",
    ),
    ("oauth.token.endpoint.uri", TOKEN_ENDPOINT),
];
/// Strimzi's options that Kafka has no setting for. Kafka gives those for TLS without the `oauth.`.
const STRIMZI: [&str; 21] = [
    "oauth.access.token",
    "oauth.access.token.location",
    "oauth.audience",
    "oauth.client.assertion",
    "oauth.client.assertion.location",
    "oauth.client.assertion.type",
    "oauth.password.grant.password",
    "oauth.password.grant.username",
    "oauth.refresh.token",
    "oauth.refresh.token.location",
    "oauth.ssl.endpoint.identification.algorithm",
    "oauth.ssl.key.password",
    "oauth.ssl.keystore.certificate.chain",
    "oauth.ssl.keystore.key",
    "oauth.ssl.keystore.location",
    "oauth.ssl.keystore.password",
    "oauth.ssl.keystore.type",
    "oauth.ssl.truststore.certificates",
    "oauth.ssl.truststore.location",
    "oauth.ssl.truststore.password",
    "oauth.ssl.truststore.type",
];

pub type Login = Vec<(&'static str, String)>;

/// An error quotes nothing but the login module's name.
pub fn settings(config: &str) -> Result<Login, LoginError> {
    tokens(config)
        .as_deref()
        .and_then(LoginModule::parse)
        .ok_or(LoginError::MalformedJaas)?
        .settings()
}

/// Whether the text starts as a JAAS file does, with `Name {`.
pub fn is_file(text: &str) -> bool {
    let mut start = Tokens(text);
    matches!(
        (start.next(), start.next()),
        (Some(Token::Word(_)), Some(Token::Open))
    ) && text.contains("LoginModule")
}

/// The login of the file's `KafkaClient` entry.
pub fn file_settings(text: &str) -> Result<Login, LoginError> {
    let tokens = tokens(text).ok_or(LoginError::NoJaasEntry)?;
    let own = tokens
        .split(|token| *token == Token::Close)
        .find_map(|section| {
            let (head, body) =
                section.split_at(section.iter().position(|token| *token == Token::Open)?);
            matches!(head.last(), Some(Token::Word(name)) if name == "KafkaClient")
                .then_some(&body[1..])
        });
    own.and_then(LoginModule::parse)
        .ok_or(LoginError::NoJaasEntry)?
        .settings()
}

struct LoginModule<'a> {
    module: &'a str,
    options: Vec<(&'a str, &'a str)>,
}

impl<'a> LoginModule<'a> {
    fn parse(tokens: &'a [Token]) -> Option<Self> {
        let [
            Token::Word(module),
            Token::Word(flag),
            options @ ..,
            Token::End,
        ] = tokens
        else {
            return None;
        };
        ["required", "requisite", "sufficient", "optional"]
            .iter()
            .find(|known| flag.eq_ignore_ascii_case(known))?;
        let option = |tokens: &'a [Token]| match tokens {
            [Token::Word(key), Token::Equals, Token::Word(value)] => {
                Some((key.as_str(), value.as_str()))
            }
            _ => None,
        };
        Some(Self {
            module,
            options: options.chunks(3).map(option).collect::<Option<_>>()?,
        })
    }

    fn option(&self, name: &str) -> Option<String> {
        self.options
            .iter()
            .rfind(|(key, _)| *key == name)
            .map(|(_, value)| (*value).to_owned())
    }

    fn says(&self, name: &str, answer: &str) -> bool {
        self.option(name)
            .is_some_and(|value| value.eq_ignore_ascii_case(answer))
    }

    fn settings(&self) -> Result<Login, LoginError> {
        let module = self.module.rsplit('.').next().unwrap_or_default();
        let (names, mechanism) = match module {
            "ScramLoginModule" if self.says("tokenauth", "true") => {
                return Err(LoginError::DelegationToken);
            }
            "ScramLoginModule" => (PASSWORD, ""),
            "PlainLoginModule" => (PASSWORD, "PLAIN"),
            "OAuthBearerLoginModule" => (TOKEN, "OAUTHBEARER"),
            "IAMLoginModule" => (TOKEN, "AWS_MSK_IAM"),
            "Krb5LoginModule" if self.says("useKeyTab", "false") => (&KERBEROS[1..], "GSSAPI"),
            "Krb5LoginModule" => (KERBEROS, "GSSAPI"),
            name if name.ends_with("Module") => {
                return Err(LoginError::UnknownModule {
                    module: self.module.into(),
                });
            }
            _ => return Err(LoginError::MalformedJaas),
        };
        let mut settings = vec![
            (MODULE, module.to_owned()),
            (MECHANISM, mechanism.to_owned()),
        ];
        settings.extend(
            names
                .iter()
                .filter_map(|(name, key)| Some((*key, self.option(name)?))),
        );
        let kafkas = |key: &str| {
            self.option(
                key.strip_prefix("oauth.")
                    .filter(|name| name.starts_with("ssl."))?,
            )
        };
        settings.extend(
            STRIMZI
                .into_iter()
                .filter_map(|key| Some((key, self.option(key).or_else(|| kafkas(key))?))),
        );
        let extensions = self.options.iter().filter_map(|(key, value)| {
            let name = key
                .strip_prefix("extension_")
                .or(key.strip_prefix("oauth.sasl.extension."))?;
            Some(format!("{name}={value}"))
        });
        let extensions = extensions.collect::<Vec<_>>().join(",");
        settings.extend(
            (!extensions.is_empty()).then_some(("sasl.oauthbearer.extensions", extensions)),
        );
        Ok(settings)
    }
}

#[derive(PartialEq)]
enum Token {
    Word(String),
    Equals,
    End,
    Open,
    Close,
    /// A quote or a comment that never ends.
    Unclosed,
}

fn tokens(text: &str) -> Option<Vec<Token>> {
    Tokens(text)
        .map(|token| Some(token).filter(|token| *token != Token::Unclosed))
        .collect()
}

struct Tokens<'a>(&'a str);

impl Iterator for Tokens<'_> {
    type Item = Token;

    fn next(&mut self) -> Option<Token> {
        loop {
            let rest = self.0.trim_start();
            let found = match rest.chars().next()? {
                '=' => Some((Some(Token::Equals), &rest[1..])),
                ';' => Some((Some(Token::End), &rest[1..])),
                '{' => Some((Some(Token::Open), &rest[1..])),
                '}' => Some((Some(Token::Close), &rest[1..])),
                quote @ ('"' | '\'') => {
                    quoted(&rest[1..], quote).map(|(word, after)| (Some(Token::Word(word)), after))
                }
                _ if rest.starts_with("//") => {
                    Some((None, rest.split_once('\n').map_or("", |(_, after)| after)))
                }
                _ if rest.starts_with("/*") => {
                    rest[2..].split_once("*/").map(|(_, after)| (None, after))
                }
                _ => {
                    let end = rest
                        .find(|c: char| c.is_whitespace() || "=;\"'".contains(c))
                        .unwrap_or(rest.len());
                    // A brace may be part of a bare value, but not follow an entry's name.
                    let end = end - usize::from(rest[..end].ends_with('{'));
                    Some((Some(Token::Word(rest[..end].to_owned())), &rest[end..]))
                }
            };
            let token;
            (token, self.0) = found.unwrap_or((Some(Token::Unclosed), ""));
            if token.is_some() {
                return token;
            }
        }
    }
}

/// The text up to the closing quote, with the escapes of Java's `StreamTokenizer`, and what follows
/// it.
fn quoted(text: &str, quote: char) -> Option<(String, &str)> {
    let (mut word, mut chars) = (String::new(), text.char_indices().peekable());
    loop {
        word.push(match chars.next()? {
            (index, c) if c == quote => return Some((word, &text[index + 1..])),
            (_, '\\') => match chars.next()?.1 {
                first @ '0'..='7' => {
                    let more = std::iter::from_fn(|| chars.next_if(|(_, c)| c.is_digit(8)))
                        .map(|(_, c)| c);
                    let digits: String = [first]
                        .into_iter()
                        .chain(more)
                        .take(if first <= '3' { 3 } else { 2 })
                        .collect();
                    u8::from_str_radix(&digits, 8).ok()?.into()
                }
                other => "abtnvfr"
                    .find(other)
                    .map_or(other, |index| char::from(7 + index as u8)),
            },
            (_, c) => c,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_escapes_and_comments_are_read_as_java_reads_them() {
        let found = settings(
            r#"a.ScramLoginModule Required /* c */ username = bob password='a"b\'; \\\t\101=' ;"#,
        );
        assert_eq!(
            found.unwrap()[2..],
            [
                ("sasl.username", "bob".into()),
                ("sasl.password", "a\"b'; \\\tA=".into())
            ]
        );
    }

    #[test]
    fn oauth_options_carry_their_extensions() {
        let found = settings(
            r#"OAuthBearerLoginModule required clientId="a" extension_pool="p" extension_x="y";"#,
        );
        let expected = [
            ("sasl.oauthbearer.client.id", "a".into()),
            ("sasl.oauthbearer.extensions", "pool=p,x=y".into()),
        ];
        assert_eq!(found.unwrap()[2..], expected);
    }

    #[test]
    fn a_file_gives_the_login_of_its_kafka_client_entry() {
        let server = "KafkaServer { PlainLoginModule required username=admin password=\"}\"; };";
        let text = format!(
            "/* logins */ {server}\nKafkaClient{{\n ScramLoginModule required\n username=ann;\n}};"
        );
        assert!(
            is_file(&text)
                && !is_file("sasl.jaas.config=PlainLoginModule required password=\"{\";")
        );
        assert_eq!(
            file_settings(&text).unwrap()[2..],
            [("sasl.username", "ann".into())]
        );
        assert!(
            file_settings(server)
                .unwrap_err()
                .to_string()
                .contains("`KafkaClient {")
        );
    }

    #[test]
    fn a_broken_line_is_refused_without_being_quoted() {
        for config in [
            r#"PlainLoginModule required password="hunter2""#,
            r#"PlainLoginModule required password="hunter2;"#,
            r#"PlainLoginModule password="hunter2";"#,
            r#"PlainLoginModule required password=hunter2 x;"#,
            r#"PlainLoginModule required password="hunter2"; PlainLoginModule required;"#,
            "hunter2 required;",
        ] {
            assert!(
                matches!(settings(config), Err(LoginError::MalformedJaas)),
                "{config}"
            );
        }
    }
}
