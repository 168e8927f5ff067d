//! Joins the lines of a table that a narrow terminal or a mail program has wrapped.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::column::Column;
use super::header::Header;
use super::row::Row;
use crate::model::pattern::pattern;

const MAX_PIECES: usize = 5;

static HEADER_START: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^\s*(?:GROUP\s+)?TOPIC\s+(?:PARTITION|Pid)\b"));
static HEADER_REST: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:[\s_-]*[A-Z][A-Z\s_-]*|[A-Za-z\s]*Owner|w?n?e?r)$"));
static ROW_START: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\s*\S*[A-Za-z]\S*\s+(?:\S+\s+)?[0-9]+\s+(?:[0-9]+|-)(?:\s|$)"));
/// A member with no partition. The end of an unowned row looks the same.
static IDLE_START: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*(?:\S+\s+)?-\s+-\s+-(?:\s|$)"));

/// Hands each whole line to `take`.
pub(super) fn unwrap(lines: &[Cow<str>], mut take: impl FnMut(&str)) {
    let mut rest = lines;
    while let Some(line) = rest.first() {
        let more = || {
            rest[1..]
                .iter()
                .take(MAX_PIECES - 1)
                .take_while(|line| HEADER_REST.is_match(line))
                .count()
        };
        let pieces = if HEADER_START.is_match(line) {
            1 + more()
        } else {
            1
        };
        if pieces == 1 {
            take(line);
            rest = &rest[1..];
        } else {
            rest = &rest[table(rest, pieces, &mut take)..];
        }
    }
}

/// Returns how many lines the table took.
fn table(lines: &[Cow<str>], header_pieces: usize, take: &mut impl FnMut(&str)) -> usize {
    let sampled = lines
        .iter()
        .take(header_pieces * 4)
        .take_while(|line| !line.is_empty());
    let width = sampled.map(|line| line.chars().count()).max().unwrap_or(0);
    let strange = |header: Header| {
        header
            .columns
            .iter()
            .filter(|column| **column == Column::Other)
            .count()
    };
    let text = join(&lines[..header_pieces], width, |text| {
        Header::parse(text).map_or(usize::MAX, strange)
    });
    let header = Header::parse(&text);
    take(&text);
    let Some(header) = header else {
        return header_pieces;
    };
    let adds_up = |row: &str| {
        Row::of_offsets(&header, &header.cells(row))
            .is_some_and(|row| row.lag_agrees() != Some(false))
    };
    let surplus = |row: &str| {
        row.split_whitespace()
            .count()
            .abs_diff(header.columns.len())
    };
    let mut taken = header_pieces;
    while lines
        .get(taken)
        .is_some_and(|line| ROW_START.is_match(line) || IDLE_START.is_match(line))
    {
        let row = &lines[taken..taken + row_pieces(&lines[taken..], width, header.columns.len())];
        take(&join(row, width, |row| (!adds_up(row), surplus(row))));
        taken += row.len();
        taken += lines[taken..]
            .iter()
            .take_while(|line| line.trim().is_empty())
            .count();
    }
    taken
}

fn row_pieces(lines: &[Cow<str>], width: usize, columns: usize) -> usize {
    let mut words = 0;
    let goes_on = |pair: &&[Cow<str>]| {
        words += pair[0].split_whitespace().count();
        let begins =
            ROW_START.is_match(&pair[1]) || IDLE_START.is_match(&pair[1]) && words + 2 >= columns;
        (words < columns || pair[0].chars().count() == width)
            && !begins
            && Header::parse(&pair[1]).is_none()
    };
    1 + lines
        .windows(2)
        .take(MAX_PIECES - 1)
        .take_while(goes_on)
        .count()
}

/// A terminal breaks a full line anywhere, and a mail program only between words. The less faulty
/// reading wins.
fn join<F: Ord>(pieces: &[Cow<str>], width: usize, faults: impl Fn(&str) -> F) -> String {
    let ending = |piece: &str| {
        if piece.chars().count() == width {
            ""
        } else {
            " "
        }
    };
    let anywhere: String = pieces
        .iter()
        .flat_map(|piece| [piece, ending(piece)])
        .collect();
    std::cmp::min_by_key(anywhere, pieces.join(" "), |text| faults(text))
}
