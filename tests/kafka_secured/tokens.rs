//! What each OAuth login sends to its token endpoint.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use base64::prelude::{BASE64_STANDARD, Engine};
use lagbook::internals::config::ConnectionRequest;
use openssl::ssl::{SslAcceptor, SslMethod, SslVerifyMode};

use crate::certificates::Identity;
use crate::cli::Desk;

/// The login in the `Authorization` header, and the form.
type Asked = (String, String);

/// Answers with each status in turn. Gives the port.
fn endpoint(statuses: &'static [u16], tls: Option<SslAcceptor>) -> (u16, Receiver<Asked>) {
    let (listener, (sender, asked)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        let mut statuses = statuses.iter().copied().chain(std::iter::repeat(200));
        for stream in listener.incoming().flatten() {
            let (status, note) = (statuses.next().unwrap(), |asked| drop(sender.send(asked)));
            match &tls {
                Some(tls) => drop(
                    tls.accept(stream)
                        .map(|stream| answer(stream, status, note)),
                ),
                None => answer(stream, status, note),
            }
        }
    });
    (port, asked)
}

fn answer(stream: impl Read + Write, status: u16, note: impl Fn(Asked)) {
    let mut stream = BufReader::new(stream);
    let head: Vec<String> = (&mut stream)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name));
    let Some(length) = header("content-length: ") else {
        return;
    };
    let form = std::io::read_to_string((&mut stream).take(length.parse().unwrap())).unwrap();
    let login = BASE64_STANDARD
        .decode(header("authorization: Basic ").unwrap_or_default())
        .unwrap();
    note((String::from_utf8(login).unwrap(), form));
    let body = r#"{"access_token": "issued"}"#;
    write!(
        stream.get_mut(),
        "HTTP/1.1 {status} X\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )
    .unwrap();
}

/// The token and its SASL extensions.
fn token(desk: &Desk, properties: &str, options: &str) -> Result<String, String> {
    let text = format!(
        "bootstrap.servers=127.0.0.1:1\nsecurity.protocol=SASL_PLAINTEXT\nsasl.\
         mechanism=OAUTHBEARER\n{properties}\nsasl.jaas.config=OAuthBearerLoginModule required \
         {options};"
    );
    let file = desk.write(
        "client.properties",
        text.replace('@', &format!("{}/", desk.path().display())),
    );
    let setup = ConnectionRequest {
        command_config: Some(file),
        ..Default::default()
    }
    .resolve()
    .map_err(|error| error.to_string())?;
    let token = setup
        .connection
        .unwrap()
        .tokens()
        .unwrap()
        .current()
        .map_err(|error| error.to_string())?;
    Ok(token
        .extensions
        .iter()
        .fold(token.value.expose().to_owned(), |all, (name, value)| {
            format!("{all} {name}={value}")
        }))
}

fn url(port: u16) -> String {
    format!("sasl.oauthbearer.token.endpoint.url=http://127.0.0.1:{port}/token")
}

