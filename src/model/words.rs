//! Names and numbers as they appear in sentences.
//!
//! Every sentence that lagbook writes is plain text with code spans. A name from a user or a
//! cluster goes through [`code`], and so stays inert in Markdown, in tickets and at a terminal.

const MAX_LISTED: usize = 5;

/// Spells out control, invisible and direction-changing characters, so that text cannot move a
/// cursor or hide.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unprintable(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// The same JSON, with every character that is unprintable, or that a copy could turn into a space,
/// as an escape.
pub fn printable_json(json: &str) -> String {
    let mut shown = String::with_capacity(json.len());
    for c in json.chars() {
        if !matches!(c, ' ' | '\n') && (is_unprintable(c) || c.is_whitespace()) {
            shown += &format!("\\u{:04x}", c as u32);
        } else {
            shown.push(c);
        }
    }
    shown
}

pub fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
}

/// A Markdown code span on one line that no content can close.
pub fn code(text: impl ToString) -> String {
    let text = printable(&text.to_string());
    let fence = "`".repeat(longest_backtick_run(&text) + 1);
    let padded = text.is_empty() || text.starts_with(['`', ' ']) || text.ends_with(['`', ' ']);
    let pad = if padded { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// A member as people know it.
pub fn member(member: &super::group::Member) -> String {
    format!(
        "{} on {}",
        code(&member.client_id),
        code(member.host.trim_start_matches('/'))
    )
}

/// A command as a shell would need it typed.
pub fn command_line<S: AsRef<str>>(argv: &[S]) -> String {
    let words: Vec<String> = argv.iter().map(|word| printable(word.as_ref())).collect();
    let plain = |word: &str| {
        !word.is_empty()
            && word
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_=./:,+@".contains(c))
    };
    let quoted = words.iter().map(|word| {
        if plain(word) {
            word.into()
        } else {
            shlex::try_quote(word).unwrap_or_default()
        }
    });
    quoted.collect::<Vec<_>>().join(" ")
}

/// `lagbook run` with these inputs, as a code span. A report adds the flags of its connection.
pub fn run_command(runbook: &str, inputs: &[(&str, &str)]) -> String {
    let mut argv = Vec::from(["lagbook", "run", runbook].map(String::from));
    for (name, value) in inputs {
        argv.extend(["-i".to_owned(), format!("{name}={value}")]);
    }
    code(command_line(&argv))
}

/// A flag with its value: one word where the value could be taken for a flag.
pub fn flag(name: &str, value: &str) -> Vec<String> {
    match value.starts_with('-') {
        true => vec![format!("{name}={value}")],
        false => vec![name.into(), value.into()],
    }
}

pub fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// The first few items joined by commas, and how many more there are.
pub fn listed(items: impl IntoIterator<Item = String>) -> String {
    let mut items = items.into_iter();
    let shown = items
        .by_ref()
        .take(MAX_LISTED)
        .collect::<Vec<_>>()
        .join(", ");
    match items.count() {
        0 => shown,
        rest => format!("{shown} and {} more", number(rest)),
    }
}

/// "3 to 7, 9" for rising offsets, as [`listed`] gives it.
pub fn offset_ranges(offsets: impl IntoIterator<Item = i64>) -> String {
    let offsets = Vec::from_iter(offsets);
    let ranges = offsets.chunk_by(|last, next| last.abs_diff(*next) <= 1);
    listed(ranges.map(|range| match range {
        [first, .., last] => format!("{first} to {last}"),
        _ => range[0].to_string(),
    }))
}

/// A whole number with thousands separators.
pub fn number(value: impl TryInto<i128>) -> String {
    let value = value.try_into().unwrap_or(i128::MAX);
    let digits = value.unsigned_abs().to_string();
    let mut text = String::from(if value < 0 { "-" } else { "" });
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// "1 record", "2,500 records".
pub fn counted(value: impl TryInto<i128>, noun: &str) -> String {
    let value = value.try_into().unwrap_or(i128::MAX);
    format!(
        "{} {noun}{}",
        number(value),
        if value == 1 { "" } else { "s" }
    )
}

/// Records a second, with a decimal only where it matters.
pub fn rate(per_second: f64) -> String {
    if per_second != 0.0 && per_second.abs() < 10.0 {
        format!("{per_second:.1}/s")
    } else {
        format!("{}/s", number(per_second.round() as i64))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_span_holds_any_name() {
        assert_eq!(code("orders"), "`orders`");
        assert_eq!(code("a`b"), "``a`b``");
        assert_eq!(code("`a"), "`` `a ``");
        assert_eq!(code("a\n\u{1b}[2J\u{202e}"), r"`a\n\u{1b}[2J\u{202e}`");
    }

    #[test]
    fn numbers_read_at_a_glance() {
        assert_eq!(number(-1_234_567), "-1,234,567");
        assert_eq!(counted(1, "record"), "1 record");
        assert_eq!(counted(1000, "record"), "1,000 records");
        assert_eq!(
            [rate(0.0), rate(2.25), rate(1500.4)],
            ["0/s", "2.2/s", "1,500/s"]
        );
        assert_eq!(listed((1..=7).map(number)), "1, 2, 3, 4, 5 and 2 more");
        assert_eq!(offset_ranges([3, 4, 5, 9]), "3 to 5, 9");
    }
}
