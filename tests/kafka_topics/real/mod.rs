//! One cluster of three brokers, which the tests take turns on. Kafka's own tools judge the
//! results.

mod brokers;
mod disks;
mod finding;
mod health;
mod replicas;
mod roll;
mod settings;
mod topics;
mod transactions;

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use crate::certificates::Identity;
use crate::cli::{Desk, Ran};
use crate::kafka::Kafka;

const PASSWORD: &str = "marker-password";
const MODULES: &str = "org.apache.kafka.common.security";

struct Site {
    kafka: &'static Kafka,
    desk: Desk,
    /// The connection flags.
    flags: String,
    _turn: MutexGuard<'static, ()>,
}

fn start() -> Kafka {
    let authority = Identity::new("ca", None);
    let broker = Identity::new("broker", Some(&authority));
    let on_secure = |key: &str| format!("listener.name.secure.{key}");
    let kafka = (Kafka::builder()
        .brokers(3)
        .acls()
        .proxied()
        .listener("SECURE", "SASL_SSL"))
    .set("super.users", "User:ANONYMOUS;User:on-call")
    .set("ssl.keystore.type", "PEM")
    .set(
        "ssl.keystore.key",
        broker.key_pem(None).replace('\n', "\\n"),
    )
    .set(
        "ssl.keystore.certificate.chain",
        broker.chain_pem().replace('\n', "\\n"),
    )
    .set(
        &on_secure("sasl.enabled.mechanisms"),
        "SCRAM-SHA-512,OAUTHBEARER",
    )
    .set(
        &on_secure("scram-sha-512.sasl.jaas.config"),
        format!("{MODULES}.scram.ScramLoginModule required;"),
    )
    .set(
        &on_secure("oauthbearer.sasl.jaas.config"),
        format!("{MODULES}.oauthbearer.OAuthBearerLoginModule required;"),
    )
    .set("transaction.partition.verification.enable", false)
    .set("log.retention.check.interval.ms", 1000)
    .set("log.initial.task.delay.ms", 1000)
    // Small fetches, so that a throttle bites on a small topic.
    .set("replica.fetch.max.bytes", 65_536)
    .start();
    std::fs::write(kafka.folder().join("ca.pem"), authority.chain_pem()).unwrap();
    let credential = format!("SCRAM-SHA-512=[password={PASSWORD}]");
    kafka.tool(
        "configs",
        &[
            "--alter",
            "--add-config",
            &credential,
            "--entity-type",
            "users",
            "--entity-name",
            "on-call",
        ],
    );
    kafka
}

impl Site {
    fn take() -> Self {
        static KAFKA: OnceLock<Kafka> = OnceLock::new();
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let kafka = KAFKA.get_or_init(start);
        // A test that failed may have left a broker down.
        kafka.start_stopped();
        Self {
            kafka,
            desk: Desk::new(),
            flags: format!("--bootstrap-server {}", kafka.bootstrap()),
            _turn,
        }
    }

    /// Goes on over SASL_SSL, with these lines for the login.
    fn log_in(&mut self, login: &str) {
        let authority = self.kafka.folder().join("ca.pem");
        let trust = format!(
            "ssl.truststore.type=PEM\nssl.truststore.location={}",
            authority.display()
        );
        self.desk.write(
            "client.properties",
            format!("security.protocol=SASL_SSL\n{trust}\n{login}\n"),
        );
        self.flags = format!(
            "--bootstrap-server {} --command-config client.properties",
            self.kafka.address("SECURE")
        );
    }

    fn run(&self, runbook_and_inputs: &str) -> Ran {
        self.desk
            .json(&format!("run {runbook_and_inputs} {}", self.flags))
    }

    #[track_caller]
    fn apply(&self, waiting: &Ran) -> Ran {
        let done = self.desk.approve(waiting);
        assert_eq!(done.exits(0).text("/change"), "applied");
        done
    }

    fn undo(&self, done: &Ran) -> Ran {
        self.desk.json(&format!("undo {}", done.run()))
    }

    fn report(&self, ran: &Ran) -> Ran {
        self.desk
            .line(&format!("report {} --format markdown", ran.run()))
    }

    fn describe(&self, topic: &str) -> Described {
        let text = self.kafka.tool("topics", &["--describe", "--topic", topic]);
        let column = |name: &str| -> Vec<String> {
            let cells = text
                .split(['\t', '\n'])
                .filter_map(|cell| cell.trim_start().strip_prefix(name));
            cells.map(|cell| cell.trim().to_owned()).collect()
        };
        let settings = column("Configs:").concat();
        Described {
            settings,
            leaders: column("Leader:"),
            replicas: column("Replicas:"),
            in_sync: column("Isr:"),
        }
    }
}

/// What `kafka-topics.sh --describe` prints.
#[derive(Debug)]
struct Described {
    settings: String,
    leaders: Vec<String>,
    replicas: Vec<String>,
    in_sync: Vec<String>,
}

/// In milliseconds since 1970.
fn hours_from_now(hours: i64) -> i64 {
    chrono::Utc::now().timestamp_millis() + hours * 3_600_000
}
