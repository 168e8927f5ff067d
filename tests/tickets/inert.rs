//! Names from a cluster stay plain text in every dialect.

use lagbook::internals::markdown::{Block, Dialect, Span, parse, plain};
use lagbook::internals::model::words::{code, printable};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use crate::site::HOSTILE;
use crate::{Office, every_ticket};

/// The name in each place that a report has for one.
fn report(name: &str) -> String {
    let (span, line) = (code(name), printable(name));
    let cell = span.replace('|', "\\|");
    format!(
        "# Lag of {span}\n\n**{span}** is stuck.\n\n- {span}\n\n| Group |\n|---|\n| {cell} \
         |\n\n~~~~~~~\n/close\n{line}\n~~~~~~~\n"
    )
}

fn note(ticket: &str) -> String {
    Office::new().posted(ticket, &report(HOSTILE))
}

fn spans(blocks: &[Block]) -> Vec<Span> {
    let of = |block: &Block| match block {
        Block::Heading(_, spans) | Block::Paragraph(spans) => spans.clone(),
        Block::List { items, .. } => items.iter().flat_map(|item| spans(item)).collect(),
        Block::Table { head, rows, .. } => head
            .iter()
            .chain(rows.iter().flatten())
            .flatten()
            .cloned()
            .collect(),
        Block::Quote(blocks) => spans(blocks),
        Block::Code { .. } | Block::Rule => Vec::new(),
    };
    blocks.iter().flat_map(of).collect()
}

/// Each object of a JSON tree that has a `type`.
fn nodes(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(items) => items.iter().flat_map(nodes).collect(),
        Value::Object(fields) => fields
            .values()
            .flat_map(nodes)
            .chain(fields.get("type").map(|_| value))
            .collect(),
        _ => Vec::new(),
    }
}

#[test]
fn no_destination_gets_a_control_character_or_a_quick_action() {
    for ticket in every_ticket() {
        let note = note(ticket);
        assert!(
            !note.contains(['\r', '\u{1b}']) && !note.contains("\\u001b"),
            "{ticket}"
        );
        assert!(
            ticket.starts_with("dc") || !note.contains("\n/"),
            "{ticket}"
        );
    }
}

#[test]
fn in_markdown_the_name_is_only_ever_code() {
    for ticket in ["github:sre/pages#3", "gitlab:5"] {
        let (names, prose): (Vec<_>, Vec<_>) = spans(&parse(&note(ticket)))
            .into_iter()
            .partition(|span| span.style.code);
        assert_eq!(
            names
                .iter()
                .filter(|span| span.text == printable(HOSTILE))
                .count(),
            4
        );
        assert_eq!(plain(&prose), "Lag of  is stuck.GroupNote ");
    }
}

#[test]
fn in_adf_and_slack_the_name_is_only_ever_a_text_node() {
    for (ticket, whole_names) in [("jira:OPS-1", 4), ("slack", 3)] {
        let body: Value = serde_json::from_str(&note(ticket)).unwrap();
        assert_eq!(
            nodes(&body)
                .iter()
                .filter(|node| node["text"] == printable(HOSTILE))
                .count(),
            whole_names
        );
        assert!(nodes(&body).iter().all(|node| node["type"] != "link"));
    }
}

#[test]
fn in_wiki_markup_every_sign_of_the_name_is_escaped() {
    let note = note("dc:OPS-2");
    let [outside, _, _] = note.split("{noformat}").collect::<Vec<_>>()[..] else {
        panic!("{note}")
    };
    let without_escapes = regex::Regex::new(r"\\.|&#\d+;")
        .unwrap()
        .replace_all(outside, "")
        .into_owned();
    assert!(
        !without_escapes.contains(['[', '!', '@', '<', '\\', '#'])
            && !without_escapes.contains("://"),
        "{note}"
    );
    assert_eq!(without_escapes.matches('|').count(), 6);
}

#[test]
fn in_plain_text_servicenow_finds_no_html() {
    let note = note("servicenow:INC6");
    assert!(
        note.contains("@all") && !note.contains("[code]") && !note.contains("[/code]"),
        "{note}"
    );
}

#[test]
fn prose_cannot_mention_link_or_act_either() {
    let written = Dialect::Markdown
        .write(&parse(
            "/close\nping @all <b>on</b> #12, [here](javascript:x)",
        ))
        .0;
    assert_eq!(
        written,
        "\\/close  \nping `@all` \\<b\\>on\\</b\\> `#12,` here"
    );
}

#[test]
fn deep_and_odd_structure_is_still_valid() {
    let odd = "- \n- - a\n  > # b\n  > > c\n  > \
               ***\n\n```\n```\n\n#\n\n<div>\n@all\n</div>\n\n***`d`***\n\n";
    for ticket in every_ticket() {
        let note = Office::new().posted(ticket, &format!("{odd}{} the end", ">".repeat(20_000)));
        assert!(note.contains("the end"), "{ticket}: {note}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_name_reads_back_from_markdown_as_the_same_code(name in r"[a`*_|\\<>\[\]@#/ \n&;!]{0,12}z") {
        let tree = parse(&report(&name));
        let written = Dialect::Markdown.write(&tree).0;
        prop_assert_eq!(spans(&parse(written.as_str().unwrap())), spans(&tree));
    }
}
