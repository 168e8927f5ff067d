//! Changes with the state in PostgreSQL.

use crate::cli::{Desk, Ran};
use crate::fixture::{Fixture, REWOUND, START};
use crate::postgres::{Postgres, sql};

/// Raises the number of races.
const RACES: &str = "LAGBOOK_TEST_RACES";

fn plan(fixture: &Fixture, url: &str, shift: i64) -> Ran {
    fixture.reset(&format!(
        "--all-topics --shift-by {shift} --execute --state-url {url}"
    ))
}

/// As on another machine, which shares nothing but the database.
fn approve(url: &str, waiting: &Ran) -> Ran {
    let (run, plan) = (waiting.exits(3).run(), waiting.text("/pending/plan_id"));
    Desk::new().json(&format!(
        "resume {run} --approve {plan} --timeout 100s --state-url {url}"
    ))
}

#[test]
fn of_two_racing_plans_for_one_group_exactly_one_is_applied() {
    let races: i64 = std::env::var(RACES).map_or(4, |count| count.parse().unwrap());
    let fixture = Fixture::new();
    let url = format!("{}?lease=1m", Postgres::shared().url());
    let (mut expected, mut met_the_claim) = (START, 0);
    for race in 0..races {
        // Back and forth, and in every other pair of races both want the same.
        let way = if expected[0] < Some(40) { 1 } else { -1 };
        let shifts = [way, way * (1 + race / 2 % 2)];
        let results = std::thread::scope(|scope| {
            let (fixture, url) = (&fixture, &url);
            let plans = shifts.map(|shift| scope.spawn(move || plan(fixture, url, shift)));
            let plans = plans.map(|plan| plan.join().unwrap());
            let approvals = plans.map(|plan| scope.spawn(move || approve(url, &plan)));
            approvals.map(|approval| approval.join().unwrap())
        });
        let winner = usize::from(results[0].code != 0);
        assert_eq!(
            results[winner].exits(0).text("/change"),
            "applied",
            "race {race}"
        );
        let loser = results[1 - winner].exits(4);
        assert_eq!(loser.text("/change"), "none", "race {race}");
        met_the_claim += usize::from(loser.text("/reason").contains("another run"));
        expected = expected.map(|offset| Some(offset? + shifts[winner]));
        assert_eq!(fixture.committed(), expected, "race {race}");
    }
    eprintln!("{races} races, one plan applied in each; {met_the_claim} losers met the claim");
}

#[test]
fn a_run_that_loses_its_lease_before_the_write_sends_nothing_and_stays_unknown() {
    let fixture = Fixture::new();
    let url = format!("{}?lease=1m", Postgres::shared().url());
    let waiting = plan(&fixture, &url, -10);
    // The lease ends as the intent to write is confirmed, as if the process froze just then.
    sql(
        &url,
        "CREATE FUNCTION lapse() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN NEW.expires = now() - interval ''1 minute''; RETURN NEW; END';
        CREATE TRIGGER lapse BEFORE UPDATE ON leases FOR EACH ROW
            WHEN (NEW.expires > now() + interval '2 minutes') EXECUTE FUNCTION lapse()",
    );
    assert_eq!(approve(&url, &waiting).exits(5).text("/change"), "unknown");
    assert_eq!(fixture.committed(), START);
    sql(&url, "DROP TRIGGER lapse ON leases");

    plan(&fixture, &url, -1).exits(4).says("unsettled write");
    assert_eq!(approve(&url, &waiting).exits(0).text("/change"), "applied");
    assert_eq!(fixture.committed(), REWOUND);
}
