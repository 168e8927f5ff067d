//! The one way in for YAML. It refuses a file at the first event past a limit, before anything is
//! built from it.

use std::collections::HashMap;

use saphyr_parser::{Event, Parser, Span};
use serde::de::DeserializeOwned;

use super::names::did_you_mean;
use super::words::{number, printable};

pub const MAX_DEPTH: usize = 32;

/// What a file may hold with every alias expanded.
#[derive(Clone, Copy)]
pub struct Limits {
    /// Keys, values, lists and mappings.
    pub values: usize,
    pub bytes: usize,
}

/// For runbooks, profiles, rules and other files that people write.
pub const WRITTEN: Limits = Limits {
    values: 50_000,
    bytes: 1 << 20,
};

#[derive(Debug, thiserror::Error)]
#[error("line {}: {cause}", span.start.line().max(1))]
pub struct Error {
    pub span: Span,
    pub cause: Cause,
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error("this is not valid YAML: {}", printable(.0))]
    Syntax(String),
    #[error("this alias stands inside the value that it names")]
    Cycle,
    #[error("the YAML is nested deeper than the limit of {MAX_DEPTH} levels")]
    TooDeep,
    #[error("the YAML holds more than the limit of {} {}, with its aliases expanded", number(*.0), .1)]
    TooLarge(usize, &'static str),
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Yaml(#[from] Error),
    #[error("{}", explain(&.0.to_string()))]
    Shape(#[from] serde_yaml::Error),
    #[error("it has version {found}, and this lagbook reads 1; a newer one may read it")]
    OtherVersion { found: u64 },
    #[error("write `version: 1` as a whole number, without quotes")]
    VersionNotNumber,
    #[error("it must be a YAML mapping that starts with `version: 1`")]
    NoVersion,
}

#[derive(Clone, Copy, Default)]
struct Weight {
    values: usize,
    bytes: usize,
    depth: usize,
}

#[derive(Default)]
struct Scale {
    total: Weight,
    /// Each list or mapping whose end has not come: its anchor, and the total before it with its
    /// own depth so far.
    open: Vec<(usize, Weight)>,
    anchors: HashMap<usize, Weight>,
}

impl Scale {
    fn add(&mut self, event: &Event, limits: Limits) -> Result<(), Cause> {
        let (weight, anchor) = match event {
            Event::Scalar(text, _, anchor, _) => (
                Weight {
                    values: 1,
                    bytes: text.len(),
                    depth: 0,
                },
                *anchor,
            ),
            Event::Alias(anchor) => (*self.anchors.get(anchor).ok_or(Cause::Cycle)?, 0),
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                self.open.push((
                    *anchor,
                    Weight {
                        depth: 1,
                        ..self.total
                    },
                ));
                (
                    Weight {
                        values: 1,
                        ..Weight::default()
                    },
                    0,
                )
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let (anchor, before) = self.open.pop().unwrap_or_default();
                let (values, bytes) = (
                    self.total.values - before.values,
                    self.total.bytes - before.bytes,
                );
                self.total = before;
                (
                    Weight {
                        values,
                        bytes,
                        depth: before.depth,
                    },
                    anchor,
                )
            }
            _ => return Ok(()),
        };
        if anchor != 0 {
            self.anchors.insert(anchor, weight);
        }
        if let Some((_, parent)) = self.open.last_mut() {
            parent.depth = parent.depth.max(weight.depth + 1);
        }
        self.total.values += weight.values;
        self.total.bytes += weight.bytes;
        if self.open.len() + weight.depth > MAX_DEPTH {
            Err(Cause::TooDeep)
        } else if self.total.values > limits.values {
            Err(Cause::TooLarge(limits.values, "values"))
        } else if self.total.bytes > limits.bytes {
            Err(Cause::TooLarge(limits.bytes, "bytes"))
        } else {
            Ok(())
        }
    }
}

/// For readers that build a tree of their own. Stop at the first error.
pub fn events(
    text: &str,
    limits: Limits,
) -> impl Iterator<Item = Result<(Event<'_>, Span), Error>> {
    let mut scale = Scale::default();
    Parser::new_from_str(text).map(move |event| {
        let (event, span) = event.map_err(|error| {
            // The scanner looks ahead, and so meets its own limit on brackets before an event shows
            // ours.
            let too_deep = error.info().contains("recursion limit");
            let cause = if too_deep {
                Cause::TooDeep
            } else {
                Cause::Syntax(error.info().into())
            };
            Error {
                span: Span::empty(*error.marker()),
                cause,
            }
        })?;
        scale
            .add(&event, limits)
            .map_err(|cause| Error { span, cause })?;
        Ok((event, span))
    })
}

pub fn read<T: DeserializeOwned>(text: &str, limits: Limits) -> Result<T, ReadError> {
    events(text, limits).try_for_each(|event| event.map(drop))?;
    Ok(serde_yaml::from_str(text)?)
}

/// Reads a file that must say `version: 1`. The version is looked at first, since a later one may
/// have other keys.
pub fn read_versioned<T: DeserializeOwned>(text: &str, limits: Limits) -> Result<T, ReadError> {
    let document: serde_yaml::Value = read(text, limits)?;
    match document.get("version").map(serde_yaml::Value::as_u64) {
        Some(Some(1)) => Ok(serde_yaml::from_str(text)?),
        Some(Some(found)) => Err(ReadError::OtherVersion { found }),
        Some(None) => Err(ReadError::VersionNotNumber),
        None => Err(ReadError::NoVersion),
    }
}

/// Adds a suggestion to serde's "unknown field `a`, expected one of `b`, `c`".
fn explain(error: &str) -> String {
    let error = printable(error)
        .replace("unknown field", "unknown key")
        .replace("missing field", "missing key");
    let suggestion = error.split_once("unknown ").and_then(|(_, rest)| {
        let mut names = rest.split('`').skip(1).step_by(2);
        did_you_mean(names.next()?, names)
    });
    match suggestion {
        Some(suggestion) => format!("{error}; {suggestion}"),
        None => error,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_limit_is_named() {
        let doubling: String = (1..40)
            .map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1))
            .collect();
        let wrapping: String = (1..40)
            .map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1))
            .collect();
        for (text, limit) in [
            (format!("a: {}", "[".repeat(120_000)), "32 levels"),
            (format!("a: {}", "{a: ".repeat(60_000)), "32 levels"),
            (format!("a0: &a0 x\n{wrapping}"), "32 levels"),
            (format!("a0: &a0 x\n{doubling}"), "50,000 values"),
            (
                format!("a: &a {}\nb: [{}]", "x".repeat(4000), "*a,".repeat(1000)),
                "1,048,576 bytes",
            ),
            ("a: &a [*a]".into(), "inside the value that it names"),
        ] {
            let error = read::<serde_yaml::Value>(&text, WRITTEN)
                .unwrap_err()
                .to_string();
            assert!(error.contains(limit), "{error}");
        }
    }

    #[test]
    fn the_deepest_allowed_nesting_is_read() {
        let nested = format!("{}{}", "[".repeat(MAX_DEPTH), "]".repeat(MAX_DEPTH));
        assert!(read::<serde_yaml::Value>(&nested, WRITTEN).is_ok());
    }
}
