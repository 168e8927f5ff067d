//! No input panics a parser. Random bytes seldom get past a first line, so each parser is fed its
//! own samples, mangled. `PROPTEST_CASES` asks for a longer search.

use std::path::Path;

use lagbook::internals::app::library::BUILT_IN;
use lagbook::internals::changes::{offsets::offsets_csv, reassign::reassignment_json};
use lagbook::internals::config::{ConnectionRequest, profile};
use lagbook::internals::diagnosis::consumer_config::{self, Choices, Observed};
use lagbook::internals::evidence::settings_file;
use lagbook::internals::host::secret::Secret;
use lagbook::internals::model::evidence::Sample;
use lagbook::internals::model::time::{parse_datetime, parse_duration};
use lagbook::internals::runbook::{self, Map, Scope};
use lagbook::internals::{journal, markdown, serve, steps, store};
use lagbook::internals::{paste, rehearsal::Scenario};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::json;

use crate::certificates::Identity;
use crate::cli::Desk;

const SPLINTERS: &[&str] = &[
    "",
    " ",
    "\n",
    "\t",
    "\r",
    "\"",
    "'",
    "\\",
    ",",
    ";",
    "|",
    ":",
    "- ",
    "-",
    "=",
    "#",
    "&a ",
    "*a",
    "!",
    "? ",
    "<<: ",
    "[",
    "]",
    "{",
    "}",
    "(",
    ")",
    "{{",
    "}}",
    "{%",
    "%}",
    "{#",
    ".",
    "/",
    "é",
    "💥",
    "\u{202e}",
    "\u{1b}[",
    "\0",
    "0",
    "-1",
    "1e999",
    "2147483648",
    "9223372036854775807",
    "-9223372036854775808",
    "99999999999999999999",
    "\\u12",
    " if ",
    " is ",
    " not ",
    "none",
    "steps",
    "item",
    "---\n",
];

/// Cuts, splices and repeats, at any byte.
fn mangled(samples: Vec<Vec<u8>>) -> impl Strategy<Value = Vec<u8>> {
    let edits = prop::collection::vec(
        (any::<Index>(), 0..12usize, select(SPLINTERS), 0..10u8),
        1..5,
    );
    (select(samples), edits).prop_map(|(mut bytes, edits)| {
        for (at, length, splinter, kind) in edits {
            let start = at.index(bytes.len() + 1);
            let end = (start + length).min(bytes.len());
            match kind {
                0 => bytes.truncate(start),
                1 => bytes.extend_from_within(start..),
                2..6 => drop(bytes.splice(start..start, splinter.bytes())),
                _ => drop(bytes.splice(start..end, splinter.bytes())),
            }
        }
        bytes
    })
}

fn survives_bytes(samples: Vec<Vec<u8>>, parser: impl Fn(&[u8])) {
    let inputs = prop_oneof![9 => mangled(samples), 1 => any::<Vec<u8>>()];
    let config = Config {
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&inputs.prop_map(Input), |Input(bytes)| {
        parser(&bytes);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

struct Input(Vec<u8>);

impl std::fmt::Debug for Input {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "b\"{}\"", self.0.escape_ascii())
    }
}

fn survives(samples: impl IntoIterator<Item = impl Into<Vec<u8>>>, parser: impl Fn(&str)) {
    survives_bytes(samples.into_iter().map(Into::into).collect(), |bytes| {
        parser(&String::from_utf8_lossy(bytes))
    });
}

fn files(folder: &str, extension: &str) -> Vec<Vec<u8>> {
    let entries = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|found| found == extension));
    paths.sort();
    paths
        .iter()
        .map(|path| std::fs::read(path).unwrap())
        .collect()
}

#[test]
fn runbooks() {
    let catalog = steps::catalog();
    survives(
        BUILT_IN.iter().map(|(_, text)| *text),
        |text| match runbook::load("a.yaml", &mut |_| Ok(text.into()), &catalog) {
            Err(faults) => assert!(faults.render(false).starts_with("error")),
            Ok(runbook) => {
                let scope = Scope {
                    inputs: runbook.bind_inputs(&Map::new()).unwrap_or_default(),
                    ..Scope::default()
                };
                runbook.steps.iter().for_each(|step| {
                    drop((
                        step.wanted(&scope),
                        step.items(&scope),
                        step.arguments(&scope),
                    ))
                });
            }
        },
    );
}

