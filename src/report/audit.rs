//! An audit of consumer settings, as sections of the report.

use crate::diagnosis::consumer_config::{Audit, Config, Finding, Group, Observed, Severity};
use crate::model::section::{StepSection, Table};
use crate::model::words::{code, counted, listed};

const MAX_FINDINGS_SHOWN: usize = 100;

/// `all` sums up the `audits`.
pub fn sections(
    file: &str,
    audits: &[(&Config, Audit, Observed)],
    all: &Audit,
) -> Vec<StepSection> {
    let of = |config: &Config| {
        if audits.len() > 1 {
            format!(" of {}", code(&config.name))
        } else {
            String::new()
        }
    };
    let mut sections: Vec<StepSection> = audits
        .iter()
        .map(|(config, audit, observed)| {
            section(
                &format!("Consumer settings{}", of(config)),
                sentences(config, observed, audit),
            )
        })
        .collect();
    sections
        .iter_mut()
        .take(1)
        .for_each(|first| first.headline = Some(headline(file, all)));
    sections.extend([
        section("Not checked", all.not_checked.clone()),
        section("Check in the code", all.checklist.clone()),
    ]);
    sections.retain(|section| !section.sentences.is_empty());
    sections.extend(
        audits
            .iter()
            .map(|(config, ..)| in_effect(config, &of(config))),
    );
    sections
}

fn spell(finding: &Finding) -> String {
    let Finding {
        severity,
        setting,
        reason,
        remedy,
        ..
    } = finding;
    format!(
        "{} {}: {reason} Try: {remedy}",
        severity.name().to_uppercase(),
        code(setting)
    )
}

fn headline(file: &str, audit: &Audit) -> String {
    let [errors, warnings, notes] = [Severity::Error, Severity::Warning, Severity::Note]
        .map(|it| counted(audit.count(it), it.name()));
    let mut text = format!("{} has {errors}, {warnings} and {notes}", code(file));
    if !audit.not_checked.is_empty() {
        text += &format!(
            "; {} could not be checked",
            counted(audit.not_checked.len(), "point")
        );
    }
    match audit
        .findings
        .first()
        .filter(|worst| worst.severity != Severity::Note)
    {
        Some(worst) => format!("{text}. {}", spell(worst)),
        None => text + ".",
    }
}

fn section(title: &str, sentences: Vec<String>) -> StepSection {
    StepSection {
        title: title.into(),
        sentences,
        ..StepSection::default()
    }
}

fn sentences(config: &Config, observed: &Observed, audit: &Audit) -> Vec<String> {
    let mut sentences = vec![format!(
        "Judged by the defaults of {}.",
        config.client.name()
    )];
    let reading = |group: &Group| {
        let topics = Some(group.topics()).filter(|topics| !topics.is_empty())?;
        Some(format!(
            "The group {} reads {}.",
            code(&group.name),
            listed(topics.into_iter().map(code))
        ))
    };
    sentences.extend(
        observed
            .group
            .iter()
            .chain(&observed.file_group)
            .filter_map(reading),
    );
    sentences.extend(audit.pace.clone());
    sentences.extend(audit.findings.iter().take(MAX_FINDINGS_SHOWN).map(spell));
    if audit.findings.len() > MAX_FINDINGS_SHOWN {
        sentences.push(format!(
            "These are the first {MAX_FINDINGS_SHOWN}; `--format json` has them all."
        ));
    }
    sentences
}

fn in_effect(config: &Config, of: &str) -> StepSection {
    let settings = config
        .settings
        .iter()
        .filter(|it| it.in_file || it.value.is_some())
        .map(|it| {
            let source = if it.in_file {
                "the file"
            } else {
                "the default"
            };
            vec![
                code(&it.setting),
                it.value.as_ref().map_or("unknown".into(), code),
                source.into(),
            ]
        });
    let table = Some(Table::new(&["Setting", "Value", "From"], settings));
    StepSection {
        table,
        ..section(&format!("Settings in effect{of}"), Vec::new())
    }
}
