//! Opens a socket to one listener: the name look-up, TCP and TLS.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::join_all;
use openssl::ssl::{Ssl, SslVerifyMode};
use openssl::x509::X509VerifyResult;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpSocket, TcpStream};
use tokio::time::timeout;
use tokio_openssl::SslStream;

use super::lock;
use crate::config::Connection;
use crate::host::runtime::unblock;
use crate::model::words::{code, printable};

const DEFAULT_PORT: u16 = 9092;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    LookUp,
    Tcp,
    Tls,
    /// The listener speaks Kafka, and wants the kind of login that is configured.
    Protocol,
    Login,
    /// A broker can be reached at the address that it gives out.
    Advertised,
}

/// Why there is no connection.
#[derive(Clone, Debug)]
pub struct Obstacle {
    pub stage: Stage,
    pub nature: Nature,
    /// A clause that names the address.
    pub what: String,
    pub remedy: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nature {
    /// Waiting will not mend it.
    Definite,
    Silence,
    /// It may pass, or a probe may find its cause.
    Unclear,
}

impl Obstacle {
    pub fn new(stage: Stage, what: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self {
            stage,
            nature: Nature::Definite,
            what: what.into(),
            remedy: remedy.into(),
        }
    }

    pub fn with(self, nature: Nature) -> Self {
        Self { nature, ..self }
    }

    /// For a listener that took the connection and gave no Kafka answer.
    pub fn not_kafka(address: &str, error: io::ErrorKind) -> Self {
        let (nature, what, remedy) = match error {
            io::ErrorKind::TimedOut => (
                Nature::Silence,
                "then said nothing",
                "the broker may be frozen or still starting, or this is not Kafka's port",
            ),
            io::ErrorKind::InvalidData => (
                Nature::Unclear,
                "does not speak Kafka's protocol",
                "check the port",
            ),
            _ => (
                Nature::Unclear,
                "closed it without an answer",
                "check the port, and any tunnel or load balancer on the way",
            ),
        };
        Self::new(
            Stage::Protocol,
            format!("{} took the connection and {what}", code(address)),
            remedy,
        )
        .with(nature)
    }
}

impl std::fmt::Display for Obstacle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}; {}", self.what, self.remedy)
    }
}

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// The way to one listener.
#[derive(Clone)]
pub struct Dialler {
    pub connection: Arc<Connection>,
    pub address: Arc<str>,
    /// What to report if the stage under way never ends.
    stall: Arc<Mutex<Obstacle>>,
}

impl Dialler {
    pub fn new(connection: &Arc<Connection>, address: &str) -> Self {
        let stall = Arc::new(Mutex::new(no_look_up(split(address).0)));
        Self {
            connection: Arc::clone(connection),
            address: address.into(),
            stall,
        }
    }

    pub fn host(&self) -> &str {
        split(&self.address).0
    }

    pub fn stalled(&self) -> Obstacle {
        lock(&self.stall).clone().with(Nature::Silence)
    }

    pub fn if_stalled(&self, obstacle: Obstacle) {
        *lock(&self.stall) = obstacle;
    }

    /// Gives up on `work` after this long, and says where it stood.
    pub async fn within<T>(
        &self,
        patience: Duration,
        work: impl Future<Output = Result<T, Obstacle>>,
    ) -> Result<T, Obstacle> {
        timeout(patience, work)
            .await
            .unwrap_or_else(|_| Err(self.stalled()))
    }

    /// Over TLS where the settings ask for it.
    pub async fn open(&self) -> Result<Box<dyn Stream>, Obstacle> {
        if !self.connection.uses_tls() {
            return Ok(Box::new(self.tcp().await?));
        }
        match self.tls(self.session()?).await? {
            (stream, Ok(())) => Ok(Box::new(stream)),
            (stream, Err(error)) => Err(self
                .untrusted(&stream)
                .unwrap_or_else(|| self.no_handshake(&error))),
        }
    }

    pub async fn tcp(&self) -> Result<TcpStream, Obstacle> {
        let (name, sockets) = (code(&self.address), self.look_up().await?);
        let silence = format!("{name} did not answer the attempt to connect");
        self.if_stalled(Obstacle::new(
            Stage::Tcp,
            silence,
            "check the address, firewalls and the VPN",
        ));
        let share = self.connection.socket().setup_timeout
            / u32::try_from(sockets.len()).unwrap_or(1).max(1);
        let mut failure = io::Error::from(io::ErrorKind::AddrNotAvailable);
        for socket in sockets {
            match timeout(share, self.connect(socket))
                .await
                .unwrap_or_else(|elapsed| Err(elapsed.into()))
            {
                Ok(stream) => {
                    self.if_stalled(Obstacle::not_kafka(&self.address, io::ErrorKind::TimedOut));
                    return Ok(stream);
                }
                Err(error) => failure = error,
            }
        }
        let (what, remedy) = match failure.kind() {
            io::ErrorKind::TimedOut => return Err(self.stalled()),
            io::ErrorKind::ConnectionRefused => (
                format!("{name} refused the connection"),
                "check the port, and that the broker is running",
            ),
            _ => (
                format!("there is no connection to {name} ({failure})"),
                "check the address, routes and the VPN",
            ),
        };
        Err(Obstacle::new(Stage::Tcp, what, remedy))
    }