#[test]
fn expressions_and_templates() {
    let samples = [
        "{{ n > 1 and (t | first).lag is defined or not s is in ['a', \"é\"] }}",
        "{% for p in t[1:] if p.lag %}{{ loop.index }}{{ p['lag'] | default(0) * -n }}{% else \
         %}x{% endfor %}",
        "{{- {'k': (n, s)} if 0 < n <= 9 else range(n) | map('string') | join(', ') -}}",
        "{% set a, b = [1, 2] %}{% if s | seconds // 2 ** n %}{{ '%5d' | format(a) ~ s[::-1] }}{% \
         endif %}",
    ];
    let inputs = json!({ "n": 3, "s": "5m", "t": [{ "lag": null }, { "lag": 4 }] });
    let scope = Scope {
        inputs: inputs.as_object().unwrap().clone(),
        ..Scope::default()
    };
    let catalog = steps::catalog();
    survives(samples, |text| {
        drop(runbook::condition(text, &scope));
        let inputs = json!({ "n": "integer", "s": "duration", "t": "list" });
        let book =
            json!({ "version": 1, "inputs": inputs, "steps": [{ "note": text }] }).to_string();
        drop(
            runbook::load("a.yaml", &mut |_| Ok(book.clone()), &catalog)
                .map(|book| book.steps[0].arguments(&scope)),
        );
    });
}

#[test]
fn pastes() {
    let mut samples = files("fixtures/pastes", "txt");
    let wrapped = |text: &Vec<u8>| {
        text.split(|byte| *byte == b'\n')
            .flat_map(|line| line.chunks(80))
            .collect::<Vec<_>>()
            .join(&b'\n')
    };
    samples.extend(samples.iter().map(wrapped).collect::<Vec<_>>());
    survives(samples, |text| {
        for sample in paste::parse(&[text])
            .iter()
            .flat_map(|paste| &paste.groups)
            .flat_map(|group| &group.samples)
        {
            assert!(sample.partitions.is_sorted_by(|a, b| a.id < b.id));
            let journalled: Sample = serde_json::from_value(json!(sample)).unwrap();
            assert_eq!(journalled, *sample);
        }
    });
}

#[test]
fn offset_csvs() {
    let samples = [
        "orders,0,15\n\"orders\",1,7\n\n",
        "Title\ngroup;topic;partition;offset\n\"a b\";t;0;1.234.567\n",
    ];
    survives(samples, |text| {
        assert!(
            offsets_csv::parse(text)
                .iter()
                .flatten()
                .all(|row| row.offset >= 0)
        )
    });
}

#[test]
fn durations_and_times() {
    let samples = [
        "1d2h30min5.5s",
        "P1DT2H3M4.5S",
        "2026-03-09T08:30:00.000+05:30",
        "2026-03-09 03:00 UTC",
    ];
    survives(samples, |text| {
        drop((parse_duration(text), parse_datetime(text)))
    });
}

#[test]
fn client_properties_and_jaas_lines() {
    let samples = [
        "bootstrap.servers : a:9092,\\\n  \
         b:9092\nsecurity.protocol=SASL_PLAINTEXT\nsasl.mechanism=SCRAM-SHA-256\nsasl.jaas.\
         config=org.apache.kafka.common.security.scram.ScramLoginModule required \\\n \
         username=\"a\\u00e9\" password='b\\\\\"';",
        "# kcat\nmetadata.broker.list=a:9092\nsecurity.protocol=sasl_plaintext\nsasl.\
         mechanisms=PLAIN\nsasl.username=a\nsasl.password=b",
    ];
    let file = tempfile::NamedTempFile::new().unwrap();
    let request = ConnectionRequest {
        command_config: Some(file.path().into()),
        ..ConnectionRequest::default()
    };
    survives_bytes(samples.map(Vec::from).into(), |bytes| {
        std::fs::write(file.path(), bytes).unwrap();
        drop(request.resolve());
    });
}

