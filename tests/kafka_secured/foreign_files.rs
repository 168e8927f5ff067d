//! A login in another program's file never leads to a connection without one.

use crate::assert_check;
use crate::cli::Desk;

#[test]
fn a_file_of_another_kind_is_named_for_what_it_is() {
    let jaas = "KafkaClient {\n  a.ScramLoginModule required\n  username=\"ann\"\n  \
                password=\"marker-password\";\n};";
    for (text, kind) in [
        (jaas, "is a JAAS file"),
        (
            "spring.kafka.security.protocol=SASL_SSL\nspring.kafka.jaas.options.\
             password=marker-password",
            "Spring Boot",
        ),
        (
            "spring:\n  kafka:\n    properties:\n      security:\n        protocol: SASL_SSL",
            "Spring Boot",
        ),
        ("KAFKA_SECURITY_PROTOCOL=SSL", "is no `client.properties`"),
    ] {
        let desk = Desk::new();
        let closed = std::net::TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap();
        let flags = format!(
            "--bootstrap-server {closed} --command-config {}",
            desk.write("file", text).display()
        );
        let doctor = desk.json(&format!("doctor {flags}"));
        assert_check(doctor.exits(1), "settings", "failed", kind);
        assert!(!doctor.stdout.contains("marker-"), "{}", doctor.stdout);
        desk.line(&format!("triage --group billing {flags}"))
            .exits(2)
            .says(kind);
    }
}
