pub mod file;
mod log;
mod logstash;
mod observing;
mod yaml;

use std::collections::HashSet;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::diagnosis::consumer_config::{self, Audit, Choices, Client, Config, Finding, Group, Observed, Severity};
use crate::model::exhibit::{Exhibit, Table};
use crate::model::time::{duration_text, optional_duration_text};
use crate::model::words::{code, counted, listed};
use crate::runbook::spec::{Argument, Holds, Output, Role, StepSpec, Type, variants};
use crate::steps::{Arguments, Context, Halt, StepKind};

const NAMES: Type = Type::List(&Type::String);

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "audit_consumer_config",
        about: "Judges an application's consumer settings by its client's defaults and, if the run has a cluster, by \
                the broker's limits and the group's pace. It says what it could not check.",
        role: Role::Other,
        arguments: &[
            Argument::required(
                "file",
                Type::String,
                "The settings of a client or a framework, or a Java client's log.",
            ),
            Argument::optional("group", Type::String, "The group that it runs as; the file's `group.id` if not given."),
            Argument::optional("topics", NAMES, "All the topics that the application reads."),
            Argument::optional("per_record", Type::Duration, "The time to process a record; measured if not given."),
            Argument::optional(
                "client",
                Type::Enum(&["java", "spring", "librdkafka", "connect", "streams"]),
                "Who reads the file; told from its keys if not given.",
            ),
            Argument::optional("prefix", Type::String, "Read only the keys under this, such as `kafka.consumer`."),
            Argument::optional(
                "spring_profiles",
                NAMES,
                "The active profiles, also for Quarkus; the file's own if not given.",
            ),
            Argument::with_default(
                "window",
                Type::Duration,
                "15s",
                "The longest to watch a live group whose past commits cannot be read.",
            ),
        ],
        one_of: &[],
        outputs: &[
            Output::of("client", Holds::OneOf(variants::<Client>), "Of the first consumer: `java`, `spring`, `librdkafka`, `connect`, `streams`, `quarkus` or `logstash`."),
            Output::number("errors", "How many findings keep the consumer from starting or working, or skip records."),
            Output::number("warnings", "How many findings are risks."),
            Output::of(
                "findings",
                Holds::Rows(&[(
                    "severity",
                    Holds::OneOf(|| [Severity::Error, Severity::Warning, Severity::Note].map(Severity::name).into()),
                )]),
                "The gravest first. Each has `consumer`, `kind`, `severity`, `setting`, `reason` and `try`.",
            ),
            Output::new("settings", "Those that are judged. Each has `consumer`, `setting`, `value` and `in_file`."),
            Output::texts("not_checked", "What could not be judged, a sentence each."),
            Output::texts("checklist", "What no setting shows, a sentence each."),
        ],
    },
    run,
};

const MOST_FINDINGS_SHOWN: usize = 100;

#[derive(Deserialize)]
struct Args {
    file: String,
    group: Option<String>,
    #[serde(default)]
    topics: Vec<String>,
    #[serde(default, with = "optional_duration_text")]
    per_record: Option<Duration>,
    client: Option<Client>,
    prefix: Option<String>,
    #[serde(default)]
    spring_profiles: Vec<String>,
    #[serde(with = "duration_text")]
    window: Duration,
}

