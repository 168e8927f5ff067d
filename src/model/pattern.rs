//! Regular expressions that are part of the source.

use regex::Regex;

/// Never for a pattern that a user wrote.
pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is fixed")
}
