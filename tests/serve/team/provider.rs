//! A real OpenID provider, and a visitor with cookies who can log in at it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use lagbook::internals::host::http::{Method, Request, Response, Url, parse_url};
use lagbook::internals::model::digest::sha256;
use regex::Regex;
use serde_json::Value;

use crate::kafka::succeed;
use crate::send;

pub const CLIENT_SECRET: &str = "a secret+with/signs";

pub struct Provider {
    child: Child,
    pub issuer: String,
}

/// `node` on a script of the folder `node/`, whose packages are installed on first use.
pub fn node(script: &str) -> Command {
    let manifest = include_str!("node/package.json");
    let cache = std::env::home_dir().unwrap().join(".cache/lagbook-node");
    let cache = cache.join(&sha256(manifest)[..12]);
    fs::create_dir_all(&cache).unwrap();
    let lock = File::create(cache.join("lock")).unwrap();
    lock.lock().unwrap();
    if !cache.join("complete").exists() {
        fs::write(cache.join("package.json"), manifest).unwrap();
        let install = ["install", "--ignore-scripts", "--no-audit", "--no-fund"];
        succeed(Command::new("npm").args(install).current_dir(&cache));
        fs::write(cache.join("complete"), "").unwrap();
    }
    let mut command = Command::new("node");
    command.arg(beside_packages(&cache, script));
    command
}

/// Node looks for packages above the script.
fn beside_packages(cache: &Path, script: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/serve/team/node");
    let source = fs::read(folder.join(script)).unwrap();
    let copy = cache.join(format!("{}-{script}", &sha256(&source)[..12]));
    if !copy.exists() {
        fs::write(&copy, source).unwrap();
    }
    copy
}

impl Provider {
    /// `accounts` gives each account's teams.
    pub fn start(redirect: &str, accounts: &Value) -> Self {
        let mut command = node("provider.mjs");
        // It warns that it keeps its state in memory.
        command
            .args([redirect, &accounts.to_string()])
            .stderr(Stdio::null());
        let command = command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().expect("this test needs Node.js");
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let issuer = lines.find_map(|line| Some(line.unwrap().strip_prefix("issuer ")?.to_owned()));
        std::thread::spawn(move || lines.count());
        let issuer = issuer.expect("the provider starts");
        Self { child, issuer }
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

/// Enough of a browser for a login. Every server is on one host, so it keeps cookies by name.
#[derive(Clone, Default)]
pub struct Visitor {
    pub cookies: BTreeMap<String, String>,
}

impl Visitor {
    /// It follows no redirect.
    pub fn send(&mut self, request: Request) -> Response {
        let pairs = self
            .cookies
            .iter()
            .map(|(name, value)| format!("{name}={value}"));
        let response = send(request.header("Cookie", &Vec::from_iter(pairs).join("; ")));
        for line in response.headers.get_all("set-cookie") {
            let pair = line.to_str().unwrap().split(';').next().unwrap();
            match pair.split_once('=').unwrap() {
                (name, "") => self.cookies.remove(name),
                (name, value) => self.cookies.insert(name.into(), value.into()),
            };
        }
        response
    }

    /// Follows redirects and fills in the provider's forms, up to the first page that is no such.
    pub fn log_in(&mut self, start: &str, provider: &Provider, account: &str) -> (Url, Response) {
        let mut request = Request::new(Method::GET, parse_url(start).unwrap());
        let hidden = Regex::new(r#"type="hidden" name="(\w+)" value="([^"]*)""#).unwrap();
        let action = Regex::new(r#"<form[^>]* action="([^"]*)""#).unwrap();
        for _ in 0..20 {
            let (url, response) = (request.url.clone(), self.send(request));
            let page = response.text().into_owned();
            request = match response.header("Location") {
                Some(next) => Request::new(Method::GET, url.join(next).unwrap()),
                None if url.as_str().starts_with(&provider.issuer) && page.contains("<form") => {
                    let fields = hidden.captures_iter(&page).map(|it| it.extract().1);
                    let mut fields = Vec::from_iter(fields.map(|[name, value]| (name, value)));
                    fields.push(("account", account));
                    let target = action.captures(&page).map(|it| url.join(&it[1]).unwrap());
                    Request::new(Method::POST, target.unwrap_or(url)).form(&fields)
                }
                None => return (url, response),
            };
        }
        panic!("the login goes round in circles");
    }
}
