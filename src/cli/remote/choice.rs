//! Whether a command goes through a server. A flag comes before a variable, and what a server
//! cannot honour is refused.

use std::path::Path;

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, Command};

use super::{SERVER_VARIABLE, Server, variable};
use crate::app::Error;
use crate::cli::flags::{RunFlags, StoreFlags};
use crate::cli::output;
use crate::model::words::code;

const SERVER: &str = "server";
const ON_A_CLUSTER: &str = "triage fix health skip replay redrive reset run";
const ON_RECORDS: &str = "resume undo report runs incidents note post runbooks login logout";
/// They touch no cluster and no run of anyone's, or are the server, so the variable is not for them.
const ALWAYS_HERE: &str = "check schema completions man demo scenarios test serve";
/// Each says where to work, as the store's flags do, and so comes before the variable.
const NAME_A_PLACE: &str = "bootstrap_server rehearse paste steps";
/// They name a cluster, which may not be the server's.
const RIVAL_VARIABLES: [&str; 2] = ["LAGBOOK_BOOTSTRAP_SERVER", "LAGBOOK_COMMAND_CONFIG"];

fn among(words: &str, word: &str) -> bool {
    words.split(' ').any(|it| it == word)
}

fn takes_a_server(verb: &str) -> bool {
    among(ON_A_CLUSTER, verb) || among(ON_RECORDS, verb)
}

/// A verb that cannot use the flag has it hidden, so as to say why not.
pub fn with_server_flag(command: Command) -> Command {
    command.mut_subcommands(|verb| {
        let flag = Arg::new(SERVER)
            .long(SERVER)
            .value_name("URL")
            .global(true)
            .help_heading("Server")
            .help(format!(
                "Work through this `lagbook serve`, with your login there [env: {SERVER_VARIABLE}]"
            ))
            .hide(!takes_a_server(verb.get_name()));
        verb.arg(flag)
    })
}

/// `None` when the command is to run here.
pub fn chosen(matches: &ArgMatches) -> Result<Option<Server>, Error> {
    let Some((verb, matches)) = matches.subcommand() else {
        return Ok(None);
    };
    let matches = matches.subcommand().map_or(matches, |(_, inner)| inner);
    let flag = matches.get_one::<String>(SERVER).cloned();
    let is_flag = flag.is_some();
    let by_variable = || variable(SERVER_VARIABLE).filter(|_| !among(ALWAYS_HERE, verb));
    let Some(url) = flag.or_else(by_variable) else {
        return Ok(None);
    };
    let ids = matches.ids().map(|id| id.as_str());
    let given =
        Vec::from_iter(ids.filter(|id| matches.value_source(id) == Some(ValueSource::CommandLine)));
    let file = own_file(verb, matches);
    let place = given
        .iter()
        .find(|id| among(NAME_A_PLACE, id) || has::<StoreFlags>(id));
    let place = place.map(|id| spelling(id));
    let place = place.or(file.filter(|_| verb != "run").map(code));
    if let Some(place) = place.filter(|_| !is_flag) {
        output::say(&format!(
            "Because of {place}, this runs here and not at `{SERVER_VARIABLE}`."
        ));
        return Ok(None);
    }
    let refuse = |what: String, why: &str| {
        let way_out = match is_flag {
            true => "leave out `--server`".to_owned(),
            false => format!("unset `{SERVER_VARIABLE}`"),
        };
        Err(Error::Usage(format!(
            "{what} cannot go through a server: {why}. To work here, {way_out}"
        )))
    };
    if !takes_a_server(verb) {
        return refuse(
            code(format!("lagbook {verb}")),
            "the server does not offer it",
        );
    }
    if let Some(file) = file {
        return refuse(
            code(file),
            "it reads none of your files, so give a name that it knows",
        );
    }
    if let Some((id, why)) = given.iter().find_map(|id| Some((id, objection(verb, id)?))) {
        return refuse(spelling(id), why);
    }
    let is_rival = |name: &&str| !is_flag && among(ON_A_CLUSTER, verb) && variable(name).is_some();
    if let Some(rival) = RIVAL_VARIABLES.into_iter().find(is_rival) {
        return Err(Error::Usage(format!(
            "both `{SERVER_VARIABLE}` and `{rival}` are set; unset one, or choose with `--server` \
             or `--bootstrap-server`"
        )));
    }
    Server::at(&url).map(Some)
}

/// A runbook, a run or an export that is given by its path.
fn own_file<'a>(verb: &str, matches: &'a ArgMatches) -> Option<&'a String> {
    let id = if verb == "run" { "runbook" } else { "run" };
    let name = matches.try_get_one::<String>(id).ok().flatten()?;
    (name.contains('/') || Path::new(name).extension().is_some()).then_some(name)
}

/// Why this flag of this verb cannot go through a server.
fn objection(verb: &str, id: &str) -> Option<&'static str> {
    Some(match (verb, id) {
        ("runs", "ticket") => return None,
        ("post", "format" | "preview" | "again" | "discard") => "it only delivers what is pending",
        ("runs", "prune") => "only its own operator deletes runs",
        ("note", "reason") => "it keeps only the note's text",
        ("runbooks", "steps") => "the steps are this program's own",
        ("runbooks", "profile") => "it has one catalogue for all its clusters",
        (_, "profile") if !among(ON_A_CLUSTER, verb) => "the run has its cluster already",
        (_, "format" | "profile" | "reason") => return None,
        (_, "paste" | "from_file" | "backup" | "only") => "it reads none of your files",
        ("runbooks", "name") => return None,
        (_, "name") => "your login says who you are",
        (_, "ticket" | "webhook") => "it posts reports to its own destinations",
        (_, "timeout") => "it has its own time limits",
        (_, id) if has::<StoreFlags>(id) => "it keeps the runs itself",
        // So a flag that all runs gain is refused until it is passed on.
        (_, id) if has::<RunFlags>(id) => "it has its own clusters, and `--profile` picks one",
        _ => return None,
    })
}

fn has<Flags: Args>(id: &str) -> bool {
    let shared = Flags::augment_args(Command::new("run"));
    let mut flags = shared.get_arguments();
    flags.any(|flag| flag.get_id() == id)
}

fn spelling(id: &str) -> String {
    code(match id {
        "name" => "--as".to_owned(),
        "only" => "--run".to_owned(),
        "settings" => "-X".to_owned(),
        id => format!("--{}", id.replace('_', "-")),
    })
}
