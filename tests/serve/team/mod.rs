//! `serve --auth` for two teams, on real Kafka and a real OpenID provider.

mod approvals;
mod browser;
mod client;
mod demo;
mod front;
mod login;
mod pages;
mod phone;
mod provider;
mod reach;
mod routes;
mod sight;

use lagbook::internals::host::http::{Method, Request, Response};
use lagbook::internals::host::secret::Secret;
use serde_json::{Value, json};

use self::provider::{CLIENT_SECRET, Provider, Visitor};
use crate::kafka::{Kafka, reserve_port, unique};
use crate::site::Site;
use crate::{Serving, send, until};

/// In the team `payments`.
const TOKEN: &str = "the-token-of-deploy-bot";

const ROLES: &str = "
tokens:
  deploy-bot: { secret: { file: bot-token }, teams: [payments] }
roles:
  - { team: payments, groups: ['payments-*'], topics: ['payments.*'], may: [view, propose, approve] }
  - { team: support, groups: ['payments-*'], topics: ['payments.*'], may: [view] }
  - { team: search, groups: ['search-*'], topics: ['search.*'], may: [view, propose, approve] }
  - { team: platform, cluster: true, may: [view, propose, approve, read_records, run_commands] }
  - { team: abroad, cluster: true, clusters: [another], may: [view, propose, approve] }
";

fn accounts() -> Value {
    json!({
        "owner": ["payments"], "colleague": ["payments"], "viewer": ["support"], "outsider": ["search"],
        "both": ["payments", "search"], "admin": ["platform"], "abroad": ["abroad"], "guest": [],
    })
}

struct Office {
    serving: Serving,
    provider: Provider,
    site: Site,
    kafka: &'static Kafka,
    url: String,
    flags: String,
}

/// Someone who calls the API.
struct Client<'a> {
    office: &'a Office,
    token: Option<String>,
}

impl Office {
    fn open() -> Self {
        Self::open_with(Site::new(), json!({}), "")
    }

    /// `profile` adds to the server's. A team's runbooks go into the site's folder `runbooks`.
    fn open_with(site: Site, mut profile: Value, flags: &str) -> Self {
        let (kafka, (port, reserved)) = (Kafka::shared(), reserve_port());
        let url = format!("http://127.0.0.1:{port}");
        let provider = Provider::start(&format!("{url}/login/callback"), &accounts());
        std::fs::create_dir_all(site.path("runbooks")).unwrap();
        profile["bootstrap_server"] = json!(kafka.bootstrap());
        profile["destinations"] = site.desk.destinations();
        profile["runbooks"] = json!(site.path("runbooks"));
        let config = json!({ "version": 1, "default_profile": "production", "profiles": { "production": profile } });
        site.write(".config/lagbook/config.yaml", config.to_string());
        site.write("bot-token", TOKEN);
        site.write("client-secret", CLIENT_SECRET);
        let oidc = json!({ "issuer": provider.issuer, "client_id": "lagbook", "client_secret": { "file": "client-secret" } });
        site.write(
            "auth.yaml",
            format!("version: 1\nurl: {url}\noidc: {oidc}{ROLES}"),
        );
        let window = if flags.contains("--window") {
            ""
        } else {
            " --window 0s"
        };
        let flags = format!("--listen 127.0.0.1:{port} --auth auth.yaml{window} {flags}");
        drop(reserved);
        Self {
            serving: Serving::start(&site, flags.trim()),
            provider,
            site,
            kafka,
            url,
            flags,
        }
    }

    /// Kills `serve`, and starts it again.
    fn restart(&mut self) {
        let _ = (self.serving.child.kill(), self.serving.child.wait());
        self.serving = Serving::start(&self.site, self.flags.trim());
    }

    fn nobody(&self) -> Client<'_> {
        let token = None;
        Client {
            office: self,
            token,
        }
    }

    fn bot(&self) -> Client<'_> {
        let token = Some(TOKEN.into());
        Client {
            office: self,
            token,
        }
    }

    /// By the device flow.
    fn person(&self, account: &str) -> Client<'_> {
        let login = ok(200, self.nobody().post("/login", json!({})));
        let page = login["verification_uri_complete"].as_str().unwrap();
        Visitor::default().log_in(page, &self.provider, account);
        let asked = json!({ "device_code": login["device_code"] });
        let session = ok(200, self.nobody().post("/login/token", asked));
        assert_eq!(session["name"], account, "{session}");
        let token = session["token"].as_str().map(str::to_owned);
        Client {
            office: self,
            token,
        }
    }

    /// A team's group that has stopped at offset 4 of the team's topic, which has 10 records.
    fn stopped_group(&self, team: &str) -> (String, String) {
        let (group, topic) = (unique(team), unique(&format!("{team}.orders")));
        self.kafka.create_topic(&topic, 1, &[]);
        self.kafka.produce(&topic, 0, 10);
        self.kafka.commit(&group, &topic, &[(0, 4)]);
        (group, topic)
    }

    /// How many events of that kind the run's journal has.
    fn events(&self, run: &Value, kind: &str) -> usize {
        let journal = std::fs::read_to_string(run["journal"].as_str().unwrap()).unwrap();
        journal.matches(&format!("{{\"{kind}\":")).count()
    }
}

impl Client<'_> {
    fn request(&self, method: Method, path: &str) -> Request {
        let request = self
            .office
            .serving
            .request(method, &format!("/api/v1{path}"));
        match &self.token {
            Some(token) => request.authorization("Bearer ", &Secret::new(token)),
            None => request,
        }
    }

    fn get(&self, path: &str) -> Response {
        send(self.request(Method::GET, path))
    }

    fn post(&self, path: &str, body: Value) -> Response {
        send(self.request(Method::POST, path).json(&body))
    }

    fn start(&self, runbook: &str, inputs: Value) -> Response {
        self.post("/runs", json!({ "runbook": runbook, "inputs": inputs }))
    }

    /// The run once it has stopped.
    #[track_caller]
    fn follow(&self, accepted: Response) -> Value {
        let (path, mut run) = (path_of(&ok(202, accepted), ""), Value::Null);
        until("the run stops", || {
            run = ok(200, self.get(&path));
            run["status"] != "running"
        });
        run
    }

    #[track_caller]
    fn run(&self, runbook: &str, inputs: Value) -> Value {
        self.follow(self.start(runbook, inputs))
    }

    /// A run that waits with a plan to move the group back by one.
    #[track_caller]
    fn propose(&self, group: &str) -> Value {
        let run = self.run("reset-offsets", rewind(group));
        assert_eq!(run["status"], "waiting", "{run}");
        run
    }

    fn approve(&self, run: &Value) -> Response {
        let plan = json!({ "plan_id": run["pending"]["plan_id"] });
        self.post(&path_of(run, "/approve"), plan)
    }
}

fn rewind(group: &str) -> Value {
    json!({ "group": group, "all_topics": true, "shift_by": -1, "execute": true })
}

fn path_of(run: &Value, rest: &str) -> String {
    format!("/runs/{}{rest}", run["run"].as_str().unwrap())
}

/// The JSON of an answer with that status.
#[track_caller]
fn ok(status: u16, response: Response) -> Value {
    assert_eq!(response.status, status, "{}", response.text());
    response.json().unwrap_or_default()
}

#[track_caller]
fn refused(status: u16, response: Response, words: &str) {
    let error = ok(status, response)["error"].to_string();
    assert!(error.contains(words), "no {words:?} in {error}");
}
