//! Kerberos (RFC 4752).
//!
//! The system's library takes its keytab and ticket cache from the environment, and takes no
//! deadline. So each login starts lagbook again as a helper with an environment of its own, which
//! can be ended if a KDC does not answer. The two exchange lines of JSON: the broker's token in,
//! and ours or an error out.

use std::io::{self, BufRead, Write};
use std::path::PathBuf;
use std::process::Stdio;

use libgssapi::context::{ClientCtx, CtxFlags, SecurityContext};
use libgssapi::credential::{Cred, CredUsage};
use libgssapi::name::Name;
use libgssapi::oid::{GSS_MECH_KRB5, GSS_NT_HOSTBASED_SERVICE, GSS_NT_KRB5_PRINCIPAL, OidSet};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;

use super::Dialogue;
use crate::cluster::kafka::client::dial::{Obstacle, Stage};
use crate::config::{Kerberos, Tickets};
use crate::host::identity::STATE_URL_VARIABLE;
use crate::model::words::{code, printable};

/// As lagbook's first argument, it makes the process a helper. The service and perhaps a principal
/// follow.
pub const HELPER_FLAG: &str = "--kerberos-helper";

#[derive(Serialize, Deserialize)]
enum Step {
    More(Vec<u8>),
    Last(Vec<u8>),
    Failed(String),
}

pub(super) async fn log_in(
    dialogue: &mut Dialogue<'_>,
    kerberos: &Kerberos,
) -> Result<(), Obstacle> {
    let (dialler, remedy) = (dialogue.dialler, remedy(&kerberos.tickets));
    let service = format!("{}@{}", kerberos.service, dialler.host());
    let failed = |cause: &str| {
        let what = format!(
            "there is no Kerberos ticket for {}: {}",
            code(&service),
            printable(cause)
        );
        Obstacle::new(Stage::Login, what, remedy)
    };
    let broken = |error: io::Error| failed(&error.to_string());
    dialler.if_stalled(failed("the KDC did not answer in time"));

    let mut helper = Command::new(own_program().map_err(broken)?);
    helper
        .args([HELPER_FLAG, &service])
        .env_remove(STATE_URL_VARIABLE);
    let _private_cache = choose_tickets(&mut helper, kerberos)
        .await
        .map_err(broken)?;
    helper
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true);
    let mut helper = helper.spawn().map_err(broken)?;
    let (mut input, output) = helper
        .stdin
        .take()
        .zip(helper.stdout.take())
        .ok_or_else(|| failed("no pipe"))?;
    let mut steps = BufReader::new(output).lines();
    loop {
        let step = steps
            .next_line()
            .await
            .map_err(broken)?
            .and_then(|line| serde_json::from_str(&line).ok());
        match step.ok_or_else(|| failed("the Kerberos library stopped without an answer"))? {
            Step::Failed(cause) => return Err(failed(&cause)),
            Step::Last(token) => return dialogue.say(token).await.map(drop),
            Step::More(token) => {
                let challenge = serde_json::Value::from(dialogue.say(token).await?.to_vec());
                input
                    .write_all(format!("{challenge}\n").as_bytes())
                    .await
                    .map_err(broken)?;
            }
        }
    }
}

/// Tickets that lagbook gets for itself never go into the user's cache. Gives the folder that holds
/// them, if one does.
async fn choose_tickets(
    helper: &mut Command,
    kerberos: &Kerberos,
) -> io::Result<Option<tempfile::TempDir>> {
    match &kerberos.tickets {
        Tickets::Own => {}
        Tickets::Cache(cache) => _ = helper.env("KRB5CCNAME", cache),
        Tickets::Keytab(keytab) => {
            // The library would report a keytab that it cannot read as an empty cache.
            std::fs::File::open(keytab.trim_start_matches("FILE:")).map_err(|error| {
                io::Error::other(format!("cannot read {}: {error}", code(keytab)))
            })?;
            helper
                .env("KRB5CCNAME", "MEMORY:lagbook")
                .env("KRB5_CLIENT_KTNAME", keytab)
                .args(&kerberos.principal);
        }
        Tickets::Command(line) => {
            let folder = tempfile::tempdir()?;
            let cache = folder.path().join("tickets");
            let mut kinit = Command::new("sh");
            kinit
                .args(["-c", line.expose()])
                .env_remove(STATE_URL_VARIABLE)
                .env("KRB5CCNAME", &cache)
                .kill_on_drop(true);
            let status = kinit
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .status()
                .await?;
            if !status.success() {
                return Err(io::Error::other(format!(
                    "`sasl.kerberos.kinit.cmd` ended with {status}"
                )));
            }
            // A command that names a cache of its own has chosen where the tickets are.
            if cache.exists() {
                helper.env("KRB5CCNAME", &cache);
            }
            return Ok(Some(folder));
        }
    }
    Ok(None)
}

