use lagbook::internals::model::evidence::Committed;
use lagbook::internals::model::group::GroupState;
use lagbook::internals::paste::parse;
use regex::Regex;

use crate::samples::EXPECTED;
use crate::{figures, fixture, only_sample, read};

const HEADER: &str =
    "GROUP TOPIC PARTITION CURRENT-OFFSET LOG-END-OFFSET LAG CONSUMER-ID HOST CLIENT-ID";

fn table(rows: &str) -> String {
    format!("{HEADER}\n{rows}\n")
}

#[test]
fn what_a_ticket_does_to_a_paste_changes_no_value() {
    let padding = Regex::new("  +").unwrap();
    for (name, expected) in EXPECTED {
        let text = fixture(name);
        let each = |change: &dyn Fn(&str) -> String| {
            text.lines()
                .map(|line| change(line) + "\n")
                .collect::<String>()
        };
        let spaces = |with: &str| padding.replace_all(&text, with).into_owned();
        for variant in [
            each(&|line| format!("> > {line}")),
            each(&|line| format!("    {line}  \n")),
            each(&|line| format!("2026-03-09T03:00:01.123Z {line}")),
            each(&|line| format!("\u{1b}[1m{line}\u{1b}[0m")),
            each(&|line| line.replace('_', "\\_").replace(' ', "&nbsp;")),
            spaces(" "),
            spaces("\t"),
            spaces("\t\t"),
            format!(
                "Paged at 3 again, lag on 2 of 12 hosts:\n```{}```\nWe restarted 2 pods at 03 10.",
                text.trim()
            ),
            format!(
                "$ kubectl exec -it kafka-0 -- bash\nDefaulted container \
                 \"kafka\"\n{{code:java}}{text}{{code}}"
            ),
        ] {
            assert_eq!(figures(&read(&variant)), expected, "{name}:\n{variant}");
        }
    }
}

#[test]
fn a_table_in_other_clothes_reads_the_same() {
    let clean = table("g orders 0 1000 1500 500 c-1 /192.0.2.1 c\ng orders 1 7 9 2 - - -");
    let each = |change: &dyn Fn(&str) -> String| {
        clean
            .lines()
            .map(|line| change(line) + "\n")
            .collect::<String>()
    };
    for variant in [
        each(&|line| format!("| {} |", line.replace(' ', " | "))).replacen(
            '\n',
            "\n|---|---:|---|\n",
            1,
        ),
        each(&|line| line.replace(' ', " | ")),
        each(&|line| line.replace(' ', ",") + "\n,,,,,,,,"),
        each(&|line| format!("│ **{}** │", line.replace(' ', "** │ `"))),
        each(&|line| {
            format!(
                "|{}|",
                line.replace(' ', if line == HEADER { "||" } else { "|" })
            )
        }),
        each(&|line| format!("\"{}\"", line.replace(' ', "\",\""))).replace("1500", "1,500"),
        each(&|line| line.replace(' ', ";").replace(";-", ";")),
        each(&|line| format!("kafka-1  | {line}")),
        clean
            .replace("1000 1500", "1,000 1,500")
            .replace(" - - -", " – – –"),
        format!("Here is what I get: {clean}"),
    ] {
        assert_eq!(read(&variant), read(&clean), "{variant}");
    }
}

#[test]
fn names_may_hold_spaces_and_numbers() {
    let paste = read(&table(
        "team 7 sync 2024 0 10 25 15 my app-1f /192.0.2.1 my app",
    ));
    assert_eq!(figures(&paste), ["team 7 sync: 1 (0) lag 15, 1 members"]);
    let sample = &paste.groups[0].samples[0];
    assert_eq!(sample.partitions[0].id.to_string(), "2024:0");
    assert_eq!(sample.partitions[0].member.as_deref(), Some("my app-1f"));
}

#[test]
fn a_damaged_row_is_unknown_and_never_zero() {
    for row in [
        "g orders 1 1.23E+11 1.23E+11 500 c-1 /192.0.2.1 c",
        "g orders 1 1000 15",
        "g orders 1",
    ] {
        let sample = only_sample(&table(&format!("g orders 0 5 5 0 c-1 /192.0.2.1 c\n{row}")));
        assert_eq!(sample.partitions[1].committed, Committed::Unknown, "{row}");
        assert!(
            sample.gaps[0].contains("`orders:1` are cut off"),
            "{:?}",
            sample.gaps
        );
    }
    let old = "GROUP, TOPIC, PARTITION, CURRENT OFFSET, LOG END OFFSET, LAG, OWNER\ng, t, 0, \
               unknown, 9, unknown, none";
    assert_eq!(figures(&read(old)), ["g: 1 (1) lag ?, 0 members"]);
}

#[test]
fn a_cut_paste_says_so() {
    let gaps = |text: &str| only_sample(text).gaps.join(" ");
    let rpk: Vec<_> = fixture("rpk-2025")
        .lines()
        .filter(|line| !line.contains("5200"))
        .map(String::from)
        .collect();
    assert!(gaps(&rpk.join("\n")).contains("total lag is 335, and the rows shown add up to 5"));
    assert!(gaps(&table("g t 0 5 5 0 c /192.0.2.1 c\n...")).contains("left out"));
    assert!(
        gaps(&table(
            "g <b>t</b> 1 5 9 4 - - -\ng t 0 5 5 0 c /192.0.2.1 c"
        ))
        .contains("garbled")
    );
    assert!(gaps(&table("g t 2 5 5 0 c /192.0.2.1 c")).contains("Some partitions of `t`"));
    assert!(gaps(&table("g t 0 5 9 1 c /192.0.2.1 c")).contains("is not log end minus commit"));
    assert_eq!(only_sample(&table("g t 0 5 9 4")).members, None);
}

