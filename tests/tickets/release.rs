//! An outbox that the release left half delivered. `fixtures/formats/README.md` describes it.

use crate::Office;
use crate::desk::Note;
use crate::site::{copy_edited, released};

#[test]
fn the_release_s_outbox_is_delivered_in_order_and_nothing_is_doubled() {
    let office = Office::new();
    let to_the_desk = |text: String| {
        text.replace(
            "\"http://stand-in.invalid",
            &format!("\"{}", office.desk.url),
        )
    };
    copy_edited(&released("outbox"), &office.outbox_folder(), &to_the_desk);
    // This one arrived, and the release never heard so.
    let body = "under way lagbook3b79f832c0fba8af058b".into();
    office.desk.state().notes.push(Note {
        ticket: "dc:OPS-2".into(),
        body,
    });

    let earlier = office.outbox.delivered_for_step("post").unwrap();
    assert_eq!(
        (
            earlier.len(),
            earlier[0].destination.as_str(),
            earlier[0].left_out.len()
        ),
        (1, "jira:OPS-1", 2)
    );
    let routes = office.outbox.routes();
    assert_eq!((routes.webhooks.len(), routes.tickets.len()), (1, 7));

    let deliveries = office.outbox.deliver(&Default::default());
    assert!(
        deliveries.iter().all(|delivery| delivery.outcome.is_ok()) && !office.outbox.pending(),
        "{deliveries:?}"
    );
    for ticket in [
        "hook",
        "dc:OPS-2",
        "github:sre/pages#3",
        "pagerduty:Q4",
        "gitlab:5",
        "servicenow:INC6",
        "slack",
    ] {
        let under_way: Vec<bool> = office
            .desk
            .notes(ticket)
            .iter()
            .map(|note| note.contains("under way"))
            .collect();
        assert_eq!(under_way, [true, false], "{ticket}");
    }
    assert!(office.desk.notes("jira:OPS-1").is_empty());
    assert!(office.desk.notes("gitlab:5")[0].contains("lagbook7a77e49a35a8d8b36748"));
}
