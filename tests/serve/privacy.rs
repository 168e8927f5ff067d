//! Who can read what `serve` stores.

use std::fs::{Permissions, set_permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::site::Site;
use crate::{STUCK, Serving, alert, billing};

fn tree(path: &Path) -> Vec<PathBuf> {
    let entries = path
        .read_dir()
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path());
    entries
        .flat_map(|entry| tree(&entry))
        .chain([path.to_owned()])
        .collect()
}

#[test]
fn the_queue_and_the_outboxes_are_their_owners_alone_unless_the_folder_is_a_groups() {
    for (folder, expected) in [(None, [0o600, 0o700]), (Some(0o2770), [0o660, 0o770])] {
        let site = Site::new();
        if let Some(mode) = folder {
            std::fs::create_dir(site.path("state")).unwrap();
            set_permissions(site.path("state"), Permissions::from_mode(mode)).unwrap();
        }
        let elsewhere = alert(
            "firing",
            json!({ "consumergroup": "billing", "cluster": "us", "ticket": "gitlab:2" }),
        );
        let mut serving = Serving::start(&site, STUCK);
        serving.hear(&[billing("firing", "gitlab:1"), elsewhere]);
        serving.stop();

        let all = tree(&site.path("state"));
        assert_eq!(
            all.iter()
                .filter(|path| path.ends_with("note-1.json"))
                .count(),
            2,
            "{all:#?}"
        );
        for path in all {
            let mode = path.metadata().unwrap().permissions().mode() & 0o777;
            assert_eq!(
                mode,
                expected[usize::from(path.is_dir())],
                "{}",
                path.display()
            );
        }
    }
}