fn remedy(tickets: &Tickets) -> &'static str {
    match tickets {
        Tickets::Own | Tickets::Cache(_) => "run `kinit`, and check `sasl.kerberos.service.name`",
        Tickets::Keytab(_) => "check the keytab, the principal and `sasl.kerberos.service.name`",
        Tickets::Command(_) => {
            "run `sasl.kerberos.kinit.cmd` yourself, and check `sasl.kerberos.service.name`"
        }
    }
}

/// On Linux, the running program even if an upgrade has since replaced its file.
fn own_program() -> io::Result<PathBuf> {
    Some(PathBuf::from("/proc/self/exe"))
        .filter(|path| path.exists())
        .map_or_else(std::env::current_exe, Ok)
}

/// The helper's side of the exchange.
pub fn serve_helper(
    arguments: &[String],
    input: impl BufRead,
    mut output: impl Write,
) -> io::Result<()> {
    let mut challenges = input.lines();
    let mut write = |step: Step| {
        writeln!(output, "{}", serde_json::to_string(&step)?).and_then(|()| output.flush())
    };
    let last = negotiate(arguments, |token| {
        write(Step::More(token))?;
        Ok(serde_json::from_str(
            &challenges.next().ok_or(io::ErrorKind::UnexpectedEof)??,
        )?)
    });
    write(last.map_or_else(|error| Step::Failed(error.to_string()), Step::Last))
}

/// Gives the last message of the login.
fn negotiate(
    arguments: &[String],
    mut say: impl FnMut(Vec<u8>) -> io::Result<Vec<u8>>,
) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    const NO_SECURITY_LAYER: [u8; 4] = [1, 0, 0, 0];
    let (service, principal) = (
        arguments.first().ok_or("no service is named")?,
        arguments.get(1),
    );
    let principal = principal
        .map(|name| Name::new(name.as_bytes(), Some(GSS_NT_KRB5_PRINCIPAL)))
        .transpose()?;
    let mechanisms = OidSet::singleton(GSS_MECH_KRB5)?;
    let credentials = Cred::acquire(
        principal.as_ref(),
        None,
        CredUsage::Initiate,
        Some(&mechanisms),
    )?;
    let service = Name::new(service.as_bytes(), Some(GSS_NT_HOSTBASED_SERVICE))?;
    let flags =
        CtxFlags::GSS_C_MUTUAL_FLAG | CtxFlags::GSS_C_SEQUENCE_FLAG | CtxFlags::GSS_C_INTEG_FLAG;
    let mut context = ClientCtx::new(Some(credentials), service, flags, Some(GSS_MECH_KRB5));
    let mut challenge: Option<Vec<u8>> = None;
    while !context.is_complete() {
        let token = context.step(challenge.as_deref(), None)?;
        challenge = Some(say(token.map(|token| token.to_vec()).unwrap_or_default())?);
    }
    let layers = context.unwrap(&challenge.unwrap_or_default())?;
    if layers
        .first()
        .is_none_or(|offered| offered & NO_SECURITY_LAYER[0] == 0)
    {
        return Err("the broker demands a SASL security layer, which Kafka does not have".into());
    }
    Ok(context.wrap(false, &NO_SECURITY_LAYER)?.to_vec())
}
