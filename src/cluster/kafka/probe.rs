//! Walks the way to one listener, stage by stage, to find where and why it ends. It sends no credentials but the
//! client certificate.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use openssl::ssl::{HandshakeError, SslConnector, SslMethod, SslStream, SslVerifyMode};
use openssl::x509::X509VerifyResult;

use crate::cluster::deadline::Deadline;
use crate::config::Connection;
use crate::model::words::{code, listed, printable};

const DEFAULT_PORT: u16 = 9092;
const LONGEST_ANSWER: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    LookUp,
    Tcp,
    Tls,
    /// The listener speaks Kafka, and wants the kind of login that is configured.
    Protocol,
}

#[derive(Clone, Debug)]
pub struct Obstacle {
    pub stage: Stage,
    /// A clause that names the address.
    pub what: String,
    pub remedy: String,
}

fn obstacle(stage: Stage, what: String, remedy: impl Into<String>) -> Obstacle {
    Obstacle { stage, what, remedy: remedy.into() }
}

/// Walks to all addresses at once.
pub fn walk_all(connection: &Connection, addresses: &[String], within: Duration) -> Vec<Result<(), Obstacle>> {
    // The sockets' own timeouts end a walk, unless a server sends a byte now and then.
    let (deadline, last_call) = (Deadline::after(within), Deadline::after(within + Duration::from_secs(2)));
    let start = |address: &String| {
        let (connection, address) = (connection.clone(), address.clone());
        in_background(move || walk(&connection, &address, deadline))
    };
    let walks: Vec<_> = addresses.iter().map(start).collect();
    let finish = |(walk, address): (Receiver<_>, &String)| {
        walk.recv_timeout(last_call.left())
            .unwrap_or_else(|_| Err(not_kafka(&code(address), &io::ErrorKind::TimedOut.into())))
    };
    walks.into_iter().zip(addresses).map(finish).collect()
}

/// For work that cannot be given a deadline, and may have to be left behind.
fn in_background<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Receiver<T> {
    let (sender, receiver) = channel();
    std::thread::spawn(move || drop(sender.send(work())));
    receiver
}

fn look_up(host: &str, port: u16, deadline: Deadline) -> Result<Vec<SocketAddr>, Obstacle> {
    let name = (host.to_owned(), port);
    let (what, remedy) = match in_background(move || name.to_socket_addrs()).recv_timeout(deadline.left()) {
        Ok(Ok(sockets)) => return Ok(sockets.collect()),
        Ok(Err(_)) => ("found no host", "check the spelling, DNS and the VPN"),
        Err(_) => ("got no answer about", "check DNS and the VPN"),
    };
    Err(obstacle(Stage::LookUp, format!("the name look-up {what} {}", code(host)), remedy))
}

pub trait Stream: Read + Write {}

impl<T: Read + Write> Stream for T {}

/// A connection to one listener, over TLS where the settings ask for it, and not yet logged in.
pub fn connect(connection: &Connection, address: &str, deadline: Deadline) -> Result<Box<dyn Stream>, Obstacle> {
    let listener = Listener::new(connection, address, deadline)?;
    Ok(if connection.uses_tls() { Box::new(listener.shake_hands()?) } else { Box::new(listener.connect()?) })
}

fn walk(connection: &Connection, address: &str, deadline: Deadline) -> Result<(), Obstacle> {
    let listener = Listener::new(connection, address, deadline)?;
    let offered = if connection.uses_tls() { listener.ask_over_tls()? } else { listener.ask_in_plaintext()? };
    listener.compare_logins(offered.as_deref())
}

fn split(address: &str) -> (&str, u16) {
    let with_port = address.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse().ok()?)));
    let (host, port) = with_port.unwrap_or((address, DEFAULT_PORT));
    (host.trim_matches(['[', ']']), port)
}

/// The SASL mechanisms of a listener, or `None` for one that wants no login.
type Mechanisms = Option<Vec<String>>;

struct Listener<'a> {
    connection: &'a Connection,
    host: &'a str,
    sockets: Vec<SocketAddr>,
    name: String,
    deadline: Deadline,
}

impl<'a> Listener<'a> {
    fn new(connection: &'a Connection, address: &'a str, deadline: Deadline) -> Result<Self, Obstacle> {
        let (host, port) = split(address);
        Ok(Self { connection, host, sockets: look_up(host, port, deadline)?, name: code(address), deadline })
    }

