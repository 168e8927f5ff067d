//! A real Kafka Connect worker on the shared broker, and a client that shares no code with lagbook.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::OnceLock;

use serde_json::Value;

use crate::kafka::{Kafka, PATIENCE, Sandbox, java, reserve_port, retry, succeed};

pub struct Worker {
    pub address: String,
    sandbox: Sandbox,
}

impl Worker {
    pub fn shared() -> &'static Self {
        static SHARED: OnceLock<Worker> = OnceLock::new();
        SHARED.get_or_init(Self::start)
    }

    #[expect(clippy::zombie_processes, reason = "the sandbox ends it")]
    fn start() -> Self {
        let (kafka, sandbox) = (Kafka::shared(), Sandbox::new());
        let plugins = sandbox.folder.join("plugins");
        let services = plugins.join("probe/META-INF/services");
        fs::create_dir_all(&services).unwrap();
        for (kind, class) in [("sink", "Sink"), ("source", "Source")] {
            let service = format!("org.apache.kafka.connect.{kind}.{class}Connector");
            fs::write(services.join(service), format!("Probe${class}")).unwrap();
        }
        let source = concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/tests/kafka_changes/Probe.java"
        );
        let mut compiler = java("com.sun.tools.javac.Main", "256m");
        succeed(
            compiler
                .args(["-proc:none", source, "-d"])
                .arg(plugins.join("probe")),
        );

        let (address, converter) = (
            format!("127.0.0.1:{}", reserve_port().0),
            "org.apache.kafka.connect.storage.StringConverter",
        );
        let mut settings = format!(
            "bootstrap.servers={}\ngroup.id=workers\nlisteners=http://{address}\nplugin.path={}\n\
             plugin.discovery=service_load\nkey.converter={converter}\nvalue.converter={converter}\n\
             offset.flush.interval.ms=300\nconsumer.heartbeat.interval.ms=300\n",
            kafka.bootstrap(),
            plugins.display()
        );
        for store in ["config", "offset", "status"] {
            settings += &format!(
                "{store}.storage.topic=worker-{store}\n{store}.storage.replication.factor=1\n\
                 {store}.storage.partitions=1\n"
            );
        }
        let file = sandbox.folder.join("worker.properties");
        fs::write(&file, settings).unwrap();
        let mut worker = java("org.apache.kafka.connect.cli.ConnectDistributed", "256m");
        sandbox.spawn(worker.arg(file), "worker.log");
        Self { address, sandbox }
    }

    /// Repeats the request until the worker takes it.
    pub fn call(&self, method: &str, path: &str, body: &Value) -> Value {
        let body = match body {
            Value::Null => String::new(),
            body => body.to_string(),
        };
        let answer = retry("the Connect worker", || {
            let answer = self.exchange(method, path, &body).unwrap_or_default();
            if answer.get(9..10) == Some("2") {
                return Ok(answer);
            }
            Err((
                answer,
                fs::read_to_string(self.sandbox.folder.join("worker.log")),
            ))
        });
        serde_json::from_str(answer.split_once("\r\n\r\n").unwrap().1).unwrap_or_default()
    }

    fn exchange(&self, method: &str, path: &str, body: &str) -> std::io::Result<String> {
        let (mut worker, mut answer) = (TcpStream::connect(&self.address)?, String::new());
        worker.set_read_timeout(Some(PATIENCE))?;
        let request = format!(
            "{method} {path} HTTP/1.0\r\nContent-Type: application/json\r\n\
             Content-Length: {}\r\n\r\n{body}",
            body.len()
        );
        worker.write_all(request.as_bytes())?;
        worker.read_to_string(&mut answer)?;
        Ok(answer)
    }
}
