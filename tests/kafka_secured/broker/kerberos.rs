//! Kerberos, with MIT's KDC on loopback and a broker of its own.

use std::path::PathBuf;

use super::*;
use crate::assert_check;
use crate::cli::{Desk, Ran};
use crate::kafka::{Sandbox, reserve_port, retry};

const KRB5: &str = "com.sun.security.auth.module.Krb5LoginModule required";

/// The realm `LAGBOOK.TEST`, with a keytab for each of `kafka`, `robot` and `ann`.
struct Realm {
    sandbox: Sandbox,
}

impl Realm {
    fn start() -> Self {
        let (realm, (port, reserved)) = (
            Self {
                sandbox: Sandbox::new(),
            },
            reserve_port(),
        );
        let folder = realm.sandbox.folder.display();
        let settings = format!(
            "[libdefaults]\ndefault_realm = LAGBOOK.TEST\ndns_lookup_kdc = \
             false\ndns_lookup_realm = false\ndns_canonicalize_hostname = false\nrdns = \
             false\nudp_preference_limit = 1\n[kdcdefaults]\nkdc_listen = \
             127.0.0.1:{port}\nkdc_tcp_listen = 127.0.0.1:{port}\n[realms]\nLAGBOOK.TEST = \
             {{\nkdc = 127.0.0.1:{port}\ndatabase_name = {folder}/database\nkey_stash_file = \
             {folder}/stash\n}}\n"
        );
        fs::write(realm.path("krb5.conf"), settings).unwrap();
        succeed(
            realm
                .command("kdb5_util")
                .args(["create", "-s", "-P", "master"]),
        );
        for (principal, name) in [
            ("kafka/127.0.0.1", "kafka"),
            ("robot", "robot"),
            ("ann", "ann"),
        ] {
            for query in [
                format!("addprinc -randkey {principal}"),
                format!("ktadd -k {name}.keytab {principal}"),
            ] {
                succeed(
                    realm
                        .command("kadmin.local")
                        .args(["-p", "admin", "-q", &query]),
                );
            }
        }
        drop(reserved);
        #[allow(clippy::zombie_processes, reason = "the sandbox ends it")]
        realm
            .sandbox
            .spawn(realm.command("krb5kdc").arg("-n"), "kdc.log");
        retry("ann's ticket", || {
            let output = realm
                .command("kinit")
                .args(["-kt", "ann.keytab", "ann"])
                .output()
                .unwrap();
            if output.status.success() {
                Ok(())
            } else {
                Err(output)
            }
        });
        realm
    }

    fn path(&self, name: &str) -> PathBuf {
        self.sandbox.folder.join(name)
    }

    /// With this realm's settings, and ann's ticket cache.
    fn enter<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        command
            .env("KRB5_CONFIG", self.path("krb5.conf"))
            .env("KRB5_KDC_PROFILE", self.path("krb5.conf"));
        command.env("KRB5CCNAME", self.path("ann.tickets"))
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        let path = format!("{}:/usr/sbin", std::env::var("PATH").unwrap_or_default());
        self.enter(&mut command)
            .env("PATH", path)
            .current_dir(&self.sandbox.folder);
        command
    }

    fn broker(&self) -> Kafka {
        let keytab = self.path("kafka.keytab");
        let login = format!(
            r#"useKeyTab=true storeKey=true keyTab="{}" principal="kafka/127.0.0.1";"#,
            keytab.display()
        );
        (Kafka::builder()
            .acls()
            .listener("KERBEROS", "SASL_PLAINTEXT"))
        .set("super.users", "User:ANONYMOUS;User:robot")
        .set("sasl.kerberos.service.name", "kafka")
        .set("listener.name.kerberos.sasl.enabled.mechanisms", "GSSAPI")
        .set(
            "listener.name.kerberos.gssapi.sasl.jaas.config",
            format!("{KRB5} {login}"),
        )
        .java_option(format!(
            "-Djava.security.krb5.conf={}",
            self.path("krb5.conf").display()
        ))
        .start()
    }
}

#[test]
fn each_kerberos_login_gets_in_as_its_own_principal_and_leaves_the_users_tickets_alone() {
    let (realm, desk) = (Realm::start(), Desk::new());
    let kafka = realm.broker();
    let topic = kafka.topic(1);
    kafka.produce(&topic, 0, 5);
    kafka.commit("billing", &topic, &[(0, 3)]);
    let run = |line: &str, login: &str| {
        let login = login.replace('@', &realm.path("").display().to_string());
        desk.write(
            "client.properties",
            format!("security.protocol=SASL_PLAINTEXT\n{login}"),
        );
        let mut command = desk.command(
            &shlex::split(line)
                .unwrap()
                .iter()
                .map(String::as_str)
                .collect::<Vec<_>>(),
        );
        command.args([
            "--command-config",
            "client.properties",
            "--timeout",
            "60s",
            "--format",
            "json",
        ]);
        Ran::from(
            realm
                .enter(&mut command)
                .args(["--bootstrap-server", &kafka.address("KERBEROS")])
                .output()
                .unwrap(),
        )
    };
    let triage = "triage --group billing --window 0s";

    let tickets = || fs::read(realm.path("ann.tickets")).unwrap();
    let anns = tickets();
    succeed(
        realm
            .command("kinit")
            .args(["-c", "robot.tickets", "-kt", "robot.keytab", "robot"]),
    );
    let java = format!(
        r#"sasl.jaas.config={KRB5} useKeyTab=true keyTab="@robot.keytab" principal="robot""#
    );
    let librdkafka =
        "sasl.mechanisms=GSSAPI\nsasl.kerberos.keytab=@robot.keytab\nsasl.kerberos.principal=robot";
    for login in [
        format!("{java} serviceName=kafka;\nsasl.kerberos.kinit.cmd=/usr/bin/kinit"),
        librdkafka.to_owned(),
        format!(
            "{librdkafka}\nsasl.kerberos.kinit.cmd=kinit -kt %{{sasl.kerberos.keytab}} \
             %{{sasl.kerberos.principal}}"
        ),
        format!(r#"sasl.jaas.config={KRB5} useTicketCache=true ticketCache="@robot.tickets";"#),
    ] {
        assert_eq!(
            run(triage, &login).exits(0).at("/steps/describe/total_lag"),
            2,
            "{login}"
        );
        run(&format!("run read-records -i topic={topic}"), &login)
            .exits(0)
            .says("record-4");
        assert!(tickets() == anns, "{login} changed the user's tickets");
    }

    // Only the ACLs can refuse ann, so she got in as herself.
    let own = format!("sasl.jaas.config={KRB5} useTicketCache=true;");
    run(triage, &own)
        .exits(1)
        .says("the ACLs do not allow DESCRIBE on group `billing`");
    let other_service = run("doctor", &format!("{java} serviceName=other;"));
    assert_check(
        other_service.exits(1),
        "login",
        "failed",
        "no Kerberos ticket for `other@127.0.0.1`",
    );
    succeed(&mut realm.command("kdestroy"));
    assert_check(
        run("doctor", &own).exits(1),
        "login",
        "failed",
        "run `kinit`",
    );
}
