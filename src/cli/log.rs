//! `-v` and `LAGBOOK_LOG`: what lagbook is doing, on standard error.

use std::io::{self, Write};

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::output;
use crate::app::Error;

const VARIABLE: &str = "LAGBOOK_LOG";

/// Only lagbook's own events are shown, since those of a library may hold a URL or a header.
pub fn start(verbose: bool) -> Result<(), Error> {
    let wrong = || {
        Error::Usage(format!(
            "`{VARIABLE}` must be `off`, `warn`, `info` or `debug`"
        ))
    };
    let level = match std::env::var_os(VARIABLE).filter(|level| !level.is_empty()) {
        _ if verbose => LevelFilter::DEBUG,
        Some(level) => level.to_string_lossy().parse().map_err(|_| wrong())?,
        None => return Ok(()),
    };
    let lines = tracing_subscriber::fmt::layer()
        .with_target(false)
        .with_writer(|| Lines);
    tracing_subscriber::registry()
        .with(lines)
        .with(Targets::new().with_target("lagbook", level))
        .init();
    Ok(())
}

/// It is given one whole event at a time.
struct Lines;

impl Write for Lines {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        output::say(&String::from_utf8_lossy(event));
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
