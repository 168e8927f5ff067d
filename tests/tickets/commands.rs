//! `--ticket`, `--webhook` and `lagbook post`.

use serde_json::json;

use crate::desk::{Answer, Fault};
use crate::every_ticket;
use crate::site::{HOSTILE, Site, assert_has};

const DRY_RUN: &str = "reset --rehearse stopped-group --group billing --all-topics --to-latest";

fn refuse_once(site: &Site) {
    site.desk.fail([Fault::Refuse(Answer::new(403, ""))]);
}

#[test]
fn an_outage_exits_6_and_post_delivers_the_same_report_once() {
    let site = Site::new();
    refuse_once(&site);
    let run = site.exits(
        6,
        &format!("{DRY_RUN} --webhook {}/hook/hunter2", site.desk.url),
    );
    run.says("Not delivered to webhook").says("lagbook post");
    let listed = site.exits(0, "runs --format markdown");
    listed.says("Not delivered: `lagbook post");
    refuse_once(&site);
    let refused = site.exits(6, "post last");
    let posted = site.exits(0, "post last");
    site.exits(0, "post last").says("Nothing is pending");
    assert_eq!(site.desk.notes("hook").len(), 1);
    assert_eq!(
        site.desk.writes()[2].json()["data"]["markdown"],
        site.exits(0, "report last --format markdown").stdout
    );
    assert!(!format!("{run:?}{listed:?}{refused:?}{posted:?}").contains("hunter2"));
}

#[test]
fn post_adds_a_ticket_and_repeats_a_report_only_when_asked() {
    let site = Site::new();
    site.exits(0, &format!("{DRY_RUN} --ticket gitlab:1"));
    site.exits(0, "note last Restarted it");
    site.exits(0, "post last --ticket jira:OPS-1")
        .says("/browse/OPS-1?focusedCommentId=2");
    let counts = || ["gitlab:1", "jira:OPS-1"].map(|ticket| site.desk.notes(ticket).len());
    assert_eq!(counts(), [1, 1]);
    site.exits(0, "post last --again");
    assert_eq!(counts(), [2, 1]);
}

#[test]
fn a_mistyped_ticket_can_be_given_up() {
    let site = Site::new();
    site.exits(6, &format!("{DRY_RUN} --ticket jira:GONE-1"))
        .says("HTTP 404");
    site.exits(0, "post last --discard")
        .says("Gave up on jira:GONE-1");
    site.exits(2, "post last").says("has nowhere to post");
    assert_eq!(
        site.json(0, "post last --ticket jira:OPS-1")["pending"],
        false
    );
}

#[test]
fn a_preview_shows_the_request_and_sends_nothing() {
    let site = Site::new();
    site.exits(0, DRY_RUN);
    let preview = site
        .exits(0, "post last --ticket pagerduty:Q1 --preview")
        .stdout;
    assert_has(
        &preview,
        &[
            &format!("POST {}/incidents/Q1/notes\n", site.desk.url),
            "Authorization: [secret]",
            "billing",
        ],
    );
    assert!(site.desk.state().calls.is_empty());
    site.exits(2, "post last");
}

#[test]
fn a_shortened_note_still_pins_the_journal() {
    let site = Site::new();
    site.exits(0, &format!("{DRY_RUN} --ticket servicenow:INC1"));
    site.desk.state().size_limit = Some(2400);
    site.exits(0, "post last --ticket pagerduty:Q1")
        .says("without");
    let head = site.json(0, "verify last")["runs"][0]["head"].clone();
    assert_has(
        &site.desk.notes("pagerduty:Q1")[0],
        &["Shortened to fit", head.as_str().unwrap()],
    );
}

#[test]
fn a_hostile_group_stays_text_in_every_format_and_destination() {
    let site = Site::new();
    let groups = json!({ HOSTILE: { "topics": ["orders"], "members": 1 } });
    let stop = json!([{ "at": "-5m", "stop": { "group": HOSTILE } }]);
    let topics = json!({ "orders": { "partitions": 2, "rate": 10 } });
    site.write(
        "odd.yaml",
        json!({ "version": 1, "name": "odd", "topics": topics, "groups": groups, "events": stop })
            .to_string(),
    );
    let tickets: String = every_ticket()
        .map(|ticket| format!(" --ticket '{ticket}'"))
        .collect();
    let input = format!("group={HOSTILE}");
    let waiting = site.shell.json(&format!(
        "run rewind.yaml --rehearse ./odd.yaml -i {} {tickets}",
        shlex::try_quote(&input).unwrap()
    ));
    site.shell.approve(&waiting).exits(0);
    site.exits(0, "export last -o all.tar.gz");

    let verbs = ["report last", "runs", "report all.tar.gz --postmortem"];
    let shown =
        |format: &str| verbs.map(|verb| site.exits(0, &format!("{verb} --format {format}")).stdout);
    let notes: Vec<String> = every_ticket()
        .flat_map(|ticket| site.desk.notes(ticket))
        .collect();
    assert_eq!(notes.len(), 3 * every_ticket().count());
    for text in ["text", "markdown", "json", "html"]
        .into_iter()
        .flat_map(shown)
        .chain(notes)
    {
        assert!(
            text.contains("all") && !text.contains(['\r', '\u{1b}']) && !text.contains("\n/close"),
            "{text}"
        );
    }
    assert!(shown("html").iter().all(|page| !page.contains("<img")));
    let code = regex::Regex::new("(?s)<code.*?</code>").unwrap();
    for markdown in shown("markdown")
        .into_iter()
        .chain(site.desk.notes("gitlab:5"))
    {
        let mut html = String::new();
        pulldown_cmark::html::push_html(
            &mut html,
            pulldown_cmark::Parser::new_ext(&markdown, pulldown_cmark::Options::all()),
        );
        let prose = code.replace_all(&html, "").into_owned();
        assert!(
            ["@all", "img", "<a ", "#12", "/close"]
                .iter()
                .all(|live| !prose.contains(live)),
            "{prose}"
        );
    }
}