fn run(cx: &mut Context, arguments: Arguments) -> Result<Value, Halt> {
    let args: Args = arguments.parse()?;
    let file = file::read(&cx.path(&args.file)).map_err(Halt::BadInput)?;
    let (prefix, spring_profiles) = (args.prefix, args.spring_profiles);
    let choices = Choices { client: args.client, group: args.group.clone(), prefix, spring_profiles };
    let configs =
        Config::read(file, &choices).map_err(|cause| Halt::BadInput(format!("{} {cause}", code(&args.file))))?;
    let mut audits = Vec::new();
    for config in &configs {
        let (runs_as, topics) = (args.group.clone(), args.topics.clone());
        let mut observed = Observed { runs_as, topics, per_record: args.per_record, ..Observed::default() };
        observing::observe(cx, &mut observed, config.group(), args.window)?;
        audits.push((config, consumer_config::audit(config, &observed), observed));
    }

    let mut findings: Vec<(&Config, &Finding)> =
        audits.iter().flat_map(|(config, audit, _)| audit.findings.iter().map(|finding| (*config, finding))).collect();
    findings.sort_by_key(|(_, finding)| finding.severity);
    let all = Audit {
        findings: findings.iter().map(|(_, finding)| (*finding).clone()).collect(),
        not_checked: once_each(audits.iter().flat_map(|(_, audit, _)| &audit.not_checked)),
        checklist: once_each(audits.iter().flat_map(|(_, audit, _)| &audit.checklist)),
        pace: None,
    };
    let of = |config: &Config| if configs.len() > 1 { format!(" of {}", code(&config.name)) } else { String::new() };
    let mut exhibits: Vec<Exhibit> = audits
        .iter()
        .map(|(config, audit, observed)| {
            section(&format!("Consumer settings{}", of(config)), sentences(config, observed, audit))
        })
        .collect();
    exhibits.iter_mut().take(1).for_each(|first| first.headline = Some(headline(&args.file, &all)));
    exhibits
        .extend([section("Not checked", all.not_checked.clone()), section("Check in the code", all.checklist.clone())]);
    exhibits.retain(|exhibit| !exhibit.sentences.is_empty());
    exhibits.extend(configs.iter().map(|config| in_effect(config, &of(config))));
    exhibits.into_iter().try_for_each(|exhibit| cx.exhibit(exhibit))?;

    let tagged = |config: &Config, mut item: Value| {
        item["consumer"] = config.name.as_str().into();
        item
    };
    let settings = configs.iter().flat_map(|config| config.settings.iter().map(move |it| tagged(config, json!(it))));
    Ok(json!({
        "client": configs.first().map(|config| config.client),
        "errors": count(&all, Severity::Error), "warnings": count(&all, Severity::Warning),
        "findings": findings.iter().map(|(config, finding)| tagged(config, json!(finding))).collect::<Value>(),
        "settings": settings.collect::<Value>(), "not_checked": all.not_checked, "checklist": all.checklist,
    }))
}

fn once_each<'a>(sentences: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut seen = HashSet::new();
    sentences.filter(|sentence| seen.insert(*sentence)).cloned().collect()
}

fn count(audit: &Audit, severity: Severity) -> usize {
    audit.findings.iter().filter(|finding| finding.severity == severity).count()
}

fn spell(finding: &Finding) -> String {
    let Finding { severity, setting, reason, remedy, .. } = finding;
    format!("{} {}: {reason} Try: {remedy}", severity.name().to_uppercase(), code(setting))
}

fn headline(file: &str, audit: &Audit) -> String {
    let [errors, warnings, notes] =
        [Severity::Error, Severity::Warning, Severity::Note].map(|it| counted(count(audit, it), it.name()));
    let mut text = format!("{} has {errors}, {warnings} and {notes}", code(file));
    if !audit.not_checked.is_empty() {
        text += &format!("; {} could not be checked", counted(audit.not_checked.len(), "point"));
    }
    match audit.findings.first().filter(|worst| worst.severity != Severity::Note) {
        Some(worst) => format!("{text}. {}", spell(worst)),
        None => text + ".",
    }
}

fn section(title: &str, sentences: Vec<String>) -> Exhibit {
    Exhibit { title: title.into(), sentences, ..Exhibit::default() }
}

fn sentences(config: &Config, observed: &Observed, audit: &Audit) -> Vec<String> {
    let mut sentences = vec![format!("Judged by the defaults of {}.", config.client.name())];
    let reading = |group: &Group| {
        let topics = Some(group.topics()).filter(|topics| !topics.is_empty())?;
        Some(format!("The group {} reads {}.", code(&group.name), listed(topics.into_iter().map(code))))
    };
    sentences.extend(observed.group.iter().chain(&observed.file_group).filter_map(reading));
    sentences.extend(audit.pace.clone());
    sentences.extend(audit.findings.iter().take(MOST_FINDINGS_SHOWN).map(spell));
    if audit.findings.len() > MOST_FINDINGS_SHOWN {
        sentences.push(format!("These are the first {MOST_FINDINGS_SHOWN}; `--format json` has them all."));
    }
    sentences
}

fn in_effect(config: &Config, of: &str) -> Exhibit {
    let settings = config.settings.iter().filter(|it| it.in_file || it.value.is_some()).map(|it| {
        let source = if it.in_file { "the file" } else { "the default" };
        vec![code(&it.setting), it.value.as_ref().map_or("unknown".into(), code), source.into()]
    });
    let table = Some(Table::new(&["Setting", "Value", "From"], settings));
    Exhibit { table, ..section(&format!("Settings in effect{of}"), Vec::new()) }
}