#[test]
fn key_stores() {
    let identity = Identity::new("on-call", None);
    let sized = |bytes: &[u8]| [&(bytes.len() as u32).to_be_bytes()[..], bytes].concat();
    let (header, sealed_key) = (
        b"\xfe\xed\xfe\xed\0\0\0\x02\0\0\0\x01\0\0\0\x01\0\x01aTIMETIME",
        b"\x30\x06\x30\0\x04\x02ab",
    );
    let certificate = sized(&identity.chain[0].to_der().unwrap());
    let jks = [
        &header[..],
        &sized(sealed_key),
        b"\0\0\0\x01\0\x05X.509",
        &certificate,
        &[0; 20],
    ]
    .concat();
    let pem = identity.key_pem(None) + &identity.chain_pem();
    let file = tempfile::NamedTempFile::new().unwrap();
    let settings = [
        ("bootstrap.servers", "kafka.example:9093"),
        ("security.protocol", "SSL"),
        ("ssl.keystore.location", file.path().to_str().unwrap()),
        ("ssl.key.password", "secret"),
    ];
    let overrides = settings
        .map(|(key, value)| (key.to_owned(), Secret::new(value.to_owned())))
        .into();
    let request = ConnectionRequest {
        overrides,
        ..ConnectionRequest::default()
    };
    survives_bytes(vec![jks, identity.pkcs12(""), pem.into()], |bytes| {
        std::fs::write(file.path(), bytes).unwrap();
        drop(request.resolve());
    });
}

#[test]
fn profiles() {
    let file = tempfile::NamedTempFile::new().unwrap();
    survives_bytes(files("fixtures/config", "yaml"), |bytes| {
        std::fs::write(file.path(), bytes).unwrap();
        drop(profile::load(Some(file.path()), None));
    });
}

#[test]
fn consumer_settings() {
    let samples = ["properties", "yaml", "conf"]
        .map(|extension| files("fixtures/consumer-settings", extension));
    let file = tempfile::NamedTempFile::new().unwrap();
    survives_bytes(samples.concat(), |bytes| {
        std::fs::write(file.path(), bytes).unwrap();
        let documents = settings_file::read(file.path());
        let choices = Choices::default();
        let config = documents
            .ok()
            .and_then(|documents| consumer_config::Config::read(documents, &choices).ok());
        config
            .iter()
            .flatten()
            .for_each(|config| drop(consumer_config::audit(config, &Observed::default())));
    });
}

#[test]
fn alerts_and_reassignments() {
    survives_bytes(files("fixtures/serve", "json"), |bytes| {
        let alerts = serve::alerts::alert::Notification::parse(bytes)
            .into_iter()
            .flat_map(|body| body.alerts);
        alerts.for_each(|alert| assert_eq!(alert.identity().len(), 16));
    });
    survives(files("runbooks/tests", "json"), |text| {
        let layout = reassignment_json::parse(text).ok();
        assert!(layout.is_none_or(|layout| {
            reassignment_json::parse(&reassignment_json::write(&layout)).ok() == Some(layout)
        }));
    });
}

#[test]
fn scenarios() {
    survives(files("scenarios", "yaml"), |text| {
        drop(Scenario::parse(text))
    });
}

#[test]
fn the_journal_backup_and_report_of_a_run() {
    let desk = Desk::new();
    let waiting = desk.json(
        "reset --rehearse stopped-group --group billing --all-topics --to-earliest --execute",
    );
    let done = desk.approve(&waiting);
    let saved = |pointer| [std::fs::read(desk.path().join(done.exits(0).text(pointer))).unwrap()];
    survives_bytes(saved("/journal").into(), |bytes| {
        drop(journal::parse(bytes).map(|reading| reading.into_state(Default::default())))
    });
    survives(saved("/steps/backup_offsets/path"), |text| {
        drop(store::backup::parse(text))
    });
    let markdown = desk.line("report last --format markdown").stdout;
    let parts = markdown
        .split("\n## ")
        .chain(["> 1. a **b [c](d)**\n>    - `e`<br>\n\n|a|\n|-|\n|💥|\n"]);
    survives(parts, |text| {
        drop((
            markdown::terminal::render(text, 20, true),
            markdown::parse(text),
        ))
    });
}

#[test]
fn alert_rules_and_bundles() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let saved = |bytes: &[u8]| {
        std::fs::write(file.path(), bytes)
            .map(|()| file.path())
            .unwrap()
    };
    survives_bytes(files("examples", "yaml"), |bytes| {
        drop(serve::Rules::load(saved(bytes)))
    });
    survives_bytes(files("fixtures", "gz"), |bytes| {
        drop(store::bundle::Bundle::read(saved(bytes)).map(|bundle| bundle.verify().is_ok()))
    });
}
