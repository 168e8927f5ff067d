//! A secret that a service echoes reaches no journal, report or terminal, however it is escaped.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::desk::{Answer, Fault};
use crate::site::Site;

const SECRET: &str = "QZX+a/b=\"c\" &<d>\\ZXQ";

/// Each is a JSON string, with its quotes.
fn echoes() -> Vec<String> {
    let escaped = |escape: fn(char) -> String| -> String {
        SECRET
            .chars()
            .map(|c| {
                if c.is_ascii_alphanumeric() {
                    c.into()
                } else {
                    escape(c)
                }
            })
            .collect()
    };
    let in_json = json!(SECRET).to_string();
    vec![
        in_json.replace('/', "\\/"),
        json!(in_json).to_string(),
        format!("\"{}\"", escaped(|c| format!("\\u{:04X}", c as u32))),
        format!(
            "\"{}\"",
            escaped(|c| format!("%{:02x}", c as u32)).replace("%20", "+")
        ),
        format!(
            "\"{}\"",
            escaped(|c| format!("&#{};", c as u32)).replace("&#38;", "&amp;")
        ),
        format!(
            "\"{}\"",
            BASE64_STANDARD
                .encode(format!("bot:{SECRET}"))
                .replace('=', "\\u003d")
        ),
    ]
}

/// Nor in anything else that the run left or printed.
#[track_caller]
fn assert_hidden(site: &Site, line: &str, exit: i32, echo: &str) {
    let ran = site.shell.json(line);
    let journal = std::path::PathBuf::from(ran.exits(exit).text("/journal"));
    let files = [journal.with_file_name("report.md"), journal]
        .map(|file| std::fs::read_to_string(file).unwrap());
    assert!(files[1].contains("[secret]"), "{echo}: {}", files[1]);
    let in_base64 = BASE64_STANDARD.encode(format!("bot:{SECRET}"));
    for text in files.iter().chain([&ran.stdout, &ran.stderr]) {
        assert!(
            ["QZX", "ZXQ", &in_base64[8..20]]
                .iter()
                .all(|part| !text.contains(part)),
            "{echo}: {text}"
        );
    }
}

#[test]
fn a_ticket_system_s_refusal_is_journalled_without_the_secret() {
    let site = Site::new();
    site.write(".config/lagbook/token", SECRET);
    let jira = json!({ "type": "jira-cloud", "url": site.desk.url, "user": "bot", "token": { "file": "token" } });
    site.configure(json!({ "jira": jira }));
    site.write(
        "post.yaml",
        "{ version: 1, name: tell, steps: [post: { required: true }] }",
    );
    for echo in echoes() {
        site.desk.fail(vec![
            Fault::Refuse(Answer::new(
                401,
                format!("{{\"bad\":{echo}}}")
            ));
            2
        ]);
        assert_hidden(&site, "run post.yaml --ticket jira:OPS-1", 1, &echo);
    }
}

#[test]
fn the_http_step_journals_an_answer_without_the_secret() {
    let site = Site::new();
    site.write("token", SECRET);
    site.write(
        "login",
        format!("Basic {}", BASE64_STANDARD.encode(format!("bot:{SECRET}"))),
    );
    let with = |key: &str, value: Value| json!({ "http": { "url": site.desk.url, key: value } });
    for step in [
        with("token", json!({ "file": "token" })),
        with("headers", json!({ "Authorization": { "file": "login" } })),
    ] {
        site.write(
            "read.yaml",
            json!({ "version": 1, "name": "read", "steps": [step] }).to_string(),
        );
        for (echo, (status, exit)) in echoes()
            .iter()
            .flat_map(|echo| [(echo, (200, 0)), (echo, (403, 1))])
        {
            site.desk.state().reads = Some(Answer::new(status, format!("{{{echo}:[{echo}]}}")));
            assert_hidden(&site, "run read.yaml", exit, echo);
        }
    }
}

#[test]
fn a_key_in_a_templated_url_is_not_shown() {
    let mut office = crate::Office::new();
    office.set(
        "gitlab",
        "url",
        format!("{}/{{{{ id }}}}?private_token=hunter2%2Fx", office.desk.url),
    );
    office.desk.fail([Fault::Refuse(Answer::new(
        400,
        r#"{"private_token":"hunter2\/x"}"#,
    ))]);
    let error = office.post("gitlab:5", crate::REPORT).outcome.unwrap_err();
    assert!(
        error.contains("[secret]") && !error.contains("hunter2"),
        "{error}"
    );
}