    fn connect(&self) -> Result<TcpStream, Obstacle> {
        let name = &self.name;
        let mut failure = io::Error::from(io::ErrorKind::AddrNotAvailable);
        for (tried, socket) in self.sockets.iter().enumerate() {
            let share = self.deadline.left() / u32::try_from(self.sockets.len() - tried).unwrap_or(1);
            let patience = Some(self.deadline.left().max(Duration::from_millis(1)));
            let stream = TcpStream::connect_timeout(socket, share.max(Duration::from_millis(1)));
            match stream.and_then(|it| it.set_read_timeout(patience).and(it.set_write_timeout(patience)).map(|()| it)) {
                Ok(stream) => return Ok(stream),
                Err(error) => failure = error,
            }
        }
        let (what, remedy) = match failure.kind() {
            io::ErrorKind::ConnectionRefused => {
                (format!("{name} refused the connection"), "check the port, and that the broker is running")
            }
            io::ErrorKind::TimedOut => {
                (format!("{name} did not answer the attempt to connect"), "check the address, firewalls and the VPN")
            }
            _ => (format!("there is no connection to {name} ({failure})"), "check the address, routes and the VPN"),
        };
        Err(obstacle(Stage::Tcp, what, remedy))
    }

    fn ask_in_plaintext(&self) -> Result<Mechanisms, Obstacle> {
        ask_for_mechanisms(&mut self.connect()?).map_err(|error| {
            let Some(offered) = (!is_timeout(&error)).then(|| self.mechanisms_behind_tls()).flatten() else {
                return not_kafka(&self.name, &error);
            };
            let what = format!("{} expects TLS, and the settings say plaintext", self.name);
            obstacle(Stage::Tls, what, format!("set {}", protocol_setting(true, offered.is_some())))
        })
    }

    /// `None` unless the listener speaks TLS. Nothing is verified, since nothing is sent or believed but that.
    fn mechanisms_behind_tls(&self) -> Option<Mechanisms> {
        let mut builder = SslConnector::builder(SslMethod::tls_client()).ok()?;
        builder.set_verify(SslVerifyMode::NONE);
        let guess = || self.connection.mechanism().map(|mechanism| vec![mechanism.to_owned()]);
        match builder.build().connect(self.host, self.connect().ok()?) {
            Ok(mut stream) => Some(ask_for_mechanisms(&mut stream).unwrap_or_else(|_| guess())),
            Err(HandshakeError::Failure(stream)) => stream.ssl().peer_cert_chain().map(|_| guess()),
            Err(_) => None,
        }
    }

    fn ask_over_tls(&self) -> Result<Mechanisms, Obstacle> {
        ask_for_mechanisms(&mut self.shake_hands()?).map_err(|error| match error.kind() {
            io::ErrorKind::InvalidData => not_kafka(&self.name, &error),
            _ if is_timeout(&error) => not_kafka(&self.name, &error),
            // In TLS 1.3 the handshake seems to succeed, and the first read brings the refusal.
            _ => self.certificate_refused(),
        })
    }

    fn shake_hands(&self) -> Result<SslStream<TcpStream>, Obstacle> {
        let name = &self.name;
        let failed = |cause: String| {
            let what = format!("the TLS handshake with {name} failed ({})", printable(&cause));
            obstacle(Stage::Tls, what, "check the `ssl.` settings, and that this port is a Kafka listener")
        };
        let session = self.connection.tls_session().map_err(|error| failed(error.to_string()))?;
        let stream = match session.connect(self.host, self.connect()?) {
            Ok(stream) => return Ok(stream),
            Err(HandshakeError::SetupFailure(error)) => return Err(failed(error.to_string())),
            Err(HandshakeError::WouldBlock(_)) => return Err(not_kafka(&self.name, &io::ErrorKind::TimedOut.into())),
            Err(HandshakeError::Failure(stream)) => stream,
        };
        let verdict = stream.ssl().verify_result();
        if verdict != X509VerifyResult::OK && stream.ssl().verify_mode() != SslVerifyMode::NONE {
            return Err(self.untrusted(verdict));
        }
        if stream.ssl().peer_cert_chain().is_some() {
            let cause = stream.error().to_string();
            let ended_by_broker =
                stream.error().ssl_error().is_none() || cause.contains("alert") || cause.contains("eof");
            return Err(if ended_by_broker { self.certificate_refused() } else { failed(cause) });
        }
        Err(match ask_for_mechanisms(&mut self.connect()?) {
            Ok(offered) => obstacle(
                Stage::Tls,
                format!("{name} does not speak TLS, and the settings ask for it"),
                format!("use the broker's TLS port, or set {}", protocol_setting(false, offered.is_some())),
            ),
            Err(_) => failed(stream.error().to_string()),
        })
    }

