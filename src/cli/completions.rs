use clap::builder::PossibleValuesParser;
use clap::{Arg, ValueHint};
use clap_complete::Shell;

use super::{command, output};
use crate::app::{Error, Exit, library};

/// Print a shell's completions
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lagbook completions bash > ~/.local/share/bash-completion/completions/lagbook
  lagbook completions zsh > ~/.zfunc/_lagbook
  lagbook completions fish > ~/.config/fish/completions/lagbook.fish")]
pub struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Result<Exit, Error> {
        let names = PossibleValuesParser::new(library::BUILT_IN.iter().map(|(name, _)| *name));
        let mut command = command()
            .mut_subcommands(|verb| verb.mut_args(with_path_hint))
            .mut_subcommand("runbooks", |verb| {
                verb.mut_arg("name", |name| name.value_parser(names))
            });
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "lagbook", &mut script);
        output::print(&String::from_utf8_lossy(&script));
        Ok(Exit::Finished)
    }
}

fn with_path_hint(argument: Arg) -> Arg {
    match argument
        .get_value_names()
        .and_then(|names| names.first())
        .map(|name| name.as_str())
    {
        Some("DIR") => argument.value_hint(ValueHint::DirPath),
        Some("FILE") => argument.value_hint(ValueHint::FilePath),
        _ => argument,
    }
}
