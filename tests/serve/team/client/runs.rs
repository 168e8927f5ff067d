//! Each verb, against the real server.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use serde_json::{Value, json};

use super::{ASKS, Laptop, exits, rewind, stored_login};
use crate::site::{Site, assert_has};
use crate::team::provider::Visitor;
use crate::team::{Office, TOKEN};

#[test]
fn a_person_logs_in_triages_and_logs_out() {
    let office = Office::open();
    let (laptop, (group, _)) = (Laptop::new(&office.url), office.stopped_group("payments"));
    let triage = format!("triage --group {group} --window 1s");
    let how = format!("lagbook login --server {}", office.url);
    laptop.exits(4, &triage).says(&how);

    let mut login = laptop
        .command("login -v")
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut said = String::new();
    for line in BufReader::new(login.stderr.take().unwrap())
        .lines()
        .map(Result::unwrap)
    {
        if line.starts_with("  http") {
            Visitor::default().log_in(line.trim(), &office.provider, "owner");
        }
        said += &line;
    }
    assert!(login.wait().unwrap().success(), "{said}");
    assert_has(&said, &["Logged in as `owner`"]);
    let file = laptop.login_file();
    let kept: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    let token = kept["token"].as_str().unwrap();
    assert_eq!(kept, stored_login(&office.url, token));
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let ran = laptop.json(0, &format!("{triage} --profile production -v"));
    assert!(!(said + &ran.stdout + &ran.stderr).contains(token));
    let (run, incident) = (ran.run(), ran.text("/incident"));
    let at_the_server = |line: &str| office.site.exits(0, line).stdout;
    assert_eq!(
        ran.stdout,
        at_the_server(&format!("report {run} --format json"))
    );
    for format in ["text", "markdown", "html", "json"] {
        let (postmortem, story) = (
            format!("report {run} --postmortem"),
            format!("report {incident}"),
        );
        for line in ["report last", &postmortem, &story, "runs", "incidents"] {
            let line = format!("{line} --format {format}");
            assert_eq!(
                laptop.exits(0, &line).stdout,
                at_the_server(&line),
                "{line}"
            );
        }
    }
    let line = "runbooks lag-triage";
    assert_eq!(laptop.exits(0, line).stdout, at_the_server(line));
    laptop.exits(0, "runbooks").says("skip-poison-record");

    laptop
        .exits(0, &format!("note {} Paged the owner", &run[4..]))
        .says(&run);
    laptop
        .exits(0, &format!("note {} Told support", &incident[..20]))
        .says(&incident);
    laptop
        .exits(0, "incidents close last --reason Retired")
        .says("Closed incident");
    laptop
        .exits(0, "incidents close last")
        .says("closed already");
    laptop.exits(0, "incidents").says("No open incident");
    assert_eq!(
        laptop
            .json(0, "incidents --all")
            .text("/incidents/0/incident"),
        incident
    );
    laptop
        .exits(0, "report last --postmortem")
        .says("Paged the owner")
        .says("Told support");
    laptop.exits(0, "post last").says("Nothing is pending");
    assert!(!laptop.desk.state_dir().exists());

    laptop.desk.line("logout").exits(0).says("Logged out");
    assert!(!file.exists());
    Laptop::with_token(&office.url, token)
        .exits(4, "runs")
        .says("has ended");
}

