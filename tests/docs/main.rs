//! Keeps the manual true. `LAGBOOK_UPDATE_DOCS=1 cargo test --test docs` writes the generated pages
//! again.

#[path = "../support/cli.rs"]
mod cli;
mod examples;
mod generated;
mod links;
mod tables;
mod tutorial;

use std::path::{Path, PathBuf};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The README and every page under `docs/`, with its text.
fn pages() -> Vec<(PathBuf, String)> {
    let docs = std::fs::read_dir(root().join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut paths: Vec<PathBuf> = docs
        .chain(
            std::fs::read_dir(root())
                .unwrap()
                .map(|entry| entry.unwrap().path()),
        )
        .collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
    paths.sort();
    paths
        .into_iter()
        .map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
        .collect()
}
