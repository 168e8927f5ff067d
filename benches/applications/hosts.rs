//! The processes beside Kafka: one for each language's applications, the exporters and Prometheus.

use std::ffi::OsStr;
use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, Command, Stdio};
use std::sync::Mutex;

use serde_json::Value;

use crate::kafka::{Kafka, Sandbox, reserve_port, retry, succeed};
use crate::kind::App;

pub struct Hosts {
    /// Java, Go and Node.
    inputs: [Mutex<ChildStdin>; 3],
    pub connect: String,
    /// Each scrapes one exporter.
    pub prometheus: String,
    pub klag_prometheus: String,
    klag: PathBuf,
    pub sandbox: Sandbox,
}

/// Fetches the clients and builds the applications, and gives the folder that holds them.
pub fn build() -> PathBuf {
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/applications");
    let built = Path::new(env!("CARGO_TARGET_TMPDIR")).join("applications");
    let services = built.join("classes/META-INF/services");
    fs::create_dir_all(&services).unwrap();
    let plugin = services.join("org.apache.kafka.connect.sink.SinkConnector");
    fs::write(plugin, "Sink\n").unwrap();
    for file in ["package.json", "host.ts"] {
        fs::copy(sources.join("node").join(file), built.join(file)).unwrap();
    }
    let script = r#"
        mvn -B -q -f "$0/java/pom.xml" dependency:copy-dependencies -DoutputDirectory="$PWD/libs"
        javac -proc:none -cp 'libs/*' -d classes "$0"/java/*.java
        go build -C "$0/go" -o "$PWD/sarama" .
        [ -x bin/klag-exporter ] ||
            cargo install -q klag-exporter@0.1.29 --locked --no-default-features --debug --root .
        [ -d node_modules ] || npm install --silent
        npx tsc --strict --skipLibCheck --module nodenext --target es2022 host.ts"#;
    let mut shell = Command::new("sh");
    succeed(shell.args(["-ec", script]).arg(sources).current_dir(&built));
    built
}

impl Hosts {
    pub fn start(built: &Path, kafka: &Kafka) -> Self {
        let sandbox = Sandbox::new();
        let class_path = std::env::join_paths([built.join("classes"), built.join("libs/*")]);
        let mut java = yielding("java");
        java.args(["-Xmx4g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"])
            .args(["-Xmn1g", "-XX:ReservedCodeCacheSize=240m"])
            .args(["-Dorg.slf4j.simpleLogger.defaultLogLevel=error", "-cp"])
            .args([class_path.unwrap(), "Host".into()]);
        let mut node = yielding("node");
        node.arg(built.join("host.js"));
        let commands = [
            (java, "java.log"),
            (yielding(built.join("sarama")), "go.log"),
            (node, "node.log"),
        ];
        let inputs = commands.map(|(mut command, log)| {
            command
                .arg(kafka.bootstrap())
                .current_dir(&sandbox.folder)
                .stdin(Stdio::piped());
            Mutex::new(sandbox.spawn(&mut command, log).stdin.unwrap())
        });
        let [connect, prometheus, klag_prometheus] = [(); 3].map(|()| address());
        let hosts = Self {
            inputs,
            connect,
            prometheus,
            klag_prometheus,
            klag: built.join("bin/klag-exporter"),
            sandbox,
        };
        hosts.start_worker(kafka);
        let exporter = address();
        hosts.tell(App::Sarama, &format!("export {exporter}"));
        hosts.start_prometheus("kafka", &hosts.prometheus, &exporter);
        hosts
    }

    pub fn tell(&self, app: App, line: &str) {
        let host = match app {
            App::Sarama => 1,
            App::Kafkajs => 2,
            _ => 0,
        };
        let mut input = self.inputs[host].lock().unwrap();
        input.write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    fn start_worker(&self, kafka: &Kafka) {
        let converter = "org.apache.kafka.connect.storage.StringConverter";
        let mut settings = format!(
            "bootstrap.servers={}\ngroup.id=workers\nlisteners=http://{}\n\
             plugin.discovery=service_load\nkey.converter={converter}\nvalue.converter={converter}\n",
            kafka.bootstrap(),
            self.connect
        );
        for store in ["config", "offset", "status"] {
            settings += &format!(
                "{store}.storage.topic=worker-{store}\n{store}.storage.replication.factor=2\n\
                 {store}.storage.partitions=1\n"
            );
        }
        fs::write(self.sandbox.folder.join("worker.properties"), settings).unwrap();
        self.tell(App::Java, "worker worker.properties");
    }

    /// It is kept from the `doomed` topics, since a look-up of a missing leader can hold up a whole
    /// poll.
    #[expect(clippy::zombie_processes, reason = "the sandbox ends it")]
    pub fn start_klag(&self, kafka: &Kafka, doomed: &[&str]) {
        let port = reserve_port().0;
        let settings = format!(
            r#"
            [exporter]
            poll_interval = "15s"
            http_host = "127.0.0.1"
            http_port = {port}
            granularity = "partition"
            [exporter.performance]
            kafka_timeout = "3s"
            # Every topic and group here is new.
            metadata_cache_ttl = "0s"
            consumer_groups_cache_ttl = "0s"
            [[clusters]]
            name = "stage"
            bootstrap_servers = "{}"
            topic_blacklist = {:?}
            # It lists no groups while it still knows of a broker that is down.
            consumer_properties = {{ "topic.metadata.refresh.interval.ms" = "2000" }}
            "#,
            kafka.bootstrap(),
            [doomed, &["__.*"]].concat(),
        );
        fs::write(self.sandbox.folder.join("config.toml"), settings).unwrap();
        let mut exporter = Command::new(&self.klag);
        self.sandbox
            .spawn(exporter.current_dir(&self.sandbox.folder), "klag.log");
        self.start_prometheus("klag", &self.klag_prometheus, &format!("127.0.0.1:{port}"));
    }

    #[expect(clippy::zombie_processes, reason = "the sandbox ends it")]
    fn start_prometheus(&self, name: &str, address: &str, exporter: &str) {
        let settings = format!(
            "scrape_configs:\n- job_name: kafka\n  scrape_interval: 15s\n  \
             static_configs: [{{ targets: ['{exporter}'] }}]\n"
        );
        fs::write(self.sandbox.folder.join(format!("{name}.yml")), settings).unwrap();
        let mut server = Command::new("prometheus");
        server
            .arg(format!("--config.file={name}.yml"))
            .arg(format!("--storage.tsdb.path={name}-series"))
            .arg(format!("--web.listen-address={address}"))
            .current_dir(&self.sandbox.folder);
        self.sandbox
            .spawn(&mut server, &format!("{name}-prometheus.log"));
    }

    pub fn put_to_connect(&self, path: &str, body: &Value) {
        let body = body.to_string();
        retry("the Connect worker", || {
            let mut worker = TcpStream::connect(&self.connect).map_err(|it| it.to_string())?;
            let (length, mut answer) = (body.len(), String::new());
            write!(
                worker,
                "PUT {path} HTTP/1.0\r\nContent-Type: application/json\r\n\
                 Content-Length: {length}\r\n\r\n{body}"
            )
            .and_then(|()| worker.read_to_string(&mut answer))
            .map_err(|it| it.to_string())?;
            match answer.get(9..10) {
                Some("2") => Ok(()),
                _ => Err(answer),
            }
        });
    }
}

fn address() -> String {
    format!("127.0.0.1:{}", reserve_port().0)
}

/// The applications have a thousand threads. On a small machine they would starve the broker's few,
/// and every request would take half a second.
fn yielding(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("nice");
    command.args(["-n", "12"]).arg(program);
    command
}
