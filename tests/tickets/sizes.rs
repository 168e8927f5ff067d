//! A report over a service's limit keeps its first screen and says where the rest is.

use crate::{Office, every_ticket};

fn report(partitions: usize, backed_up: usize) -> String {
    let rows: String = (0..partitions)
        .map(|n| format!("| `orders{n}` | {n} | `größe😀` |\n"))
        .collect();
    let backup: String = (0..backed_up)
        .map(|n| format!("orders,{n},77777\n"))
        .collect();
    format!(
        "# Lag\n\nThe verdict stands here.\n\n## Lag chart\n\n```\n{}\n```\n\n## Partitions\n\n| \
         Partition | Lag | Owner |\n|---|---|---|\n{rows}\n## Backup\n\n```\n{backup}```\n\n## \
         Timeline\n\nIt began at three.\n",
        "x".repeat(1200)
    )
}

#[test]
fn a_huge_report_fits_every_service_at_the_first_try() {
    let report = report(3000, 60_000);
    for ticket in every_ticket() {
        let office = Office::new();
        assert_eq!(
            office
                .post(ticket, &report)
                .left_out
                .last()
                .map(String::as_str),
            Some("Backup"),
            "{ticket}"
        );
        let note = office.desk.notes(ticket).remove(0).replace('\\', "");
        for kept in [
            "The verdict stands here.",
            "2,990 more rows",
            "lagbook report 20260309-030000-abcd",
            "/var/lib",
        ] {
            assert!(note.contains(kept), "{ticket} lacks {kept}");
        }
        assert_eq!(office.desk.writes().len(), 1, "{ticket}");
    }
}

#[test]
fn rows_go_first_then_the_chart_and_the_backup_last() {
    let left_out = |size: usize| {
        let mut office = Office::new();
        office.set("github", "max_size", size);
        office.post("github:sre/pages#3", &report(200, 80)).left_out
    };
    assert!(left_out(4000).is_empty());
    assert_eq!(left_out(2500), ["Lag chart"]);
    assert_eq!(left_out(1700), ["Lag chart", "Partitions"]);
}

#[test]
fn a_service_with_a_lower_limit_than_documented_gets_a_shorter_note() {
    for ticket in [
        "jira:OPS-1",
        "dc:OPS-2",
        "github:sre/pages#3",
        "pagerduty:Q4",
        "slack",
    ] {
        let office = Office::new();
        office.desk.state().size_limit = Some(3000);
        assert!(
            office
                .posted(ticket, &report(200, 80))
                .contains("Shortened to fit"),
            "{ticket}"
        );
        assert!(office.desk.writes().len() > 1);
    }
}

#[test]
fn a_first_screen_that_is_too_large_by_itself_is_cut() {
    let long_name = format!(
        "# Lag of `{}`\n\nThe verdict stands here.\n",
        "g".repeat(200_000)
    );
    let long_list = format!("The verdict stands here.\n\n{}", "- a group\n".repeat(5000));
    for markdown in [long_name, long_list] {
        assert!(
            Office::new()
                .posted("slack", &markdown)
                .contains("The verdict stands here.")
        );
    }
}

#[test]
fn no_name_decides_which_sections_stay() {
    let left_out = |heading: &str, value: &str| {
        let filler = "x".repeat(1000);
        let report = format!(
            "# Lag\n\n## {heading}\n\n```\n{{\"value\": {value:?}}}\n{filler}\n```\n\n## Plan \
             `p1`\n\n{filler}\n\n## Chart of the lag of `{value}`\n\n{filler}\n"
        );
        let mut office = Office::new();
        office.set("github", "max_size", 1600);
        office.post("github:sre/pages#3", &report).left_out
    };
    for name in [
        "orders",
        "backup",
        "db-backups",
        "plan",
        "plankton",
        "lagbook_backup",
    ] {
        let expected = [
            format!("Records of {name}"),
            format!("Chart of the lag of {name}"),
        ];
        assert_eq!(left_out(&format!("Records of `{name}`"), name), expected);
    }
    // A runbook's own template may write a name as plain text.
    assert_eq!(left_out("Lag of backup-jobs", "x")[0], "Lag of backup-jobs");
}
