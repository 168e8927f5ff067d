//! Lost answers, redirects, hostile text and TLS.

use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use lagbook::internals::host::http::Request;
use serde_json::json;
use tiny_http::{Header, Response};

use super::{Laptop, exits, rewind};
use crate::certificates::Identity;
use crate::site::Site;
use crate::team::{Office, TOKEN};
use crate::{STUCK, Serving, send};

/// Gives its URL.
fn stand_in(answer: impl Fn(tiny_http::Request) + Send + 'static) -> String {
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let url = format!("http://{}", server.server_addr());
    std::thread::spawn(move || server.incoming_requests().for_each(answer));
    url
}

/// It passes every request on, and loses the answers to as many POSTs as `losses` says.
fn proxy(office: &Office, losses: Arc<AtomicUsize>) -> String {
    let server = office.url.clone();
    stand_in(move |mut asked| {
        let (method, url) = (
            asked.method().as_str().to_owned(),
            format!("{server}{}", asked.url()),
        );
        let mut request = Request::new(method.parse().unwrap(), url.parse().unwrap());
        asked.as_reader().read_to_string(&mut request.body).unwrap();
        for header in asked.headers() {
            request = request.header(header.field.as_str().as_str(), header.value.as_str());
        }
        let (answer, is_lost) = (send(request), method == "POST" && losses.load(SeqCst) > 0);
        losses.fetch_sub(is_lost.into(), SeqCst);
        let (status, body) = if is_lost {
            (504, Vec::new())
        } else {
            (answer.status, answer.body)
        };
        let _ = asked.respond(Response::from_data(body).with_status_code(status));
    })
}

#[test]
fn a_lost_answer_is_asked_for_again_and_never_guessed() {
    let (office, losses) = (Office::open(), Arc::new(AtomicUsize::new(0)));
    let (group, topic) = office.stopped_group("payments");
    let token = office.person("owner").token.unwrap();
    let laptop = Laptop::with_token(&proxy(&office, losses.clone()), &token);
    let losing = |count, code, line: &str| {
        losses.store(count, SeqCst);
        laptop.json(code, line)
    };
    let approval = || {
        let plan = losing(1, 3, &rewind(&group)).text("/pending/plan_id");
        format!("resume last --approve {plan}")
    };
    let done = losing(1, 0, &approval());
    assert_eq!(office.events(&done.json(), "write_begun"), 1);
    assert!(!done.stderr.contains("Someone else"), "{}", done.stderr);
    assert_eq!(
        laptop.json(0, "runs").at("/runs").as_array().unwrap().len(),
        1
    );

    let lost = losing(usize::MAX, 5, &approval());
    lost.says("not known whether the server took your approval");
    assert_eq!(lost.text("/change"), "unknown");
    assert_eq!(losing(0, 0, "resume last").text("/change"), "applied");
    assert_eq!(office.kafka.committed(&group, &topic), [Some(2)]);
}

#[test]
fn a_server_can_neither_steer_the_terminal_nor_pass_the_token_on() {
    let elsewhere = TcpListener::bind("127.0.0.1:0").unwrap();
    elsewhere.set_nonblocking(true).unwrap();
    let onward = format!("http://{}/", elsewhere.local_addr().unwrap());
    let url = stand_in(move |asked| {
        let hostile = "before\u{1b}[2Jafter";
        let screen = json!({
            "run": "a", "exit_code": 0, "change": "none", "is_over": true, "approved": [], "progress": {},
            "ending": [hostile], "document": hostile,
        });
        let (status, body) = match asked.url().split(['/', '?']).nth(5) {
            Some("lookup") => (200, json!({ "run": "a" })),
            Some("screen") => (200, screen),
            _ if asked.url().contains("runbooks") => {
                (403, json!({ "error": format!("hunter2 {hostile}") }))
            }
            _ => (307, json!({})),
        };
        let response = Response::from_string(body.to_string()).with_status_code(status);
        let location = Header::from_bytes("Location", onward.as_bytes()).unwrap();
        let _ = asked.respond(response.with_header(location));
    });
    let laptop = Laptop::with_token(&url, "hunter2");
    let lines = [
        (0, "resume a"),
        (0, "report a --format markdown"),
        (0, "report a --format html"),
        (4, "runbooks"),
    ];
    for (code, line) in lines {
        let ran = laptop.exits(code, line);
        let all = ran.says("after").stdout.clone() + &ran.stderr;
        assert!(
            !all.contains('\u{1b}') && !all.contains("hunter2"),
            "{all:?}"
        );
    }
    laptop.exits(1, "health").says("redirects are not followed");
    assert!(elsewhere.accept().is_err());
}

#[test]
fn a_private_ca_is_trusted_only_when_it_is_named() {
    let (site, authority) = (Site::new(), Identity::new("ca", None));
    let own = Identity::new("lagbook", Some(&authority));
    site.write("cert.pem", own.chain_pem());
    site.write("key.pem", own.key_pem(None));
    site.write("bot-token", TOKEN);
    site.write("auth.yaml", format!("version: 1{}", crate::team::ROLES));
    let flags = format!("{STUCK} --auth auth.yaml --tls-cert cert.pem --tls-key key.pem");
    let serving = Serving::start(&site, &flags);
    let laptop = Laptop::with_token(&format!("https://{}", serving.address), TOKEN);
    laptop.exits(1, "runs").says("SSL_CERT_FILE");
    let file = laptop.desk.write("ca.pem", authority.chain_pem());
    exits(0, laptop.command("runs").env("SSL_CERT_FILE", &file)).says("No run");
    exits(4, laptop.command("login").env("SSL_CERT_FILE", &file)).says("no login for people");
}
