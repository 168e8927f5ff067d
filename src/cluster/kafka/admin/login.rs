//! SASL: PLAIN (RFC 4616), SCRAM (RFC 5802) and OAUTHBEARER (RFC 7628).

use base64::prelude::{BASE64_STANDARD, Engine};
use kafka_protocol::messages::{SaslAuthenticateRequest, SaslHandshakeRequest};
use openssl::error::ErrorStack;
use openssl::hash::{MessageDigest, hash};
use openssl::pkey::PKey;
use openssl::sign::Signer;

use super::wire::Wire;
use super::{reading, text};
use crate::config::Connection;
use crate::model::reading::{Fault, FaultKind, Reading};
use crate::model::words::code;

/// Kafka takes 4,096 to 16,384. Fewer would cheapen guessing the password, and far more would only stall us.
const ITERATIONS: std::ops::RangeInclusive<usize> = 4096..=1_000_000;

pub fn setting<'a>(connection: &'a Connection, key: &str) -> Option<&'a str> {
    connection.settings().find(|(name, _)| *name == key).map(|(_, value)| value.expose())
}

pub fn check_mechanism(connection: &Connection) -> Reading<()> {
    if connection.mechanism() == Some("GSSAPI") {
        let detail = "lagbook cannot send this request with a Kerberos login; use a listener that takes a client \
                      certificate, SCRAM, PLAIN or OAUTHBEARER";
        return Err(Fault::new(FaultKind::Unsupported, detail));
    }
    Ok(())
}

pub fn log_in(wire: &mut Wire, connection: &Connection) -> Reading<()> {
    let Some(mechanism) = connection.mechanism() else { return Ok(()) };
    if reading(wire.ask(&SaslHandshakeRequest::default().with_mechanism(text(mechanism))))?.error_code != 0 {
        return Err(failed(&format!("the broker does not offer {}", code(mechanism))));
    }
    let mut say = |message: String| {
        let answer = reading(wire.ask(&SaslAuthenticateRequest::default().with_auth_bytes(message.into())))?;
        match answer.error_code {
            0 => Ok(String::from_utf8_lossy(&answer.auth_bytes).into_owned()),
            _ => Err(failed(&code(connection.redact(answer.error_message.as_deref().unwrap_or("refused"))))),
        }
    };
    let [user, password] = ["sasl.username", "sasl.password"].map(|key| setting(connection, key).unwrap_or_default());
    match mechanism {
        "PLAIN" => say(format!("\0{user}\0{password}")).map(drop),
        "OAUTHBEARER" => {
            let token = connection.token().map_err(|cause| failed(&cause))?;
            let extensions: String =
                token.extensions.iter().map(|(name, value)| format!("{name}={value}\x01")).collect();
            let challenge = say(format!("n,,\x01auth=Bearer {}\x01{extensions}\x01", token.value.expose()))?;
            challenge.is_empty().then_some(()).ok_or_else(|| failed("the broker refused the token"))
        }
        _ => {
            let digest = if mechanism == "SCRAM-SHA-256" { MessageDigest::sha256() } else { MessageDigest::sha512() };
            let mut nonce = [0; 24];
            openssl::rand::rand_bytes(&mut nonce).map_err(cryptography)?;
            scram(digest, user, password, &hex::encode(nonce), say)
        }
    }
}

fn scram(
    digest: MessageDigest,
    user: &str,
    password: &str,
    nonce: &str,
    mut say: impl FnMut(String) -> Reading<String>,
) -> Reading<()> {
    let greeting = format!("n={},r={nonce}", user.replace('=', "=3D").replace(',', "=2C"));
    let challenge = say(format!("n,,{greeting}"))?;
    let field = |name: &str| challenge.split(',').find_map(|field| field.strip_prefix(name));
    let (Some(nonces), Some(salt), Some(iterations)) = (
        field("r=").filter(|nonces| nonces.starts_with(nonce)),
        field("s=").and_then(|salt| BASE64_STANDARD.decode(salt).ok()),
        field("i=").and_then(|count| count.parse().ok()).filter(|count| ITERATIONS.contains(count)),
    ) else {
        return Err(failed("the broker's SCRAM challenge is malformed"));
    };
    let reply = format!("c=biws,r={nonces}");
    let transcript = format!("{greeting},{challenge},{reply}");
    let signatures = || {
        let sign = |key: &[u8], message: &str| {
            Signer::new(digest, PKey::hmac(key)?.as_ref())?.sign_oneshot_to_vec(message.as_bytes())
        };
        let mut salted = vec![0; digest.size()];
        openssl::pkcs5::pbkdf2_hmac(password.as_bytes(), &salt, iterations, digest, &mut salted)?;
        let client_key = sign(&salted, "Client Key")?;
        let signature = sign(&hash(digest, &client_key)?, &transcript)?;
        let proof: Vec<u8> = client_key.iter().zip(signature).map(|(key, signature)| key ^ signature).collect();
        Ok([proof, sign(&sign(&salted, "Server Key")?, &transcript)?].map(|bytes| BASE64_STANDARD.encode(bytes)))
    };
    let [ours, theirs] = signatures().map_err(cryptography)?;
    let verdict = say(format!("{reply},p={ours}"))?;
    let is_genuine = verdict.split(',').next() == Some(&format!("v={theirs}"));
    is_genuine.then_some(()).ok_or_else(|| failed("the broker could not prove that it knows the password"))
}

/// Not `Unreachable`, which would say that the broker is down.
fn failed(cause: &str) -> Fault {
    Fault::new(FaultKind::Other, format!("the login failed: {cause}"))
}

fn cryptography(error: ErrorStack) -> Fault {
    failed(&error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    const NONCES: &str = "r=rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0";

    /// The exchange of RFC 7677.
    fn exchange(iterations: u32, verdict: &str) -> (Reading<()>, Vec<String>) {
        let mut answers = [format!("{NONCES},s=W22ZaJ0SNY7soEsUEjb6gQ==,i={iterations}"), verdict.into()].into_iter();
        let mut said = Vec::new();
        let outcome = scram(MessageDigest::sha256(), "user", "pencil", "rOprNGfwEbeRWgbNEkqO", |message| {
            said.push(message);
            Ok(answers.next().unwrap())
        });
        (outcome, said)
    }

    #[test]
    fn scram_proves_the_password_and_checks_the_brokers_proof() {
        let (outcome, said) = exchange(4096, "v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=");
        assert_eq!(outcome, Ok(()));
        assert_eq!(said[1], format!("c=biws,{NONCES},p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ="));
        assert!(exchange(4096, "v=AAAA").0.is_err());
        assert_eq!(exchange(1, "").1.len(), 1);
    }
}