#[test]
fn strimzis_options_choose_the_grant() {
    let (desk, (port, asked)) = (Desk::new(), endpoint(&[], None));
    desk.write("refresh", "from-file\n");
    let secret = r#"oauth.client.secret="s""#;
    let password = r#"oauth.password.grant.username="ann" oauth.password.grant.password="p w""#;
    let assertion = "grant_type=client_credentials&client_id=desk&client_assertion_type=t&\
                     client_assertion=a.b.c";
    for (options, login, form) in [
        (
            format!("{secret} oauth.scope=a oauth.audience=b"),
            "desk:s",
            "grant_type=client_credentials&scope=a&audience=b",
        ),
        (
            format!("{secret} {password}"),
            "desk:s",
            "grant_type=password&username=ann&password=p+w",
        ),
        (
            password.to_owned(),
            "",
            "grant_type=password&username=ann&password=p+w&client_id=desk",
        ),
        (
            format!("{secret} oauth.refresh.token=r"),
            "desk:s",
            "grant_type=refresh_token&refresh_token=r",
        ),
        (
            r#"oauth.refresh.token.location="@refresh""#.into(),
            "",
            "grant_type=refresh_token&refresh_token=from-file&client_id=desk",
        ),
        (
            "oauth.client.assertion=a.b.c oauth.client.assertion.type=t".into(),
            "",
            assertion,
        ),
    ] {
        let endpoint = format!(r#"oauth.token.endpoint.uri="http://127.0.0.1:{port}/token""#);
        let options =
            format!("{endpoint} oauth.client.id=desk oauth.sasl.extension.pool=blue {options}");
        assert_eq!(token(&desk, "", &options).unwrap(), "issued pool=blue");
        assert_eq!(
            asked.try_recv().unwrap(),
            (login.to_owned(), form.to_owned()),
            "{options}"
        );
    }
    assert_eq!(
        token(&desk, "", "oauth.access.token=given").unwrap(),
        "given"
    );
    assert_eq!(
        token(&desk, "", r#"oauth.access.token.location="@refresh""#).unwrap(),
        "from-file"
    );
    let half = token(
        &desk,
        &url(port),
        &format!("oauth.client.id=desk {secret} oauth.password.grant.username=ann"),
    );
    assert!(half.unwrap_err().contains("give both"));
}

#[test]
fn kafka_4s_keys_are_understood_and_the_login_is_encoded_on_request() {
    let (desk, (port, asked)) = (Desk::new(), endpoint(&[], None));
    let keys = [
        "jwt.retriever.class=org.apache.kafka.common.security.oauthbearer.\
         ClientCredentialsJwtRetriever",
        "client.credentials.client.id=a:b",
        "client.credentials.client.secret=c+d/e f",
        "expected.audience=kafka",
        "jwks.endpoint.refresh.ms=1000",
        "clock.skew.seconds=30",
    ];
    let properties = keys.iter().fold(url(port), |all, key| {
        format!("{all}\nsasl.oauthbearer.{key}")
    });
    for (encodes, login) in [(false, "a:b:c+d/e f"), (true, "a%3Ab:c%2Bd%2Fe+f")] {
        token(
            &desk,
            &format!("{properties}\nsasl.oauthbearer.header.urlencode={encodes}"),
            "",
        )
        .unwrap();
        assert_eq!(asked.try_recv().unwrap().0, login);
    }
}

#[test]
fn a_busy_endpoint_is_asked_again_and_one_that_refuses_is_not() {
    for (statuses, outcome, requests) in
        [(&[503, 429][..], "issued", 3), (&[401], "answered 401", 1)]
    {
        let (port, asked) = endpoint(statuses, None);
        let (Ok(said) | Err(said)) = token(&Desk::new(), &url(port), "clientId=a clientSecret=b");
        assert!(said.contains(outcome), "{said}");
        assert_eq!(asked.try_iter().count(), requests);
    }
}

#[test]
fn the_endpoint_has_stores_of_its_own() {
    let (desk, authority) = (Desk::new(), Identity::new("ca", None));
    let (server, client) = (
        Identity::new("server", Some(&authority)),
        Identity::new("client", Some(&authority)),
    );
    desk.write("ca.pem", authority.chain_pem());
    desk.write("other.pem", Identity::new("other-ca", None).chain_pem());
    desk.write("client.p12", client.pkcs12("store"));
    let listen = |verify| {
        let mut tls = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server()).unwrap();
        tls.set_certificate(&server.chain[0])
            .and_then(|()| tls.set_private_key(&server.key))
            .unwrap();
        tls.cert_store_mut()
            .add_cert(authority.chain[0].clone())
            .unwrap();
        tls.set_verify(verify);
        url(endpoint(&[], Some(tls.build())).0).replace("http:", "https:")
    };
    let (open, mutual) = (
        listen(SslVerifyMode::NONE),
        listen(SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT),
    );
    let (trust, by_name) = (
        r#"ssl.truststore.location="@ca.pem""#,
        open.replace("127.0.0.1", "localhost"),
    );
    for (properties, options, gets_in) in [
        (&open, trust.to_owned(), true),
        (&open, format!("oauth.{trust}"), true),
        (
            &format!("{open}\nhttps.ca.location=@ca.pem"),
            String::new(),
            true,
        ),
        (&open, trust.replace("ca.pem", "other.pem"), false),
        (&by_name, trust.to_owned(), false),
        (
            &by_name,
            format!(r#"{trust} oauth.ssl.endpoint.identification.algorithm="""#),
            true,
        ),
        (
            &mutual,
            format!(r#"{trust} ssl.keystore.location="@client.p12" ssl.keystore.password=store"#),
            true,
        ),
    ] {
        let outcome = token(
            &desk,
            properties,
            &format!("clientId=a clientSecret=b {options}"),
        );
        assert_eq!(outcome.is_ok(), gets_in, "{options}: {outcome:?}");
    }
}
