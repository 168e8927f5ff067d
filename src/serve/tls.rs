//! TLS for those who connect to `serve`.

use std::path::Path;
use std::pin::Pin;

use openssl::pkey::PKey;
use openssl::ssl::{Ssl, SslAcceptor, SslMethod};
use openssl::x509::X509;
use tokio::net::TcpStream;
use tokio_openssl::SslStream;

use super::error::SetupError;
use crate::host::text;

const FILE_LIMIT: u64 = 1 << 20;

#[derive(Clone)]
pub struct Tls(SslAcceptor);

impl Tls {
    /// Both files are PEM. The server's own certificate comes first in its chain.
    pub fn load(chain: &Path, key: &Path) -> Result<Self, SetupError> {
        let read = |path| text::read_bytes(path, FILE_LIMIT).map_err(SetupError::UnreadableFile);
        let bad = |path: &Path, wanted| SetupError::Tls {
            path: path.to_owned(),
            wanted,
        };
        let certificates = X509::stack_from_pem(&read(chain)?).unwrap_or_default();
        let (own, issuers) = certificates
            .split_first()
            .ok_or_else(|| bad(chain, "a certificate in PEM"))?;
        // An empty passphrase, or OpenSSL would ask for one at the terminal.
        let private = PKey::private_key_from_pem_passphrase(&read(key)?, b"");
        let private = private.map_err(|_| bad(key, "a private key in PEM, with no passphrase"))?;
        let acceptor =
            SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server()).and_then(|mut it| {
                it.set_certificate(own)?;
                issuers
                    .iter()
                    .try_for_each(|issuer| it.add_extra_chain_cert(issuer.clone()))?;
                it.set_private_key(&private)?;
                it.check_private_key().map(|()| it.build())
            });
        acceptor
            .map(Self)
            .map_err(|_| bad(key, "the key of the first certificate in `--tls-cert`"))
    }

    pub(super) async fn accept(&self, stream: TcpStream) -> Option<SslStream<TcpStream>> {
        let mut stream = SslStream::new(Ssl::new(self.0.context()).ok()?, stream).ok()?;
        Pin::new(&mut stream).accept().await.ok()?;
        Some(stream)
    }
}