    async fn look_up(&self) -> Result<Vec<SocketAddr>, Obstacle> {
        let (host, port) = split(&self.address);
        let found = match host.parse() {
            Ok(address) => vec![SocketAddr::new(address, port)],
            Err(_) => tokio::net::lookup_host((host, port))
                .await
                .into_iter()
                .flatten()
                .collect(),
        };
        let sockets: Vec<_> = found
            .into_iter()
            .filter(|socket| self.connection.socket().allows(socket))
            .collect();
        if sockets.is_empty() {
            let what = format!("the name look-up found no host {}", code(host));
            return Err(Obstacle::new(
                Stage::LookUp,
                what,
                "check the spelling, DNS and the VPN",
            ));
        }
        Ok(sockets)
    }

    async fn connect(&self, address: SocketAddr) -> io::Result<TcpStream> {
        let options = self.connection.socket();
        let socket = if address.is_ipv4() {
            TcpSocket::new_v4()
        } else {
            TcpSocket::new_v6()
        }?;
        socket.set_nodelay(true)?;
        socket.set_keepalive(options.keepalive)?;
        options
            .send_buffer
            .map_or(Ok(()), |bytes| socket.set_send_buffer_size(bytes))?;
        options
            .receive_buffer
            .map_or(Ok(()), |bytes| socket.set_recv_buffer_size(bytes))?;
        socket.connect(address).await
    }

    pub fn session(&self) -> Result<Ssl, Obstacle> {
        self.connection
            .tls_session(self.host())
            .map_err(|error| self.no_handshake(&error))
    }

    /// The stream comes back from a failed handshake too, since it knows how far that got.
    pub async fn tls(
        &self,
        session: Ssl,
    ) -> Result<(SslStream<TcpStream>, Result<(), openssl::ssl::Error>), Obstacle> {
        let mut stream = SslStream::new(session, self.tcp().await?)
            .map_err(|error| self.no_handshake(&error))?;
        let outcome = Pin::new(&mut stream).connect().await;
        Ok((stream, outcome))
    }

    pub fn no_handshake(&self, cause: &dyn std::error::Error) -> Obstacle {
        let what = format!(
            "the TLS handshake with {} failed ({})",
            code(&self.address),
            printable(&cause.to_string())
        );
        let remedy = "check the `ssl.` settings, and that this port is a Kafka listener";
        Obstacle::new(Stage::Tls, what, remedy).with(Nature::Unclear)
    }

    /// What is wrong with the broker's certificate, if anything is.
    pub fn untrusted(&self, stream: &SslStream<TcpStream>) -> Option<Obstacle> {
        const NO_CRL: i32 = 3;
        const NOT_YET_VALID: i32 = 9;
        const EXPIRED: i32 = 10;
        const CRL_EXPIRED: i32 = 12;
        const REVOKED: i32 = 23;
        const OTHER_HOST: i32 = 62;
        const OTHER_IP_ADDRESS: i32 = 64;
        let verdict = stream.ssl().verify_result();
        if verdict == X509VerifyResult::OK || stream.ssl().verify_mode() == SslVerifyMode::NONE {
            return None;
        }
        let (what, remedy) = match verdict.as_raw() {
            NOT_YET_VALID => ("is not valid yet".to_owned(), "check this machine's clock"),
            EXPIRED => (
                "has expired".to_owned(),
                "have it renewed, or check this machine's clock",
            ),
            REVOKED => (
                "has been revoked".to_owned(),
                "do not trust this broker until it has a new one",
            ),
            NO_CRL | CRL_EXPIRED => (
                format!(
                    "cannot be checked for revocation ({})",
                    verdict.error_string()
                ),
                "name a current list from its issuer in `ssl.crl.location`",
            ),
            OTHER_HOST | OTHER_IP_ADDRESS => (
                format!("is not for the host {}", code(self.host())),
                "connect by a name that it lists, or set `ssl.endpoint.identification.algorithm` \
                 to nothing",
            ),
            _ => (
                format!("is not signed by a trusted CA ({})", verdict.error_string()),
                "name the cluster's CA in `ssl.truststore.location`",
            ),
        };
        Some(Obstacle::new(
            Stage::Tls,
            format!("the TLS certificate of {} {what}", code(&self.address)),
            remedy,
        ))
    }
}

/// As given, or under their hosts' own names where `client.dns.lookup` asks for that.
pub async fn bootstrap_addresses(connection: &Connection) -> Vec<String> {
    if !connection.socket().canonical_bootstrap {
        return connection.addresses();
    }
    let canonical = async |address: String| {
        let (host, port) = split(&address);
        let name = (host.to_owned(), port);
        let names = unblock(move || {
            let hosts = name
                .to_socket_addrs()
                .into_iter()
                .flatten()
                .flat_map(|it| dns_lookup::lookup_addr(&it.ip()));
            hosts
                .map(|host| format!("{host}:{port}"))
                .collect::<Vec<_>>()
        });
        let names = timeout(connection.socket().setup_timeout, names)
            .await
            .ok()
            .and_then(Result::ok)
            .unwrap_or_default();
        if names.is_empty() {
            vec![address]
        } else {
            names
        }
    };
    let mut addresses = join_all(connection.addresses().into_iter().map(canonical))
        .await
        .concat();
    addresses.dedup();
    addresses
}

fn no_look_up(host: &str) -> Obstacle {
    let what = format!("the name look-up got no answer about {}", code(host));
    Obstacle::new(Stage::LookUp, what, "check DNS and the VPN")
}

fn split(address: &str) -> (&str, u16) {
    let with_port = address
        .rsplit_once(':')
        .and_then(|(host, port)| Some((host, port.parse().ok()?)));
    let (host, port) = with_port.unwrap_or((address, DEFAULT_PORT));
    (host.trim_matches(['[', ']']), port)
}