#[test]
fn rows_without_a_header_are_believed_only_if_their_lag_adds_up() {
    let grepped = "g t 0 5 9 4 c-1 /192.0.2.1 c\ng t 1 - 9 - c-1 /192.0.2.1 c\ng t 0 6 20 14 c-1 \
                   /192.0.2.1 c";
    assert_eq!(
        figures(&read(grepped)),
        ["g: 2 (1) lag 4, 1 members", "g: 1 (0) lag 14, 1 members"]
    );
    assert!(parse(&["lag on hosts 1 200 300 400"]).is_err());
}

#[test]
fn a_rebalancing_group_is_not_one_without_members() {
    let (notice, rows) = (
        "Warning: Consumer group 'g' is rebalancing.\n",
        table("g t 0 5 9 4 - - -"),
    );
    for text in [format!("{notice}{rows}"), format!("{rows}{notice}")] {
        let sample = only_sample(&text);
        assert_eq!(
            (sample.state, sample.members),
            (GroupState::PreparingRebalance, None)
        );
    }
    assert!(only_sample(&rows).gaps[0].contains("rebalancing looks the same"));
}

#[test]
fn outputs_are_put_in_order_and_never_added() {
    let (early, late) = (
        table("g t 0 5 9 4 c /192.0.2.1 c"),
        table("g t 0 6 30 24 c /192.0.2.1 c"),
    );
    for texts in [[&*early, &*late], [&*late, &*early]] {
        assert_eq!(
            figures(&parse(&texts).unwrap()),
            ["g: 1 (0) lag 4, 1 members", "g: 1 (0) lag 24, 1 members"]
        );
    }
    assert!(parse(&[&early, &early]).unwrap().groups[0].samples[1].gaps[0].contains("identical"));
    let unnamed = |text: &str| text.replace("GROUP ", "").replace("g t", "t");
    let stopped = format!(
        "Consumer group 'g' has no active members.\n{}",
        unnamed(&table("g t 0 6 30 24 - - -"))
    );
    let paste = parse(&[&unnamed(&early), &stopped]).unwrap();
    assert_eq!(
        figures(&paste),
        ["g: 1 (0) lag 4, 1 members", "g: 1 (0) lag 24, 0 members"]
    );
}

#[test]
fn a_command_line_names_the_group_of_a_table_that_does_not() {
    let named = |command: &str| {
        read(&format!("{command}\n{}", fixture("kafkactl")))
            .groups
            .remove(0)
            .name
    };
    assert_eq!(
        named("$ kafkactl describe consumer-group \"press a\"").as_deref(),
        Some("press a")
    );
    assert_eq!(
        named("$ kafka-consumer-groups.sh --describe \\\n  --group press").as_deref(),
        Some("press")
    );
    assert_eq!(
        named("$ kafka-consumer-groups.sh --describe --group $GROUP"),
        None
    );
}

#[test]
fn what_follows_a_table_without_a_final_newline_is_not_part_of_its_last_row() {
    for row in ["g t 0 5 9 4 - - -", "g t 0 5 9 4 c-1 /192.0.2.1 c"] {
        let clean = table(row);
        for next in [
            "[kafka@broker-0 ~]$ ",
            "bash-5.1# exit",
            "SLF4J: Class path contains multiple bindings.",
        ] {
            assert_eq!(
                only_sample(&format!("{}    {next}", clean.trim_end())),
                only_sample(&clean),
                "{next}"
            );
        }
    }
}

/// As a terminal does, or between words as a mail program does.
fn wrapped(text: &str, width: usize, between_words: bool) -> String {
    let mut lines = Vec::new();
    for mut rest in text.lines() {
        while rest.len() > width {
            let space = rest[..=width].rfind(' ').filter(|_| between_words);
            let (line, tail) = rest.split_at(space.unwrap_or(width));
            lines.push(line.trim_end());
            rest = if between_words {
                tail.trim_start()
            } else {
                tail
            };
        }
        lines.push(rest);
    }
    lines.join("\n")
}

#[test]
fn a_wrapped_table_keeps_its_partitions_and_lag() {
    let offsets = |paste| {
        figures(&paste)
            .iter()
            .map(|line| line.split(',').next().unwrap().into())
            .collect::<Vec<String>>()
    };
    for text in EXPECTED
        .into_iter()
        .filter(|(name, _)| *name != "state-only")
        .map(|(name, _)| fixture(name))
    {
        for width in [72, 75, 76, 80, 100, 120, 132, 153] {
            for variant in [wrapped(&text, width, false), wrapped(&text, width, true)] {
                assert_eq!(offsets(read(&variant)), offsets(read(&text)), "{variant}");
            }
        }
    }
    let text = fixture("multi-group");
    assert_eq!(read(&wrapped(&text, 80, false)), read(&text));
}
