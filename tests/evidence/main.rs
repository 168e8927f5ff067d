//! `verify`, `note`, `export` and `runs`.

#[path = "../tickets/desk/mod.rs"]
mod desk;
mod export;
mod privacy;
mod runs;
#[path = "../tickets/site.rs"]
mod site;
mod verify;

use std::process::Command;

use self::site::Site;

const SKIP: &str =
    "reset --rehearse stopped-group --group billing --topic orders:2 --shift-by 500 --execute";

/// Returns the run's id.
fn skip_500(site: &Site, flags: &str) -> String {
    site.shell
        .approve(&site.shell.json(&format!("{SKIP} {flags}")))
        .exits(0)
        .run()
}

fn tar(site: &Site, line: &str) -> String {
    let output = Command::new("tar")
        .args(line.split(' '))
        .current_dir(site.path(""))
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Into the folder `out`.
fn export_and_unpack(site: &Site, runs: &str) {
    site.exits(0, &format!("export {runs} -o all.tar.gz"));
    std::fs::create_dir(site.path("out")).unwrap();
    tar(site, "xzf all.tar.gz -C out");
}
