use super::flags::{RunFlags, parse_pair};
use super::inputs;
use super::remote::Server;
use super::task::{Start, Task};
use crate::app::{Error, Exit};

/// Find why a group lags, propose a fix, and apply it once you approve
///
/// Afterwards it watches the group, and says whether the fix worked. If lagbook has no fix, it says
/// what you must do.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lagbook fix --bootstrap-server localhost:9092 --group billing
  lagbook fix --profile prod --group billing -i dlq=billing.dead-letters
  lagbook fix --rehearse crash-loop --group billing")]
pub struct Fix {
    /// The consumer group
    #[arg(long)]
    group: String,
    /// Override one of lagbook's choices: `topic`, `partition`, `offset`, `dlq`, `replicas`,
    /// `retention`, `window` or `watch`
    #[arg(short, long = "input", value_name = "NAME=VALUE", value_parser = parse_pair)]
    inputs: Vec<(String, String)>,
    /// Answer a question in advance
    #[arg(long = "answer", value_name = "ID=VALUE", value_parser = parse_pair)]
    answers: Vec<(String, String)>,
    /// Let the fix drop records with no copy. The plan still needs approval
    #[arg(long)]
    allow_loss: bool,
    #[command(flatten)]
    flags: RunFlags,
}

impl Fix {
    pub fn run(self, server: Option<&Server>) -> Result<Exit, Error> {
        let mut inputs = inputs::of_pairs(self.inputs);
        inputs.insert("group".into(), self.group.into());
        let start = Start {
            runbook: "fix".into(),
            is_built_in: false,
            follows_incident: true,
            inputs,
            answers: self.answers.into_iter().collect(),
            allow_loss: self.allow_loss,
        };
        Task::Start(start).perform(&self.flags, server)
    }
}
