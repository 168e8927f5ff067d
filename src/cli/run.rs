use super::flags::{RunFlags, parse_pair};
use super::inputs;
use super::remote::Server;
use super::task::{Start, Task};
use crate::app::{Error, Exit};

/// Run a runbook: a file, or a built-in one by name
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lagbook run rewind.yaml --bootstrap-server localhost:9092 -i group=billing -i since=30m
  lagbook run replay-after-bad-deploy --rehearse stopped-group -i group=billing -i since=45m")]
pub struct Run {
    /// A path, or a name from `lagbook runbooks`
    runbook: String,
    /// An input of the runbook; repeat a name to make a list
    #[arg(short, long = "input", value_name = "NAME=VALUE", value_parser = parse_pair)]
    inputs: Vec<(String, String)>,
    /// Answer a `manual` step in advance
    #[arg(long = "answer", value_name = "ID=VALUE", value_parser = parse_pair)]
    answers: Vec<(String, String)>,
    /// Let steps plan to skip or delete records that nobody has read. The plan still needs
    /// approval
    #[arg(long)]
    allow_loss: bool,
    #[command(flatten)]
    flags: RunFlags,
}

impl Run {
    pub fn run(self, server: Option<&Server>) -> Result<Exit, Error> {
        let start = Start {
            runbook: self.runbook,
            inputs: inputs::of_pairs(self.inputs),
            answers: self.answers.into_iter().collect(),
            allow_loss: self.allow_loss,
            ..Start::default()
        };
        Task::Start(start).perform(&self.flags, server)
    }
}
