//! Holds what a run said against what the mended cluster shows to an independent client.

use serde_json::Value;

use crate::cli::Ran;
use crate::fault::Fault;
use crate::kafka::{Kafka, retry, wait_for};
use crate::round::{LOG_END, OLD, PARTITIONS, PLANNED, Subject, Topic, Work};
use crate::run::journal_path;

/// Panics at an untruth, and otherwise says in a few words how the run ended.
pub fn judge(kafka: &Kafka, fault: Fault, topic: &Topic, subject: &Subject, ran: &Ran) -> String {
    assert!(!ran.stderr.contains("panicked"), "{ran:?}");
    let has_begun = journal_path(&subject.desk)
        .and_then(|path| path.metadata().ok())
        .is_some_and(|file| file.len() > 0);
    let stored = has_begun.then(|| subject.desk.json("report last").exits(0).json());
    let printed = (!ran.stdout.is_empty()).then(|| ran.json());
    assert!(printed.is_some() || fault == Fault::PipeClosed, "{ran:?}");
    let accounts: Vec<Value> = printed.into_iter().chain(stored).collect();
    match &subject.work {
        Work::Triage { behind } => {
            assert!([0, 1].contains(&ran.code), "{ran:?}");
            accounts
                .iter()
                .for_each(|account| check_triage(account, *behind, fault));
            let verdict = accounts[0]["steps"]["classify"]["verdict"]
                .as_str()
                .filter(|_| ran.code == 0);
            format!("triage: {}", verdict.unwrap_or("failed"))
        }
        Work::Write { groups, plan } => {
            assert!([0, 1, 4, 5, 7].contains(&ran.code), "{ran:?}");
            let held = || {
                groups
                    .iter()
                    .flat_map(|group| kafka.committed(group, &topic.name))
                    .collect::<Vec<_>>()
            };
            let told = told_rows(subject);
            let resume = || {
                subject
                    .desk
                    .json(&format!("resume last --approve {plan} --timeout 60s"))
            };
            if fault.takes_the_topic() {
                check_write_on_lost_topic(fault, &told, held, resume);
            } else {
                check_write(ran, &accounts, &told, &held());
                check_resumed(held, resume);
            }
            format!(
                "write: {} {}",
                ran.code,
                accounts[0]["change"].as_str().unwrap()
            )
        }
    }
}

/// Each number is either right or unknown.
fn check_triage(account: &Value, behind: i32, fault: Fault) {
    assert_ne!(
        account["steps"]["classify"]["verdict"], "healthy",
        "{account:#}"
    );
    let rows = account["steps"]["describe"]["partitions"]
        .as_array()
        .filter(|_| !fault.takes_the_topic());
    for row in rows.into_iter().flatten() {
        let committed = if row["partition"] == behind {
            OLD
        } else {
            LOG_END
        };
        for (field, truth) in [
            ("committed", committed),
            ("log_end", LOG_END),
            ("lag", LOG_END - committed),
        ] {
            assert!(
                row[field].is_null() || row[field] == truth,
                "{field} in {row} of {account:#}"
            );
        }
    }
}

/// The last cell of each row of the report's plan.
fn told_rows(subject: &Subject) -> Vec<String> {
    let report = subject
        .desk
        .line("report last --format markdown")
        .exits(0)
        .stdout
        .clone();
    let rows = report[report.find("## Plan").unwrap()..]
        .lines()
        .filter(|line| line.starts_with("| `"));
    let told: Vec<String> = rows
        .map(|row| row.rsplit('|').nth(1).unwrap().trim().to_owned())
        .collect();
    assert_eq!(told.len(), 2 * PARTITIONS as usize, "{report}");
    told
}

fn check_write(ran: &Ran, accounts: &[Value], told: &[String], held: &[Option<i64>]) {
    let all_hold = |offset| held.iter().all(|held| *held == Some(offset));
    let says = |change: &str| accounts.iter().any(|account| account["change"] == change);
    assert!(
        all_hold(PLANNED) || !says("applied") && ![0, 7].contains(&ran.code),
        "{held:?} after {ran:?}"
    );
    assert!(
        all_hold(OLD) || !says("none") && ![1, 4].contains(&ran.code),
        "{held:?} after {ran:?}"
    );
    for (told, held) in told.iter().zip(held) {
        let allowed: &[i64] = match told.as_str() {
            "applied" => &[PLANNED],
            "unknown" => &[OLD, PLANNED],
            _ => &[OLD],
        };
        assert!(
            held.is_some_and(|held| allowed.contains(&held)),
            "{held:?} is told as {told} by {ran:?}"
        );
    }
}

/// It completes the plan, unless the gate refused it before anything was written.
fn check_resumed(held: impl Fn() -> Vec<Option<i64>>, resume: impl Fn() -> Ran) {
    let resumed = retry("the run to end", || {
        Some(resume())
            .filter(|ran| [0, 4].contains(&ran.code))
            .ok_or_else(&resume)
    });
    let offset = if resumed.code == 0 { PLANNED } else { OLD };
    assert!(
        held().iter().all(|held| *held == Some(offset)),
        "{:?} after {resumed:?}",
        held()
    );
}

/// Kafka drops a deleted topic's commits, so one that was applied in time is gone, and never on the
/// topic's successor.
fn check_write_on_lost_topic(
    fault: Fault,
    told: &[String],
    held: impl Fn() -> Vec<Option<i64>>,
    resume: impl Fn() -> Ran,
) {
    if fault == Fault::TopicRecreated {
        wait_for("no applied commit to be on the new topic", || {
            told.iter()
                .zip(held())
                .all(|(told, held)| told != "applied" || held.is_none())
        });
    }
    let resumed = resume();
    assert!(
        resumed.code != 0 || told.iter().all(|told| told == "applied"),
        "{told:?}, then {resumed:?}"
    );
}
