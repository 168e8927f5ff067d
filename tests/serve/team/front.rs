//! TLS, Grafana's signature, and an `--auth` file that cannot be right.

use chrono::Utc;
use hmac::{Hmac, KeyInit, Mac};
use lagbook::internals::host::http::{Method, Request, Tls, parse_url};
use lagbook::internals::host::secret::Secret;
use sha2::Sha256;

use crate::certificates::Identity;
use crate::site::{Site, assert_has};
use crate::{AMPLE, STUCK, Serving, send};

#[test]
fn it_terminates_tls() {
    let (site, authority) = (Site::new(), Identity::new("ca", None));
    let own = Identity::new("lagbook", Some(&authority));
    site.write("cert.pem", own.chain_pem());
    site.write("key.pem", own.key_pem(None));
    site.write("other.pem", authority.key_pem(None));
    let wrong = site.exits(
        2,
        &format!("serve {STUCK} --tls-cert cert.pem --tls-key other.pem"),
    );
    assert_has(&wrong.stderr, &["the key of the first certificate"]);

    let serving = Serving::start(
        &site,
        &format!("{STUCK} --tls-cert cert.pem --tls-key key.pem"),
    );
    let url = parse_url(&format!("https://{}/healthz", serving.address)).unwrap();
    let tls = Some(Tls {
        authorities: Some(Secret::new(authority.chain_pem())),
        identity: None,
        verify_host: true,
    });
    let plain = serving.request(Method::GET, "/healthz");
    assert!(plain.send(AMPLE, &Default::default()).is_err());
    assert_eq!(
        send(Request {
            tls,
            ..Request::new(Method::GET, url)
        })
        .status,
        200
    );
}

#[test]
fn with_grafana_s_secret_only_what_it_signed_just_now_is_taken() {
    let site = Site::new();
    site.write("secret", "hunter2\n");
    let flags = format!("{STUCK} --grafana-secret-file secret --grafana-timestamp-header X-Time");
    let serving = Serving::start(&site, &flags);
    let signed = |secret: &str, age: i64| {
        let (request, time) = (serving.notification(&[]), Utc::now().timestamp() - age);
        let mut mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).unwrap();
        mac.update(format!("{time}:{}", request.body).as_bytes());
        let request = request.header("X-Time", &time.to_string());
        request.header(
            "X-Grafana-Alerting-Signature",
            &hex::encode(mac.finalize().into_bytes()),
        )
    };
    let altered = Request {
        body: r#"{"alerts":[]}"#.into(),
        ..signed("hunter2", 0)
    };
    let requests = [
        signed("hunter2", 0),
        signed("hunter", 0),
        signed("hunter2", 3600),
        altered,
        serving.notification(&[]),
    ];
    assert_eq!(
        requests.map(|it| send(it).status),
        [200, 401, 401, 401, 401]
    );
}

#[test]
fn a_bad_auth_file_is_found_before_it_listens() {
    let site = Site::new();
    site.write("token", "hunter2");
    let token = "{ secret: { file: token }, teams: [a] }";
    let (tokens, oidc) = (
        format!("tokens: {{ bot: {token} }}"),
        "oidc: { issuer: 'https://login.example', client_id: a }",
    );
    for (text, expected) in [
        (String::new(), "nobody can log in"),
        (oidc.to_owned(), "`oidc` needs `url`"),
        (
            format!("url: http://lagbook.example\n{oidc}"),
            "must start with `https://`",
        ),
        (
            format!("url: https://example.org/lagbook\n{oidc}"),
            "only a scheme, a host and a port",
        ),
        (
            "tokens: { bot: { secret: hunter2, teams: [] } }".into(),
            "a secret is given as",
        ),
        (
            format!("tokens: {{ a: {token}, b: {token} }}"),
            "the same secret",
        ),
        (
            format!("{tokens}\nroles: [{{ team: a, may: [view] }}]"),
            "covers nothing",
        ),
        (
            format!("{tokens}\nroles: [{{ team: a, cluster: true, may: [aprove] }}]"),
            "did you mean `approve`?",
        ),
        (
            format!("{tokens}\nroles: [{{ team: a, group: [a], may: [view] }}]"),
            "did you mean `groups`?",
        ),
    ] {
        site.write("auth.yaml", format!("version: 1\n{text}"));
        let error = site
            .exits(
                2,
                &format!("serve --listen 127.0.0.1:0 {STUCK} --auth auth.yaml"),
            )
            .stderr;
        assert!(
            error.contains(expected) && !error.contains("hunter2"),
            "{text}: {error}"
        );
    }
}
