//! Every link, picture and anchor in the manual.

use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::examples::assert_no_faults;
use crate::{pages, root};

/// As GitHub makes them from the headings.
fn anchors(page: &str) -> Vec<String> {
    let (mut anchors, mut title) = (Vec::new(), String::new());
    for event in Parser::new(page) {
        match event {
            Event::Start(Tag::Heading { .. }) => title.clear(),
            Event::Text(text) | Event::Code(text) => title += &text,
            Event::End(TagEnd::Heading(_)) => anchors.push(
                title
                    .to_lowercase()
                    .replace(' ', "-")
                    .replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), ""),
            ),
            _ => {}
        }
    }
    anchors
}

/// Those that stay within the project.
fn links(page: &str) -> Vec<String> {
    let targets = Parser::new_ext(page, Options::ENABLE_TABLES).filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url),
        _ => None,
    });
    let local = targets.filter(|link| !link.contains(':'));
    local.map(|link| link.to_string()).collect()
}

fn leads_somewhere(from: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target: PathBuf = match file {
        "" => from.into(),
        _ => from.with_file_name(file),
    };
    let has_anchor = |page: String| anchors(&page).iter().any(|known| known == anchor);
    match anchor {
        "" => target.exists(),
        _ => std::fs::read_to_string(target).is_ok_and(has_anchor),
    }
}

#[test]
fn every_link_within_the_project_leads_somewhere() {
    let (mut checked, mut faults) = (0, Vec::new());
    for (path, page) in pages() {
        for link in links(&page) {
            checked += 1;
            if !leads_somewhere(&path, &link) {
                faults.push(format!("{}: {link}", path.display()));
            }
        }
    }
    assert_no_faults(checked, faults);
}

#[test]
fn a_comment_in_a_code_block_is_no_anchor() {
    let page = "## What `check` finds\n\n```sh\n# a comment\n```\n";
    assert_eq!(anchors(page), ["what-check-finds"]);
}

#[test]
fn the_index_lists_every_page() {
    let index = root().join("docs/README.md");
    let listed = links(&std::fs::read_to_string(&index).unwrap());
    let mut unlisted: Vec<PathBuf> = pages().into_iter().map(|(path, _)| path).collect();
    unlisted.retain(|path| {
        path.parent() == index.parent()
            && *path != index
            && !listed.iter().any(|link| path.ends_with(link))
    });
    assert!(unlisted.is_empty(), "docs/README.md lacks {unlisted:?}");
}
