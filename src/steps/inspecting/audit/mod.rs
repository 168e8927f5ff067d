pub mod file;
mod observing;
mod yaml;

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
                "Java or librdkafka properties, or Spring Boot properties or YAML.",
            ),
            Argument::optional("group", Type::String, "The group that it runs as; the file's `group.id` if not given."),
            Argument::optional("topics", NAMES, "All the topics that the application reads."),
            Argument::optional("per_record", Type::Duration, "The time to process a record; measured if not given."),
            Argument::optional(
                "client",
                Type::Enum(&["java", "spring", "librdkafka"]),
                "Who reads the file; told from its keys if not given.",
            ),
            Argument::optional("prefix", Type::String, "Read only the keys under this, such as `kafka.consumer`."),
            Argument::optional("spring_profiles", NAMES, "The active profiles; the file's own if not given."),
            Argument::with_default(
                "window",
                Type::Duration,
                "15s",
                "The longest to watch a live group whose past commits cannot be read.",
            ),
        ],
        one_of: &[],
        outputs: &[
            Output::of("client", Holds::OneOf(variants::<Client>), "`java`, `spring` or `librdkafka`."),
            Output::number("errors", "How many findings keep the consumer from starting or working, or skip records."),
            Output::number("warnings", "How many findings are risks."),
            Output::of(
                "findings",
                Holds::Rows(&[(
                    "severity",
                    Holds::OneOf(|| [Severity::Error, Severity::Warning, Severity::Note].map(Severity::name).into()),
                )]),
                "The gravest first. Each has `kind`, `severity`, `setting`, `reason` and `try`.",
            ),
            Output::new("settings", "Those that are judged. Each has `setting`, `value` and `in_file`."),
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
    let documents = file::read(&cx.path(&args.file)).map_err(Halt::BadInput)?;
    let choices = Choices { client: args.client, prefix: args.prefix, spring_profiles: args.spring_profiles };
    let config =
        Config::read(documents, &choices).map_err(|cause| Halt::BadInput(format!("{} {cause}", code(&args.file))))?;
    let mut observed =
        Observed { runs_as: args.group, topics: args.topics, per_record: args.per_record, ..Observed::default() };
    observing::observe(cx, &mut observed, config.group(), args.window)?;
    let audit = consumer_config::audit(&config, &observed);
    for exhibit in exhibits(&args.file, &config, &observed, &audit) {
        cx.exhibit(exhibit)?;
    }
    Ok(json!({
        "client": config.client, "errors": count(&audit, Severity::Error), "warnings": count(&audit, Severity::Warning),
        "findings": audit.findings, "settings": config.settings,
        "not_checked": audit.not_checked, "checklist": audit.checklist,
    }))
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

fn exhibits(file: &str, config: &Config, observed: &Observed, audit: &Audit) -> Vec<Exhibit> {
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
    let settings = config.settings.iter().filter(|it| it.in_file || it.value.is_some()).map(|it| {
        let source = if it.in_file { "the file" } else { "the default" };
        vec![code(&it.setting), it.value.as_ref().map_or("unknown".into(), code), source.into()]
    });
    let section = |title: &str, sentences: &[String], table| Exhibit {
        title: title.into(),
        sentences: sentences.into(),
        table,
        ..Exhibit::default()
    };
    let all = [
        Exhibit { headline: Some(headline(file, audit)), ..section("Consumer settings", &sentences, None) },
        section("Not checked", &audit.not_checked, None),
        section("Check in the code", &audit.checklist, None),
        section("Settings in effect", &[], Some(Table::new(&["Setting", "Value", "From"], settings))),
    ];
    all.into_iter().filter(|exhibit| !exhibit.sentences.is_empty() || exhibit.table.is_some()).collect()
}
