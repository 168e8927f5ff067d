//! `sasl.jaas.config`, turned into plain settings.

use super::keys::{TOKEN_ENDPOINT, USE_TOKEN_COMMAND};
use crate::model::words::code;

const SHAPE: &str = "`sasl.jaas.config` must read like `org.apache.kafka.common.security.plain.PlainLoginModule \
                     required username=\"…\" password=\"…\";`, with `\\` at the end of each line that it continues from";

/// An error quotes nothing but the login module's name.
pub fn settings(config: &str) -> Result<Vec<(&'static str, String)>, String> {
    let (module, options) = parse(config).ok_or(SHAPE)?;
    let option = |name: &str| options.iter().rfind(|(key, _)| key == name).map(|(_, value)| value.clone());
    let names: &[(&str, &'static str)] = match module.rsplit('.').next().unwrap_or_default() {
        "ScramLoginModule" if option("tokenauth").is_some_and(|value| value.eq_ignore_ascii_case("true")) => {
            return Err("delegation tokens (`tokenauth`) are not supported; log in as a SCRAM user".to_owned());
        }
        "PlainLoginModule" | "ScramLoginModule" => &[("username", "sasl.username"), ("password", "sasl.password")],
        "OAuthBearerLoginModule" => &[
            ("clientId", "sasl.oauthbearer.client.id"),
            ("clientSecret", "sasl.oauthbearer.client.secret"),
            ("scope", "sasl.oauthbearer.scope"),
            // Strimzi's names.
            ("oauth.client.id", "sasl.oauthbearer.client.id"),
            ("oauth.client.secret", "sasl.oauthbearer.client.secret"),
            ("oauth.scope", "sasl.oauthbearer.scope"),
            ("oauth.token.endpoint.uri", TOKEN_ENDPOINT),
        ],
        "Krb5LoginModule" => &[("keyTab", "sasl.kerberos.keytab"), ("principal", "sasl.kerberos.principal")],
        "IAMLoginModule" => &[],
        name if name.ends_with("Module") => {
            return Err(format!(
                "the login module {} is not supported; use PLAIN or SCRAM, or OAUTHBEARER and {USE_TOKEN_COMMAND}",
                code(&module)
            ));
        }
        _ => return Err(SHAPE.to_owned()),
    };
    let mut settings: Vec<_> = names.iter().filter_map(|(name, key)| Some((*key, option(name)?))).collect();
    let extension = |(key, value): &(String, String)| Some(format!("{}={value}", key.strip_prefix("extension_")?));
    let extensions: Vec<String> = options.iter().filter_map(extension).collect();
    if !extensions.is_empty() {
        settings.push(("sasl.oauthbearer.extensions", extensions.join(",")));
    }
    Ok(settings)
}

#[derive(PartialEq)]
enum Token {
    Word(String),
    Equals,
    End,
}

fn parse(config: &str) -> Option<(String, Vec<(String, String)>)> {
    let tokens = tokens(config)?;
    let [Token::Word(module), Token::Word(flag), options @ .., Token::End] = tokens.as_slice() else { return None };
    ["required", "requisite", "sufficient", "optional"].iter().find(|known| flag.eq_ignore_ascii_case(known))?;
    let option = |tokens: &[Token]| match tokens {
        [Token::Word(key), Token::Equals, Token::Word(value)] => Some((key.clone(), value.clone())),
        _ => None,
    };
    Some((module.clone(), options.chunks(3).map(option).collect::<Option<_>>()?))
}

fn tokens(config: &str) -> Option<Vec<Token>> {
    let (mut tokens, mut rest) = (Vec::new(), config.trim_start());
    while let Some(first) = rest.chars().next() {
        let (token, after) = match first {
            '=' => (Some(Token::Equals), &rest[1..]),
            ';' => (Some(Token::End), &rest[1..]),
            '"' | '\'' => quoted(&rest[1..], first).map(|(word, after)| (Some(Token::Word(word)), after))?,
            _ if rest.starts_with("//") => (None, rest.split_once('\n').map_or("", |(_, after)| after)),
            _ if rest.starts_with("/*") => (None, rest[2..].split_once("*/")?.1),
            _ => {
                let end = rest.find(|c: char| c.is_whitespace() || "=;\"'".contains(c)).unwrap_or(rest.len());
                (Some(Token::Word(rest[..end].to_owned())), &rest[end..])
            }
        };
        tokens.extend(token);
        rest = after.trim_start();
    }
    Some(tokens)
}

/// The text up to the closing quote, with the escapes of Java's `StreamTokenizer`, and what follows it.
fn quoted(text: &str, quote: char) -> Option<(String, &str)> {
    let (mut word, mut chars) = (String::new(), text.char_indices().peekable());
    loop {
        word.push(match chars.next()? {
            (index, c) if c == quote => return Some((word, &text[index + 1..])),
            (_, '\\') => match chars.next()?.1 {
                first @ '0'..='7' => {
                    let more = std::iter::from_fn(|| chars.next_if(|(_, c)| c.is_digit(8))).map(|(_, c)| c);
                    let digits: String =
                        [first].into_iter().chain(more).take(if first <= '3' { 3 } else { 2 }).collect();
                    u8::from_str_radix(&digits, 8).ok()?.into()
                }
                other => "abtnvfr".find(other).map_or(other, |index| char::from(7 + index as u8)),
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
        let found = settings(r#"a.ScramLoginModule Required /* c */ username = bob password='a"b\'; \\\t\101=' ;"#);
        assert_eq!(found.unwrap(), [("sasl.username", "bob".into()), ("sasl.password", "a\"b'; \\\tA=".into())]);
    }

    #[test]
    fn oauth_options_carry_their_extensions() {
        let found = settings(r#"OAuthBearerLoginModule required clientId="a" extension_pool="p" extension_x="y";"#);
        let expected =
            [("sasl.oauthbearer.client.id", "a".into()), ("sasl.oauthbearer.extensions", "pool=p,x=y".into())];
        assert_eq!(found.unwrap(), expected);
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
            assert_eq!(settings(config).unwrap_err(), SHAPE, "{config}");
        }
    }
}
