//! Each way in, from a file that Kafka's own tool accepts too.

use super::*;
use crate::assert_check;
use crate::cli::Desk;
use crate::kafka::is_at_least;

/// Triage reads the group, its records can be read, and `doctor` agrees that all is well.
#[track_caller]
fn assert_lagbook_gets_in(flags: &str, login: &str) -> String {
    let ((group, topic), desk) = (secured().lagging_group(), Desk::new());
    assert_eq!(
        desk.json(&format!("triage --group {group} --window 0s {flags}"))
            .exits(0)
            .at("/steps/describe/total_lag"),
        2
    );
    desk.line(&format!("run read-records -i topic={topic} {flags}"))
        .exits(0)
        .says("record-4");
    assert_check(
        desk.json(&format!("doctor --group {group} {flags}"))
            .exits(0),
        "login",
        "ok",
        login,
    );
    group
}

#[track_caller]
fn assert_both_get_in(listener: &str, properties: &str, login: &str) {
    let (kafka, file) = (&secured().kafka, secured().properties(properties));
    let group = assert_lagbook_gets_in(&secured().flags(listener, properties), login);
    let listed = kafka.try_tool(
        "consumer-groups",
        &kafka.address(listener),
        &["--command-config", &file, "--list", "--timeout", "100000"],
    );
    assert!(
        String::from_utf8_lossy(&listed.stdout).contains(&group),
        "Kafka's tool: {listed:?}"
    );
}

const BY_CERTIFICATE: &str = "by certificate, as `User:CN=on-call,O=example`";

#[test]
fn tls_with_a_jks_truststore_and_no_password() {
    assert_both_get_in(
        "TLS",
        "security.protocol=SSL\nssl.truststore.location=@trust.jks",
        "none is needed",
    );
}

#[test]
fn mutual_tls_with_jks_stores() {
    assert_both_get_in(
        "MUTUAL",
        &jks_login(STORE_PASSWORD, KEY_PASSWORD),
        BY_CERTIFICATE,
    );
}

#[test]
fn mutual_tls_with_pkcs12_stores_new_and_old() {
    let properties = format!(
        "security.protocol=SSL\nssl.truststore.type=PKCS12\nssl.truststore.location=@trust.p12\n\
         ssl.truststore.password={ASCII_STORE_PASSWORD}\nssl.keystore.type=PKCS12\nssl.keystore.location=@client.p12\n\
         ssl.keystore.password={ASCII_STORE_PASSWORD}"
    );
    assert_both_get_in("MUTUAL", &properties, BY_CERTIFICATE);
    assert_lagbook_gets_in(
        &secured().flags("MUTUAL", &properties.replace("client.p12", "java-8.p12")),
        BY_CERTIFICATE,
    );
}

#[test]
fn mutual_tls_with_pem_inside_the_properties() {
    let Secured {
        client, authority, ..
    } = secured();
    let [key, chain, trusted] = [
        client.key_pem(None),
        client.chain_pem(),
        authority.chain_pem(),
    ]
    .map(|pem| pem.trim().replace('\n', "\\n\\\n "));
    let properties = format!(
        "security.protocol=SSL\nssl.keystore.type=PEM\nssl.keystore.key={key}\nssl.keystore.certificate.chain={chain}\n\
         ssl.truststore.type=PEM\nssl.truststore.certificates={trusted}"
    );
    assert_both_get_in("MUTUAL", &properties, BY_CERTIFICATE);
}

#[test]
fn plain_and_both_scrams() {
    for mechanism in ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] {
        assert_both_get_in(
            "SECURE",
            &password_login(mechanism, PASSWORD),
            &format!("{mechanism}, as `User:on-call`"),
        );
    }
}

#[test]
fn oauth_by_client_credentials_and_by_a_token_command() {
    let flags = secured().flags("SECURE", &oauth_login("unused"));
    let by_command = format!(
        "{flags} -X 'sasl.oauthbearer.token.command=echo {}'",
        secured().tokens.token("kafka")
    );
    if is_at_least(3, "signed tokens, and the same login by Kafka's own tool") {
        assert_both_get_in("SECURE", &oauth_login(PASSWORD), "OAUTHBEARER");
    } else {
        assert_lagbook_gets_in(
            &secured().flags("SECURE", &oauth_login(PASSWORD)),
            "OAUTHBEARER",
        );
    }
    assert_lagbook_gets_in(&by_command, "OAUTHBEARER");
}

#[test]
fn oauth_as_a_user_in_strimzis_words() {
    assert_lagbook_gets_in(
        &secured().flags("SECURE", &strimzi_login(PASSWORD)),
        "OAUTHBEARER",
    );
}

#[test]
fn tls_with_a_revocation_list_and_chosen_ciphers() {
    let Secured {
        authority, client, ..
    } = secured();
    fs::write(secured().path("others.crl"), authority.revoke(client)).unwrap();
    let tls = format!(
        "{TRUST_PEM}security.protocol=SSL\nssl.crl.location=@others.crl\nssl.cipher.suites="
    );
    assert_both_get_in(
        "TLS",
        &format!("{tls}TLS_AES_256_GCM_SHA384"),
        "none is needed",
    );
    for suite in [
        "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256",
        "ECDHE-ECDSA-AES128-GCM-SHA256",
    ] {
        assert_lagbook_gets_in(
            &secured().flags("TLS", &format!("{tls}{suite}")),
            "none is needed",
        );
    }
}

#[test]
fn a_jaas_file_gives_the_login_as_the_config_or_through_kafka_opts() {
    let entry = format!(
        "{MODULES}.scram.ScramLoginModule required\n  username=\"on-call\"\n  password=\"{PASSWORD}\";"
    );
    let jaas = secured().properties(&format!("KafkaClient {{\n  {entry}\n}};"));
    let how = "-X security.protocol=SASL_SSL -X sasl.mechanism=SCRAM-SHA-512";
    let flags = format!("{} {how}", secured().flags("SECURE", TRUST_PEM));
    let trust = format!("-X ssl.ca.location={}", secured().path("ca.pem"));
    let address = secured().kafka.address("SECURE");
    assert_lagbook_gets_in(
        &format!("--bootstrap-server {address} --command-config {jaas} {how} {trust}"),
        "on-call",
    );

    let desk = Desk::new();
    let mut doctor = desk.command(&["doctor", "--format", "json"]);
    doctor.args(flags.split(' ')).env(
        "KAFKA_OPTS",
        format!("-Xmx1g -Djava.security.auth.login.config={jaas}"),
    );
    assert_check(
        &doctor.output().unwrap().into(),
        "login",
        "ok",
        "SCRAM-SHA-512, as `User:on-call`",
    );
}

#[test]
fn a_kcat_file_names_the_broker_too() {
    let file = secured().properties(&format!(
        "# kcat.conf\nmetadata.broker.list={}\nsecurity.protocol=sasl_ssl\nssl.ca.location=@ca.pem\n\
         sasl.mechanisms=SCRAM-SHA-512\nsasl.username=on-call\nsasl.password={PASSWORD}\nauto.offset.reset=earliest",
        secured().kafka.address("SECURE")
    ));
    assert_lagbook_gets_in(&format!("--command-config {file}"), "SCRAM-SHA-512");
}