#[test]
fn one_person_proposes_and_another_approves() {
    let limits = json!({ "limits": { "second_approver": true } });
    let office = Office::open_with(Site::new(), limits, "--ticket gitlab:1");
    let (group, topic) = office.stopped_group("payments");
    let [owner, colleague, viewer, outsider] =
        ["owner", "colleague", "viewer", "outsider"].map(|it| Laptop::of(&office, it));
    let committed = || office.kafka.committed(&group, &topic)[0];

    let export = owner.exits(0, &rewind(&group).replace("--execute", "--export"));
    assert_eq!(export.stdout, format!("{topic},0,3\n"));
    let waiting = owner.json(3, &format!("{} --reason 'Bad deploy'", rewind(&group)));
    let (run, approve) = (waiting.run(), waiting.text("/resume"));
    waiting
        .says("someone else must approve")
        .says("The teams that can approve it: `payments`, `platform`")
        .says(&format!("{}/runs/{run}", office.url));
    assert_has(&waiting.stderr, &[&approve, "Posted to"]);
    owner.paste(4, &approve).says("someone else must approve");
    viewer.paste(4, &approve).says("the right `approve`");
    outsider.paste(2, &approve).says("that you may view");
    colleague
        .exits(2, "resume last --decline")
        .says("your own latest run");
    colleague
        .exits(4, &format!("resume {run} --approve 0000"))
        .says("another plan");
    assert_eq!(
        colleague.json(0, "runs --waiting").text("/runs/0/resume"),
        approve
    );
    assert_eq!(committed(), Some(4));

    let done = colleague.paste(0, &format!("{approve} --format json"));
    let approval = ["by", "identity"].map(|it| done.text(&format!("/approvals/0/{it}")));
    assert_eq!(approval, ["colleague", "verified"]);
    colleague
        .paste(0, &approve)
        .says("applied and read back")
        .says("Bad deploy");
    assert_eq!(
        (done.text("/change"), committed()),
        ("applied".into(), Some(3))
    );

    // Neither a later look nor a colleague's run is what `undo last` means.
    owner.exits(0, &format!("triage --group {group} --window 0s"));
    owner
        .exits(2, &format!("undo {}", owner.json(0, "report last").run()))
        .says("nothing to undo");
    colleague.exits(2, "undo last").says("you have none");
    let undo = owner.json(3, "undo last --wait 1m --allow-loss");
    let journal = std::fs::read_to_string(undo.text("/journal")).unwrap();
    assert_has(&journal, &[r#""allow_loss":true"#, r#""wait":"1m""#]);
    colleague.paste(0, &undo.text("/resume"));
    assert_eq!(committed(), Some(4));

    let listed = owner.json(
        0,
        &format!("runs --group {group} --change applied --limit 1"),
    );
    assert_eq!(
        (listed.text("/runs/0/run"), listed.at("/more")),
        (undo.run(), json!(true))
    );
    outsider.exits(0, "runs").says("No run");
    outsider.exits(4, &rewind(&group)).says("you may not");
    owner
        .exits(2, &format!("{} --profile staging", rewind(&group)))
        .says("`production`");
    owner
        .exits(2, &format!("replay --group {group} --since soon"))
        .says("soon");
}

#[test]
fn a_script_answers_and_declines_and_never_approves() {
    let site = Site::new();
    site.write("runbooks/asks.yaml", ASKS);
    let office = Office::open_with(site, json!({}), "");
    let (laptop, (group, topic)) = (Laptop::new(&office.url), office.stopped_group("payments"));
    let script = |code, line: &str| {
        let mut command = laptop.bare(line.trim_start_matches("lagbook "));
        exits(
            code,
            command
                .env("LAGBOOK_SERVER", &office.url)
                .env("LAGBOOK_TOKEN", TOKEN),
        )
    };
    let asks = format!("run asks -i group={group} --format json");
    let suggested = script(3, &asks).text("/resume");
    assert_has(&suggested, &["count=7"]);
    script(2, "resume last --answer other=7").says("an answer to `count`");
    script(3, "resume last --answer count=many").says("is not an answer");
    script(0, &suggested);
    let wrong = script(1, &format!("{asks} --answer count=8"));
    assert_has(&wrong.text("/reason"), &["wrong count"]);

    let waiting = script(3, &format!("{} --format json", rewind(&group)));
    script(4, &waiting.text("/resume")).says("a token never can");
    script(4, "resume last --decline --reason 'Too far'").says("Too far");
    assert_eq!(office.kafka.committed(&group, &topic), [Some(4)]);

    let fix = script(
        0,
        &format!("fix --group {group} -i window=1s --allow-loss --format json"),
    );
    assert!(
        std::fs::read_to_string(fix.text("/journal"))
            .unwrap()
            .contains(r#""allow_loss":true"#)
    );
    script(4, "health").says("the whole cluster");
    script(4, "runbooks asks").says("`--format json` shows its inputs");
    assert_eq!(
        script(0, "runbooks asks --format json").text("/inputs/0/name"),
        "group"
    );
    script(2, "run missing").says("no runbook `missing`");
    let skip =
        format!("skip --group {group} --topic {topic} --partition 0 --offset 4 --dlq {topic}.dlq");
    let skip = script(3, &format!("{skip} --format json"));
    Laptop::of(&office, "owner").paste(0, &skip.text("/resume"));
    assert_eq!(office.kafka.committed(&group, &topic), [Some(5)]);
    script(
        3,
        &format!("redrive --dlq {topic}.dlq --role all --to {topic}"),
    );
}
