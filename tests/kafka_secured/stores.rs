//! Key stores that are fine, and key stores that are not. No broker is needed to tell.

use lagbook::internals::config::ConnectionRequest;
use lagbook::internals::host::secret::Secret;

use crate::certificates::Identity;
use crate::cli::Desk;

/// The principal, or the error. A value that starts with `@` names a file on the desk.
fn principal(desk: &Desk, settings: &[(&str, &str)]) -> Result<Option<String>, String> {
    let value = |text: &str| {
        text.strip_prefix('@').map_or(text.to_owned(), |it| {
            desk.path().join(it).display().to_string()
        })
    };
    let settings = [
        ("bootstrap.servers", "kafka.example:9093"),
        ("security.protocol", "SSL"),
    ]
    .iter()
    .chain(settings);
    let overrides = settings
        .map(|(key, text)| (key.to_string(), Secret::new(value(text))))
        .collect();
    Ok(ConnectionRequest {
        overrides,
        ..Default::default()
    }
    .resolve()
    .map_err(|error| error.to_string())?
    .connection
    .unwrap()
    .principal())
}

#[test]
fn every_form_of_one_identity_gives_its_principal() {
    let (desk, authority) = (Desk::new(), Identity::new("ca", None));
    let client = Identity::new("on-call", Some(&authority));
    desk.write("client.p12", client.pkcs12("marker-störe"));
    desk.write(
        "windows.pem",
        format!("\u{feff}{}{}", client.key_pem(None), client.chain_pem()).replace('\n', "\r\n"),
    );
    desk.write("reversed.crt", authority.chain_pem() + &client.chain_pem());
    desk.write("sealed.key", client.key_pem(Some("marker-key")));
    let (one_line_key, one_line_chain) = (
        client.key_pem(None).replace('\n', " "),
        client.chain_pem().replace('\n', ""),
    );
    let forms: [&[_]; 4] = [
        &[
            ("ssl.keystore.location", "@client.p12"),
            ("ssl.keystore.type", "JKS"),
            ("ssl.keystore.password", "marker-störe"),
        ],
        &[("ssl.keystore.location", "@windows.pem")],
        &[
            ("ssl.certificate.location", "@reversed.crt"),
            ("ssl.key.location", "@sealed.key"),
            ("ssl.key.password", "marker-key"),
        ],
        &[
            ("ssl.keystore.key", &one_line_key),
            ("ssl.keystore.certificate.chain", &one_line_chain),
        ],
    ];
    for form in forms {
        assert_eq!(
            principal(&desk, form),
            Ok(Some("User:CN=on-call,O=example".to_owned())),
            "{form:?}"
        );
    }
}

#[test]
fn a_store_that_cannot_be_used_says_why() {
    let (desk, client) = (Desk::new(), Identity::new("on-call", None));
    desk.write("client.p12", client.pkcs12("marker-store"));
    desk.write(
        "sealed.pem",
        client.key_pem(Some("marker-key")) + &client.chain_pem(),
    );
    desk.write(
        "odd.pem",
        client.key_pem(None) + &Identity::new("other", None).chain_pem(),
    );
    desk.write("notes.txt", "marker-text");
    desk.write("old.jceks", [0xce; 40]);
    desk.write(
        "huge-counts.jks",
        [&[0xfe, 0xed, 0xfe, 0xed, 0, 0, 0, 2][..], &[0xff; 60]].concat(),
    );
    for (file, password, expected) in [
        (
            "@client.p12",
            "marker-wrong",
            "`ssl.keystore.password` is wrong",
        ),
        ("@client.p12", "", "`ssl.keystore.password` is missing"),
        ("@sealed.pem", "", "check `ssl.key.password`"),
        (
            "@odd.pem",
            "",
            "no client certificate matches the private key",
        ),
        ("@notes.txt", "", "it is not PEM, PKCS12 or JKS"),
        ("@old.jceks", "", "JCEKS is not supported; convert"),
        ("@huge-counts.jks", "", "damaged JKS file"),
        ("@absent.jks", "", "absent.jks`: No such file"),
    ] {
        let error = principal(
            &desk,
            &[
                ("ssl.keystore.location", file),
                ("ssl.keystore.password", password),
            ],
        )
        .unwrap_err();
        assert!(
            error.contains(expected) && !error.contains("marker"),
            "{file}: {error}"
        );
    }
}
