//! Who can read the state folder, and what its hashes give away.

use std::fs::{Permissions, set_permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::site::Site;
use crate::{export_and_unpack, skip_500};

/// The folder and all below it.
fn modes(path: &Path) -> Vec<(PathBuf, u32)> {
    let own = (
        path.to_owned(),
        path.metadata().unwrap().permissions().mode() & 0o777,
    );
    let entries = path
        .read_dir()
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path());
    entries
        .flat_map(|entry| modes(&entry))
        .chain([own])
        .collect()
}

#[test]
fn state_is_its_owners_alone_unless_the_folder_is_a_groups() {
    for (folder, expected) in [(None, [0o600, 0o700]), (Some(0o2770), [0o660, 0o770])] {
        let site = Site::new();
        if let Some(mode) = folder {
            std::fs::create_dir(site.path("state")).unwrap();
            set_permissions(site.path("state"), Permissions::from_mode(mode)).unwrap();
        }
        skip_500(&site, "");
        let all = modes(&site.path("state"));
        assert!(all.len() >= 10, "{all:?}");
        for (path, mode) in all {
            assert_eq!(
                mode,
                expected[usize::from(path.is_dir())],
                "{}",
                path.display()
            );
        }
    }
}

#[test]
fn runs_that_anyone_could_read_are_closed_by_the_next_one() {
    let site = Site::new();
    std::fs::create_dir_all(site.path("state/runs")).unwrap();
    set_permissions(site.path("state/runs"), Permissions::from_mode(0o755)).unwrap();
    skip_500(&site, "");
    assert_eq!(modes(&site.path("state/runs")).pop().unwrap().1, 0o700);
}

#[test]
fn hashes_of_keys_differ_from_run_to_run_and_their_salt_is_not_exported() {
    let site = Site::new();
    let hashes = |line: &str, pattern: &str| {
        let journal =
            std::fs::read_to_string(site.json(0, line)["journal"].as_str().unwrap()).unwrap();
        regex::Regex::new(pattern)
            .unwrap()
            .find(&journal)
            .unwrap()
            .as_str()
            .to_owned()
    };
    for (line, pattern) in [
        (
            "triage --rehearse hot-partition --group billing",
            r#""top":\[\["[0-9a-f]{8}""#,
        ),
        (
            "run read-records --rehearse healthy -i topic=orders -i count=1",
            r#""sha256":"[0-9a-f]{64}""#,
        ),
    ] {
        assert_ne!(hashes(line, pattern), hashes(line, pattern));
    }
    export_and_unpack(&site, "last");
    assert!(
        modes(&site.path("out"))
            .iter()
            .all(|(path, _)| !path.ends_with("salt"))
    );
}
