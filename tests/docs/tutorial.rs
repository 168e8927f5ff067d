//! Follows the tutorial at a terminal, in one folder.
//!
//! A `yaml` block is saved under the name in its first line. An `sh` block is run. A `text` block
//! after it lists what it prints, in order, and each prompt there ends in what the reader types.

use crate::cli::{Desk, Session};
use crate::examples::{Block, blocks};

fn prompt_and_reply(line: &str) -> Option<(&str, &str)> {
    let is_prompt = line.starts_with("Type ") || line.starts_with("Answer ");
    line.rsplit_once(':').filter(|_| is_prompt)
}

fn on_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn follow(desk: &Desk, line: &str, shown: &str) {
    let words = shlex::split(line).unwrap();
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    assert_eq!(words[0], "lagbook");
    let mut command = desk.command(&words[1..]);
    command.env("NO_COLOR", "1").env("TERM", "dumb");
    let mut session = Session::of(command);

    let mut printed = String::new();
    for (prompt, reply) in shown.lines().filter_map(prompt_and_reply) {
        printed += &session.expect(prompt);
        printed += prompt;
        session.send(&format!("{}\n", reply.trim()));
    }
    let (code, rest) = session.end();
    let printed = on_one_line(&(printed + &rest));
    assert_eq!(code, 0, "{line}:\n{printed}");

    let mut unread = printed.as_str();
    for expected in shown.lines() {
        let expected = prompt_and_reply(expected).map_or(expected, |(prompt, _)| prompt);
        let Some((_, after)) = unread.split_once(expected) else {
            panic!("{line} does not go on with {expected:?}:\n{printed}");
        };
        unread = after;
    }
}

#[test]
fn the_tutorial_works_as_written() {
    let desk = Desk::new();
    let mut blocks: Vec<Block> = blocks();
    blocks.retain(|block| block.place.starts_with("docs/tutorial.md"));
    assert!(blocks.iter().any(|block| block.language == "text"));

    let mut blocks = blocks.iter().peekable();
    while let Some(block) = blocks.next() {
        let lines: Vec<&str> = block.text.lines().collect();
        match block.language.as_str() {
            "yaml" => {
                desk.write(lines[0].strip_prefix("# ").unwrap(), &block.text);
            }
            "sh" => {
                let shown = blocks.next_if(|next| next.language == "text");
                let (last, earlier) = lines.split_last().unwrap();
                earlier.iter().for_each(|line| follow(&desk, line, ""));
                follow(&desk, last, shown.map_or("", |shown| &shown.text));
            }
            other => panic!("{}: nothing checks this {other} block", block.place),
        }
    }
}
