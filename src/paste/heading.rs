//! Cuts a header's line into headings. One that is not known is `None`, and keeps its place.

use std::sync::LazyLock;

use regex::Regex;

use super::column::Column;
use crate::model::pattern::pattern;

const MAX_WORDS_IN_A_NAME: usize = 3;

/// Words with single spaces between them.
static PHRASE: LazyLock<Regex> = LazyLock::new(|| pattern(r"[^\s|,;]+(?: [^\s|,;]+)*"));

/// Each heading with the byte at which it starts.
pub(super) type Headings = Vec<(usize, Option<Column>)>;

pub(super) fn letters(text: &str) -> String {
    text.chars()
        .filter(|c| c.is_alphanumeric() || *c == '#')
        .map(|c| c.to_ascii_uppercase())
        .collect()
}

/// Of a header that is lined up with spaces. What stands before the first heading is left out.
pub(super) fn spaced(line: &str) -> Headings {
    let is_lined_up = PHRASE.find_iter(line).count() >= 3;
    let mut headings = Headings::new();
    for phrase in PHRASE.find_iter(line) {
        let found = of_phrase(phrase.as_str());
        // Tools join the words of a heading in capitals, so only another kind, such as "Max lag",
        // has a space in it.
        let is_one =
            is_lined_up && has_lowercase(phrase.as_str()) && !phrase.as_str().contains([':', ']']);
        if is_one && found.iter().any(|(_, column)| column.is_none()) {
            headings.push((phrase.start(), None));
        } else {
            headings.extend(
                found
                    .into_iter()
                    .map(|(start, column)| (phrase.start() + start, column)),
            );
        }
    }
    let Some(first) = headings.iter().position(|(_, column)| column.is_some()) else {
        return headings;
    };
    // Prose and log prefixes have punctuation or digits, or are not written as the headings are.
    let (before, names) = line.split_at(headings[first].0);
    let is_plain = before
        .chars()
        .all(|c| c.is_alphabetic() || c.is_whitespace() || "#_-".contains(c));
    if first > 2 || !is_plain || has_lowercase(before) != has_lowercase(names) {
        headings.drain(..first);
    }
    headings
}

/// Whether the text is several known headings, which one cell of a table never is.
pub(super) fn are_several(text: &str) -> bool {
    let found = of_phrase(text.trim());
    found.len() > 1 && found.iter().all(|(_, column)| column.is_some())
}

fn of_phrase(phrase: &str) -> Headings {
    let mut start = 0;
    let mut words = Vec::new();
    for word in phrase.split(' ') {
        words.extend(Some((start, letters(word))).filter(|(_, letters)| !letters.is_empty()));
        start += word.len() + 1;
    }
    let mut headings = Headings::new();
    let mut rest = words.as_slice();
    while let Some((start, _)) = rest.first() {
        let joined = |count: usize| {
            rest[..count]
                .iter()
                .map(|(_, word)| word.as_str())
                .collect::<String>()
        };
        // As two words, these are two columns.
        let mut counts = (1..=rest.len().min(MAX_WORDS_IN_A_NAME))
            .rev()
            .filter(|&n| n == 1 || joined(n) != "OFFSETLAG");
        let found = counts.find_map(|count| Some((count, Column::named(&joined(count))?)));
        headings.push((*start, found.map(|(_, column)| column)));
        rest = &rest[found.map_or(1, |(count, _)| count)..];
    }
    headings
}

fn has_lowercase(text: &str) -> bool {
    text.contains(char::is_lowercase)
}
