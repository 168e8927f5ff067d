//! Compares this machine's clock with the brokers'. No request gives a broker's time, but brokers
//! stamp each commit.

use std::time::Duration;

use super::{Check, Status, check};
use crate::cluster::deadline::Deadline;
use crate::cluster::kafka::client::Client;
use crate::cluster::{OffsetQuery, only};
use crate::host::clock::Clock;
use crate::host::interrupt::Interrupt;
use crate::model::group::OFFSETS_TOPIC;
use crate::model::partition::TopicPartition;
use crate::model::reading::Reading;
use crate::model::time::{after, before, spell_duration};

/// How long to wait for some group to commit.
const WATCH: Duration = Duration::from_secs(1);
/// The differences that are tried, the largest first. The last is what still counts as agreement.
const SKEW_SECONDS: [u64; 5] = [86_400, 3600, 600, 60, 5];

pub fn compare(client: &Client, clock: &dyn Clock, within: Duration) -> Check {
    let (status, detail) = measure(client, clock, within)
        .unwrap_or_else(|fault| (Status::Skipped, format!("not measured: {fault}")));
    check("clock", status, detail)
}

fn measure(client: &Client, clock: &dyn Clock, within: Duration) -> Reading<(Status, String)> {
    let (topic, _) = only(client.block_on(client.topics(
        &[OFFSETS_TOPIC.to_owned()],
        false,
        Deadline::after(within),
    )))?;
    let all: Vec<_> = topic
        .partitions
        .iter()
        .map(|it| TopicPartition::new(OFFSETS_TOPIC, it.partition))
        .collect();
    let ask = |partitions: &[TopicPartition], query| {
        let queries: Vec<_> = partitions
            .iter()
            .map(|partition| (partition.clone(), query))
            .collect();
        client
            .block_on(client.offsets(&queries, Deadline::after(within)))
            .into_iter()
            .collect::<Reading<Vec<_>>>()
    };
    let (began, earlier_ends) = (clock.now(), ask(&all, OffsetQuery::End)?);
    let _ = clock.sleep(WATCH, &Interrupt::default());
    let ends = all
        .iter()
        .zip(earlier_ends)
        .zip(ask(&all, OffsetQuery::End)?);
    let written: Vec<TopicPartition> = ends
        .filter(|((_, then), now)| then != now)
        .map(|((it, _), _)| it.clone())
        .collect();

    for skew in SKEW_SECONDS.map(Duration::from_secs) {
        let stamped_after = ask(&all, OffsetQuery::Time(after(clock.now(), skew)))?
            .into_iter()
            .flatten();
        let is_behind = stamped_after
            .filter_map(|at| at.time)
            .any(|time| time >= after(clock.now(), skew));
        let is_ahead = ask(&written, OffsetQuery::Time(before(began, skew)))?.contains(&None);
        if is_behind || is_ahead {
            let (skew, side) = (
                spell_duration(skew),
                if is_behind { "behind" } else { "ahead of" },
            );
            let effect =
                "resets by duration and record ages will be off by as much; set the clock by NTP";
            return Ok((
                Status::Warning,
                format!("this machine is more than {skew} {side} a broker, so {effect}"),
            ));
        }
    }
    Ok(match written.is_empty() {
        true => (
            Status::Skipped,
            "not measured: no group committed just now, and no commit lies in the future"
                .to_owned(),
        ),
        false => (
            Status::Ok,
            format!(
                "within {}s of the brokers that stamped commits just now",
                SKEW_SECONDS[4]
            ),
        ),
    })
}
