//! A team's limits on plans.

use std::time::Duration;

use lagbook::internals::app::{self, Exit};

use crate::rig::{Expect, Rig};

fn skip_100_each(limits: &str) -> String {
    format!(
        "- backup_offsets:\n- dry_run: {{ all_topics: true, shift_by: 100 }}\n- confirm:\n- \
         execute:\nlimits: {limits}"
    )
}

#[test]
fn a_plan_past_a_limit_is_refused() {
    let rig = Rig::new().approving();
    let before = rig.commits();
    for (limits, cause) in [
        (
            "{ protected_groups: ['bill*'] }",
            "the group `billing` is protected",
        ),
        (
            "{ protected_topics: [orders] }",
            "the topic `orders` is protected",
        ),
        ("{ max_skipped: 599 }", "skips up to 600 records"),
    ] {
        rig.steps(&skip_100_each(limits))
            .ends(Exit::Refused)
            .says(cause);
    }
    assert_eq!(rig.commits(), before);
    rig.steps(&skip_100_each(
        "{ max_skipped: 600, protected_topics: [orders.dlq] }",
    ))
    .ends(Exit::Finished);
}

#[test]
fn the_author_cannot_be_the_second_approver() {
    let mut rig = Rig::new().approving();
    let waiting = rig.steps(&skip_100_each("{ second_approver: true }"));
    waiting
        .ends(Exit::Waiting)
        .says("Someone other than `author`");
    rig.options.replies.approve = Some(waiting.state.plans[0].plan.id.clone());
    assert_eq!(
        app::resume(&rig.options, "last").err().unwrap().exit(),
        Exit::Refused
    );
    (rig.options.name, rig.options.reason) =
        (Some("reviewer".into()), Some("checked the range".into()));
    rig.resume(&waiting)
        .ends(Exit::Finished)
        .says("Approved by `reviewer`")
        .says("checked the range");
}

#[test]
fn a_plan_expires_after_30_minutes() {
    let rig = Rig::new();
    let waiting = rig.reset();
    rig.rehearsal
        .advance(Duration::from_secs(30 * 60 + 1))
        .unwrap();
    rig.approve(&waiting)
        .ends(Exit::Refused)
        .says("the plan expired");
}

#[test]
fn a_team_folder_stays_writable_for_the_team() {
    use std::os::unix::fs::PermissionsExt;
    let rig = Rig::new();
    std::fs::create_dir(rig.desk.state_dir()).unwrap();
    std::fs::set_permissions(
        rig.desk.state_dir(),
        std::fs::Permissions::from_mode(0o2770),
    )
    .unwrap();
    let place = rig.reset().state.place;
    for path in [
        place.journal().into(),
        place.location.into(),
        rig.desk.state_dir().join("claims"),
    ] {
        assert_eq!(
            path.metadata().unwrap().permissions().mode() & 0o060,
            0o060,
            "{}",
            path.display()
        );
    }
}
