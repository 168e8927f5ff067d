//! Offsets on their way through files and scripts.

use crate::cli::Ran;
use crate::fixture::{Fixture, column};

#[test]
fn a_name_with_a_space_survives_the_file() {
    let fixture = Fixture::new();
    let (plain, spaced, cluster) = (
        &fixture.group,
        format!("{} ", fixture.group),
        fixture.cluster(),
    );
    fixture.kafka.commit(&spaced, &fixture.topic, &[(0, 7)]);
    let both = format!("reset {cluster} --group {plain} --group '{spaced}'");
    let export = fixture.desk.line(&format!(
        "{both} --topic {}:0 --shift-by -5 --export",
        fixture.topic
    ));
    for file in [
        export.exits(0).stdout.clone(),
        export.stdout.replace('"', ""),
    ] {
        fixture.desk.write("offsets.csv", &file);
        assert_eq!(
            column(fixture.reset("--from-file offsets.csv").exits(0), "to"),
            [Some(45)]
        );
        assert_eq!(
            column(
                fixture
                    .desk
                    .json(&format!("{both} --from-file offsets.csv"))
                    .exits(0),
                "to"
            ),
            [Some(45), Some(2)]
        );
        fixture
            .desk
            .write("offsets.csv", file.lines().last().unwrap());
        fixture
            .reset("--from-file offsets.csv")
            .exits(2)
            .says("has no row for");
    }
    let alone = format!("reset {cluster} --group '{spaced}' --all-topics --to-offset 1 --execute");
    fixture.approve(&fixture.desk.json(&alone)).exits(0);
    assert_eq!(
        (
            fixture.kafka.committed(&spaced, &fixture.topic)[0],
            fixture.committed()[0]
        ),
        (Some(1), Some(50))
    );
}

#[test]
fn a_table_of_present_offsets_is_a_plan_however_it_was_saved() {
    let fixture = Fixture::new();
    let clean = format!(
        "topic,partition,current-offset\n{0},0,12\n{0},1,34\n",
        fixture.topic
    );
    let marked = format!("\u{feff}{}", clean.replace(',', ";").replace('\n', "\r\n"));
    let wide: Vec<u8> = marked
        .replace(';', "\t")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for file in [
        format!("Offsets\n\n{clean}").into(),
        clean.replace('\n', "\r").into(),
        marked.into(),
        wide,
    ] {
        fixture.desk.write("offsets.csv", file);
        assert_eq!(
            column(fixture.reset("--from-file offsets.csv").exits(0), "to"),
            [Some(12), Some(34)]
        );
    }
}

#[test]
fn long_flags_may_have_one_dash() {
    let fixture = Fixture::new();
    assert_eq!(
        column(
            fixture
                .reset("-all-topics -reset-offsets -shift-by -10 -execute")
                .exits(3),
            "to"
        )[0],
        Some(40)
    );
    assert_eq!(
        column(fixture.reset("-all-topics -to-offset=3").exits(0), "to")[0],
        Some(3)
    );
}

#[test]
fn output_that_meets_a_full_disk_is_a_failure() {
    let fixture = Fixture::new();
    let into_full_disk = |line: String| {
        let mut command = fixture.desk.command(&line.split(' ').collect::<Vec<_>>());
        Ran::from(
            command
                .stdout(std::fs::File::create("/dev/full").unwrap())
                .output()
                .unwrap(),
        )
    };
    let export = format!(
        "reset {} --group {} --all-topics --to-current --export",
        fixture.cluster(),
        fixture.group
    );
    for line in [export, "report last".into(), "runs --format json".into()] {
        into_full_disk(line)
            .exits(1)
            .says("the output is incomplete");
    }
    let plan = fixture.planned().text("/pending/plan_id");
    into_full_disk(format!("resume last --timeout 60s --approve {plan}")).exits(7);
}
