//! What a test expects of a run.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::app::{Error, Exit, Outcome};
use crate::model::names::did_you_mean;
use crate::model::words::code;
use crate::report;
use crate::runbook::Map;

const MAX_SHOWN: usize = 200;

/// With neither a `status` nor an `exit`, the run must finish.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Expectation {
    status: Option<Status>,
    exit: Option<u8>,
    change: Option<Change>,
    /// By path in the run's JSON: `steps.classify.findings.0.kind`.
    outputs: Map,
    /// Text that the Markdown report holds, or the error when no run began.
    report: Vec<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Finished,
    Waiting,
    Refused,
    Failed,
    UnderWay,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Change {
    None,
    Applied,
    Partial,
    UnderWay,
    Unknown,
}

impl Expectation {
    pub fn faults(&self, result: &Result<Outcome, Error>) -> Vec<String> {
        let (exit, run, text) = match result {
            Ok(run) => (
                run.exit(),
                report::json(&run.state),
                run.report.markdown.clone(),
            ),
            Err(error) => {
                let status = if error.exit() == Exit::Refused {
                    Status::Refused
                } else {
                    Status::Failed
                };
                (
                    error.exit(),
                    json!({ "status": status, "change": Change::None }),
                    error.to_string(),
                )
            }
        };
        let status = self
            .status
            .or(self.exit.is_none().then_some(Status::Finished));
        let ending = [
            status.and_then(|status| difference("status", &json!(status), &run["status"])),
            self.exit
                .and_then(|code| difference("exit", &json!(code), &json!(exit as u8))),
            self.change
                .and_then(|change| difference("change", &json!(change), &run["change"])),
        ];
        let mut faults: Vec<String> = ending.into_iter().flatten().collect();
        faults.extend(self.outputs.iter().filter_map(|(path, expected)| {
            match follow(&run, path) {
                Ok(actual) => difference(path, expected, actual),
                Err(dead_end) => Some(dead_end.to_string()),
            }
        }));
        let absent = self
            .report
            .iter()
            .filter(|expected| !text.contains(expected.as_str()));
        faults.extend(absent.map(|expected| format!("the report does not say {}", code(expected))));
        if !faults.is_empty() {
            let step = run["step"]
                .as_str()
                .map_or_else(String::new, |step| format!(" at step {}", code(step)));
            let reason = run["reason"]
                .as_str()
                .map(|reason| format!("the run stopped{step}: {}", reason.trim()));
            faults.extend(
                reason.or_else(|| result.is_err().then(|| format!("no run began: {text}"))),
            );
        }
        faults
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{} leads nowhere: there is no {}{}", code(.path), code(.key), String::from_iter(.hint.iter().flat_map(|hint| ["; ", hint])))]
struct DeadEnd {
    path: String,
    key: String,
    hint: Option<String>,
}

/// A path that leads nowhere is a fault even where null is expected, so that a typo cannot pass.
fn follow<'a>(run: &'a Value, path: &str) -> Result<&'a Value, DeadEnd> {
    path.split(['.', '[', ']'])
        .filter(|part| !part.is_empty())
        .try_fold(run, |value, part| {
            let next = value
                .get(part)
                .or_else(|| value.get(part.parse::<usize>().ok()?));
            next.ok_or_else(|| {
                let keys = value
                    .as_object()
                    .into_iter()
                    .flatten()
                    .map(|(key, _)| key.as_str());
                DeadEnd {
                    path: path.into(),
                    key: part.into(),
                    hint: did_you_mean(part, keys),
                }
            })
        })
}

fn difference(path: &str, expected: &Value, actual: &Value) -> Option<String> {
    (!fits(expected, actual)).then(|| {
        format!(
            "{} is {}, not {}",
            code(path),
            shown(actual),
            shown(expected)
        )
    })
}

/// A mapping need name only some of the keys. One of only `min` and `max` is a range of numbers.
fn fits(expected: &Value, actual: &Value) -> bool {
    match (expected, actual) {
        (Value::Object(expected), Value::Object(actual)) => expected
            .iter()
            .all(|(key, expected)| actual.get(key).is_some_and(|actual| fits(expected, actual))),
        (Value::Object(range), Value::Number(actual)) if !range.is_empty() => {
            range
                .iter()
                .all(|(key, bound)| match (key.as_str(), bound.as_f64()) {
                    ("min", Some(min)) => actual.as_f64() >= Some(min),
                    ("max", Some(max)) => actual.as_f64() <= Some(max),
                    _ => false,
                })
        }
        (Value::Array(expected), Value::Array(actual)) => {
            expected.len() == actual.len()
                && expected
                    .iter()
                    .zip(actual)
                    .all(|(one, other)| fits(one, other))
        }
        (Value::Number(expected), Value::Number(actual))
            if expected.is_f64() || actual.is_f64() =>
        {
            expected.as_f64() == actual.as_f64()
        }
        _ => expected == actual,
    }
}

fn shown(value: &Value) -> String {
    let text = value.to_string();
    match text.char_indices().nth(MAX_SHOWN) {
        Some((cut, _)) => code(format!("{}…", &text[..cut])),
        None => code(text),
    }
}
