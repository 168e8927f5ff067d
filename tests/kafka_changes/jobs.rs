//! Jobs that commit without joining their group, as Flink's do.

use std::sync::mpsc;
use std::time::Duration;

use crate::cli::Ran;
use crate::fixture::{Fixture, now_ms};
use crate::kafka::{Outcome, wait_for};

const CHECKPOINTS: Duration = Duration::from_secs(2);

/// Does `work` once a job has committed `first` of its offsets, and while it goes on.
fn beside_job(
    fixture: &Fixture,
    offsets: impl Iterator<Item = i64> + Send,
    first: usize,
    work: impl Fn() -> Ran,
) -> Ran {
    let ((stop, stopped), (committed, commits)) = (mpsc::channel::<()>(), mpsc::channel());
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let began = now_ms();
            for (beat, offset) in (1..).zip(offsets) {
                fixture
                    .kafka
                    .commit_range(1, &fixture.group, &fixture.topic, 0..1, offset);
                committed.send(()).unwrap();
                let due = Duration::from_millis((now_ms() - began).unsigned_abs());
                if stopped.recv_timeout((CHECKPOINTS * beat).saturating_sub(due))
                    != Err(mpsc::RecvTimeoutError::Timeout)
                {
                    break;
                }
            }
        });
        commits.iter().take(first).count();
        let _stop = stop;
        work()
    })
}

fn rewind(fixture: &Fixture) -> Ran {
    fixture.reset("--all-topics --to-earliest --execute")
}

#[test]
fn a_reset_is_refused_while_a_job_commits_and_goes_ahead_once_it_has_stopped() {
    let fixture = Fixture::new();
    beside_job(&fixture, 51.., 3, || rewind(&fixture))
        .exits(4)
        .says("Flink");
    fixture.approve(&rewind(&fixture)).exits(0);
    assert_eq!(fixture.committed(), [Some(0); 3]);
}

#[test]
fn a_job_with_no_input_would_overwrite_a_reset_too() {
    let fixture = Fixture::new();
    beside_job(&fixture, std::iter::repeat(50), 7, || rewind(&fixture))
        .exits(4)
        .says("Flink");
}

#[test]
fn without_history_two_samples_show_the_job() {
    let (fixture, login) = Fixture::without_history();
    let rewind = || {
        fixture.desk.json(&format!(
            "reset {login} --group {} --all-topics --to-earliest --execute",
            fixture.group
        ))
    };
    beside_job(&fixture, 51.., 1, rewind).exits(4).says("Flink");
    fixture.approve(&rewind()).exits(0);
}

#[test]
fn a_leaving_member_a_person_and_lagbook_itself_are_no_job() {
    let fixture = Fixture::new();
    let member = fixture
        .consumer()
        .commit_every(Duration::from_millis(100))
        .start(|_| Outcome::Done);
    wait_for("the member to catch up", || {
        fixture.committed() == [Some(100); 3]
    });
    drop(member);
    fixture
        .approve(&fixture.reset("--all-topics --to-offset 10 --wait 60s --execute"))
        .exits(0);
    for _ in 0..4 {
        fixture
            .approve(&fixture.reset("--all-topics --shift-by 5 --execute"))
            .exits(0);
    }
    fixture.commit(&[(0, 90)]);
    fixture.approve(&rewind(&fixture)).exits(0);
}
