//! Compiles every file in `runbooks/` into the binary.

use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=runbooks");
    let mut names = Vec::new();
    for entry in fs::read_dir("runbooks")? {
        names.extend(
            entry?
                .file_name()
                .to_str()
                .and_then(|name| name.strip_suffix(".yaml"))
                .map(str::to_owned),
        );
    }
    names.sort();
    let mut list = String::from("&[");
    for name in names {
        write!(
            list,
            r#"("{name}", include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/runbooks/{name}.yaml"))),"#
        )?;
    }
    fs::write(
        PathBuf::from(env::var("OUT_DIR")?).join("runbooks.rs"),
        list + "]",
    )?;
    Ok(())
}
