//! The same work as each tool does it.

use std::process::Command;

use serde_json::Value;

use crate::cli::Desk;
use crate::measure::{Cost, Measured, Side, Timed, timed};
use crate::stage::{Group, Stage};

pub struct Tools<'a> {
    pub stage: &'a Stage,
    pub desk: Desk,
    pub bootstrap: String,
}

impl Tools<'_> {
    /// The arguments as a shell would split them.
    pub fn lagbook(&self, line: &str, exit: i32) -> Result<Timed, String> {
        let words = shlex::split(line).unwrap();
        timed(
            &self
                .desk
                .command(&words.iter().map(String::as_str).collect::<Vec<_>>()),
            exit,
        )
    }

    pub fn triage(&self, flags: &str) -> Result<Timed, String> {
        self.lagbook(
            &format!(
                "triage --bootstrap-server {} --format markdown {flags}",
                self.bootstrap
            ),
            0,
        )
    }

    pub fn triage_one(&self, group: &Group) -> Measured {
        let partitions =
            lagbook::internals::model::words::counted(group.partitions as usize, "partition");
        self.triage(&format!("--window 0s --group {}", group.name))?
            .showing(&format!(" in {partitions}"))
    }

    /// As it runs by default. The group has no members, so its history decides without a second
    /// sample.
    pub fn triage_fully(&self, group: &Group) -> Measured {
        self.triage(&format!("--group {}", group.name))?
            .showing(&group.name)
    }

    pub fn triage_all(&self, groups: usize) -> Measured {
        self.triage("--window 0s --all-groups")?
            .showing(&lagbook::internals::model::words::counted(groups, "group"))
    }

    /// Both invocations: the plan, and its approval.
    pub fn reset(&self, group: &Group) -> Measured {
        self.stage.resetting(group, |offset| {
            let Self { bootstrap, .. } = self;
            let flags = format!(
                "--group {} --all-topics --to-offset {offset} --execute --format json",
                group.name
            );
            let planned =
                self.lagbook(&format!("reset --bootstrap-server {bootstrap} {flags}"), 3)?;
            let run: Value = serde_json::from_str(&planned.stdout).unwrap();
            let approval = format!(
                "resume {} --approve {} --format markdown",
                run["run"], run["pending"]["plan_id"]
            );
            Ok(planned.cost.then(self.lagbook(&approval, 0)?.cost))
        })
    }

    fn kafka(&self, line: &str) -> Result<Timed, String> {
        timed(
            &self
                .stage
                .kafka
                .tool_command("consumer-groups", &line.split(' ').collect::<Vec<_>>()),
            0,
        )
    }

    fn peer(&self, program: &str, line: &str) -> Result<Timed, String> {
        let mut command = Command::new(program);
        command
            .args(line.split(' '))
            .env("HOME", self.desk.path())
            .env("KCL_NO_CONFIG_FILE", "1");
        timed(
            command
                .env("KCL_SEED_BROKERS", &self.bootstrap)
                .env("BROKERS", &self.bootstrap),
            0,
        )
    }

    /// lagbook, Kafka's tool, kcl and kafkactl.
    pub fn describe<'a>(&'a self, group: &'a Group) -> [Side<'a>; 4] {
        let Group { name, topic, .. } = group;
        [
            Box::new(|| self.triage_one(group)),
            Box::new(move || {
                self.kafka(&format!("--describe --group {name}"))?
                    .showing(topic)
            }),
            Box::new(move || {
                self.peer("kcl", &format!("group describe {name}"))?
                    .showing(topic)
            }),
            Box::new(move || {
                self.peer("kafkactl", &format!("describe consumer-group {name}"))?
                    .showing(topic)
            }),
        ]
    }

    /// kafkactl has no such command.
    pub fn describe_all(&self, groups: usize) -> [Side<'_>; 3] {
        let last = move || format!("fleet-{:04}", groups - 1);
        [
            Box::new(move || self.triage_all(groups)),
            Box::new(move || self.kafka("--describe --all-groups")?.showing(&last())),
            Box::new(move || self.peer("kcl", "group describe")?.showing(&last())),
        ]
    }

    /// The state, a backup, a preview, the reset, and a look at the result.
    pub fn reset_by_hand(&self, group: &Group) -> Measured {
        self.stage.resetting(group, |offset| {
            let commands = [
                "--describe --state".to_owned(),
                "--reset-offsets --all-topics --to-current --dry-run --export".to_owned(),
                format!("--reset-offsets --all-topics --to-offset {offset} --dry-run"),
                format!("--reset-offsets --all-topics --to-offset {offset} --execute"),
                "--describe".to_owned(),
            ];
            let run = |flags: &String| self.kafka(&format!("--group {} {flags}", group.name));
            commands.iter().try_fold(Cost::default(), |cost, flags| {
                Ok(cost.then(run(flags)?.cost))
            })
        })
    }

    pub fn execute_alone(&self, group: &Group) -> Measured {
        self.stage.resetting(group, |offset| {
            let flags = format!(
                "--group {} --reset-offsets --all-topics --to-offset {offset} --execute",
                group.name
            );
            Ok(self.kafka(&flags)?.cost)
        })
    }
}
