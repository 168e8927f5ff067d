//! Finds where and why the way to a listener ends, by trying it the other way too. It sends no
//! credentials but the client certificate.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use openssl::ssl::{Ssl, SslContext, SslMethod};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::dial::{Dialler, Nature, Obstacle, Stage, Stream};
use crate::config::Connection;
use crate::model::words::{code, listed};

const MAX_ANSWER: usize = 4096;

/// The SASL mechanisms of a listener, or `None` for one that wants no login.
type Mechanisms = Option<Vec<String>>;

pub async fn walk(
    connection: &Arc<Connection>,
    address: &str,
    within: Duration,
) -> Result<(), Obstacle> {
    let dialler = Dialler::new(connection, address);
    dialler.within(within, probe(&dialler)).await
}

pub(super) async fn probe(dialler: &Dialler) -> Result<(), Obstacle> {
    let offered = if dialler.connection.uses_tls() {
        ask_over_tls(dialler).await
    } else {
        ask_in_plaintext(dialler).await
    };
    // Nothing more can be learnt about an obstacle that has stopped the probe too.
    let settled = |it: Obstacle| {
        if it.nature == Nature::Unclear {
            it.with(Nature::Definite)
        } else {
            it
        }
    };
    compare_logins(dialler, offered.map_err(settled)?.as_deref())
}

async fn ask_in_plaintext(dialler: &Dialler) -> Result<Mechanisms, Obstacle> {
    let error = match ask_for_mechanisms(dialler.tcp().await?).await {
        Ok(offered) => return Ok(offered),
        Err(error) => error,
    };
    let Some(offered) = mechanisms_behind_tls(dialler).await else {
        return Err(Obstacle::not_kafka(&dialler.address, error.kind()));
    };
    let what = format!(
        "{} expects TLS, and the settings say plaintext",
        code(&dialler.address)
    );
    Err(Obstacle::new(
        Stage::Tls,
        what,
        format!("set {}", protocol_setting(true, offered.is_some())),
    ))
}

/// `None` unless the listener speaks TLS. Nothing is verified, since nothing is sent or believed
/// but that.
async fn mechanisms_behind_tls(dialler: &Dialler) -> Option<Mechanisms> {
    let mut session = Ssl::new(&SslContext::builder(SslMethod::tls_client()).ok()?.build()).ok()?;
    if dialler.host().parse::<std::net::IpAddr>().is_err() && !dialler.host().contains('\0') {
        session.set_hostname(dialler.host()).ok()?;
    }
    let guess = || {
        dialler
            .connection
            .mechanism()
            .map(|mechanism| vec![mechanism.to_owned()])
    };
    match dialler.tls(session).await.ok()? {
        (stream, Ok(())) => Some(ask_for_mechanisms(stream).await.unwrap_or_else(|_| guess())),
        (stream, Err(_)) => stream.ssl().peer_cert_chain().map(|_| guess()),
    }
}

async fn ask_over_tls(dialler: &Dialler) -> Result<Mechanisms, Obstacle> {
    let (stream, handshake) = dialler.tls(dialler.session()?).await?;
    let Err(error) = handshake else {
        return ask_for_mechanisms(stream)
            .await
            .map_err(|error| match error.kind() {
                io::ErrorKind::InvalidData => Obstacle::not_kafka(&dialler.address, error.kind()),
                // In TLS 1.3 the handshake seems to succeed, and the first read brings the refusal.
                _ => certificate_refused(dialler),
            });
    };
    dialler.untrusted(&stream).map_or(Ok(()), Err)?;
    if stream.ssl().peer_cert_chain().is_some() {
        let cause = error.to_string();
        let ended_by_broker =
            error.ssl_error().is_none() || cause.contains("alert") || cause.contains("eof");
        return Err(if ended_by_broker {
            certificate_refused(dialler)
        } else {
            dialler.no_handshake(&error)
        });
    }
    Err(match ask_for_mechanisms(dialler.tcp().await?).await {
        Ok(offered) => Obstacle::new(
            Stage::Tls,
            format!(
                "{} does not speak TLS, and the settings ask for it",
                code(&dialler.address)
            ),
            format!(
                "use the broker's TLS port, or set {}",
                protocol_setting(false, offered.is_some())
            ),
        ),
        Err(_) => dialler.no_handshake(&error),
    })
}

fn certificate_refused(dialler: &Dialler) -> Obstacle {
    let (what, remedy) = match dialler.connection.has_client_certificate() {
        true => (
            "refused the client certificate",
            "use one that has not expired, from a CA that the brokers trust",
        ),
        false => (
            "wants a client certificate",
            "name one in `ssl.keystore.location`",
        ),
    };
    Obstacle::new(
        Stage::Tls,
        format!("{} {what}", code(&dialler.address)),
        remedy,
    )
}

fn compare_logins(dialler: &Dialler, offered: Option<&[String]>) -> Result<(), Obstacle> {
    let protocol = protocol_setting(dialler.connection.uses_tls(), offered.is_some());
    let choice = listed(offered.unwrap_or_default().iter().map(code));
    let (what, remedy) = match (dialler.connection.mechanism(), offered) {
        (None, Some(_)) => (
            "wants a SASL login, and the settings have none".to_owned(),
            format!("set {protocol}, credentials, and `sasl.mechanism` to one of {choice}"),
        ),
        (Some(_), None) => (
            "takes no SASL login, and the settings have one".to_owned(),
            format!("use the broker's SASL port, or set {protocol}"),
        ),
        (Some(ours), Some(theirs)) if !theirs.is_empty() && !theirs.iter().any(|it| it == ours) => {
            (
                format!("does not offer the SASL mechanism {}", code(ours)),
                format!("set `sasl.mechanism` to one of {choice}"),
            )
        }
        _ => return Ok(()),
    };
    Err(Obstacle::new(
        Stage::Protocol,
        format!("{} {what}", code(&dialler.address)),
        remedy,
    ))
}

fn protocol_setting(tls: bool, sasl: bool) -> String {
    code(format!(
        "security.protocol={}{}",
        if sasl { "SASL_" } else { "" },
        if tls { "SSL" } else { "PLAINTEXT" }
    ))
}

/// Sends a SaslHandshake for no mechanism. A SASL listener answers with its own; any other, that
/// none is due.
async fn ask_for_mechanisms(mut stream: impl Stream) -> io::Result<Mechanisms> {
    const REQUEST: &[u8] = b"\0\0\0\x13\0\x11\0\x01lagb\0\x07lagbook\0\0";
    const ILLEGAL_SASL_STATE: [u8; 2] = [0, 34];
    let malformed = || io::Error::from(io::ErrorKind::InvalidData);
    stream.write_all(REQUEST).await?;
    let length = Some(stream.read_u32().await? as usize)
        .filter(|it| *it <= MAX_ANSWER)
        .ok_or_else(malformed)?;
    let mut answer = vec![0; length];
    stream.read_exact(&mut answer).await?;
    let (error, rest) = answer
        .strip_prefix(b"lagb")
        .and_then(<[u8]>::split_first_chunk)
        .ok_or_else(malformed)?;
    let (mut rest, mut mechanisms) = (rest.get(4..).ok_or_else(malformed)?, Vec::new());
    while let Some((length, tail)) = rest.split_first_chunk() {
        let (name, tail) = tail
            .split_at_checked(u16::from_be_bytes(*length).into())
            .ok_or_else(malformed)?;
        mechanisms.push(String::from_utf8_lossy(name).into_owned());
        rest = tail;
    }
    mechanisms.sort();
    Ok((*error != ILLEGAL_SASL_STATE).then_some(mechanisms))
}
