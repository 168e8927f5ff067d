//! An OAuth server on loopback that signs tokens for one client and one user.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD as URL_SAFE, Engine};
use openssl::hash::MessageDigest;
use openssl::pkey::{PKey, Private};
use openssl::rsa::Rsa;
use openssl::sign::Signer;
use serde_json::json;
use tiny_http::{Response, Server};

use super::{PASSWORD, signs_tokens};
use crate::kafka::unsigned_token;

#[derive(Clone)]
pub struct TokenServer {
    pub url: String,
    key: PKey<Private>,
}

impl TokenServer {
    pub fn start() -> Self {
        let server = Server::http("127.0.0.1:0").unwrap();
        let key = PKey::from_rsa(Rsa::generate(2048).unwrap()).unwrap();
        let issuer = Self {
            url: format!("http://{}/token", server.server_addr()),
            key,
        };
        let served = issuer.clone();
        std::thread::spawn(move || {
            server
                .incoming_requests()
                .for_each(|request| served.answer(request))
        });
        issuer
    }

    fn answer(&self, mut request: tiny_http::Request) {
        let form = std::io::read_to_string(request.as_reader()).unwrap();
        let header = request
            .headers()
            .iter()
            .find(|header| header.field.equiv("Authorization"))
            .unwrap();
        let login = String::from_utf8(
            BASE64_STANDARD
                .decode(&header.value.as_str()["Basic ".len()..])
                .unwrap(),
        )
        .unwrap();
        let as_client = login == format!("on-call:{PASSWORD}")
            && form == "grant_type=client_credentials&scope=kafka";
        let as_user = login == "desk:marker-desk"
            && form == format!("grant_type=password&username=ann&password={PASSWORD}");
        let response = if as_client || as_user {
            Response::from_string(
                json!({ "access_token": self.token("kafka"), "expires_in": 600 }).to_string(),
            )
        } else {
            // As careless as a server can be.
            Response::from_string(json!({ "error": login }).to_string()).with_status_code(401)
        };
        let _ = request.respond(response);
    }

    /// The broker takes only the audience `kafka`.
    pub fn token(&self, audience: &str) -> String {
        let now = chrono::Utc::now().timestamp();
        let claims = json!({ "sub": "on-call", "iss": "lagbook-tests", "aud": audience, "scope": audience, "iat": now, "exp": now + 3600 });
        if !signs_tokens() {
            return unsigned_token(&claims);
        }
        let signed = [json!({ "alg": "RS256", "kid": "one" }), claims]
            .map(|it| URL_SAFE.encode(it.to_string()))
            .join(".");
        let signature = Signer::new(MessageDigest::sha256(), &self.key)
            .unwrap()
            .sign_oneshot_to_vec(signed.as_bytes());
        format!("{signed}.{}", URL_SAFE.encode(signature.unwrap()))
    }

    pub fn jwks(&self) -> String {
        let key = self.key.rsa().unwrap();
        let [n, e] = [key.n(), key.e()].map(|number| URL_SAFE.encode(number.to_vec()));
        json!({ "keys": [{ "kty": "RSA", "kid": "one", "use": "sig", "alg": "RS256", "n": n, "e": e }] }).to_string()
    }
}
