use serde::Deserialize;
use serde_json::Value;

use super::listing;
use crate::model::admin::RecordSource;
use crate::runbook::spec::{Argument, Role, StepSpec, Type};
use crate::steps::topics::{PLAN_OUTPUTS, plan_produce, records_of};
use crate::steps::{Arguments, Context, Halt, StepKind};

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "produce",
        about: "Plans to produce a record, or a file of them. A key goes where the Java client would put it, and \
                records with no key take turns. It cannot be undone.",
        role: Role::Plans,
        arguments: &[
            Argument::required("topic", Type::String, "The topic, which must exist."),
            Argument::optional("key", Type::String, "The record's key; `lagbook-smoke-test` if not given."),
            Argument::optional("value", Type::String, "Its value; `{\"lagbook\":\"smoke-test\"}` if not given."),
            Argument::optional(
                "file",
                Type::String,
                "In place of `key` and `value`: up to 10,000 records, one a line.",
            ),
            Argument::optional(
                "key_separator",
                Type::String,
                "What ends the key on each line; if not given, a tab where every line has one.",
            ),
            Argument::optional("partition", Type::Integer, "Write to this partition, whatever the keys."),
        ],
        one_of: &[],
        outputs: PLAN_OUTPUTS,
    },
    run,
};

const USUAL_KEY: &str = "lagbook-smoke-test";
const USUAL_VALUE: &str = r#"{"lagbook":"smoke-test"}"#;

#[derive(Deserialize)]
struct Args {
    topic: String,
    key: Option<String>,
    value: Option<String>,
    file: Option<String>,
    key_separator: Option<String>,
    partition: Option<i32>,
}

fn run(cx: &mut Context, arguments: Arguments) -> Result<Value, Halt> {
    let Args { topic, key, value, file, key_separator, partition } = arguments.parse()?;
    if [&key, &value].into_iter().flatten().any(|text| listing::is_altered(text, &cx.state().outputs)) {
        return Err(Halt::Refused(
            "the key or the value holds text that was cut or escaped for display, so it is not the record's own \
             bytes. Read it with a higher `max_bytes`, or give the whole record in a `file`"
                .into(),
        ));
    }
    let bad = |cause: &str| Err(Halt::BadInput(cause.into()));
    let source = match (file.map(|file| cx.path(&file)), key_separator) {
        (Some(_), _) if key.is_some() || value.is_some() => return bad("give `file`, or `key` and `value`, not both"),
        (_, Some(separator)) if separator.is_empty() => return bad("`key_separator` is empty; leave it out"),
        (None, Some(_)) => return bad("`key_separator` is for a `file`; give one, or leave it out"),
        (None, None) => RecordSource::Given {
            key: Some(key.unwrap_or_else(|| USUAL_KEY.into())),
            value: value.unwrap_or_else(|| USUAL_VALUE.into()),
        },
        (Some(path), None) => {
            let tabbed = RecordSource::File { path: path.clone(), key_separator: Some("\t".into()) };
            if records_of(&tabbed).is_ok() { tabbed } else { RecordSource::File { path, key_separator: None } }
        }
        (Some(path), key_separator) => RecordSource::File { path, key_separator },
    };
    let is_keyless = matches!(source, RecordSource::File { key_separator: None, .. });
    let mut draft = plan_produce(cx, &topic, partition, source)?;
    if is_keyless {
        let warning =
            "Not every line has a tab, so each whole line is a value with no key. For keys, give `key_separator`.";
        draft.warnings.push(warning.into());
    }
    cx.drafts.push(draft);
    Ok(Value::Null)
}