    fn untrusted(&self, verdict: X509VerifyResult) -> Obstacle {
        const NOT_YET_VALID: i32 = 9;
        const EXPIRED: i32 = 10;
        const OTHER_HOST: i32 = 62;
        const OTHER_IP_ADDRESS: i32 = 64;
        let (what, remedy) = match verdict.as_raw() {
            NOT_YET_VALID => ("is not valid yet".to_owned(), "check this machine's clock"),
            EXPIRED => ("has expired".to_owned(), "have it renewed, or check this machine's clock"),
            OTHER_HOST | OTHER_IP_ADDRESS => (
                format!("is not for the host {}", code(self.host)),
                "connect by a name that it lists, or set `ssl.endpoint.identification.algorithm` to nothing",
            ),
            _ => (
                format!("is not signed by a trusted CA ({})", verdict.error_string()),
                "name the cluster's CA in `ssl.truststore.location`",
            ),
        };
        obstacle(Stage::Tls, format!("the TLS certificate of {} {what}", self.name), remedy)
    }

    fn certificate_refused(&self) -> Obstacle {
        let (what, remedy) = match self.connection.has_client_certificate() {
            true => {
                ("refused the client certificate", "use one that has not expired, from a CA that the brokers trust")
            }
            false => ("wants a client certificate", "name one in `ssl.keystore.location`"),
        };
        obstacle(Stage::Tls, format!("{} {what}", self.name), remedy)
    }

    fn compare_logins(&self, offered: Option<&[String]>) -> Result<(), Obstacle> {
        let protocol = protocol_setting(self.connection.uses_tls(), offered.is_some());
        let choice = listed(offered.unwrap_or_default().iter().map(code));
        let (what, remedy) = match (self.connection.mechanism(), offered) {
            (None, Some(_)) => (
                "wants a SASL login, and the settings have none".to_owned(),
                format!("set {protocol}, credentials, and `sasl.mechanism` to one of {choice}"),
            ),
            (Some(_), None) => (
                "takes no SASL login, and the settings have one".to_owned(),
                format!("use the broker's SASL port, or set {protocol}"),
            ),
            (Some(ours), Some(theirs)) if !theirs.is_empty() && !theirs.iter().any(|it| it == ours) => (
                format!("does not offer the SASL mechanism {}", code(ours)),
                format!("set `sasl.mechanism` to one of {choice}"),
            ),
            _ => return Ok(()),
        };
        Err(obstacle(Stage::Protocol, format!("{} {what}", self.name), remedy))
    }
}

fn not_kafka(name: &str, error: &io::Error) -> Obstacle {
    let (what, remedy) = match error.kind() {
        _ if is_timeout(error) => {
            ("then said nothing", "the broker may be frozen or still starting, or this is not Kafka's port")
        }
        io::ErrorKind::InvalidData => ("does not speak Kafka's protocol", "check the port"),
        _ => ("closed it without an answer", "check the port, and any tunnel or load balancer on the way"),
    };
    obstacle(Stage::Protocol, format!("{name} took the connection and {what}"), remedy)
}

fn protocol_setting(tls: bool, sasl: bool) -> String {
    code(format!("security.protocol={}{}", if sasl { "SASL_" } else { "" }, if tls { "SSL" } else { "PLAINTEXT" }))
}

fn is_timeout(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock)
}

/// Sends a SaslHandshake for no mechanism. A SASL listener answers with its own; any other, that none is due.
fn ask_for_mechanisms(stream: &mut (impl Read + Write)) -> io::Result<Mechanisms> {
    const REQUEST: &[u8] = b"\0\0\0\x13\0\x11\0\x01lagb\0\x07lagbook\0\0";
    const ILLEGAL_SASL_STATE: [u8; 2] = [0, 34];
    let malformed = || io::Error::from(io::ErrorKind::InvalidData);
    stream.write_all(REQUEST)?;
    let mut length = [0; 4];
    stream.read_exact(&mut length)?;
    let length = Some(u32::from_be_bytes(length) as usize).filter(|it| *it <= LONGEST_ANSWER).ok_or_else(malformed)?;
    let mut answer = vec![0; length];
    stream.read_exact(&mut answer)?;
    let (error, rest) = answer.strip_prefix(b"lagb").and_then(<[u8]>::split_first_chunk).ok_or_else(malformed)?;
    let (mut rest, mut mechanisms) = (rest.get(4..).ok_or_else(malformed)?, Vec::new());
    while let Some((length, tail)) = rest.split_first_chunk() {
        let (name, tail) = tail.split_at_checked(u16::from_be_bytes(*length).into()).ok_or_else(malformed)?;
        mechanisms.push(String::from_utf8_lossy(name).into_owned());
        rest = tail;
    }
    mechanisms.sort();
    Ok((*error != ILLEGAL_SASL_STATE).then_some(mechanisms))
}
